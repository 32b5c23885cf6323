"""The base class of TensorFlow 1's optimisers, with the hooks that subclasses written for it override."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core.context import context
from tenfold._src.staging.hooks.calls import traced
from tenfold._src.state.trackable import Trackable
from tenfold._src.v1.calls import as_operation
from tenfold._src.v1.graph import NamedGraph
from tenfold._src.v1.keys import GraphKeys
from tenfold._src.v1.slots import new_slot


class Optimizer(Trackable):
    """Computes gradients and applies them. A subclass gives `_resource_apply_dense` and `_resource_apply_sparse`.

    The older hooks `_apply_dense` and `_apply_sparse` serve as well.
    """

    GATE_NONE, GATE_OP, GATE_GRAPH = 0, 1, 2

    def __init__(self, use_locking: bool, name: str, use_own_namescope_for_non_slot_vars: bool = False) -> None:
        if not name:
            raise ValueError("An optimiser needs a name.")
        self._use_locking, self._name = use_locking, name
        self._non_slot_prefix = f"{name}/" if use_own_namescope_for_non_slot_vars else ""
        self._slots: dict[str, dict[Any, Any]] = {}
        self._non_slots: dict[tuple[str, Any], Any] = {}

    def get_name(self) -> str:
        return self._name

    def minimize(
        self,
        loss: Any,
        global_step: Any = None,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        name: str | None = None,
        grad_loss: Any = None,
    ) -> Any:
        """`apply_gradients` of `compute_gradients`."""
        pairs = traced(self.compute_gradients)(
            loss,
            var_list=var_list,
            gate_gradients=gate_gradients,
            aggregation_method=aggregation_method,
            colocate_gradients_with_ops=colocate_gradients_with_ops,
            grad_loss=grad_loss,
        )
        _require_a_gradient(pairs)
        return traced(self.apply_gradients)(pairs, global_step=global_step, name=name)

    def compute_gradients(
        self,
        loss: Any,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        grad_loss: Any = None,
    ) -> list[tuple[Any, Any]]:
        """Pairs of a gradient, or `None`, and its variable. Outside a graph, `loss` must be a function."""
        if gate_gradients not in (self.GATE_NONE, self.GATE_OP, self.GATE_GRAPH):
            raise ValueError(f"`gate_gradients` must be GATE_NONE, GATE_OP or GATE_GRAPH, not {gate_gradients!r}.")
        variables = None if var_list is None else tf.nest.flatten(var_list)
        if callable(loss):
            with tf.GradientTape() as tape:
                tape.watch(variables or [])
                value = traced(loss)()
            variables = list(tape.watched_variables()) if variables is None else variables
            return list(zip(tape.gradient(value, variables, grad_loss), variables, strict=True))
        if tf.executing_eagerly():
            raise RuntimeError("With eager execution, `loss` must be a function of no arguments that computes it.")
        if not (loss := tf.convert_to_tensor(loss)).dtype.is_floating:
            raise ValueError(f"The loss must have a floating-point dtype, but has {loss.dtype.name}.")
        if variables is None:
            variables = tf.compat.v1.trainable_variables()
            variables += tf.compat.v1.get_collection(GraphKeys.TRAINABLE_RESOURCE_VARIABLES)
        if not variables:
            raise ValueError("No variables to optimize.")
        return list(zip(tf.gradients(loss, variables, grad_loss), variables, strict=True))

    def apply_gradients(
        self,
        grads_and_vars: Iterable[tuple[Any, Any]],
        global_step: Any = None,
        name: str | None = None,
        skip_gradients_aggregation: bool = False,
    ) -> Any:
        """Takes one step, and adds 1 to `global_step`. In a graph, this gives the operation that does so."""
        pairs = [tuple(each) for each in grads_and_vars]
        if not pairs:
            raise ValueError("No variables provided.")
        _require_a_gradient(pairs)
        variables = [variable for gradient, variable in pairs if gradient is not None]
        gradients = [_as_gradient(gradient, variable) for gradient, variable in pairs if gradient is not None]
        if (replica := tf.distribute.get_replica_context()) is None:
            raise RuntimeError("Call `apply_gradients` in a replica, as through `strategy.run`.")
        if replica.num_replicas_in_sync == 1:
            self._make_slots(variables)
        else:
            replica.merge_call(lambda strategy: self._make_slots(variables))
            gradients = gradients if skip_gradients_aggregation else replica.all_reduce("SUM", gradients)

        def step() -> None:
            traced(self._prepare)()
            updates = [self._update(*pair) for pair in zip(gradients, variables, strict=True)]
            traced(self._finish)(updates, self._name)
            if global_step is not None:
                global_step.assign_add(1)

        if not isinstance(graph := context.graph, NamedGraph):
            return step()
        operation = as_operation(graph, step, name, self._name, "NoOp")
        graph.add_to_collection(GraphKeys.TRAIN_OP, operation)
        return operation

    def _make_slots(self, variables: list[Any]) -> None:
        with tf.init_scope():
            self._create_slots(variables)

    def _update(self, gradient: Any, variable: Any) -> Any:
        constraint = getattr(variable, "constraint", None)
        if not isinstance(gradient, tf.IndexedSlices):
            update = self._hook("apply_dense")(gradient, variable)
            return update if constraint is None else variable.assign(traced(constraint)(variable))
        if constraint is not None:
            raise RuntimeError(f"{variable.name} has a constraint, so it cannot take a sparse gradient.")
        if self._is_older("apply_sparse") or self._is_older("apply_sparse_duplicate_indices"):
            return traced(self._apply_sparse_duplicate_indices)(gradient, variable)
        return traced(self._resource_apply_sparse_duplicate_indices)(gradient.values, variable, gradient.indices)

    def _hook(self, name: str) -> Any:
        return traced(getattr(self, f"_{name}" if self._is_older(name) else f"_resource_{name}"))

    def _is_older(self, hook: str) -> bool:
        """Whether the last class to define this hook gave only its older form."""
        names = {f"_{hook}", f"_resource_{hook}"}
        return next(found for kind in type(self).__mro__ if (found := names & vars(kind).keys())) == {f"_{hook}"}

    def get_slot(self, var: Any, name: str) -> Any:
        """The variable called `name` that the optimiser keeps for `var`, or `None`."""
        return self._slots.get(name, {}).get(var.ref())

    def add_slot(self, var: Any, slot_name: str, shape: Any) -> Any:
        """A slot of zeros. A checkpoint calls this for each one that it has, and the optimiser has not made so far."""
        return self._get_or_make_slot(var, lambda: tf.zeros(shape, var.dtype), slot_name, self._name)

    def get_slot_names(self) -> list[str]:
        return sorted(self._slots)

    def variables(self) -> list[Any]:
        """The optimiser's own variables in the default graph, in the order of their names."""
        found = [*(slot for slots in self._slots.values() for slot in slots.values()), *self._non_slots.values()]
        graph = present_graph()
        return sorted((each for each in found if _graph_of(each) is graph), key=lambda each: each.name)

    def _create_slots(self, var_list: list[Any]) -> None:
        """Makes the variables that the steps need, if they are not there yet."""

    def _prepare(self) -> None:
        """Called before the updates of each step."""

    def _finish(self, update_ops: list[Any], name_scope: str) -> Any:
        """Called after the updates of each step."""

    def _resource_apply_dense(self, grad: Any, handle: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define `_resource_apply_dense` or `_apply_dense`.")

    def _resource_apply_sparse(self, grad: Any, handle: Any, indices: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define `_resource_apply_sparse` or `_apply_sparse`.")

    def _resource_apply_sparse_duplicate_indices(self, grad: Any, handle: Any, indices: Any) -> Any:
        values, indices = _summed(grad, indices)
        return traced(self._resource_apply_sparse)(values, handle, indices)

    def _apply_dense(self, grad: Any, var: Any) -> Any:
        return self._resource_apply_dense(grad, var)

    def _apply_sparse(self, grad: Any, var: Any) -> Any:
        return self._resource_apply_sparse(grad.values, var, grad.indices)

    def _apply_sparse_duplicate_indices(self, grad: Any, var: Any) -> Any:
        return traced(self._apply_sparse)(tf.IndexedSlices(*_summed(grad.values, grad.indices), grad.dense_shape), var)

    def _call_if_callable(self, param: Any) -> Any:
        return traced(param)() if callable(param) else param

    def _get_or_make_slot(self, var: Any, val: Any, slot_name: str, op_name: str) -> Any:
        slots = self._slots.setdefault(slot_name, {})
        if var.ref() not in slots:
            slots[var.ref()] = new_slot(var, val, op_name)
        return slots[var.ref()]

    def _get_or_make_slot_with_initializer(
        self, var: Any, initializer: Callable[..., Any], shape: Any, dtype: Any, slot_name: str, op_name: str
    ) -> Any:
        return self._get_or_make_slot(var, lambda: initializer(shape, dtype=dtype), slot_name, op_name)

    def _zeros_slot(self, var: Any, slot_name: str, op_name: str) -> Any:
        return self._filled_slot(var, 0, slot_name, op_name)

    def _filled_slot(self, var: Any, value: Any, slot_name: str, op_name: str) -> Any:
        def filled() -> Any:
            shape = var.shape if var.shape.is_fully_defined() else tf.shape(var.initialized_value())
            return tf.fill(shape, tf.cast(value, var.dtype))

        return self._get_or_make_slot(var, filled, slot_name, op_name)

    def _create_non_slot_variable(self, initial_value: Any, name: str, colocate_with: Any) -> Any:
        key = name, _graph_of(colocate_with)
        if key not in self._non_slots:
            made = tf.Variable(
                initial_value,
                trainable=False,
                name=self._non_slot_prefix + name,
                aggregation=tf.VariableAggregation.ONLY_FIRST_REPLICA,
            )
            self._non_slots[key] = self._track_trackable(made, name, overwrite=True)
        return self._non_slots[key]

    def _get_non_slot_variable(self, name: str, graph: Any = None) -> Any:
        return self._non_slots.get((name, graph if isinstance(graph, NamedGraph) else present_graph()))


def _graph_of(variable: Any) -> Any:
    return variable.graph if getattr(variable, "_in_graph_mode", False) else None


def present_graph() -> Any:
    return None if tf.compat.v1.executing_eagerly_outside_functions() else tf.compat.v1.get_default_graph()


def _require_a_gradient(pairs: Sequence[Any]) -> None:
    if all(gradient is None for gradient, _ in pairs):
        names = [variable.name for _, variable in pairs]
        raise ValueError(f"No gradients provided for any variable: {names}. Check that the loss depends on them.")


def _as_gradient(gradient: Any, variable: Any) -> Any:
    if not hasattr(variable, "assign"):
        raise NotImplementedError(f"An optimiser updates only variables, but got {variable!r}.")
    if isinstance(gradient, tf.IndexedSlices):
        return tf.IndexedSlices(tf.identity(gradient.values), tf.identity(gradient.indices), gradient.dense_shape)
    return tf.convert_to_tensor(gradient, dtype_hint=variable.dtype)


def _summed(values: Any, indices: Any) -> tuple[Any, Any]:
    """The rows of a sparse gradient, with one for each index."""
    distinct, places = tf.unique(indices)
    return tf.math.unsorted_segment_sum(values, places, tf.size(distinct)), distinct
