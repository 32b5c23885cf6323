"""`tf.experimental.extension_type`."""

from tenfold.experimental._extension_type import as_dict

__all__ = ["as_dict"]
