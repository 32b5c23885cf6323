"""`tf.queue`."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.autodiff.queues import FIFOQueue as FIFOQueue, PaddingFIFOQueue as PaddingFIFOQueue

_publish(__name__)
