"""The sum of independent state-space models."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import tenfold as tf
from tenfold.probability import _shapes
from tenfold.probability._parameters import Parameter, common_dtype
from tenfold.probability.distributions import LinearGaussianStateSpaceModel, MultivariateNormalLinearOperator
from tenfold.probability.distributions._kalman import Linear, with_batch
from tenfold.probability.distributions._state_space import mean_and_root
from tenfold.probability.sts._structural import Structural
from tenfold.probability.util import DeferredTensor


def _joined(matrices: Sequence[tf.Tensor], axis: int) -> tf.Tensor:
    batch = _shapes.broadcast(*[_shapes.sizes_of(each)[:-2] for each in matrices])
    return tf.concat([with_batch(each, batch) for each in matrices], axis)


def _block_diagonal(matrices: Sequence[tf.Tensor]) -> tf.Tensor:
    return tf.linalg.LinearOperatorBlockDiag([tf.linalg.LinearOperatorFullMatrix(each) for each in matrices]).to_dense()


def _joint_prior(priors: Sequence[Any]) -> Any:
    def mean(_: Any) -> tf.Tensor:
        return _joined([mean_and_root(each, "initial_state_prior")[0] for each in priors], -2)[..., 0]

    def root(_: Any) -> tf.Tensor:
        return _block_diagonal([mean_and_root(each, "initial_state_prior")[1] for each in priors])

    variables = [variable for each in priors for variable in each.variables]
    loc, scale = [
        DeferredTensor(variables, part, priors[0].dtype, shape=part(None).shape) if variables else part(None)
        for part in (mean, root)
    ]
    return MultivariateNormalLinearOperator(loc, tf.linalg.LinearOperatorFullMatrix(scale))


class AdditiveStateSpaceModel(Structural):
    """The sum of the series of `component_ssms`, whose states are joined in order, and of `constant_offset`.

    The offset's last axis, if it has one, is time. `observation_noise_scale` and `initial_state_prior`, if they are
    given, replace those of the components.
    """

    constant_offset = Parameter()

    def __init__(
        self,
        component_ssms: Iterable[LinearGaussianStateSpaceModel],
        constant_offset: Any = 0.0,
        observation_noise_scale: Any = None,
        initial_state_prior: Any = None,
        initial_step: Any = 0,
        validate_args: bool = False,
        name: str | None = None,
        **linear_gaussian_ssm_kwargs: Any,
    ) -> None:
        component_ssms = list(component_ssms)
        given = dict(locals())
        if not component_ssms or not all(isinstance(each, LinearGaussianStateSpaceModel) for each in component_ssms):
            raise ValueError(f"`component_ssms` must be one or more state-space models, but got {component_ssms}.")
        common_dtype(component_ssms)
        events = [each.event_shape for each in component_ssms]
        if not all(each.is_compatible_with(events[0]) for each in events):
            raise ValueError(f"The components must agree on [num_timesteps, observation_size], but have {events}.")
        self.component_ssms = component_ssms
        self._varying = (
            any(each._varying[0] for each in component_ssms),
            any(each._varying[1] for each in component_ssms),
        )
        if initial_state_prior is None:
            initial_state_prior = _joint_prior([each.initial_state_prior for each in component_ssms])
        options = {"initial_step": initial_step, "validate_args": validate_args}
        self._build(given, initial_state_prior, num_timesteps=component_ssms[0].num_timesteps, **options)
        self._require_state(tf.get_static_value(sum(each.latent_size_tensor() for each in component_ssms)))
        if self.constant_offset.shape[-1:] not in ([], [1]):
            self._varying = (self._varying[0], True)

    def _batched_parameters(self) -> list[tuple[str, Any, int]]:
        """The batch lies in the components too, so it cannot be sliced by its parameters."""
        return []

    def _transition(self, t: Any) -> Linear:
        matrices, shifts, roots = zip(*[each._transition(t) for each in self.component_ssms], strict=True)
        return Linear(_block_diagonal(matrices), _joined(shifts, -2), _block_diagonal(roots))

    def _observation(self, t: Any) -> Linear:
        matrices, shifts, roots = zip(*[each._observation(t) for each in self.component_ssms], strict=True)
        offset = tf.convert_to_tensor(self.constant_offset)
        if offset.shape.rank:
            offset = tf.gather(offset, tf.minimum(t, tf.shape(offset)[-1] - 1), axis=-1)
        shift = functools.reduce(tf.add, shifts, offset[..., None, None])
        if self.observation_noise_scale is None:
            # Side by side the roots add their covariances, with no square root whose gradient is infinite at zero.
            return Linear(_joined(matrices, -1), shift, _joined(roots, -1))
        identity = tf.eye(tf.shape(shift)[-2], dtype=self.dtype)
        return Linear(
            _joined(matrices, -1), shift, tf.convert_to_tensor(self.observation_noise_scale)[..., None, None] * identity
        )
