"""Columns that turn one raw feature into ids."""

from __future__ import annotations

import abc
import os
from dataclasses import dataclass
from typing import Any

import numpy as np

import tenfold as tf
from tenfold._src.core import dtypes
from tenfold._src.v1.feature_columns import base
from tenfold._src.v1.feature_columns.configs import BuiltIn
from tenfold._src.wire import records

_RECORDS = "tfrecord_gzip"


def _is_filled(values: Any, blank: Any = None) -> Any:
    if blank is None:
        blank = "" if values.dtype == tf.string else -1 if values.dtype.is_integer else 0
    return tf.not_equal(values, tf.cast(blank, values.dtype))


def without_blanks(values: Any, blank: Any = None) -> Any:
    """`values` as a sparse tensor. In a dense one, `""` and -1 stand for no value."""
    if isinstance(values, tf.SparseTensor):
        return values
    indices = tf.where(_is_filled(values, blank))
    return tf.SparseTensor(indices, tf.gather_nd(values, indices), tf.shape(values, tf.int64))


@dataclass(frozen=True)
class _OfOneFeature(BuiltIn, base.CategoricalColumn):
    key: str

    @property
    def name(self) -> str:
        return self.key

    @property
    def parents(self) -> list[Any]:
        return [self.key]

    @property
    def _dtype(self) -> Any:
        return vars(self).get("dtype", tf.int64)

    @property
    def parse_example_spec(self) -> dict[str, Any]:
        return {self.key: tf.io.VarLenFeature(self._dtype)}

    def _raw(self, cache: Any, state_manager: Any) -> Any:
        values = cache.get(self.key, state_manager)
        is_integer = self._dtype.is_integer
        if not (values.dtype.is_integer if is_integer else values.dtype == tf.string):
            wanted = "integers" if is_integer else "strings"
            raise ValueError(f"The column {self.key} takes {wanted}, but its feature has dtype {values.dtype.name}.")
        return values

    def transform_feature(self, transformation_cache: Any, state_manager: Any) -> Any:
        sparse = without_blanks(self._raw(transformation_cache, state_manager))
        return sparse.with_values(self._ids(sparse.values, state_manager))

    def _single_ids(self, cache: Any, state_manager: Any) -> base.SingleIds | None:
        if not base.is_single(values := self._raw(cache, state_manager)):
            return None
        values = tf.reshape(values, [-1])
        return base.SingleIds(self._ids(values, state_manager), _is_filled(values))

    @abc.abstractmethod
    def _ids(self, values: Any, state_manager: Any) -> Any: ...


@dataclass(frozen=True)
class HashedCategoricalColumn(_OfOneFeature):
    hash_bucket_size: int
    dtype: dtypes.DType

    @property
    def num_buckets(self) -> int:
        return self.hash_bucket_size

    def _ids(self, values: Any, state_manager: Any) -> Any:
        text = tf.strings.as_string(values) if self.dtype.is_integer else values
        return tf.strings.to_hash_bucket_fast(text, self.hash_bucket_size)


@dataclass(frozen=True)
class IdentityCategoricalColumn(_OfOneFeature):
    number_buckets: int
    default_value: int | None

    @property
    def num_buckets(self) -> int:
        return self.number_buckets

    def _ids(self, values: Any, state_manager: Any) -> Any:
        ids = tf.cast(values, tf.int64)
        if self.default_value is None:
            return ids
        return tf.where((ids < 0) | (ids >= self.number_buckets), tf.constant(self.default_value, tf.int64), ids)


class _LookingUp(_OfOneFeature):
    num_oov_buckets: int
    default_value: int

    @abc.abstractmethod
    def _initializer(self, key_dtype: Any) -> Any: ...

    def _table(self) -> Any:
        with tf.init_scope():
            initializer = self._initializer(tf.int64 if self._dtype.is_integer else tf.string)
            if self.num_oov_buckets:
                return tf.lookup.StaticVocabularyTable(initializer, self.num_oov_buckets)
            return tf.lookup.StaticHashTable(initializer, self.default_value)

    def _ids(self, values: Any, state_manager: Any) -> Any:
        keys, name = tf.cast(values, tf.int64) if values.dtype.is_integer else values, f"{self.key}_lookup"
        if state_manager is None:
            return self._table().lookup(keys)
        if not state_manager.has_resource(self, name):
            state_manager.add_resource(self, name, self._table())
        return state_manager.get_resource(self, name).lookup(keys)


def _numbered(keys: Any, key_dtype: Any) -> Any:
    return tf.lookup.KeyValueTensorInitializer(keys, np.arange(len(keys), dtype=np.int64), key_dtype, tf.int64)


@dataclass(frozen=True)
class VocabularyListCategoricalColumn(_LookingUp):
    vocabulary_list: tuple[Any, ...]
    dtype: dtypes.DType
    default_value: int
    num_oov_buckets: int

    def __hash__(self) -> int:
        # A column is looked up at each call, and its vocabulary may be long.
        return hash((self.key, len(self.vocabulary_list)))

    @property
    def num_buckets(self) -> int:
        return len(self.vocabulary_list) + self.num_oov_buckets

    def _initializer(self, key_dtype: Any) -> Any:
        return _numbered(self.vocabulary_list, key_dtype)


