"""`tf.compat.v1.strings`: splitting into sparse tensors."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.v1.spelling.arrays import split as split

_publish(__name__)
