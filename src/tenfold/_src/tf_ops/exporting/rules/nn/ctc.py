"""Connectionist temporal classification. TensorFlow's own op for the loss takes labels, and not a lattice."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array.stacking import size_along
from tenfold._src.ops.nn.ctc import IMPOSSIBLE, MISPLACED
from tenfold._src.tf_ops.exporting.gradients import traced_first
from tenfold._src.tf_ops.exporting.rules.pullbacks import pullback_of
from tenfold._src.tf_ops.exporting.table import raw, rule
from tenfold._src.tf_ops.pullbacks import pulled_back


@rule("CtcLikelihood")
def likelihood(scores: Tensor, skips: Tensor, ends: Tensor, lengths: Tensor) -> Any:
    def log_weight(allowed: Tensor, otherwise: float) -> Tensor:
        return tf.where(allowed, tf.zeros([], scores.dtype), otherwise)

    def step(weights: Tensor, frame: tuple[Tensor, Tensor]) -> Tensor:
        earlier = tf.pad(weights, [[0, 0], [2, 0]], constant_values=IMPOSSIBLE)
        ways = tf.stack([weights, earlier[:, 1:-1], earlier[:, :-2] + log_weight(skips, IMPOSSIBLE)])
        return tf.ensure_shape(tf.where(frame[1], tf.reduce_logsumexp(ways, 0) + frame[0], weights), weights.shape)

    start = tf.broadcast_to(log_weight(tf.range(size_along(ends, 1)) == 0, IMPOSSIBLE), tf.shape(ends))
    live = (tf.range(size_along(scores, 1))[:, None] < lengths)[..., None]
    last = tf.foldl(step, (tf.transpose(scores, [1, 0, 2]), live), start)
    return tf.reduce_logsumexp(last + log_weight(ends, MISPLACED), 1)


def _slopes(scores: Tensor, *lattice: Tensor) -> list[Tensor]:
    return pulled_back(lambda x: likelihood(x, *lattice), [scores], None)


@rule("CtcOccupancy")
def occupancy(*inputs: Tensor) -> Any:
    return traced_first(_slopes, *inputs)[0]


@pullback_of("CtcOccupancy")
def occupancy_gradient(*inputs: Tensor) -> Any:
    def curvature(scores: Tensor, *others: Tensor) -> list[Tensor]:
        return pulled_back(lambda x: _slopes(x, *others[:-1])[0], [scores], others[-1])

    return traced_first(curvature, *inputs)


@rule("CtcBeamSearch")
def beam_search(scores: Tensor, lengths: Tensor, *, width: int, paths: int) -> Any:
    places, labels, _, totals = raw.CTCBeamSearchDecoder(
        scores, lengths, beam_width=width, top_paths=paths, merge_repeated=False
    )
    sizes = tf.cast(tf.stack([size_along(scores, 1), size_along(scores, 0)]), tf.int64)
    return tf.stack([raw.ScatterNd(at, each + 1, sizes) - 1 for at, each in zip(places, labels, strict=True)]), totals
