"""`tf.nn`: the building blocks of neural networks."""

from tenfold.ops.elementary import sigmoid, softplus, softsign, tanh
from tenfold.ops.nn.activations import crelu, elu, leaky_relu, relu, relu6, selu
from tenfold.ops.nn.softmax import (
    log_softmax,
    softmax,
    softmax_cross_entropy_with_logits,
    sparse_softmax_cross_entropy_with_logits,
)
from tenfold.ops.sorting import top_k

__all__ = [
    "crelu",
    "elu",
    "leaky_relu",
    "log_softmax",
    "relu",
    "relu6",
    "selu",
    "sigmoid",
    "softmax",
    "softmax_cross_entropy_with_logits",
    "softplus",
    "softsign",
    "sparse_softmax_cross_entropy_with_logits",
    "tanh",
    "top_k",
]
