"""`tf.experimental.dlpack`."""

from tenfold._src.backends.dlpack import from_dlpack as from_dlpack, to_dlpack as to_dlpack
