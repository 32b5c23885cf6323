"""`TransitionKernel`, and what kernels share in dealing with a batch of chains whose state has several parts.

The target's shape is that of the batch of chains. It is a prefix of the shape of each part of the state.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, Self

import tenfold as tf


class TransitionKernel:
    """One step of a Markov chain. A subclass defines `one_step`, `bootstrap_results` and `is_calibrated`."""

    _parameters: dict[str, Any]

    def one_step(self, current_state: Any, previous_kernel_results: Any, seed: Any = None) -> tuple[Any, Any]:
        """The next state, and the kernel's results, which it needs for the step after."""
        raise NotImplementedError(f"{type(self).__name__} must define `one_step`.")

    def bootstrap_results(self, init_state: Any) -> Any:
        """The results to take the first step with."""
        raise NotImplementedError(f"{type(self).__name__} must define `bootstrap_results`.")

    @property
    def is_calibrated(self) -> bool:
        """Whether the chain converges to the target."""
        raise NotImplementedError(f"{type(self).__name__} must define `is_calibrated`.")

    @property
    def parameters(self) -> dict[str, Any]:
        """The arguments that it was made with."""
        return self._parameters

    def copy(self, **override_parameter_kwargs: Any) -> Self:
        """A kernel of the same class, with some arguments replaced."""
        return type(self)(**{**self.parameters, **override_parameter_kwargs})

    def _keep(self, local_names: dict[str, Any]) -> None:
        """Keeps a constructor's arguments, from its `locals()`, as `parameters` and as attributes."""
        self._parameters = {name: value for name, value in local_names.items() if name not in ("self", "__class__")}
        for name, value in self._parameters.items():
            if name.startswith("experimental_") and value is not None:
                raise NotImplementedError(f"`{name}` is not supported.")
        vars(self).update(self._parameters)


def with_innermost(kernel: Any, name: str, change: Callable[[Any], Any]) -> Any:
    """A copy of nested kernels, with the argument `name` changed in the one that has it. Or `None`, if none has."""
    parameters = getattr(kernel, "parameters", None) or {}
    if name in parameters:
        return type(kernel)(**{**parameters, name: change(parameters[name])})
    inner = with_innermost(parameters["inner_kernel"], name, change) if "inner_kernel" in parameters else None
    return None if inner is None else type(kernel)(**{**parameters, "inner_kernel": inner})


def parts_of(state: Any) -> list[tf.Tensor]:
    return [tf.convert_to_tensor(part) for part in tf.nest.flatten(state)]


def like(state: Any, parts: Sequence[Any]) -> Any:
    return tf.nest.pack_sequence_as(state, list(parts))


def for_each_part(setting: Any, parts: Sequence[Any], name: str) -> list[Any]:
    """A setting that is given once, or once for each part of the state."""
    values = tf.nest.flatten(setting)
    if len(values) not in (1, len(parts)):
        raise ValueError(f"The state has {len(parts)} parts, so `{name}` needs as many, or one, but has {len(values)}.")
    return values * (len(parts) // len(values))


def log_density(target_log_prob_fn: Callable[..., Any], parts: Sequence[tf.Tensor]) -> tf.Tensor:
    value = tf.convert_to_tensor(target_log_prob_fn(*parts))
    for part in parts:
        if not value.shape.is_compatible_with(part.shape[: len(value.shape)]):
            raise ValueError(
                f"`target_log_prob_fn` gave shape {value.shape} for a state of shape {part.shape}.\n\nIt must give one "
                "value for each chain, and the chains are in the leading axes of the state. Sum over the data."
            )
    return value


def per_chain(value: tf.Tensor, part: tf.Tensor) -> tf.Tensor:
    """A value for each chain, with axes added so that it broadcasts against `part`."""
    return value[(..., *[None] * extra)] if (extra := len(part.shape) - len(value.shape)) > 0 else value


def sum_per_chain(terms: Sequence[tf.Tensor], target: tf.Tensor) -> tf.Tensor:
    """The total of all that belongs to each chain."""
    sums = [tf.reduce_sum(term, list(range(len(target.shape), len(term.shape)))) for term in terms]
    return functools.reduce(tf.add, [tf.cast(each, target.dtype) for each in sums])


def choose(condition: tf.Tensor, if_true: Any, if_false: Any) -> Any:
    """For each chain, its share of one nest or of the other."""

    def pick(a: Any, b: Any) -> Any:
        return a if a is b else tf.where(per_chain(condition, tf.convert_to_tensor(a)), a, b)

    return tf.nest.map_structure(pick, if_true, if_false, check_types=False)


def nan_as_impossible(log_ratio: tf.Tensor) -> tf.Tensor:
    return tf.where(tf.math.is_nan(log_ratio), tf.constant(float("-inf"), log_ratio.dtype), log_ratio)


def no_seed() -> tf.Tensor:
    return tf.zeros([2], tf.int32)
