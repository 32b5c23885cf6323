"""Treedefs: what is static in a Python value, once it is flattened into a list of tensors, as with JAX's pytrees.

Branches, loops and whole calls pass values through a graph by `flatten` and `unflatten`. Where values differ between
branches or iterations, `joining.join` finds the treedef that holds them all.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, shapes
from tenfold._src.core.context import context, made_in_trace
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.dtypes import DType
from tenfold._src.core.shapes import Shape
from tenfold._src.core.specs import TensorSpec
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import creation, shaping, stacking
from tenfold._src.ops.array.indexed_slices import IndexedSlices
from tenfold._src.ops.control.branch import branch
from tenfold._src.ops.control.columns import any_length, as_row, concat_rows, take_rows, unstack_rows
from tenfold._src.ops.control.joining_blocks import join_blocks
from tenfold._src.ops.control.loop import Iteration, loop
from tenfold._src.staging.failure import cannot_stage
from tenfold._src.staging.journal.host_scalar import HostScalar
from tenfold._src.staging.values import merged_variables, number_operators  # noqa: F401  (attaches the operators)
from tenfold._src.staging.values.arrays import StagedArray
from tenfold._src.staging.values.integer_bounds import COUNT, INT64, Bounds, rounded_up
from tenfold._src.staging.values.key_order import KeyOrder, Keys
from tenfold._src.staging.values.number import (
    HELD_AS,
    TYPES,
    StagedNumber,
    Types,
    flattened,
    kind_of,
    unflattened,
    value_of,
)
from tenfold._src.staging.values.proxies import Choice, ListSegment, StagedText
from tenfold._src.staging.values.staged_shape import StagedShape, shape_with
from tenfold._src.staging.values.structures import Layout, decompose


class LeafReader:
    """The tensors to build values from. With `exports`, they are a call's results, so no proxy is needed."""

    def __init__(self, tensors: Sequence[Tensor], exports: Sequence[object] | None = None) -> None:
        self.tensors: Iterator[Tensor] = iter(tensors)
        self.exports = exports
        self.shared: dict[int, object] = {}

    def take(self, count: int) -> list[Tensor]:
        return [next(self.tensors) for _ in range(count)]


class TreeDef:
    def leaves(self) -> list[TensorDef]:
        """The dtype and shape of each tensor."""
        return []

    # Each subclass takes and gives its own kind of value.
    def flatten(self, value: Any) -> list[Tensor]:
        return []

    def unflatten(self, source: LeafReader) -> Any:
        raise NotImplementedError

    def dummy_leaves(self) -> list[Tensor]:
        """Zeros in place of a value that nothing will use, such as that of a branch which raises."""
        tensors = [creation.zeros(shapes.least(f.shape, (0,)), f.dtype) for f in self.leaves()]
        for tensor in tensors:
            tensor.stretchy = True
        return tensors


@dataclasses.dataclass(eq=False)
class StaticDef(TreeDef):
    value: Any

    def unflatten(self, source: LeafReader) -> object:
        return self.value

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, StaticDef) or type(self.value) is not type(other.value):
            return False
        plain = type(self.value) in (int, float, str, bytes, complex, range, shapes.TensorShape, TensorSpec)
        return self.value is other.value or (plain and repr(self.value) == repr(other.value))


@dataclasses.dataclass
class TensorDef(TreeDef):
    dtype: DType
    # Only a hint: branches and loops find shapes for themselves.
    shape: Shape = dataclasses.field(compare=False)
    # Whether a Python number is broadcast to this shape, as the `0` that starts a sum must be.
    broadcasts: bool = dataclasses.field(default=False, compare=False)
    # The variables that it stands for on some paths. See `merged_variables`.
    variables: frozenset[int] = frozenset()

    def leaves(self) -> list[TensorDef]:
        return [self]

    def flatten(self, value: object) -> list[Tensor]:
        tensor = convert_to_tensor(value, self.dtype)
        if self.broadcasts and kind_of(value) and self.shape and shapes.is_static(self.shape):
            tensor = shaping.broadcast_to(tensor, self.shape)
        return [tensor]

    def unflatten(self, source: LeafReader) -> Tensor:
        tensor = next(source.tensors)
        if self.variables:
            merged_variables.note_read(tensor, self.variables)
        return tensor


