"""Connectionist temporal classification."""

from __future__ import annotations

from typing import Any

import numpy as np

import tenfold as tf
from tenfold._src.core import errors
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array.stacking import size_along
from tenfold._src.ops.ragged.partition import check
from tenfold._src.tf_ops.pullbacks import pulled_back
from tenfold._src.tf_ops.table import entry


def _declare_loss(name: str, blank: int) -> None:
    @entry(name)
    def loss_and_gradient(
        logits: Tensor,
        places: Tensor,
        values: Tensor,
        frames: Tensor,
        *,
        preprocess_collapse_repeated: bool,
        ctc_merge_repeated: bool,
        ignore_longer_outputs_than_inputs: bool,
    ) -> tuple[Tensor, Tensor]:
        if not ctc_merge_repeated:
            raise errors.UnimplementedError(None, None, f"{name} without `ctc_merge_repeated` is not supported.")
        longest, batch, classes = (size_along(logits, axis) for axis in range(3))
        is_label = (values >= 0) & (values < classes) & (values != blank % classes)
        check(is_label, "The label {} is the blank, or is not one of the {} classes.", values, classes)
        check((frames >= 0) & (frames <= longest), "A sequence of {} does not fit {} frames.", frames, longest)
        rows = tf.RaggedTensor.from_value_rowids(values, places[:, 0], batch)
        labels, counts = rows.to_tensor(), tf.cast(rows.row_lengths(), tf.int32)
        if not ignore_longer_outputs_than_inputs:
            check(counts <= frames, "Not enough time for {} labels in {} frames.", counts, frames)
        is_counted = (frames > 0) & (counts <= frames)
        if preprocess_collapse_repeated:
            labels, counts = tf.nn.collapse_repeated(labels, counts)
        # A blank must lie between two equal labels.
        repeats = (labels[:, 1:] == labels[:, :-1]) & (tf.range(size_along(labels, 1))[1:] < counts[:, None])
        has_no_path = is_counted & (counts + tf.reduce_sum(tf.cast(repeats, tf.int32), 1) > frames)

        def loss(logits: Tensor) -> Tensor:
            usual = tf.where(is_counted, tf.nn.ctc_loss(labels, logits, counts, frames, blank_index=blank), 0)
            # With no path the loss is infinite, and its gradient is the softmax.
            totals = tf.where(tf.range(longest)[:, None] < frames, tf.reduce_logsumexp(logits, 2), 0)
            return tf.where(has_no_path, tf.reduce_sum(totals, 0) + np.inf, usual)

        return loss(logits), tf.stop_gradient(pulled_back(loss, [logits], None)[0])


_declare_loss("CTCLoss", blank=-1)
_declare_loss("CTCLossV2", blank=0)


@entry("CTCGreedyDecoder")
def greedy_decoder(scores: Tensor, lengths: Tensor, *, merge_repeated: bool, blank_index: int) -> Any:
    (best,), total = tf.nn.ctc_greedy_decoder(scores, lengths, merge_repeated, blank_index)
    return best.indices, best.values, best.dense_shape, total


def _merged(path: tf.SparseTensor) -> Any:
    rows = tf.RaggedTensor.from_sparse(path)
    labels, counts = tf.nn.collapse_repeated(rows.to_tensor(), rows.row_lengths())
    return tf.RaggedTensor.from_tensor(labels, counts).to_sparse()


@entry("CTCBeamSearchDecoder")
def beam_search(scores: Tensor, lengths: Tensor, *, beam_width: int, top_paths: int, merge_repeated: bool) -> Any:
    paths, totals = tf.nn.ctc_beam_search_decoder(scores, lengths, beam_width, top_paths)
    paths = list(map(_merged, paths)) if merge_repeated else paths
    return *([getattr(path, part) for path in paths] for part in ("indices", "values", "dense_shape")), totals
