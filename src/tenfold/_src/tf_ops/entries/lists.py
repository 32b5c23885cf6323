"""Lists, which are what a `TensorArray` is in a graph. A vector of variants is a list here too."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core import dtypes, errors
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.control.failing import fail_unless
from tenfold._src.ops.control.subgraphs import resize
from tenfold._src.tf_ops.flow.columns import Column
from tenfold._src.tf_ops.flow.control import repeat
from tenfold._src.tf_ops.flow.lists import List
from tenfold._src.tf_ops.flow.ragged import Ragged
from tenfold._src.tf_ops.table import entry


def _list(handle: Any) -> List:
    if not isinstance(handle, List):
        raise errors.invalid("The handle of a list was expected.")
    return handle


def _shape(tensor: Tensor) -> Tensor:
    return tf.cast(tensor, dtypes.int32)


def _require_size(size: Tensor) -> None:
    fail_unless(size >= 0, errors.InvalidArgumentError, "A list cannot have {} items.", size)


@entry("EmptyTensorList")
def empty(element_shape: Tensor, max_num_elements: Tensor, *, element_dtype: DType) -> List:
    return List.reserved(element_dtype, 0, _shape(element_shape), grows=True)


@entry("TensorListReserve")
def reserve(element_shape: Tensor, size: Tensor, *, element_dtype: DType) -> List:
    _require_size(size)
    return List.reserved(element_dtype, size, _shape(element_shape))


@entry("TensorListFromTensor")
def from_tensor(tensor: Any, element_shape: Tensor) -> List:
    if isinstance(tensor, Ragged) and tensor.by_row:
        return tensor.rows()
    return tensor if isinstance(tensor, List) else List.of_rows(tensor, _shape(element_shape))


@entry("TensorListLength")
def length(handle: Any) -> Tensor:
    return _list(handle).size


@entry("TensorListElementShape")
def element_shape(handle: Any, *, shape_type: DType) -> Tensor:
    declared = _list(handle).kind.declared
    return tf.constant(-1 if declared is None else [-1 if size is None else size for size in declared], shape_type)


@entry("TensorListGetItem")
def get_item(handle: Any, index: Tensor, element_shape: Tensor) -> Any:
    return _list(handle).get(index, _shape(element_shape))


@entry("TensorListSetItem")
def set_item(handle: Any, index: Tensor, item: Any, *, resize_if_index_out_of_bounds: bool) -> List:
    return _list(handle).set(index, item, resize_if_index_out_of_bounds)


@entry("TensorListPushBack")
def push_back(handle: Any, item: Any) -> List:
    return _list(handle).pushed(item)


@entry("TensorListPopBack")
def pop_back(handle: Any, element_shape: Tensor) -> tuple[List, Any]:
    return _list(handle).popped(element_shape)


@entry("TensorListResize")
def resize_list(handle: Any, size: Tensor) -> List:
    _require_size(size)
    return _list(handle).resized(size)


@entry("TensorListStack")
def stack(handle: Any, element_shape: Tensor, *, element_dtype: DType, num_elements: int) -> Any:
    items = _list(handle)
    if num_elements != -1:
        message = f"A list of {num_elements} items was expected, but it has {{}}."
        fail_unless(tf.equal(items.size, num_elements), errors.InvalidArgumentError, message, items.size)
        if items.kind.has_spare_rows:
            items = List(items.kind, tf.constant(num_elements), items.columns)
    return items if element_dtype is dtypes.variant else items.stack(element_dtype, element_shape)


@entry("TensorListGather")
def gather(handle: Any, indices: Tensor, element_shape: Tensor, *, element_dtype: DType) -> Tensor:
    return _list(handle).stack(element_dtype, element_shape, indices)


def _set_each(items: List, count: Tensor, entry_at: Callable[[Tensor], tuple[Tensor, Tensor]]) -> List:
    def body(turn: Tensor, items: List) -> Sequence[Any]:
        return turn + 1, items.set(*entry_at(turn))

    found: List = repeat(lambda turn, _: turn < count, body, [tf.constant(0), items], ())[1]
    return found


@entry("TensorListScatterIntoExistingList")
def scatter_into(handle: Any, tensor: Tensor, indices: Tensor) -> List:
    items, count = _list(handle), tf.size(indices)
    message = "A list is given {} items for {} indices."
    rows = tf.shape(tensor)[0]
    fail_unless(tf.equal(rows, count), errors.InvalidArgumentError, message, rows, count)
    items = items.resized(tf.maximum(items.size, tf.reduce_max(indices) + 1))
    return scattered(items, tensor, indices)


def scattered(items: List, tensor: Tensor, indices: Tensor) -> List:
    """`items`, which has room for them, with the rows of `tensor` at `indices`."""
    old, new = items.trimmed().column(tensor.dtype).aligned(Column.of_rows(tensor))
    buffer = tf.tensor_scatter_nd_update(old.buffer, indices[:, None], new.buffer)
    column = Column(buffer, tf.tensor_scatter_nd_update(old.sizes, indices[:, None], new.sizes), old.least)
    return List(items.trimmed().kind._replace(is_even=False), items.size, {(): column})


@entry("TensorListScatter", "TensorListScatterV2")
def scatter(tensor: Tensor, indices: Tensor, element_shape: Tensor, size: Tensor | None = None) -> List:
    needed = tf.maximum(tf.reduce_max(indices) + 1, 0)
    if size is not None and size.operand.value != -1:
        needed = size if size.operand.value is not None else tf.where(size < 0, needed, size)
    return scattered(List.reserved(tensor.dtype, needed, _shape(element_shape)), tensor, indices)


@entry("TensorListSplit")
def split(tensor: Tensor, element_shape: Tensor | None, lengths: Tensor) -> List:
    sizes = tf.cast(lengths, dtypes.int32)
    fits = tf.equal(tf.reduce_sum(sizes), tf.shape(tensor)[0]) & tf.reduce_all(sizes >= 0)
    fail_unless(fits, errors.InvalidArgumentError, "The lengths do not add up to the rows of the tensor.")
    ends, items = tf.cumsum(sizes), List.reserved(tensor.dtype, tf.size(sizes), None)
    return _set_each(items, tf.size(sizes), lambda i: (i, tensor[ends[i] - sizes[i] : ends[i]]))


@entry("TensorListConcat", "TensorListConcatV2")
def concat(
    handle: Any, element_shape: Tensor | None = None, leading: Tensor | None = None, *, element_dtype: DType
) -> tuple[Tensor, Tensor]:
    items = _list(handle).trimmed()
    column, declared = items.column(element_dtype), items.kind.declared
    buffer = column.slots(items.size, requested=None if element_shape is None else _shape(element_shape)).buffer
    lengths = resize(column.sizes, [items.size, 1])[:, 0]
    if items.kind.is_even or (declared and declared[0] is not None):
        sizes = tf.shape(buffer)
        joined = tf.reshape(buffer, tf.concat([[sizes[0] * sizes[1]], sizes[2:]], 0))
        return joined, tf.fill([items.size], tf.cast(sizes[1], dtypes.int64))
    if leading is not None and leading.dims != (0,):
        # These are the lengths of the items that were never written.
        lengths = tf.where(lengths > 0, lengths, resize(tf.cast(leading, dtypes.int32), [items.size]))
        sizes = tf.shape(buffer)
        buffer = resize(buffer, tf.concat([sizes[:1], [tf.maximum(sizes[1], tf.reduce_max(lengths))], sizes[2:]], 0))
    kept = tf.range(tf.shape(buffer)[1]) < lengths[:, None]
    return tf.gather_nd(buffer, tf.where(kept)), tf.cast(lengths, dtypes.int64)


@entry("TensorListConcatLists")
def concat_lists(first: Any, second: Any) -> List:
    kind, pairs = _list(first).aligned(_list(second))
    columns = {}
    for path, (head, tail) in pairs.items():
        x, y = head.aligned(tail)
        columns[path] = Column(tf.concat([x.buffer, y.buffer], 0), tf.concat([x.sizes, y.sizes], 0), x.least)
    return List(kind, first.size + second.size, columns)
