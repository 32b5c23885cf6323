"""The gamma distribution, its special cases and its reciprocal."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold.probability import _seeds, _special
from tenfold.probability._parameters import (
    NON_NEGATIVE,
    POSITIVE,
    Parameter,
    arguments,
    exactly_one,
)
from tenfold.probability._shapes import Sizes
from tenfold.probability.distributions._family import Family
from tenfold.probability.distributions._kl import RegisterKL

lgamma, digamma, log = tf.math.lgamma, tf.math.digamma, tf.math.log


class GammaFamily(Family):
    """Subclasses say how their parameters give a concentration and a rate."""

    _support = NON_NEGATIVE

    def _shape_and_rate(self) -> tuple[tf.Tensor, tf.Tensor]:
        raise NotImplementedError

    def _sample(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        a, rate = self._shape_and_rate()
        return _seeds.gamma(self._whole(sizes), a, seed) / rate

    def _log_prob(self, x: tf.Tensor) -> tf.Tensor:
        def formula(x: tf.Tensor, a: tf.Tensor, rate: tf.Tensor) -> tf.Tensor:
            return tf.math.xlogy(a - 1, x) - rate * x + (a * log(rate) - lgamma(a))

        return self._forced(x, _special.precisely(formula, x, *self._shape_and_rate()))

    def _cdf(self, x: tf.Tensor) -> tf.Tensor:
        a, rate = self._shape_and_rate()
        return tf.math.igamma(a, rate * tf.maximum(x, 0))

    def _survival_function(self, x: tf.Tensor) -> tf.Tensor:
        a, rate = self._shape_and_rate()
        return tf.math.igammac(a, rate * tf.maximum(x, 0))

    def _quantile(self, p: tf.Tensor) -> tf.Tensor:
        a, rate = self._shape_and_rate()
        return _special.igammainv(a, p) / rate

    def _entropy(self) -> tf.Tensor:
        a, rate = self._shape_and_rate()
        return _special.precisely(lambda a: a + lgamma(a) + (1 - a) * digamma(a), a) - log(rate)

    def _mean(self) -> tf.Tensor:
        a, rate = self._shape_and_rate()
        return a / rate

    def _mode(self) -> tf.Tensor:
        a, rate = self._shape_and_rate()
        return self._only_where(a > 1, (a - 1) / rate, "mode")

    def _variance(self) -> tf.Tensor:
        a, rate = self._shape_and_rate()
        return a / tf.square(rate)


class Gamma(GammaFamily):
    """The density is proportional to `x ** (concentration - 1) * exp(-rate * x)`. Give `rate` or `log_rate`."""

    concentration = Parameter(POSITIVE)
    rate = Parameter(POSITIVE)
    log_rate = Parameter(is_preferred=False)

    def __init__(
        self,
        concentration: Any,
        rate: Any = None,
        log_rate: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        force_probs_to_zero_outside_support: bool = False,
        name: str = "Gamma",
    ) -> None:
        exactly_one(rate=rate, log_rate=log_rate)
        super().__init__(**arguments(locals()))

    def _shape_and_rate(self) -> tuple[tf.Tensor, tf.Tensor]:
        a, rate, log_rate = self._values()
        return a, tf.exp(log_rate) if rate is None else rate


class Exponential(GammaFamily):
    """The density is `rate * exp(-rate * x)`."""

    rate = Parameter(POSITIVE)

    def __init__(
        self,
        rate: Any,
        force_probs_to_zero_outside_support: bool = False,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Exponential",
    ) -> None:
        super().__init__(**arguments(locals()))

    concentration = property(lambda self: self._number(1))

    def _shape_and_rate(self) -> tuple[tf.Tensor, tf.Tensor]:
        return self._number(1), self._values()[0]

    def _sample(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        tiny = float(_special.limits(self._real).tiny)
        return -log(_seeds.uniform(self._whole(sizes), self._real, seed, tiny)) / self._values()[0]

    def _log_prob(self, x: tf.Tensor) -> tf.Tensor:
        (rate,) = self._values()
        return self._forced(x, log(rate) - rate * x)

    def _cdf(self, x: tf.Tensor) -> tf.Tensor:
        return -tf.math.expm1(self._log_survival_function(x))

    def _log_survival_function(self, x: tf.Tensor) -> tf.Tensor:
        return -self._values()[0] * tf.maximum(x, 0)

    def _survival_function(self, x: tf.Tensor) -> tf.Tensor:
        return tf.exp(self._log_survival_function(x))

    def _quantile(self, p: tf.Tensor) -> tf.Tensor:
        return -tf.math.log1p(-p) / self._values()[0]


class Chi2(GammaFamily):
    """The sum of the squares of `df` standard normal variables."""

    df = Parameter(POSITIVE)

    def __init__(self, df: Any, validate_args: bool = False, allow_nan_stats: bool = True, name: str = "Chi2") -> None:
        super().__init__(**arguments(locals()))

    def _shape_and_rate(self) -> tuple[tf.Tensor, tf.Tensor]:
        return 0.5 * self._values()[0], self._number(0.5)


class InverseGamma(Family):
    """The distribution of `scale / x`, where `x` has a gamma distribution of rate 1."""

    _support = NON_NEGATIVE
    concentration = Parameter(POSITIVE)
    scale = Parameter(POSITIVE)

    def __init__(
        self,
        concentration: Any,
        scale: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "InverseGamma",
    ) -> None:
        if scale is None:
            raise ValueError("InverseGamma needs `scale`.")
        super().__init__(**arguments(locals()))

    def _sample(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        a, scale = self._values()
        return scale / _seeds.gamma(self._whole(sizes), a, seed)

    def _log_prob(self, x: tf.Tensor) -> tf.Tensor:
        a, scale = self._values()
        return a * log(scale) - lgamma(a) - (a + 1) * log(x) - scale / x

    def _cdf(self, x: tf.Tensor) -> tf.Tensor:
        a, scale = self._values()
        return tf.where(x <= 0, 0, tf.math.igammac(a, scale / tf.where(x <= 0, 1, x)))

    def _survival_function(self, x: tf.Tensor) -> tf.Tensor:
        a, scale = self._values()
        return tf.where(x <= 0, 1, tf.math.igamma(a, scale / tf.where(x <= 0, 1, x)))

    def _quantile(self, p: tf.Tensor) -> tf.Tensor:
        a, scale = self._values()
        return scale / _special.precisely(lambda a, p: _special.igammainv(a, 1 - p), a, p)

    def _entropy(self) -> tf.Tensor:
        a, scale = self._values()
        return _special.precisely(lambda a: a + lgamma(a) - (1 + a) * digamma(a), a) + log(scale)

    def _mean(self) -> tf.Tensor:
        a, scale = self._values()
        return self._only_where(a > 1, scale / (a - 1), "mean")

    def _mode(self) -> tf.Tensor:
        a, scale = self._values()
        return scale / (a + 1)

    def _variance(self) -> tf.Tensor:
        a, scale = self._values()
        return self._only_where(a > 2, tf.square(scale / (a - 1)) / (a - 2), "variance")

    def _default_event_space_bijector(self) -> Any:
        from tenfold.probability import bijectors

        return bijectors.Chain([bijectors.Reciprocal(), bijectors.Softplus()])


def _gamma_kl(a: tf.Tensor, rate_a: tf.Tensor, b: tf.Tensor, rate_b: tf.Tensor) -> tf.Tensor:
    ratio = rate_b / rate_a
    return (a - b) * digamma(a) + lgamma(b) - lgamma(a) - b * log(ratio) + a * (ratio - 1)


@RegisterKL(GammaFamily, GammaFamily)
def _kl_gamma(a: GammaFamily, b: GammaFamily, name: str | None = None) -> tf.Tensor:
    return _special.precisely(_gamma_kl, *a._shape_and_rate(), *b._shape_and_rate())


@RegisterKL(InverseGamma, InverseGamma)
def _kl_inverse_gamma(a: InverseGamma, b: InverseGamma, name: str | None = None) -> tf.Tensor:
    return _special.precisely(_gamma_kl, *a._values(), *b._values())
