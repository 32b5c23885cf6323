"""Lookup tables that are filled from datasets."""

from __future__ import annotations

from typing import Any

import numpy as np

from tenfold._src.core import dtypes
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.specs import TensorSpec
from tenfold._src.core.tensor import Tensor
from tenfold._src.data.dataset import Dataset
from tenfold._src.data.older import assert_cardinality
from tenfold._src.state.table_initializers import TableInitializer
from tenfold._src.state.tables import StaticHashTable, StaticVocabularyTable, Table


class DatasetInitializer(TableInitializer):
    """A table's contents, from a dataset of pairs of a key and a value."""

    def __init__(self, dataset: Dataset) -> None:
        spec: Any = getattr(dataset, "element_spec", None)
        is_pair = isinstance(spec, tuple) and len(spec) == 2
        if not is_pair or not all(isinstance(each, TensorSpec) and not each.shape.rank for each in spec):
            raise ValueError(f"A table needs a dataset of pairs of a scalar key and value, but got {dataset!r:.200}.")
        self.dataset = dataset
        self._key_dtype, self._value_dtype = (each.dtype for each in spec)

    def _contents(self) -> tuple[Tensor, Tensor]:
        pairs = list(self.dataset.as_numpy_iterator())
        keys, values = (
            convert_to_tensor(np.array([pair[column] for pair in pairs], dtype.numpy), dtype)
            for column, dtype in enumerate((self.key_dtype, self.value_dtype))
        )
        return keys, values


def table_from_dataset(
    dataset: Any = None,
    num_oov_buckets: int = 0,
    vocab_size: int | None = None,
    default_value: Any = None,
    hasher_spec: Any = ("fasthash", None),
    key_dtype: Any = dtypes.string,
    name: str | None = None,
) -> Table:
    """A table of the first `vocab_size` pairs of `dataset`. With `num_oov_buckets`, other keys are hashed to ids."""
    if tuple(hasher_spec) != ("fasthash", None):
        raise NotImplementedError("Only the default `hasher_spec` is supported.")
    if num_oov_buckets < 0 or (vocab_size is not None and vocab_size < 1):
        raise ValueError("`num_oov_buckets` must not be negative, and `vocab_size` must be positive.")
    if vocab_size is not None:
        dataset = dataset.take(vocab_size).apply(assert_cardinality(vocab_size))
    initializer = DatasetInitializer(dataset)
    if dtypes.as_dtype(key_dtype).is_integer != initializer.key_dtype.is_integer and num_oov_buckets:
        raise TypeError(f"`key_dtype` is {key_dtype!r}, but the dataset's keys are {initializer.key_dtype!r}.")
    if num_oov_buckets:
        return StaticVocabularyTable(initializer, num_oov_buckets, key_dtype, name)
    if default_value is None:
        default_value = b"" if initializer.value_dtype is dtypes.string else -1
    return StaticHashTable(initializer, default_value, name)


def index_table_from_dataset(
    dataset: Any = None,
    num_oov_buckets: int = 0,
    vocab_size: int | None = None,
    default_value: Any = -1,
    hasher_spec: Any = ("fasthash", None),
    key_dtype: Any = dtypes.string,
    name: str | None = None,
) -> Table:
    """A table from each element of `dataset` to its position."""
    pairs = dataset.enumerate().map(lambda position, key: (key, position))
    return table_from_dataset(pairs, num_oov_buckets, vocab_size, default_value, hasher_spec, key_dtype, name)
