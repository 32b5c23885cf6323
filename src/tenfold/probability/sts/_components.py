"""State-space models of one feature of a series of numbers. Each takes the options of its base class too."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import tenfold as tf
from tenfold.probability import _shapes
from tenfold.probability._parameters import NON_NEGATIVE, Parameter
from tenfold.probability.distributions._kalman import Linear, with_batch
from tenfold.probability.sts._structural import Structural


def _along(scale: Any, direction: Any) -> tf.Tensor:
    return tf.convert_to_tensor(scale)[..., None] * direction


class LocalLevelStateSpaceModel(Structural):
    """A random walk, whose steps have the standard deviation `level_scale`."""

    level_scale = Parameter(NON_NEGATIVE)

    def __init__(
        self,
        num_timesteps: Any,
        level_scale: Any,
        initial_state_prior: Any,
        observation_noise_scale: Any = 0.0,
        name: str | None = None,
        **linear_gaussian_ssm_kwargs: Any,
    ) -> None:
        self._build(locals())
        self._require_state(1)

    def _transition(self, t: Any) -> Linear:
        return self._with_noise(self._constant([[1]]), tf.expand_dims(self.level_scale, -1))


class LocalLinearTrendStateSpaceModel(Structural):
    """A level that moves by a slope, both of which also take random steps. The state is `[level, slope]`."""

    level_scale = Parameter(NON_NEGATIVE)
    slope_scale = Parameter(NON_NEGATIVE)

    def __init__(
        self,
        num_timesteps: Any,
        level_scale: Any,
        slope_scale: Any,
        initial_state_prior: Any,
        observation_noise_scale: Any = 0.0,
        name: str | None = None,
        **linear_gaussian_ssm_kwargs: Any,
    ) -> None:
        self._build(locals())
        self._require_state(2)

    def _transition(self, t: Any) -> Linear:
        scales = _along(self.level_scale, [1, 0]) + _along(self.slope_scale, [0, 1])
        return self._with_noise(self._constant([[1, 1], [0, 1]]), scales)


class SemiLocalLinearTrendStateSpaceModel(Structural):
    """A local linear trend whose slope keeps only `autoregressive_coef` of its distance from `slope_mean`."""

    level_scale = Parameter(NON_NEGATIVE)
    slope_mean = Parameter()
    slope_scale = Parameter(NON_NEGATIVE)
    autoregressive_coef = Parameter()

    def __init__(
        self,
        num_timesteps: Any,
        level_scale: Any,
        slope_mean: Any,
        slope_scale: Any,
        autoregressive_coef: Any,
        initial_state_prior: Any,
        observation_noise_scale: Any = 0.0,
        name: str | None = None,
        **linear_gaussian_ssm_kwargs: Any,
    ) -> None:
        self._build(locals())
        self._require_state(2)

    def _transition(self, t: Any) -> Linear:
        kept = tf.convert_to_tensor(self.autoregressive_coef)
        matrix = tf.linalg.diag(_along(kept, [0, 1])) + self._constant([[1, 1], [0, 0]])
        scales = _along(self.level_scale, [1, 0]) + _along(self.slope_scale, [0, 1])
        return Linear(matrix, _along((1 - kept) * self.slope_mean, [0, 1])[..., None], tf.linalg.diag(scales))


class AutoregressiveStateSpaceModel(Structural):
    """A level that is `coefficients` times its last values, the latest first, plus noise. They are the state."""

    coefficients = Parameter(rank=1)
    level_scale = Parameter(NON_NEGATIVE)

    def __init__(
        self,
        num_timesteps: Any,
        coefficients: Any,
        level_scale: Any,
        initial_state_prior: Any,
        observation_noise_scale: Any = 0.0,
        name: str | None = None,
        **linear_gaussian_ssm_kwargs: Any,
    ) -> None:
        self._build(locals())
        self._require_state(self.order)

    @property
    def order(self) -> Any:
        return self.coefficients.shape[-1]

    def _transition(self, t: Any) -> Linear:
        matrix = tf.expand_dims(self.coefficients, -2)
        if self.order != 1:
            *batch, _, order = _shapes.sizes_of(matrix)
            matrix = tf.concat([matrix, with_batch(tf.eye(order - 1, order, dtype=self.dtype), tuple(batch))], -2)
        return self._with_noise(matrix, _along(self.level_scale, self._unit(0)))


class SeasonalStateSpaceModel(Structural):
    """An effect for each season, which drifts when its season ends. The state has the present season's first.

    `num_steps_per_season` is one number, one for each season, or a matrix with a row for each of several cycles.
    """

    drift_scale = Parameter(NON_NEGATIVE)

    def __init__(
        self,
        num_timesteps: Any,
        num_seasons: Any,
        drift_scale: Any,
        initial_state_prior: Any,
        observation_noise_scale: Any = 0.0,
        num_steps_per_season: Any = 1,
        name: str | None = None,
        **linear_gaussian_ssm_kwargs: Any,
    ) -> None:
        self._build(locals())
        self.num_seasons = _shapes.known_integer(num_seasons, "num_seasons")
        self._require_state(self.num_seasons)
        lengths = np.asarray(tf.get_static_value(num_steps_per_season))
        if lengths.dtype.kind not in "iu" or lengths.ndim > 2 or lengths.shape[-1:] not in ((), (self.num_seasons,)):
            raise ValueError(
                f"`num_steps_per_season` must be a constant integer, or have one for each of the {self.num_seasons} "
                f"seasons in its last axis, but got {num_steps_per_season!r}."
            )
        if lengths.min() < 1:
            raise ValueError(f"A season must last at least one step, but `num_steps_per_season` has {lengths.min()}.")
        self.num_steps_per_season = lengths if lengths.ndim else np.full(self.num_seasons, lengths)
        self._ends = tf.constant(np.cumsum(self.num_steps_per_season), tf.int32)
        self._varying = (bool(lengths.max() > 1), False)

    def _transition(self, t: Any) -> Linear:
        same = tf.eye(self.num_seasons, dtype=self.dtype)
        matrix, drifting = tf.roll(same, -1, 0), same[-1]
        if self._varying[0]:
            is_last = tf.reduce_any(tf.equal(t % self._ends[-1] + 1, self._ends))
            matrix, drifting = tf.where(is_last, matrix, same), drifting * tf.cast(is_last, self.dtype)
        return self._with_noise(matrix, _along(self.drift_scale, drifting))


class SmoothSeasonalStateSpaceModel(Structural):
    """Drifting waves that repeat `frequency_multipliers` times in a `period`. Each adds 2 to the state size."""

    period = Parameter()
    frequency_multipliers = Parameter(rank=1)
    drift_scale = Parameter(NON_NEGATIVE)

    def __init__(
        self,
        num_timesteps: Any,
        period: Any,
        frequency_multipliers: Any,
        drift_scale: Any,
        initial_state_prior: Any,
        observation_noise_scale: Any = 0.0,
        name: str | None = None,
        **linear_gaussian_ssm_kwargs: Any,
    ) -> None:
        self._build(locals())
        self._require_state(2 * self.frequency_multipliers.shape[-1])

    def _transition(self, t: Any) -> Linear:
        angles = _along(math.tau / tf.convert_to_tensor(self.period), tf.repeat(self.frequency_multipliers, 2, -1))
        above = tf.linalg.diag((tf.sin(angles) * self._firsts())[..., :-1], k=1)
        matrix = tf.linalg.diag(tf.cos(angles)) + above - tf.linalg.matrix_transpose(above)
        return self._with_noise(matrix, _along(self.drift_scale, tf.ones_like(self._firsts())))

    def _observation(self, t: Any) -> Linear:
        return self._observed(self._firsts())

    def _firsts(self) -> tf.Tensor:
        return self._constant([1, 0] * self.frequency_multipliers.shape[-1])


class DynamicLinearRegressionStateSpaceModel(Structural):
    """A regression on row `t` of `design_matrix`, whose weights are the state and take random steps."""

    design_matrix = Parameter(rank=2)
    drift_scale = Parameter(NON_NEGATIVE)
    _varying = (False, True)

    def __init__(
        self,
        num_timesteps: Any,
        design_matrix: Any,
        drift_scale: Any,
        initial_state_prior: Any,
        observation_noise_scale: Any = 0.0,
        name: str | None = None,
        **linear_gaussian_ssm_kwargs: Any,
    ) -> None:
        self._build(locals())
        self._require_state(self.design_matrix.shape[-1])

    def _transition(self, t: Any) -> Linear:
        ones = tf.ones([self.latent_size_tensor()], self.dtype)
        return self._with_noise(tf.linalg.diag(ones), _along(self.drift_scale, ones))

    def _observation(self, t: Any) -> Linear:
        return self._observed(tf.gather(self.design_matrix, t, axis=-2))
