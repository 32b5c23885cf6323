"""The convolution functions, which bring their many spellings and layouts to the ops of `convolution_ops`."""

from __future__ import annotations

from collections.abc import Sized
from typing import Any, NamedTuple

from tenfold._src.core import errors, shapes
from tenfold._src.core.conversion import convert_index, convert_to_tensor, convert_together, is_tensor
from tenfold._src.core.dispatch import apply
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import axes, shaping, stacking
from tenfold._src.ops.array.stacking import size_along
from tenfold._src.ops.nn import windows
from tenfold._src.ops.nn.convolution_ops import Convolution, ConvolutionFilterGradient, ConvolutionInputGradient


class Options(NamedTuple):
    """The checked arguments of a convolution over `rank` spatial axes."""

    rank: int
    channels_first: bool
    attrs: dict[str, Any]

    @classmethod
    def read(cls, rank: int, strides: Any, padding: Any, data_format: str | None, dilations: Any) -> Options:
        first = windows.is_channels_first(data_format, rank)
        spatial = slice(2, None) if first else slice(1, -1)
        attrs: dict[str, Any] = {}
        for what, value in (("strides", strides), ("dilations", dilations)):
            numbers = windows.per_axis(value, rank, first, what)
            if numbers[0] != 1 or numbers[1 if first else -1] != 1:
                message = f"`{what}` must be 1 for the batch and the channels, but got {list(numbers)}."
                raise errors.also_as(errors.UnimplementedError(None, None, message), ValueError)
            attrs[what] = numbers[spatial]
        pairs = windows.padding_per_axis(padding, rank, first)
        return cls(rank, first, {**attrs, "padding": pairs if isinstance(pairs, str) else pairs[spatial]})

    def to_op_layout(self, x: Tensor) -> Tensor:
        return axes.transpose(x, [0, *range(2, self.rank + 2), 1]) if self.channels_first else x

    def from_op_layout(self, x: Tensor) -> Tensor:
        return axes.transpose(x, [0, self.rank + 1, *range(1, self.rank + 1)]) if self.channels_first else x


def convolve(options: Options, input: Any, filters: Any) -> Tensor:
    x, weights = convert_together(input, filters)
    batch_rank = 1 if x.ndim is None else x.ndim - options.rank - 1
    if batch_rank <= 1:
        return options.from_op_layout(apply(Convolution, options.to_op_layout(x), weights, **options.attrs))
    sizes = [size_along(x, axis) for axis in range(x.ndim)]
    result = convolve(options, shaping.reshape(x, [-1, *sizes[batch_rank:]]), weights)
    return shaping.reshape(result, sizes[:batch_rank] + [size_along(result, axis) for axis in range(1, result.ndim)])


def _transpose(options: Options, input: Any, filters: Any, output_shape: Any) -> Tensor:
    x, weights = convert_together(input, filters)
    sizes = convert_index(output_shape, "`output_shape`")
    if not shapes.compatible(sizes.dims, (options.rank + 2,)):
        raise windows.bad_argument(f"`output_shape` must have {options.rank + 2} entries, but has shape {sizes.shape}.")
    known = sizes.operand.entries
    if known is not None and known[0] == -1:
        sizes = stacking.concat([shaping.shape(x, sizes.dtype)[:1], sizes[1:]], 0)
    if options.channels_first:
        sizes = stacking.concat([sizes[:1], sizes[2:], sizes[1:2]], 0)
    result = apply(ConvolutionInputGradient, options.to_op_layout(x), weights, sizes, **options.attrs)
    return options.from_op_layout(result)


