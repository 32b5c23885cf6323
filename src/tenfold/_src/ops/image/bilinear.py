"""Bilinear resizing as a step from one neighbour, which keeps flat regions exact where a weighted sum does not."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from tenfold._src.core import pool
from tenfold._src.core.machine_code import Loop
from tenfold._src.ops.rules import Array, Namespace

# In nanoseconds, what NumPy takes for each value of the result beyond what the compiled loop does.
_SAVING = 6
_VALUES_FOR_A_THREAD = 1 << 17


def centres(old: int, new: int) -> Array:
    """Where each new pixel's centre lies among the old pixels, rounded as in TensorFlow."""
    return (np.arange(new, dtype=np.float32) + 0.5) * (np.float32(old) / np.float32(new))


def places_on(grid: str, old: int, new: int) -> Array:
    """The index at which each new pixel is read.

    The two images have the same outline if `grid` is "centres". The other grids are TensorFlow 1's: "origin" lines up
    the first pixels, and "corners" the last ones too.
    """
    if grid == "centres":
        return centres(old, new) - 0.5
    ends = grid == "corners" and new > 1
    return np.arange(new, dtype=np.float32) * (np.float32(old - ends) / np.float32(new - ends))


@functools.lru_cache(1024)
def _neighbours(grid: str, old: int, new: int, channels: int = 1) -> tuple[Array, Array, Array]:
    """For each value along an axis of pixels: the old ones before and after it, and how far it lies between them."""
    places = places_on(grid, old, new)
    below = np.floor(places)
    pixels = np.array([below, np.ceil(places)], np.int64).clip(0, old - 1)
    low, high = (pixels[..., None] * channels + np.arange(channels)).reshape(2, -1).astype(np.uint32)
    return low, high, (places - below).repeat(channels)


def _between(low: Array, high: Array, fraction: Array) -> Array:
    high -= low
    high *= fraction
    high += low
    return high


@Loop
def _resize(
    x: Any,
    left: Any,
    right: Any,
    across: Any,
    top: Any,
    bottom: Any,
    down: Any,
    out: Any,
    rows: Any,
    pair: Any,
    is_colour: bool,
) -> None:
    """`rows` is room for an even and an odd row of an image, once they have the new width.

    `pair` is room for the neighbours in one row. Once they lie side by side, the arithmetic is vectorised.
    """
    lows, highs, one, two = pair[0], pair[1], np.uint64(1), np.uint64(2)
    for image in range(len(x)):
        even = odd = -1
        for y in range(len(down)):
            for wanted in range(np.int64(top[y]), np.int64(bottom[y]) + 1):
                if wanted != even and wanted != odd:
                    even, odd = (even, wanted) if wanted & 1 else (wanted, odd)
                    source, row = x[image, wanted], rows[wanted & 1]
                    for pixel in range(len(across) // 3 if is_colour else 0):
                        at = np.uint64(3 * pixel)
                        a, b = np.uint64(left[at]), np.uint64(right[at])
                        lows[at], lows[at + one], lows[at + two] = source[a], source[a + one], source[a + two]
                        highs[at], highs[at + one], highs[at + two] = source[b], source[b + one], source[b + two]
                    for i in range(0 if is_colour else len(across)):
                        lows[i], highs[i] = source[left[i]], source[right[i]]
                    for i in range(len(across)):
                        row[i] = (np.float32(highs[i]) - np.float32(lows[i])) * across[i] + np.float32(lows[i])
            upper, lower, target, fraction = rows[top[y] & 1], rows[bottom[y] & 1], out[image, y], down[y]
            for i in range(len(across)):
                target[i] = (lower[i] - upper[i]) * fraction + upper[i]


def resize(xp: Namespace, x: Array, height: int, width: int, grid: str) -> Array:
    """The images `x`, of float32 or uint8, as float32 of that size."""
    *batch, old_height, old_width, channels = x.shape
    count, shape = math.prod(batch), (*batch, height, width, channels)
    # A row's pixels and channels are one axis, since NumPy is slow along a short last one.
    x = x.reshape(count, old_height, old_width * channels)
    (left, right, across), (top, bottom, down) = (
        _neighbours(grid, old_width, width, channels),
        _neighbours(grid, old_height, height),
    )
    if xp is not np or x.dtype not in (np.uint8, np.float32) or not _resize.is_repaid(_SAVING * math.prod(shape)):
        dtype = np.float32 if x.dtype == np.uint8 else x.dtype
        low, high = (xp.take(x, side, -1, mode="clip").astype(dtype, copy=False) for side in (left, right))
        x = _between(low, high, across)
        low, high = (xp.take(x, side, -2, mode="clip") for side in (top, bottom))
        return _between(low, high, down[:, None]).reshape(shape)
    x, out = np.ascontiguousarray(x).view(), np.empty((count, height, len(across)), np.float32)
    # One compiled form then serves both kinds of array.
    x.flags.writeable = False
    step = max(_VALUES_FOR_A_THREAD // max(height * len(across), 1), 1)

    def resize_some(start: int) -> None:
        part, rows = slice(start, start + step), np.empty((2, len(across)), np.float32)
        pair = np.empty(rows.shape, x.dtype)
        _resize(x[part], left, right, across, top, bottom, down, out[part], rows, pair, channels == 3)

    pool.run(resize_some, range(0, count, step))
    return out.reshape(shape)
