"""Automatic differentiation, in reverse and forward mode."""

from tenfold._src.autodiff.forward import ForwardAccumulator
from tenfold._src.autodiff.tape import GradientTape

__all__ = ["ForwardAccumulator", "GradientTape"]
