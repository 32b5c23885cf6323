"""Biases, activations and cross-entropies."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array.stacking import size_along
from tenfold._src.tf_ops.exporting.rules.nn.windows import moved
from tenfold._src.tf_ops.exporting.table import raw, rule, written_as
from tenfold._src.tf_ops.table import rank

written_as(Relu="Relu", Relu6="Relu6")


@rule("BiasAdd")
def bias_add(x: Tensor, bias: Tensor, *, axis: int) -> Any:
    if axis == -1:
        return raw.BiasAdd(x, bias)
    return x + tf.reshape(bias, tf.concat([[-1], tf.ones([tf.rank(x) - 2], tf.int32)], 0))


@rule("LeakyRelu")
def leaky_relu(x: Tensor, *, slope: float) -> Any:
    return raw.LeakyRelu(x, alpha=slope)


@rule("Elu")
def elu(x: Tensor, *, scale: float, alpha: float) -> Any:
    return raw.Elu(x) if scale == 1 else raw.Selu(x)


@rule("RectifierGradient")
def rectifier_gradient(values: Tensor, x: Tensor, *, slope: float = 0, ceiling: float | None = None) -> Any:
    if slope:
        return raw.LeakyReluGrad(values, x, alpha=slope)
    return raw.ReluGrad(values, x) if ceiling is None else raw.Relu6Grad(values, x)


def _moved_last(x: Tensor, axis: int) -> Tensor:
    return x if axis == -1 else moved(x, axis, -1, rank(x))


def _along(op: Callable[[Tensor], Any], logits: Tensor, *, axis: int) -> Any:
    if logits.ndim is None and axis != -1:
        axes = tf.range(tf.rank(logits))
        chosen, last = raw.GatherV2(axes, axis if axis >= 0 else tf.rank(logits) + axis, 0), tf.rank(logits) - 1
        swapped = tf.where(axes == chosen, last, tf.where(axes == last, chosen, axes))
        return raw.Transpose(op(raw.Transpose(logits, swapped)), swapped)
    """TensorFlow's op works on the last axis."""
    result = op(_moved_last(logits, axis))
    return result if axis == -1 else moved(result, -1, axis, rank(logits))


rule("Softmax")(functools.partial(_along, raw.Softmax))
rule("LogSoftmax")(functools.partial(_along, raw.LogSoftmax))


@rule("SoftmaxGradient")
def softmax_gradient(values: Tensor, probabilities: Tensor, *, axis: int) -> Any:
    return (values - tf.reduce_sum(values * probabilities, axis, keepdims=True)) * probabilities


def _as_rows(x: Tensor) -> Tensor:
    return x if x.ndim == 2 else tf.reshape(x, [-1, size_along(x, -1)])


@rule("CrossEntropy")
def cross_entropy(logits: Tensor, labels: Tensor, *, axis: int) -> Any:
    logits, labels = _moved_last(logits, axis), _moved_last(labels, axis)
    loss, _ = raw.SoftmaxCrossEntropyWithLogits(_as_rows(logits), _as_rows(labels))
    return loss if logits.ndim == 2 else tf.reshape(loss, tf.shape(logits)[:-1])


def _sparse_loss_and_slope(logits: Tensor, labels: Tensor) -> Any:
    if logits.ndim == 2:
        return raw.SparseSoftmaxCrossEntropyWithLogits(logits, labels)
    loss, slope = raw.SparseSoftmaxCrossEntropyWithLogits(_as_rows(logits), tf.reshape(labels, [-1]))
    return tf.reshape(loss, tf.shape(labels)), tf.reshape(slope, tf.shape(logits))


@rule("SparseCrossEntropy")
def sparse_cross_entropy(logits: Tensor, labels: Tensor) -> Any:
    return _sparse_loss_and_slope(logits, labels)[0]


@rule("SparseCrossEntropyGradient")
def sparse_cross_entropy_gradient(logits: Tensor, labels: Tensor, weights: Tensor) -> Any:
    return _sparse_loss_and_slope(logits, labels)[1] * tf.expand_dims(weights, -1)