@dataclasses.dataclass
class NumberDef(TreeDef):
    # The kind that holds it.
    kind: type
    bounds: Bounds = INT64
    # The types that it may have, if not just `kind`.
    types: Types = frozenset()

    def __post_init__(self) -> None:
        self.types = self.types or frozenset([self.kind])
        self.bounds = rounded_up(self.bounds) if int in map(TYPES.__getitem__, self.types) else COUNT

    def leaves(self) -> list[TensorDef]:
        return [TensorDef(HELD_AS[self.kind], ()), *[TensorDef(dtypes.int32, ())] * (len(self.types) > 1)]

    def flatten(self, value: object) -> list[Tensor]:
        return flattened(value, self.types)

    def unflatten(self, source: LeafReader) -> object:
        tensors = source.take(1 + (len(self.types) > 1))
        return (
            unflattened(tensors, self.types, self.bounds) if source.exports is None else value_of(tensors, self.types)
        )


@dataclasses.dataclass
class ArrayDef(TreeDef):
    python_type: type
    dtype: DType
    shape: Shape = dataclasses.field(compare=False)

    def leaves(self) -> list[TensorDef]:
        return [TensorDef(self.dtype, self.shape)]

    def flatten(self, value: object) -> list[Tensor]:
        return [convert_to_tensor(value, self.dtype)]

    def unflatten(self, source: LeafReader) -> object:
        tensor = next(source.tensors)
        if source.exports is None:
            return StagedArray(tensor, self.python_type)
        return np.array(tensor.array) if self.python_type is np.ndarray else self.python_type(tensor.array.item())


@dataclasses.dataclass
class ShapeDef(TreeDef):
    """A `StagedShape`, by the treedef of its sizes."""

    sizes: TreeDef

    def leaves(self) -> list[TensorDef]:
        return self.sizes.leaves()

    def flatten(self, value: StagedShape) -> list[Tensor]:
        return self.sizes.flatten(tuple(value))

    def unflatten(self, source: LeafReader) -> shapes.TensorShape:
        return shape_with(self.sizes.unflatten(source))


@dataclasses.dataclass
class StructureDef(TreeDef):
    layout: Layout
    children: Sequence[TreeDef]
    # Whether it is a copy of one of several existing containers, so that mutating it would miss the original.
    is_merged: bool = dataclasses.field(default=False, compare=False)

    def leaves(self) -> list[TensorDef]:
        return [leaf for child in self.children for leaf in child.leaves()]

    def flatten(self, value: object) -> list[Tensor]:
        if not self.leaves():
            return []
        if isinstance(value, Choice):
            return _flatten_chosen(self, value, range(len(value.options)))
        layout, items = decompose(value)
        if self.layout.has_order() and not layout.has_order():
            layout, items = layout.with_order(), [*items, KeyOrder().after(layout.keys)]
        items = self.layout.reorder(layout, items)
        return [tensor for child, item in zip(self.children, items, strict=True) for tensor in child.flatten(item)]

    def unflatten(self, source: LeafReader) -> object:
        items: list[object] = []
        for child in self.children:
            item = child.unflatten(source)
            items += item if source.exports is not None and type(child) is SegmentDef else [item]
        value = self.layout.build(items)
        if isinstance(value, IndexedSlices) and value.values is None:
            return None  # a sparse gradient that this call does not have
        if context.journal is not None:
            context.journal.mark_created(value)
            if self.is_merged:
                context.journal.copies.merged[id(value)] = value
        return value


