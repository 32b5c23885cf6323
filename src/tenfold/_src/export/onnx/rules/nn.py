"""Activations, convolution, pooling and resizing. ONNX's ops have their channels first."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.export.onnx.graphs import form, int64, node, shortcut
from tenfold._src.ops.array.stacking import size_along
from tenfold._src.ops.nn.windows import Ints, Slide
from tenfold._src.tf_ops.exporting.rules.nn import windows
from tenfold._src.tf_ops.exporting.table import NoForm
from tenfold._src.tf_ops.table import known, rank

form("BiasAdd")(lambda x, bias: x + bias)
form("Relu")(lambda x: node("Relu", x) if x.dtype.is_floating else tf.maximum(x, 0))
form("Relu6")(lambda x: node("Clip", x, tf.constant(0, x.dtype), tf.constant(6, x.dtype)))
form("Elu")(lambda x: node("Elu", x))
form("Selu")(lambda x: node("Selu", x))
form("LeakyRelu")(lambda x, *, alpha: node("LeakyRelu", x, alpha=float(alpha)))
shortcut("Softmax")(lambda x, *, axis: node("Softmax", x, axis=axis))
shortcut("LogSoftmax")(lambda x, *, axis: node("LogSoftmax", x, axis=axis))


def _channels_first(op: str, count: int, x: Tensor, *others: Tensor, **values: Any) -> Tensor:
    """`x` has `count` axes, the last of which is its channels."""
    return windows.moved(node(op, windows.moved(x, -1, 1, count), *others, **values), 1, -1, count)


def _pads(motion: Sequence[Slide]) -> list[int] | None:
    """The attribute, if the padding is known."""
    found = [*(slide.before for slide in motion), *(slide.after for slide in motion)]
    return found if all(isinstance(each, int) for each in found) else None


def _convolution(op: str, x: Tensor, filters: Tensor, channels: Any, motion: Sequence[Slide], **values: Any) -> Tensor:
    """`channels` are those of the images, which are the results of a transposed convolution."""
    count = len(motion)
    per_group = size_along(filters, count)
    if not isinstance(channels, int) or not isinstance(per_group, int):
        raise NoForm("with an unknown number of channels")
    weights = tf.transpose(filters, [count + 1, count, *range(count)])
    values |= {"strides": [slide.stride for slide in motion], "dilations": [slide.dilation for slide in motion]}
    return _channels_first(op, count + 2, x, weights, group=channels // per_group, **values)


@shortcut("Convolution")
def convolution(images: Tensor, filters: Tensor, **attrs: Any) -> Tensor:
    sizes, taps = (windows.sizes_of(each, len(attrs["strides"]) + 2) for each in (images, filters))
    motion = windows.motion_of(sizes[1:-1], taps[:-2], **attrs)
    if (pads := _pads(motion)) is None:
        images = tf.pad(images, [[0, 0], *([slide.before, slide.after] for slide in motion), [0, 0]])
    return _convolution("Conv", images, filters, sizes[-1], motion, pads=pads)


@shortcut("ConvolutionInputGradient")
def transposed_convolution(x: Tensor, filters: Tensor, shape: Tensor, **attrs: Any) -> Tensor:
    count = len(attrs["strides"]) + 2
    sizes = windows.entries_of(shape, count)
    motion = windows.motion_of(sizes[1:-1], windows.sizes_of(filters, count)[:-2], **attrs)
    # The windows may stop short of the end of the padded images, by less than a stride.
    margins = [slide.stride - 1 for slide in motion]
    whole = _convolution("ConvTranspose", x, filters, sizes[-1], motion, output_padding=margins)
    return whole[(slice(None), *(slide.interior for slide in motion))]


def _pool(op: str) -> Callable[..., Tensor]:
    def pool(x: Tensor, *, ksize: Ints, strides: Ints, padding: str) -> Tensor:
        count, window, strides = len(ksize), ksize[1:-1], strides[1:-1]
        values: dict[str, Any] = {}
        if padding == "SAME":
            motion = windows.motion_of(windows.sizes_of(x, count)[1:-1], window, strides, (1,) * len(window), padding)
            values = {"pads": pads} if (pads := _pads(motion)) else {"auto_pad": "SAME_UPPER"}
            if not pads and any(slide.stride > slide.taps for slide in motion):
                raise NoForm("with strides longer than its window, on images of unknown size")
        return _channels_first(op, count, x, kernel_shape=window, strides=strides, **values)

    return pool


form("MaxPool", "MaxPool3D")(_pool("MaxPool"))
form("AvgPool", "AvgPool3D")(_pool("AveragePool"))
form("SpaceToDepth")(lambda x, *, block_size: _channels_first("SpaceToDepth", 4, x, blocksize=block_size))
form("DepthToSpace")(lambda x, *, block_size: _channels_first("DepthToSpace", 4, x, blocksize=block_size))


@form("SpaceToBatchND")
def space_to_batch(x: Tensor, block: Tensor, paddings: Tensor) -> Tensor:
    """TensorFlow writes a dilated convolution as a plain one between this op and its inverse."""
    blocks, count = known(block), len(known(block))
    x = tf.pad(x, tf.pad(paddings, [[1, rank(x) - 1 - count], [0, 0]]))
    batch, *sizes = windows.sizes_of(x, rank(x))
    grid, rest = [size // each for size, each in zip(sizes, blocks, strict=False)], sizes[count:]
    x = tf.reshape(x, [batch, *itertools.chain(*zip(grid, blocks, strict=True)), *rest])
    order = [*range(2, 2 * count + 1, 2), 0, *range(1, 2 * count, 2), *range(2 * count + 1, rank(x))]
    return tf.reshape(tf.transpose(x, order), [batch * math.prod(blocks), *grid, *rest])


@form("BatchToSpaceND")
def batch_to_space(x: Tensor, block: Tensor, crops: Tensor) -> Tensor:
    blocks, count = known(block), len(known(block))
    rows, *sizes = windows.sizes_of(x, rank(x))
    batch, whole = rows // math.prod(blocks), [size * each for size, each in zip(sizes, blocks, strict=False)]
    x = tf.reshape(x, [*blocks, batch, *sizes])
    pairs = itertools.chain(*((count + 1 + axis, axis) for axis in range(count)))
    x = tf.reshape(tf.transpose(x, [count, *pairs, *range(2 * count + 1, rank(x))]), [batch, *whole, *sizes[count:]])
    crops = tf.cast(crops, tf.int32)
    return x[(slice(None), *(slice(crops[axis, 0], size - crops[axis, 1]) for axis, size in enumerate(whole)))]


@form("ResizeBilinear")
def resize_bilinear(x: Tensor, size: Tensor, *, align_corners: bool, half_pixel_centers: bool) -> Tensor:
    grid = "align_corners" if align_corners else "half_pixel" if half_pixel_centers else "asymmetric"
    sizes = tf.concat([tf.shape(x, tf.int64)[::3], int64(size)], 0)
    unused = tf.zeros([0])
    values = {"mode": "linear", "coordinate_transformation_mode": grid}
    return _channels_first("Resize", 4, tf.cast(x, tf.float32), unused, unused, sizes, **values)


@form("ResizeNearestNeighbor")
def resize_nearest(x: Tensor, size: Tensor, *, align_corners: bool, half_pixel_centers: bool) -> Tensor:
    """ONNX's own op rounds otherwise, and so can choose the next pixel."""
    for axis in (1, 2):
        old, new = tf.cast(size_along(x, axis), tf.float32), tf.cast(size[axis - 1], tf.float32)
        scale = (old - 1) / tf.maximum(new - 1, 1) if align_corners else old / new
        places = (tf.range(new) + 0.5 * half_pixel_centers) * scale + 0.5 * align_corners
        x = tf.gather(x, int64(tf.minimum(tf.floor(places), old - 1)), axis=axis)
    return x
