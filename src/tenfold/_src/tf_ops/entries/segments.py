"""Reductions over segments, and counts of values."""

from __future__ import annotations

from collections.abc import Callable

import tenfold as tf
from tenfold._src.core.dispatch import apply
from tenfold._src.core.dtypes import DType
from tenfold._src.core.errors import InvalidArgumentError
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.control.failing import fail_unless
from tenfold._src.ops.math import segments
from tenfold._src.ops.sparse import product
from tenfold._src.tf_ops.table import NotKnown, entry, rank, same_as

same_as(SegmentSum=tf.math.segment_sum, SegmentProd=tf.math.segment_prod, SegmentMean=tf.math.segment_mean)
same_as(SegmentMax=tf.math.segment_max, SegmentMin=tf.math.segment_min)
same_as(UnsortedSegmentSum=tf.math.unsorted_segment_sum, UnsortedSegmentProd=tf.math.unsorted_segment_prod)
same_as(UnsortedSegmentMax=tf.math.unsorted_segment_max, UnsortedSegmentMin=tf.math.unsorted_segment_min)


def _sparse_segments(name: str, function: Callable[..., Tensor], divisor: Callable[[Tensor], Tensor] | None) -> None:
    """Declare an op with its gradient's ops. `divisor` takes the number of rows in each segment."""

    @entry(name, f"{name}WithNumSegments")
    def forward(*inputs: Tensor, sparse_gradient: bool) -> Tensor:
        return function(*inputs, sparse_gradient=sparse_gradient)

    @entry(f"{name}Grad")
    def gradient(upstream: Tensor, indices: Tensor, ids: Tensor, rows: Tensor) -> Tensor:
        if divisor is not None:
            upstream /= divisor(segments.divisors(upstream, ids, tf.shape(upstream)[0]))
        return product.sum_rows(upstream, tf.ones_like(ids, upstream.dtype), indices, ids, rows)

    @entry(f"{name}GradV2")
    def sparse_gradient(upstream: Tensor, indices: Tensor, ids: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
        distinct = tf.unique(tf.sort(indices)).y
        return gradient(upstream, tf.searchsorted(distinct, indices), ids, tf.size(distinct)), distinct


_sparse_segments("SparseSegmentSum", tf.sparse.segment_sum, None)
_sparse_segments("SparseSegmentMean", tf.sparse.segment_mean, lambda sizes: sizes)
_sparse_segments("SparseSegmentSqrtN", tf.sparse.segment_sqrt_n, tf.sqrt)


def _counted(
    ids: Tensor, size: Tensor, weights: Tensor, binary: bool, rows: Tensor | int, row_count: Tensor | int
) -> Tensor:
    """The bins of each row, one row after another. `weights` is empty, or has an element for each id."""
    fail_unless(ids >= 0, InvalidArgumentError, "`bincount` cannot count the negative value {}.", ids)
    places = tf.where(ids < size, ids + tf.cast(rows, ids.dtype) * size, -1)
    amounts = tf.ones_like(ids, weights.dtype)
    if not binary and 0 not in (weights.dims or ()):
        if None in (weights.dims or (None,)) and weights.dims != ():
            raise NotKnown
        amounts = tf.reshape(weights, tf.shape(ids))
    totals = apply(segments.SegmentSum, amounts, places, tf.cast(row_count, size.dtype) * size)
    return tf.minimum(totals, 1) if binary else totals


def _by_row(ids: Tensor, size: Tensor, weights: Tensor, binary: bool, rows: Tensor, row_count: Tensor) -> Tensor:
    return tf.reshape(_counted(ids, size, weights, binary, rows, row_count), [tf.cast(row_count, size.dtype), size])


@entry("Bincount")
def bincount(ids: Tensor, size: Tensor, weights: Tensor) -> Tensor:
    return _counted(ids, size, weights, False, 0, 1)


@entry("DenseBincount")
def dense_bincount(ids: Tensor, size: Tensor, weights: Tensor, *, binary_output: bool) -> Tensor:
    if rank(ids) < 2:
        return _counted(ids, size, weights, binary_output, 0, 1)
    count = tf.shape(tf.ensure_shape(ids, [None, None]))[0]
    return _by_row(ids, size, weights, binary_output, tf.range(count)[:, None], count)


@entry("RaggedBincount")
def ragged_bincount(splits: Tensor, ids: Tensor, size: Tensor, weights: Tensor, *, binary_output: bool) -> Tensor:
    return _by_row(ids, size, weights, binary_output, tf.ragged.row_splits_to_segment_ids(splits), tf.size(splits) - 1)


@entry("SparseBincount")
def sparse_bincount(
    indices: Tensor, ids: Tensor, dense_shape: Tensor, size: Tensor, weights: Tensor, *, binary_output: bool
) -> Tensor:
    if dense_shape.dims in (None, (None,)):
        raise NotKnown
    if dense_shape.dims == (1,):
        return _counted(ids, size, weights, binary_output, 0, 1)
    return _by_row(ids, size, weights, binary_output, indices[:, 0], dense_shape[0])


@entry("HistogramFixedWidth")
def histogram(values: Tensor, limits: Tensor, count: Tensor, *, dtype: DType) -> Tensor:
    return tf.histogram_fixed_width(values, limits, count, dtype)
