"""Sequences whose length or items are known only at run time, and over which a `for` becomes a staged loop."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tenfold._src.core import dtypes
from tenfold._src.core.conversion import convert_to_tensor, get_static_value, own_dtype
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import axes, creation, stacking
from tenfold._src.ops.control.joining_blocks import join_blocks
from tenfold._src.ops.control.loop import ensure_even
from tenfold._src.ops.math import arithmetic
from tenfold._src.ops.math.casting import cast
from tenfold._src.staging.failure import cannot_stage
from tenfold._src.staging.values.joining import TreeDefBuilder, join_all
from tenfold._src.staging.values.number import StagedNumber
from tenfold._src.staging.values.proxies import ListSegment, Proxy
from tenfold._src.staging.values.treedefs import LeafReader, NumberDef, SegmentDef, StructureDef, TensorDef

# A position or a length: a Python integer if the trace knows it.
Index = int | Tensor


class Indexed:
    """`item(0)`, `item(1)` and so on, below `length`. If that is a Python number, this is an ordinary iterator too."""

    def __init__(self, length: Index, item: Callable[[Any], object]) -> None:
        known = get_static_value(length)
        self.length = length if known is None else int(known)
        self.item = item

    def __iter__(self) -> Iterator[object]:
        return self

    def __next__(self) -> object:
        if not isinstance(self.length, int):
            cannot_stage("This takes the items of a sequence one by one, and how many there are depends on a tensor.")
        if self.length <= 0:
            raise StopIteration
        item, self.length = self.item, self.length - 1
        rest = item if isinstance(item, _Shifted) else _Shifted(item, 0)
        self.item = _Shifted(rest.item, rest.offset + 1)
        return item(0)


class _Shifted:
    def __init__(self, item: Callable[[Any], object], offset: int) -> None:
        self.item, self.offset = item, offset

    def __call__(self, position: Index) -> object:
        return self.item(position + self.offset)


def as_number(position: Index) -> int | StagedNumber:
    """A loop's index, as the Python integer that it is in eager code."""
    return position if isinstance(position, int) else StagedNumber.of(position, int)


def rows_of(tensor: Tensor) -> Indexed:
    if tensor.dims == ():
        raise TypeError("Cannot iterate over a scalar tensor.")
    node = getattr(tensor, "node", None)
    if node is None or node.op is not creation.Range or not tensor.dtype.is_integer:
        return Indexed(stacking.size_along(tensor, 0), tensor.__getitem__)
    # Counting needs no tensor of all the numbers, whose size XLA would have to know.
    start, stop, step = node.inputs
    return Indexed(count_between(start, stop, step), lambda position: start + step * cast(position, tensor.dtype))


