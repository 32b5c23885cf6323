"""Random changes to images. Each has a stateful form, and a stateless one that is a function of its seed."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

from tenfold._src.core import dtypes, errors
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import axes, shaping, slicing, stacking
from tenfold._src.ops.control import failing
from tenfold._src.ops.image import colour, encoding, layout
from tenfold._src.ops.math import logic
from tenfold._src.ops.random import uniform

# Called as `draw(shape, minval=..., maxval=..., dtype=...)`.
Draw = Callable[..., Tensor]


def _stateful(seed: Any) -> Draw:
    return functools.partial(uniform.uniform, seed=seed)


def _stateless(seed: Any) -> Draw:
    return functools.partial(uniform.stateless_uniform, seed=seed)


def _flip(image: Any, axis: int, draw: Draw) -> Tensor:
    image = layout.as_images(image)
    # TensorFlow flips a single image on a low draw, and those of a batch on a high one.
    chosen = draw([stacking.size_along(image, 0), 1, 1, 1]) > 0.5 if len(image.dims or ()) == 4 else draw([]) < 0.5
    return logic.select(chosen, axes.reverse(image, (axis,)), image)


def _crop(value: Any, size: Any, draw: Draw) -> Tensor:
    value, size = convert_to_tensor(value), convert_to_tensor(size, dtypes.int32)
    slack = shaping.shape(value) - size
    failing.fail_unless(
        slack >= 0, errors.InvalidArgumentError, "The crop's `size` cannot exceed the shape of `value`."
    )
    offset = draw(shaping.shape(size), maxval=dtypes.int32.max, dtype=dtypes.int32) % (slack + 1)
    return slicing.slice_(value, offset, size)


def _delta(max_delta: Any, draw: Draw, limit: float = math.inf) -> Tensor:
    layout.require((max_delta >= 0) & (max_delta <= limit), f"`max_delta` must be in [0, {limit}].")
    return draw([], minval=-max_delta, maxval=max_delta)


def _factor(lower: Any, upper: Any, draw: Draw) -> Tensor:
    layout.require((lower >= 0) & (lower < upper), "`lower` must be at least 0 and less than `upper`.")
    return draw([], minval=lower, maxval=upper)


def _quality(lower: Any, upper: Any, draw: Draw) -> Tensor:
    layout.require((lower >= 0) & (lower < upper) & (upper <= 100), "JPEG qualities must be a rising pair in [0, 100].")
    return draw([], minval=lower, maxval=upper, dtype=dtypes.int32)


def random_flip_left_right(image: Any, seed: int | None = None) -> Tensor:
    """Mirror each image, with probability one half."""
    return _flip(image, -2, _stateful(seed))


def stateless_random_flip_left_right(image: Any, seed: Any) -> Tensor:
    """`random_flip_left_right`, as a function of `seed`."""
    return _flip(image, -2, _stateless(seed))


def random_flip_up_down(image: Any, seed: int | None = None) -> Tensor:
    """Turn each image upside down, with probability one half."""
    return _flip(image, -3, _stateful(seed))


def stateless_random_flip_up_down(image: Any, seed: Any) -> Tensor:
    """`random_flip_up_down`, as a function of `seed`."""
    return _flip(image, -3, _stateless(seed))


def random_crop(value: Any, size: Any, seed: int | None = None, name: str | None = None) -> Tensor:
    """A block of shape `size`, from a random place in `value`."""
    return _crop(value, size, _stateful(seed))


def stateless_random_crop(value: Any, size: Any, seed: Any, name: str | None = None) -> Tensor:
    """`random_crop`, as a function of `seed`."""
    return _crop(value, size, _stateless(seed))


def random_brightness(image: Any, max_delta: Any, seed: int | None = None) -> Tensor:
    """`adjust_brightness` by a random amount, up to `max_delta` either way."""
    return colour.adjust_brightness(image, _delta(max_delta, _stateful(seed)))


def stateless_random_brightness(image: Any, max_delta: Any, seed: Any) -> Tensor:
    """`random_brightness`, as a function of `seed`."""
    return colour.adjust_brightness(image, _delta(max_delta, _stateless(seed)))


def random_hue(image: Any, max_delta: Any, seed: int | None = None) -> Tensor:
    """`adjust_hue` by a random amount, up to `max_delta` either way."""
    return colour.adjust_hue(image, _delta(max_delta, _stateful(seed), 0.5))


def stateless_random_hue(image: Any, max_delta: Any, seed: Any) -> Tensor:
    """`random_hue`, as a function of `seed`."""
    return colour.adjust_hue(image, _delta(max_delta, _stateless(seed), 0.5))


def random_contrast(image: Any, lower: Any, upper: Any, seed: int | None = None) -> Tensor:
    """`adjust_contrast` by a random factor in [lower, upper)."""
    return colour.adjust_contrast(image, _factor(lower, upper, _stateful(seed)))


def stateless_random_contrast(image: Any, lower: Any, upper: Any, seed: Any) -> Tensor:
    """`random_contrast`, as a function of `seed`."""
    return colour.adjust_contrast(image, _factor(lower, upper, _stateless(seed)))


def random_saturation(image: Any, lower: Any, upper: Any, seed: int | None = None) -> Tensor:
    """`adjust_saturation` by a random factor in [lower, upper)."""
    return colour.adjust_saturation(image, _factor(lower, upper, _stateful(seed)))


def stateless_random_saturation(image: Any, lower: Any, upper: Any, seed: Any = None) -> Tensor:
    """`random_saturation`, as a function of `seed`."""
    return colour.adjust_saturation(image, _factor(lower, upper, _stateless(seed)))


def random_jpeg_quality(image: Any, min_jpeg_quality: Any, max_jpeg_quality: Any, seed: int | None = None) -> Tensor:
    """`adjust_jpeg_quality` to a random quality below the maximum."""
    return encoding.adjust_jpeg_quality(image, _quality(min_jpeg_quality, max_jpeg_quality, _stateful(seed)))


def stateless_random_jpeg_quality(image: Any, min_jpeg_quality: Any, max_jpeg_quality: Any, seed: Any) -> Tensor:
    """`random_jpeg_quality`, as a function of `seed`."""
    return encoding.adjust_jpeg_quality(image, _quality(min_jpeg_quality, max_jpeg_quality, _stateless(seed)))
