"""Learning rates that fall with the global step. Eagerly each gives a function, so that an optimiser sees it change."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import tenfold as tf
from tenfold._src.v1.spelling.signatures import with_signature


def _deferred(rate: Callable[[], Any], name: str) -> Any:
    return rate if tf.executing_eagerly() else tf.identity(rate(), name)


def _decay(parameters: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """The formula gets its numbers as tensors of the learning rate's dtype."""

    def declare(formula: Callable[..., Any]) -> Callable[..., Any]:
        def rate_now(learning_rate: Any, given: dict[str, Any]) -> Any:
            rate = tf.convert_to_tensor(learning_rate)
            numbers = {key: each if isinstance(each, bool) else _as(rate.dtype, each) for key, each in given.items()}
            return formula(rate, numbers.pop("global_step"), **numbers)

        def decay(learning_rate: Any, name: str | None = None, **given: Any) -> Any:
            if given["global_step"] is None:
                raise ValueError(f"`{formula.__name__}` needs a `global_step`.")
            default = formula.__name__.title().replace("_", "")
            return _deferred(functools.partial(rate_now, learning_rate, given), name or default)

        written = f"learning_rate global_step {parameters} name=None"
        return with_signature(decay, formula.__name__, written, formula.__doc__)

    return declare


def _as(dtype: Any, value: Any) -> Any:
    return tf.cast(value if tf.is_tensor(value) else tf.constant(value, tf.float64), dtype)


def _periods(step: Any, decay_steps: Any, staircase: bool) -> Any:
    return tf.floor(step / decay_steps) if staircase else step / decay_steps


@_decay("decay_steps decay_rate staircase=False")
def exponential_decay(rate: Any, step: Any, decay_steps: Any, decay_rate: Any, staircase: bool) -> Any:
    """The learning rate times `decay_rate ** (global_step / decay_steps)`."""
    return rate * decay_rate ** _periods(step, decay_steps, staircase)


@_decay("decay_steps decay_rate staircase=False")
def natural_exp_decay(rate: Any, step: Any, decay_steps: Any, decay_rate: Any, staircase: bool) -> Any:
    """The learning rate times `exp(-decay_rate * global_step / decay_steps)`."""
    return rate * tf.exp(-decay_rate * _periods(step, decay_steps, staircase))


@_decay("decay_steps decay_rate staircase=False")
def inverse_time_decay(rate: Any, step: Any, decay_steps: Any, decay_rate: Any, staircase: bool) -> Any:
    """The learning rate over `1 + decay_rate * global_step / decay_steps`."""
    return rate / (1 + decay_rate * _periods(step, decay_steps, staircase))


@_decay("decay_steps end_learning_rate=0.0001 power=1.0 cycle=False")
def polynomial_decay(rate: Any, step: Any, decay_steps: Any, end_learning_rate: Any, power: Any, cycle: bool) -> Any:
    """Falls to `end_learning_rate` in `decay_steps`. With `cycle`, that number grows whenever it is passed."""
    length = decay_steps * tf.maximum(tf.math.ceil(step / decay_steps), 1) if cycle else decay_steps
    return (rate - end_learning_rate) * (1 - tf.minimum(step, length) / length) ** power + end_learning_rate


def _wave(turns: Any) -> Any:
    return (1 + tf.cos(2 * math.pi * turns)) / 2


@_decay("decay_steps alpha=0.0")
def cosine_decay(rate: Any, step: Any, decay_steps: Any, alpha: Any) -> Any:
    """Falls along half a cosine wave, to `alpha` of the learning rate."""
    return rate * ((1 - alpha) * _wave(tf.minimum(step, decay_steps) / decay_steps / 2) + alpha)


@_decay("first_decay_steps t_mul=2.0 m_mul=1.0 alpha=0.0")
def cosine_decay_restarts(rate: Any, step: Any, first_decay_steps: Any, t_mul: Any, m_mul: Any, alpha: Any) -> Any:
    """Cosine decays, each `t_mul` times as long and `m_mul` times as high as the one before."""
    done, is_even = step / first_decay_steps, tf.equal(t_mul, 1)
    growth = tf.where(is_even, tf.constant(2, rate.dtype), t_mul)
    restarts = tf.floor(tf.where(is_even, done, tf.math.log(1 - done * (1 - growth)) / tf.math.log(growth)))
    part = tf.where(is_even, done - restarts, (done - (1 - growth**restarts) / (1 - growth)) / growth**restarts)
    return rate * ((1 - alpha) * m_mul**restarts * _wave(part / 2) + alpha)


def _linear_cosine(rate: Any, step: Any, decay_steps: Any, num_periods: Any, alpha: Any, beta: Any) -> Any:
    done = tf.minimum(step, decay_steps) / decay_steps
    return rate * ((alpha + 1 - done) * _wave(num_periods * done) + beta)


@_decay("decay_steps num_periods=0.5 alpha=0.0 beta=0.001")
def linear_cosine_decay(rate: Any, step: Any, **numbers: Any) -> Any:
    """A cosine wave whose height falls linearly."""
    return _linear_cosine(rate, step, **numbers)


@_decay("decay_steps initial_variance=1.0 variance_decay=0.55 num_periods=0.5 alpha=0.0 beta=0.001")
def noisy_linear_cosine_decay(
    rate: Any, step: Any, initial_variance: Any, variance_decay: Any, alpha: Any, **numbers: Any
) -> Any:
    """`linear_cosine_decay`, with normal noise of a falling variance in the wave's height."""
    variance = initial_variance / (1 + tf.minimum(step, numbers["decay_steps"])) ** variance_decay
    noise = tf.random.normal([], stddev=tf.sqrt(variance), dtype=rate.dtype)
    return _linear_cosine(rate, step, alpha=alpha + noise, **numbers)


def piecewise_constant(x: Any, boundaries: Sequence[Any], values: Sequence[Any], name: str | None = None) -> Any:
    """`values[i]`, where `i` is the number of `boundaries` that the step `x` exceeds."""
    if len(values) != len(boundaries) + 1:
        raise ValueError(f"{len(boundaries)} boundaries need one more value than that, but there are {len(values)}.")

    def rate() -> Any:
        step = tf.convert_to_tensor(x)
        passed = step > tf.stack([tf.cast(each, step.dtype) for each in boundaries])
        return tf.gather(tf.stack(list(values)), tf.math.count_nonzero(passed))

    return _deferred(rate, name or "PiecewiseConstant")
