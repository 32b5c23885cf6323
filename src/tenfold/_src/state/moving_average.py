"""`tf.train.ExponentialMovingAverage`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tenfold._src.core.context import context, made_in_trace
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.ops.math import arithmetic
from tenfold._src.ops.math.casting import cast
from tenfold._src.state.variable import Variable


class ExponentialMovingAverage:
    """Keeps a shadow of each variable, which every `apply` moves `1 - decay` of the way to the variable's value.

    With `num_updates`, the decay is at most `(1 + num_updates) / (10 + num_updates)`. `zero_debias` concerns only
    the averages of tensors, which need TensorFlow 1's graphs.
    """

    def __init__(
        self, decay: Any, num_updates: Any = None, zero_debias: bool = False, name: str = "ExponentialMovingAverage"
    ) -> None:
        self._decay, self._num_updates, self.name = decay, num_updates, name
        self._averages: dict[Any, Variable] = {}

    def apply(self, var_list: Iterable[Any]) -> None:
        """Update the shadows of these variables. A new one starts at its variable's value."""
        decay = convert_to_tensor(self._decay)
        if self._num_updates is not None:
            count = cast(self._num_updates, decay.dtype)
            decay = arithmetic.minimum(decay, (1 + count) / (10 + count))
        for variable in var_list:
            if not isinstance(variable, Variable) or not variable.dtype.is_floating:
                raise TypeError(f"Only floating-point variables have moving averages, but got {variable!r}.")
            shadow = self.average(variable)
            if shadow is None:
                shadow = made_in_trace(Variable(variable, False, name=self.average_name(variable)))
                if context.journal is None:
                    self._averages[variable.ref()] = shadow
                else:
                    context.journal.store_item(self._averages, variable.ref(), shadow)
            shadow.assign_sub((shadow - variable) * cast(1 - decay, variable.dtype))

    def average(self, var: Any) -> Variable | None:
        """The shadow of a variable, or `None` if `apply` has not been given it."""
        if context.journal is not None and var.ref() not in self._averages:
            shadow: Any = context.journal.load_item(self._averages, var.ref())
            return shadow
        return self._averages.get(var.ref())

    def average_name(self, var: Any) -> str:
        """The name of a variable's shadow."""
        return f"{var.name.removesuffix(':0')}/{self.name}"
