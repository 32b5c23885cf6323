"""What installed packages cache for one trace's tensors and graphs.

Such an entry has a key that no later call makes: a traced tensor's `ref` or `id`, the `id` of a graph, or a weak
reference to a tensor. It is neither guarded nor replayed, and it ends with the branch, loop body or trace that made it,
as its tensors do.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from tenfold._src.core.context import context
from tenfold._src.core.op import Effect
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.graph import Graph, current_graph
from tenfold._src.staging.journal.places import ATOMS, UNBOUND, Place, parts_of

# How far inside a key or a value its references are looked for.
_DEPTH = 4


class WeakCallback:
    """The callback of a weak reference that a package makes in a trace. As a rule it deletes a cache's entry."""

    def __init__(self, function: Callable[[Any], object]) -> None:
        self.function: Callable[[Any], object] | None = function

    def __call__(self, reference: object) -> None:
        if self.function is not None:
            self.function(reference)


def with_weak_callback(args: Sequence[Any]) -> Sequence[Any]:
    """The arguments that make a weak reference, with a callback that can be turned off."""
    return (args[0], WeakCallback(args[1])) if len(args) == 2 and callable(args[1]) else args


class _Entry(NamedTuple):
    place: Place
    before: object
    earlier: _Entry | None
    # Where the trace was when it made the entry.
    graph: Graph
    position: int
    loops: int
    tapes: Sequence[object]
    # What it refers to weakly. That is kept alive, since the callbacks no longer tell the package of a death.
    referents: Sequence[object]


class PackageCaches:
    def __init__(self) -> None:
        self._log: list[_Entry] = []
        self._latest: dict[Hashable, _Entry] = {}
        # Those that have been given to `id`. They are kept, so that no later graph gets the same number.
        self.graphs: dict[int, Graph] = {}

    def __len__(self) -> int:
        return len(self._log)

    def is_key(self, key: object) -> bool:
        """Whether `key` has the `id` of a graph, or refers weakly to a tensor."""
        if type(key) in ATOMS:
            return key in self.graphs
        if type(key) is tuple:
            return any(map(self.is_key, key))
        return any(isinstance(each, Tensor) for each in _referents(key))

    def store(self, place: Place, value: object) -> None:
        graph, referents = current_graph(), []
        assert graph is not None
        for reference in _reached((place.name, value), weakref.ref, _DEPTH + 1):
            referents.append(reference())
            if isinstance(callback := reference.__callback__, WeakCallback):
                callback.function = None
        where = graph, len(graph.nodes), len(context.journal.loops), context.recorders
        self._log.append(_Entry(place, place.get(), self._latest.get(place.key), *where, referents))
        self._latest[place.key] = self._log[-1]
        place.set(value)

    def load(self, place: Place) -> object:
        """The entry under a key for which `is_key` holds, unless eager code would be likely to compute it again."""
        entry, value = self._latest.get(place.key), place.get()
        if entry is None:
            return value if context.journal.created_since(place.owner, 0) else UNBOUND
        if not context.graph.is_within(entry.graph):  # type: ignore[union-attr]
            return UNBOUND
        if not entry.referents:
            return value
        # Later iterations may have other variables.
        if len(context.journal.loops) > entry.loops:
            return UNBOUND
        return UNBOUND if _is_outdated(entry) and _may_have_expired(place.name, value) else value

    def drop_after(self, count: int) -> None:
        """Remove the entries that came after the first `count`."""
        while len(self._log) > count:
            entry = self._log.pop()
            entry.place.set(entry.before)
            if entry.earlier is None:
                del self._latest[entry.place.key]
            else:
                self._latest[entry.place.key] = entry.earlier

    def clear(self) -> None:
        self.drop_after(0)
        self.graphs.clear()


def _is_outdated(entry: _Entry) -> bool:
    """Whether a tape has opened or a variable has been written since."""
    if any(all(tape is not each for each in entry.tapes) for tape in context.recorders):
        return True
    graph: Any = context.graph
    nodes = entry.graph.nodes[entry.position :]
    while graph is not entry.graph:
        nodes, graph = nodes + graph.nodes, graph.parent
    return any(inner.op.effect is Effect.WRITE for node in nodes for inner in node.walk())


def _may_have_expired(key: object, value: object) -> bool:
    """Whether the entry needs a tensor that it does not hold. A graph keeps those alive, where eager code may not."""
    held = {*map(id, _referents(key)), *map(id, _reached(value, Tensor))}
    return not held.issuperset(map(id, _referents(value)))


def _referents(value: object) -> Iterator[object]:
    return (reference() for reference in _reached(value, weakref.ref))


def _reached(value: object, kind: type, depth: int = _DEPTH) -> Iterator[Any]:
    """The instances of `kind` in `value`, as far as the trace has made that."""
    if isinstance(value, kind):
        yield value
    elif depth and (isinstance(value, tuple | list | dict) or context.journal.created_since(value, 0)):
        for part in parts_of(value):
            if type(part) not in ATOMS:
                yield from _reached(part, kind, depth - 1)
