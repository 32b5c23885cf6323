"""`tf.compat.v1.errors`: the codes of errors."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.v1.spelling.programs import (
    error_code_from_exception_type as error_code_from_exception_type,
    exception_type_from_error_code as exception_type_from_error_code,
)

_publish(__name__)
