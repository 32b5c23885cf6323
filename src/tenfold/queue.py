"""`tf.queue`."""

from tenfold._src.autodiff.queues import FIFOQueue, PaddingFIFOQueue

__all__ = ["FIFOQueue", "PaddingFIFOQueue"]
