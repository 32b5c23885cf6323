"""The subscript of `x[...]` as an attribute, and the window of `x` that it selects.

A key is a tuple of entries: an integer, `None` for a new axis, `"..."`, or `(start, stop, step)` for a slice.
Wherever an integer may stand, `RUNTIME` stands for the op's next input.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from tenfold._src.core.checks import require
from tenfold._src.core.errors import invalid
from tenfold._src.core.shapes import Shape, show
from tenfold._src.core.tensor import Operand

Key: TypeAlias = tuple[Any, ...]
RUNTIME = "?"
ELLIPSIS = "..."


def subscript(key: Key, values: Sequence[Any]) -> tuple[Any, ...]:
    """The Python subscript for `key`, with `values` in the places left for them."""
    remaining = iter(values)

    def decode(entry: Any) -> Any:
        if type(entry) is tuple:
            return slice(*map(decode, entry))
        return next(remaining) if entry == RUNTIME else ... if entry == ELLIPSIS else entry

    # A closing ellipsis makes NumPy give an array even for one element.
    return tuple(map(decode, key if ELLIPSIS in key else (*key, ELLIPSIS)))


@functools.lru_cache(4096)
def constant_subscript(key: Key) -> tuple[Any, ...]:
    return subscript(key, ())


def slice_bound_positions(key: Key) -> list[int]:
    """Which of the run-time values are bounds of slices, and so decide the result's shape."""
    in_slice = [type(e) is tuple for e in key for part in (e if type(e) is tuple else (e,)) if part == RUNTIME]
    return [position for position, found in enumerate(in_slice) if found]


def _per_axis(entries: Sequence[Any], shape: Sequence[Any]) -> Iterator[tuple[Any, Any]]:
    """Each entry with the size of the axis that it applies to, the ellipsis written out."""
    spare = len(shape) - sum(entry is not None and entry is not ... for entry in entries)
    if spare < 0:
        raise invalid(f"Too many indices for a tensor of shape {show(tuple(shape))}.")
    sizes = iter(shape)
    for entry in entries:
        for each in [slice(None)] * spare if entry is ... else [entry]:
            yield each, None if each is None else next(sizes)


def selected_shape(shape: Sequence[Any], key: Key, operands: Sequence[Operand]) -> Shape:
    if any(operand.shape for operand in operands):
        raise invalid("An index must be a scalar.\n\nUse `tf.gather` to select several rows.")
    values = [RUNTIME if operand.value is None else int(operand.value) for operand in operands]
    result: list[int | None] = []
    for entry, size in _per_axis(subscript(key, values), shape):
        if entry is None:
            result.append(1)
        elif isinstance(entry, slice):
            if entry.step == 0:
                raise invalid("The step of a slice cannot be zero.")
            unknown = size is None or RUNTIME in (entry.start, entry.stop, entry.step)
            result.append(None if unknown else len(range(size)[entry]))
        # An index that comes from a tensor is checked when the op runs, since its branch may never be taken.
        elif not operands and size is not None and not -size <= entry < size:
            raise invalid(_out_of_bounds(size).format(entry))
    return tuple(result)


def may_be_out_of_bounds(shape: Shape, key: Key, operands: Sequence[Operand]) -> bool:
    """Whether an index that is left to run time could miss its axis."""
    if RUNTIME not in key or shape is None or any(operand.value is None for operand in operands):
        return RUNTIME in key
    return any(
        isinstance(entry, Operand)
        and (size is None or int(entry.value.min()) < -size or int(entry.value.max()) >= size)
        for entry, size in _per_axis(subscript(key, operands), shape)
    )


def _out_of_bounds(size: int) -> str:
    return f"Index {{}} is out of bounds for an axis of size {size}."


class Span(NamedTuple):
    """What a key selects along one axis: `count` elements, `step` apart, the lowest of which is at `start`."""

    start: Any
    count: int  # type: ignore[assignment]
    step: int

    @property
    def extent(self) -> int:
        return (self.count - 1) * abs(self.step) + 1 if self.count else 0


def spans(xp: Any, shape: Sequence[int], key: Key, values: Sequence[Any]) -> tuple[list[Span], list[int]]:
    """The span along each axis, once the indices have been checked, and the shape of the selection."""
    found, result = [], []
    for entry, size in _per_axis(subscript(key, values), shape):
        if entry is None:
            result.append(1)
        elif isinstance(entry, slice):
            chosen = range(size)[entry]
            found.append(Span(min(chosen[0], chosen[-1]) if chosen else 0, len(chosen), chosen.step))
            result.append(len(chosen))
        elif isinstance(entry, int):
            found.append(Span(entry % max(size, 1), 1, 1))
        else:
            require((entry >= -size) & (entry < size), _out_of_bounds(size), entry)
            found.append(Span(xp.where(entry < 0, entry + size, entry).astype("int32"), 1, 1))
    return found, result
