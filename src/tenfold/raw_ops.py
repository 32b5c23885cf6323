"""`tf.raw_ops`. Each function is made at its first use, from the table of TensorFlow's ops."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.tf_ops import raw_functions as _raw_functions

_publish(__name__, _raw_functions.RawFunctions())
