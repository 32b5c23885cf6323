"""`tf.sysconfig`. tenfold has no headers or libraries to build ops against."""

from tenfold._src.lib.config.environment import get_build_info

__all__ = ["get_build_info"]
