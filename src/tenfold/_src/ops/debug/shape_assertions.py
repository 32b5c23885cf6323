"""Assertions about ranks, shapes and dtypes. They fail at once where the answer is known, and otherwise at run time."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from tenfold._src.core import dtypes
from tenfold._src.core.conversion import convert_to_tensor, get_static_value, is_tensor, own_dtype
from tenfold._src.core.dtypes import DType, as_dtype
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import shaping, stacking
from tenfold._src.ops.debug import debugging
from tenfold._src.ops.math import casting


def _require(ok: Any, preamble: list[Any], *pieces: Any, summarize: int | None = None) -> None:
    """`ok` is a Python bool if it is known. Numbers among the `pieces` of the message may be tensors."""
    words = [piece if isinstance(piece, Tensor) else str(piece) for piece in (*preamble, *pieces)]
    if isinstance(ok, Tensor):
        debugging.check(ok, words, summarize, of_shapes=True)
    elif not ok:
        raise ValueError("".join(map(format, words)))


def _number(value: Any) -> Any:
    """A Python integer if the value is known, and otherwise an int32 tensor."""
    tensor = convert_to_tensor(value)
    if not tensor.dtype.is_integer:
        raise TypeError(f"A rank or a size must be an integer, but got {value!r}.")
    if tensor.dims:
        raise ValueError(f"A rank or a size must be a scalar, but got one of shape {tensor.shape}.")
    known = get_static_value(tensor)
    return casting.cast(tensor, dtypes.int32) if known is None else int(known)


def _described(x: Any) -> Any:
    """`x` if it has a shape already, which spares reading a variable."""
    return x if is_tensor(x) else convert_to_tensor(x)


def _rank_of(x: Any) -> Any:
    rank = TensorShape(x.shape).rank
    return shaping.shape(shaping.shape(x))[0] if rank is None else rank


def _assert_rank(x: Any, holds: Callable[[Any, Any], Any], wording: str, ranks: Iterable[Any], message: Any) -> None:
    found, wanted = _rank_of(_described(x)), [_number(rank) for rank in ranks]
    ok = functools.reduce(operator.or_, [holds(found, rank) for rank in wanted], False)
    choices = [piece for rank in wanted for piece in (" or ", rank)][1:]
    _require(
        ok, debugging.lines([message]), f"The tensor must have rank {wording}", *choices, ", but has rank ", found, "."
    )


def assert_rank(x: Any, rank: Any, message: Any = None, name: str | None = None) -> None:
    """Raise `ValueError` unless `x` has `rank` axes."""
    _assert_rank(x, operator.eq, "", [rank], message)


def assert_rank_at_least(x: Any, rank: Any, message: Any = None, name: str | None = None) -> None:
    """Raise `ValueError` unless `x` has `rank` axes or more."""
    _assert_rank(x, operator.ge, "at least ", [rank], message)


def assert_rank_in(x: Any, ranks: Iterable[Any], message: Any = None, name: str | None = None) -> None:
    """Raise `ValueError` unless the number of axes of `x` is one of `ranks`."""
    _assert_rank(x, operator.eq, "", ranks, message)


def assert_scalar(tensor: Any, message: Any = None, name: str | None = None) -> None:
    """Raise `ValueError` unless `tensor` has no axes."""
    assert_rank(tensor, 0, message)


def _parse_pattern(pattern: Any) -> tuple[bool, list[Any]]:
    """Whether any leading axes are allowed, and the entries after that: sizes, symbols, and `None` for any size."""
    if not isinstance(pattern, Iterable):
        raise ValueError(f"A shape in `assert_shapes` must be a sequence of sizes and names, but got {pattern!r}.")
    entries: list[Any] = []
    for entry in pattern:
        if isinstance(entry, str):
            entry = int(entry) if entry.isdigit() else {"*": ..., ".": None}.get(entry, entry)
        if entry is ... and entries:
            raise ValueError(f"In `assert_shapes`, `...` or '*' may only come first, but the shape is {pattern!r}.")
        entries.append(_number(entry) if is_tensor(entry) or isinstance(entry, np.integer) else entry)
    open_ended = bool(entries) and entries[0] is ...
    return open_ended, entries[open_ended:]


def assert_shapes(
    shapes: Any, data: Any = None, summarize: int | None = None, message: Any = None, name: str | None = None
) -> None:
    """Raise `ValueError` unless, in each `(tensor, shape)` pair, the tensor has that shape.

    An entry of a shape is a size, `None` or '.' for any size, or a name that must mean one size wherever it
    appears. A leading `...` or '*' stands for any further axes. A scalar counts as a vector of one element.
    """
    preamble = debugging.lines([message, *(data or ())])
    require = functools.partial(_require, summarize=summarize)
    named: dict[Any, Any] = {}
    for number, (x, pattern) in enumerate(shapes.items() if isinstance(shapes, Mapping) else shapes):
        if pattern is None or (isinstance(pattern, TensorShape) and not pattern):
            continue
        x = _described(x)
        open_ended, entries = _parse_pattern(pattern)
        if not entries and open_ended:
            continue
        entries = entries or [1]
        rank, subject = _rank_of(x), f"Tensor {number} in `assert_shapes`"
        fits = (rank >= len(entries) if open_ended else rank == len(entries)) | ((rank == 0) & (len(entries) == 1))
        require(fits, preamble, f"{subject} has rank ", rank, f", which does not fit the shape {pattern!r}.")
        for axis, entry in enumerate(entries, -len(entries)):
            if entry is not None:
                size = _size_of(x, axis)
                is_name = not isinstance(entry, int | Tensor)
                wanted = named.setdefault(entry, size) if is_name else entry
                place = f"{subject} has size ", size, f" on axis {axis if open_ended else axis + len(entries)}"
                require(size == wanted, preamble, *place, f", but {entry if is_name else 'it'} must be ", wanted, ".")


def _size_of(x: Any, axis: int) -> Any:
    """The size of an axis that is counted from the end. A scalar has size 1."""
    shape = TensorShape(x.shape)
    known = 1 if shape.rank == 0 else shape[axis]
    return stacking.concat([[1], shaping.shape(x)], 0)[axis] if known is None else known


def _dtype_of(x: Any) -> DType:
    return own_dtype(x) or as_dtype((x if hasattr(x, "dtype") else _described(x)).dtype)


def assert_type(tensor: Any, tf_type: Any, message: str | None = None, name: str | None = None) -> None:
    """Raise `TypeError` unless `tensor` has the dtype `tf_type`."""
    found, wanted = _dtype_of(tensor), as_dtype(tf_type)
    if found is not wanted:
        raise TypeError(f"{message or ''}\nThe tensor must be of type {wanted!r}, but is of type {found!r}.".lstrip())


def assert_integer(x: Any, message: str | None = None, name: str | None = None) -> None:
    """Raise `TypeError` unless `x` has an integer dtype."""
    found = _dtype_of(x)
    if not found.is_integer:
        raise TypeError(f"{message or ''}\nThe tensor must be of an integer type, but is of type {found!r}.".lstrip())


def assert_same_float_dtype(tensors: Iterable[Any] | None = None, dtype: Any = None) -> DType:
    """The one floating-point dtype that `tensors` and `dtype` share, which is float32 if neither is given."""
    found = {_dtype_of(tensor) for tensor in tensors or () if tensor is not None}
    found |= set() if dtype is None else {as_dtype(dtype)}
    if len(found) > 1 or not found <= dtypes.FLOATING:
        raise ValueError(f"One floating-point dtype is needed, but got {sorted(each.name for each in found)}.")
    return found.pop() if found else dtypes.float32


def assert_proper_iterable(values: Any) -> None:
    """Raise `TypeError` unless `values` is a collection of things, rather than one tensor, array or string."""
    if is_tensor(values) or isinstance(values, np.ndarray | str | bytes) or not isinstance(values, Iterable):
        raise TypeError(f"`values` must be a list or another iterable of values, but got a {type(values).__name__}.")


def is_numeric_tensor(tensor: Any) -> bool:
    """Whether `tensor` is a tensor of integers, floats or complex numbers."""
    return isinstance(tensor, Tensor) and tensor.dtype.is_numeric
