"""Assignment targets: `x.a = 1` becomes `attributes(x)["a"] = 1`, which goes through the journal."""

from __future__ import annotations

import types
from collections.abc import Callable

import numpy as np

from tenfold._src.staging.conversion.hook_table import hook
from tenfold._src.staging.flow.branching import UNASSIGNED
from tenfold._src.staging.hooks import access, choices, containers
from tenfold._src.staging.journal.places import UNBOUND, Global


class Target:
    __slots__ = ("_get", "_owner", "_set")

    def __init__(self, owner: object, get: Callable[..., object], set_: Callable[..., None]) -> None:
        self._owner, self._get, self._set = owner, get, set_

    def __getitem__(self, key: object) -> object:
        return self._get(self._owner, key)

    def __setitem__(self, key: object, value: object) -> None:
        self._set(self._owner, key, choices.required(value, UnboundLocalError, UNASSIGNED))

    def __delitem__(self, key: object) -> None:
        self._set(self._owner, key, UNBOUND)


@hook
def attributes(owner: object) -> Target:
    return Target(owner, access.attribute, access.set_attribute)


@hook
def items(owner: object) -> Target:
    return Target(owner, containers.item, containers.set_item)


@hook
def names(namespace: dict[str, object]) -> Target:
    return Target(namespace, access.load_global, lambda owner, name, value: access.write(Global(owner, name), value))


@hook
def cells(closure: types.FunctionType) -> Target:
    return Target(
        closure,
        lambda owner, name: access.load_cell(owner),
        lambda owner, name, value: access.write(access.closure_variable(owner), value),
    )


@hook
def named_expr(target: Target, name: str, value: object) -> object:
    target[name] = value
    return value


@hook
def key_maker() -> object:
    """`key_maker()[1:2, 3]` evaluates to the key itself, since slice syntax is legal only in a subscript."""
    return np.s_
