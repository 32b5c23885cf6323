"""Parts of `tf.distribute` that TensorFlow calls experimental."""

from tenfold.distribute.experimental import partitioners

__all__ = ["partitioners"]
