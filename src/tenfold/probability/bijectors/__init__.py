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
from tenfold.probability.bijectors._triangular import FillScaleTriL, FillTriangular, TransformDiagonal
from tenfold.probability.bijectors._vectors import (
    Ascending,
    Permute,
    Reshape,
    ScaleMatvecDiag,
    ScaleMatvecLinearOperator,
    ScaleMatvecTriL,
    SoftmaxCentered,
)

__all__ = [
    "Ascending",
    "Bijector",
    "Chain",
    "Exp",
    "FillScaleTriL",
    "FillTriangular",
    "Identity",
    "Invert",
    "JointMap",
    "Log",
    "Permute",
    "Power",
    "Reciprocal",
    "Reshape",
    "Scale",
    "ScaleMatvecDiag",
    "ScaleMatvecLinearOperator",
    "ScaleMatvecTriL",
    "Shift",
    "Sigmoid",
    "SoftmaxCentered",
    "Softplus",
    "Softsign",
    "Square",
    "Tanh",
    "TransformDiagonal",
]
