"""The distributions of classes and of counts."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import tenfold as tf
from tenfold._src.v1.distributions.base import Family, RegisterKL, second_seed
from tenfold._src.v1.distributions.proportions import share_covariance, sums_to_one


class _Chances(Family):
    """One that is given either `logits` or `probs`, and has both."""

    logits: Any
    probs: Any

    def _keep_chances(self, given: Mapping[str, Any], draws: Any = None) -> None:
        if (given["logits"] is None) == (given["probs"] is None):
            raise ValueError("Pass exactly one of `logits` and `probs`.")
        self._keep(given, "probs" if given["logits"] is None else "logits", draws=draws, has_gradients=False)
        if given["probs"] is None:
            self.probs = tf.nn.softmax(self.logits) if self._takes_vectors else tf.sigmoid(self.logits)
            return
        self.probs = self._checked(self.probs, lambda p: (p >= 0) & (p <= 1), "`probs` must be between 0 and 1")
        self.probs = self._checked(self.probs, self._takes_vectors and sums_to_one, "`probs` must sum to 1")
        self.logits = tf.math.log(self.probs)
        if not self._takes_vectors:
            self.logits -= tf.math.log1p(-self.probs)


class Bernoulli(_Chances):
    """1 with the probability `probs`, and otherwise 0."""

    _shaped = ("logits",)

    def __init__(
        self,
        logits: Any = None,
        probs: Any = None,
        dtype: Any = tf.int32,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Bernoulli",
    ) -> None:
        self._keep_chances(dict(locals()), dtype)

    def _sample_n(self, n: Any, seed: Any = None) -> Any:
        return tf.cast(tf.random.uniform(self._draws_shape(n), dtype=self._real, seed=seed) < self.probs, self.dtype)

    def _log_prob(self, x: Any) -> Any:
        x = self._checked(tf.cast(x, self._real), lambda x: tf.equal(x * x, x), "A value must be 0 or 1")
        return -tf.nn.sigmoid_cross_entropy_with_logits(x + self._spread, self.logits + tf.zeros_like(x))

    def _entropy(self) -> Any:
        return self.logits * (1 - tf.sigmoid(self.logits)) + tf.nn.softplus(-self.logits)

    def _mean(self) -> Any:
        return tf.identity(self.probs)

    def _variance(self) -> Any:
        return self.probs * (1 - self.probs)

    def _mode(self) -> Any:
        return tf.cast(self.probs > 0.5, self.dtype)


def _is_count(x: Any) -> Any:
    return (x >= 0) & tf.equal(x, tf.floor(x) if x.dtype.is_floating else x)


class Categorical(_Chances):
    """The number of one class, where the last axis of `probs` has the probability of each."""

    _takes_vectors = True

    def __init__(
        self,
        logits: Any = None,
        probs: Any = None,
        dtype: Any = tf.int32,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Categorical",
    ) -> None:
        self._keep_chances(dict(locals()), dtype)
        self.logits.shape.with_rank_at_least(1)
        self.event_size = tf.shape(self.logits)[-1]

    def _sample_n(self, n: Any, seed: Any = None) -> Any:
        draws = tf.random.categorical(tf.reshape(self.logits, [-1, self.event_size]), n, seed=seed)
        return tf.cast(tf.reshape(tf.transpose(draws), self._draws_shape(n)), self.dtype)

    def _classes(self, k: Any) -> Any:
        k = self._checked(k, _is_count, "A class must be a whole number that is not negative")
        return tf.cast(k, tf.int32) + tf.zeros(self.batch_shape_tensor(), tf.int32)

    def _log_prob(self, k: Any) -> Any:
        k = self._classes(k)
        return -tf.nn.sparse_softmax_cross_entropy_with_logits(k, self.logits + tf.zeros_like(k, self._real)[..., None])

    def _cdf(self, k: Any) -> Any:
        """As in TensorFlow, it leaves out the class `k` itself."""
        is_below = tf.sequence_mask(self._classes(k), self.event_size, self._real)
        return tf.reduce_sum(self.probs * is_below, -1)

    def _entropy(self) -> Any:
        return -tf.reduce_sum(tf.nn.log_softmax(self.logits) * self.probs, -1)

    def _mode(self) -> Any:
        return tf.cast(tf.argmax(self.logits, -1), self.dtype)


class _Counts(Family):
    """How often each class comes up in `total_count` draws."""

    total_count: Any
    _takes_vectors = _draws_vectors = True

    def _keep_total(self, total_count: Any) -> None:
        total = tf.convert_to_tensor(total_count, dtype_hint=self._real)
        self.total_count = self._checked(total, _is_count, "`total_count` must be a whole number that is not negative")
        self._spread += tf.zeros_like(self.total_count)[..., None]

    def _counted(self, logits: Any, seed: Any) -> Any:
        """One draw for each row of `logits`."""
        size, totals = tf.shape(logits)[-1], tf.cast(self.total_count + tf.zeros_like(logits[..., 0]), tf.int32)
        most = tf.reduce_max(totals)
        draws = tf.random.categorical(tf.reshape(logits, [-1, size]), most, seed=seed)
        counts = tf.sequence_mask(tf.reshape(totals, [-1]), most, self.dtype)[..., None]
        return tf.reshape(tf.reduce_sum(tf.one_hot(draws, size, dtype=self.dtype) * counts, -2), tf.shape(logits))

    def _log_arrangements(self, counts: Any) -> Any:
        def holds(x: Any) -> Any:
            return _is_count(x) & tf.equal(tf.reduce_sum(x, -1), self.total_count)[..., None]

        counts = self._checked(counts, holds, "Counts must be whole numbers that sum to `total_count`")
        return tf.math.lgamma(self.total_count + 1) - tf.reduce_sum(tf.math.lgamma(counts + 1), -1)

    def _variance(self) -> Any:
        return tf.linalg.diag_part(self.covariance())


class Multinomial(_Counts, _Chances):
    """The counts of the classes in `total_count` independent draws."""

    def __init__(
        self,
        total_count: Any,
        logits: Any = None,
        probs: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Multinomial",
    ) -> None:
        self._keep_chances(dict(locals()))
        self._keep_total(total_count)

    def _sample_n(self, n: Any, seed: Any = None) -> Any:
        return self._counted(tf.repeat((self.logits + self._spread)[None], n, 0), seed)

    def _log_prob(self, counts: Any) -> Any:
        return tf.reduce_sum(counts * tf.nn.log_softmax(self.logits), -1) + self._log_arrangements(counts)

    def _mean(self) -> Any:
        return self.total_count[..., None] * self.probs

    def _covariance(self) -> Any:
        return self.total_count[..., None, None] * share_covariance(self.probs)


class DirichletMultinomial(_Counts):
    """The counts of the classes in `total_count` draws, whose probabilities are one draw from a Dirichlet."""

    concentration: Any

    def __init__(
        self,
        total_count: Any,
        concentration: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "DirichletMultinomial",
    ) -> None:
        self._keep(dict(locals()), "concentration", positive="concentration", has_gradients=False)
        self._keep_total(total_count)
        self.total_concentration = tf.reduce_sum(self.concentration, -1)

    def _sample_n(self, n: Any, seed: Any = None) -> Any:
        logits = tf.math.log(self._gamma_draws(n, self.concentration, seed))
        return self._counted(logits, second_seed(seed, "dirichlet_multinomial"))

    def _log_prob(self, counts: Any) -> Any:
        ordered = tf.math.lbeta(self.concentration + counts) - tf.math.lbeta(self.concentration)
        return ordered + self._log_arrangements(counts)

    def _mean(self) -> Any:
        return (self.total_count / self.total_concentration)[..., None] * self.concentration

    def _covariance(self) -> Any:
        n, total = self.total_count, self.total_concentration
        return (n * (n + total) / (1 + total))[..., None, None] * share_covariance(
            self.concentration / total[..., None]
        )


@RegisterKL(Bernoulli, Bernoulli)
def _of_bernoullis(a: Bernoulli, b: Bernoulli, name: str | None = None) -> Any:
    ones, zeros = (tf.nn.softplus(sign * b.logits) - tf.nn.softplus(sign * a.logits) for sign in (-1, 1))
    return tf.sigmoid(a.logits) * ones + tf.sigmoid(-a.logits) * zeros


@RegisterKL(Categorical, Categorical)
def _of_categoricals(a: Categorical, b: Categorical, name: str | None = None) -> Any:
    return tf.reduce_sum(tf.nn.softmax(a.logits) * (tf.nn.log_softmax(a.logits) - tf.nn.log_softmax(b.logits)), -1)
