"""Matching a program's objects with a checkpoint's, now and as more of them appear."""

from __future__ import annotations

import collections
import contextlib
import functools
import itertools
import logging
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from tenfold._src.checkpoint import loading, migration, reordering
from tenfold._src.checkpoint.bundle_reader import CheckpointReader
from tenfold._src.checkpoint.object_graph import (
    UNATTACHED,
    has_state,
    leading_to,
    named_children,
    read_nodes,
    resolved,
)
from tenfold._src.checkpoint.slots import has_slots, matching_slots
from tenfold._src.checkpoint.snapshot import between_steps
from tenfold._src.checkpoint.vacancies import Route, Vacancies, item_named
from tenfold._src.core import interrupts
from tenfold._src.core.context import graph_scope
from tenfold._src.ops.resource.variables import USE_OBSERVERS, WRITE_LOCK, VariableStorage
from tenfold._src.state.trackable import CHANGE_OBSERVERS, REWINDERS, Trackable, is_trackable

# A node of the checkpoint, and the identity of an object that stands in its place.
Pairing = tuple[int, int]
Objects = weakref.WeakValueDictionary

_numbers = itertools.count()
# It is stored beside a restore's number, which would mean nothing in the pickle of an object.
_THIS_PROCESS = object()
# The restores that still have values for objects that may be attached later, newest first.
_pending: list[Restoration] = []
_is_loading = False


class _Found(NamedTuple):
    visited: dict[Pairing, Any]
    # For each object that lacks a child which the checkpoint has, the places where that could appear.
    vacant: dict[Pairing, set[Route]]
    # By node, the objects that take its tensors.
    matches: dict[int, Any]
    # By node, the objects that an attribute or a key leads to, and not only a position in a list.
    named: dict[int, Any]


class Restoration:
    """One restore from a checkpoint. It keeps none of the program's objects alive."""

    def __init__(self, prefix: str) -> None:
        self._reader = CheckpointReader(prefix)
        self._nodes = read_nodes(self._reader)
        self.number = next(_numbers)
        # The first key of each node whose tensors no object has taken.
        keys = {at: node.attributes[0].checkpoint_key for at, node in enumerate(self._nodes) if node.attributes}
        self.unused = {at: key for at, key in keys.items() if not key.startswith(UNATTACHED)}
        self._leads_to_values = leading_to(self._nodes, set(self.unused))
        self.restored: Objects[int, Any] = Objects()
        self._visited: Objects[Pairing, Any] = Objects()
        # By node: the objects that have been restored, and the optimisers for which the checkpoint has slots.
        self._by_node: Objects[int, Any] = Objects()
        self._optimizers: Objects[int, Any] = Objects()
        # Objects that lack a child which the checkpoint has, themselves or in one of their containers.
        self.waiting: dict[Pairing, Vacancies] = {}
        # Whether it has met an object whose variables the first release listed in another order.
        self._may_reorder = False
        # An object of its own, so that a variable's exemption ends when a newer restore waits.
        self.observer = functools.partial(_before_use, self.number)

    def start(self, roots: Sequence[Any]) -> None:
        """Restore what exists, and wait for the rest."""
        with between_steps(*roots), WRITE_LOCK, _loading():
            found = self._pair([(0, root) for root in roots])
            load = self._checked(found)
            with interrupts.deferred():
                load.commit()
                self._record(found)
                for older in _pending:
                    older._yield_to(self)
                _pending.insert(0, self)
                _drop_finished()
                self.warning = weakref.finalize(self, _warn_of_unused, self._reader.index_path, self.unused)

    def resume(self, is_changed: Callable[[Vacancies], bool]) -> None:
        """Look again at some of the objects that lacked something."""
        owners = [(at, each.owner()) for (at, _), each in self.waiting.items() if is_changed(each)]
        if not (starts := [(at, owner) for at, owner in owners if owner is not None]):
            return
        found = self._pair(starts)
        try:
            load = self._checked(found)
            with interrupts.deferred() if found.matches else contextlib.nullcontext():
                load.commit()
                self._record(found)
        except Exception:
            # The error is raised once. If the program goes on, the objects are its own, and are never overwritten.
            self._record(found._replace(matches={}))
            raise

    def _checked(self, found: _Found) -> loading.Load:
        # An object keeps what a later restore gave it.
        wanted = [(value, self._nodes[at]) for at, value in found.matches.items() if _last_restore(value) < self.number]
        return loading.Load(self._reader, wanted)

    def _record(self, found: _Found) -> None:
        for at, value in found.matches.items():
            del self.unused[at]
            self.restored[id(value)] = self._by_node[at] = value
            vars(value)["_self_last_restore"] = _THIS_PROCESS, max(self.number, _last_restore(value))
        for pairing, value in found.visited.items():
            if pairing in found.vacant:
                self.waiting[pairing] = Vacancies(value, found.vacant[pairing])
            else:
                self.waiting.pop(pairing, None)
            if isinstance(value, Trackable):
                self._visited[pairing] = value

    def _pair(self, starts: list[tuple[int, Any]]) -> _Found:
        found = self._walk(starts)
        if self._may_reorder or any(map(migration.is_affected, found.visited.values())):
            self._may_reorder = True
            reordering.follow_program(self._nodes, found.visited, collections.ChainMap(found.named, self._by_node))
            found = self._walk(starts)
        self._match_slots(found)
        return found

    def _walk(self, starts: list[tuple[int, Any]]) -> _Found:
        """Walk the checkpoint and the objects together, by name."""
        found = visited, vacant, matches, named = _Found({(at, id(value)): value for at, value in starts}, {}, {}, {})
        # Each entry has the nearest trackable object above it, and the route from there if it has one.
        queue: collections.deque[tuple[int, Any, Pairing, Route | None]]
        queue = collections.deque((at, value, (at, id(value)), None) for at, value in starts)

        def reach(at: int, value: Any, parent: Any, owner: Pairing, route: Route | None) -> None:
            if not isinstance(parent, list | tuple):
                named.setdefault(at, value)
            if (at, id(value)) not in visited and (at, id(value)) not in self._visited:
                visited[at, id(value)] = value
                queue.append((at, value, owner, route))

        while queue:
            at, value, owner, route = queue.popleft()
            if isinstance(value, Trackable):
                owner, route = (at, id(value)), ()
            if at in self.unused and has_state(value):
                matches.setdefault(at, value)
            children = named_children(value)
            if self._may_reorder:
                children = reordering.ready_children(self._nodes, at, children)
            moved = migration.moved_edges(self._nodes, at, value, children)
            for edge in self._nodes[at].children:
                if edge.node_id not in self._leads_to_values:
                    continue
                if edge.local_name in moved:
                    for node, target in moved[edge.local_name]:
                        reach(node, resolved(target), value, owner, None)
                    continue
                child, below = resolved(children.get(edge.local_name)), None
                if route is not None and not isinstance(child, Trackable):
                    key, item = item_named(value, edge.local_name)
                    below = None if key is None else (*route, key)
                    if child is None and isinstance(item, list | tuple | Mapping) and not is_trackable(item):
                        child = item  # It holds nothing yet.
                    elif child is None and migration.is_affected(item):
                        child, below = item, None
                if child is None or (below and edge.node_id in self.unused):
                    if isinstance(visited[owner], Trackable):
                        vacant.setdefault(owner, set()).add(below or route or ())
                else:
                    reach(edge.node_id, child, value, owner, below)
        return found

    def _match_slots(self, found: _Found) -> None:
        """A slot is restored once its optimiser and its variable have both been found, in whichever order."""
        for (at, _), value in found.visited.items():
            if self._nodes[at].slot_variables and has_slots(value):
                self._optimizers[at] = value
        variables = collections.ChainMap(found.matches, self._by_node)
        for at, optimizer in list(self._optimizers.items()):
            for node, slot in list(matching_slots(self._reader, self._nodes, at, optimizer, variables, self.unused)):
                found.matches.setdefault(node, slot)

    def _yield_to(self, newer: Restoration) -> None:
        """Stop waiting where `newer` offers the same names, so that restoring in a loop piles nothing up."""
        offered = {identity: newer.names(at) for at, identity in newer._visited}
        for at, identity in list(self.waiting):
            if identity in offered and self.names(at) <= offered[identity]:
                del self.waiting[at, identity]

    def names(self, at: int) -> set[str]:
        return {edge.local_name for edge in self._nodes[at].children}


