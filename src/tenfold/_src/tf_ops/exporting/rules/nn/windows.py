"""The geometry of sliding windows, where sizes may be tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array.stacking import size_along
from tenfold._src.ops.image import layout
from tenfold._src.ops.nn.windows import Ints, Padding, Slide, slides


def sizes_of(x: Tensor, count: int) -> list[Any]:
    """Each is a Python number if it is known, and otherwise a tensor."""
    return [size_along(x, axis) for axis in range(count)]


def entries_of(sizes: Tensor, count: int) -> list[Any]:
    """The like of `sizes_of`, for the tensor that would have this shape."""
    known = sizes.operand.entries or (None,) * count
    return [tf.cast(sizes[axis], tf.int32) if size is None else size for axis, size in enumerate(known)]


def motion_of(
    sizes: Sequence[Any], taps: Sequence[Any], strides: Ints, dilations: Ints, padding: Padding
) -> list[Slide]:
    motion = slides(sizes, taps, strides, dilations, ((0, 0),) * len(sizes) if padding == "SAME" else padding)
    return list(map(_with_same_padding, motion)) if padding == "SAME" else motion


def _with_same_padding(slide: Slide) -> Slide:
    last_step = 1 if slide.stride == 1 else (slide.size - 1) % slide.stride + 1
    total = layout.at_least(slide.reach - last_step, 0)
    return slide._replace(before=total // 2, after=total - total // 2)


def is_zero(*sizes: Any) -> bool:
    return all(isinstance(size, int) and size == 0 for size in sizes)


def padding_name(motion: Sequence[Slide], padding: Padding) -> str | None:
    """What TensorFlow calls this padding, if anything."""
    if isinstance(padding, str):
        return padding
    if not any(map(any, padding)):
        return "VALID"
    same = map(_with_same_padding, motion)
    is_same = all(is_zero(s.before - before, s.after - after) for s, (before, after) in zip(same, padding, strict=True))
    return "SAME" if is_same else None


def padded(x: Tensor, margins: Sequence[Sequence[Any]], fill: Any = 0) -> Tensor:
    return x if all(is_zero(*pair) for pair in margins) else tf.pad(x, margins, constant_values=fill)


def moved(x: Tensor, source: int, target: int, count: int) -> Tensor:
    """`x`, which has `count` axes, with one of them moved."""
    order = list(range(count))
    order.insert(target % count, order.pop(source))
    return x if order == sorted(order) else tf.transpose(x, order)


def places_of(slide: Slide) -> Tensor:
    """Where in the padded axis each tap reads at each step, as `[steps, taps]`."""
    steps = tf.range(layout.at_least(slide.steps, 0))
    return tf.expand_dims(steps * slide.stride, 1) + tf.range(slide.taps) * slide.dilation


def spread(values: Tensor, axis: int, slide: Slide, count: int) -> Tensor:
    """Add each of `values` at every place that its window covers along one of their `count` axes."""
    rows = tf.expand_dims(moved(values, axis, 0, count), 1)
    rows = tf.tile(rows, [1, slide.taps] + [1] * (count - 1))
    totals = tf.math.unsorted_segment_sum(rows, places_of(slide), slide.padded_size)
    return moved(totals[slide.interior], 0, axis, count)
