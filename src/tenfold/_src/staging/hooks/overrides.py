"""The table of native functions that a trace calls in a form of its own."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tenfold._src.core.context import context
from tenfold._src.core.conversion import own_dtype
from tenfold._src.staging.values.number import StagedNumber
from tenfold._src.staging.values.proxies import Choice
from tenfold._src.staging.values.sequences import StagedList

# Each takes the call's arguments, and gives `NotImplemented` to leave the call to the function itself.
OVERRIDES: dict[Any, Callable[..., Any]] = {}


def overrides(*functions: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(replacement: Callable[..., Any]) -> Callable[..., Any]:
        OVERRIDES.update(dict.fromkeys(functions, replacement))
        return replacement

    return register


def is_graph_tensor(value: Any) -> bool:
    return context.graph is not None and not isinstance(value, StagedList | Choice) and own_dtype(value) is not None


def is_staged(value: Any) -> bool:
    return isinstance(value, StagedNumber) or is_graph_tensor(value)
