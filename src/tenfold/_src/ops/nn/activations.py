"""Activation functions that act on each element alone."""

from __future__ import annotations

import math
import numbers
from typing import Any

import numpy as np

from tenfold._src.core import dtypes
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.dispatch import apply
from tenfold._src.core.op import Elementwise
from tenfold._src.core.overloads import elementwise
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import creation, stacking
from tenfold._src.ops.math import casting, choosing, elementary, logic, special
from tenfold._src.ops.rules import Array, Gradients, Namespace, per_element, widened

# The constants for which `selu` keeps a mean of 0 and a variance of 1 (Klambauer et al., 2017).
SELU_SCALE = 1.0507009873554805
SELU_ALPHA = 1.6732632423543772


class Relu(Elementwise, name="Relu"):
    dtypes = dtypes.REAL

    @staticmethod
    def kernel(xp: Namespace, x: Array) -> Array:
        return xp.maximum(x, 0)

    @staticmethod
    def kernel_into(x: Array, *, out: Array) -> None:
        choosing.maximum_into(x, np.zeros((), x.dtype), out)

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor) -> Gradients:
        # The result has the sign of `x`, and the next layer keeps it anyway.
        return (lambda: apply(RectifierGradient, upstream, result),)


class Relu6(Elementwise, name="Relu6"):
    dtypes = dtypes.REAL

    @staticmethod
    def kernel(xp: Namespace, x: Array) -> Array:
        return xp.minimum(xp.maximum(x, 0), 6)

    @staticmethod
    def kernel_into(x: Array, *, out: Array) -> None:
        x.clip(0, 6, out=out, casting="unsafe")

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor) -> Gradients:
        return (lambda: apply(RectifierGradient, upstream, result, ceiling=6),)


class LeakyRelu(Elementwise, name="LeakyRelu"):
    dtypes = dtypes.FLOATING

    @staticmethod
    def kernel(xp: Namespace, x: Array, *, slope: float) -> Array:
        if xp is np and 0 < slope <= 1:
            # NumPy's `where` branches on each element, which is several times slower.
            return np.maximum(x, x * slope)
        return choosing.where(xp, x > 0, x, x * slope)

    @classmethod
    def kernel_into(cls, x: Array, *, out: Array, slope: float) -> None:
        if 0 < slope <= 1:
            np.maximum(x, np.multiply(x, slope, out=out), out=out)
        else:
            out[...] = cls.kernel(np, x, slope=slope)

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor, *, slope: float) -> Gradients:
        return (lambda: apply(RectifierGradient, upstream, x, slope=slope),)


class RectifierGradient(Elementwise, name="RectifierGradient"):
    """`values` where `x` lies strictly between 0 and `ceiling`, and `slope * values` elsewhere."""

    @staticmethod
    def kernel(xp: Namespace, values: Array, x: Array, *, slope: float = 0, ceiling: float | None = None) -> Array:
        active = x > 0 if ceiling is None else (x > 0) & (x < ceiling)
        return choosing.where(xp, active, values, values * slope) if slope else values * active

    @classmethod
    def kernel_into(cls, values: Array, x: Array, *, out: Array, **attrs: Any) -> None:
        if attrs:
            out[...] = cls.kernel(np, values, x, **attrs)
        else:
            np.multiply(values, x > 0, out=out)

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, values: Tensor, x: Tensor, **attrs: Any) -> Gradients:
        return lambda: apply(RectifierGradient, upstream, x, **attrs), lambda: creation.zeros_like(x)


class Elu(Elementwise, name="Elu"):
    compiles_when_large, work = True, staticmethod(per_element(10))
    dtypes = dtypes.FLOATING

    @staticmethod
    def kernel(xp: Namespace, x: Array, *, scale: float, alpha: float) -> Array:
        x = widened(x)
        return scale * (xp.maximum(x, 0) + alpha * xp.expm1(xp.minimum(x, 0)))

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor, *, scale: float, alpha: float) -> Gradients:
        return (lambda: upstream * logic.select(result >= 0, scale, result + scale * alpha),)


@elementwise("features")
def relu(features: Any, name: str | None = None) -> Tensor:
    """`max(features, 0)`. Its gradient at 0 is 0."""
    return apply(Relu, convert_to_tensor(features))


@elementwise("features")
def relu6(features: Any, name: str | None = None) -> Tensor:
    """`features` clipped to lie between 0 and 6."""
    return apply(Relu6, convert_to_tensor(features))


@elementwise("features")
def leaky_relu(features: Any, alpha: Any = 0.2, name: str | None = None) -> Tensor:
    """`features` where they are positive, and `alpha * features` elsewhere. Integers become float32."""
    x = convert_to_tensor(features)
    slope = alpha.item() if isinstance(alpha, np.ndarray) else alpha
    if not isinstance(slope, numbers.Real):
        raise TypeError(f"`alpha` must be a number, but got {alpha!r}. To learn it, use `tf.where(x > 0, x, a * x)`.")
    # TensorFlow keeps the slope in single precision, whatever the dtype of the features.
    return apply(
        LeakyRelu, casting.cast(x, dtypes.float32) if x.dtype.is_integer else x, slope=float(np.float32(slope))
    )


def crelu(features: Any, axis: Any = -1, name: str | None = None) -> Tensor:
    """The positive and the negative parts of `features`, joined along `axis`."""
    x = convert_to_tensor(features)
    return relu(stacking.concat([x, -x], axis))


@elementwise("features")
def elu(features: Any, name: str | None = None) -> Tensor:
    """`features` where they are positive, and `exp(features) - 1` elsewhere."""
    return apply(Elu, convert_to_tensor(features), scale=1.0, alpha=1.0)


@elementwise("features")
def selu(features: Any, name: str | None = None) -> Tensor:
    """`elu`, scaled so that activations keep their mean and variance from layer to layer."""
    return apply(Elu, convert_to_tensor(features), scale=SELU_SCALE, alpha=SELU_ALPHA)


@elementwise("features")
def gelu(features: Any, approximate: bool = False, name: str | None = None) -> Tensor:
    """`features` times the standard normal distribution function of them, or times its approximation by `tanh`."""
    x = convert_to_tensor(features)
    if not x.dtype.is_floating:
        raise ValueError(f"`gelu` needs floating-point features, but got {x.dtype.name}. Use `tf.cast`.")
    if approximate:
        return 0.5 * x * (1 + elementary.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))
    # `1 + erf` would lose the negative tail to rounding. TFLite's converter knows exactly this form.
    return 0.5 * x * special.erfc(-x * math.sqrt(0.5))


@elementwise("features")
def silu(features: Any, beta: Any = 1.0) -> Tensor:
    """`features * sigmoid(beta * features)`, also known as swish."""
    x = convert_to_tensor(features)
    if type(beta) in (int, float) and beta == 1:
        return x * elementary.sigmoid(x)
    return x * elementary.sigmoid(casting.cast(beta, x.dtype) * x)
