"""The TensorFlow 1 spellings in the older `tf.keras.backend` functions, with the arguments that those pass."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import tenfold as tf
from tenfold._src.core.tensor import Tensor


class Dimension:
    """Keras tests for these. A shape holds plain numbers, so there are none."""

    def __init__(self, value: int | None) -> None:
        self.value = value


def assign(ref: Any, value: Any) -> Any:
    return ref.assign(value)


def assign_add(ref: Any, value: Any) -> Any:
    return ref.assign_add(value)


def assign_sub(ref: Any, value: Any) -> Any:
    return ref.assign_sub(value)


def convolution(
    input: Any, filter: Any, padding: Any, strides: Any = None, dilation_rate: Any = None, data_format: Any = None
) -> Tensor:
    return tf.nn.convolution(input, filter, strides, padding, data_format, dilation_rate)


def ctc_loss(labels: tf.SparseTensor, inputs: Any, sequence_length: Any) -> Tensor:
    """The labels are sparse, and the blank is the last class."""
    counts = tf.RaggedTensor.from_sparse(labels).row_lengths()
    return tf.nn.ctc_loss(tf.sparse.to_dense(labels), inputs, counts, sequence_length, blank_index=-1)


def ctc_beam_search_decoder(inputs: Any, sequence_length: Any, beam_width: int, top_paths: int) -> Any:
    """A label that follows itself is dropped from the result."""

    def merged(path: tf.SparseTensor) -> tf.SparseTensor:
        keep = (path.indices[:, 1] == 0) | (path.values != tf.concat([path.values[:1], path.values[:-1]], 0))
        rows = tf.boolean_mask(path.indices[:, 0], keep)
        return tf.RaggedTensor.from_value_rowids(
            tf.boolean_mask(path.values, keep), rows, path.dense_shape[0]
        ).to_sparse()

    paths, scores = tf.nn.ctc_beam_search_decoder(inputs, sequence_length, beam_width, top_paths)
    return [merged(path) for path in paths], scores


def get_output_shapes(dataset: Any) -> Any:
    """TensorFlow Datasets pads batches to these."""
    return tf.nest.map_structure(lambda spec: spec.shape, dataset.element_spec)


def in_top_k(predictions: Any, targets: Any, k: Any) -> Tensor:
    return tf.math.in_top_k(targets, predictions, k)


def sparse_concat(axis: int, sp_inputs: Any) -> Any:
    return tf.sparse.concat(axis, sp_inputs)


def where(condition: Any, x: Any, y: Any) -> Tensor:
    """A vector of conditions chooses among rows."""
    condition, x = tf.convert_to_tensor(condition), tf.convert_to_tensor(x)
    if condition.ndim == 1:
        condition = tf.reshape(condition, [-1] + [1] * (x.ndim - 1))
    return tf.where(condition, x, y)


def _with_dtype(initializer: Callable[..., Any]) -> type:
    class WithDtype(functools.partial[Tensor]):
        def __new__(cls, *args: Any, dtype: Any = tf.float32, **kwargs: Any) -> Any:
            return super().__new__(cls, initializer(*args, **kwargs), dtype=dtype)

    return WithDtype


random_normal_initializer = _with_dtype(tf.random_normal_initializer)
random_uniform_initializer = _with_dtype(tf.random_uniform_initializer)
