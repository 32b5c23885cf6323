"""Automatic differentiation, in reverse and forward mode."""

from tenfold._src.autodiff.forward import ForwardAccumulator as ForwardAccumulator
from tenfold._src.autodiff.tape import GradientTape as GradientTape
