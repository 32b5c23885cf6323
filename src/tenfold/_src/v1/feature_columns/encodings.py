"""Columns that turn ids into dense vectors: counts, or embeddings."""

from __future__ import annotations

import abc
import functools
import math
from dataclasses import dataclass
from typing import Any

import tenfold as tf
from tenfold._src.state.module import Module
from tenfold._src.v1.feature_columns import base
from tenfold._src.v1.feature_columns.categorical import check_count
from tenfold._src.v1.feature_columns.derived import OfCategorical, SequenceCategoricalColumn, check_categorical

WEIGHTS = "embedding_weights"


class _Encoding(OfCategorical, base.DenseColumn, base.SequenceDenseColumn):
    @abc.abstractmethod
    def _encode(self, ids: Any, weights: Any, state_manager: Any) -> Any:
        """One vector for all the ids along the last axis."""

    @abc.abstractmethod
    def _encode_single(self, ids: Any, state_manager: Any) -> Any:
        """The same for a vector of ids, of which negative ones are absent."""

    def transform_feature(self, transformation_cache: Any, state_manager: Any) -> Any:
        is_safe = getattr(self, "use_safe_embedding_lookup", True)
        if is_safe and (single := transformation_cache.single_ids(self.categorical_column, state_manager)):
            return self._encode_single(tf.where(single.is_present, single.ids, -1), state_manager)
        ids, weights = self.categorical_column.get_sparse_tensors(transformation_cache, state_manager)
        return self._encode(ids, weights, state_manager)

    def get_dense_tensor(self, transformation_cache: Any, state_manager: Any) -> Any:
        if isinstance(self.categorical_column, SequenceCategoricalColumn):
            raise ValueError(f"{self.name} is a column of sequences. Give it to `SequenceFeatures`.")
        return transformation_cache.get(self, state_manager)

    def get_sequence_dense_tensor(self, transformation_cache: Any, state_manager: Any) -> Any:
        if not isinstance(self.categorical_column, SequenceCategoricalColumn):
            raise ValueError(f"{self.name} has no sequences. Make it from a `sequence_categorical_column_with_*`.")
        ids, weights = self.categorical_column.get_sparse_tensors(transformation_cache, state_manager)
        return base.TensorSequenceLengthPair(self._encode(ids, weights, state_manager), base.sequence_lengths(ids))


class IndicatorColumn(_Encoding):
    @property
    def name(self) -> str:
        return f"{self.categorical_column.name}_indicator"

    @property
    def variable_shape(self) -> tf.TensorShape:
        return tf.TensorShape([1, self.categorical_column.num_buckets])

    def _encode_single(self, ids: Any, state_manager: Any) -> Any:
        return tf.one_hot(ids, self.categorical_column.num_buckets)

    def _encode(self, ids: Any, weights: Any, state_manager: Any) -> Any:
        count, values = self.categorical_column.num_buckets, tf.cast(ids.values, tf.int64)
        amounts = tf.ones_like(values, tf.float32) if weights is None else weights.values
        is_known = (values >= 0) & (values < count)
        places = tf.concat([ids.indices[:, :-1], tf.clip_by_value(values, 0, count - 1)[:, None]], 1)
        shape = tf.concat([ids.dense_shape[:-1], tf.constant([count], tf.int64)], 0)
        return tf.scatter_nd(places, tf.where(is_known, amounts, tf.zeros_like(amounts)), shape)


class _Embedding(_Encoding):
    combiner: str
    max_norm: float | None
    use_safe_embedding_lookup: bool

    @abc.abstractmethod
    def _table(self, state_manager: Any) -> Any: ...

    def _encode(self, ids: Any, weights: Any, state_manager: Any) -> Any:
        is_safe = self.use_safe_embedding_lookup or ids.shape.rank != 2
        look_up: Any = tf.nn.safe_embedding_lookup_sparse if is_safe else tf.nn.embedding_lookup_sparse
        return look_up(self._table(state_manager), ids, weights, combiner=self.combiner, max_norm=self.max_norm)

    def _encode_single(self, ids: Any, state_manager: Any) -> Any:
        if self.combiner not in ("mean", "sqrtn", "sum"):
            raise ValueError(f'`combiner` must be "mean", "sqrtn" or "sum", but is {self.combiner!r:.100}.')
        rows = tf.nn.embedding_lookup(self._table(state_manager), tf.maximum(ids, 0), max_norm=self.max_norm)
        return tf.where((ids >= 0)[:, None], rows, tf.zeros((), rows.dtype))


def _starting_from(initializer: Any, checkpoint: Any, tensor_name: Any) -> Any:
    if checkpoint is None:
        return initializer

    def load(shape: Any, dtype: Any = None, partition_info: Any = None) -> Any:
        stored = tf.train.load_variable(checkpoint, tensor_name)
        if stored.shape != tuple(shape):
            raise ValueError(f"{tensor_name} in {checkpoint} has the shape {stored.shape}, and not {tuple(shape)}.")
        return tf.constant(stored, dtype)

    return load


