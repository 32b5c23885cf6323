"""Special functions that keep their precision, and finite gradients, in the tails."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import tenfold as tf
from tenfold.probability import _shapes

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


def beta_log_density(a: tf.Tensor, b: tf.Tensor, x: tf.Tensor) -> tf.Tensor:
    return tf.math.xlogy(a - 1, x) + tf.math.xlog1py(b - 1, -x) - lbeta(a, b)


def precisely(formula: Callable[..., tf.Tensor], *values: tf.Tensor) -> tf.Tensor:
    """`formula` worked out in float64, for one whose large terms cancel."""
    return tf.cast(formula(*[tf.cast(value, tf.float64) for value in values]), values[0].dtype)


def weighted(weight: tf.Tensor, log_prob: tf.Tensor) -> tf.Tensor:
    """`weight * log_prob`, in which an impossible outcome of no weight counts as 0."""
    return weight * tf.where(tf.math.is_inf(log_prob) & tf.equal(weight, 0), 0, log_prob)


def betainc(a: tf.Tensor, b: tf.Tensor, x: tf.Tensor) -> tf.Tensor:
    """As `tf.math.betainc`, with broadcasting and with gradients for `a` and `b`."""
    sizes = _shapes.broadcast(*[_shapes.sizes_of(each) for each in (a, b, x)])
    return precisely(_betainc, *[_shapes.spread(each, sizes) for each in (a, b, x)])


@tf.custom_gradient
def _betainc(a: tf.Tensor, b: tf.Tensor, x: tf.Tensor) -> Any:
    def gradient(upstream: tf.Tensor) -> Any:
        # There is no closed form. In float64, central differences are good to about nine digits.
        step_a, step_b = 1e-5 * tf.minimum(a, tf.sqrt(a)), 1e-5 * tf.minimum(b, tf.sqrt(b))
        by_a = (tf.math.betainc(a + step_a, b, x) - tf.math.betainc(a - step_a, b, x)) / (2 * step_a)
        by_b = (tf.math.betainc(a, b + step_b, x) - tf.math.betainc(a, b - step_b, x)) / (2 * step_b)
        density = tf.exp(beta_log_density(a, b, x))
        return upstream * by_a, upstream * by_b, tf.math.multiply_no_nan(density, upstream)

    return tf.math.betainc(a, b, x), gradient


def igammainv(a: tf.Tensor, p: tf.Tensor) -> tf.Tensor:
    """The `x` for which `tf.math.igamma(a, x)` is `p`."""

    def wide(a: tf.Tensor, p: tf.Tensor) -> tf.Tensor:
        t = _root(p, [a], lambda t, a: tf.math.igamma(a, tf.exp(t)), lambda t: a * t - tf.exp(t) - tf.math.lgamma(a))
        return _at_ends(p, tf.exp(t), math.inf)

    return precisely(wide, a, p)


def betaincinv(a: tf.Tensor, b: tf.Tensor, p: tf.Tensor) -> tf.Tensor:
    """The `x` for which `betainc(a, b, x)` is `p`."""

    def wide(a: tf.Tensor, b: tf.Tensor, p: tf.Tensor) -> tf.Tensor:
        def log_slope(t: tf.Tensor) -> tf.Tensor:
            return a * tf.math.log_sigmoid(t) + b * tf.math.log_sigmoid(-t) - lbeta(a, b)

        return _at_ends(p, tf.sigmoid(_root(p, [a, b], lambda t, a, b: betainc(a, b, tf.sigmoid(t)), log_slope)), 1)

    return precisely(wide, a, b, p)


def _at_ends(p: tf.Tensor, inside: tf.Tensor, top: float) -> tf.Tensor:
    ends = tf.where(tf.equal(p, 0), p * 0, tf.where(tf.equal(p, 1), tf.constant(top, p.dtype), math.nan))
    return tf.where((p > 0) & (p < 1), inside, ends)


def _root(p: tf.Tensor, parameters: list[tf.Tensor], rising: Any, log_slope: Any) -> tf.Tensor:
    """The `t` at which `rising(t, *parameters)` is `p`, found by bisection, with the implicit function's gradient."""
    target, *fixed = [tf.stop_gradient(each) for each in (p, *parameters)]
    sizes = _shapes.broadcast(*[_shapes.sizes_of(each) for each in (p, *parameters)])

    def halve(t: tf.Tensor, step: tf.Tensor) -> Any:
        return t + tf.where(rising(t, *fixed) < target, step, -step), step / 2

    start = tf.zeros(_shapes.as_tensor(sizes), p.dtype), tf.constant(350.0, p.dtype)
    t, _ = tf.while_loop(lambda t, step: True, halve, start, maximum_iterations=62)
    t = tf.stop_gradient(t)
    miss = rising(t, *parameters) - p
    return t - tf.math.divide_no_nan(miss - tf.stop_gradient(miss), tf.stop_gradient(tf.exp(log_slope(t))))


def one_hot_covariance(probs: tf.Tensor) -> tf.Tensor:
    return tf.linalg.diag(probs) - probs[..., :, None] * probs[..., None, :]


def solve_triangular(triangle: tf.Tensor, x: tf.Tensor, adjoint: bool = False) -> tf.Tensor:
    """Solves for each vector in `x`. Vectors that share a matrix are solved together, as its columns."""
    batch, sizes = _shapes.sizes_of(triangle)[:-2], _shapes.sizes_of(x)
    leading, rest = _shapes.split(sizes, len(batch) + 1)
    if not leading:
        return tf.linalg.triangular_solve(triangle, x[..., None], adjoint=adjoint)[..., 0]
    columns = _shapes.move_axes(_shapes.reshaped(x, (_shapes.count(leading), *rest)), 0, 1, len(rest))
    solved = _shapes.move_axes(tf.linalg.triangular_solve(triangle, columns, adjoint=adjoint), len(rest), 1, 0)
    return _shapes.reshaped(solved, leading + _shapes.sizes_of(solved)[1:])
