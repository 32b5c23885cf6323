"""A Python number whose value depends on a tensor, such as a counter in a staged loop."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from tenfold._src.core import dtypes
from tenfold._src.core.backend import HostArray
from tenfold._src.core.conversion import convert_to_tensor, own_dtype
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor, TensorLike
from tenfold._src.ops.math import logic
from tenfold._src.ops.math.casting import cast
from tenfold._src.staging.failure import cannot_stage, raise_unless
from tenfold._src.staging.journal.host_scalar import HostScalar

# In order of promotion, with the dtype that holds each and the one that it gets as a tensor.
KINDS = (bool, int, float)
HELD_AS = {bool: dtypes.bool, int: dtypes.int64, float: dtypes.float64}
_DEFAULT = {bool: dtypes.bool, int: dtypes.int32, float: dtypes.float32}


class StagedNumber(TensorLike):
    """Behaves as the Python number would: it has full precision, and takes the dtype of any tensor that it meets."""

    __slots__ = ("tensor",)

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor

    @classmethod
    def of(cls, value: object, kind: type) -> StagedNumber:
        """From a scalar tensor or any kind of number."""
        if isinstance(value, StagedNumber):
            value = value.tensor
        tensor = value if isinstance(value, Tensor) else convert_to_tensor(value, HELD_AS[kind])
        return cls(cast(tensor, HELD_AS[kind]))

    @property
    def kind(self) -> type:
        dtype = self.tensor.dtype
        return bool if dtype.is_bool else int if dtype.is_integer else float

    def as_integer(self) -> StagedNumber:
        """For where Python takes an integer, which a bool is and a float is not."""
        if self.kind is float:
            raise TypeError("'float' object cannot be interpreted as an integer")
        return StagedNumber.of(self, int)

    def __tf_tensor__(self, dtype: DType | None = None, name: str | None = None) -> Tensor:
        if dtype is not None and not fits(self.kind, dtype):
            raise TypeError(f"Cannot convert a Python {self.kind.__name__} to a tensor of dtype {dtype.name}.")
        return cast(self.tensor, dtype or _DEFAULT[self.kind])

    def __bool__(self) -> bool:
        return bool(self.tensor)

    def __index__(self) -> int:
        return operator.index(self.tensor)  # type: ignore[arg-type]

    def __float__(self) -> float:
        return float(self.tensor)  # type: ignore[arg-type]

    def __array__(self, dtype: object = None, copy: bool | None = None) -> HostArray:
        return self.tensor.__array__(dtype, copy)  # type: ignore[attr-defined]

    def __invert__(self) -> Any:
        return StagedNumber(~self.tensor)

    def __hash__(self) -> int:
        cannot_stage("A number that depends on a tensor is used as a key.")

    def __divmod__(self, other: TensorLike | float) -> tuple[TensorLike, TensorLike]:
        return self // other, self % other

    def __rdivmod__(self, other: TensorLike | float) -> tuple[TensorLike, TensorLike]:
        return other // self, other % self

    def __lshift__(self, other: StagedNumber | int) -> TensorLike:
        return self.as_integer() * 2**other

    def __rlshift__(self, other: StagedNumber | int) -> TensorLike:
        return other * 2 ** self.as_integer()

    def __rshift__(self, other: StagedNumber | int) -> TensorLike:
        return self.as_integer() // 2**other

    def __rrshift__(self, other: StagedNumber | int) -> TensorLike:
        return other // 2 ** self.as_integer()

    def __neg__(self) -> Any:
        return 0 - self if self.kind is not float else StagedNumber(-self.tensor)

    def __pos__(self) -> Any:
        return self.as_integer() if self.kind is bool else self

    def __abs__(self) -> Any:
        return +self if self.kind is bool else StagedNumber(abs(self.tensor))

    def __repr__(self) -> str:
        return f"<{self.kind.__name__} that depends on a tensor>"


def fits(kind: type, dtype: DType) -> bool:
    """Whether a Python number of this kind can become a tensor of `dtype`."""
    return dtype in {bool: dtypes.COMPILABLE, int: dtypes.NUMERIC, float: dtypes.INEXACT}[kind]


def kind_of(value: object) -> type | None:
    """`bool`, `int` or `float` for any value that is, or stands for, such a Python number."""
    if isinstance(value, StagedNumber):
        return value.kind
    kind = type(value.value if isinstance(value, HostScalar) else value)
    return kind if kind in KINDS else None


def wider(*kinds: type) -> type:
    return max(kinds, key=KINDS.index)


def _method(name: str, reflected: bool) -> Callable[[StagedNumber, object], object]:
    function = getattr(operator, f"__{name}__")
    least = {"truediv": float, "and": bool, "or": bool, "xor": bool, "eq": bool, "ne": bool}.get(name, int)

    def method(self: StagedNumber, other: object) -> object:
        other = _as_plain_number(other)
        other_kind = kind_of(other)
        if other_kind is None:
            if isinstance(other, numbers.Number) and not isinstance(other, complex):
                cannot_stage(f"A number that depends on a tensor meets a {type(other).__name__}.")
            if own_dtype(other) is None and not isinstance(other, np.ndarray | np.generic | complex):
                return NotImplemented
            tensor = convert_to_tensor(other)
            own = convert_to_tensor(self, tensor.dtype)
            return function(tensor, own) if reflected else function(own, tensor)
        exponent = self if reflected else other
        negative_power = name == "pow" and type(exponent) is int and exponent < 0
        kind = wider(self.kind, other_kind, float if negative_power else least)
        x, y = (StagedNumber.of(each, kind).tensor for each in ((other, self) if reflected else (self, other)))
        if negative_power or name in ("truediv", "floordiv", "mod"):
            raise_unless(logic.not_equal(x if negative_power else y, 0), ZeroDivisionError, "division by zero")
        return StagedNumber(function(x, y))

    return method


def _as_plain_number(value: object) -> object:
    """A member of an enumeration of numbers, or a NumPy scalar, which like a number has no dtype for a tensor."""
    if isinstance(value, np.bool_ | np.integer | np.floating):
        return value.item()
    return next((kind(value) for kind in KINDS if isinstance(value, kind)), value)


for _name in ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor"]:
    setattr(StagedNumber, f"__{_name}__", _method(_name, False))
    setattr(StagedNumber, f"__r{_name}__", _method(_name, True))
for _name in ["lt", "le", "gt", "ge", "eq", "ne"]:
    setattr(StagedNumber, f"__{_name}__", _method(_name, False))
