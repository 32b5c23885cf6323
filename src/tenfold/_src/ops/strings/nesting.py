"""Where string ops meet ragged tensors: adding an axis of pieces, and working along the last axis."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tenfold._src.core import dtypes
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import shaping
from tenfold._src.ops.math import casting, reduction
from tenfold._src.ops.ragged.ragged_tensor import RaggedTensor
from tenfold._src.ops.strings.elements import as_strings


def from_splits(values: Tensor, splits: Tensor) -> RaggedTensor:
    return RaggedTensor.from_row_splits(values, splits, validate=False)


def _with_values(x: RaggedTensor, values: Any) -> RaggedTensor:
    if isinstance(values, RaggedTensor) and values.row_splits.dtype is not x.row_splits.dtype:
        values = values.with_row_splits_dtype(x.row_splits.dtype)
    return x.with_values(values)


def add_axis(pieces_of: Callable[[Tensor], Sequence[Tensor]], x: Any) -> list[Any]:
    """Results with one more axis than `x`. `pieces_of(strings)` gives the values of each, and then their row splits."""
    if isinstance(x, RaggedTensor):
        return [_with_values(x, values) for values in add_axis(pieces_of, x.values)]
    x = as_strings(x)
    if x.ndim is None:
        raise ValueError("The rank of the strings must be known while tracing. Declare it with `tf.ensure_shape`.")
    *results, splits = pieces_of(x)
    if x.ndim == 0:
        return results
    rows = [from_splits(values, splits) for values in results]
    for axis in range(x.ndim - 1, 0, -1):
        sizes = shaping.shape(x, dtypes.int64)
        count = reduction.reduce_prod(sizes[:axis])
        length = sizes[axis] if x.dims[axis] is None else x.dims[axis]
        rows = [RaggedTensor.from_uniform_row_length(inner, length, count, validate=False) for inner in rows]
    return rows


def map_last_axis(dense: Callable[[Any], Tensor], ragged: Callable[[Tensor, Tensor], Any], x: Any) -> Any:
    """Rework the rows along the last axis: by `ragged(values, splits)` if it is ragged, and otherwise by `dense`."""
    if not isinstance(x, RaggedTensor):
        return dense(x)
    if x.shape.rank == 2:
        return ragged(x.values, casting.cast(x.row_splits, dtypes.int64)).with_row_splits_dtype(x.row_splits.dtype)
    return x.with_values(map_last_axis(dense, ragged, x.values))
