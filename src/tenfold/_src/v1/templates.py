"""Functions that make their variables once, and share them among all their calls."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from typing import Any

from tenfold._src.core.context import context
from tenfold._src.v1.collecting import trainable_variables
from tenfold._src.v1.variable_scopes import VariableScope, variable_scope, with_variable_store
from tenfold._src.v1.variable_store import VariableStore


class Template:
    """What `make_template` gives."""

    def __init__(self, name: str, func: Callable[..., Any], unique_name: str | None, custom_getter: Any) -> None:
        if name is None:
            raise ValueError("A template needs a name.")
        self.name, self.func = name, func
        self.variable_scope: VariableScope | None = None
        self._new_scope = variable_scope(unique_name, name, custom_getter=custom_getter)
        self._has_variables = False
        # Eager variables are in no graph's store or collections.
        self._store = VariableStore() if context.graph is None else None
        if self._store is not None:
            self._store._store_eager_variables = True

    def make_scope(self) -> None:
        with self._new_scope as self.variable_scope:
            pass

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        scope = self._new_scope
        if self.variable_scope is not None:
            scope = variable_scope(self.variable_scope, reuse=self._has_variables)
        count = len(trainable_variables())
        with contextlib.nullcontext() if self._store is None else with_variable_store(self._store), scope as entered:
            self.variable_scope = self.variable_scope or entered
            result = self.func(*args, **kwargs)
        if self._has_variables and (made := trainable_variables()[count:]):
            raise ValueError(
                "Trainable variable created when calling a template after the first time, "
                f"perhaps you used tf.Variable when you meant tf.get_variable: {made}"
            )
        self._has_variables = True
        return result

    @property
    def variable_scope_name(self) -> str | None:
        return None if self.variable_scope is None else f"{self.variable_scope.name}/"

    @property
    def variables(self) -> list[Any]:
        """All that it has made."""
        if self._store is not None:
            return sorted(self._store._vars.values(), key=lambda each: each.name)
        scope = self.variable_scope
        return scope.global_variables() + scope.local_variables() if scope and self._has_variables else []

    @property
    def trainable_variables(self) -> list[Any]:
        return [each for each in self.variables if each.trainable]

    @property
    def non_trainable_variables(self) -> list[Any]:
        return [each for each in self.variables if not each.trainable]

    global_variables = weights = variables
    trainable_weights, non_trainable_weights = trainable_variables, non_trainable_variables


def make_template(
    name_: str,
    func_: Callable[..., Any],
    create_scope_now_: bool = False,
    unique_name_: str | None = None,
    custom_getter_: Any = None,
    **kwargs: Any,
) -> Template:
    """`func_` with `kwargs`, in a variable scope of its own. Later calls reuse the variables of the first."""
    template = Template(name_, functools.partial(func_, **kwargs) if kwargs else func_, unique_name_, custom_getter_)
    if create_scope_now_:
        template.make_scope()
    return template
