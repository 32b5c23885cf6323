"""TensorFlow 1's optimisers. Each names its op, its slots and that op's other inputs."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._src.v1.training.one_op import OfOneOp, as_number


def _require(is_met: bool, what: str) -> None:
    if not is_met:
        raise ValueError(f"An optimiser's {what}.")


class GradientDescentOptimizer(OfOneOp):
    """Subtracts the gradient times the learning rate."""

    _op, _gradient = "GradientDescent", "delta"

    def __init__(self, learning_rate: Any, use_locking: bool = False, name: str = "GradientDescent") -> None:
        super().__init__(use_locking, name)
        self._learning_rate = learning_rate

    def _numbers(self) -> dict[str, Any]:
        return {"alpha": self._learning_rate}

    def _resource_apply_sparse_duplicate_indices(self, grad: Any, handle: Any, indices: Any) -> Any:
        rate = as_number(handle.dtype, self._call_if_callable(self._learning_rate))
        return tf.raw_ops.ResourceScatterSub(resource=handle.handle, indices=indices, updates=grad * rate)


class ProximalGradientDescentOptimizer(OfOneOp):
    """Gradient descent, with each step followed by a shrinking toward zero."""

    _op, _gradient = "ProximalGradientDescent", "delta"

    def __init__(
        self,
        learning_rate: Any,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "ProximalGradientDescent",
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate, self._l1, self._l2 = learning_rate, l1_regularization_strength, l2_regularization_strength

    def _numbers(self) -> dict[str, Any]:
        return {"alpha": self._learning_rate, "l1": self._l1, "l2": self._l2}


class MomentumOptimizer(OfOneOp):
    """Steps along a decaying sum of the gradients."""

    _op = "Momentum"

    def __init__(
        self,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = "Momentum",
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate, self._momentum, self._use_nesterov = learning_rate, momentum, use_nesterov

    def _slot_values(self) -> dict[str, tuple[str, Any]]:
        return {"accum": ("momentum", 0)}

    def _numbers(self) -> dict[str, Any]:
        return {"lr": self._learning_rate, "momentum": self._momentum}

    def _others(self) -> dict[str, Any]:
        return {"use_nesterov": self._use_nesterov}


class AdagradOptimizer(OfOneOp):
    """Divides each element's step by the root of the sum of its squared gradients."""

    _op = "Adagrad"

    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        use_locking: bool = False,
        name: str = "Adagrad",
    ) -> None:
        _require(initial_accumulator_value > 0, "`initial_accumulator_value` must be positive")
        super().__init__(use_locking, name)
        self._learning_rate, self._initial_accumulator_value = learning_rate, initial_accumulator_value

    def _slot_values(self) -> dict[str, tuple[str, Any]]:
        return {"accum": ("accumulator", self._initial_accumulator_value)}

    def _numbers(self) -> dict[str, Any]:
        return {"lr": self._learning_rate}


class ProximalAdagradOptimizer(AdagradOptimizer):
    """Adagrad, with each step followed by a shrinking toward zero."""

    _op = "ProximalAdagrad"

    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "ProximalAdagrad",
    ) -> None:
        super().__init__(learning_rate, initial_accumulator_value, use_locking, name)
        self._l1, self._l2 = l1_regularization_strength, l2_regularization_strength

    def _numbers(self) -> dict[str, Any]:
        return {"lr": self._learning_rate, "l1": self._l1, "l2": self._l2}


class AdagradDAOptimizer(ProximalAdagradOptimizer):
    """Adagrad's dual averaging, which keeps the weights of a linear model sparse."""

    _op = "AdagradDA"

    def __init__(
        self,
        learning_rate: Any,
        global_step: Any,
        initial_gradient_squared_accumulator_value: float = 0.1,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "AdagradDA",
    ) -> None:
        strengths = l1_regularization_strength, l2_regularization_strength
        super().__init__(learning_rate, initial_gradient_squared_accumulator_value, *strengths, use_locking, name)
        self._global_step = global_step

    def _slot_values(self) -> dict[str, tuple[str, Any]]:
        starts = {"gradient_accumulator": 0, "gradient_squared_accumulator": self._initial_accumulator_value}
        return {name: (name, value) for name, value in starts.items()}

    def _others(self) -> dict[str, Any]:
        return {"global_step": tf.cast(self._global_step, tf.int64) + 1}


class AdadeltaOptimizer(OfOneOp):
    """Scales each step by the ratio of the recent steps' size to the recent gradients'."""

    _op = "Adadelta"

    def __init__(
        self,
        learning_rate: Any = 0.001,
        rho: Any = 0.95,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adadelta",
    ) -> None:
        super().__init__(use_locking, name)
        self._lr, self._rho, self._epsilon = learning_rate, rho, epsilon

    def _slot_values(self) -> dict[str, tuple[str, Any]]:
        return {"accum": ("accum", 0), "accum_update": ("accum_update", 0)}

    def _numbers(self) -> dict[str, Any]:
        return {"lr": self._lr, "rho": self._rho, "epsilon": self._epsilon}


