"""The tensors at one place in all the items of a list, in the buffer that a `TensorArray` has in a graph."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Mapping
from typing import Any, Self

import tenfold as tf
from tenfold._src.core import dtypes, shapes
from tenfold._src.core.dispatch import apply
from tenfold._src.core.dtypes import DType
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array.shaping import ShapeOf
from tenfold._src.ops.array.stacking import size_along
from tenfold._src.ops.control.branch import branch
from tenfold._src.ops.control.slots import BufferSlots, MakeRoom, Settings, Unwritten
from tenfold._src.ops.control.subgraphs import resize
from tenfold._src.tf_ops.flow.variants import Variant


def _measure(sizes: Tensor) -> Tensor:
    """A number above 0 that tells a shape from any that holds it."""
    return tf.reduce_sum(sizes) + 1


def _token(measure: Any) -> Tensor:
    return tf.zeros([0, measure], dtypes.bool)


def _smaller(token: Tensor, measure: Any) -> Tensor:
    own = size_along(token, 1)
    return _token(tf.where(tf.equal(own, 0) | tf.equal(measure, 0), own + measure, tf.minimum(own, measure)))


def with_room(buffer: Tensor, requested: Tensor | None) -> Tensor:
    """`buffer`, with rows that can hold the shape `requested`, in which -1 stands for an unknown size or rank."""
    if requested is None or requested.ndim != 1:
        return buffer
    wanted, have = requested.operand.entries, buffer.dims and buffer.dims[1:]
    has_rank = wanted is not None and have is not None and len(wanted) == len(have)
    if has_rank and all(size is not None and size in (-1, own) for size, own in zip(wanted, have, strict=True)):
        return buffer
    return apply(MakeRoom, buffer, tf.maximum(requested, 0))


@dataclasses.dataclass(frozen=True, eq=False)
class Column(Variant):
    """Item `i` has `buffer[i]` cropped to `sizes[i]`.

    A graph does not say whether the items of a list differ in shape, and cropping cannot be compiled. So the shape of
    the empty tensor `least` has the measure of the smallest item so far, or 0. It is known once the graph has been
    specialised to real shapes, and a read then keeps only the side of its branch that applies.
    """

    buffer: Tensor
    sizes: Tensor
    least: Tensor

    @classmethod
    def empty(cls, dtype: DType, rows: Any, requested: Tensor | None = None) -> Self:
        buffer = with_room(tf.zeros([rows, 0], dtype), requested)
        return cls(buffer, tf.zeros([rows, 0], dtypes.int32), _token(0))

    @classmethod
    def of_rows(cls, tensor: Tensor) -> Self:
        sizes = tf.shape(tensor)
        return cls(tensor, tf.zeros([sizes[0], 1], dtypes.int32) + sizes[1:], _token(_measure(sizes[1:])))

    @classmethod
    def of_padded(cls, tensor: Tensor, lengths: Tensor) -> Self:
        """Item `i` is the first `lengths[i]` rows of `tensor[i]`."""
        sizes, lengths = tf.shape(tensor), tf.cast(lengths, dtypes.int32)
        own = tf.concat([lengths[:, None], tf.zeros([sizes[0], 1], dtypes.int32) + sizes[2:]], 1)
        return cls(tensor, own, _token(tf.minimum(tf.reduce_min(lengths), sizes[1]) + _measure(sizes[2:])))

    def parts(self, static: Any) -> Mapping[Any, Any]:
        self.buffer.stretchy = self.sizes.stretchy = self.least.stretchy = True
        return {"buffer": self.buffer, "sizes": self.sizes, "least": self.least}

    @classmethod
    def of(cls, static: Any, parts: Mapping[Any, Any]) -> Self:
        return cls(**parts)

    def slots(self, size: Tensor, grows: bool = False, requested: Tensor | None = None) -> BufferSlots:
        return BufferSlots(
            Settings(self.buffer.dtype, grows, False), with_room(self.buffer, requested), size, self.sizes
        )

    def written(self, index: Tensor, value: Tensor | None, size: Tensor, grows: bool) -> tuple[Column, Tensor]:
        """The column with `value` or else a dummy at `index`, and the list's new size."""
        least = self.least if value is None else _smaller(self.least, _measure(tf.shape(value)))
        row = tf.zeros(tf.shape(self.buffer)[1:], self.buffer.dtype) if value is None else value
        slots = self.slots(size, grows).write(index, row)
        return Column(slots.buffer, slots.sizes, least), slots.size

    def read(self, index: Tensor, requested: Tensor | None, declared: Shape, is_even: bool) -> Tensor:
        """An item that was never written is zeros of the `requested` shape. The caller checks the index."""
        if is_even:
            return self.buffer[index]
        buffer = with_room(self.buffer, requested)
        row = apply(Unwritten, buffer[index], leading=0)

        def cropped() -> list[Tensor]:
            own = resize(self.sizes[index], tf.shape(tf.shape(row)))
            if requested is not None and requested.ndim == 1:
                own = tf.where(requested < 0, own, requested)
            return [resize(row, own)]

        if shapes.is_static(declared):
            row = row if row.dims == declared else resize(row, declared)
        else:
            (row,) = branch(self.fills(buffer), [cropped, lambda: [row]])
        return as_declared(row, declared)

    def fills(self, buffer: Tensor) -> Tensor:
        """Whether each item so far has the shape of a row of `buffer`."""
        least = size_along(self.least, 1)
        return tf.equal(least, 0) | tf.equal(least, _measure(tf.shape(buffer)[1:]))

    def with_rows(self, count: Any) -> Column:
        buffer, sizes = (resize(x, tf.concat([[count], tf.shape(x)[1:]], 0)) for x in (self.buffer, self.sizes))
        return Column(buffer, sizes, self.least)

    def aligned(self, other: Column) -> tuple[Column, Column]:
        """Both, with rows of one shape."""
        least = _smaller(self.least, size_along(other.least, 1))
        buffers, sizes = _widened(self.buffer, other.buffer), _widened(self.sizes, other.sizes)
        return Column(buffers[0], sizes[0], least), Column(buffers[1], sizes[1], least)

    def __add__(self, other: Any) -> Column:
        first, second = self.aligned(other)
        is_summed = first.buffer.dtype.is_differentiable
        combine = tf.add if is_summed else tf.logical_or if first.buffer.dtype.is_bool else tf.maximum
        return Column(combine(first.buffer, second.buffer), tf.maximum(first.sizes, second.sizes), first.least)


