"""Reading images between their pixels: projective transforms, and boxes cropped to one size."""

from __future__ import annotations

from typing import Any

import numpy as np

from tenfold._src.core import dtypes, errors, shapes
from tenfold._src.core.conversion import convert_like, convert_to_tensor
from tenfold._src.core.dispatch import apply
from tenfold._src.core.errors import invalid
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape, show
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import creation, gather, identity, shaping, stacking, tiling
from tenfold._src.ops.control import failing
from tenfold._src.ops.image import layout
from tenfold._src.ops.linalg import solving
from tenfold._src.ops.math import arithmetic, casting, clipping, elementary, logic
from tenfold._src.ops.rules import Array, Gradients, Namespace, per_element

_FILL_MODES = ("CONSTANT", "NEAREST", "REFLECT", "WRAP")


def _brought_inside(xp: Namespace, place: Array, length: int, fill_mode: str) -> Array:
    if fill_mode == "CONSTANT":
        # Anything further out reads the same, and this much fits an integer.
        return xp.clip(place, -1, length)
    if fill_mode == "REFLECT":
        place = xp.where(place < 0, -place - 1, place)
        place = place - 2 * length * xp.trunc(place / (2 * length))
        place = xp.where(place >= length, 2 * length - place - 1, place)
    elif fill_mode == "WRAP" and length > 1:
        laps = xp.trunc(place / (length - 1))
        place = place - length * xp.where(place < 0, laps - 1, xp.where(place > length - 1, laps, 0))
    return xp.clip(place, 0, length - 1)


class ProjectiveTransform(Op, name="ProjectiveTransform"):
    dtypes = dtypes.REAL
    static_inputs = (2,)
    work = staticmethod(per_element(40))

    @staticmethod
    def kernel(
        xp: Namespace, images: Array, transforms: Array, size: Array, fill: Array, *, nearest: bool, fill_mode: str
    ) -> Array:
        batch, height, width, channels = images.shape
        down, across = xp.arange(int(size[0]), dtype=np.float32)[:, None], xp.arange(int(size[1]), dtype=np.float32)
        a0, a1, a2, b0, b1, b2, c0, c1 = transforms.T[:, :, None, None]
        depth = c0 * across + c1 * down + 1
        divisor = xp.where(depth == 0, 1, depth)
        x = _brought_inside(xp, (a0 * across + a1 * down + a2) / divisor, width, fill_mode)
        y = _brought_inside(xp, (b0 * across + b1 * down + b2) / divisor, height, fill_mode)
        # With a border of the fill value, every place read is in range.
        fill = fill.astype(images.dtype)
        bordered = xp.pad(images, ((0, 0), (1, 2), (1, 2), (0, 0)), constant_values=fill).reshape(-1, channels)
        stride = width + 3
        origins = xp.arange(batch)[:, None, None] * (height + 3) * stride + stride + 1

        def read(rows: Array, columns: Array) -> Array:
            return xp.take(
                bordered, origins + rows.astype(np.int32) * stride + columns.astype(np.int32), 0, mode="clip"
            )

        if nearest:
            found = read(xp.trunc(y + xp.copysign(0.5, y)), xp.trunc(x + xp.copysign(0.5, x)))
        else:
            top, left = xp.floor(y), xp.floor(x)
            upper, lower = (
                (left + 1 - x)[..., None] * read(rows, left).astype(np.float32)
                + (x - left)[..., None] * read(rows, left + 1).astype(np.float32)
                for rows in (top, top + 1)
            )
            found = ((top + 1 - y)[..., None] * upper + (y - top)[..., None] * lower).astype(images.dtype)
        return xp.where((depth == 0)[..., None], fill, found)

    @staticmethod
    def shape(images: Operand, transforms: Operand, size: Operand, fill: Operand, **attrs: Any) -> Shape:
        if len(images.shape) != 4 or fill.shape != ():
            raise invalid(
                f"Expected a batch of images and one fill value, not {show(images.shape)} and {show(fill.shape)}."
            )
        if not any(shapes.compatible(transforms.shape, (count, 8)) for count in (1, images.shape[0])):
            raise invalid(f"`transforms` must have shape [batch, 8] or [1, 8], but has {show(transforms.shape)}.")
        return (images.shape[0], *layout.vector_entries(size, 2, "`output_shape`"), images.shape[3])

    @staticmethod
    def gradient(
        upstream: Tensor, result: Tensor, images: Tensor, transforms: Tensor, size: Tensor, fill: Tensor, **attrs: Any
    ) -> Gradients:
        def warped_back() -> Tensor:
            # As in TensorFlow, this is the inverse warp, which only approximates the true derivative.
            matrices = shaping.reshape(tiling.pad(transforms, [[0, 0], [0, 1]], constant_values=1), [-1, 3, 3])
            inverses = shaping.reshape(solving.inv(matrices), [-1, 9])
            return apply(
                ProjectiveTransform,
                upstream,
                inverses[:, :8] / inverses[:, 8:],
                shaping.shape(images)[1:3],
                creation.zeros_like(fill),
                **attrs,
            )

        return (warped_back,)


