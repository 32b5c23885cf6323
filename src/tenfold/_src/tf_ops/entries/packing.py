"""Sparse and ragged tensors packed into strings or variants. A sparse one takes three, along a last axis."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core import dtypes, errors
from tenfold._src.core.dispatch import apply, apply_many
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.data.variants import FromVariant, ToVariant
from tenfold._src.tf_ops.entries.sparse import parts, sparse
from tenfold._src.tf_ops.table import entry, rank


def _three_variants(components: Sequence[Tensor], by_row: bool) -> Tensor:
    return tf.stack([apply(ToVariant, *components, is_sparse=True, by_row=by_row)] * 3, -1)


@entry("SerializeSparse")
def _serialize(*components: Tensor, out_type: DType) -> Tensor:
    if out_type is dtypes.variant:
        return _three_variants(components, by_row=False)
    return tf.io.serialize_sparse(sparse(*components))


@entry("SerializeManySparse")
def _serialize_rows(*components: Tensor, out_type: DType) -> Tensor:
    if out_type is dtypes.variant:
        return _three_variants(components, by_row=True)
    return tf.io.serialize_many_sparse(sparse(*components))


@entry("DeserializeManySparse")
def _deserialize_rows(packed: Tensor, *, dtype: DType) -> Sequence[Tensor]:
    return parts(tf.io.deserialize_many_sparse(packed, dtype))


@entry("DeserializeSparse")
def _deserialize(packed: Tensor, *, dtype: DType) -> Sequence[Tensor]:
    if packed.dtype is dtypes.variant:
        return apply_many(FromVariant, packed[..., 0], is_sparse=True, types=(dtypes.int64, dtype, dtypes.int64))
    rows = tf.io.deserialize_many_sparse(tf.reshape(packed, [-1, 3]), dtype)
    if rank(packed) == 1:
        return rows.indices[:, 1:], rows.values, rows.dense_shape[1:]
    return parts(tf.sparse.reshape(rows, tf.concat([tf.shape(packed, dtypes.int64)[:-1], rows.dense_shape[1:]], 0)))


@entry("RaggedTensorToVariant")
def _pack_ragged(splits: list[Tensor], values: Tensor, *, batched_input: bool) -> Tensor:
    if batched_input and not splits:
        raise errors.invalid("A tensor must have a ragged axis to be packed by row.")
    return apply(ToVariant, values, *splits, is_sparse=False, by_row=batched_input)


@entry("RaggedTensorFromVariant")
def _unpack_ragged(packed: Tensor, *, output_ragged_rank: int, Tvalues: DType, Tsplits: DType) -> Sequence[Any]:
    values, *splits = apply_many(FromVariant, packed, is_sparse=False, types=(Tvalues, *[Tsplits] * output_ragged_rank))
    return splits, values
