"""`tf.version`: the release of TensorFlow whose behaviour tenfold follows."""

from tenfold import _version

VERSION = "2.22.0"
GIT_VERSION = f"tenfold-{_version.__version__}"
