"""TensorFlow 1's uses of columns, which keep their variables in variable scopes."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import Any

import tenfold as tf
from tenfold._src.core import dtypes
from tenfold._src.v1.feature_columns import base, categorical, encodings


class _InScopes(base.StateManager):
    def __init__(self, weight_collections: Any, trainable: bool) -> None:
        super().__init__(None, trainable)
        keys = tf.compat.v1.GraphKeys
        self.collections = list(
            dict.fromkeys([*(weight_collections or ()), keys.GLOBAL_VARIABLES, keys.MODEL_VARIABLES])
        )

    def _make_variable(self, column: Any, name: str, **request: Any) -> Any:
        return tf.compat.v1.get_variable(name, collections=self.collections, **request)

    def zeros(self, column: Any, name: str, shape: Any) -> Any:
        request = {"shape": shape, "initializer": tf.compat.v1.zeros_initializer(), "trainable": self._trainable}
        return self._make_variable(column, name, **request)

    @contextlib.contextmanager
    def scope_of(self, column: Any) -> Iterator[list[Any]]:
        """Makes the column's variables, and gives them. A shared table is named after all its columns instead."""
        is_shared = isinstance(column, encodings.SharedEmbeddingColumn)
        shared = [column.shared_embedding_column_creator.embedding_weights] if is_shared else []
        with tf.compat.v1.variable_scope(None, default_name=re.sub(r"[^\w.\-]", "_", column.name, flags=re.ASCII)):
            column.create_state(self)
            yield [*shared, *self._cols_to_vars_map[column].values()]


def _sorted_columns(feature_columns: Any, kinds: Any) -> list[Any]:
    if isinstance(feature_columns, dict):
        raise ValueError("`feature_columns` must be a list of columns, but is a dictionary.")
    columns = [feature_columns] if isinstance(feature_columns, base.FeatureColumn) else list(feature_columns)
    for column in columns:
        if not isinstance(column, kinds):
            raise ValueError(
                f"Each of `feature_columns` must be a dense column, but got {column!r:.200}.\n\n"
                "Wrap a categorical column in an `embedding_column` or an `indicator_column`."
            )
    if not columns or len({column.name for column in columns}) < len(columns):
        names = [column.name for column in columns]
        raise ValueError(f"`feature_columns` must not be empty, nor have two of one name, but has {names!r:.500}.")
    return sorted(columns, key=lambda column: column.name)


def _rows(column: Any, cache: Any, state: Any) -> Any:
    values = column.get_dense_tensor(cache, state)
    return tf.reshape(values, [tf.shape(values)[0], column.variable_shape.num_elements()])


def input_layer(
    features: Any,
    feature_columns: Any,
    weight_collections: Any = None,
    trainable: bool = True,
    cols_to_vars: Any = None,
    cols_to_output_tensors: Any = None,
) -> Any:
    """The values of dense columns side by side, in the order of their names. The last two arguments are filled in."""
    columns = _sorted_columns(feature_columns, base.DenseColumn)
    cache, state, outputs = base.FeatureTransformationCache(features), _InScopes(weight_collections, trainable), {}
    with tf.compat.v1.variable_scope(None, default_name="input_layer"):
        for column in columns:
            with state.scope_of(column) as variables:
                outputs[column] = _rows(column, cache, state)
            if cols_to_vars is not None:
                cols_to_vars[column] = variables
    if cols_to_output_tensors is not None:
        cols_to_output_tensors.update(outputs)
    return tf.concat(list(outputs.values()), 1)


def linear_model(
    features: Any,
    feature_columns: Any,
    units: int = 1,
    sparse_combiner: str = "sum",
    weight_collections: Any = None,
    trainable: bool = True,
    cols_to_vars: Any = None,
) -> Any:
    """A bias, plus a weighted sum of each column's values or ids. `cols_to_vars` is given the weights."""
    columns = _sorted_columns(feature_columns, (base.DenseColumn, base.CategoricalColumn))
    cache, state = base.FeatureTransformationCache(features), _InScopes(weight_collections, trainable)
    terms, made = [], {}
    with tf.compat.v1.variable_scope(None, default_name="linear_model"):
        for column in columns:
            with state.scope_of(column) as variables:
                if isinstance(column, base.CategoricalColumn):
                    weights = state.zeros(column, "weights", (column.num_buckets, units))
                    ids, amounts = (_as_rows(each) for each in column.get_sparse_tensors(cache, state))
                    terms.append(tf.nn.safe_embedding_lookup_sparse(weights, ids, amounts, sparse_combiner))
                else:
                    weights = state.zeros(column, "weights", (column.variable_shape.num_elements(), units))
                    terms.append(tf.matmul(_rows(column, cache, state), weights))
            made[column] = [weights, *variables]
        bias = state.zeros(None, "bias_weights", [units])
        result = tf.nn.bias_add(tf.add_n(terms), bias, name="weighted_sum")
    if cols_to_vars is not None:
        cols_to_vars.update(made, bias=[bias])
    return result


def _as_rows(sparse: Any) -> Any:
    return sparse if sparse is None else tf.sparse.reshape(sparse, [sparse.dense_shape[0], -1])


def shared_embedding_columns(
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
) -> list[Any]:
    """`tf.feature_column.shared_embeddings`, whose table is named as that of an `embedding_column` is."""
    columns = list(categorical_columns)
    name = f"{shared_embedding_collection_name or encodings.shared_name(columns)}/{encodings.WEIGHTS}"
    source = ckpt_to_load_from, tensor_name_in_ckpt
    return encodings.shared_embeddings(
        columns, dimension, combiner, initializer, name, *source, max_norm, trainable, use_safe_embedding_lookup
    )


def categorical_column_with_vocabulary_file(
    key: str,
    vocabulary_file: Any,
    vocabulary_size: int | None = None,
    num_oov_buckets: int = 0,
    default_value: int | None = None,
    dtype: Any = dtypes.string,
) -> Any:
    """Ids by line in a file. Other values get `default_value`, or are hashed into `num_oov_buckets` further ids."""
    return categorical.categorical_column_with_vocabulary_file(
        key, vocabulary_file, vocabulary_size, dtype, default_value, num_oov_buckets
    )
