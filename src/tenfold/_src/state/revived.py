"""Classes whose objects a library makes itself when it loads a model, and the names that files give them."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

Setter = Callable[[Any, str, Any], Any]


@dataclasses.dataclass
class Revival:
    """How one version of a class is made, as yet without its children, and how it is given each of them."""

    object_factory: Callable[[Any], Any]
    version: int
    min_producer_version: int
    min_consumer_version: int
    bad_consumers: Sequence[int] | None = None
    setter: Setter = setattr


_registered: dict[str, tuple[Callable[[Any], bool], Revival]] = {}


def register(identifier: str, predicate: Callable[[Any], bool], versions: Sequence[Revival]) -> None:
    """Objects that satisfy `predicate` are saved under `identifier`, and revived by the latest of `versions`."""
    if identifier in _registered:
        raise AssertionError(f"A revived type is registered as {identifier!r} already.")
    _registered[identifier] = predicate, max(versions, key=lambda each: each.version)


def identifiers() -> list[str]:
    return list(_registered)


def revival_of(identifier: str) -> Revival | None:
    return _registered[identifier][1] if identifier in _registered else None


def identifier_of(value: Any) -> str:
    """What a saved model calls the class of a trackable object."""
    matching = (identifier for identifier, (predicate, _) in _registered.items() if predicate(value))
    return next(matching, value._object_identifier)
