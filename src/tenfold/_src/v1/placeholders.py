"""The inputs of a graph."""

from __future__ import annotations

from typing import Any

import numpy as np

import tenfold as tf
from tenfold._src.core import dtypes, shapes
from tenfold._src.core.context import graph_scope
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.dispatch import apply
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ir.graph import current_graph
from tenfold._src.lib.test.values import evaluate
from tenfold._src.ops.array.identity import Identity
from tenfold._src.v1.calls import as_operation


def placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> Tensor:
    """A tensor whose value must be fed to each run that needs it."""
    graph, dtype, shape = current_graph(), dtypes.as_dtype(dtype), shapes.as_shape(shape)
    if graph is None:
        raise RuntimeError(
            "tf.placeholder() is not compatible with eager execution. Call `tf.compat.v1.disable_eager_execution()` "
            "first, or build the graph inside `with tf.Graph().as_default():`."
        )
    if graph.named is None or graph.is_scratch:
        return graph.placeholder(dtype, shape)
    with graph.named.top_level():
        made = graph.named.placeholder(dtype, shape)
        graph.named.finish(graph.named.new_operation(), name or "Placeholder", "Placeholder", [made])
    return made


def placeholder_with_default(input: Any, shape: Any, name: str | None = None) -> Tensor:
    """A tensor of this shape, which is `input` unless it is fed."""
    graph, default, shape = current_graph(), convert_to_tensor(input), shapes.as_shape(shape)
    if not shapes.compatible(shape, default.dims):
        raise ValueError(f"A default of shape {default.shape} does not fit the shape {shapes.show(shape)}.")
    if graph is None:
        return default

    def add() -> Tensor:
        made: Any = apply(Identity, default)
        made.operand = Operand(made.dtype, shape)
        return made

    if graph.named is None:
        return add()
    return as_operation(graph.named, add, name, "PlaceholderWithDefault", "PlaceholderWithDefault")


def sparse_placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> Any:
    """A sparse tensor that must be fed, as a `SparseTensorValue` or as `(indices, values, dense_shape)`."""
    sizes = None if shape is None else shapes.as_shape([None if each == -1 else each for each in shape])
    rank, part = sizes and len(sizes), lambda suffix: name and f"{name}/{suffix}"
    if shapes.is_static(sizes):
        dense_shape = placeholder_with_default(tf.constant(sizes, tf.int64), [rank], part("shape"))
    else:
        dense_shape = placeholder(tf.int64, [rank], part("shape"))
    values = placeholder(dtype, [None], part("values"))
    made = tf.SparseTensor(placeholder(tf.int64, [None, rank], part("indices")), values, dense_shape)
    made.set_shape(sizes)
    return made


def ragged_placeholder(dtype: Any, ragged_rank: int, value_shape: Any = None, name: str | None = None) -> Any:
    """A ragged tensor that must be fed, as a `RaggedTensorValue`. `value_shape` is that of one of its flat values."""
    if ragged_rank == 0:
        return placeholder(dtype, value_shape, name)
    with tf.name_scope(name or "RaggedPlaceholder"):
        made: Any = placeholder(dtype, tf.TensorShape([None]).concatenate(value_shape), "flat_values")
        for level in reversed(range(ragged_rank)):
            splits = placeholder(tf.int64, [None], f"row_splits_{level}")
            made = tf.RaggedTensor.from_row_splits(made, splits, validate=False)
    return made


def ragged_constant_value(
    pylist: Any,
    dtype: Any = None,
    ragged_rank: int | None = None,
    inner_shape: Any = None,
    row_splits_dtype: Any = "int64",
) -> Any:
    """Nested lists as a `RaggedTensorValue`, which can be fed."""
    if dtype is None and (found := np.array(tf.nest.flatten(pylist)).dtype).kind in "if":
        dtype = found
    with graph_scope(None):
        return evaluate(
            tf.ragged.constant(pylist, dtype, ragged_rank, inner_shape, None, tf.as_dtype(row_splits_dtype))
        )
