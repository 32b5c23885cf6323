"""tenfold's own version. `tenfold.version` is TensorFlow's namespace of that name."""

__version__ = "0.1.0"
# The release of TensorFlow whose behaviour tenfold follows.
TENSORFLOW_VERSION = "2.22.0"