class RMSPropOptimizer(OfOneOp):
    """Divides each step by the root of a moving mean of the squared gradients, which starts at 1."""

    def __init__(
        self,
        learning_rate: Any,
        decay: Any = 0.9,
        momentum: Any = 0.0,
        epsilon: Any = 1e-10,
        use_locking: bool = False,
        centered: bool = False,
        name: str = "RMSProp",
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate, self._decay, self._momentum, self._epsilon = learning_rate, decay, momentum, epsilon
        self._centered, self._op = centered, "CenteredRMSProp" if centered else "RMSProp"

    def _slot_values(self) -> dict[str, tuple[str, Any]]:
        return {"ms": ("rms", 1), **({"mg": ("mg", 0)} if self._centered else {}), "mom": ("momentum", 0)}

    def _numbers(self) -> dict[str, Any]:
        return {"lr": self._learning_rate, "rho": self._decay, "momentum": self._momentum, "epsilon": self._epsilon}


class FtrlOptimizer(OfOneOp):
    """Follow the regularised leader."""

    _op = "FtrlV2"

    def __init__(
        self,
        learning_rate: Any,
        learning_rate_power: float = -0.5,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: float = 0.0,
        l2_regularization_strength: float = 0.0,
        use_locking: bool = False,
        name: str = "Ftrl",
        accum_name: str | None = None,
        linear_name: str | None = None,
        l2_shrinkage_regularization_strength: float = 0.0,
        beta: float | None = None,
    ) -> None:
        super().__init__(use_locking, name)
        self._l1, self._l2 = l1_regularization_strength, l2_regularization_strength
        self._shrinkage, self._beta = l2_shrinkage_regularization_strength, beta or 0.0
        _require(initial_accumulator_value >= 0, "`initial_accumulator_value` must not be negative")
        _require(learning_rate_power <= 0, "`learning_rate_power` must not be positive")
        _require(min(self._l1, self._l2, self._shrinkage) >= 0, "strengths of regularisation must not be negative")
        self._learning_rate, self._learning_rate_power = learning_rate, learning_rate_power
        self._initial_accumulator_value = initial_accumulator_value
        self._op_names = {"accum": accum_name, "linear": linear_name}

    def _slot_values(self) -> dict[str, tuple[str, Any]]:
        return {"accum": ("accum", self._initial_accumulator_value), "linear": ("linear", 0)}

    def _slot_op_name(self, slot_name: str) -> str:
        return self._op_names[slot_name] or self._name

    def _numbers(self) -> dict[str, Any]:
        rate = self._call_if_callable(self._learning_rate)
        l2 = self._l2 + self._beta / (2 * rate) if self._beta else self._l2
        return {
            "lr": rate,
            "l1": self._l1,
            "l2": l2,
            "l2_shrinkage": self._shrinkage,
            "lr_power": self._learning_rate_power,
        }


class AdamOptimizer(OfOneOp):
    """Adam. A sparse gradient moves every row, since the moments of all of them decay."""

    _op = "Adam"

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adam",
        use_own_namescope_for_non_slot_vars: bool = False,
    ) -> None:
        super().__init__(use_locking, name, use_own_namescope_for_non_slot_vars)
        self._lr, self._beta1, self._beta2, self._epsilon = learning_rate, beta1, beta2, epsilon

    def _slot_values(self) -> dict[str, tuple[str, Any]]:
        return {"m": ("m", 0), "v": ("v", 0)}

    def _create_slots(self, var_list: list[Any]) -> None:
        for name, beta in (("beta1_power", self._beta1), ("beta2_power", self._beta2)):
            self._create_non_slot_variable(self._call_if_callable(beta), name, var_list[0])
        super()._create_slots(var_list)

    def _get_beta_accumulators(self) -> tuple[Any, Any]:
        with tf.init_scope():
            return self._get_non_slot_variable("beta1_power"), self._get_non_slot_variable("beta2_power")

    def _numbers(self) -> dict[str, Any]:
        powers = dict(zip(("beta1_power", "beta2_power"), self._get_beta_accumulators(), strict=True))
        return {"lr": self._lr, "beta1": self._beta1, "beta2": self._beta2, "epsilon": self._epsilon, **powers}

    def _prepare(self) -> None:
        super()._prepare()
        # Subclasses read these.
        numbers = (tf.convert_to_tensor(self._prepared[name]) for name in ("lr", "beta1", "beta2", "epsilon"))
        self._lr_t, self._beta1_t, self._beta2_t, self._epsilon_t = numbers

    def _resource_apply_sparse(self, grad: Any, handle: Any, indices: Any) -> Any:
        whole = tf.math.unsorted_segment_sum(grad, indices, handle.shape[0] or tf.shape(handle)[0])
        return OfOneOp._resource_apply_dense(self, whole, handle)

    def _finish(self, update_ops: list[Any], name_scope: str) -> Any:
        for power, beta in zip(self._get_beta_accumulators(), (self._beta1_t, self._beta2_t), strict=True):
            power.assign(power * tf.cast(beta, power.dtype))
        super()._finish(update_ops, name_scope)
