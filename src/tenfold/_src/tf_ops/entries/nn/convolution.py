"""Convolutions, and the ops of their gradients."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._src.core.dispatch import apply
from tenfold._src.core.errors import invalid
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.nn.convolution import Options, convolve
from tenfold._src.ops.nn.convolution_ops import ConvolutionFilterGradient
from tenfold._src.ops.nn.windows import Ints
from tenfold._src.tf_ops.table import NotKnown, entry, rank


def padding_of(padding: str, explicit_paddings: Ints) -> Any:
    """The two attributes as the one argument that `tf.nn` takes."""
    return list(zip(explicit_paddings[::2], explicit_paddings[1::2], strict=True)) if padding == "EXPLICIT" else padding


def _options(strides: Ints, padding: Any, data_format: str, dilations: Ints) -> Options:
    return Options.read(len(data_format) - 2, strides, padding, data_format, dilations)


@entry("Conv2D", "Conv3D")
def convolution(
    x: Tensor,
    filters: Tensor,
    *,
    strides: Ints,
    padding: str,
    explicit_paddings: Ints = (),
    data_format: str,
    dilations: Ints,
) -> Tensor:
    options = _options(strides, padding_of(padding, explicit_paddings), data_format, dilations)
    return convolve(options, x, filters)


@entry("Conv")
def convolution_of_any_rank(
    x: Tensor,
    filters: Tensor,
    *,
    strides: Ints,
    padding: str,
    explicit_paddings: Ints,
    data_format: str,
    dilations: Ints,
    batch_dims: int,
) -> Tensor:
    """The number of groups follows from the shapes."""
    spatial = rank(filters) - 2
    if rank(x) != batch_dims + spatial + 1:
        raise invalid(f"An input with {batch_dims} batch axes cannot have shape {x.shape} for filters {filters.shape}.")
    layout = ("NC{}" if data_format == "CHANNELS_FIRST" else "N{}C").format("DHW"[-spatial:])
    pairs = padding_of(padding, explicit_paddings)
    return convolve(Options.read(spatial, strides, pairs, layout, dilations or None), x, filters)


@entry("Conv2DBackpropInput", "Conv3DBackpropInputV2", "Conv2DBackpropInputV2")
def input_gradient(
    sizes: Tensor,
    filters: Tensor,
    upstream: Tensor,
    *,
    strides: Ints,
    padding: str,
    explicit_paddings: Ints = (),
    data_format: str,
    dilations: Ints,
) -> Tensor:
    """The second version in 2-D takes the input itself in place of its sizes."""
    if not sizes.dtype.is_integer or rank(sizes) > 1:
        sizes = tf.shape(sizes)
    elif sizes.shape[0] is None:
        raise NotKnown
    elif sizes.shape[0] == 2:
        batch, channels = tf.shape(upstream)[:1], tf.shape(filters)[2:3]
        sizes = tf.concat([batch, sizes, channels] if data_format == "NHWC" else [batch, channels, sizes], 0)
    pairs = padding_of(padding, explicit_paddings)
    return tf.nn.conv_transpose(upstream, filters, sizes, strides, pairs, data_format, dilations)


@entry("Conv2DBackpropFilter", "Conv3DBackpropFilterV2", "Conv2DBackpropFilterV2")
def filter_gradient(
    x: Tensor,
    sizes: Tensor,
    upstream: Tensor,
    *,
    strides: Ints,
    padding: str,
    explicit_paddings: Ints = (),
    data_format: str,
    dilations: Ints,
) -> Tensor:
    """The second version in 2-D takes the filters themselves in place of their sizes."""
    sizes = sizes if sizes.dtype.is_integer else tf.shape(sizes)
    options = _options(strides, padding_of(padding, explicit_paddings), data_format, dilations)
    return apply(ConvolutionFilterGradient, *map(options.to_op_layout, (upstream, x)), sizes, **options.attrs)


def _declare_depthwise(name: str, function: Any) -> None:
    @entry(name)
    def depthwise(
        *inputs: Tensor, strides: Ints, padding: str, explicit_paddings: Ints, data_format: str, dilations: Ints
    ) -> Any:
        return function(*inputs, strides, padding_of(padding, explicit_paddings), data_format, dilations)


_declare_depthwise("DepthwiseConv2dNative", tf.nn.depthwise_conv2d)
_declare_depthwise("DepthwiseConv2dNativeBackpropInput", tf.nn.depthwise_conv2d_backprop_input)
_declare_depthwise("DepthwiseConv2dNativeBackpropFilter", tf.nn.depthwise_conv2d_backprop_filter)
