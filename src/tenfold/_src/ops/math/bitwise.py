"""Operations on the bits of integers."""

from __future__ import annotations

from typing import Any

from tenfold._src.core import dtypes
from tenfold._src.core.conversion import convert_to_tensor, convert_together
from tenfold._src.core.dispatch import apply
from tenfold._src.core.overloads import elementwise
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.pointwise import Named
from tenfold._src.ops.rules import Array, Namespace


class _OnBits(Named):
    dtypes = dtypes.INTEGER


class BitwiseAnd(_OnBits, name="BitwiseAnd"):
    function = "bitwise_and"


class BitwiseOr(_OnBits, name="BitwiseOr"):
    function = "bitwise_or"


class BitwiseXor(_OnBits, name="BitwiseXor"):
    function = "bitwise_xor"


class Invert(_OnBits, name="Invert"):
    function = "invert"


class _Shift(_OnBits):
    @classmethod
    def kernel(cls, xp: Namespace, x: Array, places: Array) -> Array:
        return super().kernel(xp, x, xp.clip(places, 0, 8 * x.dtype.itemsize - 1))


class LeftShift(_Shift, name="LeftShift"):
    function = "left_shift"


class RightShift(_Shift, name="RightShift"):
    function = "right_shift"


@elementwise("x", "y")
def bitwise_and(x: Any, y: Any, name: str | None = None) -> Tensor:
    """The bits that are set in both."""
    return apply(BitwiseAnd, *convert_together(x, y))


@elementwise("x", "y")
def bitwise_or(x: Any, y: Any, name: str | None = None) -> Tensor:
    """The bits that are set in either."""
    return apply(BitwiseOr, *convert_together(x, y))


@elementwise("x", "y")
def bitwise_xor(x: Any, y: Any, name: str | None = None) -> Tensor:
    """The bits that are set in exactly one."""
    return apply(BitwiseXor, *convert_together(x, y))


@elementwise("x")
def invert(x: Any, name: str | None = None) -> Tensor:
    """`x` with every bit flipped."""
    return apply(Invert, convert_to_tensor(x))


@elementwise("x", "y")
def left_shift(x: Any, y: Any, name: str | None = None) -> Tensor:
    """`x` shifted up by `y` bits. `y` is kept between 0 and one less than the dtype's width."""
    return apply(LeftShift, *convert_together(x, y))


@elementwise("x", "y")
def right_shift(x: Any, y: Any, name: str | None = None) -> Tensor:
    """`x` shifted down by `y` bits, keeping its sign. `y` is limited as in `left_shift`."""
    return apply(RightShift, *convert_together(x, y))
