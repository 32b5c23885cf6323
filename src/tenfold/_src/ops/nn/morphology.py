"""Greyscale dilation and erosion."""

from __future__ import annotations

from typing import Any

from tenfold._src.core import dtypes
from tenfold._src.core.conversion import convert_together
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import axes, creation, gather, shaping, stacking
from tenfold._src.ops.image.patches import extract_patches
from tenfold._src.ops.math import logic, sorting


def dilation2d(
    input: Any, filters: Any, strides: Any, padding: str, data_format: str, dilations: Any, name: str | None = None
) -> Tensor:
    """For each channel, the largest sum of a pixel and the entry of `filters` over it, as that window slides."""
    if data_format != "NHWC":
        raise ValueError(f"`data_format` must be 'NHWC', but is {data_format!r}.")
    images, filters = convert_together(input, filters)
    height, width, _ = filters.shape

    def windows(x: Tensor) -> Tensor:
        patches = extract_patches(x, [1, height, width, 1], strides, dilations, padding)
        sizes = [stacking.size_along(patches, axis) for axis in range(3)]
        return shaping.reshape(patches, [*sizes, height * width, stacking.size_along(x, 3)])

    sums = windows(images) + shaping.reshape(filters, [height * width, -1])
    is_inside = windows(creation.ones_like(images[:1, ..., :1], dtypes.int32)) > 0
    sums = axes.transpose(logic.select(is_inside, sums, sums.dtype.min), [0, 1, 2, 4, 3])
    # The gradient of a tie goes to its first element.
    return gather.gather(sums, sorting.argmax(sums, 4), batch_dims=4)


def erosion2d(
    value: Any, filters: Any, strides: Any, padding: str, data_format: str, dilations: Any, name: str | None = None
) -> Tensor:
    """For each channel, the smallest difference of a pixel and the entry of the mirrored `filters` over it."""
    images, filters = convert_together(value, filters)
    return -dilation2d(-images, axes.reverse(filters, [0, 1]), strides, padding, data_format, dilations)
