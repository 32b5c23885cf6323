"""TensorFlow's lists. One whose items are variants has a column for each tensor that an item is made of."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

import tenfold as tf
from tenfold._src.core import dtypes, errors, shapes
from tenfold._src.core.dtypes import DType
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.control.failing import fail_unless
from tenfold._src.tf_ops.flow import variants
from tenfold._src.tf_ops.flow.columns import Column, Shapes, as_declared
from tenfold._src.tf_ops.flow.variants import Form, Variant, form_of

_BAD_INDEX = "Index {} is out of range for a list of {} items."


class Kind(NamedTuple):
    # The form of the items. For variants it is `None` until one is written.
    item: Form | None
    declared: Shape
    # Whether the columns may have more rows than the list has items, and whether those rows may hold old items.
    has_spare_rows: bool = False
    has_stale_rows: bool = False
    # Whether each item is known to be exactly its row.
    is_even: bool = False
    has_shapes: bool = False


def declared_by(requested: Tensor | None) -> Shape:
    """What is known now of a shape that is given as a tensor."""
    entries = requested.operand.entries if requested is not None and requested.ndim == 1 else None
    return None if entries is None else tuple(None if size is None or size < 0 else size for size in entries)


@dataclasses.dataclass(frozen=True, eq=False)
class List(Variant):
    kind: Kind
    size: Tensor
    stored: Mapping[tuple[Any, ...], Column]
    shapes_held: Shapes | None = None
    # The gradient of a read is a new list with one item, which is then added to another. So a list that has had no
    # more writes than that keeps the index and the value here, and they go into its buffer only if that is needed.
    only_items: tuple[tuple[Tensor, Tensor], ...] | None = None

    @classmethod
    def reserved(cls, dtype: DType, size: Any, requested: Tensor | None, grows: bool = False) -> Self:
        size = tf.cast(size, dtypes.int32)
        if dtype is dtypes.variant:
            return cls(Kind(None, None, grows), size, {})
        kind = Kind(Form(Tensor, dtype), declared_by(requested), grows)
        may_hold_shapes = grows and dtype is dtypes.int32 and size.operand.value == 0
        held = Shapes.of_none() if may_hold_shapes else None
        return cls(kind, size, {(): Column.empty(dtype, size, requested)}, held, None if grows else ())

    @classmethod
    def of_rows(cls, tensor: Tensor, requested: Tensor | None = None) -> Self:
        if tensor.dims == ():
            raise errors.invalid("A list cannot be made of the rows of a scalar.")
        kind = Kind(form_of(tensor), declared_by(requested), is_even=True)
        return cls(kind, tf.shape(tensor)[0], {(): Column.of_rows(tensor)})

    @property
    def columns(self) -> Mapping[tuple[Any, ...], Column]:
        return (
            List(self.kind, self.size, self.stored).set(*self.only_items[0]).stored if self.only_items else self.stored
        )

    @property
    def static(self) -> Kind:
        return self.kind._replace(has_shapes=self.shapes_held is not None)

    def parts(self, static: Kind) -> Mapping[Any, Any]:
        held = {"shapes": self.shapes_held or Shapes.unknown()} if static.has_shapes else {}
        return {"size": self.size, **held, **self._columns_for(static.item)}

    @classmethod
    def of(cls, static: Kind, parts: Mapping[Any, Any]) -> Self:
        columns = {path: column for path, column in parts.items() if isinstance(path, tuple)}
        # A size that a loop has carried is no longer known, but a buffer's shape is.
        is_full = columns and not static.has_spare_rows
        return cls(static, _rows_of(columns) if is_full else parts["size"], columns, parts.get("shapes"))

    @classmethod
    def join(cls, first: Kind, second: Kind) -> Kind:
        return Kind(
            variants.join(first.item, second.item),
            shapes.widen(first.declared, second.declared),
            first.has_spare_rows or second.has_spare_rows,
            first.has_stale_rows or second.has_stale_rows,
            first.is_even and second.is_even,
            first.has_shapes or second.has_shapes,
        )

    def _columns_for(self, item: Form | None) -> dict[tuple[Any, ...], Column]:
        columns = self.columns

        def new(dtype: DType) -> Column:
            return Column.empty(dtype, _rows_of(columns) if columns else self.size)

        return {path: columns.get(path) or new(dtype) for path, dtype in (item.leaves() if item else ())}

    def column(self, dtype: DType) -> Column:
        """The one column of a list of tensors."""
        if self.kind.item != Form(Tensor, dtype):
            raise errors.invalid(f"The items of this list are not of dtype {dtype.name}.")
        return self.columns[()]

    def _changed(self, size: Tensor, change: Callable[[Column], Column], **kind: Any) -> List:
        return List(self.kind._replace(**kind), size, {path: change(each) for path, each in self.columns.items()})

    def get(self, index: Tensor, requested: Tensor | None = None) -> Any:
        fail_unless((index >= 0) & (index < self.size), errors.InvalidArgumentError, _BAD_INDEX, index, self.size)
        if (item := self.kind.item) is None:
            raise errors.invalid("An item is read from a list of variants to which none was written.")
        if item.kind is not Tensor:
            return item.build(self.columns[path].read(index, None, None, False) for path, _ in item.leaves())
        declared = shapes.merge(self.kind.declared, declared_by(requested), "The shapes of a list's items")
        read = functools.partial(self.columns[()].read, index, requested, declared, self.kind.is_even)
        return read() if self.shapes_held is None else as_declared(self.shapes_held.item(read), declared)

    def set(self, index: Tensor, value: Any, grows: bool = False) -> List:
        if grows and self.kind.has_stale_rows and index is not self.size:
            return self.resized(self.size).set(index, value, grows)
        if isinstance(value, Tensor):
            shapes.merge(self.kind.declared, value.dims, "The shapes of a list's items and of a new one")
            if self.only_items == () and not grows and self.kind.item == form_of(value):
                return dataclasses.replace(self, only_items=((index, value),))
        item, columns, size = variants.join(self.kind.item, form_of(value)), {}, self.size
        for (path, column), leaf in zip(self._columns_for(item).items(), item.flatten(value), strict=True):
            if leaf is not None and leaf.dtype == dtypes.resource:
                raise errors.UnimplementedError(None, None, "A list cannot hold the handles of variables.")
            columns[path], size = column.written(index, leaf, self.size, grows)
        if not columns:
            raise errors.UnimplementedError(None, None, "A list or a stack cannot hold another one's handle.")
        kind = self.kind._replace(item=item, has_spare_rows=self.kind.has_spare_rows or grows, is_even=False)
        is_push = grows and index is self.size
        held = self.shapes_held.with_item(value) if self.shapes_held and is_push else None
        return List(kind, size, columns, held)

    def pushed(self, value: Any) -> List:
        return self.set(self.size, value, grows=True)

    def popped(self, requested: Tensor | None = None) -> tuple[List, Any]:
        last = self.size - 1
        kind = self.kind._replace(has_spare_rows=True, has_stale_rows=True)
        return List(kind, last, self.columns, self.shapes_held), self.get(last, requested)

    def resized(self, size: Tensor) -> List:
        def change(column: Column) -> Column:
            return (column.with_rows(self.size) if self.kind.has_stale_rows else column).with_rows(size)

        return self._changed(size, change, has_spare_rows=False, has_stale_rows=False)

    def trimmed(self) -> List:
        """The same list, with a row for each item."""
        if not self.kind.has_spare_rows:
            return self
        return self._changed(self.size, lambda x: x.with_rows(self.size), has_spare_rows=False, has_stale_rows=False)

    def stack(self, dtype: DType, requested: Tensor | None = None, indices: Tensor | None = None) -> Tensor:
        """All the items, or those at `indices`."""
        column, declared = self.column(dtype), self.kind.declared
        if self.kind.is_even or shapes.is_static(declared):
            rows = column.buffer[: self.size] if self.kind.has_spare_rows else column.buffer
            return rows if indices is None else tf.gather(rows, indices)
        slots = column.slots(self.size, self.kind.has_spare_rows, requested)
        rows = slots.stack() if indices is None else slots.gather(indices)
        declared = shapes.merge(declared, declared_by(requested), "The shapes of a list's items")
        return as_declared(rows, None if declared is None else (None, *declared))

    def aligned(self, other: Any) -> tuple[Kind, dict[tuple[Any, ...], tuple[Column, Column]]]:
        """The kind of a list that has items of both, and their columns in pairs."""
        kind = variants.join(form_of(self), form_of(other)).static
        first, second = (each.trimmed()._columns_for(kind.item) for each in (self, other))
        kind = kind._replace(has_spare_rows=False, has_stale_rows=False, is_even=False)
        return kind, {path: (first[path], second[path]) for path in first}

    def __add__(self, other: Any) -> List:
        message = "Lists of {} and {} items cannot be added."
        fail_unless(tf.equal(self.size, other.size), errors.InvalidArgumentError, message, self.size, other.size)
        # Adding whole buffers would make the gradient of a loop that reads a list quadratic.
        for total, term in ((self, other), (other, self)):
            if term.only_items:
                ((index, value),) = term.only_items
                return total.set(index, total.get(index, tf.shape(value)) + value)
        kind, pairs = self.aligned(other)
        return List(kind, self.size, {path: first + second for path, (first, second) in pairs.items()})

    def zeros_like(self) -> List:
        if self.kind.item is not None and self.kind.item.kind is Tensor:
            return self._changed(self.size, lambda x: dataclasses.replace(x, buffer=tf.zeros_like(x.buffer)))
        return self._changed(self.size, Column.zeros_like)


def _rows_of(columns: Mapping[Any, Column]) -> Tensor:
    return tf.shape(next(iter(columns.values())).buffer)[0]
