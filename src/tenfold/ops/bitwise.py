"""Operations on the bits of integers."""

from __future__ import annotations

from typing import Any, ClassVar

from tenfold.core import dtypes
from tenfold.core.conversion import convert_to_tensor, convert_together
from tenfold.core.dispatch import apply
from tenfold.core.op import Elementwise
from tenfold.core.tensor import Tensor
from tenfold.ops.rules import Array, Namespace


class _OnBits(Elementwise):
    function: ClassVar[str]
    dtypes = dtypes.INTEGER

    @classmethod
    def kernel(cls, xp: Namespace, *operands: Array) -> Array:
        return getattr(xp, cls.function)(*operands)


class BitwiseAnd(_OnBits, name="BitwiseAnd"):
    function = "bitwise_and"


class BitwiseOr(_OnBits, name="BitwiseOr"):
    function = "bitwise_or"


class BitwiseXor(_OnBits, name="BitwiseXor"):
    function = "bitwise_xor"


class Invert(_OnBits, name="Invert"):
    function = "invert"


def bitwise_and(x: Any, y: Any, name: str | None = None) -> Tensor:
    """The bits that are set in both."""
    return apply(BitwiseAnd, *convert_together(x, y))


def bitwise_or(x: Any, y: Any, name: str | None = None) -> Tensor:
    """The bits that are set in either."""
    return apply(BitwiseOr, *convert_together(x, y))


def bitwise_xor(x: Any, y: Any, name: str | None = None) -> Tensor:
    """The bits that are set in exactly one."""
    return apply(BitwiseXor, *convert_together(x, y))


def invert(x: Any, name: str | None = None) -> Tensor:
    """`x` with every bit flipped."""
    return apply(Invert, convert_to_tensor(x))
