"""Scaling a loss up, so that small gradients survive in half precision."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

import tenfold as tf
from tenfold._src.staging.hooks.calls import traced
from tenfold._src.state.trackable import Trackable
from tenfold._src.v1.training.optimizer import Optimizer, present_graph

# Keras 2 adds the classes of its optimisers, each with what wraps one for a loss scale.
WRAPPERS: dict[type, Callable[..., Any]] = {}


class LossScale(Trackable):
    """A base for factors of a loss. Calling one gives the factor."""

    def __call__(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define `__call__`.")

    def update(self, grads: Any) -> tuple[Any, Any]:
        """The operation that adapts the factor to one step's gradients, and whether to apply those."""
        raise NotImplementedError(f"{type(self).__name__} must define `update`.")

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config)


class FixedLossScale(LossScale):
    """A factor that stays the same."""

    def __init__(self, loss_scale_value: float) -> None:
        if not isinstance(loss_scale_value, int | float) or loss_scale_value < 1:
            raise ValueError(f"`loss_scale_value` must be a number that is at least 1, but is {loss_scale_value!r}.")
        self._loss_scale_value = float(loss_scale_value)

    def __call__(self) -> Any:
        return tf.constant(self._loss_scale_value)

    def update(self, grads: Any) -> tuple[Any, Any]:
        return tf.no_op(), True

    def get_config(self) -> dict[str, Any]:
        return {"loss_scale_value": self._loss_scale_value}


class DynamicLossScale(LossScale):
    """Grows by `multiplier` after `increment_period` finite steps. Any other step is skipped, and shrinks it."""

    def __init__(
        self, initial_loss_scale: float = 2**15, increment_period: int = 2000, multiplier: float = 2.0
    ) -> None:
        self.initial_loss_scale, self.multiplier = float(initial_loss_scale), float(multiplier)
        self.increment_period = int(increment_period)
        self._by_graph: dict[Any, list[Any]] = {}
        self._state()

    def _state(self) -> list[Any]:
        if (graph := present_graph()) not in self._by_graph:
            starts = {"current_loss_scale": (self.initial_loss_scale, tf.float32), "good_steps": (0, tf.int64)}
            with tf.init_scope():
                self._by_graph[graph] = [
                    self._track_trackable(tf.Variable(value, False, name=name, dtype=dtype), name, overwrite=True)
                    for name, (value, dtype) in starts.items()
                ]
        return self._by_graph[graph]

    def __call__(self) -> Any:
        return self._state()[0].read_value()

    def update(self, grads: Any) -> tuple[Any, Any]:
        values = [getattr(each, "values", each) for each in tf.nest.flatten(grads) if each is not None]
        is_finite = tf.reduce_all([tf.reduce_all(tf.math.is_finite(each)) for each in values])
        scale, good_steps = self._state()
        is_due, larger = good_steps + 1 >= self.increment_period, scale * self.multiplier
        grown = tf.where(is_due & tf.math.is_finite(larger), larger, scale)
        writes = (
            scale.assign(tf.where(is_finite, grown, tf.maximum(scale / self.multiplier, 1))),
            good_steps.assign(tf.where(is_finite & ~is_due, good_steps + 1, 0)),
        )
        return tf.group(writes), is_finite

    def get_config(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("initial_loss_scale", "increment_period", "multiplier")}


def _as_loss_scale(given: Any) -> LossScale:
    if isinstance(given, int | float):
        return FixedLossScale(given)
    if not isinstance(given, LossScale) and given != "dynamic":
        raise ValueError(f"`loss_scale` must be a number, 'dynamic' or a `LossScale`, but is {given!r}.")
    return given if isinstance(given, LossScale) else DynamicLossScale()


class MixedPrecisionLossScaleOptimizer(Optimizer):
    """`opt`, with the loss multiplied by `loss_scale` and the gradients divided by it."""

    def __init__(self, opt: Optimizer, loss_scale: Any) -> None:
        if not isinstance(opt, Optimizer):
            raise ValueError(f"`opt` must be a `tf.compat.v1.train.Optimizer`, but is {opt!r}.")
        super().__init__(opt._use_locking, opt.get_name())
        self._optimizer = self._track_trackable(opt, "base_optimizer")
        self._loss_scale = self._track_trackable(_as_loss_scale(loss_scale), "loss_scale")

    def compute_gradients(self, loss: Any, *args: Any, **kwargs: Any) -> list[tuple[Any, Any]]:
        scale = self._loss_scale()

        def scaled() -> Any:
            value = tf.convert_to_tensor(self._call_if_callable(loss))
            return value * tf.cast(scale, value.dtype)

        def unscaled(gradient: Any) -> Any:
            if isinstance(gradient, tf.IndexedSlices):
                return tf.IndexedSlices(unscaled(gradient.values), gradient.indices, gradient.dense_shape)
            return None if gradient is None else gradient * tf.cast(1 / scale, gradient.dtype)

        pairs = traced(self._optimizer.compute_gradients)(scaled if callable(loss) else scaled(), *args, **kwargs)
        return [(unscaled(gradient), variable) for gradient, variable in pairs]

    def apply_gradients(self, grads_and_vars: Any, global_step: Any = None, name: str | None = None) -> Any:  # type: ignore[override]
        """Takes one step, unless the loss scale finds that the gradients have overflowed."""
        if tf.distribute.get_strategy().num_replicas_in_sync > 1:
            raise NotImplementedError("Under a strategy, use `keras.mixed_precision.LossScaleOptimizer`.")
        pairs = list(grads_and_vars)
        self._optimizer._make_slots([variable for gradient, variable in pairs if gradient is not None])
        update, is_usable = self._loss_scale.update([gradient for gradient, _ in pairs])
        step = tf.cond(is_usable, lambda: self._optimizer.apply_gradients(pairs, global_step), lambda: None)
        return tf.group(step, update, name=name)

    def variables(self) -> list[Any]:
        is_dynamic = isinstance(self._loss_scale, DynamicLossScale)
        return self._optimizer.variables() + (self._loss_scale._state() if is_dynamic else [])


def register_loss_scale_wrapper(optimizer_cls: type, wrapper_fn: Callable[..., Any], wrapper_cls: Any = None) -> None:
    WRAPPERS[optimizer_cls] = wrapper_fn


def enable_mixed_precision_graph_rewrite(opt: Any, loss_scale: Any = "dynamic") -> Any:
    """`opt` with a loss scale. Ops keep their dtypes, as they do in TensorFlow without a recent GPU."""
    if isinstance(opt, MixedPrecisionLossScaleOptimizer):
        raise ValueError("`opt` has a loss scale already.")
    tf.get_logger().warning("Graphs are not rewritten to half precision. For that, use `keras.mixed_precision`.")
    wrap = next((each for kind, each in WRAPPERS.items() if isinstance(opt, kind)), MixedPrecisionLossScaleOptimizer)
    return wrap(opt, _as_loss_scale(loss_scale))


def disable_mixed_precision_graph_rewrite() -> None:
    """No graph is rewritten, so there is nothing to undo. An optimiser keeps its loss scale."""
