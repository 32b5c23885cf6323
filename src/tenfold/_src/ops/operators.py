"""Python's operators on tensors and variables. Importing this module attaches them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from types import NoneType
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, errors, shapes
from tenfold._src.core.backend import routing
from tenfold._src.core.buffers import is_resident
from tenfold._src.core.context import context
from tenfold._src.core.conversion import convert_like, convert_to_tensor, convert_together
from tenfold._src.core.dispatch import apply
from tenfold._src.core.op import Op
from tenfold._src.core.tensor import Tensor, TensorLike
from tenfold._src.ops.array import indexing, masking, slicing
from tenfold._src.ops.math import arithmetic, bitwise, casting, elementary, logic, matmul

Binary = Callable[[Any, Any], Any]
_CONVERTIBLE = (int, float, complex, list, tuple, str, bytes, np.ndarray, np.generic, TensorLike)


def attach(kind: type, operators: Mapping[str, Callable[..., Any]]) -> None:
    """Give a class of tensors its operators, by names such as "add".

    The class cannot define them itself: they are written with ops, and those import the class.
    """
    for name, method in operators.items():
        setattr(kind, f"__{name}__", method)


def _of(op: type[Op], **attrs: Any) -> Binary:
    return lambda x, y: apply(op, x, y, **attrs)


def _logical_or_bitwise(logical: Binary, on_bits: Binary) -> Binary:
    return lambda x, y: logical(x, y) if x.dtype is dtypes.bool else on_bits(x, y)


def _multiply(x: Tensor, y: Tensor) -> Tensor:
    if x.dtype is dtypes.bool or y.dtype is dtypes.bool:
        # Unlike `tf.multiply`, TensorFlow's `*` takes Booleans. It gives Booleans, whatever the other operand is.
        return casting.cast(casting.cast(x, dtypes.int32) * casting.cast(y, dtypes.int32), dtypes.bool)
    return apply(arithmetic.Multiply, x, y)


def _equality(op: type[Op], if_incomparable: bool) -> Binary:
    def compare(x: Tensor, y: Tensor) -> Tensor:
        try:
            if x.dims is not None and y.dims is not None and x.dims != y.dims:
                shapes.broadcast(x.dims, y.dims)
        except errors.OpError:
            return convert_to_tensor(if_incomparable)
        return apply(op, x, y)

    return compare


def _method(function: Binary, reflected: bool, convertible: tuple[type, ...] = (*_CONVERTIBLE, NoneType)) -> Binary:
    def method(self: Any, other: Any) -> Any:
        if not isinstance(self, Tensor):
            self = convert_to_tensor(self)
        if not isinstance(other, Tensor):
            try:
                other = convert_like(other, self.dtype)
            except (TypeError, ValueError) as error:
                if not isinstance(other, convertible):
                    return NotImplemented  # the other operand's own operator may know what to do
                if function is not _multiply or self.dtype is not dtypes.bool:
                    raise _operand_error(error) from None
                other = convert_to_tensor(other)
        return function(other, self) if reflected else function(self, other)

    return method


def _operand_error(error: Exception) -> Exception:
    """TensorFlow raises one class or the other, depending on the operator."""
    if not isinstance(error, TypeError):
        return error
    advice = "An operand takes the dtype of the tensor that it meets. Convert the tensor with `tf.cast` first."
    return errors.also_as(errors.invalid(f"{error}\n\n{advice}"), TypeError)


def _get_item(self: Any, subscript: Any) -> Tensor:
    tensor = convert_to_tensor(self)
    dtype = getattr(subscript, "dtype", None)
    if isinstance(subscript, bool) or (dtype is not None and dtype in (dtypes.bool, np.bool_)):
        return masking.boolean_mask(tensor, subscript)
    if routing.is_on and context.graph is None and is_resident(tensor.buffer):
        return slicing.get_item_by_offsets(tensor, subscript)
    return indexing.get_item(tensor, subscript)


def _round(self: Any, ndigits: int | None = None) -> Tensor:
    tensor = convert_to_tensor(self)
    if not ndigits:
        return elementary.round_(tensor)
    wide = casting.cast(tensor, dtypes.float64) if tensor.dtype.is_integer else tensor
    scale = 10 ** abs(ndigits)
    rounded = elementary.round_(wide * scale) / scale if ndigits > 0 else elementary.round_(wide / scale) * scale
    return casting.cast(rounded, tensor.dtype)


def _invert(self: Any) -> Tensor:
    (tensor,) = convert_together(self)
    return logic.logical_not(tensor) if tensor.dtype is dtypes.bool else bitwise.invert(tensor)


_ARITHMETIC = {
    "add": _of(arithmetic.Add),
    "sub": _of(arithmetic.Subtract),
    "mul": _multiply,
    "truediv": arithmetic.truediv,
    "floordiv": _of(arithmetic.FloorDivide),
    "mod": _of(arithmetic.FloorMod),
    "pow": _of(arithmetic.Power),
    "matmul": _of(matmul.MatMul, transpose_a=False, transpose_b=False),
    "and": _logical_or_bitwise(logic.logical_and, bitwise.bitwise_and),
    "or": _logical_or_bitwise(logic.logical_or, bitwise.bitwise_or),
    "xor": _logical_or_bitwise(logic.logical_xor, bitwise.bitwise_xor),
}
_COMPARISONS = {
    "lt": _of(logic.Less),
    "le": _of(logic.LessEqual),
    "gt": _of(logic.Greater),
    "ge": _of(logic.GreaterEqual),
}
METHODS: dict[str, Callable[..., Any]] = {
    **{name: _method(function, False) for name, function in (_ARITHMETIC | _COMPARISONS).items()},
    **{f"r{name}": _method(function, True) for name, function in _ARITHMETIC.items()},
    # `None` is no operand, but it can be compared with.
    "eq": _method(_equality(logic.Equal, False), False, _CONVERTIBLE),
    "ne": _method(_equality(logic.NotEqual, True), False, _CONVERTIBLE),
    "round": _round,
    "neg": arithmetic.negative,
    "pos": convert_to_tensor,
    "abs": arithmetic.abs_,
    "invert": _invert,
    "getitem": _get_item,
}
attach(TensorLike, METHODS)
# Other libraries' tensors borrow these.
Tensor.OVERLOADABLE_OPERATORS = frozenset(f"__{name}__" for name in METHODS.keys() - {"round", "pos"})
