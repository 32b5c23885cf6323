"""`LinearGaussianStateSpaceModel`: checks a model's parts, and hands them as plain tensors to the Kalman filter."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import tenfold as tf
from tenfold.probability import _shapes
from tenfold.probability._parameters import as_parameter
from tenfold.probability._seeds import split_seed
from tenfold.probability._shapes import Sizes
from tenfold.probability.bijectors import Identity
from tenfold.probability.distributions import _kalman
from tenfold.probability.distributions._distribution import FULLY_REPARAMETERIZED, Distribution
from tenfold.probability.distributions._independent import Independent
from tenfold.probability.distributions._kalman import Linear, Moments, System
from tenfold.probability.distributions._location_scale import Normal
from tenfold.probability.distributions._multivariate_normal import MultivariateNormalLinearOperator


class FilterResults(NamedTuple):
    """For each step `t`, given the observations up to it: `z[t]`, `z[t + 1]`, and what `x[t]` was expected to be."""

    log_likelihoods: tf.Tensor
    filtered_means: tf.Tensor
    filtered_covs: tf.Tensor
    predicted_means: tf.Tensor
    predicted_covs: tf.Tensor
    observation_means: tf.Tensor
    observation_covs: tf.Tensor


def mean_and_root(normal: Any, name: str) -> tuple[tf.Tensor, tf.Tensor]:
    """The mean of a normal vector as a column, and a matrix whose product with its transpose is the covariance."""
    if isinstance(normal, MultivariateNormalLinearOperator):
        return normal.mean()[..., None], normal.scale.to_dense()
    if isinstance(normal, Independent) and isinstance(normal.distribution, Normal) and normal.event_shape.rank == 1:
        return normal.mean()[..., None], tf.linalg.diag(normal.stddev())
    raise TypeError(f"`{name}` must be a normal distribution of vectors, such as MultivariateNormalDiag, not {normal}.")


def _at(part: Any, t: Any) -> Any:
    return part(t) if callable(part) else part


def _as_operator(matrix: Any, dtype: tf.DType, name: str) -> Any:
    if isinstance(matrix, tf.linalg.LinearOperator):
        return matrix
    matrix = as_parameter(matrix, None if hasattr(matrix, "dtype") else dtype)
    if matrix.shape.rank is not None and matrix.shape.rank < 2:
        raise ValueError(f"`{name}` must be a matrix or a batch of them, but has shape {matrix.shape}.")
    return tf.linalg.LinearOperatorFullMatrix(matrix)


def _vectors(moments: Moments) -> tuple[tf.Tensor, tf.Tensor]:
    return moments.mean[..., 0], moments.cov


class LinearGaussianStateSpaceModel(Distribution):
    """The distribution of a series `x`, of shape `[num_timesteps, observation_size]`, that has a hidden state `z`.

        z[0] ~ initial_state_prior
        x[t] = observation_matrix @ z[t] + observation_noise
        z[t + 1] = transition_matrix @ z[t] + transition_noise

    A matrix is a tensor or a `LinearOperator`, and a noise is a multivariate normal. Each may be a function of `t`,
    which starts at `initial_step`. A `mask` has time in its last axis, and is true where an observation is missing.
    """

    def __init__(
        self,
        num_timesteps: Any,
        transition_matrix: Any,
        transition_noise: Any,
        observation_matrix: Any,
        observation_noise: Any,
        initial_state_prior: Any,
        initial_step: Any = 0,
        mask: Any = None,
        experimental_parallelize: bool = False,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "LinearGaussianStateSpaceModel",
    ) -> None:
        parameters = dict(locals())
        options = (initial_step, mask, experimental_parallelize, validate_args, allow_nan_stats)
        self._start(parameters, name, num_timesteps, initial_state_prior, *options)
        self._transition_matrix, self._observation_matrix = [
            parameters[key] if callable(parameters[key]) else _as_operator(parameters[key], self.dtype, key)
            for key in ("transition_matrix", "observation_matrix")
        ]
        self._transition_noise, self._observation_noise = transition_noise, observation_noise
        self._varying = (
            callable(transition_matrix) or callable(transition_noise),
            callable(observation_matrix) or callable(observation_noise),
        )
        self._first_step()

    def _start(
        self,
        parameters: dict[str, Any],
        name: str,
        num_timesteps: Any,
        initial_state_prior: Any,
        initial_step: Any = 0,
        mask: Any = None,
        experimental_parallelize: bool = False,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
    ) -> None:
        if not isinstance(initial_state_prior, MultivariateNormalLinearOperator):
            mean_and_root(initial_state_prior, "initial_state_prior")
        steps = _shapes.as_sizes(num_timesteps, "`num_timesteps`")
        if len(steps) != 1 or (_shapes.is_known(steps[0]) and steps[0] < 1):
            raise ValueError(f"`num_timesteps` must be a positive integer, but got {num_timesteps}.")
        self._steps, self._initial_state_prior, self._mask = steps[0], initial_state_prior, as_parameter(mask, tf.bool)
        self._initial_step = initial_step if isinstance(initial_step, tf.Variable) else tf.cast(initial_step, tf.int32)
        self.experimental_parallelize = experimental_parallelize
        dtype = initial_state_prior.dtype
        super().__init__(dtype, FULLY_REPARAMETERIZED, validate_args, allow_nan_stats, parameters, name=name)

    @property
    def num_timesteps(self) -> tf.Tensor:
        return tf.convert_to_tensor(self._steps, tf.int32)

    @property
    def initial_state_prior(self) -> Any:
        return self._initial_state_prior

    @property
    def initial_step(self) -> Any:
        return self._initial_step

    @property
    def mask(self) -> Any:
        return self._mask

    @property
    def transition_matrix(self) -> Any:
        return self._transition_matrix

    @property
    def transition_noise(self) -> Any:
        return self._transition_noise

    @property
    def observation_matrix(self) -> Any:
        return self._observation_matrix

    @property
    def observation_noise(self) -> Any:
        return self._observation_noise

    def get_transition_matrix_for_timestep(self, t: Any) -> Any:
        return _as_operator(_at(self.transition_matrix, t), self.dtype, "transition_matrix")

    def get_transition_noise_for_timestep(self, t: Any) -> Any:
        return _at(self.transition_noise, t)

    def get_observation_matrix_for_timestep(self, t: Any) -> Any:
        return _as_operator(_at(self.observation_matrix, t), self.dtype, "observation_matrix")

    def get_observation_noise_for_timestep(self, t: Any) -> Any:
        return _at(self.observation_noise, t)

    def latent_size_tensor(self) -> tf.Tensor:
        return self._initial_state_prior.event_shape_tensor()[-1]

    def observation_size_tensor(self) -> tf.Tensor:
        return self.event_shape_tensor()[-1]

    def forward_filter(self, x: Any, mask: Any = None, final_step_only: bool = False) -> FilterResults:
        """The Kalman filter. Covariances have the batch axes of the model and the mask, but not those of `x`.

        With `final_step_only` there is no axis of time, and the log likelihood is that of the whole series.
        """
        likelihoods, *moments = _kalman.filter_(*self._problem(x, mask))
        if final_step_only:
            likelihoods = tf.reduce_sum(likelihoods, -1)
            moments = tf.nest.map_structure(lambda each: each[..., -1, :, :], moments)
        return FilterResults(likelihoods, *[part for each in moments for part in _vectors(each)])

    def posterior_marginals(self, x: Any, mask: Any = None) -> tuple[tf.Tensor, tf.Tensor]:
        """The mean and covariance of each state, given the whole series."""
        return _vectors(_kalman.smooth(*self._problem(x, mask)))

    def backward_smoothing_pass(
        self, filtered_means: Any, filtered_covs: Any, predicted_means: Any, predicted_covs: Any
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """`posterior_marginals`, from the results of `forward_filter`. `predicted_covs` must be invertible."""
        moments = self._moments(filtered_means, filtered_covs), self._moments(predicted_means, predicted_covs)
        return _vectors(_kalman.smooth_filtered(self._system(), *moments))

    def latents_to_observations(self, latent_means: Any, latent_covs: Any) -> tuple[tf.Tensor, tf.Tensor]:
        """The mean and covariance of each observation, given those of its state."""
        return _vectors(_kalman.observe(self._system(), self._moments(latent_means, latent_covs)))

    def posterior_sample(
        self, x: Any, sample_shape: Any = (), mask: Any = None, seed: Any = None, name: str | None = None
    ) -> tf.Tensor:
        """Draws of all the states together, given the series, by Durbin and Koopman's simulation smoother."""
        system, x, missing = self._problem(x, mask)
        batches = [_shapes.sizes_of(each)[:-3] for each in (x, missing) if each is not None]
        sizes = _shapes.as_sizes(sample_shape) + _shapes.broadcast(_kalman.model_batch(system), *batches)
        states, series = _kalman.simulate(system, sizes, self._steps, split_seed(seed, 3))
        return (states + _kalman.smooth(_kalman.centred(system), x - series, missing).mean)[..., 0]

    def _log_prob(self, x: tf.Tensor, mask: Any = None) -> tf.Tensor:
        return _kalman.log_likelihood(*self._problem(x, mask))

    def _sample(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        system = self._system()
        return _kalman.simulate(system, sizes + _kalman.model_batch(system), self._steps, split_seed(seed, 3))[1][
            ..., 0
        ]

    def _mean(self) -> tf.Tensor:
        return self._unobserved().observation_means

    def _variance(self) -> tf.Tensor:
        return tf.linalg.diag_part(self._unobserved().observation_covs)

    def _unobserved(self) -> FilterResults:
        return self.forward_filter(tf.zeros(self.event_shape_tensor(), self.dtype), tf.ones([self._steps], tf.bool))

    def _default_event_space_bijector(self) -> Any:
        return Identity()

    def _batch_shape_tensor(self) -> tf.Tensor:
        return _shapes.as_tensor(_kalman.model_batch(self._first_step()))

    def _event_shape_tensor(self) -> tf.Tensor:
        return _shapes.as_tensor((self._steps, _shapes.sizes_of(self._observation(self._initial_step).matrix)[-2]))

    def _transition(self, t: Any) -> Linear:
        noise = mean_and_root(self.get_transition_noise_for_timestep(t), "transition_noise")
        return Linear(self.get_transition_matrix_for_timestep(t).to_dense(), *noise)

    def _observation(self, t: Any) -> Linear:
        noise = mean_and_root(self.get_observation_noise_for_timestep(t), "observation_noise")
        return Linear(self.get_observation_matrix_for_timestep(t).to_dense(), *noise)

    def _first_step(self) -> System:
        return self._system((False, False))

    def _system(self, varying: tuple[bool, bool] | None = None) -> System:
        def evaluated(part: Callable[[Any], Linear], varies: bool) -> Linear:
            first = tf.cast(self._initial_step, tf.int32)
            return tf.vectorized_map(part, first + tf.range(self._steps)) if varies else part(first)

        varying = varying or self._varying
        transition, observation = evaluated(self._transition, varying[0]), evaluated(self._observation, varying[1])
        system = System(
            *mean_and_root(self._initial_state_prior, "initial_state_prior"), transition, observation, varying
        )
        _check_sizes(system)
        return system

    def _moments(self, means: Any, covs: Any) -> Moments:
        return Moments(tf.convert_to_tensor(means, self.dtype)[..., None], tf.convert_to_tensor(covs, self.dtype))

    def _problem(self, x: Any, mask: Any) -> tuple[System, tf.Tensor, tf.Tensor | None]:
        system, x = self._system(), tf.convert_to_tensor(x, dtype_hint=self.dtype)
        if x.dtype != self.dtype:
            raise TypeError(f"The model is {self.dtype.name}, but the series is {x.dtype.name}. Use `tf.cast`.")
        event = (self._steps, _shapes.sizes_of(system.observation.matrix)[-2])
        x = _with_last_axes(x, event, "The series", "[num_timesteps, observation_size]")
        batches = {"the model": _kalman.model_batch(system), "the series": _shapes.sizes_of(x)[:-2]}
        mask = self._mask if mask is None else mask
        if mask is not None:
            mask = _with_last_axes(tf.convert_to_tensor(mask, tf.bool), event[:1], "`mask`", "[num_timesteps]")
            batches["`mask`"] = _shapes.sizes_of(mask)[:-1]
        _require_broadcast(batches)
        return system, x[..., None], None if mask is None else mask[..., None, None]


def _with_last_axes(x: tf.Tensor, sizes: Sizes, what: str, meaning: str) -> tf.Tensor:
    wanted = _shapes.static(sizes)
    if _shapes.rank_of(x) < len(sizes) or not wanted.is_compatible_with(x.shape[-len(sizes) :]):
        advice = " For a series of numbers, pass `x[..., None]`." if len(sizes) == 2 and wanted[1] == 1 else ""
        raise ValueError(f"{what} must end with the axes {meaning}, here {wanted}, but has shape {x.shape}.{advice}")
    if not (wanted.is_fully_defined() and x.shape[-len(sizes) :].is_fully_defined()):
        tf.debugging.assert_equal(tf.shape(x)[-len(sizes) :], list(sizes), f"{what} must end with the axes {meaning}.")
    return x


def _require_broadcast(batches: dict[str, Sizes]) -> None:
    known = [[size if _shapes.is_known(size) else 1 for size in sizes[::-1]] for sizes in batches.values()]
    for axis in range(max(map(len, known))):
        if len({sizes[axis] for sizes in known if axis < len(sizes)} - {1}) > 1:
            listed = ", ".join([f"{name} has {_shapes.static(sizes)}" for name, sizes in batches.items() if sizes])
            raise ValueError(f"The batch shapes do not broadcast: {listed}.")


def _check_sizes(system: System) -> None:
    size, dtype = system.mean.shape[-2], system.mean.dtype
    batches = {"`initial_state_prior`": _shapes.sizes_of(system.mean)[:-2]}
    for kind, linear, varies in zip(("transition", "observation"), system[2:4], system.varying, strict=True):
        rows = size if kind == "transition" else linear.matrix.shape[-2]
        if not linear.matrix.shape[-2:].is_compatible_with([rows, size]):
            raise ValueError(
                f"`initial_state_prior` gives a state of size {size}, so `{kind}_matrix` must have the shape "
                f"({rows}, {size}), but has {linear.matrix.shape[-2:]}."
            )
        if not linear.root.shape[-2:-1].is_compatible_with([rows]):
            raise ValueError(f"`{kind}_matrix` has {rows} rows, but `{kind}_noise` has size {linear.root.shape[-2]}.")
        for name, part in ((f"`{kind}_matrix`", linear.matrix), (f"`{kind}_noise`", linear.shift)):
            if part.dtype != dtype:
                raise TypeError(f"`initial_state_prior` is {dtype.name}, but {name} is {part.dtype.name}.")
            batches[name] = _shapes.sizes_of(part)[int(varies) : -2]
    _require_broadcast(batches)
