"""A Python number that changes from call to call, and so is an input of the trace and not a constant in it."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tenfold._src.core.context import context, graph_scope
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.staging.journal.guards import Path

if TYPE_CHECKING:
    from tenfold._src.staging.journal.reading import Reader


class HostScalar:
    """Arithmetic on it is repeated in Python before each call. A use that needs its value specialises the trace."""

    __array_priority__ = 50
    # What it is known never to be below. A random draw that is tested against a rate of zero is thus not used.
    least: float | None = None

    def __init__(self, reader: Reader, path: Path, value: Any) -> None:
        self.reader, self.path, self.value = reader, path, value
        self._tensors: dict[DType | None, Tensor] = {}

    def specialise(self) -> Any:
        """Guard on the present value, and return it."""
        if self.reader.is_open:
            self.reader.guards.require_equal(self.path, self.value)
        return self.value

    def require_between(self, low: int, high: int) -> None:
        """Guard on a range. The present value may lie outside it, and is then guarded itself."""
        if not low <= self.value <= high:
            self.specialise()
        elif self.reader.is_open:
            self.reader.guards.require(f"{low} <= {self.path.code} <= {high}", f"`{self.path.label}` grew")

    def __tf_tensor__(self, dtype: DType | None = None, name: str | None = None) -> Tensor:
        if context.graph is None or not self.reader.is_open:
            return convert_to_tensor(self.specialise(), dtype)
        if dtype not in self._tensors:
            guards, self.reader.has_host_inputs = self.reader.guards, True
            code = guards.compute(f"{guards.constant(_as_input)}({self.path.code}, {guards.constant(dtype)})")
            self._tensors[dtype] = self.reader.add_input(Path(code, self.path.label), _as_input(self.value, dtype))
        return self._tensors[dtype]

    def __bool__(self) -> bool:
        return derive(bool, self).specialise()

    def __index__(self) -> int:
        return operator.index(self.specialise())

    def __int__(self) -> int:
        return derive(int, self).specialise()

    def __float__(self) -> float:
        return float(self.specialise())

    def __hash__(self) -> int:
        return hash(self.specialise())

    def __copy__(self) -> HostScalar:
        return self

    def __deepcopy__(self, memo: object) -> HostScalar:
        return self

    def __format__(self, spec: str) -> str:
        return format(self.specialise(), spec)

    def __repr__(self) -> str:
        return repr(self.specialise())

    def __getattr__(self, name: str) -> object:
        # With a `dtype` it would pass for a tensor, whereas a NumPy scalar takes the dtype of one that it meets.
        if name.startswith("_") or name == "dtype" or not hasattr(self.value, name):
            raise AttributeError(f"{type(self.value).__name__!r} object has no attribute {name!r}")
        return getattr(self.specialise(), name)


def _as_input(value: object, dtype: DType | None) -> Tensor:
    if context.graph is None:
        return convert_to_tensor(value, dtype)
    with graph_scope(None):
        return convert_to_tensor(value, dtype)


def is_number(value: object) -> bool:
    return isinstance(value, HostScalar) or type(value) in (int, float, bool)


def derive(function: Callable[..., object], *arguments: object) -> Any:
    """Apply `function` to numbers, of which at least one is a `HostScalar`, now and before each later call."""
    reader, path = next((each.reader, each.path) for each in arguments if isinstance(each, HostScalar))
    try:
        value = function(*(each.value if isinstance(each, HostScalar) else each for each in arguments))
    except (ArithmeticError, ValueError):
        # If the program catches this, the trace is valid only for these values.
        for each in arguments:
            if isinstance(each, HostScalar):
                each.specialise()
        raise
    if not reader.is_open:
        return value
    guards = reader.guards
    codes = [each.path.code if isinstance(each, HostScalar) else guards.constant(each) for each in arguments]
    result = Path(guards.compute(f"{guards.constant(function)}({', '.join(codes)})"), path.label)
    guards.require(f"type({result.code}) is {guards.constant(type(value))}", f"`{path.label}` changed")
    if isinstance(value, tuple):
        return tuple(HostScalar(reader, Path(f"{result.code}[{i}]", path.label), x) for i, x in enumerate(value))
    return HostScalar(reader, result, value)


def _binary(function: Callable[[object, object], object], reflected: bool) -> Callable[[HostScalar, object], object]:
    def method(self: HostScalar, other: object) -> object:
        if hasattr(type(other), "__tf_tensor__") and not isinstance(other, HostScalar):
            return NotImplemented
        is_below = self.least is not None and isinstance(other, int | float) and other <= self.least
        if is_below and function in (operator.lt, operator.ge):
            return function is operator.ge
        own = self if is_number(other) or getattr(other, "shape", None) == () else self.specialise()
        operands = (other, own) if reflected else (own, other)
        return derive(function, *operands) if own is self else function(*operands)

    return method


def _unary(function: Callable[..., object]) -> Callable[..., object]:
    return lambda self, *more: derive(function, self, *more)


for _name in ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lshift", "rshift", "and", "or", "xor"]:
    setattr(HostScalar, f"__{_name}__", _binary(getattr(operator, f"__{_name}__"), False))
    setattr(HostScalar, f"__r{_name}__", _binary(getattr(operator, f"__{_name}__"), True))
for _name in ["lt", "le", "gt", "ge", "eq", "ne"]:
    setattr(HostScalar, f"__{_name}__", _binary(getattr(operator, _name), False))
for _name in ["round", "floor", "ceil", "trunc"]:
    setattr(HostScalar, f"__{_name}__", _unary(round if _name == "round" else getattr(math, _name)))
for _name in ["neg", "pos", "abs", "invert"]:
    setattr(HostScalar, f"__{_name}__", _unary(getattr(operator, _name)))
