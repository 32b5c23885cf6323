"""Kernels that tune the step size of another, towards a chosen rate of acceptance."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import tenfold as tf
from tenfold.probability.math import reduce_logmeanexp
from tenfold.probability.mcmc._kernel import (
    TransitionKernel,
    for_each_part,
    like,
    nan_as_impossible,
    parts_of,
    with_innermost,
)


def _inner_field(results: Any, wanted: str) -> str:
    for name in ("inner_results", "accepted_results"):
        if hasattr(results, name):
            return name
    raise TypeError(f"The inner kernel's results have no `{wanted}`. Pass functions that get and set it.")


def _find(results: Any, name: str) -> Any:
    return (
        getattr(results, name) if hasattr(results, name) else _find(getattr(results, _inner_field(results, name)), name)
    )


def get_step_size(kernel_results: Any) -> Any:
    return _find(kernel_results, "step_size")


def set_step_size(kernel_results: Any, new_step_size: Any) -> Any:
    if hasattr(kernel_results, "step_size"):
        return kernel_results._replace(step_size=new_step_size)
    name = _inner_field(kernel_results, "step_size")
    return kernel_results._replace(**{name: set_step_size(getattr(kernel_results, name), new_step_size)})


def get_log_accept_prob(kernel_results: Any) -> tf.Tensor:
    return tf.minimum(nan_as_impossible(_find(kernel_results, "log_accept_ratio")), 0)


class _Adaptation(TransitionKernel):
    """A step size that several chains share is tuned by their mean acceptance."""

    inner_kernel: Any
    num_adaptation_steps: Any
    target_accept_prob: Any
    step_size_setter_fn: Callable[..., Any]
    step_size_getter_fn: Callable[..., Any]
    log_accept_prob_getter_fn: Callable[..., Any]
    reduce_fn: Callable[..., Any]

    def _keep(self, local_names: dict[str, Any]) -> None:
        super()._keep(local_names)
        storing = with_innermost(self.inner_kernel, "store_parameters_in_results", lambda _: True)
        self.inner_kernel = storing or self.inner_kernel
        if self.parameters["validate_args"]:
            target = tf.convert_to_tensor(self.target_accept_prob)
            tf.debugging.assert_positive(target * (1 - target), "`target_accept_prob` must be between 0 and 1.")

    @property
    def is_calibrated(self) -> bool:
        """Whether the inner kernel is. The chain converges only once the tuning has ended."""
        return self.inner_kernel.is_calibrated

    def _start(self, state: Any) -> tuple[Any, Any, tf.DType]:
        inner = self.inner_kernel.bootstrap_results(state)
        step_size = self.step_size_getter_fn(inner)
        return inner, step_size, tf.nest.flatten(step_size)[0].dtype

    def _inner_step(self, state: Any, before: Any, seed: Any) -> tuple[Any, Any, list[tf.Tensor]]:
        """The next state, the inner results, and the acceptance that bears on each step size."""
        inner = self.step_size_setter_fn(before.inner_results, before.new_step_size)
        state, inner = self.inner_kernel.one_step(state, inner, **({} if seed is None else {"seed": seed}))
        log_accept = self.log_accept_prob_getter_fn(inner)
        pairs = zip(tf.nest.flatten(before.new_step_size), parts_of(state), strict=False)
        return state, inner, [self._acceptance(log_accept, size, part) for size, part in pairs]

    def _acceptance(self, log_accept: tf.Tensor, size: tf.Tensor, part: tf.Tensor) -> tf.Tensor:
        chain_rank, lacking = len(log_accept.shape), len(part.shape) - len(size.shape)
        shared = [axis for axis in range(chain_rank) if axis < lacking or size.shape[axis - lacking] == 1]
        reduced = self.reduce_fn(log_accept, axis=shared, keepdims=True) if shared else log_accept
        sizes = tf.concat([tf.shape(reduced), tf.ones([len(part.shape) - chain_rank], tf.int32)], 0)
        return tf.cast(tf.exp(tf.reshape(reduced, sizes[lacking:])), size.dtype)


def _number(value: Any, dtype: tf.DType) -> tf.Tensor:
    return tf.cast(tf.convert_to_tensor(value, dtype_hint=dtype), dtype)


class DualAveragingStepSizeAdaptationResults(NamedTuple):
    inner_results: Any
    target_accept_prob: Any
    log_shrinkage_target: Any
    exploration_shrinkage: Any
    step_count_smoothing: Any
    decay_rate: Any
    error_sum: Any
    log_averaging_step: Any
    step: Any
    num_adaptation_steps: Any
    new_step_size: Any


class DualAveragingStepSizeAdaptation(_Adaptation):
    """Tunes the step size for `num_adaptation_steps` by dual averaging (Hoffman and Gelman, 2014), and then fixes it.

    It explores around `shrinkage_target`, which is by default ten times the starting size.
    """

    def __init__(
        self,
        inner_kernel: Any,
        num_adaptation_steps: Any,
        target_accept_prob: Any = 0.75,
        exploration_shrinkage: Any = 0.05,
        shrinkage_target: Any = None,
        step_count_smoothing: Any = 10,
        decay_rate: Any = 0.75,
        step_size_setter_fn: Callable[..., Any] = set_step_size,
        step_size_getter_fn: Callable[..., Any] = get_step_size,
        log_accept_prob_getter_fn: Callable[..., Any] = get_log_accept_prob,
        reduce_fn: Callable[..., Any] = reduce_logmeanexp,
        experimental_reduce_chain_axis_names: Any = None,
        validate_args: bool = False,
        name: str | None = None,
    ) -> None:
        self._keep(locals())

    def bootstrap_results(self, init_state: Any) -> Any:
        inner, step_size, dtype = self._start(init_state)
        sizes, given = tf.nest.flatten(step_size), self.parameters["shrinkage_target"]
        if given is None:
            centres = [math.log(10) + tf.math.log(size) for size in sizes]
        else:
            centres = [tf.math.log(_number(each, dtype)) for each in for_each_part(given, sizes, "shrinkage_target")]
        names = ("target_accept_prob", "exploration_shrinkage", "step_count_smoothing", "decay_rate")
        return DualAveragingStepSizeAdaptationResults(
            inner_results=inner,
            log_shrinkage_target=centres,
            error_sum=[tf.zeros_like(size) for size in sizes],
            log_averaging_step=[tf.zeros_like(size) for size in sizes],
            step=tf.constant(0),
            num_adaptation_steps=tf.cast(self.num_adaptation_steps, tf.int32),
            new_step_size=step_size,
            **{name: _number(self.parameters[name], dtype) for name in names},
        )

    def one_step(self, current_state: Any, previous_kernel_results: Any, seed: Any = None) -> tuple[Any, Any]:
        old = previous_kernel_results
        state, inner, acceptances = self._inner_step(current_state, old, seed)
        step = old.step + 1
        count, is_over = tf.cast(step, old.decay_rate.dtype), step > old.num_adaptation_steps
        gain = tf.sqrt(count) / ((count + old.step_count_smoothing) * old.exploration_shrinkage)
        errors, averages, sizes = [], [], []
        for index, size in enumerate(tf.nest.flatten(old.new_step_size)):
            error, average = old.error_sum[index], old.log_averaging_step[index]
            errors.append(tf.where(is_over, error, error + old.target_accept_prob - acceptances[index]))
            explored = old.log_shrinkage_target[index] - gain * errors[-1]
            averages.append(tf.where(is_over, average, average + count**-old.decay_rate * (explored - average)))
            tuned = tf.exp(tf.where(step < old.num_adaptation_steps, explored, averages[-1]))
            sizes.append(tf.where(is_over, size, tuned))
        return state, old._replace(
            inner_results=inner,
            error_sum=errors,
            log_averaging_step=averages,
            step=step,
            new_step_size=like(old.new_step_size, sizes),
        )


class SimpleStepSizeAdaptationResults(NamedTuple):
    inner_results: Any
    target_accept_prob: Any
    adaptation_rate: Any
    step: Any
    new_step_size: Any


class SimpleStepSizeAdaptation(_Adaptation):
    """For `num_adaptation_steps`, multiplies or divides the step size by `1 + adaptation_rate` after each step."""

    def __init__(
        self,
        inner_kernel: Any,
        num_adaptation_steps: Any,
        target_accept_prob: Any = 0.75,
        adaptation_rate: Any = 0.01,
        step_size_setter_fn: Callable[..., Any] = set_step_size,
        step_size_getter_fn: Callable[..., Any] = get_step_size,
        log_accept_prob_getter_fn: Callable[..., Any] = get_log_accept_prob,
        reduce_fn: Callable[..., Any] = reduce_logmeanexp,
        experimental_reduce_chain_axis_names: Any = None,
        validate_args: bool = False,
        name: str | None = None,
    ) -> None:
        self._keep(locals())

    def bootstrap_results(self, init_state: Any) -> Any:
        inner, step_size, dtype = self._start(init_state)
        target, rate = _number(self.target_accept_prob, dtype), _number(self.parameters["adaptation_rate"], dtype)
        return SimpleStepSizeAdaptationResults(inner, target, rate, tf.constant(0), step_size)

    def one_step(self, current_state: Any, previous_kernel_results: Any, seed: Any = None) -> tuple[Any, Any]:
        old = previous_kernel_results
        state, inner, acceptances = self._inner_step(current_state, old, seed)
        factor = 1 + tf.where(old.step < tf.cast(self.num_adaptation_steps, tf.int32), old.adaptation_rate, 0)
        pairs = zip(tf.nest.flatten(old.new_step_size), acceptances, strict=True)
        sizes = [tf.where(accepted > old.target_accept_prob, size * factor, size / factor) for size, accepted in pairs]
        return state, old._replace(inner_results=inner, step=old.step + 1, new_step_size=like(old.new_step_size, sizes))
