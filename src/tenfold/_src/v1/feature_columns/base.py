"""What a column is, and the two objects that it works through: a cache of tensors and an owner of state."""

from __future__ import annotations

import abc
import collections
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import tenfold as tf


class IdWeightPair(NamedTuple):
    id_tensor: Any
    weight_tensor: Any


class SingleIds(NamedTuple):
    """At most one id for each example. Its sizes do not depend on the data, as those of a sparse tensor do."""

    ids: Any
    is_present: Any


def is_single(values: Any) -> bool:
    """Whether a raw feature is dense, with one value for each example."""
    return isinstance(values, tf.Tensor) and values.shape.rank == 2 and values.shape[1] == 1


class TensorSequenceLengthPair(NamedTuple):
    dense_tensor: Any
    sequence_length: Any


class FeatureColumn(abc.ABC):
    """A feature, or a function of other columns. It is immutable, and leaves its state to a `StateManager`."""

    _is_v2_column = True

    @property
    @abc.abstractmethod
    def name(self) -> str:
        """What the column's variables are named after, and what columns are sorted by."""

    @abc.abstractmethod
    def transform_feature(self, transformation_cache: FeatureTransformationCache, state_manager: Any) -> Any:
        """The column's value, from those of its parents."""

    @property
    @abc.abstractmethod
    def parse_example_spec(self) -> dict[str, Any]:
        """What `tf.io.parse_example` must read for this column."""

    @property
    @abc.abstractmethod
    def parents(self) -> list[Any]:
        """The columns and keys that this one reads."""

    def create_state(self, state_manager: Any) -> None:  # noqa: B027 (most columns have none)
        """Make the column's variables."""

    def get_config(self) -> dict[str, Any]:
        """The arguments that make this column, as JSON can hold them."""
        return self._get_config()

    def _get_config(self) -> dict[str, Any]:
        raise NotImplementedError(f"{type(self).__name__} cannot be serialised, since it has no `get_config`.")

    @classmethod
    def from_config(cls, config: Any, custom_objects: Any = None, columns_by_name: Any = None) -> Any:
        """The column that gave `config`."""
        return cls._from_config(config, custom_objects, columns_by_name)

    @classmethod
    def _from_config(cls, config: Any, custom_objects: Any = None, columns_by_name: Any = None) -> Any:
        raise NotImplementedError(f"{cls.__name__} cannot be deserialised, since it has no `from_config`.")

    def __lt__(self, other: object) -> bool:
        return str(self) < str(other)

    def __gt__(self, other: object) -> bool:
        return str(self) > str(other)


class DenseColumn(FeatureColumn):
    """A column that gives a dense tensor for each example."""

    @property
    @abc.abstractmethod
    def variable_shape(self) -> tf.TensorShape:
        """The shape for one example."""

    @abc.abstractmethod
    def get_dense_tensor(self, transformation_cache: FeatureTransformationCache, state_manager: Any) -> Any:
        """The values for a batch."""


class CategoricalColumn(FeatureColumn):
    """A column that gives any number of ids for each example."""

    IdWeightPair = IdWeightPair

    @property
    @abc.abstractmethod
    def num_buckets(self) -> int:
        """How many ids there are."""

    def get_sparse_tensors(self, transformation_cache: FeatureTransformationCache, state_manager: Any) -> Any:
        """The ids of a batch, and their weights or `None`."""
        return IdWeightPair(transformation_cache.get(self, state_manager), None)

    def _single_ids(self, cache: FeatureTransformationCache, state_manager: Any) -> SingleIds | None:
        """The same ids, if the features can give an example only one, and it has no weight."""
        return None


class SequenceDenseColumn(FeatureColumn):
    """A column that gives a dense tensor for each step of each example."""

    TensorSequenceLengthPair = TensorSequenceLengthPair

    @abc.abstractmethod
    def get_sequence_dense_tensor(self, transformation_cache: FeatureTransformationCache, state_manager: Any) -> Any:
        """The padded values for a batch, and the length of each sequence."""


def call_with_training(method: Callable[..., Any], *arguments: Any, training: Any) -> Any:
    """Only the columns that behave differently in training take that argument."""
    takes_it = training is not None and "training" in inspect.signature(method).parameters
    return method(*arguments, training=training) if takes_it else method(*arguments)


class FeatureTransformationCache:
    """The tensors of one batch, so that a column which several others read is computed once."""

    def __init__(self, features: Mapping[Any, Any]) -> None:
        self._features = dict(features)
        self._feature_tensors: dict[Any, Any] = {}

    def get(self, key: Any, state_manager: Any, training: Any = None) -> Any:
        """The raw feature called `key`, with at least two axes, or the value of the column `key`."""
        if key not in self._feature_tensors:
            self._feature_tensors[key] = self._compute(key, state_manager, training)
        return self._feature_tensors[key]

    def single_ids(self, column: CategoricalColumn, state_manager: Any) -> SingleIds | None:
        if (key := (column, SingleIds)) not in self._feature_tensors:
            self._feature_tensors[key] = None if column in self._features else column._single_ids(self, state_manager)
        found: SingleIds | None = self._feature_tensors[key]
        return found

    def _compute(self, key: Any, state_manager: Any, training: Any) -> Any:
        if key in self._features:
            return _with_two_axes(key, self._features[key])
        if isinstance(key, str):
            raise ValueError(f"Feature {key} is not in features dictionary. It has {list(self._features)!r:.500}.")
        if not isinstance(key, FeatureColumn):
            raise KeyError(f"A key must be a string or a feature column, but got {key!r:.200}.")
        if (value := call_with_training(key.transform_feature, self, state_manager, training=training)) is None:
            raise ValueError(f"The column {key.name} is not supported: its `transform_feature` gave `None`.")
        return value


