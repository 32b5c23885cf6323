"""Guarding the global state of installed packages, such as Keras's settings.

Most of that state is bookkeeping that changes with each trace, such as counters for names, caches and stacks of scopes.
Its changes are not replayed. What a trace reads and leaves as it was is a setting, and is guarded.
"""

from __future__ import annotations

import contextlib
import threading
import types
from collections.abc import Hashable, Iterator
from typing import Any

from tenfold._src.staging.conversion.origins import is_library_class
from tenfold._src.staging.journal.guards import Path
from tenfold._src.staging.journal.places import ATOMS, CONTAINERS, UNBOUND, Container, Contents, Place, values_in
from tenfold._src.staging.journal.reading import Reader

_MAX_ITEMS = 64


def is_code(value: object) -> bool:
    """Whether `value` is a function, a class or a module, which in a package are taken to stay as they are."""
    return callable(value) or isinstance(value, types.ModuleType)


class PackageState:
    def __init__(self, reader: Reader | None) -> None:
        """With no `reader` nothing is ignored, so nothing is read through this."""
        self._reader: Any = reader
        # Each place with what it first held, or `None` if it needs no guard at the end.
        self._places: dict[Hashable, tuple[Place, Any] | None] = {}
        # The functions and classes that the user's code has read from modules, where a test may replace them.
        self._functions: dict[Hashable, tuple[Place, object]] = {}
        # By identity, the containers that belong to the tracing thread, such as its stacks of scopes.
        self._threads_own: dict[int, object] = {}
        # Each write to the thread's own state, with what the place held before.
        self._threads_writes: list[tuple[Place, object]] = []

    def clear(self) -> None:
        self._threads_own.clear()
        self._places.clear()
        self._functions.clear()
        self._threads_writes.clear()

    def note_write(self, place: Place) -> None:
        self._places.setdefault(place.key, None)
        if isinstance(place.owner, threading.local):
            self._threads_writes.append((place, place.get()))

    @contextlib.contextmanager
    def undone_if_cut_short(self) -> Iterator[None]:
        """Tracing can stop at any line, also between a package's opening of a scope and the `try` that closes it."""
        count = len(self._threads_writes)
        try:
            yield
        except BaseException:
            while len(self._threads_writes) > count:
                place, before = self._threads_writes.pop()
                place.set(before)
            raise

    def read(self, place: Place, value: object) -> None:
        if isinstance(value, CONTAINERS) and isinstance(place.owner, threading.local):
            self._threads_own[id(value)] = value
        # Other keys are those of caches, which a guard must not keep alive.
        if place.key in self._places or is_code(value) or not (type(place.name) is str or type(place.owner) is list):
            return
        self._places[place.key] = place, value
        if isinstance(place.owner, threading.local) and _has_attributes(value):
            # A scope is another object on each call, so its attributes are read from whichever is there.
            self._places[place.key], path, guards = None, self._path(place), self._reader.guards
            self._reader.threads_own.add(id(value))
            if earlier := self._reader.known_path(value):
                guards.require(f"{path.code} is {earlier.code}", f"`{path.label}` changed")
            else:
                guards.require(f"type({path.code}) is {guards.constant(type(value))}", f"`{path.label}` changed")
                self._reader.name(value, path)

    def read_function(self, place: Place, function: object) -> None:
        self._functions.setdefault(place.key, (place, function))

    def read_contents(self, container: Container) -> None:
        place = Contents(container)
        if place.key not in self._places and not isinstance(container, tuple) and 0 < len(container) <= _MAX_ITEMS:
            contents = place.get()
            is_plain = ATOMS.issuperset(map(type, [*contents, *values_in(contents)]))
            self._places[place.key] = (place, contents) if is_plain else None

    def add_guards(self) -> None:
        """Call this when the function has been traced."""
        guards = self._reader.guards
        for place, function in self._functions.values():
            if place.get() is function:
                same = f"{guards.constant(place.owner)}[{place.name!r}] is {guards.constant(function)}"
                guards.require(same, f"`{place.owner.get('__name__')}.{place.name}` was replaced")
        for place, first in filter(None, self._places.values()):
            if id(place.owner) in self._threads_own:
                continue
            last = place.get()
            if isinstance(place, Contents):
                if first == last:
                    kind = "dict" if isinstance(first, dict) else "list"
                    same = f"{kind}({guards.constant(place.owner)}) == {guards.constant(first)}"
                    guards.require(same, "a setting of an installed package changed")
            elif first is None or first is UNBOUND:
                self._guard_default(place, last)
            elif type(first) in ATOMS:
                if type(last) is type(first) and last == first:
                    guards.require_equal(self._path(place), first)
            elif last is first and not isinstance(place.owner, threading.local):
                guards.require_same(self._path(place), first)

    def _guard_default(self, place: Place, default: object) -> None:
        """The place was empty, and the trace may have put a default there."""
        if isinstance(place.owner, threading.local) and isinstance(default, CONTAINERS):
            return
        guards, path = self._reader.guards, self._path(place)
        test = f"{path.code} is UNBOUND or {path.code} is None"
        if default is not None and default is not UNBOUND:
            test += f" or {path.code} {'==' if type(default) in ATOMS else 'is'} {guards.constant(default)}"
        guards.require(test, f"`{path.label}` changed")

    def _path(self, place: Place) -> Path:
        guards = self._reader.guards
        owner, name = guards.constant(place.owner), guards.constant(place.name)
        code = f"getattr({owner}, {name})" if isinstance(place.owner, type) else place.code(owner, name)
        return Path(guards.compute(code), str(place.name))


def _has_attributes(value: object) -> bool:
    return hasattr(value, "__dict__") and not isinstance(value, CONTAINERS) and not is_library_class(type(value))
