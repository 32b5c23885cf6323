"""Windows that are cut from images and volumes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tenfold._src.core import dtypes, errors
from tenfold._src.core.conversion import convert_to_tensor, static_attribute
from tenfold._src.core.errors import invalid
from tenfold._src.core.shapes import show
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import axes, creation, gather, identity, masking, shaping, stacking, tiling
from tenfold._src.ops.image import layout
from tenfold._src.ops.math import clipping, reduction
from tenfold._src.ops.math.casting import cast
from tenfold._src.ops.random.normal import normal
from tenfold._src.ops.random.uniform import uniform

_AXES = {2: "rows, columns", 3: "planes, rows, columns"}


def _spatial(value: Any, what: str, rank: int) -> tuple[int, ...]:
    entries = static_attribute(list(value), what)
    if len(entries) != rank + 2 or min(entries) < 1:
        raise errors.OutOfRangeError(None, None, f"`{what}` must be {rank + 2} positive integers, but is {value}.")
    if entries[0] != 1 or entries[-1] != 1:
        raise errors.UnimplementedError(None, None, f"`{what}` must be [1, {_AXES[rank]}, 1], but is {value}.")
    return entries[1:-1]


def _as_batch(value: Any, rank: int) -> Tensor:
    batch = convert_to_tensor(value)
    if batch.dims is not None and len(batch.dims) != rank + 2:
        raise invalid(f"Patches are taken from [batch, {_AXES[rank]}, channels], but got {show(batch.dims)}.")
    return batch


def _patches(x: Tensor, window: Sequence[int], strides: Sequence[int], rates: Sequence[int], padding: str) -> Tensor:
    if padding not in ("SAME", "VALID"):
        raise invalid(f"`padding` must be 'SAME' or 'VALID', but is {padding!r}.")
    paddings, counts, places = [], [], []
    for axis, (size, stride, rate) in enumerate(zip(window, strides, rates, strict=True), 1):
        length, reach = stacking.size_along(x, axis), (size - 1) * rate + 1
        count = layout.at_least((length - (1 if padding == "SAME" else reach)) // stride + 1, 0)
        extra = layout.at_least((count - 1) * stride + reach - length, 0)
        paddings.append([extra // 2, extra - extra // 2])
        counts.append(count)
        places.append(creation.range_(count)[:, None] * stride + creation.range_(size) * rate)
    patches = tiling.pad(x, [[0, 0], *paddings, [0, 0]]) if padding == "SAME" else x
    # Each axis becomes two: the window's position, and the place within it.
    for number, place in enumerate(places):
        patches = gather.gather(patches, place, axis=2 * number + 1)
    last = 2 * len(window) + 1
    patches = axes.transpose(patches, (0, *range(1, last, 2), *range(2, last, 2), last))
    depth = math.prod(window) * stacking.size_along(x, len(window) + 1)
    return shaping.reshape(patches, [stacking.size_along(x, 0), *counts, depth])


def extract_patches(images: Any, sizes: Any, strides: Any, rates: Any, padding: str, name: str | None = None) -> Tensor:
    """The patch under each position of a sliding window, flattened into the channel axis."""
    batch, window = _as_batch(images, 2), _spatial(sizes, "sizes", 2)
    return _patches(batch, window, _spatial(strides, "strides", 2), _spatial(rates, "rates", 2), padding)


def extract_volume_patches(input: Any, ksizes: Any, strides: Any, padding: str, name: str | None = None) -> Tensor:
    """As `tf.image.extract_patches`, for a batch of volumes."""
    batch, window = _as_batch(input, 3), _spatial(ksizes, "ksizes", 3)
    return _patches(batch, window, _spatial(strides, "strides", 3), (1, 1, 1), padding)


def _noise(images: Tensor, shape: Tensor, kind: str) -> Any:
    """Like each channel of each image, and within its range."""
    if kind == "zero":
        return creation.zeros((), images.dtype)
    low, high = reduction.reduce_min(images, (1, 2), True), reduction.reduce_max(images, (1, 2), True)
    if kind == "uniform":
        return low + (high - low) * uniform(shape, dtype=images.dtype)
    mean, deviation = reduction.reduce_mean(images, (1, 2), True), reduction.reduce_std(images, (1, 2), True)
    return clipping.clip_by_value(mean + deviation * normal(shape, dtype=images.dtype), low, high)


def extract_glimpse(
    input: Any,
    size: Any,
    offsets: Any,
    centered: bool = True,
    normalized: bool = True,
    noise: str = "uniform",
    name: str | None = None,
) -> Tensor:
    """From each image, a window of `size` at its row of `offsets`. `noise` fills what lies outside the image.

    An offset counts from the image's centre if `centered`, and is a fraction of the way to its far edge if
    `normalized`. If both hold it places the window's centre, and otherwise its top left corner.
    """
    if noise not in ("uniform", "gaussian", "zero"):
        raise invalid(f"`noise` must be 'uniform', 'gaussian' or 'zero', but is {noise!r}.")
    images = _as_batch(convert_to_tensor(input, dtype_hint=dtypes.float32), 2)
    offsets = identity.ensure_shape(convert_to_tensor(offsets, dtypes.float32), [images.shape[0], 2])
    sizes = stacking.unstack(convert_to_tensor(size, dtypes.int32), 2)
    glimpses, inside = images, []
    for axis, (count, length) in enumerate(zip(sizes, layout.extent(images), strict=True), 1):
        start, whole = offsets[:, axis - 1], cast(length, dtypes.float32)
        start = start * whole if normalized else start
        if centered:
            start = (start + whole - cast(count, dtypes.float32)) / 2 if normalized else start + whole / 2
        places = cast(start, dtypes.int32)[:, None] + creation.range_(count)
        nearest = clipping.clip_by_value(places, 0, length - 1)
        glimpses = gather.gather(glimpses, nearest, axis=axis, batch_dims=1)
        inside.append(places == nearest)
    is_inside = inside[0][:, :, None, None] & inside[1][:, None, :, None]
    return masking.where(is_inside, glimpses, _noise(images, shaping.shape(glimpses), noise))
