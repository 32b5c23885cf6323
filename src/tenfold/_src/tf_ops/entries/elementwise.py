"""Arithmetic, comparisons and functions of single elements."""

from __future__ import annotations

import tenfold as tf
from tenfold._src.core import dtypes, errors, shapes
from tenfold._src.core.dispatch import apply
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.math import elementary, special
from tenfold._src.tf_ops.table import NotKnown, entry, rank, same_as

same_as(Add=tf.add, AddV2=tf.add, Sub=tf.subtract, Mul=tf.multiply, Neg=tf.negative, Pow=tf.pow, RealDiv=tf.realdiv)
same_as(FloorDiv=tf.math.floordiv, FloorMod=tf.math.floormod, TruncateDiv=tf.truncatediv)
same_as(Mod=tf.truncatemod, TruncateMod=tf.truncatemod, AddN=tf.add_n, AccumulateNV2=tf.add_n)
same_as(Abs=tf.abs, ComplexAbs=tf.abs, Sign=tf.sign, Maximum=tf.maximum, Minimum=tf.minimum)
same_as(MulNoNan=tf.math.multiply_no_nan, DivNoNan=tf.math.divide_no_nan, SquaredDifference=tf.math.squared_difference)
same_as(Xdivy=tf.math.xdivy, Xlogy=tf.math.xlogy, Xlog1py=tf.math.xlog1py, NextAfter=tf.math.nextafter)

same_as(Less=tf.less, LessEqual=tf.less_equal, Greater=tf.greater, GreaterEqual=tf.greater_equal)
same_as(LogicalAnd=tf.logical_and, LogicalOr=tf.logical_or, LogicalNot=tf.logical_not, SelectV2=tf.where)
same_as(IsNan=tf.math.is_nan, IsInf=tf.math.is_inf, IsFinite=tf.math.is_finite)

same_as(Square=tf.square, Sqrt=tf.sqrt, Rsqrt=tf.math.rsqrt, Reciprocal=tf.math.reciprocal, Inv=tf.math.reciprocal)
same_as(Exp=tf.exp, Expm1=tf.math.expm1, Log=tf.math.log, Log1p=tf.math.log1p, Tanh=tf.tanh, Sigmoid=tf.sigmoid)
same_as(Softplus=tf.math.softplus, Softsign=tf.math.softsign)
same_as(Floor=tf.floor, Ceil=tf.math.ceil, Round=tf.round, Rint=tf.math.rint)
same_as(Sin=tf.sin, Cos=tf.cos, Tan=tf.tan, Asin=tf.asin, Acos=tf.acos, Atan=tf.atan, Atan2=tf.atan2)
same_as(Sinh=tf.sinh, Cosh=tf.cosh, Asinh=tf.asinh, Acosh=tf.acosh, Atanh=tf.atanh)

same_as(Erf=tf.math.erf, Erfc=tf.math.erfc, Erfinv=tf.math.erfinv, Ndtri=tf.math.ndtri, Zeta=tf.math.zeta)
same_as(Lgamma=tf.math.lgamma, Digamma=tf.math.digamma, Polygamma=tf.math.polygamma, Betainc=tf.math.betainc)
same_as(Igamma=tf.math.igamma, Igammac=tf.math.igammac)
same_as(Dawsn=tf.math.special.dawsn, Expint=tf.math.special.expint, Spence=tf.math.special.spence)
same_as(FresnelSin=tf.math.special.fresnel_sin, FresnelCos=tf.math.special.fresnel_cos)
for _kind in ("i0", "i1", "i0e", "i1e", "j0", "j1", "k0", "k1", "k0e", "k1e", "y0", "y1"):
    entry(f"Bessel{_kind.capitalize()}")(getattr(tf.math.special, f"bessel_{_kind}"))

same_as(Complex=tf.complex, Real=tf.math.real, Imag=tf.math.imag, Angle=tf.math.angle, Conj=tf.math.conj)
same_as(BitwiseAnd=tf.bitwise.bitwise_and, BitwiseOr=tf.bitwise.bitwise_or, BitwiseXor=tf.bitwise.bitwise_xor)
same_as(Invert=tf.bitwise.invert, LeftShift=tf.bitwise.left_shift, RightShift=tf.bitwise.right_shift)

_MANTISSA_BITS = {dtypes.bfloat16: 7, dtypes.float16: 10, dtypes.float32: 23, dtypes.float64: 52}


@entry("Cast")
def cast(x: Tensor, *, DstT: DType, Truncate: bool) -> Tensor:
    return tf.cast(_truncated(x, DstT.real_dtype) if Truncate else x, DstT)


