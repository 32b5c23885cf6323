"""Continuous distributions that are bounded below."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import tenfold as tf
from tenfold.probability import _seeds, _special, bijectors
from tenfold.probability._parameters import NON_NEGATIVE, POSITIVE, Parameter, arguments, require
from tenfold.probability._shapes import Sizes
from tenfold.probability._special import HALF_LOG_TWO_PI
from tenfold.probability.distributions._family import Family
from tenfold.probability.distributions._kl import RegisterKL
from tenfold.probability.distributions._location_scale import Normal, normal_kl

log = tf.math.log


class HalfNormal(Family):
    """The absolute value of a normal variable of mean 0 and standard deviation `scale`."""

    _support = NON_NEGATIVE
    scale = Parameter(POSITIVE)

    def __init__(
        self, scale: Any, validate_args: bool = False, allow_nan_stats: bool = True, name: str = "HalfNormal"
    ) -> None:
        super().__init__(**arguments(locals()))

    def _sample(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        return tf.abs(_seeds.normal(self._whole(sizes), self._real, seed)) * self._values()[0]

    def _log_prob(self, x: tf.Tensor) -> tf.Tensor:
        (scale,) = self._values()
        return self._zero_outside(~(x < 0), -0.5 * tf.square(x / scale) - log(scale * math.sqrt(math.pi / 2)))

    def _cdf(self, x: tf.Tensor) -> tf.Tensor:
        return tf.math.erf(tf.maximum(x, 0) / (self._values()[0] * math.sqrt(2)))

    def _log_survival_function(self, x: tf.Tensor) -> tf.Tensor:
        return _special.log_ndtr(-tf.maximum(x, 0) / self._values()[0]) + math.log(2)

    def _quantile(self, p: tf.Tensor) -> tf.Tensor:
        return math.sqrt(2) * self._values()[0] * tf.math.erfinv(p)

    def _entropy(self) -> tf.Tensor:
        return log(self._values()[0]) + 0.5 * math.log(math.pi * math.e / 2)

    def _mean(self) -> tf.Tensor:
        return self._values()[0] * math.sqrt(2 / math.pi)

    def _mode(self) -> tf.Tensor:
        return self._number(0)

    def _stddev(self) -> tf.Tensor:
        return self._values()[0] * math.sqrt(1 - 2 / math.pi)


class HalfCauchy(Family):
    """The half of a Cauchy distribution that lies above its median `loc`."""

    loc = Parameter()
    scale = Parameter(POSITIVE)

    def __init__(
        self, loc: Any, scale: Any, validate_args: bool = False, allow_nan_stats: bool = True, name: str = "HalfCauchy"
    ) -> None:
        super().__init__(**arguments(locals()))

    def _standardized(self, x: tf.Tensor) -> tf.Tensor:
        loc, scale = self._values()
        return tf.maximum((x - loc) / scale, 0)

    def _sample(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        return self._quantile(_seeds.uniform(self._whole(sizes), self._real, seed))

    def _log_prob(self, x: tf.Tensor) -> tf.Tensor:
        loc, scale = self._values()
        return self._zero_outside(~(x < loc), -tf.math.log1p(tf.square((x - loc) / scale)) - log(scale * (math.pi / 2)))

    def _cdf(self, x: tf.Tensor) -> tf.Tensor:
        return tf.atan(self._standardized(x)) * (2 / math.pi)

    def _survival_function(self, x: tf.Tensor) -> tf.Tensor:
        return tf.atan2(self._number(1), self._standardized(x)) * (2 / math.pi)

    def _quantile(self, p: tf.Tensor) -> tf.Tensor:
        loc, scale = self._values()
        return loc + scale * tf.sin(p * (math.pi / 2)) / tf.sin((1 - p) * (math.pi / 2))

    def _entropy(self) -> tf.Tensor:
        return log(2 * math.pi * self._values()[1])

    def _mean(self) -> tf.Tensor:
        return self._undefined("mean")

    def _mode(self) -> tf.Tensor:
        return self.loc

    def _stddev(self) -> tf.Tensor:
        return self._undefined("standard deviation")

    def _sample_control_dependencies(self, x: tf.Tensor) -> None:
        require(x >= self.loc, "A sample of HalfCauchy must be at least `loc`.")

    def _default_event_space_bijector(self) -> Any:
        return bijectors.Chain([bijectors.Shift(self.loc), bijectors.Exp()])


class LogNormal(Family):
    """The exponential of a normal variable of mean `loc` and standard deviation `scale`."""

    _support = NON_NEGATIVE
    loc = Parameter()
    scale = Parameter(POSITIVE)

    def __init__(
        self, loc: Any, scale: Any, validate_args: bool = False, allow_nan_stats: bool = True, name: str = "LogNormal"
    ) -> None:
        super().__init__(**arguments(locals()))

    distribution = property(lambda self: Normal(self.loc, self.scale, self.validate_args))
    bijector = property(lambda self: bijectors.Exp())

    def _standardized(self, x: tf.Tensor) -> tf.Tensor:
        loc, scale = self._values()
        return (log(tf.maximum(x, 0)) - loc) / scale

    def _sample(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        loc, scale = self._values()
        return tf.exp(_seeds.normal(self._whole(sizes), self._real, seed) * scale + loc)

    def _log_prob(self, x: tf.Tensor) -> tf.Tensor:
        (loc, scale), is_inside = self._values(), tf.not_equal(x, 0)
        log_x = log(tf.where(is_inside, x, 1))
        log_prob = -0.5 * tf.square((log_x - loc) / scale) - log_x - (log(scale) + HALF_LOG_TWO_PI)
        return self._zero_outside(is_inside, log_prob)

    def _log_cdf(self, x: tf.Tensor) -> tf.Tensor:
        return _special.log_ndtr(self._standardized(x))

    def _log_survival_function(self, x: tf.Tensor) -> tf.Tensor:
        return _special.log_ndtr(-self._standardized(x))

    def _quantile(self, p: tf.Tensor) -> tf.Tensor:
        loc, scale = self._values()
        return tf.exp(tf.math.ndtri(p) * scale + loc)

    def _entropy(self) -> tf.Tensor:
        loc, scale = self._values()
        return loc + log(scale) + (0.5 + HALF_LOG_TWO_PI)

    def _mean(self) -> tf.Tensor:
        loc, scale = self._values()
        return tf.exp(loc + 0.5 * tf.square(scale))

    def _mode(self) -> tf.Tensor:
        loc, scale = self._values()
        return tf.exp(loc - tf.square(scale))

    def _variance(self) -> tf.Tensor:
        return tf.math.expm1(tf.square(self._values()[1])) * tf.square(self._mean())

    def _default_event_space_bijector(self) -> Any:
        return bijectors.Exp()


class Weibull(Family):
    """The CDF is `1 - exp(-(x / scale) ** concentration)`."""

    _support = NON_NEGATIVE
    concentration = Parameter(POSITIVE)
    scale = Parameter(POSITIVE)

    def __init__(
        self,
        concentration: Any,
        scale: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Weibull",
    ) -> None:
        super().__init__(**arguments(locals()))

    def _sample(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        return self._quantile(_seeds.uniform(self._whole(sizes), self._real, seed))

    def _log_prob(self, x: tf.Tensor) -> tf.Tensor:
        k, scale = self._values()
        return log(k / scale) + tf.math.xlogy(k - 1, x / scale) - (x / scale) ** k

    def _cdf(self, x: tf.Tensor) -> tf.Tensor:
        return -tf.math.expm1(self._log_survival_function(x))

    def _log_survival_function(self, x: tf.Tensor) -> tf.Tensor:
        k, scale = self._values()
        return -((tf.maximum(x, 0) / scale) ** k)

    def _quantile(self, p: tf.Tensor) -> tf.Tensor:
        k, scale = self._values()
        return scale * (-tf.math.log1p(-p)) ** (1 / k)

    def _entropy(self) -> tf.Tensor:
        k, scale = self._values()
        return np.euler_gamma * (1 - 1 / k) + log(scale / k) + 1

    def _mean(self) -> tf.Tensor:
        k, scale = self._values()
        return scale * tf.exp(tf.math.lgamma(1 + 1 / k))

    def _mode(self) -> tf.Tensor:
        k, scale = self._values()
        return scale * tf.maximum(1 - 1 / k, 0) ** (1 / k)

    def _variance(self) -> tf.Tensor:
        k, _ = self._values()
        excess = _special.precisely(lambda k: tf.math.lgamma(1 + 2 / k) - 2 * tf.math.lgamma(1 + 1 / k), k)
        return tf.square(self._mean()) * tf.math.expm1(excess)


@RegisterKL(HalfNormal, HalfNormal)
def _kl_half_normal(a: HalfNormal, b: HalfNormal, name: str | None = None) -> tf.Tensor:
    return normal_kl(a._number(0), a._values()[0], b._values()[0])


@RegisterKL(LogNormal, LogNormal)
def _kl_log_normal(a: LogNormal, b: LogNormal, name: str | None = None) -> tf.Tensor:
    return a.distribution.kl_divergence(b.distribution)


@RegisterKL(Weibull, Weibull)
def _kl_weibull(a: Weibull, b: Weibull, name: str | None = None) -> tf.Tensor:
    (k_a, scale_a), (k_b, scale_b) = a._values(), b._values()
    log_ratio, power = k_b * (log(scale_a) - log(scale_b)), k_b / k_a
    return (power - 1) * np.euler_gamma - log(power) - log_ratio + tf.math.expm1(log_ratio + tf.math.lgamma(power + 1))
