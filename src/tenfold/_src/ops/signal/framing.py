"""Cutting a signal into overlapping frames, and adding frames back into a signal."""

from __future__ import annotations

from typing import Any

from tenfold._src.core import errors
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import axes, creation, gather, shaping, stacking, tiling
from tenfold._src.ops.control import failing
from tenfold._src.ops.image import layout
from tenfold._src.ops.math import reduction, segments


def pad_axis(x: Tensor, axis: int, before: Any, after: Any, value: Any = 0) -> Tensor:
    """Pad one axis of `x`, whose rank need not be known."""
    rank = shaping.rank(x) if x.dims is None else len(x.dims)
    paddings = tiling.pad([[before, after]], [[axis % rank, rank - 1 - axis % rank], [0, 0]])
    return tiling.pad(x, paddings, constant_values=value)


def _places(count: Any, length: Any, step: Any) -> Tensor:
    """Where in the signal each sample of each frame lies."""
    return creation.range_(count)[:, None] * step + creation.range_(length)


def frame(
    signal: Any,
    frame_length: Any,
    frame_step: Any,
    pad_end: bool = False,
    pad_value: Any = 0,
    axis: Any = -1,
    name: str | None = None,
) -> Tensor:
    """`signal` with `axis` replaced by two: the frames, which start `frame_step` apart, and their samples."""
    signal, axis = convert_to_tensor(signal), axes.one_axis(axis)
    signal.shape.with_rank_at_least(1)
    length, step, total = layout.as_size(frame_length), layout.as_size(frame_step), stacking.size_along(signal, axis)
    failing.fail_unless(step > 0, errors.InvalidArgumentError, "`frame_step` must be positive.")
    count = layout.at_least((total - (1 if pad_end else length)) // step + 1, 0)
    if pad_end:
        signal = pad_axis(signal, axis, 0, layout.at_least((count - 1) * step + length - total, 0), pad_value)
    return gather.gather(signal, _places(count, length, step), axis=axis)


def overlap_and_add(signal: Any, frame_step: Any, name: str | None = None) -> Tensor:
    """The sum of the frames in the last two axes, each placed `frame_step` after the one before."""
    signal = convert_to_tensor(signal)
    signal.shape.with_rank_at_least(2)
    step = layout.as_size(frame_step)
    count, length = stacking.size_along(signal, -2), stacking.size_along(signal, -1)
    total, batch = (count - 1) * step + length, shaping.shape(signal)[:-2]
    samples = axes.transpose(shaping.reshape(signal, [reduction.reduce_prod(batch), count * length]))
    summed = segments.unsorted_segment_sum(samples, shaping.reshape(_places(count, length, step), [-1]), total)
    return shaping.reshape(axes.transpose(summed), stacking.concat([batch, [total]], 0))
