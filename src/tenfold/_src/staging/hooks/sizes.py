"""`x.shape[0]` of a dataset's batch, or a size that depends on data: a number in eager code, and `None` in a trace.

It stays `None` for code that copes with that. Code that fails on it is traced again with a staged number in its place.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterable
from typing import Any, SupportsIndex

from tenfold._src.core.context import context
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array.stacking import size_along
from tenfold._src.staging.conversion.origins import Origin, origin_of
from tenfold._src.staging.values.number import StagedNumber
from tenfold._src.staging.values.sequences import as_number


class StagedShape(tuple[Any, ...]):
    """A shape of which some sizes are known only when the graph runs."""

    @property
    def rank(self) -> int:
        return len(self)

    def as_list(self) -> list[int | StagedNumber]:
        return list(self)

    def num_elements(self) -> int | StagedNumber:
        return math.prod(self)

    def __eq__(self, other: object) -> Any:
        if not isinstance(other, TensorShape | list | tuple) or len(other) != len(self):
            return False
        return functools.reduce(operator.and_, map(operator.eq, self, other), True)

    def __ne__(self, other: object) -> Any:
        return (self == other) ^ True

    __hash__ = tuple.__hash__

    def __getitem__(self, key: SupportsIndex | slice) -> Any:
        found = super().__getitem__(key)
        return StagedShape(found) if isinstance(key, slice) else found

    def __add__(self, other: Iterable[object]) -> StagedShape:
        return StagedShape((*self, *other))

    def __radd__(self, other: Iterable[object]) -> StagedShape:
        return StagedShape((*other, *self))


class _NeedsSizes(BaseException):
    """Not an `Exception`, so that the branch does not take it for the program's own error."""


def shape_of(tensor: Tensor, reader_file: str) -> TensorShape | StagedShape:
    """`tensor.shape`, as read by code in `reader_file`. Installed packages are written to expect `None`."""
    dims, journal = tensor.dims, context.journal
    if dims is None or None not in dims or origin_of(reader_file) is not Origin.USER:
        return tensor.shape
    if not (journal.stages_sizes or (journal.reader and journal.reader.has_relaxed_sizes)):
        journal.unknown_shapes_read += 1
        return tensor.shape
    return StagedShape(as_number(size_along(tensor, axis)) if size is None else size for axis, size in enumerate(dims))


def with_sizes_if_needed(stage: Callable[[Callable[[], None]], None], body: Callable[[], None]) -> None:
    """`stage(body)`, and again with staged sizes if `body` fails on a `None`. `stage` must undo a failed attempt."""
    journal = context.journal
    reads, staged, failure = journal.unknown_shapes_read, journal.stages_sizes, journal.failure

    def first_try() -> None:
        try:
            body()
        except Exception:
            if journal.unknown_shapes_read == reads:
                raise
            raise _NeedsSizes from None

    try:
        return stage(first_try)
    except _NeedsSizes:
        journal.failure, journal.stages_sizes = failure, True
    try:
        return stage(body)
    finally:
        journal.stages_sizes = staged
