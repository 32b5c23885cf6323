"""Moving whole pixels about: flips, quarter turns, crops and padding."""

from __future__ import annotations

from typing import Any

from tenfold._src.core import dtypes
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import axes, creation, gather, shaping, slicing, stacking, tiling
from tenfold._src.ops.image import layout
from tenfold._src.ops.math import casting, logic


def flip_left_right(image: Any) -> Tensor:
    """The mirror image, with the columns in the opposite order."""
    return axes.reverse(layout.as_images(image), (-2,))


def flip_up_down(image: Any) -> Tensor:
    """The image with its rows in the opposite order."""
    return axes.reverse(layout.as_images(image), (-3,))


def transpose(image: Any, name: str | None = None) -> Tensor:
    """The image with its rows as columns. One of unknown rank is taken to be a single image."""
    image = layout.as_images(image)
    return axes.transpose(image, (0, 2, 1, 3) if len(image.dims or ()) == 4 else (1, 0, 2))


def rot90(image: Any, k: Any = 1, name: str | None = None) -> Tensor:
    """The image after `k` counter-clockwise quarter turns."""
    image, turns = layout.as_images(image), layout.as_size(k) % 4
    if not isinstance(turns, int):
        return _turn_by_tensor(image, turns)
    if turns % 2:
        image = transpose(image)
    return axes.reverse(image, ((), (-3,), (-3, -2), (-2,))[turns])


def _turn_by_tensor(image: Tensor, turns: Tensor) -> Tensor:
    height, width = layout.extent(image)
    leading, channels = shaping.shape(image)[:-3], shaping.shape(image)[-1:]
    places = shaping.reshape(creation.range_(height * width), [height, width, 1])
    orders = stacking.stack([shaping.reshape(rot90(places, k), [-1]) for k in range(4)])
    pixels = shaping.reshape(image, stacking.concat([leading, [height * width], channels], 0))
    # A square keeps its static shape, so that turning it can be compiled.
    square = isinstance(height, int) and isinstance(width, int) and height == width
    size = [height, width] if square else logic.select(logic.equal(turns % 2, 0), [height, width], [width, height])
    turned = gather.gather(pixels, gather.gather(orders, turns), axis=-2)
    return shaping.reshape(turned, stacking.concat([leading, size, channels], 0))


def _around(image: Tensor, other: Any, rows: Any, columns: Any) -> list[Any]:
    """One entry for each axis of `image`, which is a single image if its rank is unknown."""
    return [other] * (len(image.dims or ()) == 4) + [rows, columns, other]


def _box(*values: Any) -> list[Any]:
    top, left, height, width = map(layout.as_size, values)
    layout.require((top >= 0) & (left >= 0), "`offset_height` and `offset_width` cannot be negative.")
    layout.require((height > 0) & (width > 0), "`target_height` and `target_width` must be positive.")
    return [top, left, height, width]


def crop_to_bounding_box(
    image: Any, offset_height: Any, offset_width: Any, target_height: Any, target_width: Any
) -> Tensor:
    """The rectangle of the given size whose top left corner is at the given offset."""
    image = layout.as_images(image)
    top, left, height, width = _box(offset_height, offset_width, target_height, target_width)
    rows, columns = layout.extent(image)
    layout.require((top + height <= rows) & (left + width <= columns), "The box to crop must lie within the image.")
    cropped = slicing.slice_(image, _around(image, 0, top, left), _around(image, -1, height, width))
    return layout.with_extent(cropped, height, width, image)


def pad_to_bounding_box(
    image: Any, offset_height: Any, offset_width: Any, target_height: Any, target_width: Any
) -> Tensor:
    """The image placed at the given offset on a black canvas of the given size."""
    image = layout.as_images(image)
    top, left, height, width = _box(offset_height, offset_width, target_height, target_width)
    rows, columns = layout.extent(image)
    bottom, right = height - top - rows, width - left - columns
    layout.require((bottom >= 0) & (right >= 0), "At this offset, the image does not fit within the target size.")
    padded = tiling.pad(image, _around(image, [0, 0], [top, bottom], [left, right]))
    return layout.with_extent(padded, height, width, image)


def central_crop(image: Any, central_fraction: Any) -> Tensor:
    """The middle of the image, keeping about `central_fraction` of the height and of the width."""
    image = layout.as_images(image)
    layout.require((central_fraction > 0) & (central_fraction <= 1), "`central_fraction` must be in (0, 1].")

    def margin(size: Any) -> Any:
        if isinstance(size, int) and isinstance(central_fraction, int | float):
            return int((size - size * central_fraction) / 2)
        whole = casting.cast(size, dtypes.float64)
        fraction = casting.cast(convert_to_tensor(central_fraction, dtype_hint=dtypes.float64), dtypes.float64)
        return casting.cast((whole - whole * fraction) / 2, dtypes.int32)

    height, width = layout.extent(image)
    top, left = margin(height), margin(width)
    return crop_to_bounding_box(image, top, left, height - 2 * top, width - 2 * left)


def resize_with_crop_or_pad(image: Any, target_height: Any, target_width: Any) -> Tensor:
    """The image centred on a canvas of the given size: cut where it is larger, and edged in black where smaller."""
    image = layout.as_images(image)
    target = layout.as_size(target_height), layout.as_size(target_width)
    excess = [size - wanted for size, wanted in zip(layout.extent(image), target, strict=True)]
    cut = [layout.at_least(each, 0) for each in excess]
    short = [layout.at_least(-each, 0) for each in excess]
    cropped = crop_to_bounding_box(image, cut[0] // 2, cut[1] // 2, target[0] - short[0], target[1] - short[1])
    return pad_to_bounding_box(cropped, short[0] // 2, short[1] // 2, *target)
