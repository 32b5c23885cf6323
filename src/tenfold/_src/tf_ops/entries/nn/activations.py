"""Biases, activations and cross-entropies, with the ops of their gradients."""

from __future__ import annotations

import tenfold as tf
from tenfold._src.core import shapes
from tenfold._src.core.dispatch import apply
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.nn.activations import SELU_ALPHA, SELU_SCALE, RectifierGradient
from tenfold._src.ops.nn.softmax import SparseCrossEntropyGradient
from tenfold._src.tf_ops.table import entry, rank, same_as

same_as(Relu=tf.nn.relu, Relu6=tf.nn.relu6, Elu=tf.nn.elu, Selu=tf.nn.selu, L2Loss=tf.nn.l2_loss)
same_as(Softmax=tf.nn.softmax, LogSoftmax=tf.nn.log_softmax)


@entry("BiasAdd", "BiasAddV1")
def bias_add(value: Tensor, bias: Tensor, *, data_format: str = "NHWC") -> Tensor:
    return tf.nn.bias_add(value, bias, data_format)


@entry("BiasAddGrad")
def bias_add_gradient(upstream: Tensor, *, data_format: str) -> Tensor:
    channels = 1 if data_format.startswith("NC") else rank(upstream) - 1
    return tf.reduce_sum(upstream, [axis for axis in range(rank(upstream)) if axis != channels])


@entry("LeakyRelu")
def leaky_relu(x: Tensor, *, alpha: float) -> Tensor:
    return tf.nn.leaky_relu(x, alpha)


@entry("ReluGrad", "LeakyReluGrad")
def relu_gradient(upstream: Tensor, x: Tensor, *, alpha: float = 0) -> Tensor:
    return apply(RectifierGradient, upstream, x, **({"slope": alpha} if alpha else {}))


@entry("Relu6Grad")
def relu6_gradient(upstream: Tensor, x: Tensor) -> Tensor:
    return apply(RectifierGradient, upstream, x, ceiling=6)


@entry("EluGrad")
def elu_gradient(upstream: Tensor, result: Tensor) -> Tensor:
    return upstream * tf.where(result < 0, result + 1, 1)


@entry("SeluGrad")
def selu_gradient(upstream: Tensor, result: Tensor) -> Tensor:
    return upstream * tf.where(result < 0, result + SELU_SCALE * SELU_ALPHA, SELU_SCALE)


@entry("SoftmaxCrossEntropyWithLogits")
def cross_entropy(logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    if logits.dims != labels.dims or not shapes.is_static(logits.dims):
        logits = tf.broadcast_to(logits, tf.broadcast_dynamic_shape(tf.shape(logits), tf.shape(labels)))
    return tf.nn.softmax_cross_entropy_with_logits(labels, logits), tf.nn.softmax(logits) - labels


@entry("SparseSoftmaxCrossEntropyWithLogits")
def sparse_cross_entropy(logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    loss = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
    return loss, apply(SparseCrossEntropyGradient, logits, labels, tf.ones_like(labels, logits.dtype))
