"""The functions that take Keras 2's symbolic tensors, and the names under which their layers are saved."""

from __future__ import annotations

import contextlib
import functools
import operator
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tenfold as tf
from tenfold._compat import catalogue


def _add(x: Any, y: Any, name: str | None = None) -> Any:
    return tf.add(x, y)


def _eq(self: Any, other: Any) -> Any:
    return self == other


def _ne(self: Any, other: Any) -> Any:
    return self != other


def _getitem(tensor: Any, slice_spec: Any, var: Any = None) -> Any:
    return tensor[tuple(slice_spec) if isinstance(slice_spec, list) else slice_spec]


def _ragged_getitem(rt_input: Any, key: Any) -> Any:
    return _getitem(rt_input, key)


# `tf.__operators__`: the operators that no public function stands for.
OPERATORS: dict[str, Callable[..., Any]] = {
    "add": _add,
    "eq": _eq,
    "ne": _ne,
    "getitem": _getitem,
    "ragged_getitem": _ragged_getitem,
}


def function_called(name: str) -> Any:
    """What tenfold has as `tf.<name>`, or `None`."""
    namespace, _, rest = name.partition(".")
    if namespace == "__operators__":
        return OPERATORS.get(rest)
    # The name comes from a model's file, so it may lead only to the functions and classes of the API.
    return by_name().get(name)


@functools.cache
def by_name() -> dict[str, Any]:
    names = Path(__file__).with_name("dispatching_names.txt").read_text("utf-8").partition("\n")[2].split()
    found: dict[str, Any] = {"RaggedTensor": tf.RaggedTensor}
    for name in names:
        namespace, _, member = f"tf.{name}".rpartition(".")
        known = catalogue.namespaces().get(namespace)
        if known is None or member in known.names:
            with contextlib.suppress(AttributeError):
                found[name] = operator.attrgetter(name)(tf)
    return found


@functools.cache
def functions() -> dict[Any, str]:
    """Each function with its first name."""
    named = {value: name for name, value in reversed(by_name().items()) if isinstance(value, types.FunctionType)}
    return named | {function: f"__operators__.{name}" for name, function in OPERATORS.items()}


def name_of(symbol: Any) -> str | None:
    if symbol is tf.RaggedTensor:
        return "RaggedTensor"
    return functions().get(symbol) if isinstance(symbol, types.FunctionType) else None