@dataclasses.dataclass
class OrderDef(TreeDef):
    keys: Keys

    def leaves(self) -> list[TensorDef]:
        return [TensorDef(dtypes.int32, (len(self.keys),))]

    def flatten(self, value: KeyOrder | None) -> list[Tensor]:
        return [(value or KeyOrder()).ranks_of(self.keys)]

    def unflatten(self, source: LeafReader) -> KeyOrder | list[object]:
        """A finished call gives the keys that are to be moved to the end, in turn."""
        ranks = next(source.tensors)
        if source.exports is None:
            return KeyOrder(self.keys, ranks)
        return [self.keys[place] for place in ranks.array.argsort(kind="stable") if ranks.array[place]]


@dataclasses.dataclass
class TextDef(TreeDef):
    render: Callable[..., str]
    arguments: TreeDef

    def leaves(self) -> list[TensorDef]:
        return self.arguments.leaves()

    def flatten(self, value: StagedText) -> list[Tensor]:
        return self.arguments.flatten(value.arguments)

    def unflatten(self, source: LeafReader) -> str:
        arguments = self.arguments.unflatten(source)
        return StagedText(self.render, arguments) if source.exports is None else self.render(*arguments)


@dataclasses.dataclass
class ChoiceDef(TreeDef):
    """A tag, and then the tensors of every option. Those of the options not chosen are dummies."""

    options: Sequence[TreeDef]
    # Finds the option that holds a value.
    position_of: Callable[[ChoiceDef, object], int] = dataclasses.field(compare=False)

    def leaves(self) -> list[TensorDef]:
        return [TensorDef(dtypes.int32, ()), *(leaf for option in self.options for leaf in option.leaves())]

    def flatten(self, value: object) -> list[Tensor]:
        values = value.options if isinstance(value, Choice) else [value]
        positions = [self.position_of(self, each) for each in values]
        tag = convert_to_tensor(positions[0])
        if isinstance(value, Choice):
            tag = value.tag if positions == list(range(len(positions))) else convert_to_tensor(positions)[value.tag]
        tensors = [tag]
        for position, option in enumerate(self.options):
            here = [order for order, found in enumerate(positions) if found == position]
            if len(here) > 1 and isinstance(value, Choice):
                tensors += _flatten_chosen(option, value, here)
            else:
                tensors += option.flatten(values[here[0]]) if here else option.dummy_leaves()
        return tensors

    def unflatten(self, source: LeafReader) -> object:
        tag = next(source.tensors)
        if source.exports is None:
            return Choice(tag, [option.unflatten(source) for option in self.options])
        before, chosen = self.options[: int(tag.array)], self.options[int(tag.array)]
        source.take(sum(len(option.leaves()) for option in before))
        value = chosen.unflatten(source)
        source.take(sum(len(option.leaves()) for option in self.options[len(before) + 1 :]))
        return value


def _flatten_chosen(treedef: TreeDef, choice: Choice, members: Sequence[int]) -> list[Tensor]:
    """Several options of `choice` now share `treedef`, as two numbers do once a third has joined them."""

    def side(position: int) -> Callable[[], list[Tensor]]:
        return lambda: treedef.flatten(choice.options[position]) if position in members else treedef.dummy_leaves()

    return branch(choice.tag, [side(position) for position in range(len(choice.options))])


