"""`tfp.optimizer.convergence_criteria`: rules by which `minimize` and `fit_surrogate_posterior` stop early."""

from __future__ import annotations

from typing import Any, NamedTuple

import tenfold as tf

__all__ = ["ConvergenceCriterion", "LossNotDecreasing"]


class ConvergenceCriterion:
    """A rule for stopping, never met before `min_num_steps`. A subclass defines `_bootstrap` and `_one_step`."""

    def __init__(self, min_num_steps: Any = None, name: str | None = None) -> None:
        self.min_num_steps, self.name = min_num_steps, name

    def bootstrap(self, loss: Any, grads: Any, parameters: Any) -> Any:
        """The rule's state, a nest of tensors, after the first step."""
        return self._bootstrap(tf.convert_to_tensor(loss), grads, parameters)

    def one_step(self, step: Any, loss: Any, grads: Any, parameters: Any, auxiliary_state: Any) -> tuple[Any, Any]:
        """Whether each loss has converged, and the next state."""
        converged, state = self._one_step(step, tf.convert_to_tensor(loss), grads, parameters, auxiliary_state)
        return converged if self.min_num_steps is None else converged & (step >= self.min_num_steps), state

    def _bootstrap(self, loss: Any, grads: Any, parameters: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define `_bootstrap`.")

    def _one_step(self, step: Any, loss: Any, grads: Any, parameters: Any, auxiliary_state: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define `_one_step`.")


class LossNotDecreasingState(NamedTuple):
    previous_loss: Any
    average_decrease_in_loss: Any
    average_initial_decrease_in_loss: Any


class LossNotDecreasing(ConvergenceCriterion):
    """Met once a moving average of the loss's fall is under `atol`, or under `rtol` times that of the first window."""

    def __init__(
        self,
        atol: Any = None,
        rtol: Any = None,
        window_size: Any = 10,
        min_num_steps: Any = 20,
        name: str | None = None,
    ) -> None:
        if atol is None and rtol is None:
            raise ValueError("Must specify at least one of `atol` and `rtol`.")
        super().__init__(min_num_steps, name or "LossNotDecreasing")
        self.atol, self.rtol, self.window_size = atol, rtol, window_size

    def _bootstrap(self, loss: Any, grads: Any, parameters: Any) -> Any:
        return LossNotDecreasingState(loss, tf.zeros_like(loss), tf.zeros_like(loss))

    def _one_step(self, step: Any, loss: Any, grads: Any, parameters: Any, auxiliary_state: Any) -> Any:
        previous, average, initial = auxiliary_state
        step, window = tf.cast(step, loss.dtype), tf.cast(self.window_size, loss.dtype)
        average += (previous - loss - average) / window
        initial = tf.where(step > window, initial, average)
        bounds = [] if self.atol is None else [tf.cast(self.atol, loss.dtype) + tf.zeros_like(loss)]
        bounds += [] if self.rtol is None else [tf.cast(self.rtol, loss.dtype) * initial]
        return average < tf.reduce_max(bounds, 0), LossNotDecreasingState(loss, average, initial)
