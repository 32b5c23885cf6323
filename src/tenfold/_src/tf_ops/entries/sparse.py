"""Sparse tensors, each of which TensorFlow's ops take and give as its indices, values and dense shape."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core import dtypes, errors
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.ragged.partition import check
from tenfold._src.ops.sparse import maths, places
from tenfold._src.ops.sparse.sparse_tensor import SparseTensor
from tenfold._src.tf_ops.table import NotKnown, entry, known, rank

Parts = tuple[Tensor, Tensor, Tensor]


def sparse(indices: Tensor, values: Tensor, shape: Tensor) -> SparseTensor:
    try:
        return SparseTensor(tf.cast(indices, dtypes.int64), values, tf.cast(shape, dtypes.int64))
    except ValueError as error:
        raise errors.also_as(errors.invalid(str(error)), ValueError) from None


def parts(x: SparseTensor) -> Parts:
    return x.indices, x.values, x.dense_shape


@entry("SparseToDense")
def _to_dense(indices: Tensor, shape: Tensor, values: Tensor, default: Tensor, *, validate_indices: bool) -> Tensor:
    if rank(indices) < 2:
        indices = tf.reshape(indices, [-1, 1])
    if rank(values) == 0:
        values = tf.fill(tf.shape(indices)[:1], values)
    return places.to_dense(sparse(indices, values, shape), default, validate_indices)


@entry("SparseReshape")
def _reshape(indices: Tensor, shape: Tensor, new_shape: Tensor) -> Sequence[Tensor]:
    unused = tf.zeros(tf.shape(indices)[:1], dtypes.bool)
    return parts(tf.sparse.reshape(sparse(indices, unused, shape), new_shape))[::2]


@entry("SparseReorder")
def _reorder(indices: Tensor, values: Tensor, shape: Tensor) -> Sequence[Tensor]:
    return parts(places.reorder(sparse(indices, values, shape)))[:2]


@entry("SparseConcat")
def _concat(indices: list[Tensor], values: list[Tensor], shapes: list[Tensor], *, concat_dim: int) -> Parts:
    return parts(tf.sparse.concat(concat_dim, list(map(sparse, indices, values, shapes))))


@entry("SparseSlice")
def _slice(indices: Tensor, values: Tensor, shape: Tensor, start: Tensor, size: Tensor) -> Parts:
    return parts(tf.sparse.slice(sparse(indices, values, shape), start, size))


@entry("SparseSplit")
def _split(axis: Tensor, indices: Tensor, values: Tensor, shape: Tensor, *, num_split: int) -> Sequence[Any]:
    return list(zip(*map(parts, tf.sparse.split(sparse(indices, values, shape), num_split, known(axis))), strict=True))


@entry("SparseFillEmptyRows")
def fill_empty_rows(indices: Tensor, values: Tensor, shape: Tensor, default: Tensor) -> Sequence[Tensor]:
    rows, count = indices[:, 0], tf.size(values, dtypes.int64)
    check((rows >= 0) & (rows < shape[0]), "The row {} of an entry is out of range for {} rows.", rows, shape[0])
    sources, is_empty = tf.sparse.fill_empty_rows(sparse(indices, tf.range(count), shape), count)
    filled = tf.gather(tf.concat([values, default[None]], 0), sources.values)
    targets = tf.math.unsorted_segment_sum(tf.range(tf.size(filled, dtypes.int64)), sources.values, count + 1)
    return sources.indices, filled, is_empty, targets[:-1]


@entry("SparseFillEmptyRowsGrad", "RaggedFillEmptyRowsGrad")
def _fill_empty_rows_gradient(targets: Tensor, upstream: Tensor) -> Sequence[Tensor]:
    is_filler = tf.math.unsorted_segment_sum(tf.ones_like(targets), targets, tf.size(upstream)) == 0
    return tf.gather(upstream, targets), tf.reduce_sum(tf.where(is_filler, upstream, tf.zeros_like(upstream)))


def _values_at(wanted: Tensor, indices: Tensor, values: Tensor) -> Tensor:
    """The value at each of the `wanted` places, or zero."""
    distinct, numbers = places.distinct(tf.concat([indices, wanted], 0))
    count = tf.size(values)
    return tf.gather(tf.math.unsorted_segment_sum(values, numbers[:count], tf.shape(distinct)[0]), numbers[count:])


@entry("SparseSliceGrad")
def _slice_gradient(upstream: Tensor, indices: Tensor, start: Tensor, kept: Tensor) -> Tensor:
    return _values_at(indices, kept + start, upstream)


@entry("SparseAdd")
def _add(*inputs: Tensor) -> Parts:
    threshold = inputs[6] if inputs[6].operand.value is None or known(inputs[6]) else 0
    return parts(maths.add(sparse(*inputs[:3]), sparse(*inputs[3:6]), threshold))


@entry("SparseAddGrad")
def _add_gradient(upstream: Tensor, a_indices: Tensor, b_indices: Tensor, indices: Tensor) -> Sequence[Tensor]:
    return _values_at(a_indices, indices, upstream), _values_at(b_indices, indices, upstream)


@entry("SparseTensorDenseAdd")
def _add_dense(indices: Tensor, values: Tensor, shape: Tensor, dense: Tensor) -> Any:
    return maths.add(sparse(indices, values, shape), dense)


def _of_two(function: Callable[..., SparseTensor]) -> Callable[..., Sequence[Tensor]]:
    return lambda *inputs: parts(function(sparse(*inputs[:3]), sparse(*inputs[3:])))[:2]


def _with_dense(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda *inputs: maths.with_dense(function)(sparse(*inputs[:3]), inputs[3]).values


def _reduction(function: Callable[..., Any], is_sparse: bool) -> Callable[..., Any]:
    def reduce(indices: Tensor, values: Tensor, shape: Tensor, axes: Tensor, *, keep_dims: bool) -> Any:
        found = function(sparse(indices, values, shape), known(axes), keep_dims, is_sparse)
        return parts(found) if is_sparse else found

    return reduce


entry("SparseSparseMaximum")(_of_two(maths.maximum))
entry("SparseSparseMinimum")(_of_two(maths.minimum))
entry("SparseDenseCwiseAdd")(_with_dense(tf.add))
entry("SparseDenseCwiseMul")(_with_dense(tf.multiply))
entry("SparseDenseCwiseDiv")(_with_dense(lambda x, y: tf.truncatediv(x, y) if x.dtype.is_integer else x / y))
entry("SparseReduceSum")(_reduction(maths.reduce_sum, is_sparse=False))
entry("SparseReduceSumSparse")(_reduction(maths.reduce_sum, is_sparse=True))
entry("SparseReduceMax")(_reduction(maths.reduce_max, is_sparse=False))
entry("SparseReduceMaxSparse")(_reduction(maths.reduce_max, is_sparse=True))


@entry("SparseSoftmax")
def _softmax(indices: Tensor, values: Tensor, shape: Tensor) -> Tensor:
    """The result is in row-major order, whatever that of the input."""
    return maths.softmax(places.reorder(sparse(indices, values, shape))).values


@entry("SparseTensorDenseMatMul")
def _matmul(*inputs: Tensor, adjoint_a: bool, adjoint_b: bool) -> Tensor:
    return maths.sparse_dense_matmul(sparse(*inputs[:3]), inputs[3], adjoint_a, adjoint_b)


@entry("EditDistance")
def _edit_distance(*inputs: Tensor, normalize: bool) -> Tensor:
    return tf.edit_distance(sparse(*inputs[:3]), sparse(*inputs[3:]), normalize)


def _combined(a: Any, b: Any, operation: str, validate: bool) -> Parts:
    if operation in ("a-b", "b-a"):
        return parts(tf.sets.difference(a, b, operation == "a-b", validate))
    if operation not in ("intersection", "union"):
        raise errors.invalid(f"`set_operation` must be 'a-b', 'b-a', 'intersection' or 'union', not {operation!r}.")
    return parts(getattr(tf.sets, operation)(a, b, validate))


@entry("DenseToDenseSetOperation", "DenseToSparseSetOperation")
def _combine_with_dense(a: Tensor, *b: Tensor, set_operation: str, validate_indices: bool) -> Parts:
    return _combined(a, b[0] if len(b) == 1 else sparse(*b), set_operation, validate_indices)


@entry("SparseToSparseSetOperation")
def _combine_sparse(*inputs: Tensor, set_operation: str, validate_indices: bool) -> Parts:
    return _combined(sparse(*inputs[:3]), sparse(*inputs[3:]), set_operation, validate_indices)


def _counted(x: Any, weights: Tensor, lengths: Sequence[int], is_binary: bool, dtype: DType) -> Parts:
    """Without weights, their tensor is empty. A length of -1 is none."""
    if None in (weights.dims or [None]):
        raise NotKnown
    given = None if is_binary or 0 in weights.dims else weights if isinstance(x, Tensor) else x.with_values(weights)
    least, most = (None if each < 0 else each for each in lengths)
    counts = maths.bincount(x, given, -1, least, most, is_binary)
    return parts(tf.cast(counts, dtype))


@entry("DenseCountSparseOutput", "SparseCountSparseOutput", "RaggedCountSparseOutput")
def _count(*inputs: Tensor, minlength: int, maxlength: int, binary_output: bool) -> Parts:
    *components, weights = inputs
    if len(components) == 2:
        x: Any = tf.RaggedTensor.from_row_splits(components[1], components[0])
    else:
        x = sparse(*components) if components[1:] else components[0]
    return _counted(x, weights, (minlength, maxlength), binary_output, weights.dtype)


@entry("SetSize")
def _set_size(indices: Tensor, values: Tensor, shape: Tensor, *, validate_indices: bool) -> Tensor:
    return tf.sets.size(sparse(indices, values, shape), validate_indices)
