"""Measures of images: edges, roughness, and likeness to another."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from tenfold._src.core import dtypes, errors, shapes
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.shapes import show
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import creation, shaping, stacking, tiling
from tenfold._src.ops.control import failing
from tenfold._src.ops.image import colour, layout
from tenfold._src.ops.math import arithmetic, casting, elementary, logic, reduction
from tenfold._src.ops.nn import convolution, pooling


def _require_batch(image: Any) -> Tensor:
    image = convert_to_tensor(image)
    if image.dims is not None and len(image.dims) != 4:
        raise ValueError(f"Expected [batch, height, width, channels], but got shape {show(image.dims)}.")
    return image


def _differences(images: Tensor) -> tuple[Tensor, Tensor]:
    return images[..., 1:, :, :] - images[..., :-1, :, :], images[..., 1:, :] - images[..., :-1, :]


def image_gradients(image: Any) -> tuple[Tensor, Tensor]:
    """The steps to the next row and to the next column, with zeros in the last."""
    down, across = _differences(_require_batch(image))
    return tiling.pad(down, [[0, 0], [0, 1], [0, 0], [0, 0]]), tiling.pad(across, [[0, 0], [0, 0], [0, 1], [0, 0]])


def total_variation(images: Any, name: str | None = None) -> Tensor:
    """For each image, the sum of the absolute differences between neighbouring pixels."""
    down, across = (reduction.reduce_sum(abs(each), (-3, -2, -1)) for each in _differences(layout.as_images(images)))
    return down + across


def sobel_edges(image: Any) -> Tensor:
    """The vertical and horizontal Sobel derivatives of each channel, along a new last axis."""
    padded = tiling.pad(_require_batch(image), [[0, 0], [1, 1], [1, 1], [0, 0]], "REFLECT")
    down, across = padded[:, 2:] - padded[:, :-2], padded[:, :, 2:] - padded[:, :, :-2]
    return stacking.stack(
        [down[:, :, :-2] + 2 * down[:, :, 1:-1] + down[:, :, 2:], across[:, :-2] + 2 * across[:, 1:-1] + across[:, 2:]],
        -1,
    )


def _comparable(a: Any, b: Any, max_val: Any) -> list[Tensor]:
    """Two images and their peak value, on one float32 scale."""
    a, b = layout.as_images(a, None), layout.as_images(b, None)
    if a.dims and b.dims and not shapes.compatible(a.dims[-3:], b.dims[-3:]):
        raise ValueError(f"Images to compare must have one size, but have shapes {show(a.dims)} and {show(b.dims)}.")
    return [colour.convert_image_dtype(each, dtypes.float32) for each in (a, b, casting.cast(max_val, a.dtype))]


def psnr(a: Any, b: Any, max_val: Any, name: str | None = None) -> Tensor:
    """The peak signal-to-noise ratio of each pair of images, in decibels."""
    a, b, peak = _comparable(a, b, max_val)
    error = reduction.reduce_mean(elementary.square(a - b), (-3, -2, -1))
    return (2 * arithmetic.log(peak) - arithmetic.log(error)) * (10 / math.log(10))


def _per_plane(images: Tensor, function: Callable[[Tensor], Tensor]) -> Tensor:
    """Apply a function of [batch, height, width, channels] to images with any number of batch axes."""
    found = function(shaping.reshape(images, [-1, *layout.extent(images), stacking.size_along(images, -1)]))
    return shaping.reshape(found, stacking.concat([shaping.shape(images)[:-3], shaping.shape(found)[1:]], 0))


def _similarity(a: Tensor, b: Tensor, peak: Tensor, size: Any, sigma: Any, k1: Any, k2: Any) -> tuple[Tensor, Tensor]:
    """At each position of the window, the likeness in luminance, and that in contrast and structure."""
    height, width = layout.extent(a)
    message = "The images must be at least `filter_size` high and wide, at every scale."
    failing.fail_unless((height >= size) & (width >= size), errors.InvalidArgumentError, message)
    offsets = casting.cast(creation.range_(size), dtypes.float32) - casting.cast(size - 1, dtypes.float32) / 2
    bell = elementary.exp(-0.5 * elementary.square(offsets / sigma))
    taps = tiling.tile((bell / reduction.reduce_sum(bell))[:, None, None], [1, stacking.size_along(a, -1), 1])

    def blur(batch: Tensor) -> Tensor:
        for kernel in (taps[:, None], taps[None]):
            batch = convolution.depthwise_conv2d(batch, kernel, [1, 1, 1, 1], "VALID")
        return batch

    mean_a, mean_b, products, squares = (_per_plane(each, blur) for each in (a, b, a * b, a * a + b * b))
    cross, power = 2 * mean_a * mean_b, mean_a * mean_a + mean_b * mean_b
    c1, c2 = elementary.square(k1 * peak), elementary.square(k2 * peak)
    return (cross + c1) / (power + c1), (2 * products - cross + c2) / (squares - power + c2)


def ssim(
    img1: Any,
    img2: Any,
    max_val: Any,
    filter_size: Any = 11,
    filter_sigma: Any = 1.5,
    k1: Any = 0.01,
    k2: Any = 0.03,
    return_index_map: bool = False,
) -> Tensor:
    """The structural similarity of each pair of images: 1 if they are the same."""
    a, b, peak = _comparable(img1, img2, max_val)
    luminance, structure = _similarity(a, b, peak, filter_size, filter_sigma, k1, k2)
    return reduction.reduce_mean(luminance * structure, -1 if return_index_map else (-3, -2, -1))


def _halved(batch: Tensor) -> Tensor:
    return pooling.avg_pool2d(batch, 2, 2, "SAME")


def ssim_multiscale(
    img1: Any,
    img2: Any,
    max_val: Any,
    power_factors: Sequence[float] = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333),
    filter_size: Any = 11,
    filter_sigma: Any = 1.5,
    k1: Any = 0.01,
    k2: Any = 0.03,
) -> Tensor:
    """Structural similarity over successive halvings of the images, weighted by `power_factors`."""
    a, b, peak = _comparable(img1, img2, max_val)
    scores = []
    for level, power in enumerate(power_factors, 1):
        if level > 1:
            a, b = _per_plane(a, _halved), _per_plane(b, _halved)
        luminance, structure = _similarity(a, b, peak, filter_size, filter_sigma, k1, k2)
        score = reduction.reduce_mean(luminance * structure if level == len(power_factors) else structure, (-3, -2))
        scores.append(logic.select(score <= 0, 0, score) ** power)
    return reduction.reduce_mean(functools.reduce(arithmetic.multiply, scores), -1)
