"""The base of state-space models that compute their matrices from a few parameters."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tenfold as tf
from tenfold.probability._parameters import NON_NEGATIVE, Parameter, common_dtype
from tenfold.probability.distributions import LinearGaussianStateSpaceModel, MultivariateNormalLinearOperator
from tenfold.probability.distributions._kalman import Linear


def _operator(linear: Linear) -> Any:
    return tf.linalg.LinearOperatorFullMatrix(linear.matrix)


def _noise(linear: Linear) -> Any:
    root = linear.root
    if root.shape[-2] != root.shape[-1]:
        cov = tf.matmul(root, root, transpose_b=True)
        root = tf.sqrt(cov) if cov.shape[-1] == 1 else tf.linalg.cholesky(cov)
    return MultivariateNormalLinearOperator(linear.shift[..., 0], tf.linalg.LinearOperatorFullMatrix(root))


class Structural(LinearGaussianStateSpaceModel):
    """A subclass defines `_transition` and `_observation`. They run at each use, so parameters may be variables."""

    observation_noise_scale = Parameter(NON_NEGATIVE)
    _varying = (False, False)

    def _build(self, given: dict[str, Any], prior: Any = None, **options: Any) -> None:
        """Takes the constructor's `locals()`."""
        parameters = dict(given)
        extra = parameters.pop("linear_gaussian_ssm_kwargs")
        prior = given["initial_state_prior"] if prior is None else prior
        steps = options.pop("num_timesteps", given.get("num_timesteps"))
        self._start({**parameters, **extra}, given["name"] or type(self).__name__, steps, prior, **options, **extra)
        self._keep(given, self.dtype)
        common_dtype([prior, *[getattr(self, name) for name in self._declared]])

    def _batched_parameters(self) -> list[tuple[str, Any, int]]:
        return [*super()._batched_parameters(), ("initial_state_prior", self.initial_state_prior, 0)]

    def _require_state(self, size: Any) -> None:
        given = self.initial_state_prior.event_shape
        if not given.is_compatible_with([size]):
            raise ValueError(
                f"This {type(self).__name__} has a state of size {size}, but `initial_state_prior` has size {given[0]}."
            )

    def _parameter_control_dependencies(self, is_init: bool) -> None:
        if self.validate_args and not is_init:
            self._values()

    def _constant(self, value: Any) -> tf.Tensor:
        return tf.constant(value, self.dtype)

    def _with_noise(self, matrix: tf.Tensor, scale_diag: tf.Tensor) -> Linear:
        return Linear(matrix, tf.zeros([tf.shape(matrix)[-2], 1], self.dtype), tf.linalg.diag(scale_diag))

    def _observed(self, weights: tf.Tensor) -> Linear:
        """The observation of `weights` times the state."""
        root = tf.convert_to_tensor(self.observation_noise_scale)[..., None, None]
        return Linear(weights[..., None, :], self._constant([[0]]), root)

    def _unit(self, index: Any) -> tf.Tensor:
        return tf.one_hot(index, self.latent_size_tensor(), dtype=self.dtype)

    def _observation(self, t: Any) -> Linear:
        return self._observed(self._unit(0))

    def _view(self, part: Callable[[Any], Linear], varies: bool, show: Callable[[Linear], Any]) -> Any:
        return (lambda t: show(part(t))) if varies else show(part(self.initial_step))

    @property
    def transition_matrix(self) -> Any:
        return self._view(self._transition, self._varying[0], _operator)

    @property
    def transition_noise(self) -> Any:
        return self._view(self._transition, self._varying[0], _noise)

    @property
    def observation_matrix(self) -> Any:
        return self._view(self._observation, self._varying[1], _operator)

    @property
    def observation_noise(self) -> Any:
        return self._view(self._observation, self._varying[1], _noise)
