"""`tf.version`: the release of TensorFlow whose behaviour tenfold follows."""

VERSION = "2.22.0"
