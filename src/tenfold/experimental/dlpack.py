"""`tf.experimental.dlpack`."""

from tenfold._src.backends.dlpack import from_dlpack, to_dlpack

__all__ = ["from_dlpack", "to_dlpack"]
