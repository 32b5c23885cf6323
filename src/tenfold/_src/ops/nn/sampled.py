"""Losses for very many classes, which compare the true classes with a random few of the others."""

from __future__ import annotations

from typing import Any

from tenfold._src.core import dtypes
from tenfold._src.core.conversion import convert_to_tensor, static_attribute
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import creation, shaping, stacking
from tenfold._src.ops.array.identity import stop_gradient
from tenfold._src.ops.math import casting, logic, matmul
from tenfold._src.ops.math.arithmetic import log
from tenfold._src.ops.math.reduction import reduce_any, reduce_sum
from tenfold._src.ops.nn.embedding import embedding_lookup
from tenfold._src.ops.nn.losses import sigmoid_cross_entropy_with_logits
from tenfold._src.ops.nn.softmax import softmax_cross_entropy_with_logits
from tenfold._src.ops.random.candidates import distinct_candidates, zipf


def _logits_and_targets(
    weights: Any, biases: Any, labels: Tensor, inputs: Any, candidates: Any, remove_accidental_hits: bool
) -> tuple[Tensor, Tensor]:
    """For each example: its true classes' logits and then the sampled ones', corrected for the odds of sampling."""
    sampled, true_counts, sampled_counts = map(stop_gradient, candidates)
    sampled, inputs = casting.cast(sampled, dtypes.int64), convert_to_tensor(inputs)

    def offsets(ids: Tensor, expected_counts: Tensor) -> Tensor:
        found = casting.cast(embedding_lookup(biases, ids), inputs.dtype)
        return found - casting.cast(log(expected_counts), inputs.dtype)

    true_rows, sampled_rows = (casting.cast(embedding_lookup(weights, ids), inputs.dtype) for ids in (labels, sampled))
    true_logits = reduce_sum(inputs[:, None] * true_rows, -1) + offsets(labels, true_counts)
    sampled_logits = matmul.matmul(inputs, sampled_rows, transpose_b=True) + offsets(sampled, sampled_counts)
    if remove_accidental_hits:
        hits = reduce_any(labels[..., None] == sampled, 1)
        sampled_logits = logic.select(hits, max(float(inputs.dtype.min), float(dtypes.float32.min)), sampled_logits)
    shares = creation.ones_like(true_logits) / casting.cast(stacking.size_along(labels, 1), inputs.dtype)
    targets = stacking.concat([shares, creation.zeros_like(sampled_logits)], 1)
    return stacking.concat([true_logits, sampled_logits], 1), targets


def _labels_and_candidates(
    labels: Any, num_true: Any, sampled_values: Any, num_sampled: Any, num_classes: Any, seed: Any
) -> tuple[Tensor, Any]:
    labels = shaping.reshape(casting.cast(labels, dtypes.int64), [-1, num_true])
    if sampled_values is not None:
        return labels, sampled_values
    count, classes = static_attribute(num_sampled, "num_sampled"), static_attribute(num_classes, "num_classes")
    return labels, distinct_candidates(labels, count, zipf(classes), seed)


def nce_loss(
    weights: Any,
    biases: Any,
    labels: Any,
    inputs: Any,
    num_sampled: Any,
    num_classes: Any,
    num_true: Any = 1,
    sampled_values: Any = None,
    remove_accidental_hits: bool = False,
    name: str = "nce_loss",
) -> Tensor:
    """For each example, the logistic loss of telling its true classes from sampled ones: noise-contrastive estimation.

    `weights` are `[num_classes, size]`, `inputs` `[batch, size]` and `labels` `[batch, num_true]`. The default sampler
    takes the classes to be in order of falling frequency. Otherwise pass `sampled_values`: the sampled classes, and
    the expected counts of the labels and of them.
    """
    labels, candidates = _labels_and_candidates(labels, num_true, sampled_values, num_sampled, num_classes, None)
    logits, targets = _logits_and_targets(weights, biases, labels, inputs, candidates, remove_accidental_hits)
    return reduce_sum(sigmoid_cross_entropy_with_logits(targets, logits), 1)


def sampled_softmax_loss(
    weights: Any,
    biases: Any,
    labels: Any,
    inputs: Any,
    num_sampled: Any,
    num_classes: Any,
    num_true: Any = 1,
    sampled_values: Any = None,
    remove_accidental_hits: bool = True,
    seed: Any = None,
    name: str = "sampled_softmax_loss",
) -> Tensor:
    """For each example, the softmax cross-entropy over its true classes and sampled ones. See `nce_loss`."""
    labels, candidates = _labels_and_candidates(labels, num_true, sampled_values, num_sampled, num_classes, seed)
    logits, targets = _logits_and_targets(weights, biases, labels, inputs, candidates, remove_accidental_hits)
    return softmax_cross_entropy_with_logits(targets, logits)
