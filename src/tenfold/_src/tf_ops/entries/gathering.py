"""Reading, writing and grouping the slices of a tensor that indices select."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import tenfold as tf
from tenfold._src.core import shapes
from tenfold._src.core.dispatch import apply
from tenfold._src.core.dtypes import DType
from tenfold._src.core.errors import invalid
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import gather, rows, scatter, stacking
from tenfold._src.tf_ops.table import entry, known, rank, same_as

same_as(
    DynamicStitch=tf.dynamic_stitch,
    Gather=tf.gather,
    ParallelDynamicStitch=tf.dynamic_stitch,
    UnravelIndex=tf.unravel_index,
    Where=tf.where,
)


@entry("GatherV2")
def gather_along(params: Tensor, indices: Tensor, axis: Tensor, *, batch_dims: int) -> Tensor:
    along = known(axis)
    if batch_dims and along == 0 and batch_dims != -rank(indices):
        raise invalid(f"`batch_dims` is {batch_dims}, which exceeds the axis, 0.")
    return tf.gather(params, indices, axis=along, batch_dims=batch_dims)


@entry("GatherNd")
def gather_nd(params: Tensor, indices: Tensor, *, bad_indices_policy: str) -> Tensor:
    return tf.gather_nd(params, indices, bad_indices_policy=bad_indices_policy)


def _scatter(
    op: type[scatter.Scatter], x: Tensor, indices: Tensor, updates: Tensor, *, bad_indices_policy: str
) -> Tensor:
    return apply(op, x, updates, gather.convert_integers(indices), skip=rows.skipped_by(bad_indices_policy))


same_as(
    ScatterNdNonAliasingAdd=functools.partial(_scatter, scatter.ScatterAdd),
    TensorScatterAdd=functools.partial(_scatter, scatter.ScatterAdd),
    TensorScatterMax=functools.partial(_scatter, scatter.ScatterMax),
    TensorScatterMin=functools.partial(_scatter, scatter.ScatterMin),
    TensorScatterSub=functools.partial(_scatter, scatter.ScatterSubtract),
    TensorScatterUpdate=functools.partial(_scatter, scatter.ScatterUpdate),
)


@entry("ScatterNd")
def scatter_nd(indices: Tensor, updates: Tensor, sizes: Tensor, *, bad_indices_policy: str) -> Tensor:
    zeros = tf.zeros(gather.convert_integers(sizes), updates.dtype)
    return _scatter(scatter.ScatterAdd, zeros, indices, updates, bad_indices_policy=bad_indices_policy)


def _change_rows(op: type[scatter.Scatter], x: Tensor, numbers: Tensor, updates: Tensor) -> Tensor:
    """A row's number is taken modulo the number of rows."""
    return apply(op, x, updates, tf.expand_dims(numbers % stacking.size_along(x, 0), -1))


same_as(
    InplaceAdd=functools.partial(_change_rows, scatter.ScatterAdd),
    InplaceSub=functools.partial(_change_rows, scatter.ScatterSubtract),
    InplaceUpdate=functools.partial(_change_rows, scatter.ScatterUpdate),
)


@entry("DynamicPartition")
def partition(data: Tensor, groups: Tensor, *, num_partitions: int) -> list[Tensor]:
    return tf.dynamic_partition(data, groups, num_partitions)


@entry("Unique")
def unique(x: Tensor, *, out_idx: DType) -> Sequence[Tensor]:
    return tf.unique(x, out_idx)


@entry("UniqueWithCounts")
def unique_with_counts(x: Tensor, *, out_idx: DType) -> Sequence[Tensor]:
    return tf.unique_with_counts(x, out_idx)


@entry("UniqueV2")
def unique_slices(x: Tensor, axis: Tensor, *, out_idx: DType) -> Sequence[Tensor]:
    return unique_slices_with_counts(x, axis, out_idx=out_idx)[:2]


@entry("UniqueWithCountsV2")
def unique_slices_with_counts(x: Tensor, axis: Tensor, *, out_idx: DType) -> Sequence[Tensor]:
    """The distinct slices along one axis in order of appearance, which of them each slice is, and their counts."""
    if not isinstance(axes := known(axis), list) or len(axes) > 1:
        raise invalid(f"`axis` must be a list of one axis or of none, but is {axes}.")
    if not axes:
        return tf.unique_with_counts(x, out_idx)
    along = shapes.normalise_axis(axes[0], rank(x))
    count, others = tf.shape(x)[along], [each for each in range(rank(x)) if each != along]
    width = tf.reduce_prod(tf.gather(tf.shape(x), others))
    columns = tf.reshape(tf.transpose(x, [*others, along]), [width, count])

    def refine(groups: Tensor, column: Tensor) -> Tensor:
        pairs = groups * tf.cast(count, tf.int64) + tf.unique(column, tf.int64)[1]
        return tf.unique(pairs, tf.int64)[1]

    _, index, counts = tf.unique_with_counts(tf.foldl(refine, columns, tf.zeros([count], tf.int64)), out_idx)
    first = tf.math.unsorted_segment_min(tf.range(count), index, tf.size(counts))
    return tf.gather(x, first, axis=along), index, counts


@entry("ListDiff")
def difference(x: Tensor, y: Tensor, *, out_idx: DType) -> Sequence[Tensor]:
    """The elements of `x` that `y` lacks, and their places."""
    numbers = tf.unique(tf.concat([y, x], 0)).idx[tf.size(y) :]
    places = tf.where(numbers >= tf.size(tf.unique(y).y))[:, 0]
    return tf.gather(x, places), tf.cast(places, out_idx)
