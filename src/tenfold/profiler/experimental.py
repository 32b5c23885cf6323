"""`tf.profiler.experimental`."""

from tenfold.runtime.profiling import Profile, ProfilerOptions, Trace, start, stop

__all__ = ["Profile", "ProfilerOptions", "Trace", "start", "stop"]
