"""The TensorFlow 1 spellings in the older `tf.keras.backend` functions, with the arguments that those pass."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import tenfold as tf
from tenfold.core.tensor import Tensor


class Dimension:
    """Keras tests for these. A shape holds plain numbers, so there are none."""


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


def _with_dtype(initializer: Callable[..., Any]) -> Callable[..., Any]:
    def make(*args: Any, dtype: Any = tf.float32, **kwargs: Any) -> Callable[..., Tensor]:
        return functools.partial(initializer(*args, **kwargs), dtype=dtype)

    return make


random_normal_initializer = _with_dtype(tf.random_normal_initializer)
random_uniform_initializer = _with_dtype(tf.random_uniform_initializer)
