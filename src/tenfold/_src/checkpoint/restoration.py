"""Matching a program's objects with a checkpoint's, now and as more of them appear."""

from __future__ import annotations

import collections
import itertools
import logging
import weakref
from collections.abc import Sequence
from typing import Any, Self

from tenfold._src.checkpoint import loading
from tenfold._src.checkpoint.bundle_reader import CheckpointReader
from tenfold._src.checkpoint.object_graph import (
    CAPTURED,
    has_state,
    leading_to,
    named_children,
    read_nodes,
    resolved,
    walk,
)
from tenfold._src.core.context import graph_scope
from tenfold._src.ops.resource.variables import WRITE_LOCK
from tenfold._src.state.trackable import CHANGE_OBSERVERS, Trackable

# A node of the checkpoint, and the identity of an object that stands in its place.
Pairing = tuple[int, int]
Objects = weakref.WeakValueDictionary

_numbers = itertools.count()
# The restores that still have values for objects that may be attached later, newest first.
_pending: list[Restoration] = []
_is_loading = False


class Restoration:
    """One restore from a checkpoint. It keeps none of the program's objects alive."""

    def __init__(self, prefix: str) -> None:
        self._reader = CheckpointReader(prefix)
        self._nodes = read_nodes(self._reader)
        self._number = next(_numbers)
        # The first key of each node whose tensors no object has taken.
        self.unused = {at: node.attributes[0].checkpoint_key for at, node in enumerate(self._nodes) if node.attributes}
        self._leads_to_values = leading_to(self._nodes, set(self.unused))
        self.restored: Objects[int, Any] = Objects()
        self._visited: Objects[Pairing, Any] = Objects()
        # Objects that lack a child which the checkpoint has, themselves or in one of their containers.
        self._waiting: Objects[Pairing, Any] = Objects()

    def start(self, roots: Sequence[Any]) -> None:
        """Restore what exists, and wait for the rest."""
        with WRITE_LOCK:
            self._match([(0, root) for root in roots])
            for older in _pending:
                older._yield_to(self)
            _pending.insert(0, self)
            _drop_finished()
        self.warning = weakref.finalize(self, _warn_of_unused, self._reader.index_path, self.unused)

    def resume(self, changed: Trackable | None) -> None:
        """Look again at `changed` or, if that is `None`, at every object that lacked something."""
        if starts := [(at, owner) for (at, _), owner in self._waiting.items() if changed is None or owner is changed]:
            self._match(starts)

    def _match(self, starts: list[tuple[int, Any]]) -> None:
        global _is_loading
        was_loading, _is_loading = _is_loading, True
        try:
            with graph_scope(None):
                visited, waiting, matches = self._pair(starts)
                # An object keeps what a later restore gave it.
                wanted = [
                    (value, self._nodes[at]) for at, value in matches.items() if _last_restore(value) < self._number
                ]
                loading.load(self._reader, wanted)
        finally:
            _is_loading = was_loading
        for at, value in matches.items():
            del self.unused[at]
            self.restored[id(value)] = value
            vars(value)["_self_restored_by"] = max(self._number, _last_restore(value))
        for at, value in starts:
            self._waiting.pop((at, id(value)), None)
        self._waiting.update(waiting)
        self._visited.update({pairing: value for pairing, value in visited.items() if isinstance(value, Trackable)})

    def _pair(self, starts: list[tuple[int, Any]]) -> tuple[dict[Pairing, Any], dict[Pairing, Any], dict[int, Any]]:
        """Walk the checkpoint and the objects together, by name. Gives those visited, waiting and matched."""
        visited = {(at, id(value)): value for at, value in starts}
        waiting: dict[Pairing, Any] = {}
        matches: dict[int, Any] = {}
        queue = collections.deque((at, value, (at, id(value))) for at, value in starts)
        while queue:
            at, value, owner = queue.popleft()
            if isinstance(value, Trackable):
                owner = at, id(value)
            if at in self.unused and has_state(value):
                matches.setdefault(at, value)
            children = named_children(value)
            for edge in self._nodes[at].children:
                if edge.node_id not in self._leads_to_values:
                    continue
                child = resolved(children.get(edge.local_name))
                pairing = edge.node_id, id(child)
                if child is None:
                    if isinstance(visited[owner], Trackable):
                        waiting[owner] = visited[owner]
                elif pairing not in visited and pairing not in self._visited:
                    visited[pairing] = child
                    queue.append((edge.node_id, child, owner))
        return visited, waiting, matches

    def _yield_to(self, newer: Restoration) -> None:
        """Stop waiting where `newer` offers the same names, so that restoring in a loop piles nothing up."""
        offered = {identity: newer._names(at) for at, identity in newer._visited}
        for at, identity in list(self._waiting):
            if identity in offered and self._names(at) <= offered[identity]:
                self._waiting.pop((at, identity), None)

    def _names(self, at: int) -> set[str]:
        return {edge.local_name for edge in self._nodes[at].children}


def _last_restore(value: object) -> int:
    """The number of the latest restore that gave `value` its state, or -1."""
    return int(vars(value).get("_self_restored_by", -1))


def _resume_all(changed: Trackable | None = None) -> None:
    with WRITE_LOCK:
        if _is_loading:
            return
        for restoration in list(_pending):
            restoration.resume(changed)
        _drop_finished()


def _drop_finished() -> None:
    _pending[:] = [each for each in _pending if each.unused and each._waiting]
    CHANGE_OBSERVERS[:] = [_resume_all] if _pending else []


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")


def _warn_of_unused(path: str, unused: dict[int, str]) -> None:
    if unused:
        logging.getLogger("tensorflow").warning(
            "Nothing was restored from these values in %s: %s. If that is meant, call `expect_partial()` on what "
            "`restore` returns.",
            path,
            _listed(list(unused.values())),
        )


class LoadStatus:
    """What `restore` returns. Each method returns the status, and judges the objects as they are when it is called."""

    def __init__(self, restoration: Restoration | None, roots: Sequence[Any]) -> None:
        self._restoration = restoration
        self._roots = roots

    def _current(self) -> Restoration:
        if self._restoration is None:
            raise AssertionError("No checkpoint was given (`save_path` is None), so nothing was restored.")
        _resume_all()  # Additions to lists and dictionaries are not reported.
        return self._restoration

    def assert_consumed(self) -> Self:
        """Raise `AssertionError` unless every object was restored, and every stored value was used."""
        if unused := self._current().unused:
            raise AssertionError(f"No object matches these values in the checkpoint: {_listed([*unused.values()])}.")
        return self.assert_existing_objects_matched()

    def assert_existing_objects_matched(self) -> Self:
        """Raise `AssertionError` unless every object that exists so far was restored."""
        restored = self._current().restored
        missed = [path for value, path, _ in walk(*self._roots) if has_state(value) and id(value) not in restored]
        # A checkpoint of the model that was saved has none of those that it did not track.
        if missed := [path for path in missed if CAPTURED not in path.split("/")]:
            raise AssertionError(f"The checkpoint has no value for these objects: {_listed(missed)}.")
        return self

    def assert_nontrivial_match(self) -> Self:
        """Raise `AssertionError` if nothing was restored, apart from the count of saves."""
        restored = self._current().restored
        if not any(id(value) in restored for value, path, _ in walk(*self._roots) if path != "save_counter"):
            raise AssertionError("No object matches anything in the checkpoint. `tenfold show` lists what it holds.")
        return self

    def expect_partial(self) -> Self:
        """Do without the warning about stored values that are never used."""
        if self._restoration is not None:
            self._restoration.warning.detach()
        return self
