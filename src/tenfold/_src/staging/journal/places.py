"""One interface to the places that hold Python state: attributes, items, globals and closure cells."""

from __future__ import annotations

import collections
import types
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from tenfold._src.core.context import context
from tenfold._src.staging.journal.class_caches import cached_by_class

# Immutable types that refer to no other object.
ATOMS = frozenset({int, float, bool, str, bytes, type(None)})
CONTAINERS = (list, dict, set, collections.deque)
# An instance of one of `CONTAINERS`, or a tuple.
Container: TypeAlias = list[Any] | dict[Any, Any] | set[Any] | collections.deque[Any] | tuple[Any, ...]


_HOLDERS = (*CONTAINERS, tuple)


class _Unbound:
    def __repr__(self) -> str:
        return "<unbound>"


# The value of a place that is empty, such as a missing attribute or key.
UNBOUND: Any = _Unbound()


@cached_by_class
def builtin_method(kind: type, name: str) -> Callable[..., Any]:
    """The method of the built-in base of `kind`, skipping any overrides written in Python."""
    for base in kind.__mro__:
        method = vars(base).get(name)
        if method is not None and not isinstance(method, types.FunctionType):
            return method
    raise TypeError(f"{kind.__name__!r} object has no built-in {name}")


def call_builtin(owner: object, name: str, *arguments: object) -> Any:
    return builtin_method(type(owner), name)(owner, *arguments)


def values_in(container: Container) -> Iterable[object]:
    """The values of a dictionary, or the items of any other container."""
    return container.values() if isinstance(container, dict) else container


class Place:
    """One piece of an `owner`'s state. Passing the result of `get` to `set` restores it."""

    __slots__ = ("name", "owner")

    def __init__(self, owner: Any, name: Any = None) -> None:
        self.owner, self.name = owner, name

    @property
    def key(self) -> tuple[object, ...]:
        return type(self), id(self.owner), self.name

    def get(self) -> Any:
        raise NotImplementedError

    def set(self, value: Any) -> None:
        raise NotImplementedError

    def code(self, owner: str, name: str) -> str:
        """Python source that does what `get` does, given source for the owner and the name."""
        raise NotImplementedError

    def label(self, owner: str) -> str:
        """The name of this place in messages."""
        return owner


class Attribute(Place):
    __slots__ = ()

    def get(self) -> Any:
        return own_attribute(self.owner, self.name)

    def set(self, value: object) -> None:
        if value is not UNBOUND:
            call_builtin(self.owner, "__setattr__", self.name, value)
        elif self.get() is not UNBOUND:
            call_builtin(self.owner, "__delattr__", self.name)

    def code(self, owner: str, name: str) -> str:
        plain = isinstance(getattr(self.owner, "__dict__", None), dict) and not _is_slot(self.owner, self.name)
        return f"{owner}.__dict__.get({name}, UNBOUND)" if plain else f"own_attribute({owner}, {name})"

    def label(self, owner: str) -> str:
        return f"{owner}.{self.name}"


def _is_slot(owner: object, name: str) -> bool:
    return not isinstance(owner, type) and isinstance(class_attribute(type(owner), name), types.MemberDescriptorType)


def own_attribute(owner: object, name: str) -> object:
    """The attribute in `owner`'s own `__dict__` or slots, ignoring its class."""
    kind = type(owner)
    try:
        if type(found := class_attribute(kind, name)) is types.MemberDescriptorType and not isinstance(owner, type):
            return found.__get__(owner)
        return builtin_method(kind, "__getattribute__")(owner, "__dict__").get(name, UNBOUND)
    except AttributeError:
        return UNBOUND


def parts_of(value: Any) -> Iterable[object]:
    """What `value` holds, without a further reference to any of it."""
    if issubclass(kind := type(value), _HOLDERS):
        return dict.values(value) if issubclass(kind, dict) else value
    try:
        return object.__getattribute__(value, "__dict__").values()
    except (AttributeError, TypeError):
        return (own_attribute(value, name) for name in getattr(type(value), "__slots__", ()) if name != "__weakref__")


def defining_class(kind: type, name: str) -> type | None:
    for base in kind.__mro__:
        if name in base.__dict__:
            return base
    return None


def class_attribute(kind: type, name: str) -> Any:
    for base in kind.__mro__:  # As in `defining_class`, since a trace spends much of its time here.
        if name in base.__dict__:
            return base.__dict__[name]
    return UNBOUND


