"""`tf.profiler`."""

from tenfold._compat.namespaces import publish as _publish
from tenfold.profiler import experimental as experimental

_publish(__name__)
