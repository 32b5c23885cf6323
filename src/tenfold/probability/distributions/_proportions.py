"""Distributions of proportions."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold.probability import _seeds, _shapes, _special
from tenfold.probability._parameters import (
    POSITIVE,
    SIMPLEX,
    UNIT_INTERVAL,
    Parameter,
    arguments,
)
from tenfold.probability._shapes import Sizes
from tenfold.probability.distributions._family import Family
from tenfold.probability.distributions._kl import RegisterKL

lgamma, digamma, log = tf.math.lgamma, tf.math.digamma, tf.math.log


class Beta(Family):
    """The density is proportional to `x ** (concentration1 - 1) * (1 - x) ** (concentration0 - 1)`."""

    _support = UNIT_INTERVAL
    concentration1 = Parameter(POSITIVE)
    concentration0 = Parameter(POSITIVE)

    def __init__(
        self,
        concentration1: Any,
        concentration0: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        force_probs_to_zero_outside_support: bool = False,
        name: str = "Beta",
    ) -> None:
        super().__init__(**arguments(locals()))

    def _sample(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        (a, b), (first, second), whole = self._values(), _seeds.split_seed(seed), self._whole(sizes)
        return tf.sigmoid(_seeds.log_gamma(whole, a, first) - _seeds.log_gamma(whole, b, second))

    def _log_prob(self, x: tf.Tensor) -> tf.Tensor:
        return self._forced(x, _special.precisely(_special.beta_log_density, *self._values(), x))

    def _cdf(self, x: tf.Tensor) -> tf.Tensor:
        a, b = self._values()
        return _special.betainc(a, b, tf.clip_by_value(x, 0, 1))

    def _survival_function(self, x: tf.Tensor) -> tf.Tensor:
        a, b = self._values()
        return _special.betainc(b, a, tf.clip_by_value(1 - x, 0, 1))

    def _quantile(self, p: tf.Tensor) -> tf.Tensor:
        a, b = self._values()
        return _special.betaincinv(a, b, p)

    def _entropy(self) -> tf.Tensor:
        return _special.precisely(_dirichlet_entropy, self._pair())

    def _mean(self) -> tf.Tensor:
        a, b = self._values()
        return a / (a + b)

    def _mode(self) -> tf.Tensor:
        a, b = self._values()
        return self._only_where((a > 1) & (b > 1), (a - 1) / (a + b - 2), "mode")

    def _variance(self) -> tf.Tensor:
        a, b = self._values()
        return a / (a + b) * (b / (a + b)) / (a + b + 1)

    def _pair(self) -> tf.Tensor:
        return tf.stack([_shapes.spread(each, _shapes.batch_sizes(self)) for each in self._values()], -1)


class Dirichlet(Family):
    """Vectors of proportions, with a density proportional to `prod(x ** (concentration - 1))`."""

    _support = SIMPLEX
    concentration = Parameter(POSITIVE, rank=1)

    def __init__(
        self,
        concentration: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        force_probs_to_zero_outside_support: bool = False,
        name: str = "Dirichlet",
    ) -> None:
        super().__init__(**arguments(locals()))

    def _event_shape(self) -> Any:
        return self.concentration.shape[-1:]

    def _event_shape_tensor(self) -> Any:
        return _shapes.sizes_of(self.concentration)[-1:]

    def _sample(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        return tf.math.softmax(_seeds.log_gamma(self._whole(sizes), self._values()[0], seed))

    def _log_prob(self, x: tf.Tensor) -> tf.Tensor:
        (a,) = self._values()
        return self._forced(x, tf.reduce_sum(tf.math.xlogy(a - 1, x), -1) - _special.precisely(tf.math.lbeta, a))

    def _entropy(self) -> tf.Tensor:
        return _special.precisely(_dirichlet_entropy, self._values()[0])

    def _mean(self) -> tf.Tensor:
        (a,) = self._values()
        return a / tf.reduce_sum(a, -1, keepdims=True)

    def _mode(self) -> tf.Tensor:
        (a,) = self._values()
        mode = (a - 1) / tf.reduce_sum(a - 1, -1, keepdims=True)
        return self._only_where(tf.reduce_all(a > 1, -1, keepdims=True), mode, "mode")

    def _variance(self) -> tf.Tensor:
        mean = self._mean()
        return mean * (1 - mean) / (1 + tf.reduce_sum(self._values()[0], -1, keepdims=True))

    def _covariance(self) -> tf.Tensor:
        total = tf.reduce_sum(self._values()[0], -1)
        return _special.one_hot_covariance(self._mean()) / (1 + total)[..., None, None]


def _expected_logs(a: tf.Tensor) -> tf.Tensor:
    return digamma(a) - digamma(tf.reduce_sum(a, -1, keepdims=True))


def _dirichlet_entropy(a: tf.Tensor) -> tf.Tensor:
    return tf.math.lbeta(a) - tf.reduce_sum((a - 1) * _expected_logs(a), -1)


def _dirichlet_kl(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum((a - b) * _expected_logs(a), -1) + tf.math.lbeta(b) - tf.math.lbeta(a)


@RegisterKL(Beta, Beta)
def _kl_beta(a: Beta, b: Beta, name: str | None = None) -> tf.Tensor:
    return _special.precisely(_dirichlet_kl, a._pair(), b._pair())


@RegisterKL(Dirichlet, Dirichlet)
def _kl_dirichlet(a: Dirichlet, b: Dirichlet, name: str | None = None) -> tf.Tensor:
    return _special.precisely(_dirichlet_kl, *a._values(), *b._values())
