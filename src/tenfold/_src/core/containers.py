"""The types of container that hold tensors and state: the nodes of a pytree.

Each walker chooses the ones that it looks into with `classifier`, and takes everything else for a leaf.
"""

from __future__ import annotations

import collections
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, MappingView, Sequence
from typing import Any, NamedTuple


class Container(NamedTuple):
    matches: Callable[[type], bool]
    # Takes a container of the same type and keys, and the new children.
    rebuild: Callable[[Any, list[Any]], Any]
    children: Callable[[Any], Sequence[Any]] = list
    # The names of the children. Without this they go by position.
    keys: Callable[[Any], Iterable[Any]] | None = None

    def items(self, value: object) -> Iterator[tuple[Any, Any]]:
        children = self.children(value)
        return enumerate(children) if self.keys is None else zip(self.keys(value), children, strict=True)


def _rebuild_mapping(template: Any, children: list[Any]) -> Any:
    factory = [template.default_factory] if isinstance(template, collections.defaultdict) else []
    return type(template)(*factory, dict(zip(template, children, strict=True)))


MAPPING = Container(lambda kind: issubclass(kind, Mapping), _rebuild_mapping, lambda value: list(value.values()), iter)
LIST_OR_TUPLE = Container(lambda kind: issubclass(kind, list | tuple), lambda like, children: type(like)(children))
SEQUENCE = LIST_OR_TUPLE._replace(matches=lambda kind: issubclass(kind, Sequence))
# These cannot be built from their items, so they become lists.
VIEW = Container(lambda kind: issubclass(kind, range | MappingView), lambda like, children: children)
NAMED_TUPLE = Container(
    matches=lambda kind: issubclass(kind, tuple) and hasattr(kind, "_fields"),
    rebuild=lambda like, children: type(like)(*children),
    keys=lambda value: value._fields,
)
ATTRS = Container(
    matches=lambda kind: hasattr(kind, "__attrs_attrs__"),
    rebuild=NAMED_TUPLE.rebuild,
    children=lambda value: [getattr(value, field.name) for field in value.__attrs_attrs__],
    keys=lambda value: [field.name for field in value.__attrs_attrs__],
)
# `__tf_flatten__()` gives static data and a tuple of children, which `__tf_unflatten__` takes.
CUSTOM = Container(
    matches=lambda kind: hasattr(kind, "__tf_flatten__"),
    rebuild=lambda like, children: type(like).__tf_unflatten__(like.__tf_flatten__()[0], tuple(children)),
    children=lambda value: list(value.__tf_flatten__()[1]),
)


def classifier(*containers: Container, leaves: tuple[type, ...] = ()) -> Callable[[type], Container | None]:
    """A function that gives the first of `containers` that a class matches. Pass it `__class__`, which proxies set."""

    @functools.lru_cache(1024)
    def classify(kind: type) -> Container | None:
        return None if issubclass(kind, leaves) else next((each for each in containers if each.matches(kind)), None)

    return classify


def field_names(value: object) -> tuple[str, ...]:
    """The fields of a named tuple. Anything else has none."""
    return getattr(value, "_fields", ()) if isinstance(value, tuple) else ()


def is_record(value: object) -> bool:
    """Whether `value` is an instance of a dataclass or of an `attrs` class."""
    kind = type(value)
    return hasattr(kind, "__dataclass_fields__") or hasattr(kind, "__attrs_attrs__")


# What mappings come back from a file as. These names are part of the stored formats.
STORED_MAPPINGS: dict[str, type] = {"dict": dict, "ordered": collections.OrderedDict}


def stored_name(mapping: object) -> str:
    return "ordered" if isinstance(mapping, collections.OrderedDict) else "dict"


@functools.lru_cache(256)
def stored_record(name: str, fields: tuple[str, ...]) -> type:
    """The class that a named tuple or record comes back from a file as. A field that is no identifier is numbered."""
    kind = collections.namedtuple("Record", fields, rename=True)  # type: ignore[misc]
    kind.__name__ = kind.__qualname__ = name
    kind._stored_fields = fields  # type: ignore[attr-defined]
    kind.__reduce__ = lambda self: (restore_record, (name, fields, *self))  # type: ignore[method-assign, misc]
    return kind


def restore_record(name: str, fields: tuple[str, ...], *items: Any) -> Any:
    return stored_record(name, fields)(*items)