def convolution(
    input: Any,
    filters: Any,
    strides: Any = None,
    padding: Any = "VALID",
    data_format: str | None = None,
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """Slide `filters`, shaped `[*spatial, channels, features]`, over the 1 to 3 spatial axes of `input`.

    The filters are not flipped. If they have fewer channels than the input, its channels form that many groups, each
    with its share of the features. The input may have several batch axes.
    """
    x, weights = convert_together(input, filters)
    rank = x.ndim if weights.ndim is None else weights.ndim
    if rank not in (3, 4, 5):
        raise ValueError(f"Filters need 1, 2 or 3 spatial axes and two more, but these have shape {weights.shape}.")
    options = Options.read(rank - 2, strides, padding, data_format, dilations)
    if max(options.attrs["strides"]) > 1 and max(options.attrs["dilations"]) > 1:
        raise ValueError("`convolution` takes strides or dilations above 1, but not both. `tf.nn.conv2d` does.")
    return convolve(options, x, weights)


def conv1d(
    input: Any,
    filters: Any,
    stride: Any,
    padding: Any,
    data_format: str = "NWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """`convolution` of sequences, with filters shaped `[width, channels, features]`."""
    return convolve(Options.read(1, stride, padding, data_format, dilations), input, filters)


def conv2d(
    input: Any,
    filters: Any,
    strides: Any,
    padding: Any,
    data_format: str = "NHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """`convolution` of images, with filters shaped `[height, width, channels, features]`."""
    return convolve(Options.read(2, strides, padding, data_format, dilations), input, filters)


def conv3d(
    input: Any,
    filters: Any,
    strides: Any,
    padding: Any,
    data_format: str = "NDHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """`convolution` of volumes, with filters shaped `[depth, height, width, channels, features]`."""
    return convolve(Options.read(3, strides, padding, data_format, dilations), input, filters)


def conv_transpose(
    input: Any,
    filters: Any,
    output_shape: Any,
    strides: Any,
    padding: Any = "SAME",
    data_format: str | None = None,
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """The transpose of the convolution that takes a tensor of `output_shape` to one shaped like `input`.

    `filters` are that convolution's: `[*spatial, channels of the result, channels of input]`.
    """
    if is_tensor(output_shape):
        length = shapes.element_count(convert_to_tensor(output_shape).dims)
    else:
        length = len(output_shape) if isinstance(output_shape, Sized) else None
    if length is None or not 3 <= length <= 5:
        raise ValueError(f"`output_shape` must be known to have 3, 4 or 5 entries, but got {output_shape!r}.")
    return _transpose(Options.read(length - 2, strides, padding, data_format, dilations), input, filters, output_shape)


def conv1d_transpose(
    input: Any,
    filters: Any,
    output_shape: Any,
    strides: Any,
    padding: Any = "SAME",
    data_format: str = "NWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """`conv_transpose` of sequences."""
    return _transpose(Options.read(1, strides, padding, data_format, dilations), input, filters, output_shape)


def conv2d_transpose(
    input: Any,
    filters: Any,
    output_shape: Any,
    strides: Any,
    padding: Any = "SAME",
    data_format: str = "NHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """`conv_transpose` of images."""
    return _transpose(Options.read(2, strides, padding, data_format, dilations), input, filters, output_shape)


def conv3d_transpose(
    input: Any,
    filters: Any,
    output_shape: Any,
    strides: Any,
    padding: Any = "SAME",
    data_format: str = "NDHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """`conv_transpose` of volumes."""
    return _transpose(Options.read(3, strides, padding, data_format, dilations), input, filters, output_shape)


def atrous_conv2d(value: Any, filters: Any, rate: Any, padding: Any, name: str | None = None) -> Tensor:
    """A 2-D convolution whose filters' taps lie `rate` apart."""
    return conv2d(value, filters, 1, padding, dilations=rate)


def atrous_conv2d_transpose(
    value: Any, filters: Any, output_shape: Any, rate: Any, padding: Any, name: str | None = None
) -> Tensor:
    """The transpose of `atrous_conv2d`."""
    return conv2d_transpose(value, filters, output_shape, 1, padding, dilations=rate)


def _as_grouped(options: Options, image_sizes: Shape, filters: Tensor) -> Tensor:
    """Depthwise filters `[height, width, channels, multiplier]`, as those of one group for each channel."""
    channels = image_sizes[1 if options.channels_first else -1] if image_sizes and len(image_sizes) > 1 else None
    if not shapes.compatible(filters.dims, (None, None, channels, None)):
        message = f"Depthwise filters must be [height, width, channels, multiplier], but are {filters.shape}"
        raise windows.bad_argument(f"{message} for an input of shape {shapes.show(image_sizes)}.")
    return shaping.reshape(filters, _grouped_sizes([size_along(filters, axis) for axis in range(4)]))


def _grouped_sizes(sizes: Any) -> list[Any]:
    return [sizes[0], sizes[1], 1, sizes[2] * sizes[3]]


def depthwise_conv2d(
    input: Any,
    filter: Any,
    strides: Any,
    padding: Any,
    data_format: str | None = None,
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """Convolve each channel with filters of its own. `filter` is `[height, width, channels, multiplier]`."""
    options = Options.read(2, strides, padding, data_format, dilations)
    x, weights = convert_together(input, filter)
    return convolve(options, x, _as_grouped(options, x.dims, weights))


def depthwise_conv2d_backprop_input(
    input_sizes: Any,
    filter: Any,
    out_backprop: Any,
    strides: Any,
    padding: Any,
    data_format: str = "NHWC",
    dilations: Any = [1, 1, 1, 1],  # noqa: B006
    name: str | None = None,
) -> Tensor:
    """The gradient of `depthwise_conv2d` for its input, given that for its result."""
    options = Options.read(2, strides, padding, data_format, dilations)
    weights, upstream = convert_together(filter, out_backprop)
    sizes = convert_index(input_sizes, "`input_sizes`")
    return _transpose(options, upstream, _as_grouped(options, sizes.operand.entries, weights), sizes)


def depthwise_conv2d_backprop_filter(
    input: Any,
    filter_sizes: Any,
    out_backprop: Any,
    strides: Any,
    padding: Any,
    data_format: str = "NHWC",
    dilations: Any = [1, 1, 1, 1],  # noqa: B006
    name: str | None = None,
) -> Tensor:
    """The gradient of `depthwise_conv2d` for its filter, given that for its result."""
    options = Options.read(2, strides, padding, data_format, dilations)
    x, upstream = map(options.to_op_layout, convert_together(input, out_backprop))
    sizes = convert_index(filter_sizes, "`filter_sizes`")
    grouped = convert_index(_grouped_sizes(sizes))
    return shaping.reshape(apply(ConvolutionFilterGradient, upstream, x, grouped, **options.attrs), sizes)


def separable_conv2d(
    input: Any,
    depthwise_filter: Any,
    pointwise_filter: Any,
    strides: Any,
    padding: Any,
    data_format: str | None = None,
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """`depthwise_conv2d`, and then a 1 by 1 convolution that mixes the channels."""
    pointwise = convert_to_tensor(pointwise_filter)
    if not shapes.compatible(pointwise.dims, (1, 1, None, None)):
        raise ValueError(f"`pointwise_filter` must be [1, 1, channels, features], but has shape {pointwise.shape}.")
    separate = depthwise_conv2d(input, depthwise_filter, strides, padding, data_format, dilations)
    return conv2d(separate, pointwise, 1, "VALID", data_format or "NHWC")
