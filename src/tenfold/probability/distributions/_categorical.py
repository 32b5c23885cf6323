"""Distributions of choices among classes."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold.probability import _seeds, _shapes, _special
from tenfold.probability._parameters import COUNT, SIMPLEX, Parameter, arguments, exactly_one, require
from tenfold.probability._shapes import Sizes
from tenfold.probability._special import weighted
from tenfold.probability.distributions._family import Family
from tenfold.probability.distributions._kl import RegisterKL


class Classes(Family):
    """The last axis of `probs` holds each class's probability, or that of `logits` its log plus any constant."""

    _is_discrete = True
    _support = COUNT
    logits = Parameter(rank=1)
    probs = Parameter(SIMPLEX, rank=1, is_preferred=False)

    def __init__(self, **given: Any) -> None:
        exactly_one(logits=given["logits"], probs=given["probs"])
        super().__init__(**given)

    def logits_parameter(self, name: str | None = None) -> tf.Tensor:
        logits, probs = self._values()[:2]
        return tf.math.log(probs) if logits is None else logits

    def probs_parameter(self, name: str | None = None) -> tf.Tensor:
        logits, probs = self._values()[:2]
        return tf.math.softmax(logits) if probs is None else probs

    def _given(self) -> Any:
        return self.probs if self.logits is None else self.logits

    def _classes(self) -> Any:
        return _shapes.sizes_of(self._given())[-1]

    def _event_shape(self) -> Any:
        return self._given().shape[-1:]

    def _event_shape_tensor(self) -> Any:
        return (self._classes(),)

    def _expected_log_prob(self, weights: tf.Tensor) -> tf.Tensor:
        """The sum of each class's log probability times its weight."""
        logits, probs = self._values()[:2]
        if logits is None:
            return tf.reduce_sum(tf.math.xlogy(weights, probs / tf.reduce_sum(probs, -1, keepdims=True)), -1)
        return tf.reduce_sum(weighted(weights, tf.math.log_softmax(logits)), -1)

    def _normalized(self) -> tf.Tensor:
        probs = self.probs_parameter()
        return probs / tf.reduce_sum(probs, -1, keepdims=True) if self.logits is None else probs

    def _draw_classes(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        batch = _shapes.batch_sizes(self)
        rows = _shapes.reshaped(self.logits_parameter(), (_shapes.count(batch), self._classes()))
        draws = tf.random.stateless_categorical(rows, _shapes.count(sizes), _seeds.sanitize_seed(seed), tf.int32)
        return _shapes.reshaped(tf.transpose(draws), sizes + batch)


class Categorical(Classes):
    """The number of one class."""

    def __init__(
        self,
        logits: Any = None,
        probs: Any = None,
        dtype: Any = tf.int32,
        force_probs_to_zero_outside_support: bool = False,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Categorical",
    ) -> None:
        super().__init__(**arguments(locals()))

    @classmethod
    def _has_vector_events(cls) -> bool:
        return False

    def _event_shape(self) -> Any:
        return ()

    def _as_event(self, value: Any) -> Any:
        # It stays an integer, since float32 cannot number more than 2 ** 24 classes.
        k = tf.convert_to_tensor(value)
        if self._validate_args:
            COUNT.check(k, "A sample of Categorical")
            require(tf.cast(k, tf.int32) < self._classes(), "A sample of Categorical must be the number of a class.")
        return k

    def _pick(self, table: tf.Tensor, index: tf.Tensor) -> tf.Tensor:
        """Each index's entry along the last axis, without repeating the table for each."""
        batch = _shapes.batch_sizes(self)
        if batch:
            index = index + _shapes.reshaped(tf.range(_shapes.count(batch)), batch) * self._classes()
        return tf.gather(tf.reshape(table, [-1]), index)

    def _sample(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        return tf.cast(self._draw_classes(sizes, seed), self.dtype)

    def _log_prob(self, k: tf.Tensor) -> tf.Tensor:
        index = tf.cast(k, tf.int32)
        is_class = (index >= 0) & (index < self._classes())
        if self.force_probs_to_zero_outside_support:
            is_class &= tf.equal(tf.cast(index, k.dtype), k)
        else:
            require(is_class, "A value of Categorical must be at least 0 and less than the number of classes.")
        index = tf.where(is_class, index, 0)
        if self.logits is None:
            log_prob = tf.math.log(self._pick(self._normalized(), index))
        else:
            log_prob = self._pick(tf.math.log_softmax(self.logits_parameter()), index)
        return self._zero_outside(is_class, log_prob) if self.force_probs_to_zero_outside_support else log_prob

    def _cdf(self, k: tf.Tensor) -> tf.Tensor:
        index = tf.clip_by_value(tf.cast(k, tf.int32), 0, self._classes() - 1)
        return tf.where(k < 0, 0, self._pick(tf.cumsum(self._normalized(), -1), index))

    def _entropy(self) -> tf.Tensor:
        return -self._expected_log_prob(self._normalized())

    def _mode(self) -> tf.Tensor:
        return tf.cast(tf.argmax(self._given(), -1), self.dtype)

    def _numbers(self) -> tf.Tensor:
        return tf.cast(tf.range(self._classes()), self._real)

    def _mean(self) -> tf.Tensor:
        return tf.reduce_sum(self._normalized() * self._numbers(), -1)

    def _variance(self) -> tf.Tensor:
        return tf.reduce_sum(self._normalized() * tf.square(self._numbers() - self._mean()[..., None]), -1)


class OneHotCategorical(Classes):
    """A vector that is 1 at one class and 0 at the others."""

    def __init__(
        self,
        logits: Any = None,
        probs: Any = None,
        dtype: Any = tf.int32,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "OneHotCategorical",
    ) -> None:
        super().__init__(**arguments(locals()))

    def _one_hot(self, index: tf.Tensor) -> tf.Tensor:
        return tf.cast(tf.one_hot(index, self._classes()), self.dtype)

    def _sample(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        return self._one_hot(self._draw_classes(sizes, seed))

    def _log_prob(self, x: tf.Tensor) -> tf.Tensor:
        return self._expected_log_prob(x)

    def _entropy(self) -> tf.Tensor:
        return -self._expected_log_prob(self._normalized())

    def _mean(self) -> tf.Tensor:
        return self.probs_parameter()

    def _mode(self) -> tf.Tensor:
        return self._one_hot(tf.argmax(self._given(), -1))

    def _variance(self) -> tf.Tensor:
        probs = self.probs_parameter()
        return probs * (1 - probs)

    def _covariance(self) -> tf.Tensor:
        return _special.one_hot_covariance(self.probs_parameter())

    def _sample_control_dependencies(self, x: tf.Tensor) -> None:
        super()._sample_control_dependencies(x)
        require(tf.equal(tf.reduce_sum(x, -1), 1), "A sample of OneHotCategorical must have exactly one 1.")


class Multinomial(Classes):
    """How often each class comes up in `total_count` draws."""

    total_count = Parameter(COUNT)

    def __init__(
        self,
        total_count: Any,
        logits: Any = None,
        probs: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Multinomial",
    ) -> None:
        super().__init__(**arguments(locals()))

    def _sample(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        leading, probs = sizes + _shapes.batch_sizes(self), tf.stop_gradient(self._normalized())
        # Each class takes a binomial share of the draws that the classes before it have left.
        shares = tf.minimum(tf.math.divide_no_nan(probs, tf.cumsum(probs, -1, reverse=True)), 1)

        def take(state: Any, row: Any) -> Any:
            taken = _seeds.binomial(leading, state[0], *row)
            return state[0] - taken, taken

        total = _shapes.spread(tf.stop_gradient(self._values()[2]), leading)
        seeds = _seeds.split_seed(seed, tf.convert_to_tensor(self._classes()))
        _, counts = tf.scan(take, (_shapes.move_axes(shares, _shapes.rank_of(shares) - 1, 1, 0), seeds), (total, total))
        return _shapes.move_axes(counts, 0, 1, len(leading))

    def _log_prob(self, x: tf.Tensor) -> tf.Tensor:
        def log_orderings(n: tf.Tensor, x: tf.Tensor) -> tf.Tensor:
            return tf.math.lgamma(n + 1) - tf.reduce_sum(tf.math.lgamma(x + 1), -1)

        logits, probs, total_count = self._values()
        kernel = tf.reduce_sum(tf.math.xlogy(x, probs), -1) if logits is None else self._expected_log_prob(x)
        return kernel + _special.precisely(log_orderings, total_count, x)

    def _mean(self) -> tf.Tensor:
        return self._values()[2][..., None] * self.probs_parameter()

    def _variance(self) -> tf.Tensor:
        return self._mean() * (1 - self.probs_parameter())

    def _covariance(self) -> tf.Tensor:
        return self._values()[2][..., None, None] * _special.one_hot_covariance(self.probs_parameter())

    def _sample_control_dependencies(self, x: tf.Tensor) -> None:
        super()._sample_control_dependencies(x)
        require(tf.equal(tf.reduce_sum(x, -1), self.total_count), "A sample of Multinomial must sum to `total_count`.")


@RegisterKL(Categorical, Categorical)
@RegisterKL(OneHotCategorical, OneHotCategorical)
def _kl_classes(a: Classes, b: Classes, name: str | None = None) -> tf.Tensor:
    probs = a._normalized()
    return a._expected_log_prob(probs) - b._expected_log_prob(probs)
