"""`tf.profiler`."""

from tenfold._compat.namespaces import publish as _publish
from tenfold.profiler import experimental

__all__ = ["experimental"]

_publish(__name__)
