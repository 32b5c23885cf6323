"""`TrackableView`: looking at the objects that a checkpoint or a saved model would cover."""

from __future__ import annotations

from typing import Any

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
        return [value for value, _, _ in breadth_first([self.root], self.children, lambda path, name: "")]
