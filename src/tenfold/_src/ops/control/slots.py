"""The two forms in which a `TensorArray` keeps its elements."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple, SupportsIndex

import numpy as np

from tenfold._src.core import dtypes, errors, shapes
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.dispatch import apply
from tenfold._src.core.dtypes import DType
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape, show
from tenfold._src.core.specs import CompositeTensor, TensorSpec, TypeSpec
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import creation, gather, indexing, masking, stacking
from tenfold._src.ops.array.identity import Identity, PassThrough
from tenfold._src.ops.array.shaping import reshape, shape
from tenfold._src.ops.control import growth
from tenfold._src.ops.control.failing import fail_unless
from tenfold._src.ops.control.subgraphs import Resize, resize
from tenfold._src.ops.math import logic, reduction
from tenfold._src.ops.rules import Array, Namespace, no_work

_UNEVEN = "The elements of a TensorArray must have one shape here."


class Settings(NamedTuple):
    dtype: DType
    dynamic_size: bool
    infer_shape: bool


def _out_of_range(node_def: object, op: object, message: str) -> Exception:
    """TensorFlow raises the first class eagerly, and the second when staged."""
    return errors.also_as(errors.OutOfRangeError(node_def, op, message), errors.InvalidArgumentError)


_BAD_INDEX = "Index {} is out of range for a TensorArray of size {}."
_BAD_WRITE = _BAD_INDEX + "\n\nPass `dynamic_size=True` for one that grows."
_BAD_FIXED_READ = _BAD_INDEX + "\n\nIts size is fixed."
# The checks with these messages fail only for an index that is negative, or past the rows of the buffer.
ROW_CHECKS = (_BAD_WRITE, _BAD_FIXED_READ)


def _check_element(expected: Shape, found: Shape) -> None:
    if not shapes.compatible(expected, found):
        raise ValueError(
            f"The elements of this TensorArray have shape {show(expected)}, but one has {show(found)}. "
            "Pass `infer_shape=False` to let them differ."
        )


@dataclasses.dataclass
class ListSlots:
    """For eager code. It changes in place."""

    settings: Settings
    items: list[Tensor | None]
    element_shape: Shape
    clear_after_read: bool = False
    cleared: set[int] = dataclasses.field(default_factory=set)

    @property
    def size(self) -> int:
        return len(self.items)

    def write(self, index: SupportsIndex, value: Tensor) -> ListSlots:
        place = int(index)
        if place < 0 or (place >= self.size and not self.settings.dynamic_size):
            raise _out_of_range(None, None, _BAD_WRITE.format(place, self.size))
        _check_element(self.element_shape, value.dims)
        if self.settings.infer_shape:
            self.element_shape = value.dims
        self.items += [None] * (place + 1 - self.size)
        self.items[place] = value
        self.cleared.discard(place)
        return self

    def _peek(self, place: int) -> Tensor:
        if not 0 <= place < self.size:
            raise _out_of_range(None, None, _BAD_INDEX.format(place, self.size))
        item = self.items[place]
        if item is not None:
            return item
        if not shapes.is_static(self.element_shape):
            raise errors.invalid(f"Slot {place} of a TensorArray is empty, and its `element_shape` is not known.")
        return creation.zeros(self.element_shape, self.settings.dtype)

    def read(self, index: SupportsIndex) -> Tensor:
        place = int(index)
        if place in self.cleared:
            raise errors.invalid(f"Slot {place} was cleared when it was read.\n\nPass `clear_after_read=False`.")
        item = self._peek(place)
        if self.clear_after_read:
            self.items[place] = None
            self.cleared.add(place)
        return item

    def stack(self) -> Tensor:
        if not self.items:
            known: Any = self.element_shape if shapes.is_static(self.element_shape) else ()
            return creation.zeros([0, *known], self.settings.dtype)
        return stacking.stack([self._peek(place) for place in range(self.size)])

    def concat(self) -> Tensor:
        if not self.items:
            return creation.zeros([0, *shapes.least(self.element_shape)[1:]], self.settings.dtype)
        return stacking.concat([self._peek(place) for place in range(self.size)], 0)

    def gather(self, indices: Tensor) -> Tensor:
        return stacking.stack([self._peek(int(place)) for place in indices.array])

    def unstack(self, value: Tensor) -> ListSlots:
        if len(value) > self.size and not self.settings.dynamic_size:
            raise ValueError(f"Cannot unstack {len(value)} tensors into a TensorArray of size {self.size}.")
        self.items, self.cleared = [*stacking.unstack(value)], set()
        self.element_shape = value.dims[1:] if self.settings.infer_shape else self.element_shape
        return self


class MakeRoom(Op, name="MakeRoom"):
    """Pads the rows of a buffer to hold an element of the shape `sizes`. An empty buffer takes its rank too."""

    any_rank = kernel_checks_shapes = True
    static_inputs = (1,)
    gradient = staticmethod(Resize.gradient)
    work = staticmethod(no_work)

    @staticmethod
    def kernel(xp: Namespace, buffer: Array, sizes: Array) -> Array:
        found = MakeRoom.shape(Operand(dtypes.bool, buffer.shape), Operand(dtypes.int32, sizes.shape, sizes))
        return Resize.kernel(xp, buffer, np.array(found))

    @staticmethod
    def shape(buffer: Operand, sizes: Operand) -> Shape:
        element = None if sizes.shape is None else sizes.entries
        if buffer.shape is None or element is None:
            return None
        rows, *have = buffer.shape
        if have == [0]:
            return (rows, *element)
        if element == (0,):
            return buffer.shape
        if len(have) != len(element):
            raise errors.invalid(f"{_UNEVEN} They have {show(tuple(have))} and {show(element)}.")
        return (rows, *(None if None in pair else max(pair) for pair in zip(have, element, strict=True)))


class Unwritten(PassThrough, name="Unwritten"):
    """Makes the shape of a read from an empty buffer unknown, since the buffer's will change once it is written."""

    gradient = staticmethod(Identity.gradient)

    @staticmethod
    def shape(x: Operand, *, leading: int) -> Shape:  # type: ignore[override]
        return x.shape if x.shape is None or 0 not in x.shape[leading:] else _known_shape(x.shape, leading)


