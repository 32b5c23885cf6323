"""Standard library containers that the journal cannot see into, such as `os.environ`. A guard repeats each read."""

from __future__ import annotations

import collections
import contextvars
import os
import types
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tenfold._src.core.context import context
from tenfold._src.staging.failure import cannot_stage

_MAPPINGS = (collections.UserDict, collections.ChainMap, types.MappingProxyType, type(os.environ))
_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()))
TYPES: tuple[type[Any], ...] = (*_MAPPINGS, *_VIEWS, collections.UserList, contextvars.ContextVar)
_LOOKUPS = frozenset({"get", "__getitem__", "__contains__"})
_READS = frozenset({"keys", "values", "items", "copy", "index", "count", "__iter__", "__len__"})


def _is_guarded(container: object) -> bool:
    journal = context.journal
    if context.graph is None or journal.reader is None:
        return False
    return journal.is_guarded(container) and journal.reader.known_path(container) is not None


def _guard(container: object, read: Callable[[Any], object], what: str) -> None:
    reader = context.journal.reader
    assert reader is not None
    reader.require(container, f"{reader.guards.constant(read)}({{0}}) == {{1}}", read(container), what)


def _contents(container: Iterable[object]) -> list[object]:
    return list(container.items() if isinstance(container, _MAPPINGS) else container)


def read_whole(container: object) -> None:
    if _is_guarded(container) and not isinstance(container, contextvars.ContextVar):
        _guard(container, _contents, "the contents of")


def before_method(container: object, name: str, args: Sequence[object]) -> None:
    """Guard on what the method will find, or refuse if it would change something that cannot be replayed."""
    if container is os.environ and name in _LOOKUPS and context.journal.reader is not None:
        _guard(container, lambda environment: environment.get(args[0]), f"`{args[0]}` in")
    elif not _is_guarded(container):
        return
    elif isinstance(container, contextvars.ContextVar):
        _guard(container, lambda variable: [variable.get(None)], "the value of")
    elif name in _LOOKUPS or name in _READS:
        read_whole(container)
    else:
        cannot_stage(f"A {type(container).__name__} from outside the function is changed, which a graph cannot repeat.")
