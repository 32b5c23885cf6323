"""The distributions that have a density."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import tenfold as tf
from tenfold._src.v1.distributions.base import Family, RegisterKL, second_seed

_HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)


class _LocationScale(Family):
    """One that is symmetric about `loc`."""

    loc: Any
    scale: Any
    _shaped: tuple[str, ...] = ("loc", "scale")

    def _z(self, x: Any) -> Any:
        return (x - self.loc) / self.scale

    def _mode(self) -> Any:
        return self.loc + self._spread

    _mean = _mode


class Normal(_LocationScale):
    """The normal distribution, by its mean and standard deviation."""

    def __init__(
        self, loc: Any, scale: Any, validate_args: bool = False, allow_nan_stats: bool = True, name: str = "Normal"
    ) -> None:
        self._keep(dict(locals()), "loc", "scale", positive="scale")

    def _sample_n(self, n: Any, seed: Any = None) -> Any:
        return tf.random.normal(self._draws_shape(n), dtype=self.dtype, seed=seed) * self.scale + self.loc

    def _log_prob(self, x: Any) -> Any:
        return -0.5 * tf.square(self._z(x)) - (_HALF_LOG_TWO_PI + tf.math.log(self.scale))

    def _cdf(self, x: Any) -> Any:
        return _normal_cdf(self._z(x))

    def _survival_function(self, x: Any) -> Any:
        return _normal_cdf(-self._z(x))

    def _log_cdf(self, x: Any) -> Any:
        return _log_normal_cdf(self._z(x))

    def _log_survival_function(self, x: Any) -> Any:
        return _log_normal_cdf(-self._z(x))

    def _quantile(self, p: Any) -> Any:
        return tf.math.ndtri(p) * self.scale + self.loc

    def _entropy(self) -> Any:
        return 0.5 + _HALF_LOG_TWO_PI + tf.math.log(self._stddev())

    def _stddev(self) -> Any:
        return self.scale + self._spread


def _normal_cdf(z: Any) -> Any:
    return 0.5 * tf.math.erfc(-z * math.sqrt(0.5))


def _log_normal_cdf(z: Any) -> Any:
    """Far below zero, where the cdf underflows, this takes its asymptotic series."""
    edge = -20.0 if z.dtype == tf.float64 else -10.0
    far = tf.minimum(z, edge)
    r = 1 / tf.square(far)
    tail = -0.5 / r - tf.math.log(-far) - _HALF_LOG_TWO_PI + tf.math.log1p(-r * (1 - 3 * r * (1 - 5 * r)))
    below = tf.math.log(_normal_cdf(tf.clip_by_value(z, edge, 0.0)))
    return tf.where(z > 0, tf.math.log1p(-_normal_cdf(-tf.maximum(z, 0.0))), tf.where(z > edge, below, tail))


class Laplace(_LocationScale):
    """The double exponential distribution."""

    def __init__(
        self, loc: Any, scale: Any, validate_args: bool = False, allow_nan_stats: bool = True, name: str = "Laplace"
    ) -> None:
        self._keep(dict(locals()), "loc", "scale", positive="scale")

    def _sample_n(self, n: Any, seed: Any = None) -> Any:
        least = np.nextafter(*np.array([-1, 0], self.dtype.as_numpy_dtype))
        u = tf.random.uniform(self._draws_shape(n), least, 1.0, self.dtype, seed)
        return self.loc - self.scale * tf.sign(u) * tf.math.log1p(-tf.abs(u))

    def _log_prob(self, x: Any) -> Any:
        return -tf.abs(self._z(x)) - tf.math.log(2 * self.scale)

    def _cdf(self, x: Any) -> Any:
        return 0.5 - 0.5 * tf.sign(z := self._z(x)) * tf.math.expm1(-tf.abs(z))

    def _log_cdf(self, x: Any) -> Any:
        return _log_laplace_cdf(self._z(x))

    def _log_survival_function(self, x: Any) -> Any:
        return _log_laplace_cdf(-self._z(x))

    def _entropy(self) -> Any:
        return 1 + tf.math.log(2 * self.scale + self._spread)

    def _stddev(self) -> Any:
        return math.sqrt(2) * self.scale + self._spread


def _log_laplace_cdf(z: Any) -> Any:
    return tf.where(z < 0, z - math.log(2), tf.math.log1p(-0.5 * tf.exp(-tf.abs(z))))


class StudentT(_LocationScale):
    """Student's distribution with `df` degrees of freedom."""

    df: Any
    _shaped = ("df", "loc", "scale")

    def __init__(
        self,
        df: Any,
        loc: Any,
        scale: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "StudentT",
    ) -> None:
        self._keep(dict(locals()), "df", "loc", "scale", positive="df")

    def _sample_n(self, n: Any, seed: Any = None) -> Any:
        normal = tf.random.normal(self._draws_shape(n), dtype=self.dtype, seed=seed)
        squares = self._gamma_draws(n, 0.5 * self.df, second_seed(seed, "student_t"), 0.5)
        return normal * tf.math.rsqrt(squares / self.df) * self.scale + self.loc

    def _log_normalizer(self) -> Any:
        ratio = tf.math.lgamma(0.5 * self.df) - tf.math.lgamma(0.5 * (self.df + 1))
        return tf.math.log(tf.abs(self.scale)) + 0.5 * tf.math.log(math.pi * self.df) + ratio + self._spread

    def _log_prob(self, x: Any) -> Any:
        return -0.5 * (self.df + 1) * tf.math.log1p(tf.square(self._z(x)) / self.df) - self._log_normalizer()

    def _cdf(self, x: Any) -> Any:
        z = (x - self.loc) / tf.abs(self.scale)
        tail = 0.5 * incomplete_beta(0.5 * self.df, 0.5, self.df / (tf.square(z) + self.df))
        return tf.where(z < 0, tail, 1 - tail)

    def _entropy(self) -> Any:
        half = 0.5 * (self.df + 1)
        return self._log_normalizer() + half * (tf.math.digamma(half) - tf.math.digamma(0.5 * self.df))

    def _mode(self) -> Any:
        return tf.identity(self.loc)

    def _mean(self) -> Any:
        return self._defined(self.df > 1, self.loc, "mean")

    def _variance(self) -> Any:
        finite = tf.square(self.scale) * self.df / tf.where(self.df > 2, self.df - 2, tf.ones_like(self.df))
        return self._defined(self.df > 1, tf.where(self.df > 2, finite, tf.constant(math.inf, self.dtype)), "variance")


