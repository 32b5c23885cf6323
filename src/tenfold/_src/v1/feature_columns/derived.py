"""Categorical columns that are made from others: with weights, crossed, or over the steps of a sequence."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

import tenfold as tf
from tenfold._src.core import dtypes
from tenfold._src.core.dispatch import apply
from tenfold._src.ops.sparse import crossing
from tenfold._src.v1.feature_columns import base, categorical
from tenfold._src.v1.feature_columns.configs import BuiltIn


@dataclass(frozen=True)
class OfCategorical(BuiltIn):
    categorical_column: Any

    @property
    def parents(self) -> list[Any]:
        return [self.categorical_column]

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return dict(self.categorical_column.parse_example_spec)


def check_categorical(column: Any) -> None:
    if not isinstance(column, base.CategoricalColumn):
        raise ValueError(f"`categorical_column` must be a categorical or bucketized column, but got {column!r:.200}.")


@dataclass(frozen=True)
class WeightedCategoricalColumn(OfCategorical, base.CategoricalColumn):
    weight_feature_key: str
    dtype: dtypes.DType

    @property
    def name(self) -> str:
        return f"{self.categorical_column.name}_weighted_by_{self.weight_feature_key}"

    @property
    def num_buckets(self) -> int:
        return int(self.categorical_column.num_buckets)

    @property
    def parents(self) -> list[Any]:
        return [self.categorical_column, self.weight_feature_key]

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        if self.weight_feature_key in (spec := super().parse_example_spec):
            raise ValueError(f"The feature {self.weight_feature_key} cannot be both the ids and their weights.")
        return spec | {self.weight_feature_key: tf.io.VarLenFeature(self.dtype)}

    def transform_feature(self, transformation_cache: Any, state_manager: Any) -> Any:
        weights = transformation_cache.get(self.weight_feature_key, state_manager)
        if weights.dtype != self.dtype:
            raise ValueError(f"The weights of {self.name} must be {self.dtype.name}, but are {weights.dtype.name}.")
        weights = categorical.without_blanks(weights, 0)
        ids = categorical.without_blanks(transformation_cache.get(self.categorical_column, state_manager))
        return base.IdWeightPair(ids, weights if self.dtype.is_floating else tf.cast(weights, tf.float32))

    def get_sparse_tensors(self, transformation_cache: Any, state_manager: Any) -> Any:
        return transformation_cache.get(self, state_manager)


@dataclass(frozen=True)
class CrossedColumn(BuiltIn, base.CategoricalColumn):
    keys: tuple[Any, ...]
    hash_bucket_size: int
    hash_key: int | None

    def _leaves(self) -> list[Any]:
        return [leaf for key in self.keys for leaf in (key._leaves() if isinstance(key, CrossedColumn) else [key])]

    @property
    def name(self) -> str:
        return "_X_".join(sorted(key if isinstance(key, str) else key.name for key in self._leaves()))

    @property
    def num_buckets(self) -> int:
        return self.hash_bucket_size

    @property
    def parents(self) -> list[Any]:
        return list(self.keys)

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        for key in self.keys:
            merged |= {key: tf.io.VarLenFeature(tf.string)} if isinstance(key, str) else key.parse_example_spec
        return merged

    def transform_feature(self, transformation_cache: Any, state_manager: Any) -> Any:
        def values_of(key: Any) -> Any:
            if isinstance(key, str):
                return transformation_cache.get(key, state_manager)
            ids, weights = key.get_sparse_tensors(transformation_cache, state_manager)
            if weights is not None:
                raise ValueError(f"The column {key.name} has weights, so it cannot be crossed.")
            return ids

        return tf.sparse.cross_hashed([*map(values_of, self._leaves())], self.hash_bucket_size, self.hash_key)

    def _single_ids(self, cache: Any, state_manager: Any) -> base.SingleIds | None:
        leaves = self._leaves()
        raw = [cache.get(key, state_manager) for key in leaves if isinstance(key, str)]
        if not all(base.is_single(each) and (each.dtype == tf.string or each.dtype.is_integer) for each in raw):
            return None
        singles = [cache.single_ids(key, state_manager) for key in leaves if not isinstance(key, str)]
        if any(each is None for each in singles):
            return None
        # Columns are sparse, and a cross takes its sparse inputs first.
        parts = [each.ids for each in singles] + [tf.reshape(each, [-1]) for each in raw]
        ids = apply(crossing.HashFeatures, *parts, **crossing.hash_attributes(self.hash_bucket_size, self.hash_key))
        masks = [each.is_present for each in singles]
        return base.SingleIds(ids, functools.reduce(tf.logical_and, masks, tf.ones_like(ids, tf.bool)))


class SequenceCategoricalColumn(OfCategorical, base.CategoricalColumn):
    @property
    def name(self) -> str:
        return str(self.categorical_column.name)

    @property
    def num_buckets(self) -> int:
        return int(self.categorical_column.num_buckets)

    def transform_feature(self, transformation_cache: Any, state_manager: Any) -> Any:
        return self.categorical_column.transform_feature(transformation_cache, state_manager)

    def get_sparse_tensors(self, transformation_cache: Any, state_manager: Any) -> base.IdWeightPair:
        """They have three axes, so that the ids of each step are combined, and the steps are not."""
        ids, weights = self.categorical_column.get_sparse_tensors(transformation_cache, state_manager)
        sizes = ids.dense_shape
        shape = tf.stack([sizes[0], sizes[1], tf.reduce_prod(sizes[2:])])
        return base.IdWeightPair(*(each if each is None else tf.sparse.reshape(each, shape) for each in (ids, weights)))


def weighted_categorical_column(
    categorical_column: Any, weight_feature_key: str, dtype: Any = dtypes.float32
) -> WeightedCategoricalColumn:
    """The ids of a column, each with a weight from another feature."""
    if dtype is None or not ((dtype := tf.as_dtype(dtype)).is_integer or dtype.is_floating):
        raise ValueError(f"The dtype of weights must be convertible to float, but is {dtype}.")
    return WeightedCategoricalColumn(categorical_column, weight_feature_key, dtype)


def crossed_column(keys: Any, hash_bucket_size: int, hash_key: int | None = None) -> CrossedColumn:
    """Ids from the hash of each combination of one value from each of `keys`, which are features or columns."""
    categorical.check_count("hash_bucket_size", hash_bucket_size)
    if not keys or len(keys) < 2:
        raise ValueError(f"`keys` must be a list of two or more, but got {keys!r:.200}.")
    for key in keys:
        if not isinstance(key, str | base.CategoricalColumn):
            raise ValueError(f"Each of `keys` must be a string or a categorical column, but got {key!r:.200}.")
        if isinstance(key, categorical.HashedCategoricalColumn):
            raise ValueError(f"Crossing a hashed column would add to its collisions. Cross its key, {key.key!r}.")
    return CrossedColumn(tuple(keys), hash_bucket_size, hash_key)


def sequence_categorical_column_with_hash_bucket(
    key: str, hash_bucket_size: int, dtype: Any = dtypes.string
) -> SequenceCategoricalColumn:
    """`categorical_column_with_hash_bucket`, for each step of a sequence."""
    return SequenceCategoricalColumn(categorical.categorical_column_with_hash_bucket(key, hash_bucket_size, dtype))


def sequence_categorical_column_with_identity(
    key: str, num_buckets: int, default_value: int | None = None
) -> SequenceCategoricalColumn:
    """`categorical_column_with_identity`, for each step of a sequence."""
    return SequenceCategoricalColumn(categorical.categorical_column_with_identity(key, num_buckets, default_value))


def sequence_categorical_column_with_vocabulary_list(
    key: str, vocabulary_list: Any, dtype: Any = None, default_value: int = -1, num_oov_buckets: int = 0
) -> SequenceCategoricalColumn:
    """`categorical_column_with_vocabulary_list`, for each step of a sequence."""
    return SequenceCategoricalColumn(
        categorical.categorical_column_with_vocabulary_list(key, vocabulary_list, dtype, default_value, num_oov_buckets)
    )


def sequence_categorical_column_with_vocabulary_file(
    key: str,
    vocabulary_file: Any,
    vocabulary_size: int | None = None,
    num_oov_buckets: int = 0,
    default_value: int | None = None,
    dtype: Any = dtypes.string,
) -> SequenceCategoricalColumn:
    """`categorical_column_with_vocabulary_file`, for each step of a sequence."""
    return SequenceCategoricalColumn(
        categorical.categorical_column_with_vocabulary_file(
            key, vocabulary_file, vocabulary_size, dtype, default_value, num_oov_buckets
        )
    )
