"""The ops behind sparse and ragged tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core import dtypes
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.ragged.partition import check, greatest
from tenfold._src.ops.sparse.places import row_major_order
from tenfold._src.tf_ops.exporting.table import NoForm, raw, rule
from tenfold._src.tf_ops.table import rank


def _check_extent(splits: Tensor, count: Tensor) -> None:
    message = "The rows of a ragged tensor run from value {} to value {}, but it has {} values."
    check((splits[0] == 0) & (splits[-1] == count), message, splits[0], splits[-1], count)


@rule("Runs")
def _runs(starts: Tensor, splits: Tensor, step: Tensor, count: Tensor) -> Tensor:
    _check_extent(splits, tf.cast(count, splits.dtype))
    splits, count = tf.cast(splits, starts.dtype), tf.cast(count, starts.dtype)
    positions = tf.range(count)
    rows = raw.UpperBound(splits[None, 1:], positions[None])[0]
    return tf.gather(starts - splits[:-1] * step, rows) + positions * step


@rule("PadRows")
def _pad_rows(values: Tensor, filler: Tensor, splits: Tensor, width: Tensor) -> Tensor:
    """Not `RaggedTensorToTensor`, which gives the filler no gradient, and which converters do not know."""
    sizes = tf.shape(values, splits.dtype)
    _check_extent(splits, sizes[0])
    places = splits[:-1, None] + tf.range(tf.cast(width, splits.dtype))
    extended = tf.concat([values, tf.broadcast_to(filler, sizes[1:])[None]], 0)
    return tf.gather(extended, tf.where(places < splits[1:, None], places, sizes[0]))


@rule("SortPlaces")
def _sort_places(indices: Tensor) -> Sequence[Tensor]:
    positions = tf.range(tf.shape(indices, dtypes.int64)[0])
    # A last column of positions makes the sort stable. The op takes a dense shape, but only to skip sorted input.
    numbered = tf.concat([indices, positions[:, None]], 1)
    ordered, order = raw.SparseReorder(numbered, positions, tf.ones(tf.shape(numbered)[1:], dtypes.int64))
    ordered.set_shape(numbered.shape)
    differs = tf.reduce_any(ordered[1:, :-1] != ordered[:-1, :-1], 1)
    return order, tf.concat([positions[:1] == 0, differs], 0)


@rule("SparseProduct")
def _product(table: Tensor, weights: Tensor, rows: Tensor, columns: Tensor, count: Tensor, **attrs: Any) -> Tensor:
    check(rows >= 0, "The row {} is out of range.", rows)
    factors = tf.reshape(weights, [-1] + [1] * (rank(table) - 1))
    return tf.math.unsorted_segment_sum(tf.gather(table, columns) * factors, rows, count)


@rule("JoinFeatures")
def _join(*columns: Tensor, separator: str) -> Tensor:
    return tf.strings.join([x if x.dtype is dtypes.string else tf.as_string(x) for x in columns], separator)


@rule("HashFeatures")
def _hash(*columns: Tensor, buckets: int, key: int) -> Tensor:
    dense = [(x if x.dtype is dtypes.string else tf.cast(x, dtypes.int64))[:, None] for x in columns]
    hashing = {"hashed_output": True, "num_buckets": buckets, "hash_key": (key + 2**63) % 2**64 - 2**63}
    return raw.SparseCross([], [], [], dense, out_type=dtypes.int64, internal_type=dtypes.int64, **hashing)[1]


def _in_rows(indices: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    order = row_major_order(indices[:, :-1])
    return tf.gather(indices, order), tf.gather(values, order)


@rule("CombineSets")
def _combine_sets(a: Tensor, b: Tensor, a_at: Tensor, b_at: Tensor, *, method: str) -> Sequence[Tensor]:
    if a.dtype is dtypes.uint64:
        raise NoForm("on sets of uint64")
    held = a.dtype if a.dtype is dtypes.string else dtypes.int64
    shape = tf.maximum(tf.reduce_max(tf.concat([a_at, b_at], 0), 0), 0) + 1
    sets = [each for at, x in ((a_at, a), (b_at, b)) for each in (*_in_rows(at, tf.cast(x, held)), shape)]
    operation = "a-b" if method == "difference" else method
    indices, values, _ = raw.SparseToSparseSetOperation(*sets, set_operation=operation, validate_indices=False)
    return tf.cast(values, a.dtype), indices


@rule("EditDistance")
def _edit_distance(sizes: Tensor, *parts: Tensor, normalize: bool) -> Tensor:
    inputs: list[Tensor] = []
    for indices, values in (_in_rows(*parts[:2]), _in_rows(*parts[2:])):
        # TensorFlow needs an axis besides that of the sequences.
        shape = tf.concat([[1], sizes, [greatest(indices[:, -1] + 1)]], 0)
        inputs += [tf.pad(indices, [[0, 0], [1, 0]]), values, shape]
    return tf.reshape(raw.EditDistance(*inputs, normalize=normalize), sizes)


@rule("ToVariant")
def _to_variant(*components: Tensor, is_sparse: bool, by_row: bool) -> Tensor:
    if is_sparse:
        raise NoForm("on a sparse tensor")
    return raw.RaggedTensorToVariant(components[1:], components[0], batched_input=by_row)


@rule("FromVariant")
def _from_variant(variants: Tensor, *, is_sparse: bool, types: Sequence[DType]) -> Sequence[Tensor]:
    if is_sparse:
        raise NoForm("on a sparse tensor")
    kinds = {"Tvalues": types[0], "Tsplits": types[1] if types[1:] else dtypes.int64}
    splits, values = raw.RaggedTensorFromVariant(
        variants, input_ragged_rank=-1, output_ragged_rank=len(types) - 1, **kinds
    )
    return values, *splits
