"""Guarding on the contents of a container before code that the journal cannot follow looks inside it."""

from __future__ import annotations

import operator
import types
from typing import Any, TypeGuard

import numpy as np

from tenfold._src.core.context import context
from tenfold._src.staging.conversion.hook_table import hook
from tenfold._src.staging.hooks import choices, dictionary_keys, library_data, opaque
from tenfold._src.staging.hooks.ordinary import has_no_contents
from tenfold._src.staging.journal.known import UNTRACKED
from tenfold._src.staging.journal.places import CONTAINERS, Contents, values_in
from tenfold._src.staging.values.lists import StagedList
from tenfold._src.staging.values.proxies import Choice, ListSegment
from tenfold._src.staging.values.structures import take_apart

_MAX_DEPTH = 32
# There is nothing to guard inside these.
_LEAVES = UNTRACKED | {type}
_PROXIES = frozenset({Choice, ListSegment})


@hook
def inspected(value: Any, depth: int = 1, needs_order: bool = True) -> Any:
    """Guard on the contents of `value`, to some depth. Returns it, or a copy with placeholders for what varies."""
    journal = context.journal
    if journal is None or (kind := type(value)) in _LEAVES or depth == 0:
        return value
    if (kind is list or kind is dict or kind is tuple) and _is_own_and_flat(value, depth):
        return value
    if id(value) in journal.dictionaries.views:
        return dictionary_keys.listed(*journal.dictionaries.views[id(value)][1:])
    if has_no_contents(type(value)):
        journal.pin(value)
        return value
    if isinstance(value, np.ndarray):
        journal.read_array(value)
    elif library_data.is_data(value):
        library_data.read(value)
    elif isinstance(value, opaque.TYPES):
        opaque.read_whole(value)
    elif isinstance(value, types.SimpleNamespace):
        choices.refuse_uncertain_keys(vars(value).values())
    elif isinstance(value, dict) and dictionary_keys.is_uncertain(value):
        value = dictionary_keys.settled(value, needs_order)
    if not isinstance(value, (*CONTAINERS, tuple)):
        journal.pin(value)
        return value
    if needs_order and isinstance(value, dict):
        journal.read_order(value)
    if not journal.is_guarded(value):
        journal.note_inspected(value)
        journal.ignore_items(value)
        if _LEAVES.issuperset(map(type, dict.values(value) if isinstance(value, dict) else value)):
            return value
        layout, items = take_apart(value, through_journal=False)
    else:
        layout, items = take_apart(value)
    if any(isinstance(each, ListSegment) for each in items):
        return staged_list(value)
    seen = [inspected(each, depth - 1, needs_order) for each in items]
    if all(map(operator.is_, seen, values_in(Contents(value).get()))):
        return value
    copy = layout.build(seen)
    journal.mark_created(copy)
    return copy


def _is_own_and_flat(container: Any, depth: int) -> bool:
    """Whether there is plainly nothing in it to guard or replace."""
    journal, kinds = context.journal, map(type, container.values() if type(container) is dict else container)
    if not (_PROXIES.isdisjoint(kinds) if depth == 1 else _LEAVES.issuperset(kinds)):
        return False
    return not journal.is_outside(container) if type(container) is tuple else journal.read_own(container)


def deeply_inspected(value: object, needs_order: bool = True) -> Any:
    return inspected(value, _MAX_DEPTH, needs_order)


def read_orders(value: object) -> None:
    """Guard on the order of each dictionary in a nest, for a function whose result takes it over."""
    if isinstance(value, dict):
        context.journal.read_order(value)
    for each in values_in(value) if isinstance(value, dict | list | tuple) else ():
        read_orders(each)


@hook
def keywords(entries: object) -> Any:
    """What follows `**` in a call. As a rule its keys are only looked up, so a loop does not ask for their order."""
    return inspected(entries, needs_order=context.journal is None or not context.journal.loops)


def has_staged_length(value: object) -> TypeGuard[list[object]]:
    """Whether `value` is a list that a tensor loop or branch has appended to."""
    return isinstance(value, list) and ListSegment in map(type, value)


def staged_list(items: Any) -> StagedList:
    return StagedList(items, context.journal.read_contents(items))