def incomplete_beta(a: Any, b: Any, x: Any) -> Any:
    zeros = tf.zeros_like(a + b + x)
    return tf.math.betainc(a + zeros, b + zeros, x + zeros)


class Uniform(Family):
    """The uniform distribution from `low` up to `high`."""

    low: Any
    high: Any
    _shaped = ("low", "high")

    def __init__(
        self,
        low: Any = 0.0,
        high: Any = 1.0,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Uniform",
    ) -> None:
        self._keep(dict(locals()), "low", "high")
        self.low = self._checked(self.low, lambda low: low < self.high, "`low` must be less than `high`")

    def range(self, name: str = "range") -> Any:
        return self.high - self.low

    def _sample_n(self, n: Any, seed: Any = None) -> Any:
        return self.low + self.range() * tf.random.uniform(self._draws_shape(n), dtype=self.dtype, seed=seed)

    def _prob(self, x: Any) -> Any:
        inside = tf.cast((x >= self.low) & (x < self.high), self.dtype)
        return tf.where(tf.math.is_nan(x), x, inside / self.range())

    def _cdf(self, x: Any) -> Any:
        return tf.clip_by_value((x - self.low) / self.range(), 0.0, 1.0)

    def _entropy(self) -> Any:
        return tf.math.log(self.range())

    def _mean(self) -> Any:
        return (self.low + self.high) / 2

    def _stddev(self) -> Any:
        return self.range() / math.sqrt(12)


class Gamma(Family):
    """The gamma distribution, whose mean is `concentration / rate`."""

    concentration: Any
    rate: Any
    _shaped: tuple[str, ...] = ("concentration", "rate")

    def __init__(
        self,
        concentration: Any,
        rate: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Gamma",
    ) -> None:
        self._keep(dict(locals()), "concentration", "rate", positive="concentration rate")

    def _valid(self, x: Any) -> Any:
        return self._checked(x, lambda x: x > 0, "A value must be positive")

    def _sample_n(self, n: Any, seed: Any = None) -> Any:
        return self._gamma_draws(n, self.concentration, seed, self.rate)

    def _log_prob(self, x: Any) -> Any:
        a, x = self.concentration, self._valid(x)
        return tf.math.xlogy(a - 1, x) - self.rate * x - (tf.math.lgamma(a) - a * tf.math.log(self.rate))

    def _cdf(self, x: Any) -> Any:
        return tf.math.igamma(self.concentration, self.rate * self._valid(x))

    def _entropy(self) -> Any:
        a = self.concentration
        return a - tf.math.log(self.rate) + tf.math.lgamma(a) + (1 - a) * tf.math.digamma(a)

    def _mean(self) -> Any:
        return self.concentration / self.rate

    def _variance(self) -> Any:
        return self.concentration / tf.square(self.rate)

    def _mode(self) -> Any:
        return self._defined(self.concentration > 1, (self.concentration - 1) / self.rate, "mode")


class Exponential(Gamma):
    """The exponential distribution, whose mean is `1 / rate`."""

    _shaped = ("rate",)

    def __init__(
        self, rate: Any, validate_args: bool = False, allow_nan_stats: bool = True, name: str = "Exponential"
    ) -> None:
        self._keep(dict(locals()), "rate", positive="rate")
        self.concentration = tf.ones([], self.dtype)

    def _sample_n(self, n: Any, seed: Any = None) -> Any:
        least = np.finfo(self.dtype.as_numpy_dtype).tiny
        return -tf.math.log(tf.random.uniform(self._draws_shape(n), least, 1.0, self.dtype, seed)) / self.rate

    def _log_survival_function(self, x: Any) -> Any:
        return -self.rate * self._valid(x)


@RegisterKL(Normal, Normal)
def _of_normals(a: Normal, b: Normal, name: str | None = None) -> Any:
    ratio = tf.square(a.scale / b.scale)
    return 0.5 * (tf.square((a.loc - b.loc) / b.scale) + ratio - 1 - tf.math.log(ratio))


@RegisterKL(Gamma, Gamma)
def _of_gammas(a: Gamma, b: Gamma, name: str | None = None) -> Any:
    p, q, ratio = a.concentration, b.concentration, b.rate / a.rate
    shapes = (p - q) * tf.math.digamma(p) + tf.math.lgamma(q) - tf.math.lgamma(p)
    return shapes - q * tf.math.log(ratio) + p * (ratio - 1)
