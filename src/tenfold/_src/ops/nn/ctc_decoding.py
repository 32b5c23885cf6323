"""Turning the scores of frames into the likeliest sequences of labels."""

from __future__ import annotations

import collections
import heapq
from collections.abc import Sequence
from typing import Any

import numpy as np

from tenfold._src.core import dtypes
from tenfold._src.core.conversion import convert_to_tensor, static_attribute
from tenfold._src.core.dispatch import apply_many
from tenfold._src.core.errors import invalid
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import axes, creation, encoding, masking, shaping, stacking, tiling
from tenfold._src.ops.math import casting, logic, reduction, sorting
from tenfold._src.ops.math.casting import cast
from tenfold._src.ops.nn.softmax import log_softmax
from tenfold._src.ops.ragged import partition, slicing
from tenfold._src.ops.ragged.ragged_tensor import RaggedTensor
from tenfold._src.ops.rules import Array, Namespace
from tenfold._src.ops.sparse.sparse_tensor import SparseTensor


def _search(frames: Array, width: int) -> list[tuple[tuple[int, ...], float]]:
    """The best prefixes, each with its log probability. The last class is the blank."""
    # For each prefix, the log probabilities of ending in a blank and of ending in its last label.
    beam: dict[tuple[int, ...], Any] = {(): [0.0, -np.inf]}
    for frame in frames:
        grown: Any = collections.defaultdict(lambda: [-np.inf, -np.inf])
        # Beyond this many labels, none can make a new prefix that stays in the beam.
        likely = np.argsort(-frame[:-1], kind="stable")[: width + 1].tolist()
        for prefix, (blank, label) in beam.items():
            grown[prefix][0] = np.logaddexp(blank, label) + frame[-1]
            if prefix:
                grown[prefix][1] = np.logaddexp(grown[prefix][1], label + frame[prefix[-1]])
        for longer in {*(prefix for prefix in beam if prefix), *((*prefix, new) for prefix in beam for new in likely)}:
            if longer[:-1] in beam:
                blank, label = beam[longer[:-1]]
                before = blank if longer[-2:-1] == longer[-1:] else np.logaddexp(blank, label)
                grown[longer][1] = np.logaddexp(grown[longer][1], before + frame[longer[-1]])
        beam = dict(heapq.nlargest(width, grown.items(), key=lambda item: np.logaddexp(*item[1])))
    return [(prefix, np.logaddexp(*ends)) for prefix, ends in beam.items()]


class CtcBeamSearch(Op, name="CtcBeamSearch"):
    """Gives labels `[paths, batch, frames]`, padded with -1, and their log probabilities `[batch, paths]`."""

    host_only = multiple_results = True

    @staticmethod
    def kernel(xp: Namespace, scores: Array, lengths: Array, *, width: int, paths: int) -> Sequence[Array]:
        labels = np.full((paths, len(lengths), len(scores)), -1, np.int64)
        totals = np.zeros((len(lengths), paths), scores.dtype)
        for row, length in enumerate(lengths):
            found = _search(scores[:length, row], width)
            if len(found) < paths:
                raise invalid(f"`top_paths` is {paths}, but the beam search found only {len(found)}.")
            for rank, (prefix, total) in enumerate(found[:paths]):
                labels[rank, row, : len(prefix)], totals[row, rank] = prefix, total
        return labels, totals

    @staticmethod
    def dtype(scores: Operand, lengths: Operand, **attrs: Any) -> Sequence[dtypes.DType]:
        return dtypes.int64, scores.dtype

    @staticmethod
    def shape(scores: Operand, lengths: Operand, *, width: int, paths: int) -> Sequence[Shape]:
        return (paths, scores.shape[1], scores.shape[0]), (scores.shape[1], paths)


def _operands(inputs: Any, sequence_length: Any) -> tuple[Tensor, Tensor]:
    scores, lengths = convert_to_tensor(inputs), cast(sequence_length, dtypes.int32)
    if scores.ndim not in (None, 3) or not lengths.shape.is_compatible_with(scores.shape[1:2]):
        raise invalid(f"Decoding needs [frames, batch, classes] and [batch], not {scores.shape} and {lengths.shape}.")
    frames = shaping.shape(scores)[0]
    partition.check((lengths >= 0) & (lengths <= frames), "A sequence of {} does not fit {} frames.", lengths, frames)
    return scores, lengths


def ctc_greedy_decoder(
    inputs: Any, sequence_length: Any, merge_repeated: bool = True, blank_index: int | None = None
) -> tuple[list[SparseTensor], Tensor]:
    """The best class of each frame, without blanks, and minus the sum of those scores. The blank is the last class."""
    scores, lengths = _operands(inputs, sequence_length)
    sizes, blank = shaping.shape(scores), -1 if blank_index is None else blank_index
    partition.check((blank >= -sizes[2]) & (blank < sizes[2]), "`blank_index` must be one of {} classes.", sizes[2])
    scores = axes.transpose(scores, [1, 0, 2])
    best, live = sorting.argmax(scores, 2), creation.range_(sizes[0]) < lengths[:, None]
    keep = live & (best != cast(blank % sizes[2], dtypes.int64))
    if merge_repeated:
        keep &= best != tiling.pad(best, [[0, 0], [1, 0]], constant_values=-1)[:, :-1]
    total = reduction.reduce_sum(logic.select(live, reduction.reduce_max(scores, 2), 0), 1, keepdims=True)
    return [slicing.boolean_mask(best, keep).to_sparse()], -total


def ctc_beam_search_decoder(
    inputs: Any, sequence_length: Any, beam_width: int = 100, top_paths: int = 1
) -> tuple[list[SparseTensor], Tensor]:
    """The likeliest labellings that a beam search finds, and their log probabilities. The blank is the last class."""
    scores, lengths = _operands(inputs, sequence_length)
    width, paths = static_attribute(beam_width, "beam_width"), static_attribute(top_paths, "top_paths")
    if not 1 <= paths <= width:
        raise invalid(f"`top_paths` must be from 1 to `beam_width`, {width}, but is {paths}.")
    labels, totals = apply_many(CtcBeamSearch, log_softmax(scores), lengths, width=width, paths=paths)
    return [slicing.boolean_mask(labels[rank], labels[rank] >= 0).to_sparse() for rank in range(paths)], totals


def collapse_repeated(labels: Any, seq_length: Any, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The first `seq_length` labels of each row with each run made one, padded with zeros; and the new lengths."""
    labels, lengths = convert_to_tensor(labels), convert_to_tensor(seq_length)
    starts = stacking.concat([creation.ones_like(labels[:, :1], dtypes.bool), labels[:, 1:] != labels[:, :-1]], 1)
    kept = starts & encoding.sequence_mask(lengths, stacking.size_along(labels, 1))
    counts = reduction.reduce_sum(casting.cast(kept, dtypes.int64), 1)
    rows = RaggedTensor.from_row_lengths(masking.boolean_mask(labels, kept), counts)
    return rows.to_tensor(), casting.cast(counts, lengths.dtype)