def _known_shape(dims: Any, leading: int) -> Shape:
    return None if dims[leading:] == (0,) else (*dims[:leading], *(size or None for size in dims[leading:]))


@dataclasses.dataclass(frozen=True, eq=False)
class BufferSlots(CompositeTensor):
    """For graphs. Element `i` is `buffer[i]`, padded with zeros, and its own shape is `sizes[i]`.

    The buffer's rows are empty until the elements' shape is known. One that grows has spare rows.
    """

    settings: Settings
    buffer: Tensor
    size: Tensor
    sizes: Tensor
    # Whether it is known that no element has padding.
    is_even: bool = dataclasses.field(default=False, kw_only=True)

    @classmethod
    def empty(cls, settings: Settings, size: Tensor, element_shape: Shape) -> BufferSlots:
        known = shapes.least(element_shape, (0,))
        return cls(settings, creation.zeros([size, *known], settings.dtype), size, creation.zeros([size, 0], "int32"))

    @classmethod
    def from_list(cls, slots: ListSlots) -> BufferSlots:
        present = [item for item in slots.items if item is not None]
        size = convert_to_tensor(slots.size)
        if not present:
            return cls.empty(slots.settings, size, slots.element_shape)
        widest = [max(sizes) for sizes in zip(*(item.dims for item in present), strict=True)]
        items = [creation.zeros([0] * len(widest), slots.settings.dtype) if x is None else x for x in slots.items]
        sizes = convert_to_tensor([list(item.dims) for item in items], dtypes.int32)
        return cls(slots.settings, stacking.stack([resize(item, widest) for item in items]), size, sizes)

    def as_list(self) -> ListSlots:
        rows = stacking.unstack(self.buffer[: self.size])
        if self.settings.infer_shape or not self.sizes.dims[1]:
            return ListSlots(self.settings, [*rows], self.element_shape)
        return ListSlots(self.settings, [resize(*pair) for pair in zip(rows, self.sizes, strict=False)], None)

    def parts(self) -> list[Tensor]:
        self.buffer.stretchy = self.sizes.stretchy = True
        return [self.buffer, self.size, self.sizes]

    @property
    def _type_spec(self) -> TypeSpec:
        return _SlotsSpec(self.settings)

    @property
    def element_shape(self) -> Shape:
        dims = self.buffer.dims
        return None if dims is None or not self.settings.infer_shape else _known_shape(dims[1:], 0)

    def _may_be_padded(self) -> bool:
        return not shapes.is_static(self.element_shape)

    def write(self, index: Tensor, value: Tensor) -> BufferSlots:
        _check_element(self.element_shape, value.dims)
        buffer, size, sizes = self.buffer, self.size, self.sizes
        if self.settings.dynamic_size:
            size, buffer, sizes = growth.grow(size, [buffer, sizes], index)
        fits = index >= 0 if self.settings.dynamic_size else (index >= 0) & (index < size)
        fail_unless(fits, _out_of_range, _BAD_WRITE, index, size)
        return BufferSlots(self.settings, _put(buffer, index, value), size, _put(sizes, index, shape(value)))

    def read(self, index: Tensor) -> Tensor:
        message = _BAD_INDEX if self.settings.dynamic_size else _BAD_FIXED_READ
        fail_unless((index >= 0) & (index < self.size), _out_of_range, message, index, self.size)
        if self.is_even:
            return self.buffer[index]
        if not self.settings.infer_shape:
            own = self.sizes[index]
            return (
                resize(self.buffer[index], own)
                if self.sizes.dims[1:] != (0,)
                else self._unpadded(self.buffer[index], own, 0)
            )
        return self._unpadded(self.buffer[index], self.sizes[index], 0)

    def _unpadded(self, rows: Tensor, sizes: Tensor, leading: int) -> Tensor:
        """`rows` of the buffer, which must have no padding but for slots that were never written."""
        if not self._may_be_padded():
            return rows
        whole = resize(shape(self.buffer)[1:], shape(sizes)[-1:])
        fits = reduction.reduce_all(logic.equal(sizes, whole), -1) | reduction.reduce_all(logic.equal(sizes, 0), -1)
        fail_unless(fits, errors.InvalidArgumentError, _UNEVEN)
        return apply(Unwritten, rows, leading=leading)

    def _used(self, x: Tensor) -> Tensor:
        return x[: self.size] if self.settings.dynamic_size else x

    def stack(self) -> Tensor:
        return self._unpadded(self._used(self.buffer), self._used(self.sizes), 1)

    def gather(self, indices: Tensor) -> Tensor:
        return self._unpadded(gather.gather(self._used(self.buffer), indices), gather.gather(self.sizes, indices), 1)

    def concat(self) -> Tensor:
        rows = self._used(self.buffer)
        if self._may_be_padded() and self.sizes.dims[1:] != (0,):
            return masking.boolean_mask(rows, creation.range_(shape(rows)[1]) < self._used(self.sizes)[:, :1])
        return reshape(rows, stacking.concat([[shape(rows)[0] * shape(rows)[1]], shape(rows)[2:]], 0))

    def unstack(self, value: Tensor) -> BufferSlots:
        count = shape(value)[0]
        if not self.settings.dynamic_size:
            message = "Cannot unstack {} tensors into a TensorArray of size {}."
            fail_unless(count <= self.size, lambda node_def, op, text: ValueError(text), message, count, self.size)
        sizes = creation.zeros([count, 1], "int32") + shape(value)[1:]
        return BufferSlots(self.settings, value, count, sizes, is_even=True)


def _put(buffer: Tensor, index: Tensor, value: Tensor) -> Tensor:
    if buffer.dims is None or buffer.dims[1:] != value.dims or not shapes.is_static(value.dims):
        buffer = apply(MakeRoom, buffer, shape(value))
        value = resize(value, shape(buffer)[1:])
    return indexing.set_item(buffer, index, value)


class _SlotsSpec(TypeSpec):
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def _serialize(self) -> tuple[Any, ...]:
        return (self._settings,)

    @property
    def _component_specs(self) -> Sequence[TensorSpec]:
        return [TensorSpec(None, self._settings.dtype), TensorSpec([], dtypes.int32), TensorSpec(None, dtypes.int32)]

    def _to_components(self, value: BufferSlots) -> Sequence[Tensor]:
        return value.parts()

    def _from_components(self, components: Sequence[Tensor]) -> BufferSlots:
        return BufferSlots(self._settings, *components)
