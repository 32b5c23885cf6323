"""Products and quotients that are zero where one operand is, even if the other is infinite or NaN."""

from __future__ import annotations

from typing import Any

from tenfold.core import dtypes
from tenfold.core.conversion import convert_to_tensor, convert_together
from tenfold.core.dispatch import apply
from tenfold.core.op import Elementwise
from tenfold.core.tensor import Tensor
from tenfold.ops import arithmetic, casting, elementary, logic, shaping
from tenfold.ops.rules import Array, Gradients, Namespace


class _Guarded(Elementwise):
    dtypes = dtypes.INEXACT


class MultiplyNoNan(_Guarded, name="MultiplyNoNan"):
    @staticmethod
    def kernel(xp: Namespace, x: Array, y: Array) -> Array:
        return xp.where(y == 0, y.dtype.type(0), x * y)

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor, y: Tensor) -> Gradients:
        return (
            lambda: shaping.sum_to_shape_of(x, multiply_no_nan(upstream, casting.conj(y))),
            lambda: shaping.sum_to_shape_of(y, multiply_no_nan(casting.conj(x), upstream)),
        )


class DivideNoNan(_Guarded, name="DivideNoNan"):
    @staticmethod
    def kernel(xp: Namespace, x: Array, y: Array) -> Array:
        return xp.where(y == 0, y.dtype.type(0), x / y)

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor, y: Tensor) -> Gradients:
        return (
            lambda: shaping.sum_to_shape_of(x, divide_no_nan(upstream, casting.conj(y))),
            lambda: -shaping.sum_to_shape_of(y, upstream * casting.conj(divide_no_nan(result, y))),
        )


class _ScaledByFirst(_Guarded):
    """`x * f(y)`, or zero where `x` is. `partials(x, y)` gives functions for `f(y)` and for the derivative by `y`."""

    partials: Any

    @classmethod
    def gradient(cls, upstream: Tensor, result: Tensor, x: Tensor, y: Tensor) -> Gradients:
        by_x, by_y = cls.partials(x, y)
        return (
            lambda: shaping.sum_to_shape_of(x, upstream * casting.conj(logic.select(logic.equal(x, 0), 0, by_x()))),
            lambda: shaping.sum_to_shape_of(y, upstream * casting.conj(by_y())),
        )


class Xdivy(_ScaledByFirst, name="Xdivy"):
    partials = staticmethod(lambda x, y: (lambda: 1 / y, lambda: xdivy(-x, y * y)))

    @staticmethod
    def kernel(xp: Namespace, x: Array, y: Array) -> Array:
        return xp.where(x == 0, x, x / y)


class Xlogy(_ScaledByFirst, name="Xlogy"):
    partials = staticmethod(lambda x, y: (lambda: arithmetic.log(y), lambda: xdivy(x, y)))

    @staticmethod
    def kernel(xp: Namespace, x: Array, y: Array) -> Array:
        return xp.where(x == 0, x, x * xp.log(y))


class Xlog1py(_ScaledByFirst, name="Xlog1py"):
    partials = staticmethod(lambda x, y: (lambda: elementary.log1p(y), lambda: xdivy(x, y + 1)))

    @staticmethod
    def kernel(xp: Namespace, x: Array, y: Array) -> Array:
        return xp.where(x == 0, x, x * xp.log1p(y))


def multiply_no_nan(x: Any, y: Any, name: str | None = None) -> Tensor:
    """`x * y`, but 0 where `y` is 0."""
    return apply(MultiplyNoNan, *convert_together(x, y))


def divide_no_nan(x: Any, y: Any, name: str | None = None) -> Tensor:
    """`x / y`, but 0 where `y` is 0. Integers are promoted as they are by `/`."""
    return apply(DivideNoNan, *arithmetic.division_operands(x, y))


def reciprocal_no_nan(x: Any, name: str | None = None) -> Tensor:
    """`1 / x`, but 0 where `x` is 0."""
    return apply(DivideNoNan, *convert_together(1, convert_to_tensor(x)))


def xdivy(x: Any, y: Any, name: str | None = None) -> Tensor:
    """`x / y`, but 0 where `x` is 0."""
    return apply(Xdivy, *convert_together(x, y))


def xlogy(x: Any, y: Any, name: str | None = None) -> Tensor:
    """`x * log(y)`, but 0 where `x` is 0."""
    return apply(Xlogy, *convert_together(x, y))


def xlog1py(x: Any, y: Any, name: str | None = None) -> Tensor:
    """`x * log1p(y)`, but 0 where `x` is 0."""
    return apply(Xlog1py, *convert_together(x, y))