class Item(Place):
    """An entry of a dictionary, or a position in a list."""

    __slots__ = ()

    def get(self) -> Any:
        if isinstance(self.owner, dict):
            return dict.get(self.owner, self.name, UNBOUND)
        return item_at(self.owner, self.name)

    def set(self, value: object) -> None:
        if value is not UNBOUND:
            call_builtin(self.owner, "__setitem__", self.name, value)
        elif self.get() is not UNBOUND:
            call_builtin(self.owner, "__delitem__", self.name)

    def move_to_end(self) -> None:
        value = self.get()
        self.set(UNBOUND)
        self.set(value)

    def code(self, owner: str, name: str) -> str:
        if isinstance(self.owner, dict):
            return (
                f"{owner}.get({name}, UNBOUND)" if type(self.owner) is dict else f"dict.get({owner}, {name}, UNBOUND)"
            )
        plain = type(self.owner) in (list, tuple) and self.get() is not UNBOUND
        return f"{owner}[{name}]" if plain else f"item_at({owner}, {name})"

    def label(self, owner: str) -> str:
        return f"{owner}[{self.name!r}]"


def item_at(sequence: Sequence[object], position: int) -> object:
    try:
        return call_builtin(sequence, "__getitem__", position)
    except IndexError:
        return UNBOUND


class Entry(Place):
    """An entry of a dictionary whose key differs from call to call. Its value is the key and the item."""

    __slots__ = ()

    def get(self) -> None:
        return None

    def set(self, value: tuple[object, object] | None) -> None:
        if value is not None:
            Item(self.owner, value[0]).set(value[1])


class Global(Item):
    __slots__ = ()

    @property
    def key(self) -> tuple[object, ...]:
        return Item, id(self.owner), self.name

    def label(self, owner: str) -> str:
        return str(self.name)


class ClosureVariable(Place):
    """A variable that nested functions share. Its name is only a label."""

    __slots__ = ()

    @property
    def key(self) -> tuple[object, ...]:
        return ClosureVariable, id(self.owner)

    def get(self) -> Any:
        return cell_value(self.owner)

    def set(self, value: object) -> None:
        if value is UNBOUND:
            del self.owner.cell_contents
        else:
            self.owner.cell_contents = value

    def code(self, owner: str, name: str) -> str:
        return f"cell_value({owner})" if self.get() is UNBOUND else f"{owner}.cell_contents"

    def label(self, owner: str) -> str:
        return str(self.name)


class Local(ClosureVariable):
    """A variable of the function whose branch or loop is being staged."""

    __slots__ = ()


def cell_value(cell: types.CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return UNBOUND


class ListEnd(Place):
    """The end of a list, which can be appended to without being read. Its value is the list's length."""

    __slots__ = ()

    def get(self) -> int:
        return list.__len__(self.owner)

    def set(self, value: int) -> None:
        list.__delitem__(self.owner, slice(value, None))

    def code(self, owner: str, name: str) -> str:
        return f"len({owner})"

    def label(self, owner: str) -> str:
        return f"len({owner})"


class Contents(Place):
    """The whole contents of a container, as a plain dictionary or list."""

    __slots__ = ()

    def get(self) -> Any:
        if isinstance(self.owner, dict):
            return dict(call_builtin(self.owner, "items"))
        return list(call_builtin(self.owner, "__iter__"))

    def set(self, value: Any) -> None:
        call_builtin(self.owner, "clear")
        if not value:
            return
        if isinstance(self.owner, dict):
            for key, item in value.items():
                call_builtin(self.owner, "__setitem__", key, item)
        else:
            call_builtin(self.owner, "update" if isinstance(self.owner, set) else "extend", value)


def entries_of(owner: object) -> Any:
    """A dictionary itself, or else the one that holds an object's attributes, if it has one."""
    if isinstance(owner, dict):
        return owner
    try:
        return call_builtin(owner, "__getattribute__", "__dict__")
    except AttributeError:
        return None


class Order(Place):
    """The order of a dictionary's keys or an object's attributes: `None`, unless it depends on a tensor.

    In a trace the journal holds it. Setting it to a list of keys, as a finished call does, moves those to the end.
    """

    __slots__ = ()

    def get(self) -> Any:
        orders = context.journal and context.journal.dictionaries.orders
        return orders.get(id(entries_of(self.owner)), (None, None))[1] if orders else None

    def set(self, value: Any) -> None:
        entries = entries_of(self.owner)
        if isinstance(value, list):
            for key in filter(entries.__contains__, value):
                Item(entries, key).move_to_end()
        elif context.journal is not None:
            context.journal.dictionaries.orders[id(entries)] = entries, value
