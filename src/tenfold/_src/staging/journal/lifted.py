"""Writes under `init_scope`. They are permanent, unless all that they do is register new variables.

An optimiser registers its slots under `init_scope`, but sets its "built" flag outside it. A trace that starts over
undoes the flag and builds again, so the registration has to be undone too.
"""

from __future__ import annotations

import operator
from collections.abc import Collection, Hashable
from typing import Any

from tenfold._src.staging.journal.places import Contents, Place


class LiftedStores:
    """The earlier values of the places that one `init_scope` block writes to."""

    def __init__(self) -> None:
        self._before: dict[Hashable, tuple[Place, Any]] = {}

    def note(self, place: Place) -> None:
        if place.key not in self._before:
            self._before[place.key] = place, place.get()

    def undo_registrations(self) -> list[tuple[list[object] | set[object], list[object]]]:
        """If the writes only added variables to lists and members to sets, undo them, and return the additions."""
        changed = [(place, before) for place, before in self._before.values() if not _is_same(place.get(), before)]
        added = [(place.owner, _added(place, before)) for place, before in changed]
        if not all(items for _, items in added) or not any(isinstance(owner, list) for owner, _ in added):
            return []
        for place, before in changed:
            place.set(before)
        return added


def _is_same(now: object, before: object) -> bool:
    """A shallow copy counts as the same, since a context manager may restore one on exit."""
    if type(now) is type(before) is dict:
        now, before = [*now, *now.values()], [*before, *before.values()]
    if type(now) is type(before) is list:
        return len(now) == len(before) and all(map(operator.is_, now, before))
    return now is before


def _added(place: Place, before: Collection[object]) -> list[object]:
    """The variables appended to a list, or the members added to a set. Empty for any other change."""
    if not isinstance(place, Contents):
        return []
    if isinstance(place.owner, set):
        return list(set.difference(place.owner, before)) if set.issuperset(place.owner, before) else []
    if not isinstance(place.owner, list):
        return []
    now = place.get()
    new = now[len(before) :]
    return new if all(map(operator.is_, now, before)) and all(hasattr(type(each), "assign") for each in new) else []
