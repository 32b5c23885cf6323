"""Special functions that keep their precision, and finite gradients, in the tails."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import tenfold as tf

HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)


def limits(dtype: Any) -> Any:
    return np.finfo(np.float32 if dtype == tf.bfloat16 else dtype.as_numpy_dtype)


def ndtr(x: tf.Tensor) -> tf.Tensor:
    """The standard normal CDF."""
    return 0.5 * tf.math.erfc(x * -math.sqrt(0.5))


def log_ndtr(x: tf.Tensor) -> tf.Tensor:
    edge = -30.0 if x.dtype == tf.float64 else -10.0
    is_far = x < edge
    far, near = tf.where(is_far, x, edge), tf.where(is_far, edge, x)
    r = 1 / tf.square(far)
    series = r * (-1 + r * (3 + r * (-15 + r * (105 - 945 * r))))
    asymptote = -0.5 * tf.square(far) - tf.math.log(-far) - HALF_LOG_TWO_PI + tf.math.log1p(series)
    is_upper = near > 0
    tail = ndtr(tf.where(is_upper, -near, near))
    return tf.where(
        is_far, asymptote, tf.where(is_upper, tf.math.log1p(-tail), tf.math.log(tf.where(is_upper, 1, tail)))
    )


def log1mexp(x: tf.Tensor) -> tf.Tensor:
    """`log(1 - exp(x))`, for `x` that is not positive."""
    is_near = x > -math.log(2)
    return tf.where(is_near, tf.math.log(-tf.math.expm1(x)), tf.math.log1p(-tf.exp(tf.where(is_near, -1, x))))


def softplus_inverse(y: tf.Tensor) -> tf.Tensor:
    return y + tf.math.log(-tf.math.expm1(-y))


def lbeta(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    return precisely(lambda a, b: tf.math.lgamma(a) + tf.math.lgamma(b) - tf.math.lgamma(a + b), a, b)


def precisely(formula: Callable[..., tf.Tensor], *values: tf.Tensor) -> tf.Tensor:
    """`formula` worked out in float64, for one whose large terms cancel."""
    return tf.cast(formula(*[tf.cast(value, tf.float64) for value in values]), values[0].dtype)


def weighted(weight: tf.Tensor, log_prob: tf.Tensor) -> tf.Tensor:
    """`weight * log_prob`, in which an impossible outcome of no weight counts as 0."""
    return weight * tf.where(tf.math.is_inf(log_prob) & tf.equal(weight, 0), 0, log_prob)
