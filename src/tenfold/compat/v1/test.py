"""`tf.compat.v1.test`: checking the gradients of graphs."""

from unittest import mock as mock

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.v1.spelling.testing import (
    compute_gradient as compute_gradient,
    compute_gradient_error as compute_gradient_error,
    get_temp_dir as get_temp_dir,
)

_publish(__name__)
