"""Scopes that change how code runs or how variables are named, and the ops that only order others."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterable
from typing import Any

from tenfold._src.core.context import context, graph_scope
from tenfold._src.ir.graph import current_named_graph
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.ops.array.identity import identity


class _Names(threading.local):
    # Empty, or ending in a slash.
    prefix = ""


_names = _Names()


def scoped_name(name: str) -> str:
    """`name` under the present name scope. A name that ends in a slash is complete already."""
    return name[:-1] if name.endswith("/") else name and _names.prefix + name


class name_scope:
    """A scope that prefixes the names of variables, and in a `tf.Graph` those of ops. Entering it gives the prefix.

    Scopes nest, except that a name which ends in a slash replaces the prefix, and an empty one clears it.
    """

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise ValueError(f"The name of a scope must be a string, but got {name!r}.")
        self._name = name
        # By thread, since a module shares its one scope among all its callers.
        self._outer: dict[int, list[str]] = {}

    @property
    def name(self) -> str:
        return self._name

    def __enter__(self) -> str:
        self._outer.setdefault(threading.get_ident(), []).append(_names.prefix)
        named = current_named_graph()
        is_numbered = named is not None and self._name and not self._name.endswith("/")
        _names.prefix = self._name and (named.unique_name if is_numbered else scoped_name)(self._name) + "/"
        return _names.prefix

    def __exit__(self, *exception: object) -> None:
        thread = threading.get_ident()
        _names.prefix = self._outer[thread].pop()
        if not self._outer[thread]:
            del self._outer[thread]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._name,)


def get_current_name_scope() -> str:
    """The names of the open name scopes, joined by slashes."""
    return _names.prefix.rstrip("/")


def init_scope() -> contextlib.AbstractContextManager[None]:
    """A scope in which ops run at once, even while a function is traced, and no tape records them.

    In a session's graph they are added at its top level, with no control dependencies.
    """
    named = current_named_graph()
    return eager_scope() if named is None or named.building_function else named.top_level()


def eager_scope() -> contextlib.AbstractContextManager[None]:
    return context.journal.init_scope.entered() if context.journal and context.graph is not None else graph_scope(None)


def inside_function() -> bool:
    """Whether a staged function is being traced."""
    named = current_named_graph()
    is_session_graph = named is not None and not named.building_function
    return context.graph is not None and not (is_session_graph and context.graph is named)


def control_dependencies(control_inputs: Iterable[Any] | None) -> contextlib.AbstractContextManager[None]:
    """A scope whose ops run after `control_inputs`. Outside a `tf.Graph`, effects keep program order anyway."""
    if (named := current_named_graph()) is not None:
        return named.control_dependencies(control_inputs)
    for each in () if control_inputs is None else control_inputs:
        if callable(each) and context.graph is None:
            each()
    return contextlib.nullcontext()


def no_op(name: str | None = None) -> Any:
    """Do nothing. In a `tf.Graph` this gives an operation, as does any op that has no results."""


def group(*inputs: Any, name: str | None = None) -> Any:
    """Wait for all of `inputs`. Outside a `tf.Graph` effects keep program order, so nothing is left to wait for."""
    if (named := current_named_graph()) is not None:
        named.wait_for(inputs)


def tuple_(tensors: Iterable[Any], control_inputs: Any = None, name: str | None = None) -> list[Any]:
    """`tensors` as a list, once all of them and `control_inputs` are done."""
    tensors = list(tensors)
    if (named := current_named_graph()) is None:
        return tensors
    named.wait_for([tensors, control_inputs])
    return [identity(each) if hasattr(each, "dtype") else each for each in tensors]


def async_scope() -> contextlib.AbstractContextManager[None]:
    """A scope by whose end all its calls have finished. Every call has when it returns, so it adds nothing."""
    return contextlib.nullcontext()


def is_symbolic_tensor(tensor: Any) -> bool:
    """Whether `tensor` belongs to a graph that is being traced, and so has no value."""
    return isinstance(tensor, SymbolicTensor)
