"""The Metropolis-Hastings correction, and the random walk."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import tenfold as tf
from tenfold.probability._seeds import sanitize_seed, split_seed
from tenfold.probability.mcmc._kernel import (
    TransitionKernel,
    choose,
    for_each_part,
    like,
    log_density,
    nan_as_impossible,
    no_seed,
    parts_of,
)

# Fields of a proposal's results that have no value for each chain.
_SHARED_FIELDS = ("seed", "step_size", "num_leapfrog_steps")


class MetropolisHastingsKernelResults(NamedTuple):
    accepted_results: Any
    is_accepted: Any
    log_accept_ratio: Any
    proposed_state: Any
    proposed_results: Any
    extra: Any
    seed: Any


class Corrected(TransitionKernel):
    """Accepts or rejects what `_proposer` proposes."""

    _proposer: Any
    is_calibrated = True

    def bootstrap_results(self, init_state: Any) -> Any:
        results = self._proposer.bootstrap_results(init_state)
        if not hasattr(results, "target_log_prob"):
            raise ValueError("The results of the inner kernel must have a field `target_log_prob`.")
        zeros, state = tf.zeros_like(results.target_log_prob), like(init_state, parts_of(init_state))
        accepted = tf.ones_like(zeros, tf.bool)
        return MetropolisHastingsKernelResults(_seedless(results), accepted, zeros, state, results, [], no_seed())

    def one_step(self, current_state: Any, previous_kernel_results: Any, seed: Any = None) -> tuple[Any, Any]:
        seed, before = sanitize_seed(seed), previous_kernel_results.accepted_results
        proposing, accepting = split_seed(seed, 2)
        proposal, results = self._proposer.one_step(current_state, before, seed=proposing)
        log_ratio = results.target_log_prob - before.target_log_prob + getattr(results, "log_acceptance_correction", 0)
        log_ratio = nan_as_impossible(log_ratio)
        uniform = tf.random.stateless_uniform(tf.shape(log_ratio), accepting, dtype=log_ratio.dtype)
        accepted = tf.math.log(uniform) < log_ratio
        fields = [name for name in results._fields if name not in _SHARED_FIELDS]
        kept = {name: choose(accepted, getattr(results, name), getattr(before, name)) for name in fields}
        return choose(accepted, proposal, current_state), MetropolisHastingsKernelResults(
            _seedless(results._replace(**kept)), accepted, log_ratio, proposal, results, [], seed
        )


def _seedless(results: Any) -> Any:
    return results._replace(seed=[]) if hasattr(results, "seed") else results


class MetropolisHastings(Corrected):
    """Makes `inner_kernel` converge. Its results hold `target_log_prob`, and perhaps `log_acceptance_correction`."""

    def __init__(self, inner_kernel: Any, name: str | None = None) -> None:
        self._keep(locals())
        self._proposer = inner_kernel


def _random_walk(scale: Any, draw: Callable[..., tf.Tensor]) -> Callable[..., list[tf.Tensor]]:
    def propose(state_parts: list[tf.Tensor], seed: Any) -> list[tf.Tensor]:
        scales, seeds = for_each_part(scale, state_parts, "scale"), split_seed(seed, len(state_parts))
        each = zip(state_parts, scales, seeds, strict=True)
        return [part + size * draw(tf.shape(part), own, dtype=part.dtype) for part, size, own in each]

    return propose


def random_walk_normal_fn(scale: Any = 1.0, name: str | None = None) -> Callable[..., list[tf.Tensor]]:
    """A `new_state_fn` that adds normal noise. `scale` may be a list, with one for each part of the state."""
    return _random_walk(scale, tf.random.stateless_normal)


def random_walk_uniform_fn(scale: Any = 1.0, name: str | None = None) -> Callable[..., list[tf.Tensor]]:
    """A `new_state_fn` that adds noise that is uniform between `-scale` and `scale`."""
    return _random_walk(scale, lambda shape, seed, dtype: tf.random.stateless_uniform(shape, seed, -1, 1, dtype))


class UncalibratedRandomWalkResults(NamedTuple):
    log_acceptance_correction: Any
    target_log_prob: Any
    seed: Any


class UncalibratedRandomWalk(TransitionKernel):
    """The proposals of `RandomWalkMetropolis`."""

    target_log_prob_fn: Callable[..., Any]
    new_state_fn: Callable[..., Any]
    is_calibrated = False

    def __init__(
        self,
        target_log_prob_fn: Callable[..., Any],
        new_state_fn: Callable[..., Any] | None = None,
        experimental_shard_axis_names: Any = None,
        name: str | None = None,
    ) -> None:
        new_state_fn = new_state_fn or random_walk_normal_fn()
        self._keep(locals())

    def bootstrap_results(self, init_state: Any) -> Any:
        target = log_density(self.target_log_prob_fn, parts_of(init_state))
        return UncalibratedRandomWalkResults(tf.zeros_like(target), target, no_seed())

    def one_step(self, current_state: Any, previous_kernel_results: Any, seed: Any = None) -> tuple[Any, Any]:
        seed = sanitize_seed(seed)
        state = like(current_state, self.new_state_fn(parts_of(current_state), seed))
        return state, self.bootstrap_results(state)._replace(seed=seed)


class RandomWalkMetropolis(Corrected):
    """Proposes `new_state_fn(state_parts, seed)`, which must be symmetric, and by default adds normal noise."""

    def __init__(
        self,
        target_log_prob_fn: Callable[..., Any],
        new_state_fn: Callable[..., Any] | None = None,
        experimental_shard_axis_names: Any = None,
        name: str | None = None,
    ) -> None:
        self._keep(locals())
        self._proposer = UncalibratedRandomWalk(**self.parameters)
