"""`tf.queue`."""

from tenfold.transforms.queues import FIFOQueue, PaddingFIFOQueue

__all__ = ["FIFOQueue", "PaddingFIFOQueue"]
