"""`tf.train.ExponentialMovingAverage`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tenfold._src.core.context import context, made_in_trace
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.ir.graph import current_named_graph
from tenfold._src.ops.array.creation import zeros
from tenfold._src.ops.math import arithmetic
from tenfold._src.ops.math.casting import cast
from tenfold._src.state.scopes import init_scope
from tenfold._src.state.variable import Variable

_AVERAGED = "moving_average_variables"


class ExponentialMovingAverage:
    """Keeps a shadow of each variable, which every `apply` moves `1 - decay` of the way to the variable's value.

    With `num_updates`, the decay is at most `(1 + num_updates) / (10 + num_updates)`. In a `tf.Graph` it also takes
    tensors. Their averages start at zero, and `zero_debias` corrects for that.
    """

    def __init__(
        self, decay: Any, num_updates: Any = None, zero_debias: bool = False, name: str = "ExponentialMovingAverage"
    ) -> None:
        self._decay, self._num_updates, self.name = decay, num_updates, name
        self._zero_debias = zero_debias
        self._averages: dict[Any, Variable] = {}

    def apply(self, var_list: Iterable[Any] | None = None) -> Any:
        """Update the shadows of these variables, or of a graph's trainable ones. A new one starts at its variable."""
        graph = _session_graph()
        if var_list is None and graph is None:
            raise TypeError("Outside a `tf.Graph`, `apply` needs the list of variables.")
        decay = convert_to_tensor(self._decay)
        if self._num_updates is not None:
            count = cast(self._num_updates, decay.dtype)
            decay = arithmetic.minimum(decay, (1 + count) / (10 + count))
        pairs = []
        for value in graph.get_collection("trainable_variables") if var_list is None else var_list:
            if not (isinstance(value, Variable) or graph is not None) or not value.dtype.is_floating:
                raise TypeError(f"Only floating-point variables have moving averages, but got {value!r}.")
            if (shadow := self.average(value)) is None:
                shadow = self._new_shadow(value) if graph is None else self._new_shadow_in(graph, value)
            pairs.append((shadow, value))
        for shadow, value in pairs:
            assign_moving_average(shadow, value, decay, self._zero_debias and not isinstance(value, Variable))

    def _new_shadow(self, variable: Variable) -> Variable:
        shadow = made_in_trace(Variable(variable, False, name=self.average_name(variable)))
        if context.journal is None:
            self._averages[variable.ref()] = shadow
        else:
            context.journal.store_item(self._averages, variable.ref(), shadow)
        return shadow

    def _new_shadow_in(self, graph: Any, value: Any) -> Variable:
        def start() -> Any:
            return value if isinstance(value, Variable) else zeros(value.shape, value.dtype)

        shadow = self._averages[value.ref()] = graph.new_slot(value, start, self.name)
        if isinstance(value, Variable):
            graph.add_to_collection(_AVERAGED, value)
        return shadow

    def average(self, var: Any) -> Variable | None:
        """The shadow of a variable, or `None` if `apply` has not been given it."""
        if context.journal is not None and var.ref() not in self._averages:
            shadow: Any = context.journal.load_item(self._averages, var.ref())
            return shadow
        return self._averages.get(var.ref())

    def average_name(self, var: Any) -> str:
        """The name of a variable's shadow."""
        if _session_graph() is not None and var.ref() in self._averages:
            return self._averages[var.ref()].name.removesuffix(":0")
        return f"{var.name.removesuffix(':0')}/{self.name}"

    def variables_to_restore(self, moving_avg_variables: Iterable[Any] | None = None) -> dict[str, Any]:
        """For a `Saver`: the graph's variables by name, with those that are averaged under their shadows' names."""
        if (graph := _session_graph()) is None:
            raise RuntimeError("`variables_to_restore` works only in a `tf.Graph`.")
        if moving_avg_variables is None:
            moving_avg_variables = graph.get_collection("trainable_variables") + graph.get_collection(_AVERAGED)
        found = {self.average_name(each): each for each in moving_avg_variables}
        averaged = set(map(id, found.values()))
        others = (each for each in graph.get_collection("variables") if id(each) not in averaged)
        return {each.name.removesuffix(":0"): each for each in others} | found


def assign_moving_average(variable: Any, value: Any, decay: Any, zero_debias: bool = True, name: Any = None) -> Any:
    """Move `variable` `1 - decay` of the way to `value`. `zero_debias` corrects for its having started at zero."""
    rate = cast(1 - convert_to_tensor(decay), variable.dtype)
    if not zero_debias:
        return variable.assign_sub((variable - value) * rate, name=name)
    if "_debiasing" not in vars(variable):
        sizes = {"biased": variable.shape, "local_step": ()}
        vars(variable)["_debiasing"] = [_zeros_beside(variable, *each) for each in sizes.items()]
    biased, steps = vars(variable)["_debiasing"]
    corrected = biased.assign_sub((biased - value) * rate) / (1 - (1 - rate) ** steps.assign_add(1))
    return variable.assign(corrected, name=name)


def _zeros_beside(variable: Any, name: str, shape: Any) -> Variable:
    if (graph := _session_graph()) is not None:
        return graph.new_slot(variable, lambda: zeros(shape, variable.dtype), name)
    with init_scope():
        return Variable(zeros(shape, variable.dtype), False, name=f"{variable.name.removesuffix(':0')}/{name}")


def _session_graph() -> Any:
    graph = current_named_graph()
    return None if graph is None or graph.building_function else graph
