"""A package's `if not hasattr(self, "_shape"): self._shape = ...`, which works out a fact once and keeps it.

As a store, it would be part of the state of each loop around it, and the next call would find it made and trace again.
If the statement does nothing else, the fact is kept at once, and the trace goes on as if it had been there before.
"""

from __future__ import annotations

import contextlib
import types
from collections.abc import Iterator
from typing import Any, NamedTuple

from tenfold._src.core.context import context
from tenfold._src.core.dtypes import DType
from tenfold._src.core.op import Effect
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.specs import CompositeTensor
from tenfold._src.ir.graph import current_graph
from tenfold._src.staging.conversion.hook_table import hook
from tenfold._src.staging.conversion.origins import is_library_class
from tenfold._src.staging.hooks.ordinary import is_ordinary
from tenfold._src.staging.journal.journal import Journal
from tenfold._src.staging.journal.places import (
    ATOMS,
    UNBOUND,
    Attribute,
    Item,
    Place,
    cell_value,
    own_attribute,
    parts_of,
)
from tenfold._src.staging.values.staged_shape import PartialShape

_MAX_DEPTH = 8


class _Store(NamedTuple):
    place: Place
    value: Any
    before: Any

    @property
    def fills(self) -> bool:
        return self.before is None or self.before is False or self.before is UNBOUND


class _Varies(Exception):
    """A value may be another in a later call or iteration."""


@hook
@contextlib.contextmanager
def filling_memo(uses_arguments: bool, owner: object = None, name: str = "") -> Iterator[None]:
    """Surrounds such a statement, if it assigns no variable that is used afterwards.

    A fact that comes of the arguments is that of the first use, which a side of a branch need not be.
    """
    journal, graph = context.journal, current_graph()
    if journal is None or graph is None or (uses_arguments and len(journal.scopes) > len(journal.loops)):
        yield
        return
    position, nodes, reads = journal.position, len(graph.nodes), journal.reader.reads if journal.reader else 0
    others = len(graph.created), len(journal.deferred_output), journal.first_call.failure
    with journal.watching() as watch:
        yield
    if name and not uses_arguments and len(graph.nodes) == nodes and type(own_attribute(owner, name)) is TensorShape:
        journal.known.memos[id(owner), name] = owner
    if journal.position == position or watch.has_unlogged_change or journal.failure is not None:
        return
    has_effect = any(node.effect > Effect.READ for node in graph.nodes[nodes:])
    if has_effect or others != (len(graph.created), len(journal.deferred_output), journal.first_call.failure):
        return
    if uses_arguments and journal.questions.has_answers:
        return
    changes = journal.changes(position).values()
    stores = [_Store(place, value, journal.value_before(place, position)) for place, value in changes]
    stores = [store for store in stores if store.value is not store.before]
    if all(_may_be_memo(journal, reads, store, stores) for store in stores):
        with contextlib.suppress(_Varies):
            _keep(journal, stores, position, watch.first_created)


@hook
def lacks_memo(owner: object, name: str) -> bool:
    """False if this trace has worked out the static shape that is kept there.

    `hasattr(self, "__shape")` never finds the attribute, since Python mangles its name. Objects that hold others would
    work out their shapes in a time that doubles with each level.
    """
    journal = context.journal
    return journal is None or (id(owner), name) not in journal.known.memos or own_attribute(owner, name) is UNBOUND


def _may_be_memo(journal: Journal, reads: int, store: _Store, stores: list[_Store]) -> bool:
    place, value, before = store
    is_private = type(place) is Attribute and place.name.startswith("_")
    if not (is_private or (type(place) is Item and isinstance(place.owner, dict))) or value is UNBOUND:
        return False
    if _are_equal(before, value):
        return True
    if journal.reader is not None and journal.reader.was_among_first(reads, place):
        return False
    return store.fills or (type(before) in (dict, list, types.FunctionType) and any(each.fills for each in stores))


def _keep(journal: Journal, stores: list[_Store], position: int, since: int) -> None:
    held = {identity for store in stores for identity in _identities_in(store.before)}
    made = [list(_new_parts(journal, store.value, since, held)) for store in stores]
    journal.forget(position, {store.place.key for store in stores})
    for (place, value, before), parts in zip(stores, made, strict=True):
        if _are_equal(before, value):
            place.set(before)
            continue
        is_outside = not journal.created_since(place.owner, 0)
        journal.date_back(parts, place.owner)
        if journal.reader is not None and is_outside:
            journal.reader.freeze(place)
            for part in parts:
                _restore_originals(journal, part)
            journal.read(place)


def _are_equal(a: Any, b: Any) -> bool:
    if type(a) is not type(b):
        return False
    if isinstance(a, dict | list | tuple):
        first, second = (list(each.items() if isinstance(each, dict) else each) for each in (a, b))
        return len(first) == len(second) and all(map(_are_equal, first, second))
    return a is b or ((type(a) in ATOMS or isinstance(a, TensorShape)) and repr(a) == repr(b))


def _identities_in(value: object, depth: int = 3) -> Iterator[int]:
    yield id(value)
    if depth and type(value) is types.FunctionType:
        for cell in value.__closure__ or ():
            yield from _identities_in(cell_value(cell), depth - 1)
    elif depth and isinstance(value, dict | list | tuple):
        for part in parts_of(value):
            yield from _identities_in(part, depth - 1)


def _original(journal: Journal, value: object) -> object:
    outside = journal.reader and journal.reader.aliases.behind(value)
    return outside.original if outside else value


def _restore_originals(journal: Journal, container: object) -> None:
    if isinstance(container, dict | list):
        for key, item in list(container.items() if isinstance(container, dict) else enumerate(container)):
            Item(container, key).set(_original(journal, item))


def _new_parts(journal: Journal, value: Any, since: int, held: set[int], depth: int = 0) -> Iterator[object]:
    """The objects in `value` that the statement has made. Others must be constants, or `held` by the old values."""
    if type(value) in ATOMS or isinstance(value, DType | type) or id(value) in held:
        return
    if isinstance(value, TensorShape) and not isinstance(value, PartialShape):
        yield value
        return
    is_object = is_ordinary(type(value)) or isinstance(value, CompositeTensor)
    is_object = is_object and not is_library_class(type(value)) and not callable(value)
    if depth == _MAX_DEPTH or not (is_object or isinstance(value, list | dict | tuple)):
        raise _Varies
    if not journal.created_since(value, since) and not isinstance(value, tuple):
        # A package's named constant.
        if not is_object or journal.created_since(value, 0) or not ATOMS.issuperset(map(type, parts_of(value))):
            raise _Varies
        return
    yield value
    for part in [*parts_of(value), *(value if isinstance(value, dict) else ())]:
        if not isinstance(value, dict | list) or id(_original(journal, part)) not in held:
            yield from _new_parts(journal, part, since, held, depth + 1)
