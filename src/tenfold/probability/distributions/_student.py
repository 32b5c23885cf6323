"""Student's t distribution."""

from __future__ import annotations

import math
from typing import Any

import tenfold as tf
from tenfold.probability import _seeds, _special
from tenfold.probability._parameters import POSITIVE, Parameter, arguments
from tenfold.probability._shapes import Sizes
from tenfold.probability.distributions._family import Family


def _lower_tail(df: tf.Tensor, z: tf.Tensor) -> tf.Tensor:
    # Near the centre this form would have an infinite slope, and a line is exact to rounding there.
    is_central = tf.abs(z) < 1e-4
    tail = 0.5 * _special.betainc(0.5 * df, 0.5 * tf.ones_like(df), df / (df + tf.square(tf.where(is_central, 1, z))))
    return tf.where(is_central, 0.5 + z * tf.exp(-_log_normalizer(df)), tf.where(z < 0, tail, 1 - tail))


def _standard_quantile(df: tf.Tensor, p: tf.Tensor) -> tf.Tensor:
    is_central = tf.abs(p - 0.5) < 1e-5
    ratio = _special.betaincinv(0.5 * df, 0.5 * tf.ones_like(df), tf.where(is_central, 0.5, 2 * tf.minimum(p, 1 - p)))
    distance = tf.sqrt(df * (1 / ratio - 1))
    return tf.where(is_central, (p - 0.5) * tf.exp(_log_normalizer(df)), tf.where(p < 0.5, -distance, distance))


def _log_normalizer(df: tf.Tensor) -> tf.Tensor:
    return 0.5 * tf.math.log(df) + _special.lbeta(0.5 * df, tf.constant(0.5, df.dtype))


class StudentT(Family):
    """`loc + scale * t`, where `t` has `df` degrees of freedom."""

    df = Parameter(POSITIVE)
    loc = Parameter()
    scale = Parameter()

    def __init__(
        self,
        df: Any,
        loc: Any,
        scale: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "StudentT",
    ) -> None:
        super().__init__(**arguments(locals()))

    def _sample(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        (df, loc, scale), (first, second), whole = self._values(), _seeds.split_seed(seed), self._whole(sizes)
        precision = _seeds.gamma(whole, 0.5 * df, second) / (0.5 * df)
        return _seeds.normal(whole, self._real, first) * tf.math.rsqrt(precision) * scale + loc

    def _log_prob(self, x: tf.Tensor) -> tf.Tensor:
        df, loc, scale = self._values()
        log_kernel = -0.5 * (df + 1) * tf.math.log1p(tf.square((x - loc) / scale) / df)
        return log_kernel - (_log_normalizer(df) + tf.math.log(tf.abs(scale)))

    def _cdf(self, x: tf.Tensor) -> tf.Tensor:
        df, loc, scale = self._values()
        return _special.precisely(_lower_tail, df, (x - loc) / tf.abs(scale))

    def _survival_function(self, x: tf.Tensor) -> tf.Tensor:
        df, loc, scale = self._values()
        return _special.precisely(_lower_tail, df, (loc - x) / tf.abs(scale))

    def _quantile(self, p: tf.Tensor) -> tf.Tensor:
        df, loc, scale = self._values()
        return loc + tf.abs(scale) * _special.precisely(_standard_quantile, df, p)

    def _entropy(self) -> tf.Tensor:
        df, _, scale = self._values()
        kernel = _special.precisely(lambda h: (h + 0.5) * (tf.math.digamma(h + 0.5) - tf.math.digamma(h)), 0.5 * df)
        return kernel + _log_normalizer(df) + tf.math.log(tf.abs(scale))

    def _mean(self) -> tf.Tensor:
        df, loc, _ = self._values()
        return self._only_where(df > 1, loc, "mean")

    def _mode(self) -> tf.Tensor:
        return self.loc

    def _variance(self) -> tf.Tensor:
        df, _, scale = self._values()
        finite = tf.square(scale) * df / tf.where(df > 2, df - 2, 1)
        return self._only_where(df > 1, tf.where(df > 2, finite, math.inf), "variance")
