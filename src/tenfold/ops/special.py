"""The error function, the gamma function and their relatives, as SciPy and JAX compute them."""

from __future__ import annotations

import math
from typing import Any

from tenfold.core import dtypes
from tenfold.core.conversion import convert_to_tensor, convert_together
from tenfold.core.dispatch import apply
from tenfold.core.tensor import Tensor
from tenfold.ops import elementary, shaping
from tenfold.ops.pointwise import Analytic
from tenfold.ops.rules import Array, Gradients, Namespace, scipy_for, widened


class Special(Analytic):
    """A function that `scipy.special` and `jax.scipy.special` have under one name."""

    dtypes = dtypes.FLOATING

    @classmethod
    def kernel(cls, xp: Namespace, *operands: Array) -> Array:
        return getattr(scipy_for(xp, "special"), cls.function)(*map(widened, operands))


class Erf(Special, name="Erf"):
    function = "erf"
    derivative = staticmethod(lambda x, result: 2 / math.sqrt(math.pi) * elementary.exp(-x * x))


class Erfc(Special, name="Erfc"):
    function = "erfc"
    derivative = staticmethod(lambda x, result: -Erf.derivative(x, result))


class Erfinv(Special, name="Erfinv"):
    function = "erfinv"
    derivative = staticmethod(lambda x, result: math.sqrt(math.pi) / 2 * elementary.exp(result * result))


class Ndtri(Special, name="Ndtri"):
    function = "ndtri"
    derivative = staticmethod(lambda x, result: math.sqrt(2 * math.pi) * elementary.exp(result * result / 2))


class Lgamma(Special, name="Lgamma"):
    function = "gammaln"
    derivative = staticmethod(lambda x, result: digamma(x))


class Digamma(Special, name="Digamma"):
    function = "digamma"
    derivative = staticmethod(lambda x, result: polygamma(1, x))


class Polygamma(Special, name="Polygamma"):
    @staticmethod
    def kernel(xp: Namespace, order: Array, x: Array) -> Array:
        found = scipy_for(xp, "special").polygamma(order.astype("int32"), widened(x))
        return xp.where(order == xp.floor(order), found, math.nan)

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, order: Tensor, x: Tensor) -> Gradients:
        return None, lambda: shaping.sum_to_shape_of(x, upstream * polygamma(order + 1, x))


def polygamma(a: Any, x: Any, name: str | None = None) -> Tensor:
    """The derivative of order `a` of the digamma function."""
    return apply(Polygamma, *convert_together(a, x))


def erf(x: Any, name: str | None = None) -> Tensor:
    """The error function."""
    return apply(Erf, convert_to_tensor(x))


def erfc(x: Any, name: str | None = None) -> Tensor:
    """`1 - erf(x)`, accurate for large `x`."""
    return apply(Erfc, convert_to_tensor(x))


def erfinv(x: Any, name: str | None = None) -> Tensor:
    """The inverse of `erf`."""
    return apply(Erfinv, convert_to_tensor(x))


def ndtri(x: Any, name: str | None = None) -> Tensor:
    """The quantile function of the standard normal distribution."""
    return apply(Ndtri, convert_to_tensor(x))


def lgamma(x: Any, name: str | None = None) -> Tensor:
    """The logarithm of the absolute value of the gamma function."""
    return apply(Lgamma, convert_to_tensor(x))


def digamma(x: Any, name: str | None = None) -> Tensor:
    """The derivative of `lgamma`."""
    return apply(Digamma, convert_to_tensor(x))
