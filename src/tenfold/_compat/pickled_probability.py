"""Loading what the first release pickled of its own probability classes, as TensorFlow Probability's objects.

Each is made again from its constructor's arguments, so it has the variables that were pickled.
"""

from __future__ import annotations

import functools
import operator
from typing import Any

from tenfold._src.core.containers import stored_record
from tenfold._src.export.native.first_release import probability_package

# Named tuples keep their own fields.
_RECORDS = {
    "CheckpointableStatesAndTrace": "all_states trace final_kernel_results",
    "DualAveragingStepSizeAdaptationResults": "inner_results target_accept_prob log_shrinkage_target "
    "exploration_shrinkage step_count_smoothing decay_rate error_sum log_averaging_step step num_adaptation_steps "
    "new_step_size",
    "FilterResults": "log_likelihoods filtered_means filtered_covs predicted_means predicted_covs observation_means "
    "observation_covs",
    "LossNotDecreasingState": "previous_loss average_decrease_in_loss average_initial_decrease_in_loss",
    "MetropolisHastingsKernelResults": "accepted_results is_accepted log_accept_ratio proposed_state proposed_results "
    "extra seed",
    "MinimizeTraceableQuantities": "step loss gradients parameters has_converged convergence_criterion_state "
    "optimizer_state seed",
    "Part": "name dtype batch_shape event_shape reparameterization_type",
    "SimpleStepSizeAdaptationResults": "inner_results target_accept_prob adaptation_rate step new_step_size",
    "StatesAndTrace": "all_states trace",
    "TransformedTransitionKernelResults": "transformed_state inner_results",
    "UncalibratedHamiltonianMonteCarloKernelResults": "log_acceptance_correction target_log_prob "
    "grads_target_log_prob initial_momentum final_momentum step_size num_leapfrog_steps seed",
    "UncalibratedRandomWalkResults": "log_acceptance_correction target_log_prob seed",
}
_ELSEWHERE = {"JointDistributionPinned": "experimental.distributions"}
# It stands for a default argument, and the constructor is left to use its own.
_DEFAULT = "_split_kwargs"


def find(namespace: str, name: str) -> Any:
    """What a pickle means by `name` in a module of `tenfold.probability.NAMESPACE`."""
    if name.startswith("__"):
        raise AttributeError(name)
    if name in _RECORDS:
        return stored_record(name, tuple(_RECORDS[name].split()))
    if name == _DEFAULT:
        return _DEFAULT
    found = operator.attrgetter(f"{_ELSEWHERE.get(name, namespace)}.{name}")(probability_package())
    is_remade = isinstance(found, type) and namespace in ("bijectors", "distributions", "sts", "util")
    return _stand_in(found) if is_remade and name != "ReparameterizationType" else found


@functools.cache
def _stand_in(kind: Any) -> type:
    """A class whose instance becomes one of `kind` when it is given its state."""

    def set_state(self: Any, state: dict[str, Any]) -> None:
        arguments = _arguments(kind.__name__, state)
        # The arguments may decide the class. Its objects refer to themselves, so their state cannot be copied.
        made = type(kind(**arguments))
        self.__class__ = made
        made.__init__(self, **arguments)

    return type(kind.__name__, (), {"__setstate__": set_state})


def _arguments(name: str, state: dict[str, Any]) -> dict[str, Any]:
    match name:
        case "TransformedVariable":
            given = {"bijector": state["_transform_fn"], "pretransformed_input": state["_pretransformed_input"]}
            return {**given, "initial_value": None, "name": state["_name"]}
        case "DeferredTensor":
            keys = "pretransformed_input", "transform_fn", "dtype", "shape", "also_track", "name"
            return {key: state[f"_{key}"] for key in keys}
        case "JointDistributionPinned":
            return {"distribution": state["_distribution"], **state["_pins"]}
    given = {key: value for key, value in state["_self_parameters"].items() if value is not _DEFAULT}
    return {key: value for key, value in given.items() if key != "name" or value}
