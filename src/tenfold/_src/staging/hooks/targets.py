"""What stands in the target of a statement, so that assigning to it or deleting it goes through the journal."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tenfold._src.staging.conversion.hook_table import hook
from tenfold._src.staging.flow.branching import UNASSIGNED
from tenfold._src.staging.hooks import access, choices, containers
from tenfold._src.staging.journal.places import UNBOUND, ClosureVariable, Global


class Target:
    __slots__ = ("_get", "_owner", "_set")

    def __init__(self, owner: Any, get: Callable[..., Any], set_: Callable[..., Any]) -> None:
        self._owner, self._get, self._set = owner, get, set_

    def __getitem__(self, key: Any) -> Any:
        return self._get(self._owner, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._set(self._owner, key, choices.required(value, UnboundLocalError, UNASSIGNED))

    def __delitem__(self, key: Any) -> None:
        self._set(self._owner, key, UNBOUND)


@hook
def attributes(owner: Any) -> Target:
    return Target(owner, access.attribute, access.set_attribute)


@hook
def items(owner: Any) -> Target:
    return Target(owner, containers.item, containers.set_item)


@hook
def names(namespace: dict[str, Any]) -> Target:
    return Target(namespace, access.load_global, lambda owner, name, value: access.write(Global(owner, name), value))


@hook
def cells(mention: Any) -> Target:
    """`mention` is a function whose closure is the one cell."""
    return Target(
        mention,
        lambda owner, name: access.load_cell(owner),
        lambda owner, name, value: access.write(ClosureVariable(owner.__closure__[0], name), value),
    )


@hook
def assigned(target: Target, name: str, value: Any) -> Any:
    target[name] = value
    return value


class _Keys:
    def __getitem__(self, key: Any) -> Any:
        return key


@hook
def key_maker() -> _Keys:
    """Subscripting this gives the subscript, which is the only way to write one with slices as an expression."""
    return _Keys()
