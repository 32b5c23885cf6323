"""The parts of `tf.data` that TensorFlow calls experimental, and older spellings of the rest."""

from tenfold.data._functions import enable_debug_mode
from tenfold.data._optional import Optional
from tenfold.data._options import (
    AutoShardPolicy,
    AutotuneAlgorithm,
    AutotuneOptions,
    DistributeOptions,
    ExternalStatePolicy,
    OptimizationOptions,
    ThreadingOptions,
)
from tenfold.data._stage import AUTOTUNE
from tenfold.data._stage import INFINITE as INFINITE_CARDINALITY
from tenfold.data._stage import UNKNOWN as UNKNOWN_CARDINALITY

__all__ = [
    "AUTOTUNE",
    "INFINITE_CARDINALITY",
    "UNKNOWN_CARDINALITY",
    "AutoShardPolicy",
    "AutotuneAlgorithm",
    "AutotuneOptions",
    "DistributeOptions",
    "ExternalStatePolicy",
    "OptimizationOptions",
    "Optional",
    "ThreadingOptions",
    "enable_debug_mode",
]
