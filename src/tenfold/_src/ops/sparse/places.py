"""The places of a sparse tensor's entries, and the way between it and a dense one."""

from __future__ import annotations

from typing import Any

from tenfold._src.core import dtypes
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import axes, creation, gather, masking, scatter, shaping, stacking
from tenfold._src.ops.math import arithmetic, cumulative, logic, reduction, sorting
from tenfold._src.ops.ragged.partition import check, length_of
from tenfold._src.ops.sparse.sparse_tensor import SparseTensor, require_sparse


def _strides(sizes: Tensor) -> Tensor:
    return cumulative.cumprod(arithmetic.maximum(sizes, 1), exclusive=True, reverse=True)


def ravel(indices: Tensor, sizes: Tensor) -> Tensor:
    """The number of each place, counting in row-major order."""
    return reduction.reduce_sum(indices * _strides(sizes), 1)


def unravel(numbers: Tensor, sizes: Tensor) -> Tensor:
    return numbers[:, None] // _strides(sizes) % arithmetic.maximum(sizes, 1)


def select_entries(x: SparseTensor, entries: Tensor) -> SparseTensor:
    return SparseTensor(gather.gather(x.indices, entries), gather.gather(x.values, entries), x.dense_shape)


def row_major_order(indices: Tensor) -> Tensor:
    """The permutation that sorts places. It goes column by column, as their numbers may not fit in int64."""
    order = creation.range_(length_of(indices, dtypes.int32))
    for column in reversed(stacking.unstack(indices, axis=1)):
        order = gather.gather(order, sorting.argsort(gather.gather(column, order), stable=True))
    return order


def distinct(indices: Tensor) -> tuple[Tensor, Tensor]:
    """The distinct places in row-major order, and for each given place its number among those."""
    order = row_major_order(indices)
    ordered = gather.gather(indices, order)
    previous = stacking.concat([ordered[:1], ordered[:-1]], 0)
    is_new = reduction.reduce_any(ordered != previous, 1) | (creation.range_(shaping.size(order)) == 0)
    numbers = cumulative.cumsum(logic.select(is_new, 1, 0)) - 1
    return masking.boolean_mask(ordered, is_new), scatter.scatter_nd(order[:, None], numbers, shaping.shape(order))


def reorder(sp_input: Any, name: str | None = None) -> SparseTensor:
    """The same tensor with its entries in row-major order, which most sparse functions expect."""
    x = require_sparse(sp_input)
    return select_entries(x, row_major_order(x.indices))


def to_dense(
    sp_input: Any, default_value: Any = None, validate_indices: bool = True, name: str | None = None
) -> Tensor:
    """A dense tensor with `default_value` where there is no entry. Entries must be in order, if they are validated."""
    x = require_sparse(sp_input)
    sizes, numbers = x.dense_shape, ravel(x.indices, x.dense_shape)
    inside = (x.indices >= 0) & (x.indices < sizes)
    check(inside, "The index {} of a sparse entry is out of bounds for an axis of size {}.", x.indices, sizes)
    if validate_indices:
        entry = creation.range_(shaping.size(numbers))[1:]
        check(numbers[:-1] <= numbers[1:], "indices[{}] is out of order. Sort them with `tf.sparse.reorder`.", entry)
        check(numbers[:-1] != numbers[1:], "indices[{}] is repeated.", entry)
    filler = creation.zero(x.dtype) if default_value is None else convert_to_tensor(default_value, x.dtype)
    if not x.dtype.is_numeric:
        sources = creation.fill([reduction.reduce_prod(sizes)], shaping.size(numbers))
        sources = scatter.tensor_scatter_nd_update(sources, numbers[:, None], creation.range_(shaping.size(numbers)))
        return gather.gather(stacking.concat([x.values, [filler]], 0), shaping.reshape(sources, sizes))
    blank = creation.fill([reduction.reduce_prod(sizes)], filler)
    return shaping.reshape(scatter.tensor_scatter_nd_update(blank, axes.expand_dims(numbers, 1), x.values), sizes)


def from_dense(tensor: Any, name: str | None = None) -> SparseTensor:
    """The elements of a dense tensor that are not zero, false or the empty string."""
    dense = convert_to_tensor(tensor)
    indices = masking.where(logic.not_equal(dense, creation.zero(dense.dtype)))
    return SparseTensor(indices, gather.gather_nd(dense, indices), shaping.shape(dense, dtypes.int64))
