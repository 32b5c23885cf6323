"""Distributions of whole numbers."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold.probability import _seeds, _special
from tenfold.probability._parameters import (
    COUNT,
    NON_NEGATIVE,
    POSITIVE,
    UNIT_INTERVAL,
    Constraint,
    Parameter,
    arguments,
    exactly_one,
    require,
)
from tenfold.probability._shapes import Sizes
from tenfold.probability._special import weighted
from tenfold.probability.distributions._family import Family
from tenfold.probability.distributions._kl import RegisterKL

lgamma, log = tf.math.lgamma, tf.math.log


class Trials(Family):
    """Made of trials that succeed with probability `probs`, or with log odds `logits`."""

    _is_discrete = True
    _support = COUNT
    logits = Parameter()
    probs = Parameter(UNIT_INTERVAL, is_preferred=False)

    def __init__(self, **given: Any) -> None:
        exactly_one(logits=given["logits"], probs=given["probs"])
        super().__init__(**given)

    def logits_parameter(self, name: str | None = None) -> tf.Tensor:
        logits, probs = self._values()[:2]
        return log(probs) - tf.math.log1p(-probs) if logits is None else logits

    def probs_parameter(self, name: str | None = None) -> tf.Tensor:
        logits, probs = self._values()[:2]
        return tf.sigmoid(logits) if probs is None else probs

    def _chances(self) -> tuple[tf.Tensor, tf.Tensor]:
        """Of success and of failure."""
        logits, probs = self._values()[:2]
        return (probs, 1 - probs) if logits is None else (tf.sigmoid(logits), tf.sigmoid(-logits))

    def _log_chance_of(self, successes: tf.Tensor, failures: tf.Tensor) -> tf.Tensor:
        """Of one particular sequence of outcomes, in the dtype of the counts."""
        logits, probs = self._values()[:2]
        if logits is None:
            probs = tf.cast(probs, successes.dtype)
            return tf.math.xlogy(successes, probs) + tf.math.xlog1py(failures, -probs)
        logits = tf.cast(logits, successes.dtype)
        return weighted(successes, tf.math.log_sigmoid(logits)) + weighted(failures, tf.math.log_sigmoid(-logits))


class Bernoulli(Trials):
    """1 for a success, and otherwise 0."""

    _support = Constraint("0 or 1", lambda x: tf.equal(x, 0) | tf.equal(x, 1))

    def __init__(
        self,
        logits: Any = None,
        probs: Any = None,
        dtype: Any = tf.int32,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Bernoulli",
    ) -> None:
        super().__init__(**arguments(locals()))

    def _sample(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        return tf.cast(_seeds.uniform(self._whole(sizes), self._real, seed) < self.probs_parameter(), self.dtype)

    def _log_prob(self, x: tf.Tensor) -> tf.Tensor:
        return self._log_chance_of(x, 1 - x)

    def _cdf(self, x: tf.Tensor) -> tf.Tensor:
        return tf.where(x < 0, 0, tf.where(x < 1, self._chances()[1], 1))

    def _entropy(self) -> tf.Tensor:
        return -self._log_chance_of(*self._chances())

    def _mean(self) -> tf.Tensor:
        return self.probs_parameter()

    def _mode(self) -> tf.Tensor:
        return tf.cast(self.probs_parameter() > 0.5, self.dtype)

    def _variance(self) -> tf.Tensor:
        p, q = self._chances()
        return p * q


class Binomial(Trials):
    """The number of successes in `total_count` trials."""

    total_count = Parameter(COUNT)

    def __init__(
        self,
        total_count: Any,
        logits: Any = None,
        probs: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str | None = None,
    ) -> None:
        super().__init__(**arguments(locals()))

    def _sample(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        return _seeds.binomial(self._whole(sizes), self._values()[2], self.probs_parameter(), seed)

    def _log_prob(self, k: tf.Tensor) -> tf.Tensor:
        n, k = tf.cast(self._values()[2], tf.float64), tf.cast(k, tf.float64)
        return tf.cast(self._log_chance_of(k, n - k) + lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1), self._real)

    def _cdf(self, k: tf.Tensor) -> tf.Tensor:
        n = self._values()[2]
        inside = tf.where((k < 0) | (k >= n), 0, k)
        cdf = _special.betainc(tf.where(k >= n, 1, n - inside), inside + 1, self._chances()[1])
        return tf.where(k < 0, 0, tf.where(k >= n, 1, cdf))

    def _mean(self) -> tf.Tensor:
        return self._values()[2] * self.probs_parameter()

    def _mode(self) -> tf.Tensor:
        n = self._values()[2]
        return tf.minimum(n, tf.floor((n + 1) * self.probs_parameter()))

    def _variance(self) -> tf.Tensor:
        return self._mean() * self._chances()[1]

    def _sample_control_dependencies(self, k: tf.Tensor) -> None:
        super()._sample_control_dependencies(k)
        require(k <= self.total_count, "A sample of Binomial cannot exceed `total_count`.")


class NegativeBinomial(Trials):
    """The number of successes before failure number `total_count`."""

    total_count = Parameter(POSITIVE)

    def __init__(
        self,
        total_count: Any,
        logits: Any = None,
        probs: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        require_integer_total_count: bool = True,
        name: str = "NegativeBinomial",
    ) -> None:
        super().__init__(**arguments(locals()))

    def _check_together(self, logits: Any, probs: Any, total_count: tf.Tensor) -> None:
        if self._self_parameters["require_integer_total_count"]:
            COUNT.check(total_count, "Argument `total_count` of NegativeBinomial")

    def _sample(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        (first, second), whole = _seeds.split_seed(seed), self._whole(sizes)
        rate = _seeds.gamma(whole, self._values()[2], first) * tf.exp(self.logits_parameter())
        return _seeds.poisson(whole, rate, second)

    def _log_prob(self, k: tf.Tensor) -> tf.Tensor:
        n, k = tf.cast(self._values()[2], tf.float64), tf.cast(k, tf.float64)
        return tf.cast(self._log_chance_of(k, n) + lgamma(n + k) - lgamma(k + 1) - lgamma(n), self._real)

    def _cdf(self, k: tf.Tensor) -> tf.Tensor:
        return tf.where(k < 0, 0, _special.betainc(self._values()[2], tf.maximum(k, 0) + 1, self._chances()[1]))

    def _mean(self) -> tf.Tensor:
        return self._values()[2] * tf.exp(self.logits_parameter())

    def _mode(self) -> tf.Tensor:
        return tf.floor(tf.maximum(self._values()[2] - 1, 0) * tf.exp(self.logits_parameter()))

    def _variance(self) -> tf.Tensor:
        return self._mean() / self._chances()[1]


class Geometric(Trials):
    """The number of failures before the first success."""

    def __init__(
        self,
        logits: Any = None,
        probs: Any = None,
        force_probs_to_zero_outside_support: bool = False,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Geometric",
    ) -> None:
        super().__init__(**arguments(locals()))

    def _sample(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        uniform = _seeds.uniform(self._whole(sizes), self._real, seed, float(_special.limits(self._real).tiny))
        return tf.stop_gradient(tf.floor(log(uniform) / self._log_chance_of(self._number(0), self._number(1))))

    def _log_prob(self, k: tf.Tensor) -> tf.Tensor:
        return self._forced(k, self._log_chance_of(self._number(1), k))

    def _log_survival_function(self, k: tf.Tensor) -> tf.Tensor:
        return self._log_chance_of(self._number(0), tf.maximum(tf.floor(k) + 1, 0))

    def _cdf(self, k: tf.Tensor) -> tf.Tensor:
        return -tf.math.expm1(self._log_survival_function(k))

    def _entropy(self) -> tf.Tensor:
        return -self._log_chance_of(self._number(1), self._mean())

    def _mean(self) -> tf.Tensor:
        return tf.exp(-self.logits_parameter())

    def _mode(self) -> tf.Tensor:
        return self._number(0)

    def _variance(self) -> tf.Tensor:
        return self._mean() / self.probs_parameter()


class Poisson(Family):
    """The number of events, when `rate` or `exp(log_rate)` are expected."""

    _is_discrete = True
    _support = COUNT
    rate = Parameter(NON_NEGATIVE, is_preferred=False)
    log_rate = Parameter()

    def __init__(
        self,
        rate: Any = None,
        log_rate: Any = None,
        force_probs_to_zero_outside_support: bool = False,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Poisson",
    ) -> None:
        exactly_one(rate=rate, log_rate=log_rate)
        super().__init__(**arguments(locals()))

    def rate_parameter(self, name: str | None = None) -> tf.Tensor:
        rate, log_rate = self._values()
        return tf.exp(log_rate) if rate is None else rate

    def log_rate_parameter(self, name: str | None = None) -> tf.Tensor:
        rate, log_rate = self._values()
        return log(rate) if log_rate is None else log_rate

    def _sample(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        return _seeds.poisson(self._whole(sizes), self.rate_parameter(), seed)

    def _log_prob(self, x: tf.Tensor) -> tf.Tensor:
        (rate, log_rate), k = self._values(), tf.maximum(x, 0)
        if rate is None:
            log_prob = _special.precisely(lambda k, u: weighted(k, u) - tf.exp(u) - lgamma(k + 1), k, log_rate)
        else:
            log_prob = _special.precisely(lambda k, rate: tf.math.xlogy(k, rate) - rate - lgamma(k + 1), k, rate)
        return self._forced(x, self._zero_outside(~(x < 0), log_prob))

    def _order(self, x: tf.Tensor) -> tf.Tensor:
        return 1 + tf.maximum(tf.floor(x) if self.force_probs_to_zero_outside_support else x, 0)

    def _cdf(self, x: tf.Tensor) -> tf.Tensor:
        return tf.where(x < 0, 0, tf.math.igammac(self._order(x), self.rate_parameter()))

    def _survival_function(self, x: tf.Tensor) -> tf.Tensor:
        return tf.where(x < 0, 1, tf.math.igamma(self._order(x), self.rate_parameter()))

    def _mean(self) -> tf.Tensor:
        return self.rate_parameter()

    def _mode(self) -> tf.Tensor:
        return tf.floor(self.rate_parameter())

    def _variance(self) -> tf.Tensor:
        return self.rate_parameter()


@RegisterKL(Bernoulli, Bernoulli)
def _kl_bernoulli(a: Bernoulli, b: Bernoulli, name: str | None = None) -> tf.Tensor:
    chances = a._chances()
    return a._log_chance_of(*chances) - b._log_chance_of(*chances)


@RegisterKL(Poisson, Poisson)
def _kl_poisson(a: Poisson, b: Poisson, name: str | None = None) -> tf.Tensor:
    rate = a.rate_parameter()
    return weighted(rate, a.log_rate_parameter() - b.log_rate_parameter()) - rate + b.rate_parameter()
