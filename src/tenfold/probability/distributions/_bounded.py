"""Continuous distributions on an interval, and the one that has a single value."""

from __future__ import annotations

import math
from typing import Any

import tenfold as tf
from tenfold.probability import _seeds, _shapes, _special, bijectors
from tenfold.probability._parameters import NON_NEGATIVE, POSITIVE, Parameter, arguments, require
from tenfold.probability._shapes import Sizes
from tenfold.probability._special import HALF_LOG_TWO_PI
from tenfold.probability.distributions._distribution import Distribution
from tenfold.probability.distributions._family import Family
from tenfold.probability.distributions._kl import RegisterKL

log = tf.math.log


class Interval(Family):
    """A distribution whose last two parameters are `low` and `high`."""

    low: Any
    high: Any

    def _check_together(self, *values: Any) -> None:
        require(values[-2] < values[-1], f"`low` of {type(self).__name__} must be less than `high`.")

    def _sample_control_dependencies(self, x: tf.Tensor) -> None:
        require((x >= self.low) & (x <= self.high), f"A sample of {type(self).__name__} must be between its bounds.")

    def _default_event_space_bijector(self) -> Any:
        return bijectors.Sigmoid(self.low, self.high)


class Uniform(Interval):
    """All numbers from `low` to `high` are equally likely."""

    low = Parameter()
    high = Parameter()

    def __init__(
        self,
        low: Any = 0.0,
        high: Any = 1.0,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Uniform",
    ) -> None:
        super().__init__(**arguments(locals()))

    def range(self, name: str = "range") -> tf.Tensor:
        low, high = self._values()
        return high - low

    def _sample(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        low, high = self._values()
        return low + (high - low) * _seeds.uniform(self._whole(sizes), self._real, seed)

    def _log_prob(self, x: tf.Tensor) -> tf.Tensor:
        low, high = self._values()
        return tf.where(tf.math.is_nan(x), x, self._zero_outside((x >= low) & (x <= high), -log(high - low)))

    def _cdf(self, x: tf.Tensor) -> tf.Tensor:
        low, high = self._values()
        return tf.clip_by_value((x - low) / (high - low), 0, 1)

    def _quantile(self, p: tf.Tensor) -> tf.Tensor:
        low, high = self._values()
        return (1 - p) * low + p * high

    def _entropy(self) -> tf.Tensor:
        return log(self.range())

    def _mean(self) -> tf.Tensor:
        return self._quantile(self._number(0.5))

    def _stddev(self) -> tf.Tensor:
        return self.range() / math.sqrt(12)


def _log_normal_mass(low: tf.Tensor, high: tf.Tensor) -> tf.Tensor:
    """The log of the standard normal probability of an interval, from whichever tail is the smaller."""
    flips = low > -high
    low, high = tf.where(flips, -high, low), tf.where(flips, -low, high)
    top = _special.log_ndtr(high)
    return top + _special.log1mexp(_special.log_ndtr(low) - top)


# A bound this many standard deviations away is as good as infinite, and keeps gradients finite.
_FAR = 1e15


def _standardized(x: tf.Tensor, loc: tf.Tensor, scale: tf.Tensor) -> tf.Tensor:
    is_infinite = tf.math.is_inf(x)
    return tf.where(is_infinite, tf.sign(x) * _FAR, (tf.where(is_infinite, 0, x) - loc) / scale)


class TruncatedNormal(Interval):
    """A normal variable of mean `loc` and standard deviation `scale`, given that it is between `low` and `high`."""

    loc = Parameter()
    scale = Parameter(POSITIVE)
    low = Parameter()
    high = Parameter()

    def __init__(
        self,
        loc: Any,
        scale: Any,
        low: Any,
        high: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "TruncatedNormal",
    ) -> None:
        super().__init__(**arguments(locals()))

    def _wide(self) -> list[tf.Tensor]:
        """In float64: `loc`, `scale`, the standardised bounds, and the log of the mass between them."""
        loc, scale, low, high = [tf.cast(value, tf.float64) for value in self._values()]
        a, b = _standardized(low, loc, scale), _standardized(high, loc, scale)
        return [loc, scale, a, b, _log_normal_mass(a, b)]

    def _sample(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        whole, seed = _shapes.as_tensor(self._whole(sizes)), _seeds.sanitize_seed(seed)
        loc, scale, low, high = self._values()
        # The op's gradients for a mean and a standard deviation ignore that the bounds stay where they are.
        a, b = _standardized(low, loc, scale), _standardized(high, loc, scale)
        z = tf.random.stateless_parameterized_truncated_normal(whole, seed, 0.0, 1.0, a, b)
        return tf.minimum(tf.maximum(loc + scale * z, low), high)

    def _log_prob(self, x: tf.Tensor) -> tf.Tensor:
        loc, scale, _, _, log_mass = self._wide()
        log_prob = -0.5 * tf.square((tf.cast(x, tf.float64) - loc) / scale) - (HALF_LOG_TWO_PI + log(scale) + log_mass)
        return self._zero_outside(~((x < self.low) | (x > self.high)), tf.cast(log_prob, self._real))

    def _log_tail(self, x: tf.Tensor, is_upper: bool) -> tf.Tensor:
        loc, scale, a, b, log_mass = self._wide()
        z = tf.minimum(tf.maximum(_standardized(tf.cast(x, tf.float64), loc, scale), a), b)
        return tf.cast((_log_normal_mass(z, b) if is_upper else _log_normal_mass(a, z)) - log_mass, self._real)

    def _log_cdf(self, x: tf.Tensor) -> tf.Tensor:
        return self._log_tail(x, is_upper=False)

    def _log_survival_function(self, x: tf.Tensor) -> tf.Tensor:
        return self._log_tail(x, is_upper=True)

    def _quantile(self, p: tf.Tensor) -> tf.Tensor:
        loc, scale, a, b, _ = self._wide()
        sign, p = tf.where(a > -b, -tf.ones_like(a), 1), tf.cast(p, tf.float64)
        z = sign * tf.math.ndtri((1 - p) * _special.ndtr(sign * a) + p * _special.ndtr(sign * b))
        return tf.minimum(tf.maximum(tf.cast(loc + scale * z, self._real), self.low), self.high)

    def _moments(self) -> list[tf.Tensor]:
        """`loc`, `scale`, the log mass, and the first two moments of the standardised variable."""
        loc, scale, a, b, log_mass = self._wide()
        at_a, at_b = [tf.exp(-0.5 * tf.square(z) - HALF_LOG_TWO_PI - log_mass) for z in (a, b)]
        return [loc, scale, log_mass, at_a - at_b, 1 + a * at_a - b * at_b]

    def _entropy(self) -> tf.Tensor:
        _, scale, log_mass, _, second = self._moments()
        return tf.cast(HALF_LOG_TWO_PI + log(scale) + log_mass + 0.5 * second, self._real)

    def _mean(self) -> tf.Tensor:
        loc, scale, _, first, _ = self._moments()
        return tf.cast(loc + scale * first, self._real)

    def _mode(self) -> tf.Tensor:
        loc, _, low, high = self._values()
        return tf.minimum(tf.maximum(loc, low), high)

    def _variance(self) -> tf.Tensor:
        _, scale, _, first, second = self._moments()
        return tf.cast(tf.square(scale) * (second - tf.square(first)), self._real)


class Deterministic(Family):
    """Always `loc`. A value counts as that if it is within `atol + rtol * abs(loc)`."""

    loc = Parameter()
    atol = Parameter(NON_NEGATIVE)
    rtol = Parameter(NON_NEGATIVE)

    def __init__(
        self,
        loc: Any,
        atol: Any = None,
        rtol: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Deterministic",
    ) -> None:
        super().__init__(**arguments(locals()))

    def _takes_any_dtype(self) -> bool:
        return True

    def _slack(self) -> Any:
        loc, atol, rtol = self._values()
        relative = self._number(0) if rtol is None else rtol * tf.abs(loc)
        return relative if atol is None else atol + relative

    def _as_probability(self, truth: tf.Tensor) -> tf.Tensor:
        return tf.cast(truth, self._real if self._real.is_floating else tf.float32)

    def _sample(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        return _shapes.spread(self.loc, self._whole(sizes))

    def _prob(self, x: tf.Tensor) -> tf.Tensor:
        return self._as_probability(tf.abs(x - self.loc) <= self._slack())

    def _cdf(self, x: tf.Tensor) -> tf.Tensor:
        return self._as_probability(x >= self.loc - self._slack())

    def _entropy(self) -> tf.Tensor:
        return self._number(0)

    def _mean(self) -> tf.Tensor:
        return self.loc

    def _mode(self) -> tf.Tensor:
        return self.loc

    def _variance(self) -> tf.Tensor:
        return self._number(0)

    def _default_event_space_bijector(self) -> Any:
        return None


@RegisterKL(Uniform, Uniform)
def _kl_uniform(a: Uniform, b: Uniform, name: str | None = None) -> tf.Tensor:
    (low_a, high_a), (low_b, high_b) = a._values(), b._values()
    return tf.where((low_b <= low_a) & (high_a <= high_b), log(high_b - low_b) - log(high_a - low_a), math.inf)


@RegisterKL(Deterministic, Distribution)
def _kl_deterministic(a: Deterministic, b: Distribution, name: str | None = None) -> tf.Tensor:
    return -b.log_prob(a.loc)
