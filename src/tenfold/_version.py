"""tenfold's own version. `tenfold.version` is TensorFlow's namespace of that name."""

__version__ = "0.1.0"