def _last_restore(value: object) -> int:
    """The number of the latest restore that gave `value` its state, or -1."""
    process, number = vars(value).get("_self_last_restore", (None, -1))
    return number if process is _THIS_PROCESS else -1


@contextlib.contextmanager
def _loading() -> Iterator[None]:
    """A scope in which the use of an object sets off no waiting restore. It needs `WRITE_LOCK`."""
    global _is_loading
    was_loading = _is_loading
    try:
        _is_loading = True
        with graph_scope(None):
            yield
    finally:
        _is_loading = was_loading


def resume_all(changed: Trackable | None = None) -> None:
    """Look again at `changed` or, if that is `None`, at every object that lacked something."""
    _resume(lambda vacancies: changed is None or vacancies.owner() is changed)


def _resume(is_changed: Callable[[Vacancies], bool]) -> None:
    with WRITE_LOCK:
        if _is_loading:
            return
        with _loading():
            for restoration in list(_pending):
                restoration.resume(is_changed)
        _drop_finished()


def _before_use(newest: int, storage: VariableStorage | None) -> bool:
    """Restore what has joined a list or a dictionary, in case it is about to be used. See `USE_OBSERVERS`."""
    if storage is not None:
        variable = storage.owner and storage.owner()
        if variable is None or _last_restore(variable) >= newest:
            return True
    for restoration in _pending:
        if any(map(Vacancies.have_changed, list(restoration.waiting.values()))):
            _resume(Vacancies.have_changed)
            break
    return False


def _rewinder() -> Callable[[], None]:
    """A function that makes the restores which wait now wait for the same things again."""
    states = [(each, dict(each.unused), dict(each.waiting), each._visited.copy()) for each in _pending]

    def rewind() -> None:
        with WRITE_LOCK:
            for restoration, unused, waiting, visited in states:
                restoration.unused.update(unused)
                restoration.waiting, restoration._visited = waiting, visited
            _pending[:] = sorted({*_pending, *(each for each, *_ in states)}, key=lambda each: -each.number)
            _drop_finished()

    return rewind


def _drop_finished() -> None:
    for restoration in _pending:
        restoration.waiting = {at: each for at, each in restoration.waiting.items() if each.owner() is not None}
    _pending[:] = [each for each in _pending if each.unused and each.waiting]
    CHANGE_OBSERVERS[:] = [resume_all] if _pending else []
    REWINDERS[:] = [_rewinder] if _pending else []
    USE_OBSERVERS[:] = [newest.observer for newest in _pending[:1]]


def shortened(names: Sequence[str]) -> str:
    return ", ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")


def _warn_of_unused(path: str, unused: dict[int, str]) -> None:
    if unused:
        logging.getLogger("tensorflow").warning(
            "Nothing was restored from these values in %s: %s. If that is meant, call `expect_partial()` on what "
            "`restore` returns.",
            path,
            shortened(list(unused.values())),
        )
