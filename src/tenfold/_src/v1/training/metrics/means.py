"""The metrics that are weighted means."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.v1.training.metrics.streaming import USUAL, Streaming, metric, total, weights_for
from tenfold._src.v1.training.weights import without_last_unit_axes


def _mean(values: Any, weights: Any) -> Streaming:
    values, _, weights = without_last_unit_axes(tf.cast(values, tf.float32), None, weights)
    weights = weights_for(values, weights)
    return Streaming({"total": total(values * weights), "count": total(weights)}, tf.math.divide_no_nan)


def _matched(labels: Any, predictions: Any) -> tuple[Tensor, Tensor]:
    predictions, labels, _ = without_last_unit_axes(predictions, labels, None)
    predictions.shape.assert_is_compatible_with(labels.shape)
    return labels, predictions


@metric(f"values {USUAL}")
def mean(values: Any, weights: Any) -> Streaming:
    """The weighted mean of all the values."""
    return _mean(values, weights)


@metric(f"values {USUAL}", "mean")
def mean_tensor(values: Any, weights: Any) -> Streaming:
    """The weighted mean of each element, over the batches."""
    values, _, weights = without_last_unit_axes(tf.cast(values, tf.float32), None, weights)
    weights = tf.ensure_shape(weights_for(values, weights), values.shape)
    return Streaming({"total_tensor": values * weights, "count_tensor": weights}, tf.math.divide_no_nan)


@metric(f"values threshold {USUAL}", "percentage_below_threshold")
def percentage_below(values: Any, threshold: Any, weights: Any) -> Streaming:
    """The share of the values that are less than `threshold`, between 0 and 1."""
    return _mean(tf.less(values, threshold), weights)


@metric(f"labels predictions {USUAL}")
def accuracy(labels: Any, predictions: Any, weights: Any) -> Streaming:
    """The share of the predictions that equal their labels."""
    labels, predictions = _matched(labels, predictions)
    return _mean(tf.equal(labels, tf.cast(predictions, labels.dtype)), weights)


@metric(f"labels predictions {USUAL}")
def mean_absolute_error(labels: Any, predictions: Any, weights: Any) -> Streaming:
    """The mean of `|predictions - labels|`."""
    return _mean(tf.abs(tf.subtract(*without_last_unit_axes(predictions, labels, None)[:2])), weights)


def _squared_errors(labels: Any, predictions: Any, weights: Any) -> Streaming:
    return _mean(tf.math.squared_difference(*without_last_unit_axes(predictions, labels, None)[:2]), weights)


@metric(f"labels predictions {USUAL}")
def mean_squared_error(labels: Any, predictions: Any, weights: Any) -> Streaming:
    """The mean of `(predictions - labels) ** 2`."""
    return _squared_errors(labels, predictions, weights)


@metric(f"labels predictions {USUAL}")
def root_mean_squared_error(labels: Any, predictions: Any, weights: Any) -> Streaming:
    """The root of the mean of `(predictions - labels) ** 2`."""
    sums = _squared_errors(labels, predictions, weights).sums
    return Streaming(sums, lambda squares, count: tf.sqrt(tf.math.divide_no_nan(squares, count)))


@metric(f"labels predictions normalizer {USUAL}")
def mean_relative_error(labels: Any, predictions: Any, normalizer: Any, weights: Any) -> Streaming:
    """The mean of `|predictions - labels| / normalizer`, which counts as 0 where `normalizer` is."""
    labels, predictions = _matched(labels, predictions)
    normalizer, errors = _matched(normalizer, tf.abs(labels - predictions))
    return _mean(tf.math.divide_no_nan(errors, normalizer), weights)


@metric(f"labels predictions dim {USUAL}")
def mean_cosine_distance(labels: Any, predictions: Any, dim: int, weights: Any) -> Streaming:
    """One minus the mean inner product along `dim`, of vectors that have unit length already."""
    sums = _mean(tf.reduce_sum(tf.multiply(*_matched(labels, predictions)), dim, keepdims=True), weights).sums
    return Streaming(sums, lambda products, count: 1 - tf.math.divide_no_nan(products, count))


def _flat_classes(labels: Any, predictions: Any, weights: Any, dtype: Any) -> list[Tensor]:
    labels, predictions = (tf.reshape(tf.cast(each, tf.int64), [-1]) for each in (labels, predictions))
    predictions.shape.assert_is_compatible_with(labels.shape)
    flat = tf.reshape(tf.cast(1 if weights is None else weights, dtype), [-1])
    return [labels, predictions, weights_for(labels, flat, dtype)]


@metric(f"labels predictions num_classes {USUAL}")
def mean_iou(labels: Any, predictions: Any, num_classes: int, weights: Any) -> Streaming:
    """The mean, over the classes that occur, of intersection over union. The update gives the confusion matrix."""
    labels, predictions, weights = _flat_classes(labels, predictions, weights, tf.float64)
    counts = tf.math.confusion_matrix(labels, predictions, num_classes, weights, tf.float64)

    def value(counts: Tensor) -> Tensor:
        counts = tf.cast(counts, tf.float32)
        both = tf.linalg.diag_part(counts)
        either = tf.reduce_sum(counts, 0) + tf.reduce_sum(counts, 1) - both
        ratios = tf.math.divide_no_nan(both, either)
        return tf.math.divide_no_nan(tf.reduce_sum(ratios), tf.math.count_nonzero(either, dtype=tf.float32))

    return Streaming({"total_confusion_matrix": tf.ensure_shape(counts, [num_classes] * 2)}, value, tf.identity)


@metric(f"labels predictions num_classes {USUAL}", "mean_accuracy")
def mean_per_class_accuracy(labels: Any, predictions: Any, num_classes: int, weights: Any) -> Streaming:
    """The mean of the classes' accuracies. The update gives each of those."""
    labels, predictions, weights = _flat_classes(labels, predictions, weights, tf.float32)
    right = weights * tf.cast(tf.equal(labels, predictions), tf.float32)
    sums = {"total": weights, "count": right}
    return Streaming(
        {name: tf.math.unsorted_segment_sum(each, labels, num_classes) for name, each in sums.items()},
        lambda seen, hits: tf.reduce_mean(tf.math.divide_no_nan(hits, seen)),
        lambda seen, hits: tf.math.divide_no_nan(hits, seen),
    )
