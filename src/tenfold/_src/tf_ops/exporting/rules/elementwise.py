"""Arithmetic, comparisons and functions of single elements."""

from __future__ import annotations

from collections.abc import Callable

import tenfold as tf
from tenfold._src.core import dtypes
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.tf_ops.exporting.table import NoForm, raw, rule, written_as

_NAMED_ALIKE = """
    Sign Maximum Minimum FloorMod Xdivy Xlogy Xlog1py
    Equal NotEqual Less LessEqual Greater GreaterEqual LogicalAnd LogicalOr LogicalNot IsNan IsInf IsFinite
    Square Sqrt Rsqrt Reciprocal Exp Expm1 Log Log1p Tanh Sigmoid Softplus Softsign Floor Ceil Round
    Sin Cos Tan Asin Acos Atan Atan2 Sinh Cosh Asinh Acosh Atanh
    Erf Erfc Conj BitwiseAnd BitwiseOr BitwiseXor Invert LeftShift RightShift
"""
# TensorFlow lacks kernels of these for some of the narrow dtypes.
_WIDENED = """
    Erfinv Ndtri Lgamma Digamma Polygamma Zeta Igamma Igammac Betainc Dawsn Expint Spence FresnelSin FresnelCos
    BesselI0 BesselI1 BesselI0e BesselI1e BesselJ0 BesselJ1 BesselK0 BesselK1 BesselK0e BesselK1e BesselY0 BesselY1
"""
written_as(**{name: name for name in _NAMED_ALIKE.split()})
written_as(Subtract="Sub", Multiply="Mul", Negative="Neg", Divide="RealDiv", Power="Pow")
written_as(FloorDivide="FloorDiv", TruncateDivide="TruncateDiv", MultiplyNoNan="MulNoNan", DivideNoNan="DivNoNan")


def _in_float32_or_wider(name: str) -> Callable[..., Tensor]:
    def compute(*inputs: Tensor) -> Tensor:
        dtype = inputs[0].dtype
        wide = dtypes.float32 if dtype in dtypes.HALF else dtype
        return tf.cast(getattr(raw, name)(*[tf.cast(each, wide) for each in inputs]), dtype)

    return compute


for _name in _WIDENED.split():
    rule(_name)(_in_float32_or_wider(_name))
rule("IgammaByShape")(_in_float32_or_wider("IgammaGradA"))


@rule("TruncateMod")
def truncate_mod(x: Tensor, y: Tensor) -> Tensor:
    if x.dtype.is_integer and x.dtype not in dtypes.INDEX:
        return x - tf.truncatediv(x, y) * y
    return _in_float32_or_wider("TruncateMod")(x, y)


@rule("NextAfter")
def next_after(x: Tensor, toward: Tensor) -> Tensor:
    if x.dtype in dtypes.HALF:
        raise NoForm(f"on {x.dtype.name}")
    return raw.NextAfter(x, toward)


@rule("Add")
def add(x: Tensor, y: Tensor) -> Tensor:
    return raw.Add(x, y) if x.dtype is dtypes.string else raw.AddV2(x, y)


@rule("AddN")
def add_n(*terms: Tensor) -> Tensor:
    return raw.AddN(terms)


@rule("Abs")
def abs_(x: Tensor) -> Tensor:
    return raw.ComplexAbs(x, Tout=x.dtype.real_dtype) if x.dtype.is_complex else raw.Abs(x)


@rule("Select")
def select(x: Tensor, y: Tensor, condition: Tensor) -> Tensor:
    return raw.SelectV2(condition, x, y)


@rule("Cast")
def cast(x: Tensor, *, dtype: DType) -> Tensor:
    return raw.Cast(x, DstT=dtype)


@rule("Bitcast")
def bitcast(x: Tensor, *, dtype: DType) -> Tensor:
    return raw.Bitcast(x, type=dtype)


@rule("Complex")
def complex_(real: Tensor, imag: Tensor) -> Tensor:
    return raw.Complex(real, imag, Tout=dtypes.complex64 if real.dtype is dtypes.float32 else dtypes.complex128)


rule("Real")(lambda z: raw.Real(z, Tout=z.dtype.real_dtype))
rule("Imag")(lambda z: raw.Imag(z, Tout=z.dtype.real_dtype))
rule("Angle")(lambda z: raw.Angle(z, Tout=z.dtype.real_dtype))
rule("TanhGradient")(lambda upstream, y: raw.TanhGrad(y, upstream))
rule("SigmoidGradient")(lambda upstream, y: raw.SigmoidGrad(y, upstream))
