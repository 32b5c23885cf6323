"""TensorFlow 1's resizing, which samples at the corners of pixels and not at their centres."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array.stacking import size_along


class ResizeMethod:
    """The ways in which `resize_images` can sample."""

    BILINEAR = 0
    NEAREST_NEIGHBOR = 1
    BICUBIC = 2
    AREA = 3


_OPS = {0: "ResizeBilinear", 1: "ResizeNearestNeighbor", 2: "ResizeBicubic", 3: "ResizeArea"}
_NUMBERS = {"bilinear": 0, "nearest": 1, "bicubic": 2, "area": 3}


def resize(
    images: Any,
    size: Any,
    method: Any = ResizeMethod.BILINEAR,
    align_corners: bool = False,
    preserve_aspect_ratio: bool = False,
    name: str | None = None,
) -> Tensor:
    """Resizes an image or a batch. Those that are known to have the size already keep their dtype."""
    if (op := _OPS.get(_NUMBERS.get(method, method))) is None:
        raise ValueError(f"`method` must be one of `tf.compat.v1.image.ResizeMethod`, but is {method!r}.")
    images, size = _as_images(images), tf.convert_to_tensor(size, tf.int32)
    if not size.shape.is_compatible_with([2]):
        raise ValueError(f"`size` must hold a height and a width, but has shape {size.shape}.")
    if preserve_aspect_ratio:
        present = _extent(images)
        size = tf.cast(tf.round(tf.reduce_min(tf.cast(size, tf.float32) / present) * present), tf.int32)
    if (known := tf.get_static_value(size)) is not None and known.tolist() == images.shape.as_list()[-3:-1]:
        return images
    batch = images if images.ndim == 4 else images[None]
    resized = getattr(tf.raw_ops, op)(images=batch, size=size, align_corners=align_corners)
    return tf.identity(resized if images.ndim == 4 else resized[0], name)


def resize_image_with_pad(
    image: Any, target_height: Any, target_width: Any, method: Any = ResizeMethod.BILINEAR, align_corners: bool = False
) -> Tensor:
    """Resizes to fit the target without distortion, and pads both sides with zeros."""
    image = _as_images(image)
    target = tf.cast(tf.stack([target_height, target_width]), tf.float32)
    tf.debugging.assert_positive(target, "The target's height and width must be positive.")
    fitted = _extent(image) / tf.reduce_max(_extent(image) / target)
    offset = tf.maximum(0, tf.cast(tf.floor((target - fitted) / 2), tf.int32))
    resized = resize(image, tf.cast(tf.floor(fitted), tf.int32), method, align_corners)
    return tf.image.pad_to_bounding_box(resized, offset[0], offset[1], target_height, target_width)


def _as_images(images: Any) -> Tensor:
    images = tf.convert_to_tensor(images)
    if images.ndim not in (3, 4):
        raise ValueError(f"`images` must have 3 or 4 dimensions, but has shape {images.shape}.")
    return images


def _extent(images: Tensor) -> Tensor:
    return tf.cast(tf.stack([size_along(images, -3), size_along(images, -2)]), tf.float32)
