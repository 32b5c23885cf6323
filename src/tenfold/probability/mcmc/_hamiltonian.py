"""Hamiltonian Monte Carlo."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tenfold as tf
from tenfold.probability._seeds import sanitize_seed, split_seed
from tenfold.probability.mcmc._kernel import (
    TransitionKernel,
    for_each_part,
    like,
    log_density,
    no_seed,
    parts_of,
    sum_per_chain,
)
from tenfold.probability.mcmc._metropolis import Corrected


class Point(NamedTuple):
    """A point on a trajectory. All but the target are lists, with an item for each part of the state."""

    position: list[tf.Tensor]
    momentum: list[tf.Tensor]
    target: tf.Tensor
    gradient: list[tf.Tensor]

    def kinetic_energy(self) -> tf.Tensor:
        return 0.5 * sum_per_chain([tf.square(part) for part in self.momentum], self.target)


def target_and_gradient(target_log_prob_fn: Callable[..., Any], position: list[tf.Tensor]) -> tuple[tf.Tensor, Any]:
    if not all(part.dtype.is_floating for part in position):
        raise TypeError(f"The state must be floating-point, but is {[part.dtype.name for part in position]}.")
    # One tensor may start several parts, and each needs a gradient of its own.
    position = [tf.identity(part) for part in position]
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(position)
        target = log_density(target_log_prob_fn, position)
    gradient = tape.gradient(target, position)
    if missing := [index for index, each in enumerate(gradient) if each is None]:
        raise ValueError(f"`target_log_prob_fn` has no gradient for part {missing[0]} of the state.")
    return target, [tf.convert_to_tensor(each) for each in gradient]


def leapfrog(target_log_prob_fn: Callable[..., Any], point: Point, step_sizes: Sequence[tf.Tensor]) -> Point:
    def moved(values: Sequence[tf.Tensor], rates: Sequence[tf.Tensor], share: float) -> list[tf.Tensor]:
        return [value + share * size * rate for value, rate, size in zip(values, rates, step_sizes, strict=True)]

    momentum = moved(point.momentum, point.gradient, 0.5)
    position = moved(point.position, momentum, 1.0)
    target, gradient = target_and_gradient(target_log_prob_fn, position)
    return Point(position, moved(momentum, gradient, 0.5), target, gradient)


def launch(state: Any, results: Any, seed: tf.Tensor) -> Point:
    """The start of a trajectory from `state`, with fresh momentum."""
    position = parts_of(state)
    seeds = zip(position, split_seed(seed, len(position)), strict=True)
    momentum = [tf.random.stateless_normal(tf.shape(part), own, dtype=part.dtype) for part, own in seeds]
    return Point(position, momentum, results.target_log_prob, list(results.grads_target_log_prob))


def step_sizes_for(step_size: Any, position: Sequence[tf.Tensor]) -> list[tf.Tensor]:
    pairs = zip(for_each_part(step_size, position, "step_size"), position, strict=True)
    return [tf.cast(tf.convert_to_tensor(size, dtype_hint=part.dtype), part.dtype) for size, part in pairs]


def stored_step_size(step_size: Any, target: tf.Tensor) -> Any:
    return tf.nest.map_structure(lambda size: tf.convert_to_tensor(size, dtype_hint=target.dtype), step_size)


class UncalibratedHamiltonianMonteCarloKernelResults(NamedTuple):
    log_acceptance_correction: Any
    target_log_prob: Any
    grads_target_log_prob: Any
    initial_momentum: Any
    final_momentum: Any
    step_size: Any
    num_leapfrog_steps: Any
    seed: Any


class UncalibratedHamiltonianMonteCarlo(TransitionKernel):
    """The proposals of `HamiltonianMonteCarlo`."""

    target_log_prob_fn: Callable[..., Any]
    step_size: Any
    num_leapfrog_steps: Any
    state_gradients_are_stopped: bool
    store_parameters_in_results: bool
    is_calibrated = False

    def __init__(
        self,
        target_log_prob_fn: Callable[..., Any],
        step_size: Any,
        num_leapfrog_steps: Any,
        state_gradients_are_stopped: bool = False,
        store_parameters_in_results: bool = False,
        experimental_shard_axis_names: Any = None,
        name: str | None = None,
    ) -> None:
        self._keep(locals())

    def bootstrap_results(self, init_state: Any) -> Any:
        position = self._stopped(parts_of(init_state))
        target, gradient = target_and_gradient(self.target_log_prob_fn, position)
        settings: Any = [], []
        if self.store_parameters_in_results:
            settings = stored_step_size(self.step_size, target), tf.cast(self.num_leapfrog_steps, tf.int32)
        still = [tf.zeros_like(part) for part in position]
        return UncalibratedHamiltonianMonteCarloKernelResults(
            tf.zeros_like(target), target, gradient, still, list(still), settings[0], settings[1], no_seed()
        )

    def one_step(self, current_state: Any, previous_kernel_results: Any, seed: Any = None) -> tuple[Any, Any]:
        seed, settings = sanitize_seed(seed), previous_kernel_results if self.store_parameters_in_results else self
        start = launch(self._stopped(current_state), previous_kernel_results, seed)
        step_sizes, count = step_sizes_for(settings.step_size, start.position), settings.num_leapfrog_steps
        count = tf.cast(count, tf.int32)
        _, end = tf.while_loop(
            lambda done, point: done < count,
            lambda done, point: (done + 1, leapfrog(self.target_log_prob_fn, point, step_sizes)),
            (tf.constant(0), start),
        )
        return like(current_state, self._stopped(end.position)), previous_kernel_results._replace(
            log_acceptance_correction=start.kinetic_energy() - end.kinetic_energy(),
            target_log_prob=end.target,
            grads_target_log_prob=end.gradient,
            initial_momentum=start.momentum,
            final_momentum=end.momentum,
            seed=seed,
        )

    def _stopped(self, state: Any) -> Any:
        return tf.nest.map_structure(tf.stop_gradient, state) if self.state_gradients_are_stopped else state


class HamiltonianMonteCarlo(Corrected):
    """Follows the gradient of `target_log_prob_fn(*state_parts)` for `num_leapfrog_steps`, from a random momentum.

    `step_size` broadcasts against the state, and may be a list with one for each part.
    """

    def __init__(
        self,
        target_log_prob_fn: Callable[..., Any],
        step_size: Any,
        num_leapfrog_steps: Any,
        state_gradients_are_stopped: bool = False,
        store_parameters_in_results: bool = False,
        experimental_shard_axis_names: Any = None,
        name: str | None = None,
    ) -> None:
        self._keep(locals())
        self._proposer = UncalibratedHamiltonianMonteCarlo(**self.parameters)
