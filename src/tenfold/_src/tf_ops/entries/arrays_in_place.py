"""The arrays and stacks of TensorFlow 1, which ops change through a handle. A `flow` only orders those ops."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._src.core import errors
from tenfold._src.core.dtypes import DType
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Tensor
from tenfold._src.tf_ops.entries import lists
from tenfold._src.tf_ops.flow.cells import Cell
from tenfold._src.tf_ops.flow.lists import List
from tenfold._src.tf_ops.table import entry


class _Array(Cell):
    def __init__(self, items: List | None, grows: bool, of: _Array | None = None) -> None:
        super().__init__(items, beside=of)
        # `of` is the array whose gradient this is. It then starts as zeros, and adds up what is written to it.
        self.grows, self.of = grows, of
        self.gradients: dict[str, _Array] = {}

    def get(self) -> Any:
        items = super().get()
        return self.of.get().trimmed().zeros_like() if items is None and self.of else items


def _array(handle: Any) -> _Array:
    if not isinstance(handle, _Array):
        raise errors.invalid("The handle of a TensorArray was expected.")
    return handle


def _as_tensor(shape: Shape) -> Tensor | None:
    return None if shape is None else tf.constant([-1 if size is None else size for size in shape], tf.int32)


@entry("TensorArrayV3")
def new_array(size: Tensor, *, dtype: DType, element_shape: Shape, dynamic_size: bool) -> tuple[_Array, Tensor]:
    return _Array(List.reserved(dtype, size, _as_tensor(element_shape), dynamic_size), dynamic_size), tf.constant(0.0)


@entry("TensorArrayGradV3")
def gradient_array(handle: Any, flow: Tensor, *, source: str) -> tuple[_Array, Tensor]:
    return _array(handle).gradients.setdefault(source, _Array(None, False, of=handle)), flow


@entry("TensorArraySizeV3")
def size(handle: Any, flow: Tensor) -> Any:
    return _array(handle).get().size


@entry("TensorArrayReadV3")
def read(handle: Any, index: Tensor, flow: Tensor) -> Any:
    return _array(handle).get().get(index)


@entry("TensorArrayWriteV3")
def write(handle: Any, index: Tensor, value: Tensor, flow: Tensor) -> Tensor:
    items = _array(handle).get()
    handle.set(items.set(index, items.get(index, tf.shape(value)) + value if handle.of else value, handle.grows))
    return flow


@entry("TensorArrayGatherV3")
def gather(handle: Any, indices: Tensor, flow: Tensor, *, dtype: DType, element_shape: Shape) -> Any:
    return _array(handle).get().stack(dtype, _as_tensor(element_shape), indices)


@entry("TensorArrayScatterV3")
def scatter(handle: Any, indices: Tensor, value: Tensor, flow: Tensor) -> Tensor:
    items = _array(handle).get()
    if handle.of:
        value += items.stack(value.dtype, tf.shape(value)[1:], indices)
    handle.set((lists.scatter_into if handle.grows else lists.scattered)(items, value, indices))
    return flow


@entry("TensorArrayConcatV3")
def concat(handle: Any, flow: Tensor, *, dtype: DType) -> tuple[Tensor, Tensor]:
    return lists.concat(_array(handle).get(), element_dtype=dtype)


@entry("TensorArraySplitV3")
def split(handle: Any, value: Tensor, lengths: Tensor, flow: Tensor) -> Tensor:
    pieces = lists.split(value, None, lengths)
    _array(handle).set(handle.get() + pieces if handle.of else pieces)
    return flow


@entry("Stack", "StackV2")
def new_stack(max_size: Tensor | None = None, *, elem_type: DType) -> Cell:
    if not elem_type.is_numpy_compatible:
        raise errors.UnimplementedError(
            None, None, "A stack cannot hold handles, as the gradient of nested loops asks."
        )
    return Cell(List.reserved(elem_type, 0, None, grows=True))


@entry("StackPush", "StackPushV2")
def push(handle: Cell, item: Tensor) -> Tensor:
    handle.set(handle.get().pushed(item))
    return item


@entry("StackPop", "StackPopV2")
def pop(handle: Cell) -> Any:
    items, item = handle.get().popped()
    handle.set(items)
    return item


@entry("TensorArrayCloseV3", "StackClose", "StackCloseV2")
def close(handle: Cell) -> None:
    """Their contents go at the end of the run in any case."""
