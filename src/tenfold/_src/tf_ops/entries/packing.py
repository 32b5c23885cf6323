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
from tenfold._src.ops.control.subgraphs import resize
from tenfold._src.ops.ragged.partition import RowPartition, of_lengths
from tenfold._src.tf_ops.entries import lists
from tenfold._src.tf_ops.entries.sparse import parts, sparse
from tenfold._src.tf_ops.flow.columns import Column
from tenfold._src.tf_ops.flow.lists import List
from tenfold._src.tf_ops.flow.ragged import Ragged
from tenfold._src.tf_ops.flow.variants import Form
from tenfold._src.tf_ops.table import entry, rank


def three_variants(components: Sequence[Tensor], by_row: bool) -> Tensor:
    return tf.stack([apply(ToVariant, *components, is_sparse=True, by_row=by_row)] * 3, -1)


@entry("SerializeSparse")
def _serialize(*components: Tensor, out_type: DType) -> Tensor:
    if out_type is dtypes.variant:
        return three_variants(components, by_row=False)
    return tf.io.serialize_sparse(sparse(*components))


@entry("SerializeManySparse")
def _serialize_rows(*components: Tensor, out_type: DType) -> Tensor:
    if out_type is dtypes.variant:
        return three_variants(components, by_row=True)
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
def pack_ragged(splits: list[Tensor], values: Tensor, *, batched_input: bool) -> Ragged:
    if batched_input and not splits:
        raise errors.invalid("A tensor must have a ragged axis to be packed by row.")
    return Ragged((values, *splits), batched_input)


def _joined(items: List, position: int, dtype: DType) -> tuple[Tensor, Tensor]:
    """One component of all the items, end to end, and its length in each."""
    column = items.columns.get((position,)) or Column.empty(dtype, items.size)
    kind = items.kind._replace(item=Form(Tensor, column.buffer.dtype))
    return lists.concat(List(kind, items.size, {(): column}), element_dtype=column.buffer.dtype)


def _stacked(items: List, types: Sequence[DType]) -> list[Tensor]:
    if items.kind.item is not None and (items.kind.item.kind, len(items.columns)) != (Ragged, len(types) - 1):
        raise errors.invalid(f"The items of this list are not tensors with {len(types) - 2} ragged axes.")
    values, outer = _joined(items, 0, types[0])
    inner = []
    for level in reversed(range(1, len(types) - 1)):
        splits, counts = _joined(items, level, types[level])
        # Each item's splits start again from 0, and the step back to that is no row.
        owners = tf.repeat(tf.range(items.size), counts)
        inner.append(tf.boolean_mask(splits[1:] - splits[:-1], owners[1:] == owners[:-1]))
        outer = tf.maximum(counts - 1, 0)
    return [values, *(of_lengths(tf.cast(each, types[-1])).row_splits() for each in (outer, *reversed(inner)))]


@entry("RaggedTensorFromVariant")
def _unpack_ragged(packed: Any, *, output_ragged_rank: int, Tvalues: DType, Tsplits: DType) -> Sequence[Any]:
    types = (Tvalues, *[Tsplits] * output_ragged_rank)
    if isinstance(packed, Tensor):
        found: Sequence[Tensor] = apply_many(FromVariant, packed, is_sparse=False, types=types)
    else:
        found = _stacked(packed, types) if isinstance(packed, List) else packed.components
    if tuple(each.dtype for each in found) != types:
        raise errors.invalid(f"These variants do not hold tensors with components of the dtypes {types}.")
    return found[1:], found[0]


@entry("RaggedTensorToVariantGradient")
def _packing_gradient(upstream: Any, bounds: Tensor, shape: Tensor, *, Tvalues: DType) -> Tensor:
    """A row that has no gradient was never written."""
    if isinstance(upstream, Tensor):
        raise errors.UnimplementedError(None, None, "A ragged tensor has no gradient once its variant is a tensor.")
    if isinstance(upstream, Ragged):
        return resize(upstream.components[0], shape)
    if not upstream.columns:
        return tf.zeros(shape, Tvalues)
    if len(upstream.columns) > 1:
        # The bounds are only those of the outermost axis, and so do not count values.
        return tf.reshape(_joined(upstream, 0, Tvalues)[0], shape)
    rows = RowPartition(bounds)
    sizes = tf.concat([tf.cast([rows.nrows(), rows.width()], shape.dtype), shape[1:]], 0)
    return tf.gather_nd(resize(upstream.trimmed().columns[(0,)].buffer, sizes), tf.stack(rows.coordinates(), 1))
