"""Matching the shapes of labels, predictions and weights, as TensorFlow 1's losses and metrics do."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._src.core.tensor import Tensor


def broadcast_weights(weights: Tensor, values: Tensor) -> Tensor:
    """A weight for each value. `weights` must be a scalar, or have the rank of `values`."""
    if weights.ndim and values.ndim is not None:
        sizes = zip(weights.dims, values.dims, strict=False)
        if weights.ndim != values.ndim or any(mine not in (1, None, its) and its is not None for mine, its in sizes):
            raise ValueError(
                f"weights can not be broadcast to values. The weights have shape {weights.shape} and the values "
                f"{values.shape}. Give a scalar, or a tensor of the same rank."
            )
    return weights * tf.ones_like(values, weights.dtype)


def without_last_unit_axes(predictions: Any, labels: Any, weights: Any, extra_axes: int = 0) -> tuple[Any, Any, Any]:
    """Drops a last axis of size 1 that only one of them has. Predictions are meant to have `extra_axes` more."""
    predictions = tf.convert_to_tensor(predictions)
    if labels is not None:
        labels = tf.convert_to_tensor(labels)
        if _exceeds(predictions, labels, extra_axes + 1):
            predictions = _squeezed(predictions)
        elif _exceeds(labels, predictions, 1 - extra_axes):
            labels = _squeezed(labels)
    if weights is not None and (weights := tf.convert_to_tensor(weights)).ndim:
        if _exceeds(weights, predictions, 1 - extra_axes):
            weights = _squeezed(weights)
        elif not extra_axes and _exceeds(predictions, weights, 1):
            weights = weights[..., None]
    return predictions, labels, weights


def _exceeds(one: Tensor, other: Tensor, by: int) -> bool:
    return one.ndim is not None and other.ndim is not None and one.ndim - other.ndim == by


def _squeezed(x: Tensor) -> Tensor:
    return tf.squeeze(x, [-1]) if x.dims and x.dims[-1] in (1, None) else x
