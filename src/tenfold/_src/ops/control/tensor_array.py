"""`TensorArray`: a list of tensors when eager, and one buffer with a slot per row in a graph."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

from tenfold._src.core import dtypes, errors, shapes
from tenfold._src.core.context import context, made_in_trace
from tenfold._src.core.conversion import convert_index, convert_to_tensor, get_static_value
from tenfold._src.core.dtypes import DType
from tenfold._src.core.shapes import Shape, TensorShape
from tenfold._src.core.specs import CompositeTensor, TensorSpec, TypeSpec
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import stacking
from tenfold._src.ops.control.loop import Iteration, loop
from tenfold._src.ops.control.slots import BufferSlots, ListSlots, Settings
from tenfold._src.ops.math import casting, cumulative


class TensorArray(CompositeTensor):
    """A sequence of tensors that a loop can write and read by index, with gradients.

    Use what `write` returns in place of the array. A slot that was never written reads as zeros.
    """

    def __init__(
        self,
        dtype: Any,
        size: Any = None,
        dynamic_size: bool | None = None,
        clear_after_read: bool | None = None,
        tensor_array_name: str | None = None,
        handle: Any = None,
        flow: Any = None,
        infer_shape: bool = True,
        element_shape: Any = None,
        colocate_with_first_write_call: bool = True,
        name: str | None = None,
    ) -> None:
        if handle is not None or flow is not None:
            raise NotImplementedError("`handle` and `flow` belong to TensorFlow 1 graphs. Pass `size`.")
        if size is None:
            raise ValueError("A TensorArray needs a `size`. Use `size=0, dynamic_size=True` for one that grows.")
        settings = Settings(dtypes.as_dtype(dtype), bool(dynamic_size), bool(infer_shape))
        declared = _declared_shape(element_shape)
        self._slots: ListSlots | BufferSlots
        if context.graph is None:
            self._slots = ListSlots(settings, [None] * int(size), declared, clear_after_read in (None, True))
        else:
            self._slots = BufferSlots.empty(settings, _as_index(size), declared)
            made_in_trace(self)

    @classmethod
    def _of(cls, slots: ListSlots | BufferSlots) -> TensorArray:
        array = object.__new__(cls)
        array._slots = slots
        return made_in_trace(array)

    @property
    def _current_slots(self) -> Any:
        """The slots, in the form that suits the current mode: a list when eager, and a buffer in a trace."""
        slots = self._slots
        if context.graph is None:
            if isinstance(slots, BufferSlots):
                self._slots = slots = slots.as_list()
            return slots
        if (journal := context.journal) is not None:
            # An array from outside the trace may hold something else on the next call.
            slots = journal.load(self, "_slots")
            if isinstance(slots, ListSlots):
                slots = dataclasses.replace(slots, items=journal.read_contents(journal.load(slots, "items")))
        return slots if isinstance(slots, BufferSlots) else BufferSlots.from_list(slots)

    def _store_slots(self, slots: ListSlots | BufferSlots) -> TensorArray:
        """An eager array changes in place, so a staged one does too, by a side effect that the journal records."""
        if context.graph is not None and context.journal is None and context.graph.named is not None:
            # In a `tf.Graph` nothing would undo the change when a loop's body is traced again.
            return TensorArray._of(slots)
        if context.graph is not None and context.journal is not None:
            context.journal.store(self, "_slots", slots)
        else:
            self._slots = slots
        return self

    @property
    def dtype(self) -> DType:
        return self._slots.settings.dtype

    @property
    def dynamic_size(self) -> bool:
        return self._slots.settings.dynamic_size

    @property
    def element_shape(self) -> TensorShape:
        return TensorShape.of(self._slots.element_shape)

    @property
    def _type_spec(self) -> TensorArraySpec:
        return TensorArraySpec.from_value(self)

    def size(self, name: str | None = None) -> Tensor:
        """The number of slots, as a tensor."""
        return convert_to_tensor(self._current_slots.size, dtypes.int32)

    def identity(self) -> TensorArray:
        """An array with the same contents."""
        return self

    def mark_used(self) -> None:
        """Do nothing: a `write` whose result is dropped is not lost."""

    def close(self, name: str | None = None) -> None:
        """Let go of the elements."""
        if isinstance(self._slots, ListSlots):
            self._slots.items.clear()

    def _element(self, value: Any) -> Tensor:
        tensor = convert_to_tensor(value, dtype_hint=self.dtype)
        if tensor.dtype is not self.dtype:
            message = f"A TensorArray of {self.dtype.name} cannot take {tensor.dtype.name}.\n\nUse `tf.cast`."
            raise errors.also_as(errors.invalid(message), ValueError)
        return tensor

    def write(self, index: Any, value: Any, name: str | None = None) -> TensorArray:
        """Put `value` in slot `index`."""
        return self._store_slots(self._current_slots.write(_as_index(index), self._element(value)))

    def read(self, index: Any, name: str | None = None) -> Tensor:
        """The value in slot `index`. In eager code this clears the slot, unless `clear_after_read` is false."""
        return self._current_slots.read(_as_index(index))

    def stack(self, name: str | None = None) -> Tensor:
        """All the elements, along a new first axis."""
        return self._current_slots.stack()

    def concat(self, name: str | None = None) -> Tensor:
        """All the elements, joined along their first axis."""
        return self._current_slots.concat()

    def gather(self, indices: Any, name: str | None = None) -> Tensor:
        """The elements in the slots `indices`, stacked."""
        return self._current_slots.gather(convert_index(indices))

    def unstack(self, value: Any, name: str | None = None) -> TensorArray:
        """Make the rows of `value` the elements."""
        return self._store_slots(self._current_slots.unstack(self._element(value)))

    def scatter(self, indices: Any, value: Any, name: str | None = None) -> TensorArray:
        """Put the rows of `value` in the slots `indices`."""
        places, rows = _as_index(indices), self._element(value)
        return self._write_each(stacking.size_along(places, 0), lambda iteration: (places[iteration], rows[iteration]))

    def split(self, value: Any, lengths: Any, name: str | None = None) -> TensorArray:
        """Make consecutive pieces of `value`, with `lengths` rows each, the elements."""
        whole, sizes = self._element(value), _as_index(lengths)
        if sizes.ndim not in (None, 1) or whole.ndim == 0:
            raise errors.invalid(
                f"`split` needs rows and a vector of lengths, but got {whole.shape} and {sizes.shape}."
            )
        ends = cumulative.cumsum(sizes)
        return self._write_each(stacking.size_along(sizes, 0), lambda i: (i, whole[ends[i] - sizes[i] : ends[i]]))

    def _write_each(self, count: Any, entry: Any) -> TensorArray:
        slots = self._current_slots
        if isinstance(slots, ListSlots):
            for iteration in range(count):
                slots.write(*entry(iteration))
            return self

        def write(iteration: Tensor, parts: list[Tensor], rows: object) -> Iteration:
            return Iteration(BufferSlots(slots.settings, *parts).write(*entry(iteration)).parts())

        return self._store_slots(BufferSlots(slots.settings, *loop(write, slots.parts(), limit=count).state))


def _as_index(value: Any) -> Tensor:
    return casting.cast(convert_index(value), dtypes.int32)


def _declared_shape(element_shape: Any) -> Shape:
    """A shape may be given as a tensor, or hold some. What is not known of them yet is learnt from the writes."""
    if isinstance(element_shape, Tensor):
        return element_shape.operand.entries
    if isinstance(element_shape, Sequence):
        element_shape = [get_static_value(size) if isinstance(size, Tensor) else size for size in element_shape]
    return shapes.as_shape(element_shape)


class TensorArraySpec(TypeSpec):
    """The static description of a `TensorArray`."""

    _parts_carry_shapes = True

    def __init__(
        self,
        element_shape: Any = None,
        dtype: Any = dtypes.float32,
        dynamic_size: bool = False,
        infer_shape: bool = True,
    ) -> None:
        self._element_shape = TensorShape(element_shape)
        self._settings = Settings(dtypes.as_dtype(dtype), dynamic_size, infer_shape)

    @staticmethod
    def from_value(value: TensorArray) -> TensorArraySpec:
        """The spec that describes `value`."""
        return TensorArraySpec(value.element_shape, *value._slots.settings)

    @property
    def value_type(self) -> type:
        return TensorArray

    def _serialize(self) -> tuple[Any, ...]:
        return self._element_shape, *self._settings

    @property
    def _component_specs(self) -> list[TensorSpec]:
        buffer = TensorSpec(TensorShape([None]) + self._element_shape, self._settings.dtype)
        return [buffer, TensorSpec([], dtypes.int32), TensorSpec([None, self._element_shape.rank], dtypes.int32)]

    def _to_components(self, value: TensorArray) -> list[Tensor]:
        slots = value._slots
        return (slots if isinstance(slots, BufferSlots) else BufferSlots.from_list(slots)).parts()

    def _from_components(self, components: Sequence[Tensor]) -> TensorArray:
        return TensorArray._of(BufferSlots(self._settings, *components))
