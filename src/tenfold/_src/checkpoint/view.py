"""`TrackableView`: looking at the objects that a checkpoint or a saved model would cover."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tenfold._src.checkpoint.object_graph import breadth_first, resolved
from tenfold._src.state.trackable import SavedFunction, children_of


class TrackableView:
    """The objects that can be reached from `root`."""

    def __init__(self, root: Any) -> None:
        self.root = root

    @classmethod
    def children(cls, obj: Any, save_type: Any = "checkpoint", **kwargs: Any) -> dict[str, Any]:
        """The children of `obj` by name. With the `save_type` "savedmodel", its staged functions are among them."""
        if isinstance(obj, SavedFunction):
            return {}
        found = children_of(obj, getattr(save_type, "value", save_type), **kwargs)
        return {name: child for name, child in found.items() if resolved(child) is not None}

    def descendants(self) -> list[Any]:
        """The root and every object below it, each once, breadth first."""
        return [value for value, _, _ in self.tree()]

    def tree(self) -> list[tuple[Any, str, dict[str, int]]]:
        return breadth_first([self.root], self.children, lambda path, name: "")


class Edge(NamedTuple):
    name: str
    ref: Any


class Routes:
    """The shortest way from the root to each of `objects`, which are in breadth-first order. It goes by identity."""

    def __init__(self, objects: Sequence[Any], edges: Sequence[Mapping[str, int]]) -> None:
        self._routes: dict[int, tuple[Edge, ...]] = {id(objects[0]): ()}
        for parent, children in zip(objects, edges, strict=True):
            for name, at in children.items():
                self._routes.setdefault(id(objects[at]), (*self._routes[id(parent)], Edge(name, objects[at])))

    def __getitem__(self, value: Any) -> tuple[Edge, ...]:
        return self._routes[id(value)]
