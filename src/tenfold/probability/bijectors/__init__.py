"""`tfp.bijectors`: invertible maps."""

from tenfold.probability.bijectors._bijector import Bijector
from tenfold.probability.bijectors._composition import Chain, Invert, JointMap
from tenfold.probability.bijectors._elementwise import (
    Exp,
    Identity,
    Log,
    Power,
    Reciprocal,
    Scale,
    Shift,
    Sigmoid,
    Softplus,
    Softsign,
    Square,
    Tanh,
)

__all__ = [
    "Bijector",
    "Chain",
    "Exp",
    "Identity",
    "Invert",
    "JointMap",
    "Log",
    "Power",
    "Reciprocal",
    "Scale",
    "Shift",
    "Sigmoid",
    "Softplus",
    "Softsign",
    "Square",
    "Tanh",
]
