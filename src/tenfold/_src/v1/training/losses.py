"""`tf.compat.v1.losses`: weighted losses, each of which joins a collection of its graph."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.v1.keys import GraphKeys
from tenfold._src.v1.spelling.signatures import with_signature
from tenfold._src.v1.training.weights import broadcast_weights, without_last_unit_axes


class Reduction:
    """What the weighted losses are summed and divided by."""

    NONE = "none"
    SUM = "weighted_sum"
    SUM_OVER_BATCH_SIZE = "weighted_sum_over_batch_size"
    MEAN = "weighted_mean"
    SUM_BY_NONZERO_WEIGHTS = SUM_OVER_NONZERO_WEIGHTS = "weighted_sum_by_nonzero_weights"

    @classmethod
    def all(cls) -> tuple[str, ...]:
        return cls.NONE, cls.SUM, cls.MEAN, cls.SUM_OVER_BATCH_SIZE, cls.SUM_OVER_NONZERO_WEIGHTS

    @classmethod
    def validate(cls, key: str) -> None:
        if key not in cls.all():
            raise ValueError(f"Invalid reduction {key!r}. It must be one of {cls.all()}.")


def add_loss(loss: Any, loss_collection: str | None = GraphKeys.LOSSES) -> None:
    """In a graph, adds `loss` to those that `get_total_loss` sums."""
    if loss_collection and not tf.executing_eagerly():
        tf.compat.v1.add_to_collection(loss_collection, loss)


def get_losses(scope: str | None = None, loss_collection: str = GraphKeys.LOSSES) -> list[Any]:
    """The losses that the graph has collected."""
    return tf.compat.v1.get_collection(loss_collection, scope)


def get_regularization_losses(scope: str | None = None) -> list[Any]:
    """The results of the variables' regularisers."""
    return get_losses(scope, GraphKeys.REGULARIZATION_LOSSES)


def get_regularization_loss(scope: str | None = None, name: str = "total_regularization_loss") -> Tensor:
    """The sum of the results of the variables' regularisers."""
    losses = get_regularization_losses(scope)
    return tf.add_n(losses, name) if losses else tf.constant(0.0)


def get_total_loss(add_regularization_losses: bool = True, name: str = "total_loss", scope: str | None = None) -> Any:
    """The sum of the losses that the graph has collected."""
    return tf.add_n(get_losses(scope) + (get_regularization_losses(scope) if add_regularization_losses else []), name)


