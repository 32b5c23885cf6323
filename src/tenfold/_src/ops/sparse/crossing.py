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
from tenfold._src.ops.ragged import layout, partition
from tenfold._src.ops.rules import Array, Namespace, always, same_shape
from tenfold._src.ops.sparse.sparse_tensor import SparseTensor
from tenfold._src.ops.strings.digests import fingerprint64, fingerprint_cat64

# Trained models depend on this key, which is TensorFlow's.
_DEFAULT_KEY = 0xDECAFCAFFE


class JoinFeatures(Op, name="JoinFeatures"):
    host_only = True
    dtype = staticmethod(always(dtypes.string))
    shape = staticmethod(same_shape)

    @staticmethod
    def kernel(xp: Namespace, *columns: Array, separator: str) -> Array:
        texts = [[x if isinstance(x, bytes) else b"%d" % x for x in column.tolist()] for column in columns]
        return np.array([separator.encode().join(features) for features in zip(*texts, strict=True)], object)


class HashFeatures(Op, name="HashFeatures"):
    host_only = True
    dtype = staticmethod(always(dtypes.int64))
    shape = staticmethod(same_shape)

    @staticmethod
    def kernel(xp: Namespace, *columns: Array, buckets: int, key: int) -> Array:
        codes = [[fingerprint64(x) if isinstance(x, bytes) else x % 2**64 for x in each.tolist()] for each in columns]
        hashes = [functools.reduce(fingerprint_cat64, features, key) for features in zip(*codes, strict=True)]
        return np.array([each % (buckets or 2**63 - 1) for each in hashes], np.int64)


def _as_rows(x: Any) -> Any:
    x = x if isinstance(x, SparseTensor) else layout.convert(x)
    if x.shape.rank not in (None, 2) or not (x.dtype is dtypes.string or x.dtype.is_integer):
        raise ValueError(f"A cross needs matrices of strings or integers, but got {x.dtype.name} of shape {x.shape}.")
    if isinstance(x, SparseTensor):
        return layout.divide(x.values, partition.RowPartition.from_value_rowids(x.indices[:, 0], x.dense_shape[0]))
    return layout.deepen(x, 1).with_row_splits_dtype(dtypes.int64)


def _cross(op: type[Op], inputs: Sequence[Any], **attrs: Any) -> Any:
    if not isinstance(inputs, list | tuple) or not inputs:
        raise TypeError(f"`inputs` must be a list of one or more tensors, but got {inputs!r}.")
    parts = [_as_rows(x) for x in inputs]
    for other in parts[1:]:
        counts = parts[0].nrows(), other.nrows()
        partition.check(counts[0] == counts[1], "Cannot cross inputs that have {} and {} rows.", *counts)
    rows = partition.of_lengths(functools.reduce(lambda a, b: a * b, [x.row_lengths() for x in parts]))
    ids, rest = rows.coordinates()
    columns: list[Tensor] = []
    for x in reversed(parts):
        lengths = gather.gather(x.row_lengths(), ids)
        columns.insert(0, gather.gather(x.values, gather.gather(x.row_starts(), ids) + rest % lengths))
        rest //= lengths
    return layout.divide(apply(op, *columns, **attrs), rows)


def ragged_cross(inputs: Any, name: str | None = None) -> Any:
    """For each row, every combination of one feature from each input, joined by "_X_"."""
    return _cross(JoinFeatures, inputs, separator="_X_")


def ragged_cross_hashed(inputs: Any, num_buckets: int = 0, hash_key: int | None = None, name: str | None = None) -> Any:
    """`cross`, with each combination hashed, into `num_buckets` buckets if that is given."""
    if num_buckets and num_buckets < 0:
        raise ValueError(f"`num_buckets` cannot be negative, but is {num_buckets}.")
    return _cross(HashFeatures, inputs, buckets=int(num_buckets or 0), key=(hash_key or _DEFAULT_KEY) % 2**64)


def _sparse_first(inputs: Any) -> list[Any]:
    """The order in which TensorFlow's sparse crosses combine their inputs."""
    return sorted(inputs, key=lambda x: not isinstance(x, SparseTensor))


def cross(inputs: Any, name: str | None = None, separator: str | None = None) -> SparseTensor:
    """For each row, every combination of one feature from each input, joined by `separator`. Sparse inputs go first."""
    return _cross(JoinFeatures, _sparse_first(inputs), separator="_X_" if separator is None else separator).to_sparse()


def cross_hashed(
    inputs: Any, num_buckets: int = 0, hash_key: int | None = None, name: str | None = None
) -> SparseTensor:
    """`cross`, with each combination hashed, into `num_buckets` buckets if that is given."""
    return ragged_cross_hashed(_sparse_first(inputs), num_buckets, hash_key).to_sparse()
