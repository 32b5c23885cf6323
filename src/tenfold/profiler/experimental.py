"""`tf.profiler.experimental`."""

from tenfold._src.backends.profiling import (
    Profile as Profile,
    ProfilerOptions as ProfilerOptions,
    Trace as Trace,
    start as start,
    stop as stop,
)
