"""Feature crosses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core import errors
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.sparse.crossing import HashFeatures, JoinFeatures, crossed
from tenfold._src.tf_ops.entries.ragged import ragged
from tenfold._src.tf_ops.entries.sparse import Parts, parts, sparse
from tenfold._src.tf_ops.table import entry, known

Tensors = list[Tensor]


def _cross(inputs: Sequence[Any], is_hashed: bool, buckets: int, key: int) -> Any:
    if is_hashed:
        return crossed(HashFeatures, inputs, buckets=buckets, key=key % 2**64)
    return crossed(JoinFeatures, inputs, separator="_X_")


@entry("SparseCross")
def _sparse_cross(
    indices: Tensors,
    values: Tensors,
    shapes: Tensors,
    dense: Tensors,
    *,
    hashed_output: bool,
    num_buckets: int,
    hash_key: int,
) -> Parts:
    return parts(
        _cross([*map(sparse, indices, values, shapes), *dense], hashed_output, num_buckets, hash_key).to_sparse()
    )


@entry("SparseCrossV2")
def _sparse_cross_with(indices: Tensors, values: Tensors, shapes: Tensors, dense: Tensors, separator: Tensor) -> Parts:
    return parts(tf.sparse.cross([*map(sparse, indices, values, shapes), *dense], separator=known(separator).decode()))


@entry("RaggedCross")
def _ragged_cross(
    ragged_values: Tensors,
    splits: Tensors,
    indices: Tensors,
    values: Tensors,
    shapes: Tensors,
    dense: Tensors,
    *,
    input_order: str,
    hashed_output: bool,
    num_buckets: int,
    hash_key: int,
    out_row_splits_type: DType,
) -> Sequence[Tensor]:
    kinds: dict[str, list[Any]] = {
        "R": [ragged([rows], each) for rows, each in zip(splits, ragged_values, strict=True)],
        "S": list(map(sparse, indices, values, shapes)),
        "D": list(dense),
    }
    if sorted(input_order) != sorted(kind for kind, inputs in kinds.items() for _ in inputs):
        raise errors.invalid(f"`input_order`, {input_order!r}, must have an R, an S or a D for each input.")
    found = _cross([kinds[kind].pop(0) for kind in input_order], hashed_output, num_buckets, hash_key)
    return found.values, tf.cast(found.row_splits, out_row_splits_type)
