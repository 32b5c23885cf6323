"""Reading, writing and grouping the slices of a tensor that indices or a mask select."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import rows
from tenfold._src.ops.control.failing import fail_unless
from tenfold._src.tf_ops.exporting.sizes import added, from_front, is_zeros, joined
from tenfold._src.tf_ops.exporting.table import NoForm, raw, rule
from tenfold._src.tf_ops.table import rank


@rule("Gather")
def gather(params: Tensor, indices: Tensor, *, axis: int, batch_dims: int) -> Any:
    axis = axis if params.dims is None else from_front(axis, params)
    return raw.GatherV2(params, indices, axis, batch_dims=from_front(batch_dims, indices))


@rule("GatherAdd")
def gather_add(target: Tensor, values: Tensor, indices: Tensor, *, axis: int, batch_dims: int) -> Tensor:
    """The target is seen as a table with a row for each slice along the axis."""
    sizes, batch_dims = tf.shape(target), from_front(batch_dims, indices)
    along = axis if axis >= 0 else axis + tf.rank(target)
    batch, between = tf.reduce_prod(sizes[:batch_dims]), tf.reduce_prod(sizes[batch_dims:along])
    firsts = tf.reshape(tf.range(batch * between) * sizes[axis], [batch, between, 1])
    offsets = tf.reshape(tf.cast(indices, tf.int32), [batch, 1, tf.reduce_prod(tf.shape(indices)[batch_dims:])])
    numbers = tf.reshape(firsts + offsets, [-1])
    table = tf.reshape(values, [tf.size(numbers), tf.reduce_prod(sizes[along + 1 :])])
    return added(target, tf.reshape(raw.UnsortedSegmentSum(table, numbers, batch * between * sizes[axis]), sizes))


def _coordinates(whole: Tensor, indices: Tensor, batch_dims: int, skip: str | None) -> tuple[Tensor, Tensor | None]:
    """A matrix of full coordinates into `whole`. If some are skipped, also the places of the others among them all."""
    sizes, depth = tf.shape(whole, indices.dtype), tf.shape(indices)[-1]
    count = tf.reduce_prod(tf.shape(indices)[:-1])
    listed = tf.reshape(indices, [count, depth])
    places = tf.range(tf.cast(count, indices.dtype))
    for axis in reversed(range(batch_dims)):
        stride = tf.reduce_prod(tf.shape(indices, indices.dtype)[axis + 1 : -1])
        listed = tf.concat([tf.expand_dims(places // stride % sizes[axis], 1), listed], 1)
    if skip is None:
        return listed, None
    fits = listed >= 0
    if skip == rows.OUT_OF_RANGE:
        fits &= listed < sizes[: batch_dims + depth]
    kept = tf.where(tf.reduce_all(fits, 1))
    return raw.GatherNd(listed, kept), kept


def _slice_shape(whole: Tensor, indices: Tensor, batch_dims: int) -> Tensor:
    return tf.shape(whole)[batch_dims + tf.shape(indices)[-1] :]


@rule("GatherNd")
def gather_nd(params: Tensor, indices: Tensor, *, batch_dims: int = 0, skip: str | None = None) -> Any:
    # TensorFlow cannot differentiate the reading of one element by a vector of coordinates.
    if not batch_dims and skip is None and indices.ndim != 1:
        return raw.GatherNd(params, indices)
    listed, kept = _coordinates(params, indices, batch_dims, skip)
    found, places, each = (
        raw.GatherNd(params, listed),
        tf.shape(indices)[:-1],
        _slice_shape(params, indices, batch_dims),
    )
    if kept is not None:
        found = raw.ScatterNd(kept, found, tf.cast(joined([tf.reduce_prod(places)], each), tf.int64))
    return tf.reshape(found, joined(places, each))


def _scatter(
    name: str, target: Tensor, updates: Tensor, indices: Tensor, *, batch_dims: int = 0, skip: str | None = None
) -> Any:
    if batch_dims or skip is not None or indices.ndim in (None, 1):
        count = tf.reduce_prod(tf.shape(indices)[:-1])
        updates = tf.reshape(updates, joined([count], _slice_shape(target, indices, batch_dims)))
        indices, kept = _coordinates(target, indices, batch_dims, skip)
        updates = updates if kept is None else raw.GatherNd(updates, kept)
    if updates.dims is not None and 0 in updates.dims:
        return target
    if name == "TensorScatterAdd" and is_zeros(target):
        return raw.ScatterNd(indices, updates, tf.shape(target, indices.dtype))
    return getattr(raw, name)(target, indices, updates)


for _ours, _theirs in {"Add": "Add", "Max": "Max", "Min": "Min", "Subtract": "Sub", "Update": "Update"}.items():
    rule(f"Scatter{_ours}")(functools.partial(_scatter, f"TensorScatter{_theirs}"))


@rule("ScatterMultiply", "ScatterDivide")
def scatter_product(*inputs: Tensor, **attrs: Any) -> Tensor:
    raise NoForm("on anything but the rows of a variable")


@rule("GatherShards")
def gather_shards(*inputs: Tensor) -> Tensor:
    """Each index goes to its shard, so that the whole table is never built."""
    *shards, indices = inputs
    flat = tf.reshape(indices, [-1])
    starts = list(itertools.accumulate((tf.shape(each, flat.dtype)[0] for each in shards[:-1]), initial=0))
    homes = sum((tf.cast(flat >= start, tf.int32) for start in starts[1:]), tf.zeros_like(flat, tf.int32))
    numbers, places = (tf.dynamic_partition(each, homes, len(shards)) for each in (flat, tf.range(tf.size(flat))))
    found = [tf.gather(shard, own - start) for shard, own, start in zip(shards, numbers, starts, strict=True)]
    return tf.reshape(raw.DynamicStitch(places, found), joined(tf.shape(indices), tf.shape(shards[0])[1:]))


@rule("TruePlaces")
def true_places(mask: Tensor) -> Any:
    return raw.Where(mask if mask.dtype is tf.bool else tf.not_equal(mask, 0))


def _selected(mask: Tensor) -> Tensor:
    return tf.squeeze(tf.where(mask if mask.ndim == 1 else tf.reshape(mask, [-1])), 1)


@rule("BooleanMask")
def boolean_mask(x: Tensor, mask: Tensor, *, axis: int) -> Tensor:
    sizes, start = tf.shape(x), axis if axis >= 0 else axis + tf.rank(x)
    stop = start + tf.rank(mask)
    fits = tf.reduce_all(tf.equal(sizes[start:stop], tf.shape(mask)))
    fail_unless(fits, tf.errors.InvalidArgumentError, "The shape of a mask must be that of the axes that it covers.")
    table = x if mask.ndim == 1 else tf.reshape(x, joined(sizes[:start], [tf.size(mask)], sizes[stop:]))
    return tf.gather(table, _selected(mask), axis=axis if axis >= 0 else axis + rank(mask) - 1)


@rule("Unmask")
def unmask(x: Tensor, mask: Tensor, *, axis: int) -> Tensor:
    axis = axis if axis >= 0 else axis + rank(x) - 1 + rank(mask)
    before, after = tf.shape(x)[:axis], tf.shape(x)[axis + 1 :]
    zeros = tf.zeros(joined(before, [tf.size(mask)], after), x.dtype)
    return tf.reshape(
        gather_add(zeros, x, _selected(mask), axis=axis, batch_dims=0), joined(before, tf.shape(mask), after)
    )


@rule("Distinct")
def distinct(x: Tensor, *, dtype: DType) -> Sequence[Tensor]:
    values, slots = raw.Unique(x, out_idx=dtype)
    places, count = tf.range(tf.size(x, dtype)), tf.size(values)
    return (
        raw.UnsortedSegmentMin(places, slots, count),
        slots,
        raw.UnsortedSegmentSum(tf.ones_like(places), slots, count),
    )


@rule("Partition")
def partition(data: Tensor, groups: Tensor, *, count: int) -> Any:
    return raw.DynamicPartition(data, groups, num_partitions=count)


@rule("Unpartition")
def unpartition(parts: Tensor, groups: Tensor, *, count: int) -> Tensor:
    places = tf.dynamic_partition(tf.range(tf.size(groups)), tf.reshape(groups, [-1]), count)
    return tf.reshape(raw.DynamicStitch([tf.concat(places, 0)], [parts]), joined(tf.shape(groups), tf.shape(parts)[1:]))
