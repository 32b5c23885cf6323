"""The metrics of the `k` classes that are ranked highest, against a set of labels for each example."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.v1.training.metrics.streaming import USUAL, Streaming, metric, total, weights_for


def _padded(labels: Any, chosen: Tensor) -> tuple[Tensor, Tensor]:
    """The labels along a last axis, and which of them are not padding."""
    if isinstance(labels, tf.SparseTensor):
        values = tf.sparse.to_dense(tf.cast(labels, tf.int64))
        is_label = tf.sparse.to_dense(labels.with_values(tf.ones_like(labels.values, tf.bool)))
    else:
        values = tf.cast(labels, tf.int64)
        is_label = tf.ones_like(values, tf.bool)
    shape = tf.concat([tf.shape(chosen)[:-1], [-1]], 0)
    return tf.reshape(values, shape), tf.reshape(is_label, shape)


def _same(one: Tensor, other: Tensor) -> Tensor:
    return tf.equal(one[..., None], other[..., None, :])


def _is_first(values: Tensor, is_present: Tensor) -> Tensor:
    places = tf.range(tf.shape(values)[-1])
    earlier = _same(values, values) & (places[:, None] > places) & is_present[..., None, :]
    return is_present & ~tf.reduce_any(earlier, -1)


def _weighted(counted: Tensor, weights: Any) -> Tensor:
    each = tf.reduce_sum(tf.cast(counted, tf.float64), -1)
    return total(each * weights_for(each, weights, tf.float64))


def _hits_and(misses: str, labels: Any, chosen: Any, weights: Any, k: Any, class_id: int | None) -> Streaming:
    chosen = tf.cast(chosen, tf.int64)
    labels, is_label = _padded(labels, chosen)
    is_label, is_chosen = _is_first(labels, is_label), _is_first(chosen, tf.ones_like(chosen, tf.bool))
    if class_id is not None:
        is_label, is_chosen = is_label & tf.equal(labels, class_id), is_chosen & tf.equal(chosen, class_id)
    hits = _weighted(is_label & tf.reduce_any(_same(labels, chosen), -1), weights)
    others = _weighted(is_chosen if misses == "false_positive" else is_label, weights) - hits
    suffix = f"_at_{'k' if k is None else k}" + ("" if class_id is None else f"_class{class_id}")
    return Streaming({f"true_positive{suffix}": hits, misses + suffix: others}, lambda hits, rest: hits / (hits + rest))


@metric(f"labels predictions k class_id=None {USUAL}", "precision_at_{k}")
def precision_at_k(labels: Any, predictions: Any, k: int, weights: Any, class_id: int | None = None) -> Streaming:
    """The share of the `k` highest classes that are labels. With `class_id`, only that class counts."""
    return _hits_and("false_positive", labels, tf.math.top_k(predictions, k).indices, weights, k, class_id)


@metric(f"labels predictions k class_id=None {USUAL}", "recall_at_{k}")
def recall_at_k(labels: Any, predictions: Any, k: int, weights: Any, class_id: int | None = None) -> Streaming:
    """The share of the labels that are among the `k` highest classes. With `class_id`, only that class counts."""
    return _hits_and("false_negative", labels, tf.math.top_k(predictions, k).indices, weights, k, class_id)


@metric(f"labels predictions_idx k=None class_id=None {USUAL}", "precision_at_k")
def precision_at_top_k(
    labels: Any, predictions_idx: Any, weights: Any, k: Any = None, class_id: Any = None
) -> Streaming:
    """`precision_at_k`, given the highest classes."""
    return _hits_and("false_positive", labels, predictions_idx, weights, k, class_id)


@metric(f"labels predictions_idx k=None class_id=None {USUAL}", "recall_at_k")
def recall_at_top_k(labels: Any, predictions_idx: Any, weights: Any, k: Any = None, class_id: Any = None) -> Streaming:
    """`recall_at_k`, given the highest classes."""
    return _hits_and("false_negative", labels, predictions_idx, weights, k, class_id)


@metric(f"labels predictions k {USUAL}", "average_precision_at_{k}")
def average_precision_at_k(labels: Any, predictions: Any, k: int, weights: Any) -> Streaming:
    """The mean over the examples of the precision at each of the first `k` ranks that holds a label."""
    if k < 1:
        raise ValueError(f"`k` must be at least 1, but is {k}.")
    chosen = tf.cast(tf.math.top_k(predictions, k).indices, tf.int64)
    labels, is_label = _padded(labels, chosen)
    is_label &= (labels >= 0) & (labels < tf.shape(predictions, tf.int64)[-1])
    hits = tf.cast(tf.reduce_any(_same(chosen, labels) & is_label[..., None, :], -1), tf.float64)
    precisions = hits * tf.cumsum(hits, -1) / tf.range(1, k + 1, dtype=tf.float64)
    each = tf.reduce_sum(precisions, -1) / tf.minimum(tf.reduce_sum(tf.cast(is_label, tf.float64), -1), k)
    weights = weights_for(each, weights, tf.float64)
    return Streaming({"max": total(weights), "total": total(each * weights)}, lambda most, found: found / most)


sparse_average_precision_at_k = average_precision_at_k
sparse_precision_at_k = precision_at_k