@dataclass(frozen=True)
class VocabularyFileCategoricalColumn(_LookingUp):
    vocabulary_file: str
    vocabulary_size: int
    num_oov_buckets: int
    dtype: dtypes.DType
    default_value: int
    file_format: str | None = None

    @property
    def num_buckets(self) -> int:
        return self.vocabulary_size + self.num_oov_buckets

    def _initializer(self, key_dtype: Any) -> Any:
        if self.file_format == _RECORDS:
            entries = _entries(self.vocabulary_file, _RECORDS)[: self.vocabulary_size]
            return _numbered([*map(int, entries)] if key_dtype.is_integer else entries, key_dtype)
        index = tf.lookup.TextFileIndex
        return tf.lookup.TextFileInitializer(
            self.vocabulary_file, key_dtype, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER, self.vocabulary_size
        )


def _entries(path: str, file_format: str | None) -> list[bytes]:
    if file_format == _RECORDS:
        return list(records.read_records(path, "GZIP"))
    with tf.io.gfile.GFile(path, "rb") as file:
        return list(file)


def _checked_dtype(key: Any, dtype: Any) -> Any:
    base.check_key(key)
    if (dtype := tf.as_dtype(dtype)) != tf.string and not dtype.is_integer:
        raise ValueError(f"The dtype of the column {key} must be string or integer, but is {dtype.name}.")
    return dtype


def check_count(argument: str, count: Any) -> None:
    if count is None or count < 1:
        raise ValueError(f"`{argument}` must be at least 1, but is {count}.")


def _check_unknowns(key: str, has_default: bool, num_oov_buckets: int) -> None:
    if num_oov_buckets and has_default:
        raise ValueError(f"The column {key} cannot have both `num_oov_buckets` and `default_value`.")
    if num_oov_buckets < 0:
        raise ValueError(f"`num_oov_buckets` cannot be negative, but is {num_oov_buckets}.")


def categorical_column_with_hash_bucket(
    key: str, hash_bucket_size: int, dtype: Any = dtypes.string
) -> HashedCategoricalColumn:
    """Ids from the hashes of strings or integers."""
    check_count("hash_bucket_size", hash_bucket_size)
    return HashedCategoricalColumn(key, hash_bucket_size, _checked_dtype(key, dtype))


def categorical_column_with_identity(
    key: str, num_buckets: int, default_value: int | None = None
) -> IdentityCategoricalColumn:
    """Integers that are ids already. Those out of range become `default_value`, if there is one."""
    base.check_key(key)
    check_count("num_buckets", num_buckets)
    if default_value is not None and not 0 <= default_value < num_buckets:
        raise ValueError(f"`default_value` must be from 0 to {num_buckets - 1}, but is {default_value}.")
    return IdentityCategoricalColumn(key, num_buckets, default_value)


def categorical_column_with_vocabulary_list(
    key: str, vocabulary_list: Any, dtype: Any = None, default_value: int = -1, num_oov_buckets: int = 0
) -> VocabularyListCategoricalColumn:
    """Ids by place in a list. Other values get `default_value`, or are hashed into `num_oov_buckets` further ids."""
    words = tuple(() if vocabulary_list is None else vocabulary_list)
    if not words or len(set(words)) < len(words):
        raise ValueError(f"The vocabulary of {key} must be non-empty and have no duplicates, but is {words!r:.200}.")
    _check_unknowns(key, default_value != -1, num_oov_buckets)
    found = _checked_dtype(key, tf.string if (array := np.array(words)).dtype.kind in "OSU" else array.dtype)
    if (dtype := _checked_dtype(key, found if dtype is None else dtype)).is_integer != found.is_integer:
        raise ValueError(f"The column {key} has dtype {dtype.name}, but its vocabulary has {found.name}.")
    return VocabularyListCategoricalColumn(key, words, dtype, default_value, num_oov_buckets)


def categorical_column_with_vocabulary_file(
    key: str,
    vocabulary_file: Any,
    vocabulary_size: int | None = None,
    dtype: Any = dtypes.string,
    default_value: int | None = None,
    num_oov_buckets: int = 0,
    file_format: str | None = None,
) -> VocabularyFileCategoricalColumn:
    """Ids by line in a file, or by record if `file_format` is `"tfrecord_gzip"`. Other values fare as with a list."""
    if not vocabulary_file:
        raise ValueError(f"The column {key} needs a `vocabulary_file`.")
    if file_format not in (None, _RECORDS):
        raise ValueError(f"`file_format` must be `None` or {_RECORDS!r}, but is {file_format!r:.100}.")
    path = os.fsdecode(vocabulary_file)
    if vocabulary_size is None:
        if not tf.io.gfile.exists(path):
            raise ValueError(f"The `vocabulary_file` of {key} does not exist: {path}.")
        vocabulary_size = len(_entries(path, file_format))
    check_count("vocabulary_size", vocabulary_size)
    _check_unknowns(key, default_value is not None, num_oov_buckets or 0)
    return VocabularyFileCategoricalColumn(
        key=key,
        vocabulary_file=path,
        vocabulary_size=vocabulary_size,
        num_oov_buckets=num_oov_buckets or 0,
        dtype=_checked_dtype(key, dtype),
        default_value=-1 if default_value is None else default_value,
        file_format=file_format,
    )
