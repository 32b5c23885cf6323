"""`tf.experimental.dlpack`."""

from tenfold.compat._dlpack import from_dlpack, to_dlpack

__all__ = ["from_dlpack", "to_dlpack"]
