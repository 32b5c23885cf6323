"""`tf.version`: the release of TensorFlow whose behaviour tenfold follows."""

from tenfold import _version

VERSION = _version.TENSORFLOW_VERSION
GIT_VERSION = f"tenfold-{_version.__version__}"
