"""Distributions of `loc + scale * z`, each described by its standard variable `z`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import tenfold as tf
from tenfold.probability import _seeds, _special
from tenfold.probability._parameters import POSITIVE, Parameter
from tenfold.probability._shapes import Sizes
from tenfold.probability._special import HALF_LOG_TWO_PI
from tenfold.probability.distributions._family import Family
from tenfold.probability.distributions._kl import RegisterKL


class LocationScale(Family):
    """The methods named `_standard_...` describe `z`. Unless they say otherwise, it is symmetric about 0."""

    loc = Parameter()
    scale = Parameter(POSITIVE)
    _standard_mean = 0.0
    _standard_stddev: float
    _standard_entropy: float

    def __init__(
        self, loc: Any, scale: Any, validate_args: bool = False, allow_nan_stats: bool = True, name: str | None = None
    ) -> None:
        name = name or type(self).__name__
        super().__init__(loc=loc, scale=scale, validate_args=validate_args, allow_nan_stats=allow_nan_stats, name=name)

    def _standard_log_prob(self, z: tf.Tensor) -> tf.Tensor:
        raise NotImplementedError

    def _standard_cdf(self, z: tf.Tensor) -> tf.Tensor:
        return tf.exp(self._standard_log_cdf(z))

    def _standard_log_cdf(self, z: tf.Tensor) -> tf.Tensor:
        return tf.math.log(self._standard_cdf(z))

    def _standard_quantile(self, p: tf.Tensor) -> tf.Tensor:
        raise NotImplementedError

    def _standard_sample(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        tiny = float(_special.limits(self._real).tiny)
        return self._standard_quantile(_seeds.uniform(sizes, self._real, seed, tiny))

    def _standardized(self, x: tf.Tensor) -> tf.Tensor:
        loc, scale = self._values()
        return (x - loc) / scale

    def _sample(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        loc, scale = self._values()
        return self._standard_sample(self._whole(sizes), seed) * scale + loc

    def _log_prob(self, x: tf.Tensor) -> tf.Tensor:
        loc, scale = self._values()
        return self._standard_log_prob((x - loc) / scale) - tf.math.log(scale)

    def _cdf(self, x: tf.Tensor) -> tf.Tensor:
        return self._standard_cdf(self._standardized(x))

    def _log_cdf(self, x: tf.Tensor) -> tf.Tensor:
        return self._standard_log_cdf(self._standardized(x))

    def _survival_function(self, x: tf.Tensor) -> tf.Tensor:
        return self._standard_cdf(-self._standardized(x))

    def _log_survival_function(self, x: tf.Tensor) -> tf.Tensor:
        return self._standard_log_cdf(-self._standardized(x))

    def _quantile(self, p: tf.Tensor) -> tf.Tensor:
        loc, scale = self._values()
        return self._standard_quantile(p) * scale + loc

    def _entropy(self) -> tf.Tensor:
        return tf.math.log(self._values()[1]) + self._standard_entropy

    def _mean(self) -> tf.Tensor:
        loc, scale = self._values()
        return loc + scale * self._standard_mean if self._standard_mean else loc

    def _mode(self) -> tf.Tensor:
        return self._values()[0]

    def _stddev(self) -> tf.Tensor:
        return self._values()[1] * self._standard_stddev


class Normal(LocationScale):
    """The normal distribution with mean `loc` and standard deviation `scale`."""

    _standard_stddev = 1.0
    _standard_entropy = 0.5 + HALF_LOG_TWO_PI

    def _standard_sample(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        return _seeds.normal(sizes, self._real, seed)

    def _standard_log_prob(self, z: tf.Tensor) -> tf.Tensor:
        return -0.5 * tf.square(z) - HALF_LOG_TWO_PI

    def _standard_cdf(self, z: tf.Tensor) -> tf.Tensor:
        return _special.ndtr(z)

    def _standard_log_cdf(self, z: tf.Tensor) -> tf.Tensor:
        return _special.log_ndtr(z)

    def _standard_quantile(self, p: tf.Tensor) -> tf.Tensor:
        return tf.math.ndtri(p)


class Cauchy(LocationScale):
    """The Cauchy distribution with median `loc` and half width `scale`. It has no moments."""

    _standard_entropy = math.log(4 * math.pi)

    def _standard_log_prob(self, z: tf.Tensor) -> tf.Tensor:
        return -tf.math.log1p(tf.square(z)) - math.log(math.pi)

    def _standard_cdf(self, z: tf.Tensor) -> tf.Tensor:
        return tf.atan2(self._number(1), -z) / math.pi

    def _standard_quantile(self, p: tf.Tensor) -> tf.Tensor:
        # The cotangent of the smaller tail keeps the precision that `p - 0.5` would lose.
        is_lower = p < 0.5
        angle = math.pi * tf.where(is_lower, p, 1 - p)
        return tf.where(is_lower, -tf.cos(angle), tf.cos(angle)) / tf.sin(angle)

    def _mean(self) -> tf.Tensor:
        return self._undefined("mean")

    def _stddev(self) -> tf.Tensor:
        return self._undefined("standard deviation")


class Laplace(LocationScale):
    """The distribution whose density falls as `exp(-abs(x - loc) / scale)`."""

    _standard_stddev = math.sqrt(2)
    _standard_entropy = 1 + math.log(2)

    def _standard_log_prob(self, z: tf.Tensor) -> tf.Tensor:
        return -tf.abs(z) - math.log(2)

    def _standard_log_cdf(self, z: tf.Tensor) -> tf.Tensor:
        return tf.where(z < 0, z - math.log(2), tf.math.log1p(-0.5 * tf.exp(-tf.maximum(z, 0))))

    def _standard_quantile(self, p: tf.Tensor) -> tf.Tensor:
        is_lower = p < 0.5
        log_tail = tf.math.log(2 * tf.where(is_lower, p, 1 - p))
        return tf.where(is_lower, log_tail, -log_tail)


class Logistic(LocationScale):
    """The distribution whose CDF is `sigmoid((x - loc) / scale)`."""

    _standard_stddev = math.pi / math.sqrt(3)
    _standard_entropy = 2.0

    def _standard_log_prob(self, z: tf.Tensor) -> tf.Tensor:
        return tf.math.log_sigmoid(z) + tf.math.log_sigmoid(-z)

    def _standard_log_cdf(self, z: tf.Tensor) -> tf.Tensor:
        return tf.math.log_sigmoid(z)

    def _standard_quantile(self, p: tf.Tensor) -> tf.Tensor:
        return tf.math.log(p) - tf.math.log1p(-p)


class Gumbel(LocationScale):
    """The distribution of maxima, whose CDF is `exp(-exp(-(x - loc) / scale))`."""

    _standard_mean = np.euler_gamma
    _standard_stddev = math.pi / math.sqrt(6)
    _standard_entropy = 1 + np.euler_gamma

    def _standard_log_prob(self, z: tf.Tensor) -> tf.Tensor:
        return -z - tf.exp(-z)

    def _standard_log_cdf(self, z: tf.Tensor) -> tf.Tensor:
        return -tf.exp(-z)

    def _standard_quantile(self, p: tf.Tensor) -> tf.Tensor:
        return -tf.math.log(-tf.math.log(p))

    def _survival_function(self, x: tf.Tensor) -> tf.Tensor:
        return -tf.math.expm1(self._log_cdf(x))

    def _log_survival_function(self, x: tf.Tensor) -> tf.Tensor:
        return _special.log1mexp(self._log_cdf(x))


def normal_kl(gap: tf.Tensor, scale_a: tf.Tensor, scale_b: tf.Tensor) -> tf.Tensor:
    """Between normal distributions whose means differ by `gap`."""
    log_ratio = tf.math.log(scale_a) - tf.math.log(scale_b)
    return 0.5 * (tf.square(gap / scale_b) + tf.math.expm1(2 * log_ratio)) - log_ratio


@RegisterKL(Normal, Normal)
def _kl_normal(a: Normal, b: Normal, name: str | None = None) -> tf.Tensor:
    (loc_a, scale_a), (loc_b, scale_b) = a._values(), b._values()
    return normal_kl(loc_a - loc_b, scale_a, scale_b)


@RegisterKL(Cauchy, Cauchy)
def _kl_cauchy(a: Cauchy, b: Cauchy, name: str | None = None) -> tf.Tensor:
    (loc_a, scale_a), (loc_b, scale_b) = a._values(), b._values()
    return tf.math.log1p((tf.square(scale_a - scale_b) + tf.square(loc_a - loc_b)) / (4 * scale_a * scale_b))


@RegisterKL(Laplace, Laplace)
def _kl_laplace(a: Laplace, b: Laplace, name: str | None = None) -> tf.Tensor:
    (loc_a, scale_a), (loc_b, scale_b) = a._values(), b._values()
    gap, ratio = tf.abs(loc_a - loc_b), scale_a / scale_b
    return gap / scale_b + ratio * tf.exp(-gap / scale_a) - tf.math.log(ratio) - 1


@RegisterKL(Gumbel, Gumbel)
def _kl_gumbel(a: Gumbel, b: Gumbel, name: str | None = None) -> tf.Tensor:
    (loc_a, scale_a), (loc_b, scale_b) = a._values(), b._values()
    gap, ratio = (loc_a - loc_b) / scale_b, scale_a / scale_b
    return gap + np.euler_gamma * (ratio - 1) - tf.math.log(ratio) + tf.math.expm1(tf.math.lgamma(ratio + 1) - gap)
