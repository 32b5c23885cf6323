"""Feature crosses: for each row, every way to take one feature from each input."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from tenfold._src.core import dtypes
from tenfold._src.core.dispatch import apply
from tenfold._src.core.op import Op
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import gather
from tenfold._src.ops.math import casting
from tenfold._src.ops.ragged import layout, partition
from tenfold._src.ops.rules import Array, Namespace, always, same_shape
from tenfold._src.ops.sparse.sparse_tensor import SparseTensor
from tenfold._src.ops.strings import hashing
from tenfold._src.ops.strings.digests import fingerprint_cat64
from tenfold._src.ops.strings.joining import StringJoin
from tenfold._src.ops.strings.numbers import AsString

# Trained models depend on this key, which is TensorFlow's.
_DEFAULT_KEY = 0xDECAFCAFFE


class JoinFeatures(Op, name="JoinFeatures"):
    host_only = takes_packed = True
    dtype = staticmethod(always(dtypes.string))
    shape = staticmethod(same_shape)

    @staticmethod
    def kernel(xp: Namespace, *columns: Array, separator: str) -> Array:
        texts = [x if x.dtype == object else AsString.kernel(xp, x, layout=b"%d") for x in columns]
        return StringJoin.kernel(xp, *texts, separator=separator.encode())


class HashFeatures(Op, name="HashFeatures"):
    host_only = takes_packed = True
    dtype = staticmethod(always(dtypes.int64))
    shape = staticmethod(same_shape)

    @staticmethod
    def kernel(xp: Namespace, *columns: Array, buckets: int, key: int) -> Array:
        codes = [hashing.hashes(x) if x.dtype == object else x.astype(np.uint64) for x in columns]
        return hashing.into_buckets(functools.reduce(fingerprint_cat64, codes, key), buckets or 2**63 - 1)


def _as_rows(x: Any) -> Any:
    x = x if isinstance(x, SparseTensor) else layout.convert(x)
    if x.shape.rank not in (None, 2) or not (x.dtype is dtypes.string or x.dtype.is_integer):
        raise ValueError(f"A cross needs matrices of strings or integers, but got {x.dtype.name} of shape {x.shape}.")
    if isinstance(x, SparseTensor):
        return layout.divide(x.values, partition.RowPartition.from_value_rowids(x.indices[:, 0], x.dense_shape[0]))
    return layout.deepen(x, 1).with_row_splits_dtype(dtypes.int64)


def _combinations(parts: Sequence[Any]) -> tuple[list[Tensor], partition.RowPartition]:
    """The feature that each input gives to each combination, and the rows of the combinations."""
    widths = [x._row_partition.static_uniform_row_length for x in parts]
    if set(widths) == {1}:
        return [x.values for x in parts], partition.RowPartition(parts[0].row_splits)
    rows = partition.of_lengths(functools.reduce(lambda a, b: a * b, [x.row_lengths() for x in parts]))
    rest = rows.offsets_in_rows()
    places: list[Tensor] = []
    for x in reversed(parts[1:]):
        lengths = partition.runs(rows, x.row_lengths(), 0)
        rest, before = rest // lengths, rest
        places.insert(0, before - rest * lengths)
    columns = [
        gather.gather(x.values, partition.runs(rows, x.row_starts(), 0) + offsets)
        for x, offsets in zip(parts, [rest, *places], strict=True)
    ]
    return columns, rows


def _fingerprinted(x: Any) -> Any:
    """Strings as the integers that they are hashed to, so that each is hashed once and not for each combination."""
    if x.dtype is not dtypes.string:
        return x
    return x.with_values(casting.bitcast(hashing.fingerprint(x.values), dtypes.int64))


def crossed(op: type[Op], inputs: Sequence[Any], **attrs: Any) -> Any:
    if not isinstance(inputs, list | tuple) or not inputs:
        raise TypeError(f"`inputs` must be a list of one or more tensors, but got {inputs!r}.")
    parts = [_as_rows(x) for x in inputs]
    for other in parts[1:]:
        counts = parts[0].nrows(), other.nrows()
        partition.check(counts[0] == counts[1], "Cannot cross inputs that have {} and {} rows.", *counts)
    columns, rows = _combinations(list(map(_fingerprinted, parts)) if op is HashFeatures else parts)
    return layout.divide(apply(op, *columns, **attrs), rows)


def ragged_cross(inputs: Any, name: str | None = None) -> Any:
    """For each row, every combination of one feature from each input, joined by "_X_"."""
    return crossed(JoinFeatures, inputs, separator="_X_")


def ragged_cross_hashed(inputs: Any, num_buckets: int = 0, hash_key: int | None = None, name: str | None = None) -> Any:
    """`cross`, with each combination hashed, into `num_buckets` buckets if that is given."""
    if num_buckets and num_buckets < 0:
        raise ValueError(f"`num_buckets` cannot be negative, but is {num_buckets}.")
    return crossed(HashFeatures, inputs, **hash_attributes(num_buckets, hash_key))


def hash_attributes(num_buckets: int | None, hash_key: int | None) -> dict[str, Any]:
    return {"buckets": int(num_buckets or 0), "key": (hash_key or _DEFAULT_KEY) % 2**64}


def _sparse_first(inputs: Any) -> list[Any]:
    """The order in which TensorFlow's sparse crosses combine their inputs."""
    return sorted(inputs, key=lambda x: not isinstance(x, SparseTensor))


def cross(inputs: Any, name: str | None = None, separator: str | None = None) -> SparseTensor:
    """For each row, every combination of one feature from each input, joined by `separator`. Sparse inputs go first."""
    return crossed(JoinFeatures, _sparse_first(inputs), separator="_X_" if separator is None else separator).to_sparse()


def cross_hashed(
    inputs: Any, num_buckets: int = 0, hash_key: int | None = None, name: str | None = None
) -> SparseTensor:
    """`cross`, with each combination hashed, into `num_buckets` buckets if that is given."""
    return ragged_cross_hashed(_sparse_first(inputs), num_buckets, hash_key).to_sparse()
