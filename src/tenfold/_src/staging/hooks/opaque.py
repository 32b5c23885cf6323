"""The standard library's holders of state, inside which the journal cannot see: each look is repeated as a guard."""

from __future__ import annotations

import collections
import contextvars
import os
import types
from collections.abc import Callable, Sequence
from typing import Any

from tenfold._src.core.context import context
from tenfold._src.staging.failure import cannot_stage

_MAPPINGS = (collections.UserDict, collections.ChainMap, types.MappingProxyType, type(os.environ))
_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()))
HOLDERS: Any = (*_MAPPINGS, *_VIEWS, collections.UserList, contextvars.ContextVar)
_LOOKUPS = frozenset({"get", "__getitem__", "__contains__"})
_READS = frozenset({"keys", "values", "items", "copy", "index", "count", "__iter__", "__len__"})


def _is_guarded(holder: Any) -> bool:
    journal = context.journal
    return context.graph is not None and journal.is_guarded(holder) and journal.reader.known_path(holder) is not None


def _guard(holder: Any, look: Callable[[Any], Any], what: str) -> None:
    reader = context.journal.reader
    reader.require(holder, f"{reader.guards.constant(look)}({{0}}) == {{1}}", look(holder), what)


def _contents(holder: Any) -> list[Any]:
    return list(holder.items() if isinstance(holder, _MAPPINGS) else holder)


def read_whole(holder: Any) -> None:
    if _is_guarded(holder) and not isinstance(holder, contextvars.ContextVar):
        _guard(holder, _contents, "the contents of")


def before_method(holder: Any, name: str, args: Sequence[Any]) -> None:
    """Guard on what the method will find, or refuse if it would change something that cannot be replayed."""
    if holder is os.environ and name in _LOOKUPS and context.journal.reader is not None:
        _guard(holder, lambda environment: environment.get(args[0]), f"`{args[0]}` in")
    elif not _is_guarded(holder):
        return
    elif isinstance(holder, contextvars.ContextVar):
        _guard(holder, lambda variable: [variable.get(None)], "the value of")
    elif name in _LOOKUPS or name in _READS:
        read_whole(holder)
    else:
        cannot_stage(f"A {type(holder).__name__} from outside the function is changed, which a graph cannot repeat.")
