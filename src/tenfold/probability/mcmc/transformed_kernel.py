"""Sampling a constrained variable by running a chain on an unconstrained one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import tenfold as tf
from tenfold.probability.mcmc._kernel import TransitionKernel, for_each_part, like, parts_of, with_innermost

__all__ = ["TransformedTransitionKernel", "TransformedTransitionKernelResults", "make_transformed_log_prob"]


def _through(bijector: Any, method: str, *columns: list[Any]) -> list[Any]:
    """The results of a method of `bijector`, which takes all parts together, or is one for each, or one for all."""
    layout = getattr(bijector, "forward_min_event_ndims", None)
    if tf.nest.is_nested(layout):
        return tf.nest.flatten(getattr(bijector, method)(*[like(layout, column) for column in columns]))
    rows = zip(for_each_part(bijector, columns[0], "bijector"), *columns, strict=True)
    return [getattr(each, method)(*arguments) for each, *arguments in rows]


def make_transformed_log_prob(
    log_prob_fn: Callable[..., Any], bijector: Any, direction: str, enable_bijector_caching: bool = True
) -> Callable[..., tf.Tensor]:
    """The log density of parts that `bijector` maps to the arguments of `log_prob_fn`.

    `bijector` is joint, one for each part, or one for all. `direction` names the method that maps: 'forward' or
    'inverse'.
    """
    if direction not in ("forward", "inverse"):
        raise ValueError(f"`direction` must be 'forward' or 'inverse', but got {direction!r}.")

    def transformed_log_prob(*state_parts: Any) -> tf.Tensor:
        parts = [tf.convert_to_tensor(part) if enable_bijector_caching else tf.identity(part) for part in state_parts]
        total = tf.convert_to_tensor(log_prob_fn(*_through(bijector, direction, parts)))
        chain_rank = len(total.shape)
        for part in parts:
            if len(part.shape) < chain_rank:
                raise ValueError(
                    f"The log density has shape {total.shape} for a state of shape {part.shape}.\n\n"
                    "It must have one value for each chain or draw. Sum over the data."
                )
        ranks = [len(part.shape) - chain_rank for part in parts]
        for log_det in _through(bijector, f"{direction}_log_det_jacobian", parts, ranks):
            total += tf.cast(log_det, total.dtype)
        return total

    return transformed_log_prob


class TransformedTransitionKernelResults(NamedTuple):
    """The state as the inner kernel sees it, and that kernel's results."""

    transformed_state: Any
    inner_results: Any


class TransformedTransitionKernel(TransitionKernel):
    """Runs `inner_kernel` on `bijector.inverse(state)`. The target and the states stay those of the user's variable."""

    bijector: Any

    def __init__(self, inner_kernel: Any, bijector: Any, name: str | None = None) -> None:
        self._keep(locals())
        self._unconstrained = with_innermost(
            inner_kernel, "target_log_prob_fn", lambda target: make_transformed_log_prob(target, bijector, "forward")
        )
        if self._unconstrained is None:
            raise ValueError("`inner_kernel`, or a kernel within it, must have `target_log_prob_fn` in `parameters`.")

    @property
    def is_calibrated(self) -> bool:
        """Whether the inner kernel is."""
        return self._unconstrained.is_calibrated

    def bootstrap_results(self, init_state: Any = None, transformed_init_state: Any = None) -> Any:
        """The results to start with, given the state either before or after the inverse of the bijector."""
        if (init_state is None) == (transformed_init_state is None):
            raise ValueError("Must specify exactly one of `init_state` or `transformed_init_state`.")
        if init_state is None:
            state = like(transformed_init_state, parts_of(transformed_init_state))
        else:
            state = like(init_state, _through(self.bijector, "inverse", parts_of(init_state)))
        return TransformedTransitionKernelResults(state, self._unconstrained.bootstrap_results(state))

    def one_step(self, current_state: Any, previous_kernel_results: Any, seed: Any = None) -> tuple[Any, Any]:
        """A step from the transformed state in the results. `current_state` gives only the structure."""
        seeding = {} if seed is None else {"seed": seed}
        state, results = self._unconstrained.one_step(*previous_kernel_results, **seeding)
        constrained = _through(self.bijector, "forward", parts_of(state))
        return like(current_state, constrained), TransformedTransitionKernelResults(state, results)
