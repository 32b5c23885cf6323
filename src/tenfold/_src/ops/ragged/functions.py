"""The remaining dense functions that take ragged tensors."""

from __future__ import annotations

from typing import Any

from tenfold._src.core import dtypes
from tenfold._src.core.overloads import overload
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import creation, encoding, gather, masking, shaping
from tenfold._src.ops.math import arithmetic, counting, logic, matmul, reduction
from tenfold._src.ops.nn import dropout, embedding
from tenfold._src.ops.ragged import densifying, elementwise, layout, partition
from tenfold._src.ops.ragged.ragged_tensor import RaggedTensor


@overload(shaping.size, RaggedTensor)
def _size(x: Any, out_type: Any) -> Tensor:
    return shaping.size(x.flat_values, out_type)


@overload(shaping.rank, RaggedTensor)
def _rank(x: Any) -> Tensor:
    return shaping.rank(x.flat_values) + x.ragged_rank


@overload(arithmetic.add_n, RaggedTensor)
def _add_n(inputs: Any) -> Any:
    return elementwise.map_flat_values(arithmetic.add_n, inputs)


@overload(masking.where, RaggedTensor)
def _where(condition: Any, x: Any, y: Any) -> Any:
    if x is None and y is None:
        return masking.boolean_mask(densifying.coordinates(condition), shaping.reshape(condition.flat_values, [-1]))
    if x is None or y is None:
        raise ValueError("`where` takes both of `x` and `y`, or neither.")
    return elementwise.map_elements(lambda a, b, flags: logic.select(flags, a, b), x, y, condition)


@overload(encoding.one_hot, RaggedTensor)
def _one_hot(indices: Any, depth: Any, on_value: Any, off_value: Any, axis: Any, dtype: Any) -> Any:
    axis = layout.positive_axis(-1 if axis is None else axis, layout.rank_of(indices) + 1) - indices.ragged_rank
    if axis < 1:
        raise ValueError(f"The new axis of `one_hot` must come after the {indices.ragged_rank} ragged ones.")
    return indices.with_flat_values(encoding.one_hot(indices.flat_values, depth, on_value, off_value, axis, dtype))


@overload(embedding.embedding_lookup, RaggedTensor)
def _embedding_lookup(params: Any, ids: Any, max_norm: Any) -> Any:
    if not layout.is_ragged(params):
        return ids.with_flat_values(embedding.embedding_lookup(params, ids.flat_values, max_norm))
    if max_norm is not None:
        raise ValueError("`max_norm` needs a dense table.")
    return gather.gather(params, ids)


@overload(dropout.general_dropout, RaggedTensor)
def _dropout(x: Any, rate: Any, sampler: Any, noise_shape: Any) -> Any:
    if noise_shape is not None:
        raise ValueError("Dropout takes no `noise_shape` with a ragged tensor.")
    return x.with_flat_values(dropout.general_dropout(x.flat_values, rate, sampler))


@overload(counting.bincount, RaggedTensor)
def _bincount(x: Any, weights: Any, low: Any, high: Any, dtype: Any, axis: Any, binary_output: bool) -> Any:
    if weights is not None:
        weights = elementwise.map_flat_values(lambda _, amounts: amounts, x, weights)
    totals = counting.bincount(x.flat_values, layout.flat_values(weights), low, high, dtype, None, None, binary_output)
    if axis in (None, 0):
        return totals
    if axis != -1 or layout.rank_of(x) != 2:
        raise ValueError(f"`axis` must be None, 0 or, for a matrix, -1, but got {axis}.")
    # Padding goes to one bin past the last, which is cut off.
    count = shaping.size(totals, x.dtype)
    amounts = None if weights is None else weights.to_tensor()
    return counting.bincount(x.to_tensor(count), amounts, count, count, dtype, None, -1, binary_output)


def _product(a: Any, b: Any, **options: Any) -> Any:
    depth = layout.rank_of(a) - 2
    if not layout.is_ragged(a) and not layout.is_ragged(b):
        return matmul.matmul(a, b, **options)
    if depth > 1:
        a, b = layout.deepen(a, 1), layout.deepen(b, 1)
        layout.check_same_rows(a._row_partition, b._row_partition)
        return a.with_values(_product(a.values, b.values, **options))
    (a, a_sizes), (b, b_sizes) = _padded_matrices(a), _padded_matrices(b)
    rows, inner = a_sizes[:: -1 if options["transpose_a"] or options["adjoint_a"] else 1]
    other, columns = b_sizes[:: -1 if options["transpose_b"] or options["adjoint_b"] else 1]
    message = "Cannot multiply a matrix with {} columns by one with {} rows."
    partition.check((inner == other) | (rows == 0) | (columns == 0), message, inner, other)
    product = matmul.matmul(a, b, **options)
    if depth == 0:
        return product
    result = RaggedTensor.from_tensor(product, rows + creation.zeros([layout.nrows(product)], dtypes.int64))
    if columns.ndim == 0:
        return result
    return result.with_values(RaggedTensor.from_tensor(result.values, gather.gather(columns, result.value_rowids())))


def _padded_matrices(x: Any) -> tuple[Tensor, list[Tensor]]:
    """A matrix, or a batch of them, as a dense tensor, with the number of rows and of columns that each has."""
    dense = x.to_tensor() if layout.is_ragged(x) else x
    sizes = [partition.length_of(dense, dtypes.int64, axis) for axis in (-2, -1)]
    if not layout.is_ragged(x):
        return dense, sizes
    x = x.with_row_splits_dtype(dtypes.int64)
    if dense.ndim == 3:
        sizes[0] = x.row_lengths()
    if x.ragged_rank == dense.ndim - 1:
        lengths = x.row_lengths(-1)
        sizes[1] = arithmetic.maximum(reduction.reduce_max(lengths, -1), 0)
        even = layout.flat_values(lengths == sizes[1][..., None])
        partition.check(even, "The rows of each matrix in a product must have one length.")
    return dense, sizes


@overload(matmul.matmul, RaggedTensor)
def _matmul(a: Any, b: Any, ta: bool, tb: bool, ha: bool, hb: bool, _a: Any, _b: Any, output_type: Any, *_: Any) -> Any:
    a, b = layout.convert_all([a, b])
    if layout.rank_of(a) != layout.rank_of(b):
        raise ValueError(f"A ragged product needs tensors of one rank, but got the shapes {a.shape} and {b.shape}.")
    return _product(a, b, transpose_a=ta, transpose_b=tb, adjoint_a=ha, adjoint_b=hb, output_type=output_type)
