"""Csiszar functions `f`, whose divergence is the mean of `f(p / q)` under `q`. Each takes `logu = log(p / q)`.

A `self_normalized` one has a slope of zero at `u = 1`, and so is never negative even if `p` is not normalised.
"""

from __future__ import annotations

from typing import Any

import tenfold as tf


def amari_alpha(logu: Any, alpha: float = 1.0, self_normalized: bool = False, name: str | None = None) -> tf.Tensor:
    """`(u**alpha - 1) / (alpha * (alpha - 1))`, with `kl_reverse` at `alpha=0` and `kl_forward` at 1."""
    logu = tf.convert_to_tensor(logu)
    if alpha == 0:
        value, slope = -logu, -1.0
    elif alpha == 1:
        value, slope = tf.exp(logu) * logu, 1.0
    else:
        value, slope = tf.math.expm1(alpha * logu) / (alpha * (alpha - 1)), 1 / (alpha - 1)
    return value - slope * tf.math.expm1(logu) if self_normalized else value


def kl_reverse(logu: Any, self_normalized: bool = False, name: str | None = None) -> tf.Tensor:
    """`-log(u)`, which gives `KL(q, p)`: the negative of the evidence lower bound."""
    return amari_alpha(logu, 0, self_normalized)


def kl_forward(logu: Any, self_normalized: bool = False, name: str | None = None) -> tf.Tensor:
    """`u * log(u)`, which gives `KL(p, q)`."""
    return amari_alpha(logu, 1, self_normalized)


def jeffreys(logu: Any, name: str | None = None) -> tf.Tensor:
    """The mean of `kl_forward` and `kl_reverse`."""
    return 0.5 * tf.math.expm1(logu) * logu


def pearson(logu: Any, name: str | None = None) -> tf.Tensor:
    """`(u - 1)**2`."""
    return tf.square(tf.math.expm1(logu))


def squared_hellinger(logu: Any, name: str | None = None) -> tf.Tensor:
    """`(sqrt(u) - 1)**2`."""
    return pearson(0.5 * tf.convert_to_tensor(logu))


def total_variation(logu: Any, name: str | None = None) -> tf.Tensor:
    """`abs(u - 1) / 2`."""
    return 0.5 * tf.abs(tf.math.expm1(logu))
