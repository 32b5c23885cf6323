"""The metrics of a binary classifier, made of its counts of true and false positives and negatives."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.v1.training.metrics.streaming import COLLECTIONS, USUAL, Streaming, metric, total, weights_for
from tenfold._src.v1.training.weights import without_last_unit_axes

_TP, _FN, _TN, _FP = "true_positives", "false_negatives", "true_negatives", "false_positives"
# The label and the prediction that each counts.
_OUTCOMES = {_TP: (True, True), _FN: (True, False), _TN: (False, False), _FP: (False, True)}
_EPSILON = 1e-7


def _counts(labels: Any, predictions: Any, weights: Any, outcomes: Sequence[str], thresholds: Any = None) -> Any:
    """By each variable's name, a count or, with `thresholds`, a vector of them."""
    predictions, labels, weights = without_last_unit_axes(predictions, labels, weights)
    predictions.shape.assert_is_compatible_with(labels.shape)
    labels, weights = (tf.reshape(each, [-1]) for each in (tf.cast(labels, tf.bool), weights_for(labels, weights)))
    scores = tf.reshape(tf.cast(predictions, tf.bool if thresholds is None else tf.float32), [-1])
    if thresholds is None:
        checks, chosen = [], scores
    else:
        checks = [tf.Assert(tf.reduce_all((scores >= 0) & (scores <= 1)), ["predictions must be in [0, 1]"])]
        chosen = scores > tf.constant(thresholds, tf.float32)[:, None]
    counts = {}
    with tf.control_dependencies([each for each in checks if each is not None]):
        for name in outcomes:
            label, prediction = _OUTCOMES[name]
            counted = weights * tf.cast(tf.equal(labels, label) & tf.equal(chosen, prediction), tf.float32)
            counts[name] = total(counted) if thresholds is None else tf.reduce_sum(counted, 1)
    return counts


