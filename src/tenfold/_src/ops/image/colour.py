"""Pixel values: their ranges, colour spaces, and adjustments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tenfold._src.core import dtypes
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.errors import invalid
from tenfold._src.core.shapes import show
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import shaping, stacking
from tenfold._src.ops.image import layout
from tenfold._src.ops.math import arithmetic, casting, clipping, elementary, guarded, logic, matmul, reduction


def convert_image_dtype(image: Any, dtype: Any, saturate: bool = False, name: str | None = None) -> Tensor:
    """The image in another dtype, rescaled: floats span [0, 1], and integers span zero to their maximum."""
    image, target = convert_to_tensor(image), dtypes.as_dtype(dtype)
    source = image.dtype
    if target not in dtypes.REAL:
        raise AttributeError(f"An image's dtype must be floating-point or integer, but got {target.name}.")
    if source is target:
        return image
    narrow = clipping.saturate_cast if saturate else casting.cast
    if source.is_integer and target.is_integer:
        if source.max > target.max:
            return narrow(image // ((int(source.max) + 1) // (int(target.max) + 1)), target)
        return narrow(image, target) * ((int(target.max) + 1) // (int(source.max) + 1))
    if source.is_integer:
        return casting.cast(image, target) * (1 / int(source.max))
    return narrow(image * (int(target.max) + 0.5), target) if target.is_integer else casting.cast(image, target)


def _in_floats(image: Any, adjust: Callable[[Tensor], Tensor]) -> Tensor:
    image = convert_to_tensor(image)
    floats = image if image.dtype is dtypes.float16 else convert_image_dtype(image, dtypes.float32)
    return convert_image_dtype(adjust(floats), image.dtype, saturate=True)


def _three_channels(images: Any) -> list[Tensor]:
    images = convert_to_tensor(images)
    if images.dims is not None and images.dims[-1:] not in ((3,), (None,)):
        raise invalid(f"Expected three channels in the last axis, but got shape {show(images.dims)}.")
    return stacking.unstack(images, 3, axis=-1)


def _mix(images: Any, matrix: Sequence[Sequence[float]]) -> Tensor:
    """Each row of `matrix` weighs the three channels into a new one."""
    images = convert_to_tensor(images)
    if images.dims is not None and images.dims[-1:] not in ((3,), (None,)):
        raise invalid(f"Expected three channels in the last axis, but got shape {show(images.dims)}.")
    weights = convert_to_tensor(list(zip(*matrix, strict=True)), images.dtype)
    mixed = matmul.matmul(shaping.reshape(images, [-1, 3]), weights)
    return shaping.reshape(mixed, stacking.concat([shaping.shape(images)[:-1], [len(matrix)]], 0))


def rgb_to_grayscale(images: Any, name: str | None = None) -> Tensor:
    """The luminance, as a single channel of the same dtype."""
    images = convert_to_tensor(images)
    return convert_image_dtype(
        _mix(convert_image_dtype(images, dtypes.float32), [[0.2989, 0.587, 0.114]]), images.dtype
    )


def grayscale_to_rgb(images: Any, name: str | None = None) -> Tensor:
    """The single channel, three times over."""
    images = convert_to_tensor(images)
    if images.dims is not None and (len(images.dims) < 2 or images.dims[-1] not in (1, None)):
        raise ValueError(f"A grayscale image must end in an axis of size 1, but has shape {show(images.dims)}.")
    return stacking.concat([images] * 3, -1)


def rgb_to_yiq(images: Any) -> Tensor:
    """RGB in [0, 1] as NTSC's luminance and chrominance."""
    return _mix(
        images, [[0.299, 0.587, 0.114], [0.59590059, -0.27455667, -0.32134392], [0.2115, -0.52273617, 0.31119955]]
    )


def yiq_to_rgb(images: Any) -> Tensor:
    """The inverse of `rgb_to_yiq`."""
    return _mix(images, [[1, 0.95598634, 0.6208248], [1, -0.27201283, -0.64720424], [1, -1.10674021, 1.70423049]])


def rgb_to_yuv(images: Any) -> Tensor:
    """RGB in [0, 1] as PAL's luminance and chrominance."""
    return _mix(
        images, [[0.299, 0.587, 0.114], [-0.14714119, -0.28886916, 0.43601035], [0.61497538, -0.51496512, -0.10001026]]
    )


def yuv_to_rgb(images: Any) -> Tensor:
    """The inverse of `rgb_to_yuv`."""
    return _mix(images, [[1, 0, 1.13988303], [1, -0.394642334, -0.58062185], [1, 2.03206185, 0]])