@dataclasses.dataclass
class SegmentDef(TreeDef):
    item: TreeDef

    def leaves(self) -> list[TensorDef]:
        columns = [TensorDef(dtypes.bool, ()), *self.item.leaves()]
        return [TensorDef(leaf.dtype, None if leaf.shape is None else (None, *leaf.shape)) for leaf in columns]

    def flatten(self, value: ListSegment | Iterable[object]) -> list[Tensor]:
        """Several segments and single items are concatenated."""
        blocks = [self._columns_of(each) for each in ([value] if isinstance(value, ListSegment) else value)]
        if not blocks:
            return [creation.zeros(shapes.least(leaf.shape, (0,)), leaf.dtype) for leaf in self.leaves()]
        return [concat_rows(column) for column in zip(*blocks, strict=True)]

    def _columns_of(self, entry: object) -> Sequence[Tensor]:
        if not isinstance(entry, ListSegment):
            return [as_row(tensor) for tensor in (convert_to_tensor(True), *self.item.flatten(entry))]
        if entry.is_outdated:
            cannot_stage("A list to which a tensor loop or branch has appended is used after its items were changed.")
        if not _flattens_alike(entry.treedef, self.item):
            entry = map_segment(entry, lambda item: item, lambda item: self.item)
        return entry.columns

    def unflatten(self, source: LeafReader) -> ListSegment | list[object]:
        columns = source.take(1 + len(self.item.leaves()))
        if source.exports is None:
            return ListSegment(self.item, columns)
        rows = zip(*map(unstack_rows, columns), strict=True)
        return [self.item.unflatten(LeafReader(parts[1:], source.exports)) for parts in rows]


@dataclasses.dataclass
class ListDef(SegmentDef):
    """A whole list of any length."""

    is_merged: bool = dataclasses.field(default=False, compare=False)

    def flatten(self, value: Any) -> list[Tensor]:
        if isinstance(value, Choice):
            return _flatten_chosen(self, value, range(len(value.options)))
        return super().flatten(value if context.journal is None else context.journal.read_contents(value))

    def unflatten(self, source: LeafReader) -> list[object]:
        items = super().unflatten(source)
        if not isinstance(items, ListSegment):
            return items
        made: list[object] = made_in_trace([items])
        if self.is_merged:
            context.journal.copies.merged[id(made)] = made
        return made

    def start_of_loop(self, value: list[object]) -> list[Tensor]:
        """`flatten`, for a list whose length a loop will change, so that its body cannot rely on this one."""
        pairs = zip(self.flatten(value), self.leaves(), strict=True)
        return [any_length(column, leaf.shape and leaf.shape[1:]) for column, leaf in pairs]


def _flattens_alike(a: TreeDef, b: TreeDef) -> bool:
    """Whether a value gives the same tensors under both, though one may know more about it."""
    if isinstance(a, NumberDef) and isinstance(b, NumberDef):
        return a.types == b.types
    if isinstance(a, TensorDef) and isinstance(b, TensorDef):
        return a.dtype is b.dtype and (a == b or len(a.leaves()) == len(b.leaves()) == 1)
    if isinstance(a, StructureDef) and isinstance(b, StructureDef):
        return a.layout == b.layout and all(map(_flattens_alike, a.children, b.children))
    return _flattens_alike(a.item, b.item) if isinstance(a, SegmentDef) and isinstance(b, SegmentDef) else a == b


def map_segment(
    segment: ListSegment, function: Callable[[Any], object], treedef_of: Callable[[Any], TreeDef]
) -> ListSegment:
    """The segment of `function(item)` for each item, made by a loop. The function must have no side effects."""
    found: list[TreeDef] = []

    def body(index: Tensor, state: object, rows: object) -> Iteration:
        result = function(segment.treedef.unflatten(LeafReader([take_rows(x, index) for x in segment.columns[1:]])))
        found.append(treedef_of(result))
        return Iteration([], SegmentDef(found[-1]).flatten([result]))

    stacked = loop(body, [], limit=stacking.size_along(segment.columns[0], 0)).stacked
    return ListSegment(found[-1], list(map(join_blocks, stacked)))


_VARYING = (Tensor, StagedNumber, StagedArray, StagedShape, HostScalar, Choice, ListSegment, StagedText, KeyOrder)


def varies(value: object) -> bool:
    """Whether `value` itself differs from call to call."""
    return isinstance(value, _VARYING)


def eager_example(value: object) -> object:
    """A value of the type that `value` has in eager code."""
    if isinstance(value, HostScalar):
        return value.value
    if isinstance(value, StagedNumber | StagedArray):
        return value.example()
    return shapes.TensorShape(value) if type(value) is StagedShape else "" if isinstance(value, StagedText) else value