def projective_transform(
    images: Any,
    transforms: Any,
    output_shape: Any,
    fill_value: Any,
    interpolation: str,
    fill_mode: str = "CONSTANT",
    name: str | None = None,
) -> Tensor:
    """Warp images. Each transform is the first 8 entries of the 3 by 3 matrix from output (x, y) to input (x, y)."""
    if interpolation not in ("NEAREST", "BILINEAR"):
        raise invalid(f"`interpolation` must be 'NEAREST' or 'BILINEAR', but is {interpolation!r}.")
    if fill_mode not in _FILL_MODES:
        raise invalid(f"`fill_mode` must be one of {', '.join(_FILL_MODES)}, but is {fill_mode!r}.")
    return apply(
        ProjectiveTransform,
        convert_to_tensor(images),
        convert_to_tensor(transforms, dtypes.float32),
        convert_like(output_shape, dtypes.int32),
        convert_to_tensor(fill_value, dtypes.float32),
        nearest=interpolation == "NEAREST",
        fill_mode=fill_mode,
    )


def _sample_places(start: Tensor, stop: Tensor, count: Any, last: Tensor) -> Tensor:
    """For each box, `count` even steps from `start` to `stop`, in pixels. A single one lies midway."""
    gaps = casting.cast(count - 1, dtypes.float32)
    steps = casting.cast(creation.range_(count), dtypes.float32)
    spread = start * last + steps * ((stop - start) * last / arithmetic.maximum(gaps, 1))
    return logic.select(gaps > 0, spread, 0.5 * (start + stop) * last)


def crop_and_resize(
    image: Any,
    boxes: Any,
    box_indices: Any,
    crop_size: Any,
    method: str = "bilinear",
    extrapolation_value: float = 0.0,
    name: str | None = None,
) -> Tensor:
    """Each box [top, left, bottom, right], in fractions of the image that `box_indices` names, at `crop_size`."""
    if method not in ("bilinear", "nearest"):
        raise invalid(f"`method` must be 'bilinear' or 'nearest', but is {method!r}.")
    image = identity.ensure_shape(convert_to_tensor(image), [None] * 4)
    corners = stacking.split(identity.ensure_shape(convert_like(boxes, dtypes.float32), [None, 4]), 4, 1)
    owners = convert_like(box_indices, dtypes.int32)
    known = (owners >= 0) & (owners < stacking.size_along(image, 0))
    failing.fail_unless(known, errors.OutOfRangeError, "`box_indices` must be positions in the batch of images.")
    counts = [layout.as_size(count) for count in stacking.unstack(convert_like(crop_size, dtypes.int32), 2)]
    failing.fail_unless((counts[0] > 0) & (counts[1] > 0), errors.InvalidArgumentError, "`crop_size` must be positive.")
    height, width = layout.extent(image)
    last_y, last_x = casting.cast(height - 1, dtypes.float32), casting.cast(width - 1, dtypes.float32)
    y = _sample_places(corners[0], corners[2], counts[0], last_y)[:, :, None, None]
    x = _sample_places(corners[1], corners[3], counts[1], last_x)[:, None, :, None]
    pixels = shaping.reshape(image, [-1, stacking.size_along(image, 3)])

    def read(rows: Tensor, columns: Tensor) -> Tensor:
        rows = clipping.clip_by_value(casting.cast(rows, dtypes.int32), 0, height - 1)
        columns = clipping.clip_by_value(casting.cast(columns, dtypes.int32), 0, width - 1)
        places = (owners[:, None, None] * height + rows[..., 0]) * width + columns[..., 0]
        return casting.cast(gather.gather_nd(pixels, places[..., None]), dtypes.float32)

    def along_row(rows: Tensor) -> Tensor:
        left = read(rows, elementary.floor(x))
        return left + (read(rows, elementary.ceil(x)) - left) * (x - elementary.floor(x))

    if method == "nearest":
        found = read(y + 0.5, x + 0.5)
    else:
        upper = along_row(elementary.floor(y))
        found = upper + (along_row(elementary.ceil(y)) - upper) * (y - elementary.floor(y))
    return logic.select((y >= 0) & (y <= last_y) & (x >= 0) & (x <= last_x), found, extrapolation_value)
