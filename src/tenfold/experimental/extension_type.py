"""`tf.experimental.extension_type`."""

from tenfold._src.lib.extension_types.extension_type import as_dict as as_dict
