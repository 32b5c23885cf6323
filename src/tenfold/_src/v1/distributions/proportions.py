"""The distributions of shares of a whole."""

from __future__ import annotations

from typing import Any

import numpy as np

import tenfold as tf
from tenfold._src.v1.distributions.base import Family, RegisterKL, second_seed
from tenfold._src.v1.distributions.continuous import incomplete_beta


def share_covariance(shares: Any) -> Any:
    """That of one draw of a class, as a one-hot vector."""
    return tf.linalg.set_diag(-shares[..., None] * shares[..., None, :], shares * (1 - shares))


def _entropy(a: Any) -> Any:
    """That of a Dirichlet distribution."""
    return tf.math.lbeta(a) - tf.reduce_sum((a - 1) * _mean_logs(a), -1)


def _mean_logs(a: Any) -> Any:
    return tf.math.digamma(a) - tf.math.digamma(tf.reduce_sum(a, -1, keepdims=True))


class Dirichlet(Family):
    """The distribution of vectors that sum to 1, whose mean is in proportion to `concentration`."""

    concentration: Any
    _takes_vectors = _draws_vectors = True

    def __init__(
        self, concentration: Any, validate_args: bool = False, allow_nan_stats: bool = True, name: str = "Dirichlet"
    ) -> None:
        self._keep(dict(locals()), "concentration", positive="concentration")
        self.total_concentration, self._weights = tf.reduce_sum(self.concentration, -1), self.concentration

    def _sample_n(self, n: Any, seed: Any = None) -> Any:
        draws = self._gamma_draws(n, self.concentration, seed)
        return draws / tf.reduce_sum(draws, -1, keepdims=True)

    def _log_prob(self, x: Any) -> Any:
        x = self._checked(x, lambda x: (x > 0) & sums_to_one(x), "A value must be positive, with a sum of 1")
        return tf.reduce_sum(tf.math.xlogy(self.concentration - 1, x), -1) - tf.math.lbeta(self.concentration)

    def _entropy(self) -> Any:
        return _entropy(self.concentration)

    def _mean(self) -> Any:
        return self.concentration / self.total_concentration[..., None]

    def _covariance(self) -> Any:
        return share_covariance(self._mean()) / (1 + self.total_concentration[..., None, None])

    def _variance(self) -> Any:
        return self._mean() * (1 - self._mean()) / (1 + self.total_concentration[..., None])

    def _mode(self) -> Any:
        excess = self.concentration - 1
        mode = excess / tf.reduce_sum(excess, -1, keepdims=True)
        return self._defined(tf.reduce_all(excess > 0, -1, keepdims=True), mode, "mode")


def sums_to_one(x: Any) -> Any:
    return tf.abs(tf.reduce_sum(x, -1, keepdims=True) - 1) <= 20 * np.finfo(x.dtype.as_numpy_dtype).eps


class Beta(Family):
    """The distribution between 0 and 1 whose mean is `concentration1 / (concentration1 + concentration0)`."""

    concentration1: Any
    concentration0: Any
    _shaped = ("concentration1", "concentration0")

    def __init__(
        self,
        concentration1: Any = None,
        concentration0: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Beta",
    ) -> None:
        self._keep(dict(locals()), *self._shaped, positive="concentration1 concentration0")
        self.total_concentration = self.concentration1 + self.concentration0
        self._weights = tf.stack([self.concentration1 + self._spread, self.concentration0 + self._spread], -1)

    def _valid(self, x: Any) -> Any:
        return self._checked(x, lambda x: (x > 0) & (x < 1), "A value must be between 0 and 1")

    def _sample_n(self, n: Any, seed: Any = None) -> Any:
        first = self._gamma_draws(n, self.concentration1, seed)
        return first / (first + self._gamma_draws(n, self.concentration0, second_seed(seed, "beta")))

    def _log_prob(self, x: Any) -> Any:
        x = self._valid(x)
        powers = tf.math.xlogy(self.concentration1 - 1, x) + (self.concentration0 - 1) * tf.math.log1p(-x)
        return powers - tf.math.lbeta(self._weights)

    def _cdf(self, x: Any) -> Any:
        return incomplete_beta(self.concentration1, self.concentration0, x)

    def _entropy(self) -> Any:
        return _entropy(self._weights)

    def _mean(self) -> Any:
        return self.concentration1 / self.total_concentration

    def _variance(self) -> Any:
        return self._mean() * (1 - self._mean()) / (1 + self.total_concentration)

    def _mode(self) -> Any:
        mode = (self.concentration1 - 1) / (self.total_concentration - 2)
        return self._defined(tf.reduce_all(self._weights > 1, -1), mode, "mode")


@RegisterKL(Beta, Beta)
@RegisterKL(Dirichlet, Dirichlet)
def _of_shares(a: Beta | Dirichlet, b: Beta | Dirichlet, name: str | None = None) -> Any:
    p, q = a._weights, b._weights
    return tf.reduce_sum((p - q) * _mean_logs(p), -1) - tf.math.lbeta(p) + tf.math.lbeta(q)
