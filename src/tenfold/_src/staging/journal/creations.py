"""Which objects a trace has created, and in what order."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import sys
import types
from collections.abc import Iterable, Iterator

from tenfold._src.core.tensor import Tensor
from tenfold._src.staging.journal.known import UNTRACKED
from tenfold._src.staging.journal.places import parts_of

_WITHOUT_PARTS = frozenset({types.CellType, types.FunctionType, types.GeneratorType, types.MethodType, zip, enumerate})


def _sole_reference_count() -> int:
    for item in [object()]:
        return sys.getrefcount(item)
    raise AssertionError


# What `sys.getrefcount` gives for a loop variable whose object has one other reference.
SOLE_REFERENCE = _sole_reference_count()


@dataclasses.dataclass
class Watch:
    """Tells whether a statement changes an object that was there before it, also where that needs no logging."""

    first_created: int
    has_unlogged_change: bool = False


class Creations:
    def __init__(self) -> None:
        # By identity, each with its number. It is kept alive, so that its `id` is not reused.
        self._created: dict[int, tuple[int, object]] = {}
        self._watches: list[Watch] = []

    def mark_created(self, value: object) -> None:
        """Record that the trace created `value`, and so also any object that only `value` refers to."""
        if (kind := type(value)) in UNTRACKED or id(value) in self._created or issubclass(kind, Tensor):
            return
        self._created[id(value)] = len(self._created), value
        if kind not in _WITHOUT_PARTS:
            self.mark_parts_created(value)

    def mark_parts_created(self, value: object) -> None:
        """Record as created the objects that only `value` refers to, which unconverted code may have given it."""
        for item in parts_of(value):
            if type(item) not in UNTRACKED and sys.getrefcount(item) <= SOLE_REFERENCE:
                self.mark_created(item)

    def created_since(self, value: object, first_created: int) -> bool:
        return self._created.get(id(value), (-1,))[0] >= first_created

    @contextlib.contextmanager
    def collecting_created(self) -> Iterator[list[int]]:
        """Gives a list that gains, when the scope ends, the identities of the objects that were made in it."""
        first = len(self._created)
        made: list[int] = []
        yield made
        made += itertools.islice(reversed(self._created), len(self._created) - first)

    def date_back(self, values: Iterable[object], owner: object) -> None:
        """Take objects that the trace has created to be as old as `owner`, which may be from outside."""
        for value in values:
            if self._created.pop(id(value), None):
                # Objects are numbered by their count, so that must not fall.
                kept, number = (value, self._created[id(owner)][0]) if id(owner) in self._created else (object(), 0)
                self._created[id(kept)] = number, kept

    @contextlib.contextmanager
    def watching(self) -> Iterator[Watch]:
        self._watches.append(Watch(len(self._created)))
        try:
            yield self._watches[-1]
        finally:
            self._watches.pop()