def count_between(start: Tensor, stop: Tensor, step: Tensor) -> Tensor:
    return cast(arithmetic.maximum(-((start - stop) // step), 0), dtypes.int32)


def staged_range(*bounds: object) -> Indexed:
    if not 1 <= len(bounds) <= 3:
        raise TypeError(f"range expected 1 to 3 arguments, got {len(bounds)}")
    bounds = tuple(each.as_integer() if isinstance(each, StagedNumber) else each for each in bounds)
    start, stop, step = (0, bounds[0], 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    tensors = [convert_to_tensor(bound) for bound in (start, stop, step)]
    if not all(tensor.dtype.is_integer for tensor in tensors):
        raise TypeError("The bounds of a `range` must be integers.")
    start, step = (
        x if type(x) is int else StagedNumber.of(t, int) for x, t in ((start, tensors[0]), (step, tensors[2]))
    )
    return Indexed(count_between(*(cast(t, dtypes.int64) for t in tensors)), lambda i: start + step * as_number(i))


class StagedList(Proxy):
    """A list to which a tensor loop or branch has appended."""

    description = "a list to which a tensor loop or branch has appended"

    def __init__(self, builder: TreeDefBuilder, items: Sequence[object]) -> None:
        treedefs = [item.treedef if isinstance(item, ListSegment) else builder.treedef(item) for item in items]
        self._treedef = join_all(treedefs)
        if any(isinstance(item, ListSegment) and item.treedef != self._treedef for item in items):
            self.refuse()
        self._items = list(items)

    def _columns(self) -> list[Tensor]:
        return SegmentDef(self._treedef).flatten([_densified(item) for item in self._items])

    def _length(self) -> Index:
        return sum(stacking.size_along(x.columns[0], 0) if isinstance(x, ListSegment) else 1 for x in self._items)

    def length(self) -> int | StagedNumber:
        return as_number(self._length())

    def indexed(self) -> Indexed:
        columns = self._columns()[1:]

        def item(position: Index) -> object:
            parts: list[Any] = [column[position] for column in columns]
            for part in parts:
                part.is_appended_item = True
            return self._treedef.unflatten(LeafReader(parts))

        return Indexed(self._length(), item)

    def transposed(self) -> list[list[object]]:
        """For items that are sequences of one length: the list of each of their positions."""
        if not isinstance(self._treedef, StructureDef) or not issubclass(self._treedef.layout.kind, tuple | list):
            self.refuse()
        marker, *columns = self._columns()
        source = LeafReader(columns)
        return [[ListSegment(child, [marker, *source.take(len(child.leaves()))])] for child in self._treedef.children]

    def sliced(self, key: slice) -> list[object]:
        return [ListSegment(self._treedef, [column[key] for column in self._columns()])]

    def __tf_tensor__(self, dtype: DType | None = None, name: str | None = None) -> Tensor:  # type: ignore[override]
        if not isinstance(self._treedef, TensorDef | NumberDef):
            self.refuse()
        stacked = self._columns()[1]
        return stacked if isinstance(self._treedef, TensorDef) else convert_to_tensor(StagedNumber(stacked), dtype)

    def reduced(self, reduce: Callable[..., Tensor]) -> Tensor | StagedNumber:
        """`reduce` over the items. For a list of Python numbers the result is one too."""
        if not isinstance(self._treedef, NumberDef):
            return reduce(convert_to_tensor(self), 0)
        column = self._columns()[1]
        return StagedNumber(reduce(cast(column, dtypes.int64) if column.dtype.is_bool else column, 0))

    def stacked(self, axis: int) -> Tensor:
        return _moved(convert_to_tensor(self), 0, axis)

    def concatenated(self, axis: int) -> Tensor:
        """The items joined along an axis. Only in the first may their sizes differ."""
        if not isinstance(self._treedef, TensorDef):
            self.refuse()

        def joined(column: Tensor) -> Tensor:
            blocks = column if axis == 0 else _moved(ensure_even(column), axis + (axis >= 0), 1)
            return _moved(ensure_even(join_blocks(blocks)), 0, axis)

        return stacking.concat([joined(x.columns[1]) if isinstance(x, ListSegment) else x for x in self._items], axis)


def _moved(tensor: Tensor, source: int, target: int) -> Tensor:
    if source == target:
        return tensor
    if tensor.ndim is None:
        cannot_stage("Tensors of unknown rank that a tensor loop appended can be joined along their first axis only.")
    order = list(range(tensor.ndim))
    order.insert(target % tensor.ndim, order.pop(source))
    return axes.transpose(tensor, order)


def _densified(item: object) -> object:
    return ListSegment(item.treedef, list(map(ensure_even, item.columns))) if isinstance(item, ListSegment) else item


def as_indexed(value: object) -> Indexed | None:
    """`value` as a sequence that a staged loop can run over, unless it is an ordinary Python one."""
    if isinstance(value, Indexed):
        return value
    if isinstance(value, StagedList):
        return value.indexed()
    if isinstance(value, Proxy) or own_dtype(value) is None:
        return None
    return rows_of(convert_to_tensor(value))


class Stream:
    """Items that are fetched one by one when the graph runs, as from a dataset.

    `fetch(index)` gives a tensor that says whether there was another item, and the item.
    """

    def __init__(self, fetch: Callable[[Tensor], tuple[Tensor, object]]) -> None:
        self.fetch = fetch

    def __iter__(self) -> Iterator[object]:
        cannot_stage("Only a `for` statement can take the items of a dataset in a staged function.")


def as_stream(value: Any) -> Stream | None:
    """A type opts in by defining `__tf_iterate__`, which returns a `fetch` that needs no index."""
    if isinstance(value, Stream) or not hasattr(type(value), "__tf_iterate__"):
        return value if isinstance(value, Stream) else None
    fetch = value.__tf_iterate__()
    return Stream(lambda index: fetch())