class Shapes(Column):
    """What a list of shapes knows of its items. Gradients keep such lists, and need the shapes to be compiled.

    It has one row, to which an empty tensor is written for each item, whose shape ends in the item plus 1.
    """

    @classmethod
    def of_none(cls) -> Self:
        return cls.empty(dtypes.bool, 1)

    @classmethod
    def unknown(cls) -> Self:
        return cls(tf.zeros([1, 0, 1], dtypes.bool), tf.zeros([1, 0], dtypes.int32), _token(1))

    def with_item(self, item: Tensor) -> Shapes | None:
        """`None` unless the item is a shape."""
        known, node = item.operand.value, getattr(item, "node", None)
        if known is None and (node is None or node.op is not ShapeOf):
            return None
        if known is not None and (
            known.ndim != 1 or (known < -1).any() or math.prod(x + 2 for x in known.tolist()) >= 1 << 31
        ):
            return None
        token = tf.zeros(tf.concat([[0, 1], item + 1], 0), dtypes.bool)
        if None not in (token.ndim, self.buffer.ndim) and self.buffer.ndim not in (2, token.ndim + 1):
            return None
        return Shapes(
            apply(MakeRoom, self.buffer, tf.shape(token)), self.sizes, _smaller(self.least, _measure(tf.shape(token)))
        )

    def item(self, otherwise: Callable[[], Tensor]) -> Tensor:
        """The one value that all the items have, if they do."""
        is_known = self.fills(self.buffer) & (size_along(self.least, 1) > 0)
        found: Tensor = branch(is_known, [lambda: [otherwise()], lambda: [tf.shape(self.buffer)[3:] - 1]])[0]
        return found


def _widened(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    if first.dims and second.dims and first.dims[1:] == second.dims[1:] and shapes.is_static(first.dims[1:]):
        return first, second
    first = apply(MakeRoom, first, tf.shape(second)[1:])
    return first, apply(MakeRoom, second, tf.shape(first)[1:])


def as_declared(tensor: Tensor, declared: Shape) -> Tensor:
    if declared is not None and tensor.dims != declared and shapes.compatible(tensor.dims, declared):
        tensor.set_shape(declared)
    return tensor
