"""What string ops share: running a Python function on each element of a dense, ragged or sparse tensor."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, shapes
from tenfold._src.core.conversion import convert_like, static_attribute
from tenfold._src.core.dispatch import apply
from tenfold._src.core.dtypes import DType
from tenfold._src.core.errors import invalid
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape, show
from tenfold._src.core.specs import CompositeTensor
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.rules import Array, same_shape


class EachString(Op):
    """An op that gives one result for each string of its first input."""

    dtypes = dtypes.STRING
    host_only = True
    any_rank = True
    shape = staticmethod(same_shape)


class PiecesOfStrings(Op):
    """An op that gives a list for each string: all the lists end to end, and then where each starts."""

    dtypes = dtypes.STRING
    host_only = multiple_results = any_rank = True

    @staticmethod
    def dtype(*operands: Operand, **attrs: Any) -> Sequence[DType]:
        return dtypes.string, dtypes.int64

    @staticmethod
    def shape(x: Operand, *others: Operand, **attrs: Any) -> Sequence[Shape]:
        count = shapes.element_count(x.shape)
        return (None,), (None if count is None else count + 1,)


def each(function: Callable[[Any], Any], x: Array, dtype: Any = object) -> Array:
    """An array shaped like `x` of what `function` gives for each element."""
    return np.fromiter(map(function, x.ravel().tolist()), dtype, x.size).reshape(x.shape)


def flatten_rows(rows: Sequence[Sequence[Any]], dtype: Any = object) -> tuple[Array, Array]:
    """The values and row splits of a list of lists."""
    splits = np.fromiter(itertools.accumulate(map(len, rows), initial=0), np.int64, len(rows) + 1)
    return np.fromiter(itertools.chain.from_iterable(rows), dtype, splits[-1]), splits


def rows_of(values: Array, splits: Array) -> list[list[Any]]:
    """The list of lists that has these values and row splits."""
    items = values.tolist()
    return [items[start:stop] for start, stop in itertools.pairwise(splits.tolist())]


def scalar(array: Array, what: str) -> Any:
    if array.ndim:
        raise invalid(f"`{what}` must be a scalar, but has shape {show(array.shape)}.")
    return array.item()


def as_strings(value: Any) -> Tensor:
    return convert_like(value, dtypes.string)


def as_bytes(value: Any, what: str) -> bytes:
    """A text argument that becomes an op's attribute."""
    value = static_attribute(value, what)
    if not isinstance(value, str | bytes):
        raise TypeError(f"`{what}` must be a string, but got {value!r}.")
    return value.encode() if isinstance(value, str) else value


def one_of(value: Any, choices: Sequence[str], what: str) -> str:
    text = as_bytes(value, what).decode()
    if text not in choices:
        raise invalid(f"`{what}` must be one of {', '.join(map(repr, choices))}, but got {text!r}.")
    return text


def map_values(function: Callable[[Any], Any], x: Any) -> Any:
    """`function(x)` or, if `x` is ragged or sparse, the same structure around what `function` makes of its values."""
    if isinstance(x, CompositeTensor) and hasattr(x, "with_values"):
        return x.with_values(map_values(function, x.values))  # type: ignore[attr-defined]
    return function(x)


def apply_to_strings(op: type[Op], x: Any, /, *others: Tensor, **attrs: Any) -> Any:
    return map_values(lambda values: apply(op, as_strings(values), *others, **attrs), x)
