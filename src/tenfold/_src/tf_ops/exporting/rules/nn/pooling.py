"""Pooling: by TensorFlow's own kernels where they take the window and the dtype, and otherwise one axis at a time."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import tenfold as tf
from tenfold._src.core.dispatch import apply
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array.indexing import along_axis
from tenfold._src.ops.nn.pooling_ops import PoolWinners, WinnerPositions
from tenfold._src.ops.nn.windows import Ints, Padding, Slide
from tenfold._src.tf_ops.exporting.rules.nn import windows
from tenfold._src.tf_ops.exporting.table import raw, rule


class _Pool:
    def __init__(self, sizes: list[Any], window: Ints, strides: Ints, dilations: Ints, padding: Padding) -> None:
        self.sizes, self.count = sizes, len(window)
        self.motion = windows.motion_of(sizes, window, strides, dilations, padding)
        self.padding_name = windows.padding_name(self.motion, padding)
        self.is_dilated = max(dilations) > 1
        self.pooled = {axis: s for axis, s in enumerate(self.motion) if s.taps > 1 or s.stride > 1}
        self.channels = next((axis for axis in (self.count - 1, 1) if axis not in self.pooled), None)

    @classmethod
    def of(cls, x: Tensor, **attrs: Any) -> _Pool:
        return cls(windows.sizes_of(x, len(attrs["window"])), **attrs)

    def has_kernel(self, dtype: tf.DType) -> bool:
        takes_dtype = self.count < 5 or dtype in (tf.float32, tf.bfloat16)
        return takes_dtype and not self.is_dilated and self.channels is not None

    def by_kernel(self, name: str, x: Tensor, padding: str | None = None) -> Any:
        """`name` has a place for the "3D". The kernels take images or volumes with their channels last."""
        assert self.channels is not None
        order = [0, *(axis for axis in range(1, self.count) if axis != self.channels), self.channels]
        sizes, window, strides = ([self.motion[axis][field] for axis in order] for field in range(3))
        x = windows.moved(x, self.channels, -1, self.count)
        if self.count == 3:
            x, sizes, window, strides = tf.expand_dims(x, 1), *([a, 1, b, c] for a, b, c in (sizes, window, strides))
        inputs = [tf.stack(sizes), x] if name.endswith("Grad") else [x]
        op = getattr(raw, name.format("3D" * (self.count == 5)))
        result = op(*inputs, ksize=tuple(window), strides=tuple(strides), padding=padding or self.padding_name)
        return windows.moved(tf.squeeze(result, 1) if self.count == 3 else result, -1, self.channels, self.count)

    def padded(self, x: Tensor, fill: Any) -> Tensor:
        return windows.padded(x, [[slide.before, slide.after] for slide in self.motion], fill)

    def reduced(self, combine: Callable[[Sequence[Tensor]], Tensor], padded: Tensor) -> Tensor:
        """The last axis goes first, so that the first of equal maxima in row-major order gets the gradient."""
        for axis, slide in reversed(self.pooled.items()):
            starts = range(0, slide.reach, slide.dilation)
            padded = combine(
                [along_axis(padded, axis, slice(i, i + 1 - slide.reach or None, slide.stride)) for i in starts]
            )
        return padded

    def along(self, axis: int, vector: Tensor) -> Tensor:
        return tf.reshape(vector, [-1] + [1] * (self.count - axis - 1))

    def counts(self, dtype: tf.DType) -> Any:
        """How many elements of each window are not padding."""

        def inside(slide: Slide) -> Tensor:
            places = windows.places_of(slide) - slide.before
            return tf.reduce_sum(tf.cast((places >= 0) & (places < slide.size), dtype), 1)

        return math.prod(self.along(axis, inside(slide)) for axis, slide in self.pooled.items())


def _lowest(x: Tensor) -> Any:
    return -np.inf if x.dtype.is_floating else x.dtype.min


@rule("MaxPool")
def max_pool(x: Tensor, **attrs: Any) -> Any:
    pool = _Pool.of(x, **attrs)
    if not pool.has_kernel(x.dtype):
        return pool.reduced(functools.partial(functools.reduce, tf.maximum), pool.padded(x, _lowest(x)))
    if pool.padding_name is None:
        return pool.by_kernel("MaxPool{}", pool.padded(x, _lowest(x)), "VALID")
    return pool.by_kernel("MaxPool{}", x)


@rule("AveragePool")
def average_pool(x: Tensor, **attrs: Any) -> Any:
    pool = _Pool.of(x, **attrs)
    if pool.has_kernel(x.dtype) and pool.padding_name:
        return pool.by_kernel("AvgPool{}", x)
    return pool.reduced(tf.add_n, pool.padded(x, 0)) / pool.counts(x.dtype)


@rule("AveragePoolGradient")
def average_pool_gradient(values: Tensor, sizes: Tensor, **attrs: Any) -> Any:
    pool = _Pool(windows.entries_of(sizes, len(attrs["window"])), **attrs)
    if pool.has_kernel(values.dtype) and pool.padding_name:
        return pool.by_kernel("AvgPool{}Grad", values)
    values = values / pool.counts(values.dtype)
    for axis, slide in pool.pooled.items():
        values = windows.spread(values, axis, slide, pool.count)
    return values


@rule("PoolWinners")
def pool_winners(x: Tensor, maxima: Tensor, **attrs: Any) -> Any:
    pool = _Pool.of(x, **attrs)
    # The taps gather along one more axis, the last, which keeps the rank within what TensorFlow's kernels take.
    taps = tf.expand_dims(pool.padded(x, _lowest(x)), -1)
    for axis, slide in reversed(pool.pooled.items()):
        taps = windows.moved(tf.gather(taps, windows.places_of(slide), axis=axis), axis + 1, -2, pool.count + 2)
        sizes = windows.sizes_of(taps, pool.count + 2)
        taps = tf.reshape(taps, [*sizes[:-2], sizes[-2] * sizes[-1]])
    first = tf.argmin(tf.cast(taps < tf.expand_dims(maxima, -1), tf.int32), -1, tf.int32)
    return tf.cast(first, PoolWinners.dtype(x.operand, maxima.operand, **attrs))


@rule("WinnerPositions")
def winner_positions(x: Tensor, winners: Tensor, **attrs: Any) -> Any:
    pool, later = _Pool.of(x, **attrs), tf.cast(winners, tf.int32)
    places, spacing = tf.zeros_like(winners, tf.int64), tf.constant(1, tf.int64)
    for axis, slide in reversed(list(enumerate(pool.motion))):
        place = pool.along(axis, windows.places_of(slide)[:, 0] - slide.before)
        if slide.taps > 1:
            # Padding wins only in a window with no finite maximum. Then the first real element does.
            place, later = tf.maximum(place + later % slide.taps * slide.dilation, 0), later // slide.taps
        places, spacing = places + tf.cast(place, tf.int64) * spacing, spacing * tf.cast(slide.size, tf.int64)
    return places


@rule("PickWinners")
def pick_winners(x: Tensor, winners: Tensor, **attrs: Any) -> Any:
    return tf.gather(tf.reshape(x, [-1]), apply(WinnerPositions, x, winners, **attrs))


@rule("Unpool")
def unpool(x: Tensor, winners: Tensor, values: Tensor, **attrs: Any) -> Any:
    places = apply(WinnerPositions, x, winners, **attrs)
    return tf.reshape(tf.math.unsorted_segment_sum(values, places, tf.size(x)), tf.shape(x))


def _rearranged(op: Callable[..., Any], x: Tensor, *, block: int, channels_first: bool) -> Any:
    channels = 1 if channels_first else 3
    return windows.moved(op(windows.moved(x, channels, 3, 4), block_size=block), 3, channels, 4)


rule("SpaceToDepth")(functools.partial(_rearranged, raw.SpaceToDepth))
rule("DepthToSpace")(functools.partial(_rearranged, raw.DepthToSpace))