def compute_weighted_loss(
    losses: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """Reduces `losses` times `weights`, which are a scalar or have the same rank. Dividing by zero gives zero."""
    with tf.name_scope(scope or "weighted_loss"):
        return _weighted(tf.convert_to_tensor(losses), weights, loss_collection, reduction)


def _weighted(losses: Tensor, weights: Any, loss_collection: str | None, reduction: str) -> Tensor:
    Reduction.validate(reduction)
    weights = broadcast_weights(_floats(weights), losses)
    loss = _floats(losses) * weights
    if reduction != Reduction.NONE:
        loss = tf.reduce_sum(loss)
    if reduction not in (Reduction.NONE, Reduction.SUM):
        if reduction != Reduction.MEAN:
            weights = _floats(tf.not_equal(weights, 0)) if "nonzero" in reduction else tf.ones_like(weights)
        loss = tf.math.divide_no_nan(loss, tf.reduce_sum(weights), name="value")
    add_loss(loss := tf.cast(loss, losses.dtype), loss_collection)
    return loss


def _floats(value: Any) -> Tensor:
    return tf.cast(value, tf.float32)


def _loss(parameters: str, default_scope: str = "", last: str = "") -> Callable[[Callable[..., Any]], Any]:
    """Declares a loss by its unweighted elements. The formula may also give other weights along with them."""

    def declare(formula: Callable[..., Any]) -> Callable[..., Any]:
        def loss(reduction: str, loss_collection: str | None, scope: str | None = None, **given: Any) -> Tensor:
            for name in parameters.split()[:2]:
                if given[name] is None:
                    raise ValueError(f"Argument `{name}` must not be None.")
            with tf.name_scope(scope or default_scope or formula.__name__):
                weights = given["weights"] if "weights" in formula.__code__.co_varnames else given.pop("weights")
                found = formula(**given)
                losses, weights = found if isinstance(found, tuple) else (found, weights)
                return _weighted(losses, weights, loss_collection, reduction)

        written = f"{parameters} scope=None loss_collection='losses' reduction='weighted_sum_by_nonzero_weights' {last}"
        return with_signature(loss, formula.__name__, written, formula.__doc__)

    return declare


def _alike(labels: Any, predictions: Any, dtype: Any = tf.float32) -> tuple[Tensor, Tensor]:
    labels, predictions = tf.cast(labels, dtype), tf.cast(predictions, dtype)
    predictions.shape.assert_is_compatible_with(labels.shape)
    return labels, predictions


@_loss("labels predictions weights=1.0")
def absolute_difference(labels: Any, predictions: Any) -> Tensor:
    """The weighted mean of `|predictions - labels|`."""
    return tf.abs(tf.subtract(*_alike(labels, predictions)))


@_loss("labels predictions weights=1.0")
def mean_squared_error(labels: Any, predictions: Any) -> Tensor:
    """The weighted mean of `(predictions - labels) ** 2`."""
    return tf.math.squared_difference(*_alike(labels, predictions))


@_loss("labels predictions axis=None weights=1.0", "cosine_distance_loss", "dim>axis=None")
def cosine_distance(labels: Any, predictions: Any, axis: int | None = None) -> Tensor:
    """One minus the inner product along `axis`, of vectors that have unit length already."""
    if axis is None:
        raise ValueError("You must specify argument `axis`.")
    return 1 - tf.reduce_sum(tf.multiply(*_alike(labels, predictions)), axis, keepdims=True)


@_loss("labels logits weights=1.0")
def hinge_loss(labels: Any, logits: Any) -> Tensor:
    """The hinge loss, for labels that are 0 or 1."""
    labels, logits = _alike(labels, logits)
    return tf.nn.relu(1 - (2 * labels - 1) * logits)


@_loss("labels predictions weights=1.0 delta=1.0")
def huber_loss(labels: Any, predictions: Any, delta: Any) -> Tensor:
    """Half the squared error up to an error of `delta`, and linear beyond."""
    error = tf.abs(tf.subtract(*_alike(labels, predictions)))
    near = tf.minimum(error, delta)
    return 0.5 * near * near + delta * (error - near)


@_loss("labels predictions weights=1.0 epsilon=1e-07")
def log_loss(labels: Any, predictions: Any, epsilon: Any) -> Tensor:
    """The binary cross-entropy of probabilities."""
    labels, predictions = _alike(labels, predictions)
    return -labels * tf.math.log(predictions + epsilon) - (1 - labels) * tf.math.log(1 - predictions + epsilon)


@_loss("multi_class_labels logits weights=1.0 label_smoothing=0", "sigmoid_cross_entropy_loss")
def sigmoid_cross_entropy(multi_class_labels: Any, logits: Any, label_smoothing: float) -> Tensor:
    """The binary cross-entropy of logits. `label_smoothing` moves the labels toward a half."""
    labels, logits = _alike(multi_class_labels, logits, tf.convert_to_tensor(logits).dtype)
    return tf.nn.sigmoid_cross_entropy_with_logits(labels * (1 - label_smoothing) + label_smoothing / 2, logits)


@_loss("onehot_labels logits weights=1.0 label_smoothing=0", "softmax_cross_entropy_loss")
def softmax_cross_entropy(onehot_labels: Any, logits: Any, label_smoothing: float) -> Tensor:
    """The cross-entropy of distributions over the last axis. `label_smoothing` moves the labels toward uniform."""
    labels, logits = _alike(onehot_labels, logits, tf.convert_to_tensor(logits).dtype)
    if label_smoothing:
        labels = labels * (1 - label_smoothing) + label_smoothing / tf.cast(tf.shape(labels)[-1], logits.dtype)
    return tf.nn.softmax_cross_entropy_with_logits(tf.stop_gradient(labels), logits)


@_loss("labels logits weights=1.0", "sparse_softmax_cross_entropy_loss")
def sparse_softmax_cross_entropy(labels: Any, logits: Any, weights: Any) -> tuple[Tensor, Any]:
    """The cross-entropy for labels that are numbers of classes."""
    logits, labels, weights = without_last_unit_axes(logits, labels, weights, extra_axes=1)
    return tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits), weights


def mean_pairwise_squared_error(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
) -> Tensor:
    """Summed over the examples: the mean, over pairs of an example's elements, of their errors' squared difference."""
    with tf.name_scope(scope or "mean_pairwise_squared_error"):
        labels, predictions = _alike(labels, predictions)
        errors, weights = predictions - labels, _floats(weights)
        axes = tf.range(1, tf.rank(errors))
        present = _floats(tf.not_equal(broadcast_weights(weights, errors), 0))
        counts, squares, sums = (tf.reduce_sum(each, axes, True) for each in (present, errors * errors, errors))
        each = tf.math.divide_no_nan(squares, tf.maximum(counts - 1, 0))
        each -= tf.math.divide_no_nan(sums * sums, counts * (counts - 1))
        add_loss(loss := tf.reduce_sum(2 * each * weights, name="value"), loss_collection)
        return loss
