"""`tf.profiler.experimental`."""

from tenfold._src.backends.profiling import Profile, ProfilerOptions, Trace, start, stop

__all__ = ["Profile", "ProfilerOptions", "Trace", "start", "stop"]
