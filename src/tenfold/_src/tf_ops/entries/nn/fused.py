"""The ops into which TensorFlow's optimisers fuse a product and what follows it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

import tenfold as tf
from tenfold._src.core import errors
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.nn.windows import Ints
from tenfold._src.tf_ops.applying import apply_entry
from tenfold._src.tf_ops.entries.nn.convolution import padding_of
from tenfold._src.tf_ops.table import entry

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "Relu": tf.nn.relu,
    "Relu6": tf.nn.relu6,
    "Elu": tf.nn.elu,
    "Tanh": tf.tanh,
    "Sigmoid": tf.sigmoid,
    "GeluExact": tf.nn.gelu,
    "GeluApproximate": functools.partial(tf.nn.gelu, approximate=True),
}


def _followed_by(
    x: Tensor,
    fused_ops: Sequence[str],
    arguments: list[Tensor],
    epsilon: float,
    slope: float,
    data_format: str = "NHWC",
) -> Tensor:
    """Each of `fused_ops` takes the next of `arguments`, as many as it needs."""
    counts = {"BiasAdd": 1, "Add": 1, "FusedBatchNorm": 4}
    if sum(counts.get(name, 0) for name in fused_ops) != len(arguments):
        raise errors.invalid(f"The fused ops {list(fused_ops)} cannot take {len(arguments)} arguments.")
    rest = iter(arguments)
    for name in fused_ops:
        taken = [next(rest) for _ in range(counts.get(name, 0))]
        if name == "BiasAdd":
            x = tf.nn.bias_add(x, taken[0], data_format)
        elif name == "Add":
            x += taken[0]
        elif name == "FusedBatchNorm":
            settings = {"epsilon": epsilon, "data_format": data_format, "is_training": False}
            x = apply_entry(name, [x, *taken], {"T": x.dtype, **settings})[0]
        elif name == "LeakyRelu":
            x = tf.nn.leaky_relu(x, slope)
        elif name in _ACTIVATIONS:
            x = _ACTIVATIONS[name](x)
        else:
            raise errors.UnimplementedError(None, None, f"A fused {name} is not supported.")
    return x


@entry("_FusedMatMul")
def fused_matmul(
    a: Tensor,
    b: Tensor,
    arguments: list[Tensor],
    *,
    transpose_a: bool,
    transpose_b: bool,
    fused_ops: Sequence[str],
    epsilon: float,
    leakyrelu_alpha: float,
) -> Tensor:
    return _followed_by(tf.matmul(a, b, transpose_a, transpose_b), fused_ops, arguments, epsilon, leakyrelu_alpha)


@entry("_FusedConv2D")
def fused_convolution(
    x: Tensor,
    filters: Tensor,
    arguments: list[Tensor],
    host_arguments: list[Tensor],
    *,
    strides: Ints,
    padding: str,
    explicit_paddings: Ints,
    data_format: str,
    filter_format: str,
    dilations: Ints,
    fused_ops: Sequence[str],
    epsilon: float,
    leakyrelu_alpha: float,
) -> Tensor:
    if host_arguments or filter_format != "HWIO":
        raise errors.UnimplementedError(None, None, "A fused convolution that is quantized for a GPU is not supported.")
    result = tf.nn.conv2d(x, filters, strides, padding_of(padding, explicit_paddings), data_format, dilations)
    return _followed_by(result, fused_ops, arguments, epsilon, leakyrelu_alpha, data_format)


@entry("FusedPadConv2D")
def pad_and_convolve(x: Tensor, margins: Tensor, filters: Tensor, *, mode: str, strides: Ints, padding: str) -> Tensor:
    return tf.nn.conv2d(tf.pad(x, margins, mode), filters, strides, padding)


@entry("FusedResizeAndPadConv2D")
def resize_pad_and_convolve(
    x: Tensor, size: Tensor, *others: Tensor, resize_align_corners: bool, mode: str, strides: Ints, padding: str
) -> Tensor:
    (resized,) = apply_entry("ResizeBilinear", [x, size], {"T": x.dtype, "align_corners": resize_align_corners})
    return pad_and_convolve(tf.cast(resized, x.dtype), *others, mode=mode, strides=strides, padding=padding)
