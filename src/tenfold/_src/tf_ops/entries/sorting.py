"""The largest elements, and searches in sorted ones."""

from __future__ import annotations

from collections.abc import Sequence

import tenfold as tf
from tenfold._src.core import dtypes, errors
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.tf_ops.table import entry, rank, same_as

same_as(InvertPermutation=tf.math.invert_permutation)


@entry("TopKV2")
def top_k(x: Tensor, k: Tensor, *, index_type: DType) -> Sequence[Tensor]:
    return tf.math.top_k(x, k, index_type=index_type)


@entry("ApproxTopK")
def approximate_top_k(
    x: Tensor, *, k: int, reduction_dimension: int, is_max_k: bool, aggregate_to_topk: bool
) -> Sequence[Tensor]:
    if not aggregate_to_topk:
        raise errors.UnimplementedError(None, None, "ApproxTopK is supported only with `aggregate_to_topk`.")
    rank(x)
    find = tf.math.approx_max_k if is_max_k else tf.math.approx_min_k
    return find(x, k, reduction_dimension)


@entry("NthElement")
def nth_element(x: Tensor, n: Tensor, *, reverse: bool) -> Tensor:
    value = tf.math.top_k(tf.stop_gradient(x), n + 1 if reverse else tf.shape(x)[-1] - n).values[..., -1:]
    if not x.dtype.is_floating:
        return value[..., 0]
    # The elements that tie share the gradient.
    ties = tf.equal(x, value) & tf.math.is_finite(x)
    change = tf.reduce_sum(tf.where(ties, x - tf.stop_gradient(x), 0), -1)
    return value[..., 0] + tf.math.divide_no_nan(change, tf.math.count_nonzero(ties, -1, dtype=x.dtype))


@entry("InTopK")
def in_top_k(predictions: Tensor, targets: Tensor, *, k: int) -> Tensor:
    return tf.math.in_top_k(targets, predictions, k)


@entry("InTopKV2")
def in_top_k_v2(predictions: Tensor, targets: Tensor, k: Tensor) -> Tensor:
    return tf.math.in_top_k(targets, predictions, k)


@entry("LowerBound")
def lower_bound(edges: Tensor, values: Tensor, *, out_type: DType) -> Tensor:
    return tf.searchsorted(edges, values, "left", out_type)


@entry("UpperBound")
def upper_bound(edges: Tensor, values: Tensor, *, out_type: DType) -> Tensor:
    return tf.searchsorted(edges, values, "right", out_type)


@entry("Bucketize")
def bucketize(values: Tensor, *, boundaries: Sequence[float]) -> Tensor:
    if list(boundaries) != sorted(boundaries):
        raise errors.invalid(f"The boundaries must be in order, but got {list(boundaries)}.")
    common = dtypes.float64 if values.dtype is dtypes.float64 else dtypes.float32
    edges = tf.cast(tf.constant(boundaries, dtypes.float32), common)
    return tf.reshape(tf.searchsorted(edges, tf.reshape(tf.cast(values, common), [-1]), "right"), tf.shape(values))