def _outcome(name: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
    def plain(labels: Any, predictions: Any, weights: Any) -> Streaming:
        return Streaming({"count": _counts(labels, predictions, weights, [name])[name]}, tf.identity)

    def at_thresholds(labels: Any, predictions: Any, thresholds: Any, weights: Any) -> Streaming:
        return Streaming(_counts(labels, predictions, weights, [name], thresholds), tf.identity)

    plain.__name__, plain.__doc__ = name, f"The total weight of the {name.replace('_', ' ')}."
    at_thresholds.__name__, at_thresholds.__doc__ = f"{name}_at_thresholds", f"`{name}` for each threshold."
    return (
        metric(f"labels predictions {USUAL}")(plain),
        metric(f"labels predictions thresholds {USUAL}", name)(at_thresholds),
    )


true_positives, true_positives_at_thresholds = _outcome(_TP)
false_negatives, false_negatives_at_thresholds = _outcome(_FN)
true_negatives, true_negatives_at_thresholds = _outcome(_TN)
false_positives, false_positives_at_thresholds = _outcome(_FP)


def _share_of_hits(labels: Any, predictions: Any, weights: Any, misses: str) -> Streaming:
    counts = _counts(labels, predictions, weights, [_TP, misses])
    sums = {f"{name}/count": each for name, each in counts.items()}
    return Streaming(sums, lambda hits, others: tf.math.divide_no_nan(hits, hits + others))


def _share(part: Tensor, rest: Tensor) -> Tensor:
    return part / (part + rest + _EPSILON)


@metric(f"labels predictions {USUAL}")
def precision(labels: Any, predictions: Any, weights: Any) -> Streaming:
    """The share of the positive predictions that are right."""
    return _share_of_hits(labels, predictions, weights, _FP)


@metric(f"labels predictions {USUAL}")
def recall(labels: Any, predictions: Any, weights: Any) -> Streaming:
    """The share of the positive labels that are predicted."""
    return _share_of_hits(labels, predictions, weights, _FN)


@metric(f"labels predictions thresholds {USUAL}")
def precision_at_thresholds(labels: Any, predictions: Any, thresholds: Any, weights: Any) -> Streaming:
    """The precision of taking the scores above each threshold as positive."""
    return Streaming(_counts(labels, predictions, weights, [_TP, _FP], thresholds), _share)


@metric(f"labels predictions thresholds {USUAL}")
def recall_at_thresholds(labels: Any, predictions: Any, thresholds: Any, weights: Any) -> Streaming:
    """The recall of taking the scores above each threshold as positive."""
    return Streaming(_counts(labels, predictions, weights, [_TP, _FN], thresholds), _share)


def _spread(count: int, inner: Any = None, last: float = 1 + _EPSILON) -> list[float]:
    return [-_EPSILON, *(sorted(inner) if inner is not None else (i / (count - 1) for i in range(1, count - 1))), last]


_HEIGHTS = {
    "trapezoidal": lambda left, right: (left + right) / 2,
    "careful_interpolation": lambda left, right: (left + right) / 2,
    "minoring": tf.minimum,
    "majoring": tf.maximum,
}


@metric(
    f"labels predictions weights=None num_thresholds=200 {COLLECTIONS} curve='ROC' name=None "
    "summation_method='trapezoidal' thresholds=None"
)
def auc(
    labels: Any,
    predictions: Any,
    weights: Any,
    num_thresholds: int,
    curve: str,
    summation_method: str,
    thresholds: Any = None,
) -> Streaming:
    """The area under the curve "ROC", or "PR" of precision against recall, from its points at some thresholds."""
    if curve not in ("ROC", "PR"):
        raise ValueError(f"`curve` must be 'ROC' or 'PR', but is {curve!r}.")
    if summation_method not in _HEIGHTS:
        raise ValueError(f"`summation_method` must be one of {list(_HEIGHTS)}, but is {summation_method!r}.")

    def area(tp: Tensor, fn: Tensor, tn: Tensor, fp: Tensor) -> Tensor:
        if curve == "PR" and summation_method == "careful_interpolation":
            return _interpolated_area(tp, fp, fn)
        small = 1e-6
        found = (tp + small) / (tp + fn + small)
        x, y = (fp / (fp + tn + small), found) if curve == "ROC" else (found, (tp + small) / (tp + fp + small))
        return tf.reduce_sum((x[:-1] - x[1:]) * _HEIGHTS[summation_method](y[:-1], y[1:]))

    return Streaming(_counts(labels, predictions, weights, list(_OUTCOMES), _spread(num_thresholds, thresholds)), area)


def _interpolated_area(tp: Tensor, fp: Tensor, fn: Tensor) -> Tensor:
    """Davis and Goadrich's area, for which the counts and not the precision change linearly between thresholds."""
    gained, chosen = tp[:-1] - tp[1:], tp + fp
    slope = tf.math.divide_no_nan(gained, chosen[:-1] - chosen[1:])
    ratio = tf.where((chosen[:-1] > 0) & (chosen[1:] > 0), tf.math.divide_no_nan(chosen[:-1], chosen[1:]), 1.0)
    integral = slope * (gained + (tp[1:] - slope * chosen[1:]) * tf.math.log(ratio))
    return tf.reduce_sum(tf.math.divide_no_nan(integral, tp[1:] + fn[1:]))


def _require_a_share(value: float, name: str) -> None:
    if not 0 <= value <= 1:
        raise ValueError(f"`{name}` must be in the range [0, 1], but is {value}.")


@metric(f"labels predictions specificity weights=None num_thresholds=200 {COLLECTIONS} name=None")
def sensitivity_at_specificity(
    labels: Any, predictions: Any, specificity: float, weights: Any, num_thresholds: int
) -> Streaming:
    """The sensitivity at the first threshold whose specificity is nearest to the one given."""
    _require_a_share(specificity, "specificity")
    return Streaming(
        _counts(labels, predictions, weights, list(_OUTCOMES), _spread(num_thresholds)),
        lambda tp, fn, tn, fp: tf.gather(_share(tp, fn), tf.argmin(tf.abs(_share(tn, fp) - specificity))),
    )


@metric(f"labels predictions sensitivity weights=None num_thresholds=200 {COLLECTIONS} name=None")
def specificity_at_sensitivity(
    labels: Any, predictions: Any, sensitivity: float, weights: Any, num_thresholds: int
) -> Streaming:
    """The specificity at the last threshold whose sensitivity is nearest to the one given."""
    _require_a_share(sensitivity, "sensitivity")
    return Streaming(
        _counts(labels, predictions, weights, list(_OUTCOMES), _spread(num_thresholds, last=1 - _EPSILON)),
        lambda tp, fn, tn, fp: tf.gather(_share(tn, fp)[::-1], tf.argmin(tf.abs(_share(tp, fn) - sensitivity)[::-1])),
    )
