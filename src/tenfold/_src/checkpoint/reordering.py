"""Lists that were made from `trainable_variables`, whose order changed with the classes that `migration` covers.

A checkpoint matches a list by position. Here a variable that is also known by a name decides where its item belongs.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from tenfold._src.checkpoint.object_graph import edges_of, resolved

# A Keras optimiser lists what it trains. Its other lists have a slot for each of those, except that of all its own.
_TRAINED, _OWN = "_trainable_variables", "_variables"


def _is_optimizer(edges: Mapping[str, int]) -> bool:
    return _TRAINED in edges and "_iterations" in edges


def ready_children(nodes: Sequence[Any], at: int, children: dict[str, Any]) -> dict[str, Any]:
    """`children`, without the slots of an optimiser that has yet to say which variables they are for."""
    if _TRAINED in children or not _is_optimizer(edges_of(nodes[at])):
        return children
    return {name: child for name, child in children.items() if not isinstance(child, list)}


def follow_program(nodes: Sequence[Any], visited: Mapping[tuple[int, int], Any], named: Mapping[int, Any]) -> None:
    """Renumbers the items of stored lists. `named` has the object that each node is known to stand for."""
    for (at, _), value in visited.items():
        if isinstance(value, list | tuple) and (positions := _new_positions(nodes[at], value, named)):
            _renumber(nodes[at], positions)
            # Several optimisers may share the list, and some may not have been built yet.
            for edges in map(edges_of, nodes):
                if _is_optimizer(edges) and edges.pop(_TRAINED) == at:
                    _renumber_slots(nodes, edges, positions)


def _renumber_slots(nodes: Sequence[Any], edges: dict[str, int], positions: Mapping[str, str]) -> None:
    own = edges.pop(_OWN, None)
    slots: set[int] = set()
    for node in map(nodes.__getitem__, set(edges.values())):
        if edges_of(node).keys() == positions.keys():
            slots.update(edges_of(node).values())
            _renumber(node, positions)
    if own is not None:
        others = {name: node for name, node in edges_of(nodes[own]).items() if node not in slots}
        del nodes[own].children[:]
        for name, node in others.items():
            nodes[own].children.add(local_name=name, node_id=node)


def _new_positions(node: Any, items: Sequence[Any], named: Mapping[int, Any]) -> dict[str, str]:
    """For each stored position the one in `items`, or nothing if no item has moved."""
    edges, found = edges_of(node), [resolved(item) for item in items]
    places = {id(item): str(at) for at, item in enumerate(found)}
    if len(places) < len(found) or len(set(edges.values())) < len(edges) or not all(map(str.isdecimal, edges)):
        return {}
    known = {name: places[id(named[at])] for name, at in edges.items() if at in named and id(named[at]) in places}
    taken = set(known.values())
    if len(taken) < len(known) or all(old == new for old, new in known.items()):
        return {}
    free = (name for name in map(str, itertools.count()) if name not in taken)
    return {name: known.get(name) or next(free) for name in sorted(edges, key=int)}


def _renumber(node: Any, positions: Mapping[str, str]) -> None:
    for edge in node.children:
        edge.local_name = positions[edge.local_name]
