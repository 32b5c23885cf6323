"""Automatic differentiation, in reverse and forward mode."""

from tenfold.transforms.forward import ForwardAccumulator
from tenfold.transforms.tape import GradientTape

__all__ = ["ForwardAccumulator", "GradientTape"]