def _hue_chroma_value(images: Any) -> tuple[Tensor, Tensor, Tensor]:
    red, green, blue = _three_channels(images)
    value = arithmetic.maximum(arithmetic.maximum(red, green), blue)
    chroma = value - arithmetic.minimum(arithmetic.minimum(red, green), blue)
    otherwise = logic.select(logic.equal(green, value), blue - red + 2 * chroma, red - green + 4 * chroma)
    hue = guarded.divide_no_nan(logic.select(logic.equal(red, value), green - blue, otherwise), 6 * chroma)
    return logic.select(hue < 0, hue + 1, hue), chroma, value


def _from_hue(hue: Tensor, chroma: Tensor, value: Tensor) -> Tensor:
    sixths = hue * 6
    ramps = [abs(sixths - 3) - 1, 2 - abs(sixths - 2), 2 - abs(sixths - 4)]
    return stacking.stack([value - chroma * (1 - clipping.clip_by_value(ramp, 0, 1)) for ramp in ramps], -1)


def _saturation(chroma: Tensor, value: Tensor) -> Tensor:
    return guarded.divide_no_nan(chroma, arithmetic.maximum(value, 0))


def rgb_to_hsv(images: Any, name: str | None = None) -> Tensor:
    """RGB in [0, 1] as hue, saturation and value, each in [0, 1]."""
    hue, chroma, value = _hue_chroma_value(images)
    return stacking.stack([hue, _saturation(chroma, value), value], -1)


def hsv_to_rgb(images: Any, name: str | None = None) -> Tensor:
    """The inverse of `rgb_to_hsv`."""
    hue, saturation, value = _three_channels(images)
    return _from_hue(hue, saturation * value, value)


def adjust_brightness(image: Any, delta: Any) -> Tensor:
    """The image with `delta` added, on the scale where white is 1."""
    return _in_floats(image, lambda x: x + casting.cast(delta, x.dtype))


def adjust_contrast(images: Any, contrast_factor: Any) -> Tensor:
    """The images with each channel's distance from its mean multiplied by `contrast_factor`."""

    def adjust(x: Tensor) -> Tensor:
        mean = reduction.reduce_mean(x, (-3, -2), keepdims=True)
        return (x - mean) * casting.cast(contrast_factor, x.dtype) + mean

    return _in_floats(images, adjust)


def adjust_gamma(image: Any, gamma: Any = 1, gain: Any = 1) -> Tensor:
    """`gain * image ** gamma`, on the scale where white is 1."""
    layout.require(gamma >= 0, "`gamma` cannot be negative.")
    return _in_floats(image, lambda x: gain * x**gamma)


def adjust_hue(image: Any, delta: Any, name: str | None = None) -> Tensor:
    """The RGB image with its hues turned by `delta`, a fraction of the colour wheel in [-1, 1]."""
    if isinstance(delta, int | float) and not -1 <= delta <= 1:
        raise ValueError(f"`delta` must be in [-1, 1], but is {delta}.")

    def adjust(x: Tensor) -> Tensor:
        hue, chroma, value = _hue_chroma_value(x)
        return _from_hue((hue + casting.cast(delta, x.dtype)) % 1, chroma, value)

    return _in_floats(image, adjust)


def adjust_saturation(image: Any, saturation_factor: Any, name: str | None = None) -> Tensor:
    """The RGB image with its saturation multiplied by `saturation_factor`, up to full saturation."""

    def adjust(x: Tensor) -> Tensor:
        hue, chroma, value = _hue_chroma_value(x)
        saturation = _saturation(chroma, value) * casting.cast(saturation_factor, x.dtype)
        return _from_hue(hue, clipping.clip_by_value(saturation, 0, 1) * value, value)

    return _in_floats(image, adjust)


def per_image_standardization(image: Any) -> Tensor:
    """Each image in float32, shifted and scaled to mean 0 and variance 1."""
    image = casting.cast(layout.as_images(image, None), dtypes.float32)
    height, width = layout.extent(image)
    # The floor keeps a uniform image from being divided by zero.
    floor = elementary.rsqrt(casting.cast(height * width * stacking.size_along(image, -1), dtypes.float32))
    deviation = arithmetic.maximum(reduction.reduce_std(image, (-3, -2, -1), keepdims=True), floor)
    return (image - reduction.reduce_mean(image, (-3, -2, -1), keepdims=True)) / deviation
