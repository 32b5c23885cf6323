"""Columns of numbers, and of the buckets that they fall in."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import tenfold as tf
from tenfold._src.core import dtypes
from tenfold._src.tf_ops.entries.sorting import bucketize
from tenfold._src.v1.feature_columns import base
from tenfold._src.v1.feature_columns.configs import BuiltIn, frozen


@dataclass(frozen=True)
class _Numbers(BuiltIn):
    key: str
    shape: tuple[int, ...]
    default_value: Any
    dtype: dtypes.DType
    normalizer_fn: Callable[[Any], Any] | None

    @property
    def name(self) -> str:
        return self.key

    @property
    def parents(self) -> list[Any]:
        return [self.key]

    @property
    def variable_shape(self) -> tf.TensorShape:
        return tf.TensorShape(self.shape)

    def _normalised(self, values: Any) -> Any:
        return values if self.normalizer_fn is None else self.normalizer_fn(values)


class NumericColumn(_Numbers, base.DenseColumn):
    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return {self.key: tf.io.FixedLenFeature(self.shape, self.dtype, self.default_value)}

    def transform_feature(self, transformation_cache: Any, state_manager: Any) -> Any:
        values = transformation_cache.get(self.key, state_manager)
        if isinstance(values, tf.SparseTensor):
            raise ValueError(f"The feature {self.key} of a numeric column must be a Tensor, but is a SparseTensor.")
        return tf.cast(self._normalised(values), tf.float32)

    def get_dense_tensor(self, transformation_cache: Any, state_manager: Any) -> Any:
        return transformation_cache.get(self, state_manager)


class SequenceNumericColumn(_Numbers, base.SequenceDenseColumn):
    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return {self.key: tf.io.VarLenFeature(self.dtype)}

    def transform_feature(self, transformation_cache: Any, state_manager: Any) -> Any:
        return self._normalised(transformation_cache.get(self.key, state_manager))

    def get_sequence_dense_tensor(self, transformation_cache: Any, state_manager: Any) -> Any:
        sparse = transformation_cache.get(self, state_manager)
        if not isinstance(sparse, tf.SparseTensor):
            raise TypeError(f"The feature {self.key} of a sequence column must be a SparseTensor.")
        dense = tf.sparse.to_dense(sparse, self.default_value)
        # With two axes, the numbers of all steps lie side by side.
        per_step = int(np.prod(self.shape)) if sparse.shape.rank == 2 else 1
        steps = tf.reshape(dense, [tf.shape(dense)[0], -1, *self.shape])
        return base.TensorSequenceLengthPair(steps, base.sequence_lengths(sparse, per_step))


@dataclass(frozen=True)
class BucketizedColumn(BuiltIn, base.DenseColumn, base.CategoricalColumn):
    source_column: NumericColumn
    boundaries: tuple[float, ...]

    @property
    def name(self) -> str:
        return f"{self.source_column.name}_bucketized"

    @property
    def parents(self) -> list[Any]:
        return [self.source_column]

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return self.source_column.parse_example_spec

    @property
    def variable_shape(self) -> tf.TensorShape:
        return tf.TensorShape([*self.source_column.shape, len(self.boundaries) + 1])

    @property
    def num_buckets(self) -> int:
        return (len(self.boundaries) + 1) * self.source_column.shape[0]

    def transform_feature(self, transformation_cache: Any, state_manager: Any) -> Any:
        values = transformation_cache.get(self.source_column, state_manager)
        return bucketize(values, boundaries=[float(each) for each in self.boundaries])

    def get_dense_tensor(self, transformation_cache: Any, state_manager: Any) -> Any:
        return tf.one_hot(transformation_cache.get(self, state_manager), len(self.boundaries) + 1)

    def _single_ids(self, cache: Any, state_manager: Any) -> base.SingleIds | None:
        if self.source_column.shape != (1,) or not base.is_single(buckets := cache.get(self, state_manager)):
            return None
        ids = tf.cast(tf.reshape(buckets, [-1]), tf.int64)
        return base.SingleIds(ids, tf.ones_like(ids, tf.bool))

    def get_sparse_tensors(self, transformation_cache: Any, state_manager: Any) -> base.IdWeightPair:
        width = self.source_column.shape[0]
        # Each number of an example has ids of its own.
        ids = tf.reshape(transformation_cache.get(self, state_manager), [-1, width])
        ids += tf.range(width) * (len(self.boundaries) + 1)
        places = tf.range(tf.size(ids, tf.int64))
        indices = tf.stack([places // width, places % width], 1)
        return base.IdWeightPair(tf.SparseTensor(indices, tf.reshape(ids, [-1]), tf.shape(ids, tf.int64)), None)


def _checked_shape(key: Any, shape: Any, dtype: Any, normalizer_fn: Any) -> tuple[int, ...]:
    base.check_key(key)
    if not (dtype.is_integer or dtype.is_floating):
        raise ValueError(f"The dtype of the column {key} must be convertible to float, but is {dtype.name}.")
    if normalizer_fn is not None and not callable(normalizer_fn):
        raise TypeError(f"`normalizer_fn` must be callable, but got {normalizer_fn!r:.200}.")
    try:
        sizes = tuple(map(operator.index, shape if np.iterable(shape) else [shape]))
    except TypeError:
        raise TypeError(f"The shape of the column {key} must hold integers, but is {shape!r:.200}.") from None
    if any(size < 1 for size in sizes):
        raise ValueError(f"The sizes in the shape of the column {key} must be above 0, but are {sizes}.")
    return sizes


def _checked_default(key: str, value: Any, shape: tuple[int, ...], dtype: Any) -> Any:
    if value is None:
        return None
    array = np.asarray(value)
    if array.ndim and array.shape != shape:
        raise ValueError(f"The `default_value` of {key} has the shape {array.shape}, but the column has {shape}.")
    if array.dtype.kind not in ("biuf" if dtype.is_floating else "biu"):
        raise TypeError(f"The `default_value` of {key} must be compatible with {dtype.name}, but is {value!r:.200}.")
    return frozen(np.broadcast_to(array, shape).tolist())


def numeric_column(
    key: str, shape: Any = (1,), default_value: Any = None, dtype: Any = dtypes.float32, normalizer_fn: Any = None
) -> NumericColumn:
    """The feature `key` as float32, after `normalizer_fn`. Parsing gives `default_value` where it is missing."""
    sizes = _checked_shape(key, shape, dtype := tf.as_dtype(dtype), normalizer_fn)
    return NumericColumn(key, sizes, _checked_default(key, default_value, sizes, dtype), dtype, normalizer_fn)


def sequence_numeric_column(
    key: str, shape: Any = (1,), default_value: Any = 0.0, dtype: Any = dtypes.float32, normalizer_fn: Any = None
) -> SequenceNumericColumn:
    """The sparse feature `key` as sequences, padded with `default_value`."""
    sizes = _checked_shape(key, shape, dtype := tf.as_dtype(dtype), normalizer_fn)
    return SequenceNumericColumn(key, sizes, default_value, dtype, normalizer_fn)


def bucketized_column(source_column: Any, boundaries: Any) -> BucketizedColumn:
    """Which of the intervals between `boundaries` each number is in. An interval includes its lower end."""
    if not isinstance(source_column, NumericColumn):
        raise ValueError(f"`source_column` must come from `numeric_column`, but got {source_column!r:.200}.")
    if len(source_column.shape) > 1:
        raise ValueError(f"`source_column` must have one dimension, but has the shape {source_column.shape}.")
    if not isinstance(boundaries, list | tuple) or not boundaries:
        raise ValueError(f"`boundaries` must be a sorted list that is not empty, but got {boundaries!r:.200}.")
    if any(low >= high for low, high in itertools.pairwise(boundaries)):
        raise ValueError(f"`boundaries` must be a sorted list without repeats, but got {boundaries!r:.200}.")
    return BucketizedColumn(source_column, tuple(boundaries))
