"""Stores under `init_scope`. They are made once and for good, unless all that they do is to register new variables.

Code that registers variables, as an optimiser does with its slots, is run again by a trace that starts over, since
the flag that guards it lies outside the scope. So the registering has to be undone together with that flag.
"""

from __future__ import annotations

import operator
from collections.abc import Hashable
from typing import Any

from tenfold._src.staging.journal.places import Contents, Place


class LiftedStores:
    """What the places that one block stores in held before it."""

    def __init__(self) -> None:
        self._before: dict[Hashable, tuple[Place, Any]] = {}

    def note(self, place: Place) -> None:
        if place.key not in self._before:
            self._before[place.key] = place, place.get()

    def take_back_registrations(self) -> list[tuple[Any, list[Any]]]:
        """Undo the stores if they only added variables to lists, and members to sets. Gives what each container got."""
        changed = [(place, before) for place, before in self._before.values() if not _is_same(place.get(), before)]
        added = [(place.owner, _added(place, before)) for place, before in changed]
        if not all(items for _, items in added) or not any(isinstance(owner, list) for owner, _ in added):
            return []
        for place, before in changed:
            place.set(before)
        return added


def _is_same(now: Any, before: Any) -> bool:
    """A scope that is entered and left may put back a copy of what it found."""
    if type(now) is type(before) is dict:
        now, before = [*now, *now.values()], [*before, *before.values()]
    if type(now) is type(before) is list:
        return len(now) == len(before) and all(map(operator.is_, now, before))
    return now is before


def _added(place: Place, before: Any) -> list[Any]:
    """Nothing, if the change is of any other kind."""
    if not isinstance(place, Contents):
        return []
    if isinstance(place.owner, set):
        return list(set.difference(place.owner, before)) if set.issuperset(place.owner, before) else []
    if not isinstance(place.owner, list):
        return []
    now = place.get()
    new = now[len(before) :]
    return new if all(map(operator.is_, now, before)) and all(hasattr(type(each), "assign") for each in new) else []