def _with_two_axes(key: Any, value: Any) -> Any:
    if hasattr(value, "dense_shape") and not isinstance(value, tf.IndexedSlices):
        value = tf.SparseTensor.from_value(value)
    else:
        value = tf.convert_to_tensor(value)
    rank = value.shape.rank
    if rank == 0:
        raise ValueError(f"The feature {key} cannot have rank 0. Columns take a batch, so batch the dataset first.")
    if rank is not None and rank > 1:
        return value
    if isinstance(value, tf.SparseTensor):
        if rank == 1:
            return tf.sparse.expand_dims(value, -1)
        return tf.sparse.reshape(value, _widened(value.dense_shape))
    return tf.expand_dims(value, -1) if rank == 1 else tf.reshape(value, _widened(tf.shape(value)))


def _widened(shape: Any) -> Any:
    """`shape`, with a 1 after it if it has one axis."""
    return tf.pad(shape, [[0, tf.maximum(2 - tf.size(shape), 0)]], constant_values=1)


class StateManager:
    """Keeps the variables and tables of columns in a Keras layer."""

    def __init__(self, layer: Any, trainable: bool) -> None:
        self._layer, self._trainable = layer, trainable
        self._cols_to_vars_map: dict[Any, dict[str, Any]] = collections.defaultdict(dict)
        self._cols_to_resources_map: dict[Any, dict[str, Any]] = collections.defaultdict(dict)
        if layer is not None and not hasattr(layer, "_resources"):
            layer._resources = {}

    def create_variable(
        self,
        feature_column: Any,
        name: str,
        shape: Any,
        dtype: Any = None,
        trainable: bool = True,
        use_resource: bool = True,
        initializer: Any = None,
    ) -> Any:
        """Make the column's variable called `name`."""
        if name in self._cols_to_vars_map[feature_column]:
            raise ValueError(f"The column {feature_column.name} has a variable called {name!r} already.")
        request = {"shape": shape, "dtype": dtype, "initializer": initializer}
        variable = self._make_variable(feature_column, name, trainable=self._trainable and trainable, **request)
        self._cols_to_vars_map[feature_column][name] = variable
        return variable

    def _make_variable(self, column: Any, name: str, **request: Any) -> Any:
        layer = self._layer
        # Columns use the same names, so the variable is tracked under its column's name instead.
        was_tracking, layer._manual_tracking = getattr(layer, "_manual_tracking", True), False
        try:
            variable = layer.add_weight(name=name, getter=tf.compat.v1.get_variable, **request)
        finally:
            layer._manual_tracking = was_tracking
        return layer._track_trackable(variable, f"{column.name}/{name}")

    def get_variable(self, feature_column: Any, name: str) -> Any:
        """A variable that `create_variable` has made."""
        if name not in self._cols_to_vars_map[feature_column]:
            raise ValueError(f"The column {feature_column.name} has no variable called {name!r}. Build it first.")
        return self._cols_to_vars_map[feature_column][name]

    def add_resource(self, feature_column: Any, resource_name: str, resource: Any) -> None:
        """Keep a table or the like for the column, and have it saved with the layer."""
        self._cols_to_resources_map[feature_column][resource_name] = resource
        if self._layer is not None:
            self._layer._resources.setdefault(feature_column.name, {}).setdefault(resource_name, resource)

    def has_resource(self, feature_column: Any, resource_name: str) -> bool:
        """Whether `add_resource` has been given that name for the column."""
        return resource_name in self._cols_to_resources_map[feature_column]

    def get_resource(self, feature_column: Any, resource_name: str) -> Any:
        """What `add_resource` was given."""
        if not self.has_resource(feature_column, resource_name):
            raise ValueError(f"The column {feature_column.name} has no resource called {resource_name!r}.")
        return self._cols_to_resources_map[feature_column][resource_name]


def make_parse_example_spec(feature_columns: Iterable[FeatureColumn]) -> dict[str, Any]:
    """The `features` with which `tf.io.parse_example` reads all that the columns need."""
    merged: dict[str, Any] = {}
    for column in feature_columns:
        if not isinstance(column, FeatureColumn):
            raise ValueError(f"All of `feature_columns` must be feature columns, but got {column!r:.200}.")
        for key, spec in column.parse_example_spec.items():
            if merged.setdefault(key, spec) != spec:
                raise ValueError(f"The columns read the feature {key!r} in two ways: {merged[key]} and {spec}.")
    return merged


def check_key(key: Any) -> None:
    if not isinstance(key, str):
        raise ValueError(f"`key` must be a string, but got {key!r:.200}.")


def sequence_lengths(sparse: Any, per_step: int = 1) -> Any:
    """One more than the last step of each row that holds a value."""
    ends = tf.math.unsorted_segment_max(sparse.indices[:, 1] + 1, sparse.indices[:, 0], sparse.dense_shape[0])
    return (tf.maximum(ends, 0) + per_step - 1) // per_step
