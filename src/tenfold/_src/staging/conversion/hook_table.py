"""The table through which converted code calls the hooks. They register themselves, so it imports none of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., object])


class HookTable:
    """Has each hook as an attribute. Those declared here are also called by modules that they themselves import."""

    invoke: Callable[..., Any]
    installed_call: Callable[..., Any]
    call_native: Callable[[Any, Sequence[object], dict[str, object], bool], object]


hook_table = HookTable()


def hook(function: _Function) -> _Function:
    setattr(hook_table, function.__name__, function)
    return function
