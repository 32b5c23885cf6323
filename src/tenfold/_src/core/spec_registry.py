"""The names by which saved models know classes of `TypeSpec`."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TypeVar

from tenfold._src.core.specs import TypeSpec

S = TypeVar("S", bound=type)

# Libraries remove entries from these to define a class again.
CLASSES: dict[str, type[TypeSpec]] = {}
NAMES: dict[type, str] = {}


def register(name: str) -> Callable[[S], S]:
    """A decorator that gives a class of specs its name, which has the form `project.TypeName`."""
    if not isinstance(name, str):
        raise TypeError(f"The name of a type spec must be a string, but got {name!r}.")
    if not re.fullmatch(r"(\w+\.)+\w+", name):
        raise ValueError(f"The name of a type spec must have the form 'project.TypeName', but got {name!r}.")

    def registered(kind: S) -> S:
        if not (isinstance(kind, type) and issubclass(kind, TypeSpec)):
            raise TypeError(f"Only a subclass of `tf.TypeSpec` can be registered, but got {kind!r}.")
        if kind in NAMES:
            raise ValueError(f"{kind.__name__} has already been registered, with the name {NAMES[kind]}.")
        if name in CLASSES:
            raise ValueError(f"The name {name} has already been registered, for {CLASSES[name].__name__}.")
        CLASSES[name], NAMES[kind] = kind, name
        return kind

    return registered


def get_name(cls: type) -> str:
    """The name with which `cls` was registered."""
    if cls not in NAMES:
        raise ValueError(f"The type spec {cls.__module__}.{cls.__name__} has not been registered.")
    return NAMES[cls]


def lookup(name: str) -> type[TypeSpec]:
    """The class that was registered as `name`."""
    if name not in CLASSES:
        raise ValueError(f"The type spec {name!r:.200} has not been registered. Import the module that defines it.")
    return CLASSES[name]
