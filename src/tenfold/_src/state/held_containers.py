"""Tracking for a class that has a `__setattr__` of its own and lists its sublayers, as Keras 2's layers do."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tenfold._src.core.context import context
from tenfold._src.state.module import Module
from tenfold._src.state.trackable import (
    AttributeMap,
    AutoTrackable,
    NoDependency,
    Trackable,
    is_trackable,
    tracking_skipped,
)
from tenfold._src.state.variable import Variable

_CONTAINERS = (list, tuple, dict)


def _trackables_in(value: Any, within: tuple[int, ...] = ()) -> Iterator[Any]:
    if isinstance(value, Trackable):
        yield value
    elif isinstance(value, _CONTAINERS) and id(value) not in within:
        for item in _in_key_order(value) if isinstance(value, Mapping) else value:
            if isinstance(item, (Trackable, *_CONTAINERS)):
                yield from _trackables_in(item, (*within, id(value)))


def _in_key_order(mapping: Mapping[Any, Any]) -> Any:
    try:
        return [mapping[key] for key in sorted(mapping)]
    except TypeError:
        return mapping.values()


class HeldContainer(Sequence[Any]):
    """The trackable objects, at any depth, in whatever container an attribute holds at the time of asking.

    The container itself is left as it is, so it stays the one that the program shares with other code.
    """

    def __init__(self, owner: Any, name: str) -> None:
        self.owner, self.name = owner, name

    @property
    def _values(self) -> list[Any]:
        value = vars(self.owner).get(self.name)
        return list(_trackables_in(value)) if isinstance(value, _CONTAINERS) else []

    def __getitem__(self, position: Any) -> Any:
        return self._values[position]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def _gathered(self, attribute: str) -> list[Any]:
        return [each for value in self._values for each in getattr(value, attribute, ())]

    def _variables(self, trainable: bool) -> list[Any]:
        loose = [value for value in self._values if isinstance(value, Variable) and value.trainable is trainable]
        return self._gathered("trainable_variables" if trainable else "non_trainable_variables") + loose

    @property
    def trainable_variables(self) -> list[Any]:
        return self._variables(True)

    @property
    def non_trainable_variables(self) -> list[Any]:
        return self._variables(False)

    @property
    def variables(self) -> list[Any]:
        return self._variables(True) + self._variables(False)

    trainable_weights, non_trainable_weights, weights = trainable_variables, non_trainable_variables, variables


def assigned(trackable: Any, name: str, value: Any) -> Any:
    """Such a class calls this before it stores `value`, and stores what this returns."""
    if type(value) is NoDependency:
        value = value.assigned_to(trackable, name)
    else:
        _declare(trackable, name, value)
    state = vars(trackable)
    if name in (last_seen := state.get("_self_last_seen", ())):
        # The class counts references, and releases what it finds in the attribute. That must be what it counted.
        if name in state:
            state[name] = last_seen[name]
        last_seen[name] = value
    return value


def staged_store(owner: Any, name: str, value: Any) -> contextlib.AbstractContextManager[None]:
    """The scope in which a trace stores an attribute. If no state comes or goes, such a class does not track it.

    Its books are kept by the identity of the value, and a tensor has another on each call.
    """
    state = vars(owner) if isinstance(owner, AutoTrackable) else {}
    if "_self_declared" not in state or hasattr(type(owner), name) or not owner._self_setattr_tracking:
        return contextlib.nullcontext()
    if _changes_state(value, before := state.get(name)):
        return contextlib.nullcontext()
    _declare(owner, name, value)
    state.setdefault("_self_last_seen", AttributeMap()).setdefault(name, before)
    return tracking_skipped(owner)


def _changes_state(new: Any, old: Any) -> bool:
    if not is_trackable(new) and not is_trackable(old):
        return False
    variables = _variables_of(new)
    return variables is None or variables != _variables_of(old)


def _variables_of(value: Any) -> list[int] | None:
    """Their identities, if they are all the state in `value`, as in a distribution. A layer has more."""
    parts, found = list(_trackables_in(value)), []
    for part in parts:
        if isinstance(part, Variable):
            found.append(part)
        elif isinstance(part, Module) and not hasattr(type(part), "trainable_weights"):
            found += part.variables
        else:
            return None
    return list(map(id, found)) if parts else None


def _declare(owner: Any, name: str, value: Any) -> None:
    state = vars(owner)
    owner._declare_child(name)
    is_container = isinstance(value, _CONTAINERS)
    if not (is_container or isinstance(state.get(name), _CONTAINERS)) or not state.get("_auto_track_sub_layers", True):
        return
    held = state.setdefault("_self_tracked_trackables", [])
    earlier = [position for position, each in enumerate(held) if type(each) is HeldContainer and each.name == name]
    # Weights are in the order of assignment. A step that only keeps its tensors in a list changes nothing.
    before = state.get(name)
    if earlier and (before is value or (context.graph is not None and not _changes_state(value, before))):
        return
    if earlier:
        del held[earlier[0]]
    is_fixed = isinstance(value, tuple) and not any(isinstance(each, list | dict) for each in value)
    if is_container and (not is_fixed or is_trackable(value)):
        held.append(HeldContainer(owner, name))
