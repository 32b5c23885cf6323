"""`tf.experimental`."""

from tenfold.data._optional import Optional

__all__ = ["Optional"]
