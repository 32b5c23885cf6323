"""Arithmetic, reductions, products and sorting."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.export.onnx.graphs import element_type, form, int64, node, shortcut, vector
from tenfold._src.ops.array.stacking import size_along
from tenfold._src.tf_ops.exporting.table import NoForm
from tenfold._src.tf_ops.table import known, rank

_NAMED_ALIKE = """
    Abs Sign Neg Sub Mul Pow Sqrt Reciprocal Exp Log Tanh Sigmoid Softplus Softsign Erf Floor Ceil Round
    Sin Cos Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh BitwiseAnd BitwiseOr BitwiseXor Identity
"""
_RENAMED = {
    "AddV2": "Add", "RealDiv": "Div", "Maximum": "Max", "Minimum": "Min", "Invert": "BitwiseNot",
    "LogicalAnd": "And", "LogicalOr": "Or", "LogicalNot": "Not", "StopGradient": "Identity", "EnsureShape": "Identity",
}  # fmt: skip
_TESTS = {
    "Equal": "Equal", "Less": "Less", "Greater": "Greater", "LessEqual": "LessOrEqual",
    "GreaterEqual": "GreaterOrEqual", "IsNan": "IsNaN", "IsInf": "IsInf",
}  # fmt: skip


def _same(name: str, gives: DType | None = None) -> Callable[..., Tensor]:
    return lambda *inputs: node(name, *inputs, gives=gives)


for _theirs, _name in {**{name: name for name in _NAMED_ALIKE.split()}, **_RENAMED}.items():
    form(_theirs)(_same(_name))
for _theirs, _name in _TESTS.items():
    form(_theirs)(_same(_name, tf.bool))

form("CheckNumerics")(lambda x: x)
form("AddN")(lambda terms: functools.reduce(tf.add, terms))
form("Square")(lambda x: x * x)
form("SquaredDifference")(lambda x, y: tf.square(x - y))
form("Rsqrt")(lambda x: tf.math.reciprocal(tf.sqrt(x)))
form("Erfc")(lambda x: 1 - tf.math.erf(x))
form("NotEqual")(lambda x, y: ~tf.equal(x, y))
form("IsFinite")(lambda x: ~(tf.math.is_nan(x) | tf.math.is_inf(x)))
form("DivNoNan")(lambda x, y: tf.where(tf.equal(y, 0), tf.zeros([], x.dtype), x / y))
form("MulNoNan")(lambda x, y: tf.where(tf.equal(y, 0), tf.zeros([], x.dtype), x * y))
form("Xlogy")(lambda x, y: tf.math.multiply_no_nan(tf.math.log(y), x))
form("TruncateMod")(lambda x, y: node("Mod", x, y, fmod=1))


@form("Log1p")
def log1p(x: Tensor) -> Tensor:
    """The quotient makes up for the rounding of `1 + x`."""
    near = 1 + x
    return tf.where(tf.equal(near, 1) | (x > x.dtype.max), x, tf.math.log(near) * (x / (near - 1)))


@form("Expm1")
def expm1(x: Tensor) -> Tensor:
    """The quotient makes up for the rounding of `exp(x)`."""
    near = tf.exp(x)
    return tf.where(tf.abs(x) > 1, near - 1, tf.where(tf.equal(near, 1), x, (near - 1) * (x / tf.math.log(near))))


@form("FloorMod")
def floor_mod(x: Tensor, y: Tensor) -> Tensor:
    if x.dtype.is_integer:
        return node("Mod", x, y)
    rest = node("Mod", x, y, fmod=1)
    return tf.where(tf.not_equal(rest, 0) & tf.not_equal(rest < 0, y < 0), rest + y, rest)


@form("FloorDiv")
def floor_divide(x: Tensor, y: Tensor) -> Tensor:
    return node("Div", x - x % y, y) if x.dtype.is_integer else tf.floor(x / y)


@form("Cast")
def cast(x: Tensor, *, DstT: DType) -> Tensor:
    return node("Cast", x, to=element_type(DstT), gives=DstT)


@form("Bitcast")
def bits_of_float(x: Tensor, *, type: DType) -> Tensor:
    """Keras's `argmax` and `signbit` need these, and this opset has no op for them. A NaN gives the usual one's."""
    if (x.dtype, type) != (tf.float32, tf.int32):
        raise NoForm(f"from {x.dtype.name} to {type.name}")
    size = tf.abs(tf.cast(x, tf.float64))
    # The small term keeps a power of 2 from rounding to the exponent below.
    exponent = tf.maximum(tf.floor(tf.math.log(size) / math.log(2) + 1e-9), -126)
    bits = tf.round((exponent + 126 + size / 2**exponent) * 2**23)
    bits = tf.where(tf.math.is_nan(x), 0x7FC00000, tf.where(tf.math.is_inf(x), 0x7F800000, bits))
    return tf.cast(tf.where((x < 0) | (1 / x < 0), bits - 2**31, bits), tf.int32)


@form("SelectV2")
def select(condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    # ONNX Runtime has no kernel that selects booleans.
    return (condition & x) | (~condition & y) if x.dtype is tf.bool else node("Where", condition, x, y, gives=x.dtype)


@form("Range")
def range_(start: Tensor, limit: Tensor, step: Tensor) -> Tensor:
    return node("Range", start, limit, step)


def _reduction(name: str) -> Callable[..., Tensor]:
    def reduce(x: Tensor, axes: Tensor, *, keep_dims: bool) -> Tensor:
        if axes.dims == (0,):
            return x
        return node(f"Reduce{name}", x, vector(axes), keepdims=int(keep_dims), noop_with_empty_axes=1)

    return reduce


def _extremum(name: str) -> Callable[..., Tensor]:
    def reduce(x: Tensor, axes: Tensor, *, keep_dims: bool) -> Tensor:
        found = _reduction(name)(x, axes, keep_dims=keep_dims)
        if not x.dtype.is_floating:
            return found
        # ONNX Runtime would pass over a NaN.
        return tf.where(any_(tf.math.is_nan(x), axes, keep_dims=keep_dims), math.nan, found)

    return reduce


form("Sum")(_reduction("Sum"))
form("Prod")(_reduction("Prod"))
form("Max")(_extremum("Max"))
form("Min")(_extremum("Min"))


@form("Mean")
def mean(x: Tensor, axes: Tensor, *, keep_dims: bool) -> Tensor:
    if x.dtype.is_integer or (x.dims is not None and all(x.dims[axis] for axis in known(axes))):
        return _reduction("Mean")(x, axes, keep_dims=keep_dims)
    # ONNX Runtime's mean of no elements is 0.
    count = tf.reduce_prod(tf.gather(tf.shape(x), axes))
    return _reduction("Sum")(x, axes, keep_dims=keep_dims) / tf.cast(count, x.dtype)


@form("Any")
def any_(x: Tensor, axes: Tensor, *, keep_dims: bool) -> Tensor:
    return _reduction("Max")(tf.cast(x, tf.int32), axes, keep_dims=keep_dims) > 0


@form("All")
def all_(x: Tensor, axes: Tensor, *, keep_dims: bool) -> Tensor:
    return ~any_(~x, axes, keep_dims=keep_dims)


@form("Cumsum")
def cumulative_sum(x: Tensor, axis: Tensor, *, exclusive: bool, reverse: bool) -> Tensor:
    return node("CumSum", x, axis, exclusive=int(exclusive), reverse=int(reverse))


def _arg_extremum(name: str) -> Callable[..., Tensor]:
    def find(x: Tensor, axis: Tensor, *, output_type: DType) -> Tensor:
        x = tf.cast(x, tf.int32) if x.dtype is tf.bool else x
        return tf.cast(node(name, x, axis=known(axis), keepdims=0, gives=tf.int64), output_type)

    return find


form("ArgMax")(_arg_extremum("ArgMax"))
form("ArgMin")(_arg_extremum("ArgMin"))


@form("TopKV2")
def top_k(x: Tensor, count: Tensor, *, index_type: DType) -> Sequence[Tensor]:
    values, places = node("TopK", x, vector(count), gives=[x.dtype, tf.int64])
    return values, tf.cast(places, index_type)


@form("MatrixBandPart")
def band_part(x: Tensor, lower: Tensor, upper: Tensor) -> Tensor:
    offsets = tf.range(int64(size_along(x, -1))) - tf.range(int64(size_along(x, -2)))[:, None]
    is_kept = ((lower < 0) | (offsets >= -int64(lower))) & ((upper < 0) | (offsets <= int64(upper)))
    return tf.where(is_kept, x, tf.zeros([], x.dtype))


@form("Bucketize")
def bucketize(x: Tensor, *, boundaries: Sequence[float]) -> Tensor:
    edges = tf.cast(tf.constant(boundaries, tf.float32), x.dtype)
    return tf.reduce_sum(tf.cast(~(tf.expand_dims(x, -1) < edges), tf.int32), -1)


@shortcut("MatMul", "ExactMatMul")
def matmul(a: Tensor, b: Tensor, *, transpose_a: bool, transpose_b: bool) -> Tensor:
    def swapped(x: Tensor) -> Tensor:
        return tf.transpose(x, [*range(rank(x) - 2), -1, -2])

    return node("MatMul", swapped(a) if transpose_a else a, swapped(b) if transpose_b else b)


@form("Einsum")
def einsum(inputs: Sequence[Tensor], *, equation: str) -> Any:
    """ONNX needs each ellipsis to stand for the same number of axes."""
    terms, inputs = equation.partition("->")[0].split(","), list(inputs)
    if len(terms) == 2 and all("..." in term for term in terms):
        counts = [rank(x) - len(term) for x, term in zip(inputs, terms, strict=True)]
        shorter = counts.index(min(counts))
        for _ in range(max(counts) - min(counts)):
            inputs[shorter] = tf.expand_dims(inputs[shorter], terms[shorter].index("..."))
    return node("Einsum", *inputs, equation=equation)
