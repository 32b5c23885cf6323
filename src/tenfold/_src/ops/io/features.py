"""The classes that say how a feature of an `Example` is parsed."""

from __future__ import annotations

import collections
from typing import Any, NamedTuple

from tenfold._src.core import dtypes


class FixedLenFeature(NamedTuple):
    """A dense feature of one shape. It is required unless it has a `default_value`."""

    shape: Any
    dtype: Any
    default_value: Any = None


class FixedLenSequenceFeature(NamedTuple):
    """Any number of steps of one shape, padded with `default_value` to the longest in the batch."""

    shape: Any
    dtype: Any
    allow_missing: bool = False
    default_value: Any = None


class VarLenFeature(NamedTuple):
    """Any number of values, as a `SparseTensor`."""

    dtype: Any


class SparseFeature(NamedTuple):
    """A `SparseTensor` of shape `size`, from a feature of values and one of indices for each axis."""

    index_key: Any
    value_key: str
    dtype: Any
    size: Any
    already_sorted: bool = False


class RaggedFeature(collections.namedtuple("RaggedFeature", "dtype value_key partitions row_splits_dtype validate")):
    """A `RaggedTensor` of the values under `value_key`, cut into rows by `partitions`, the outermost first."""

    RowSplits = collections.namedtuple("RowSplits", "key")
    RowLengths = collections.namedtuple("RowLengths", "key")
    RowStarts = collections.namedtuple("RowStarts", "key")
    RowLimits = collections.namedtuple("RowLimits", "key")
    ValueRowIds = collections.namedtuple("ValueRowIds", "key")
    UniformRowLength = collections.namedtuple("UniformRowLength", "length")

    def __new__(
        cls,
        dtype: Any,
        value_key: str | None = None,
        partitions: Any = (),
        row_splits_dtype: Any = dtypes.int32,
        validate: bool = False,
    ) -> RaggedFeature:
        dtype, row_splits_dtype = dtypes.as_dtype(dtype), dtypes.as_dtype(row_splits_dtype)
        if value_key is not None and not (isinstance(value_key, str) and value_key):
            raise ValueError(f"`value_key` must be a string that is not empty, but got {value_key!r}.")
        if dtype not in (dtypes.float32, dtypes.int64, dtypes.string):
            raise ValueError(f"`dtype` must be float32, int64 or string, but got {dtype.name}.")
        if row_splits_dtype not in dtypes.INDEX:
            raise ValueError(f"`row_splits_dtype` must be int32 or int64, but got {row_splits_dtype.name}.")
        kinds = cls.RowSplits, cls.RowLengths, cls.RowStarts, cls.RowLimits, cls.ValueRowIds, cls.UniformRowLength
        if not isinstance(partitions, list | tuple) or not all(isinstance(each, kinds) for each in partitions):
            raise TypeError(f"`partitions` must list the likes of `RaggedFeature.RowLengths`, but got {partitions!r}.")
        return super().__new__(cls, dtype, value_key, partitions, row_splits_dtype, validate)
