"""Small functions that models use to stay accurate in log space."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold.probability import _special
from tenfold.probability._parameters import common_dtype
from tenfold.probability.bijectors import FillTriangular


def _floats(*values: Any) -> list[tf.Tensor]:
    dtype = common_dtype(values)
    return [tf.convert_to_tensor(value, dtype) for value in values]


def softplus_inverse(x: Any, name: str | None = None) -> tf.Tensor:
    """`log(exp(x) - 1)`."""
    (x,) = _floats(x)
    return _special.softplus_inverse(x)


def log1mexp(x: Any, name: str | None = None) -> tf.Tensor:
    """`log(1 - exp(-abs(x)))`."""
    return _special.log1mexp(-tf.abs(_floats(x)[0]))


def log_add_exp(x: Any, y: Any, name: str | None = None) -> tf.Tensor:
    """`log(exp(x) + exp(y))`."""
    x, y = _floats(x, y)
    return tf.reduce_logsumexp([x + tf.zeros_like(y), y + tf.zeros_like(x)], 0)


def log_sub_exp(x: Any, y: Any, return_sign: bool = False, name: str | None = None) -> Any:
    """`log(abs(exp(x) - exp(y)))` and, with `return_sign`, the sign of the difference."""
    x, y = _floats(x, y)
    value = tf.maximum(x, y) + log1mexp(tf.where(tf.equal(x, y), tf.zeros([], x.dtype), x - y))
    return (value, 1 - 2 * tf.cast(x < y, x.dtype)) if return_sign else value


def log_cosh(x: Any, name: str | None = None) -> tf.Tensor:
    """`log(cosh(x))`."""
    size = tf.abs(_floats(x)[0])
    near = tf.math.log1p(2 * tf.square(tf.sinh(tf.minimum(size, 1) / 2)))
    return tf.where(size < 1, near, size + tf.math.log(0.5 + 0.5 * tf.exp(-2 * size)))


def reduce_logmeanexp(
    input_tensor: Any,
    axis: Any = None,
    keepdims: bool = False,
    experimental_named_axis: Any = None,
    experimental_allow_all_gather: bool = False,
    name: str | None = None,
) -> tf.Tensor:
    """`log(reduce_mean(exp(input_tensor), axis))`."""
    if experimental_named_axis is not None:
        raise NotImplementedError("`experimental_named_axis` is not supported.")
    total = tf.reduce_logsumexp(input_tensor, axis, keepdims)
    return total - tf.math.log(tf.cast(tf.size(input_tensor) // tf.maximum(tf.size(total), 1), total.dtype))


def clip_by_value_preserve_gradient(t: Any, clip_value_min: Any, clip_value_max: Any, name: str | None = None) -> Any:
    """`tf.clip_by_value`, with the gradient of the identity."""
    t = tf.convert_to_tensor(t)
    return tf.grad_pass_through(lambda x: tf.clip_by_value(x, clip_value_min, clip_value_max))(t)


def fill_triangular(x: Any, upper: bool = False, name: str | None = None) -> tf.Tensor:
    """Triangular matrices that hold the vectors in the last axis of `x`, in a spiral."""
    return FillTriangular(upper).forward(x)


def fill_triangular_inverse(x: Any, upper: bool = False, name: str | None = None) -> tf.Tensor:
    """The vectors from which `fill_triangular` makes the matrices `x`."""
    return FillTriangular(upper).inverse(x)
