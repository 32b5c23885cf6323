"""`tfp.bijectors`: invertible maps."""

from tenfold.probability.bijectors._affine import Scale, Shift
from tenfold.probability.bijectors._bijector import Bijector
from tenfold.probability.bijectors._composition import Chain, Invert, JointMap
from tenfold.probability.bijectors._elementwise import (
    Exp,
    Identity,
    Log,
    Power,
    Reciprocal,
    Sigmoid,
    Softplus,
    Softsign,
    Square,
    Tanh,
)
from tenfold.probability.bijectors._matvec import ScaleMatvecDiag, ScaleMatvecLinearOperator, ScaleMatvecTriL
from tenfold.probability.bijectors._triangular import FillScaleTriL, FillTriangular, TransformDiagonal
from tenfold.probability.bijectors._vectors import Ascending, Permute, Reshape, SoftmaxCentered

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