def _truncated(x: Tensor, target: DType) -> Tensor:
    """`x` without the bits that a narrower float has no room for, so that the cast rounds toward zero."""
    if (
        x.dtype.real_dtype not in _MANTISSA_BITS
        or target not in _MANTISSA_BITS
        or x.dtype.real_dtype.size <= target.size
    ):
        return x
    if x.dtype.is_complex:
        return tf.complex(_truncated(tf.math.real(x), target), _truncated(tf.math.imag(x), target))
    bits = tf.bitcast(tf.stop_gradient(x), f"int{8 * x.dtype.size}")
    kept = tf.bitcast(tf.bitwise.bitwise_and(bits, -(2 ** (_MANTISSA_BITS[x.dtype] - _MANTISSA_BITS[target]))), x.dtype)
    return x - tf.stop_gradient(tf.where(tf.math.is_finite(x), x - kept, 0))


@entry("Bitcast")
def bitcast(x: Tensor, *, type: DType) -> Tensor:
    return tf.bitcast(x, type)


@entry("Div")
def divide(x: Tensor, y: Tensor) -> Tensor:
    return tf.truncatediv(x, y) if x.dtype.is_integer else tf.realdiv(x, y)


@entry("Equal")
def equal(x: Tensor, y: Tensor, *, incompatible_shape_error: bool) -> Tensor:
    return tf.equal(x, y) if incompatible_shape_error or _broadcast(x, y) else tf.constant(False)


@entry("NotEqual")
def not_equal(x: Tensor, y: Tensor, *, incompatible_shape_error: bool) -> Tensor:
    return tf.not_equal(x, y) if incompatible_shape_error or _broadcast(x, y) else tf.constant(True)


def _broadcast(x: Tensor, y: Tensor) -> bool:
    """Whether their shapes broadcast together."""
    if () in (x.dims, y.dims):
        return True
    if x.dims is None or y.dims is None:
        raise NotKnown
    pairs = [pair for pair in zip(x.dims[::-1], y.dims[::-1], strict=False) if 1 not in pair]
    if any(None in pair for pair in pairs):
        raise NotKnown
    return all(one == other for one, other in pairs)


@entry("ApproximateEqual")
def approximate_equal(x: Tensor, y: Tensor, *, tolerance: float) -> Tensor:
    return tf.abs(x - y) <= tolerance


@entry("Select")
def select(condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """A condition that is a vector chooses rows."""
    shapes.merge(x.dims, y.dims, "The shapes of the two choices")
    if rank(condition) == 1 and rank(x) > 1:
        shapes.merge(condition.dims, x.dims[:1], "The numbers of conditions and of rows")
        condition = tf.reshape(condition, [-1] + [1] * (rank(x) - 1))
    elif rank(condition):
        shapes.merge(condition.dims, x.dims, "The shapes of the condition and the choices")
    return tf.where(condition, x, y)


@entry("ClipByValue")
def clip_by_value(x: Tensor, low: Tensor, high: Tensor) -> Tensor:
    if x.dtype.is_complex:
        real, imag = (clip_by_value(part(x), part(low), part(high)) for part in (tf.math.real, tf.math.imag))
        return tf.complex(real, imag)
    for bound in (low, high):
        if bound.dims and not shapes.compatible(bound.dims, x.dims):
            raise errors.invalid(f"A limit must be a scalar or have the shape {x.shape}, but has {bound.shape}.")
    return tf.clip_by_value(x, low, high)


@entry("PopulationCount")
def population_count(x: Tensor) -> Tensor:
    places = tf.cast(tf.range(8 * x.dtype.size), x.dtype)
    bits = tf.bitwise.bitwise_and(tf.bitwise.right_shift(tf.expand_dims(x, -1), places), tf.ones([], x.dtype))
    return tf.reduce_sum(tf.cast(bits, dtypes.uint8), -1)


@entry("TanhGrad")
def tanh_gradient(y: Tensor, upstream: Tensor) -> Tensor:
    return apply(elementary.TanhGradient, upstream, y)


@entry("SigmoidGrad")
def sigmoid_gradient(y: Tensor, upstream: Tensor) -> Tensor:
    return apply(elementary.SigmoidGradient, upstream, y)


def _from_result(op: type[elementary.Analytic], *names: str) -> None:
    """Declare the gradient op of a function whose derivative needs only its result."""
    entry(*names)(lambda y, upstream: op.gradient(upstream, y, y)[0]())  # type: ignore[misc]


def _from_input(op: type[elementary.Analytic], name: str) -> None:
    entry(name)(lambda upstream, x: op.gradient(upstream, x, x)[0]())  # type: ignore[misc]


_from_result(elementary.Sqrt, "SqrtGrad")
_from_result(elementary.Rsqrt, "RsqrtGrad")
_from_result(elementary.Reciprocal, "ReciprocalGrad", "InvGrad")
_from_input(elementary.Softplus, "SoftplusGrad")
_from_input(elementary.Softsign, "SoftsignGrad")


@entry("IgammaGradA")
def igamma_by_shape(a: Tensor, x: Tensor) -> Tensor:
    return apply(special.IgammaByShape, a, x)
