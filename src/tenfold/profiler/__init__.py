"""`tf.profiler`."""

from tenfold.profiler import experimental

__all__ = ["experimental"]