@dataclass(frozen=True)
class EmbeddingColumn(_Embedding):
    dimension: int
    combiner: str
    initializer: Any
    ckpt_to_load_from: Any
    tensor_name_in_ckpt: str | None
    max_norm: float | None
    trainable: bool
    use_safe_embedding_lookup: bool = True

    @property
    def name(self) -> str:
        return f"{self.categorical_column.name}_embedding"

    @property
    def variable_shape(self) -> tf.TensorShape:
        return tf.TensorShape([self.dimension])

    def create_state(self, state_manager: Any) -> None:
        state_manager.create_variable(
            self,
            name=WEIGHTS,
            shape=(self.categorical_column.num_buckets, self.dimension),
            dtype=tf.float32,
            trainable=self.trainable,
            initializer=_starting_from(self.initializer, self.ckpt_to_load_from, self.tensor_name_in_ckpt),
        )

    def _table(self, state_manager: Any) -> Any:
        return state_manager.get_variable(self, WEIGHTS)


class SharedEmbeddingColumnCreator(Module):
    """Owns the table of several columns. It is a module so that each layer which uses it finds the variable."""

    def __init__(self, name: str, shape: tuple[int, int], initializer: Any, trainable: bool) -> None:
        super().__init__()
        self.dimension = shape[1]
        self._make = functools.partial(tf.compat.v1.get_variable, name, shape, tf.float32, initializer, None, trainable)
        self._made_in: Any = None

    @property
    def embedding_weights(self) -> Any:
        """The table. Each of TensorFlow 1's graphs gets its own."""
        with tf.init_scope():
            graph = None if tf.executing_eagerly() else tf.compat.v1.get_default_graph()
            if "_table" not in vars(self) or self._made_in is not graph:
                self._table = self._make()
                self._made_in = graph
        return self._table


@dataclass(frozen=True)
class SharedEmbeddingColumn(_Embedding):
    shared_embedding_column_creator: SharedEmbeddingColumnCreator
    combiner: str
    max_norm: float | None
    use_safe_embedding_lookup: bool = True

    @property
    def name(self) -> str:
        return f"{self.categorical_column.name}_shared_embedding"

    @property
    def variable_shape(self) -> tf.TensorShape:
        return tf.TensorShape([self.shared_embedding_column_creator.dimension])

    def get_config(self) -> dict[str, Any]:
        raise NotImplementedError(f"{self.name} cannot be serialised, since other columns share its table.")

    def create_state(self, state_manager: Any) -> None:
        state_manager.add_resource(self, WEIGHTS, self.shared_embedding_column_creator)
        self.shared_embedding_column_creator.embedding_weights  # noqa: B018 (this makes it)

    def _table(self, state_manager: Any) -> Any:
        return self.shared_embedding_column_creator.embedding_weights


def indicator_column(categorical_column: Any) -> IndicatorColumn:
    """How often each id occurs in an example or, for a weighted column, the sum of its weights."""
    check_categorical(categorical_column)
    return IndicatorColumn(categorical_column)


def _checked_initializer(dimension: int, initializer: Any, checkpoint: Any, tensor_name: Any) -> Any:
    check_count("dimension", dimension)
    if (checkpoint is None) != (tensor_name is None):
        raise ValueError("Give both `ckpt_to_load_from` and `tensor_name_in_ckpt`, or neither.")
    if initializer is None:
        return tf.compat.v1.truncated_normal_initializer(mean=0.0, stddev=1 / math.sqrt(dimension))
    if not callable(initializer):
        raise ValueError(f"`initializer` must be callable, but got {initializer!r:.200}.")
    return initializer


def embedding_column(
    categorical_column: Any,
    dimension: int,
    combiner: str = "mean",
    initializer: Any = None,
    ckpt_to_load_from: Any = None,
    tensor_name_in_ckpt: str | None = None,
    max_norm: float | None = None,
    trainable: bool = True,
    use_safe_embedding_lookup: bool = True,
) -> EmbeddingColumn:
    """A learned vector for each id. `combiner` joins those of an example: `"mean"`, `"sqrtn"` or `"sum"`."""
    source = ckpt_to_load_from, tensor_name_in_ckpt
    initializer = _checked_initializer(dimension, initializer, *source)
    return EmbeddingColumn(
        categorical_column, dimension, combiner, initializer, *source, max_norm, trainable, use_safe_embedding_lookup
    )


def shared_embeddings(
    categorical_columns: Any,
    dimension: int,
    combiner: str = "mean",
    initializer: Any = None,
    shared_embedding_collection_name: str | None = None,
    ckpt_to_load_from: Any = None,
    tensor_name_in_ckpt: str | None = None,
    max_norm: float | None = None,
    trainable: bool = True,
    use_safe_embedding_lookup: bool = True,
) -> list[SharedEmbeddingColumn]:
    """An `embedding_column` for each of several columns of one kind and size, all with one table."""
    source = ckpt_to_load_from, tensor_name_in_ckpt
    initializer = _starting_from(_checked_initializer(dimension, initializer, *source), *source)
    columns = list(categorical_columns)
    for column in columns:
        check_categorical(column)
    if len({(type(_innermost(column)), column.num_buckets) for column in columns}) != 1:
        raise ValueError(f"Columns that share a table need one type and number of buckets, but got {columns!r:.500}.")
    name = shared_embedding_collection_name or shared_name(columns)
    creator = SharedEmbeddingColumnCreator(name, (columns[0].num_buckets, dimension), initializer, trainable)
    return [SharedEmbeddingColumn(each, creator, combiner, max_norm, use_safe_embedding_lookup) for each in columns]


def shared_name(columns: Any) -> str:
    return "_".join([*sorted(column.name for column in columns), "shared_embedding"])


def _innermost(column: Any) -> Any:
    return _innermost(column.categorical_column) if isinstance(column, OfCategorical) else column
