"""The connectionist temporal classification loss (Graves et al., 2006).

An alignment is a path through the states `blank, label 0, blank, label 1, ..., blank`. At each frame it stays, moves
on by one, or skips a blank between two different labels. The ops take `scores` `[batch, frames, states]`, the log
probability of each state's class; `skips` `[batch, states]`, whether a state can be reached by a skip; `ends`
`[batch, states]`, whether a path may end there; and `lengths` `[batch]`, the number of frames that count.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, shapes
from tenfold._src.core.conversion import convert_index, convert_to_tensor
from tenfold._src.core.dispatch import apply
from tenfold._src.core.errors import invalid
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import axes, creation, gather, shaping, stacking, tiling
from tenfold._src.ops.array.stacking import size_along
from tenfold._src.ops.derived import derived_gradient
from tenfold._src.ops.math import casting, logic
from tenfold._src.ops.nn.softmax import Softmax, log_softmax
from tenfold._src.ops.rules import Array, Gradients, Namespace, same_shape

# As in TensorFlow, a path that ends in the wrong state has this log weight. Labels that do not fit into
# their frames therefore cost a little over 700, and do not make the whole batch's loss infinite.
MISPLACED = math.log(1e-307)
# Finite, since the derivatives of a sum of two impossible terms would be NaN.
IMPOSSIBLE = -1e30


def _scan(xp: Namespace, step: Callable[..., Array], state: Array, *columns: Array) -> tuple[Array, Array]:
    """The state after the last step, and those before each step."""
    if xp is not np:
        from tenfold._src.ops import jax_settings

        return jax_settings.scan(lambda before, row: (step(before, *row), before), state, columns)
    history = np.empty((len(columns[0]), *state.shape), state.dtype)
    for index, row in enumerate(zip(*columns, strict=True)):
        history[index], state = state, step(state, *row)
    return state, history


class _Lattice:
    def __init__(self, xp: Namespace, scores: Array, skips: Array, ends: Array, lengths: Array) -> None:
        self.xp = xp
        self.scores = scores.swapaxes(0, 1)
        self.live = (xp.arange(scores.shape[1])[:, None] < lengths)[..., None]
        self.skips = xp.where(skips, 0, IMPOSSIBLE).astype(scores.dtype)
        self.ends = xp.where(ends, 0, MISPLACED).astype(scores.dtype)

    def _moved(self, weights: Array, places: int) -> Array:
        """The weights of the states `places` earlier."""
        xp, count = self.xp, weights.shape[1]
        edge = xp.full((len(weights), 2), IMPOSSIBLE, weights.dtype)
        return xp.concatenate([edge, weights, edge], 1)[:, 2 - places : 2 - places + count]

    def forward(self) -> tuple[Array, Array]:
        """The log weight of all paths into each state: after the last frame, and before each."""
        xp = self.xp

        def step(weights: Array, scores: Array, live: Array) -> Array:
            arriving = xp.logaddexp(self._moved(weights, 1), self._moved(weights, 2) + self.skips)
            return xp.where(live, xp.logaddexp(weights, arriving) + scores, weights)

        start = xp.where(xp.arange(self.ends.shape[1]) == 0, 0, xp.full_like(self.ends, IMPOSSIBLE))
        return _scan(xp, step, start, self.scores, self.live)

    def backward(self) -> Array:
        """The log weight of all paths out of each state, after each frame."""
        xp = self.xp

        def step(weights: Array, scores: Array, live: Array) -> Array:
            ahead = weights + scores
            leaving = xp.logaddexp(self._moved(ahead, -1), self._moved(ahead + self.skips, -2))
            return xp.where(live, xp.logaddexp(ahead, leaving), weights)

        return _scan(xp, step, self.ends, self.scores[::-1], self.live[::-1])[1][::-1]


class _LatticeOp(Op):
    dtypes = dtypes.FLOATING - dtypes.HALF

    @staticmethod
    def work(inputs: Sequence[tuple[int, ...]], outputs: Any, /, **attrs: Any) -> float:
        return 20_000 * inputs[0][1] + 50 * math.prod(inputs[0])


class CtcLikelihood(_LatticeOp, name="CtcLikelihood"):
    """The log of the total probability of all paths."""

    @staticmethod
    def kernel(xp: Namespace, *arrays: Array) -> Array:
        lattice = _Lattice(xp, *arrays)
        weights = lattice.forward()[0] + lattice.ends
        largest = weights.max(1)
        return largest + xp.log(xp.exp(weights - largest[:, None]).sum(1))

    @staticmethod
    def shape(scores: Operand, skips: Operand, ends: Operand, lengths: Operand) -> Shape:
        shapes.merge(scores.shape[:1], ends.shape[:1], "The batch sizes of the logits and of `label_length`")
        return shapes.merge(scores.shape[:1], lengths.shape, "The batch size and the shape of `logit_length`")

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, *inputs: Tensor) -> Gradients:
        return (lambda: upstream[:, None, None] * apply(CtcOccupancy, *inputs),)


class CtcOccupancy(_LatticeOp, name="CtcOccupancy"):
    """The share of the total probability that passes through each state at each frame."""

    shape = staticmethod(same_shape)
    gradient = classmethod(derived_gradient)

    @staticmethod
    def kernel(xp: Namespace, *arrays: Array) -> Array:
        lattice = _Lattice(xp, *arrays)
        last, before = lattice.forward()
        through = xp.concatenate([before, last[None]])[1:] + lattice.backward()
        return xp.where(lattice.live, Softmax.kernel(xp, through, axis=-1), 0).swapaxes(0, 1)


def ctc_loss(
    labels: Any,
    logits: Any,
    label_length: Any,
    logit_length: Any,
    logits_time_major: bool = True,
    unique: Any = None,
    blank_index: Any = None,
    name: str | None = None,
) -> Tensor:
    """The negative log probability of each row of dense `labels`, summed over its alignments with the frames.

    `logits` are `[frames, batch, classes]`, or have the batch first. The blank is class 0 unless `blank_index` says
    otherwise, counting from the end if it is negative. `unique` is a hint for speed that is not needed here.
    """
    logits, labels = convert_to_tensor(logits), casting.cast(convert_index(labels, "Labels"), dtypes.int32)
    if logits.ndim not in (None, 3) or labels.ndim not in (None, 2):
        raise invalid(f"`ctc_loss` needs logits of rank 3 and labels of rank 2, not {logits.shape} and {labels.shape}.")
    dtype, classes = logits.dtype, size_along(logits, 2)
    logits = casting.cast(logits, dtypes.float32) if dtype in dtypes.HALF else logits
    log_probabilities = log_softmax(axes.transpose(logits, [1, 0, 2]) if logits_time_major else logits)

    blank = casting.cast(0 if blank_index is None else blank_index, dtypes.int32)
    blank = logic.select(blank < 0, blank + classes, blank)
    batch, width = size_along(labels, 0), size_along(labels, 1)
    counts = casting.cast(label_length, dtypes.int32)[:, None]
    # Rows may be padded with anything, such as -1.
    labels = logic.select((creation.range_(width) < counts) | ((labels >= 0) & (labels < classes)), labels, blank)
    blanks = creation.fill([batch, width], blank)
    pairs = shaping.reshape(stacking.stack([blanks, labels], 2), [batch, 2 * width])
    states = stacking.concat([pairs, creation.fill([batch, 1], blank)], 1)

    skips = logic.not_equal(states, tiling.pad(states, [[0, 0], [2, 0]])[:, :-2])
    distance = 2 * counts - creation.range_(2 * width + 1)
    scores = gather.gather(log_probabilities, states, axis=2, batch_dims=1)
    lengths = casting.cast(logit_length, dtypes.int32)
    return casting.cast(-apply(CtcLikelihood, scores, skips, (distance >= 0) & (distance <= 1), lengths), dtype)
