"""Normal samples, whole or cut off at two standard deviations, with the values that TensorFlow gives on a CPU."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tenfold.core import dtypes
from tenfold.core.conversion import convert_to_tensor
from tenfold.core.dispatch import apply
from tenfold.core.dtypes import DType
from tenfold.core.tensor import Tensor
from tenfold.ops import arithmetic
from tenfold.ops.random import philox
from tenfold.ops.random.sampler import Sampler, computed_once, draw, repeat_while
from tenfold.ops.random.streams import Source, stateful_source, stateless_source
from tenfold.ops.random.uniform import is_number
from tenfold.ops.rules import Array, Namespace

_CUT_OFF = 2


def _normal_pair(xp: Namespace, words: Sequence[Array]) -> tuple[Array, Array]:
    """The Box-Muller transform: two float32 samples from two words, or two float64 samples from four."""
    if len(words) == 4:
        size, angle = philox.unit_double(*words[:2]), philox.unit_double(*words[2:]) * math.tau
    else:
        size = philox.unit_float(words[0])
        angle = ((words[1] & 2**23 - 1).astype(np.float64) * (math.tau * 2.0**-23)).astype(np.float32)
    radius = xp.sqrt(-2 * xp.log(xp.maximum(size, 1e-7)))
    return radius * xp.sin(angle), radius * xp.cos(angle)


def _interleaved(xp: Namespace, columns: Sequence[Array]) -> Array:
    """A matrix of the `columns`, whose rows are consecutive samples."""
    if xp is not np:
        return xp.stack(computed_once(columns), 1)
    matrix = np.empty((len(columns[0]), len(columns)), columns[0].dtype)
    for position, column in enumerate(columns):
        matrix[:, position] = column
    return matrix


def _words_per_pair(dtype: DType) -> int:
    return 4 if dtype is dtypes.float64 else 2


class RandomNormal(Sampler, name="RandomNormal"):
    result_dtypes = dtypes.FLOATING
    cost = 18

    @staticmethod
    def sample(xp: Namespace, stream: Array, count: int, *, dtype: DType) -> Array:
        pairs = _normal_pair(xp, philox.words(xp, stream, (count + 1) // 2, _words_per_pair(dtype)))
        return _interleaved(xp, pairs).reshape(-1)[:count]


def _candidates(xp: Namespace, stream: Array, offsets: Array, width: int) -> list[Array]:
    """The normal samples that the blocks at `offsets` hold: four from each, or two of float64."""
    words = philox.blocks(xp, stream, offsets)
    return [sample for first in range(0, 4, width) for sample in _normal_pair(xp, words[first : first + width])]


def _numpy_groups(stream: Array, offsets: Array, width: int, depth: int) -> Array:
    """Looks at `depth` blocks of each group, and starts again with more for the groups where those were too few."""
    size = 8 // width
    spread = (offsets[:, None] + np.arange(depth, dtype=np.uint64)).reshape(-1)
    candidates = _interleaved(np, _candidates(np, stream, spread, width)).reshape(len(offsets), -1)
    inside = np.abs(candidates) < _CUT_OFF
    order = inside.cumsum(1, np.int16)
    short = order[:, -1] < size
    inside &= order <= size
    inside[short] = np.arange(size * depth) < size
    groups = candidates[inside].reshape(-1, size)
    if short.any():
        groups[short] = _numpy_groups(stream, offsets[short], width, depth + 1)
    return groups


def _xla_groups(xp: Namespace, stream: Array, offsets: Array, width: int) -> Array:
    size = 8 // width

    def take_block(state: Any) -> Any:
        depth, filled, slots = state
        for candidate in computed_once(_candidates(xp, stream, offsets + depth, width)):
            # A rejected candidate stays in its slot only until the next one overwrites it.
            slots = [xp.where(filled == position, candidate, slot) for position, slot in enumerate(slots)]
            filled += (xp.abs(candidate) < _CUT_OFF).astype(np.int32)
        return depth + 1, filled, slots

    empty = [xp.zeros(len(offsets), np.float64 if width == 4 else np.float32)] * size
    start = np.uint64(0), xp.zeros(len(offsets), np.int32), empty
    return xp.stack(repeat_while(xp, lambda state: (state[1] < size).any(), take_block, start)[2], 1)


class RandomTruncatedNormal(Sampler, name="RandomTruncatedNormal"):
    """Each group of four samples (two of float64) is the first to fall inside the cut-off in blocks of its own."""

    result_dtypes = dtypes.FLOATING
    cost = 45

    @staticmethod
    def sample(xp: Namespace, stream: Array, count: int, *, dtype: DType) -> Array:
        width = _words_per_pair(dtype)
        size = 8 // width
        offsets = xp.arange(-(-count // size), dtype=np.uint64) * (64 * size)
        if xp is not np:
            return _xla_groups(xp, stream, offsets, width).reshape(-1)[:count]
        # Most groups need one block. For a small draw, a second pass costs more than a spare block for each.
        return _numpy_groups(stream, offsets, width, 1 if count > 1024 else 2).reshape(-1)[:count]


def draw_normal(op: type[Sampler], source: Source, shape: Any, mean: Any, stddev: Any, dtype: Any) -> Tensor:
    """Samples of `op` from `source`, scaled by `stddev` and shifted by `mean`."""
    dtype = dtypes.as_dtype(dtype)
    if dtype.is_floating and is_number(mean, 0) and is_number(stddev, 1):
        return draw(op, source, shape, dtype)
    shift, scale = convert_to_tensor(mean, dtype), convert_to_tensor(stddev, dtype)
    scaled = apply(arithmetic.Multiply, draw(op, source, shape, dtype), scale)
    return scaled if is_number(mean, 0) else apply(arithmetic.Add, scaled, shift)


def normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = dtypes.float32,
    seed: Any = None,
    name: str | None = None,
) -> Tensor:
    """Samples from a normal distribution. `mean` and `stddev` broadcast against `shape`."""
    return draw_normal(RandomNormal, stateful_source(seed), shape, mean, stddev, dtype)


def truncated_normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = dtypes.float32,
    seed: Any = None,
    name: str | None = None,
) -> Tensor:
    """Normal samples, of which any that is two standard deviations or more from the mean is drawn again."""
    return draw_normal(RandomTruncatedNormal, stateful_source(seed), shape, mean, stddev, dtype)


def stateless_normal(
    shape: Any,
    seed: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = dtypes.float32,
    name: str | None = None,
    alg: Any = "auto_select",
) -> Tensor:
    """`normal` as a pure function of `seed`, a pair of integers."""
    return draw_normal(RandomNormal, stateless_source(seed, alg), shape, mean, stddev, dtype)


def stateless_truncated_normal(
    shape: Any,
    seed: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = dtypes.float32,
    name: str | None = None,
    alg: Any = "auto_select",
) -> Tensor:
    """`truncated_normal` as a pure function of `seed`, a pair of integers."""
    return draw_normal(RandomTruncatedNormal, stateless_source(seed, alg), shape, mean, stddev, dtype)
