"""`tfp.util`: tensors that are computed from variables at each use."""

from tenfold.probability._parameters import ParameterProperties
from tenfold.probability._seeds import SeedStream
from tenfold.probability.util._deferred import DeferredTensor, TransformedVariable

__all__ = ["DeferredTensor", "ParameterProperties", "SeedStream", "TransformedVariable"]
