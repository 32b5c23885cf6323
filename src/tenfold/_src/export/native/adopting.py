"""Loading a model into objects that exist already, such as layers that a library has made from their configurations."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tenfold._src.checkpoint.object_graph import resolved
from tenfold._src.core.tensor import Tensor
from tenfold._src.export.native import objects
from tenfold._src.state import revived
from tenfold._src.state.resource import TrackableResource
from tenfold._src.state.revived import Setter
from tenfold._src.state.trackable import ContainerView

_CONTAINERS = (list, tuple, dict)


class Adoption:
    """What a loader needs in order to use the given objects in the place of its own.

    Each is given by a path such as "root.layers.0", with the function that sets its children. `None` leaves an object
    to the loader. Afterwards `loaded` has the object for each path.
    """

    def __init__(self, by_path: Mapping[str, tuple[Any, Setter] | None]) -> None:
        self._by_path = by_path
        self._numbers: dict[str, int] = {}
        self.given: dict[int, Any] = {}
        self._setters: dict[int, Setter] = {}
        self._links: list[tuple[int, Any, dict[str, Any]]] = []
        self.loaded: dict[str, Any] = {}

    def locate(self, children: Sequence[Mapping[str, int]]) -> None:
        """`children` has those of each of the model's objects."""
        for path, given in self._by_path.items():
            number = self._numbers[path] = _number_at(path, children)
            if given is not None:
                self.given[number], self._setters[number] = given

    def object(self, number: int, identifier: str, make: Callable[[], Any]) -> Any:
        """The given object, or a new one of a registered class, or else the one that `make` gives."""
        if number not in self.given:
            if not self._by_path or (revival := revived.revival_of(identifier)) is None:
                return make()
            self.given[number], self._setters[number] = revival.object_factory(None), revival.setter
        elif isinstance(table := self.given[number], TrackableResource):
            table._self_handle = make().resource_handle
        return self.given[number]

    def attach(self, number: int, parent: Any, children: dict[str, Any]) -> None:
        if number not in self.given:
            objects.attach(parent, children)
        elif not isinstance(parent, ContainerView | TrackableResource):
            self._links.append((number, parent, children))

    def finish(self, made: Callable[[int], Any]) -> None:
        """Set the children of the given objects, innermost first, now that the loader's own objects are whole."""
        for number, parent, children in sorted(self._links, key=lambda link: -link[0]):
            for name, child in children.items():
                held = vars(parent).get(name)
                # A container that the object made itself also has the plain values, which no model keeps.
                if held is not child and not (isinstance(held, _CONTAINERS) and isinstance(child, _CONTAINERS)):
                    self._setters[number](parent, name, child)
        self.loaded = {path: self.given[at] if at in self.given else made(at) for path, at in self._numbers.items()}


class Misfit(Exception):
    """The given objects are at fault, and not the file."""


def restored(given: Any, value: Tensor | None) -> Any:
    """The variable that was given, or the one that it wraps, with its saved value."""
    variable = resolved(given)
    if value is not None:
        if variable.dtype != value.dtype or not variable.shape.is_compatible_with(value.shape):
            raise Misfit(
                f"The variable {variable.name!r} is a {variable.dtype.name} of shape {variable.shape}, but its saved "
                f"value is a {value.dtype.name} of shape {value.shape}.\n\nBuild it as the saved model did."
            )
        variable._restore_from_tensors({"VARIABLE_VALUE": value})
    return variable


def _number_at(path: str, children: Sequence[Mapping[str, int]]) -> int:
    root, *names = path.split(".")
    if root != "root":
        raise Misfit(f"The path of an object begins with 'root', but got {path!r}.")
    number, name = 0, ""
    for part in names:
        name += part
        # A child's own name may have dots.
        number, name = (children[number][name], "") if name in children[number] else (number, f"{name}.")
    if name:
        raise Misfit(f"The saved model has no object at {path!r}.")
    return number
