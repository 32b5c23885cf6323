"""`tf.types`: classes for annotations and `isinstance`."""

from tenfold.types import experimental

__all__ = ["experimental"]
