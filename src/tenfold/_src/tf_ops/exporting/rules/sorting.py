"""Sorting and searching. TensorFlow's ops for them work on the last axis, or on the rows of a matrix."""

from __future__ import annotations

import math

import numpy as np

import tenfold as tf
from tenfold._src.core import dtypes
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.tf_ops.exporting.table import raw, rule


def _swap_order(rank: Tensor | int, axis: int) -> Tensor:
    axes = tf.range(rank)
    return tf.where(tf.equal(axes, axis % rank), rank - 1, tf.where(tf.equal(axes, rank - 1), axis % rank, axes))


def _swapped(x: Tensor, axis: int) -> Tensor:
    """`x` with this axis and its last exchanged."""
    if axis == -1 or axis + 1 == x.ndim:
        return x
    order = _swap_order(x.ndim or tf.rank(x), axis)
    return tf.transpose(x, order) if x.ndim else raw.Transpose(x, order)


def _as_rows(x: Tensor) -> Tensor:
    sizes = tf.shape(x)
    return x if x.ndim == 2 else tf.reshape(x, [tf.reduce_prod(sizes[:-1]), sizes[-1]])


def _comparable(x: Tensor) -> Tensor:
    """NaN is the largest here, and upsets TensorFlow's order. It takes the place of infinity, which moves down."""
    if not x.dtype.is_floating:
        return x
    is_nan = tf.not_equal(x, x)
    ceiling = tf.where(tf.reduce_any(is_nan), tf.constant(x.dtype.max, x.dtype), math.inf)
    return tf.where(is_nan, math.inf, tf.minimum(x, ceiling))


@rule("TopIndices")
def top_indices(x: Tensor, count: Tensor) -> Tensor:
    return raw.TopKV2(_comparable(x), tf.cast(count, dtypes.int32))[1]


@rule("ArgSort")
def argsort(x: Tensor, *, axis: int, descending: bool) -> Tensor:
    keys = _comparable(_swapped(x, axis))
    if not descending:
        keys = -keys if x.dtype.is_floating else (x.dtype.max if x.dtype.is_unsigned else -1) - keys
    order = raw.TopKV2(keys, tf.shape(keys)[-1])[1]
    order.set_shape(keys.shape)
    return _swapped(order, axis)


@rule("Pick")
def pick(x: Tensor, positions: Tensor, *, axis: int) -> Tensor:
    x, positions = _swapped(x, axis), _swapped(positions, axis)
    if rank := x.ndim or positions.ndim:
        found = raw.GatherV2(x, positions, rank - 1, batch_dims=rank - 1)
        found.set_shape(positions.shape)
    else:
        found = tf.reshape(raw.GatherV2(_as_rows(x), _as_rows(positions), 1, batch_dims=1), tf.shape(positions))
    return _swapped(found, axis)


@rule("Unpick")
def unpick(values: Tensor, positions: Tensor, sizes: Tensor, *, axis: int) -> Tensor:
    sizes = tf.gather(sizes, _swap_order(tf.size(sizes), axis))
    values, positions = (_as_rows(_swapped(each, axis)) for each in (values, positions))
    places = tf.cast(positions, sizes.dtype) + tf.range(tf.shape(positions, sizes.dtype)[0])[:, None] * sizes[-1]
    return _swapped(tf.reshape(tf.math.unsorted_segment_sum(values, places, tf.reduce_prod(sizes)), sizes), axis)


@rule("SearchSorted")
def search(edges: Tensor, values: Tensor, *, side: str, dtype: DType) -> Tensor:
    fixed = edges.operand.value
    is_fixed = fixed is not None and fixed.ndim == 1 and fixed.dtype == np.float32 and (fixed[:-1] <= fixed[1:]).all()
    if is_fixed and side == "right":
        # Converters know this op, and not the general one.
        return tf.cast(raw.Bucketize(values, boundaries=tuple(fixed.tolist())), dtype)
    find = raw.LowerBound if side == "left" else raw.UpperBound
    return tf.reshape(find(_as_rows(edges), _as_rows(values), out_type=dtype), tf.shape(values))


@rule("InTopK")
def in_top_k(scores: Tensor, targets: Tensor, k: Tensor) -> Tensor:
    if scores.dtype is dtypes.float64:
        # TensorFlow's op takes float32, in which close scores would tie. Only their order about the target's matters.
        is_target = tf.equal(tf.range(tf.shape(scores, targets.dtype)[1]), targets[:, None])
        own = tf.reduce_sum(tf.where(is_target, scores, 0), 1, keepdims=True)
        scores = tf.where(tf.math.is_finite(scores), tf.cast(scores > own, dtypes.float32), math.nan)
    return raw.InTopKV2(tf.cast(scores, dtypes.float32), targets, tf.cast(k, targets.dtype))


@rule("InvertPermutation")
def invert_permutation(x: Tensor) -> Tensor:
    return raw.InvertPermutation(x)
