"""Ragged tensors, each of which TensorFlow's ops take and give as its nested row splits and flat values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core import errors
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.ragged import layout
from tenfold._src.ops.ragged.partition import RowPartition
from tenfold._src.tf_ops.entries import sparse
from tenfold._src.tf_ops.table import entry, rank


def ragged(splits: Sequence[Tensor], values: Tensor) -> Any:
    return layout.assemble(values, [RowPartition.from_row_splits(each) for each in splits])


def parts(x: Any) -> tuple[list[Tensor], Tensor]:
    return [rows.row_splits() for rows in layout.partitions(x)], layout.flat_values(x)


def _levels(kinds: Sequence[str], tensors: Sequence[Tensor]) -> list[RowPartition]:
    levels: list[RowPartition] = []
    count = None
    for kind, tensor in zip(kinds, tensors, strict=True):
        if kind == "FIRST_DIM_SIZE":
            count = tensor
        elif kind == "ROW_SPLITS":
            levels.append(RowPartition.from_row_splits(tensor))
            count = tensor[-1]
        elif kind == "VALUE_ROWIDS":
            levels.append(RowPartition.from_value_rowids(tensor, count))
            count = tf.size(tensor, tensor.dtype)
        else:
            raise errors.invalid(f"Rows are given by ROW_SPLITS, VALUE_ROWIDS or FIRST_DIM_SIZE, not by {kind!r}.")
    return levels


@entry("RaggedTensorToTensor")
def _to_tensor(
    shape: Tensor, values: Tensor, default: Tensor, rows: list[Tensor], *, row_partition_types: Sequence[str]
) -> Any:
    x = layout.assemble(values, _levels(row_partition_types, rows))
    if rank(shape) == 0:
        return x.to_tensor(default)
    if None in (shape.operand.entries or [None]):
        own = x.bounding_shape(out_type=shape.dtype)
        sizes = shape.operand.entries or [None] * len(tf.unstack(shape))
        shape = [tf.where(shape[i] < 0, own[i], shape[i]) if size is None else size for i, size in enumerate(sizes)]  # type: ignore[assignment]
    return x.to_tensor(default, shape=shape)


@entry("RaggedTensorToSparse")
def _to_sparse(splits: list[Tensor], values: Tensor) -> sparse.Parts:
    return sparse.parts(ragged(splits, values).to_sparse())


@entry("RaggedGather")
def _gather(splits: list[Tensor], values: Tensor, indices: Tensor) -> Sequence[Any]:
    return parts(tf.gather(ragged(splits, values), indices))


@entry("RaggedRange")
def _range(starts: Tensor, limits: Tensor, deltas: Tensor, *, Tsplits: DType) -> Sequence[Tensor]:
    rows = tf.ragged.range(starts, limits, deltas, row_splits_dtype=Tsplits)
    return rows.row_splits, rows.values


@entry("RaggedFillEmptyRows")
def _fill_empty_rows(rows: Tensor, values: Tensor, count: Tensor, default: Tensor) -> Sequence[Tensor]:
    indices, *others = sparse.fill_empty_rows(rows[:, None], values, count[None], default)
    return indices[:, 0], *others
