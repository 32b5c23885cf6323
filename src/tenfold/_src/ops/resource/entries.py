"""The contents of a lookup table."""

from __future__ import annotations

import contextlib
import itertools
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tenfold._src.core import forks
from tenfold._src.core.dtypes import DType
from tenfold._src.core.errors import invalid
from tenfold._src.ops.resource.key_index import ABSENT, KeyIndex
from tenfold._src.ops.resource.variables import report_use
from tenfold._src.ops.rules import Array
from tenfold._src.ops.strings import loops
from tenfold._src.ops.strings.packed import Packed
from tenfold._src.wire.paths import locate

# Held while a table that can change is read or written.
LOCK = forks.released_in_child(threading.RLock())


class SourceFile(NamedTuple):
    """A file as it was when a table was filled from it."""

    path: str
    digest: bytes

    @classmethod
    def at(cls, path: str) -> SourceFile | None:
        """`None` for what is no regular file, or cannot be read."""
        with contextlib.suppress(OSError):
            if (file := locate(path)).is_file():
                return cls(file.absolute(), file.sha256())
        return None

    def is_unchanged(self) -> bool:
        return self == SourceFile.at(self.path)


class Kind(NamedTuple):
    key_dtype: DType
    value_dtype: DType
    value_shape: tuple[int, ...] = ()
    is_mutable: bool = False


def _listed(keys: Array) -> list[Any]:
    listed: list[Any] = keys.column.to_pylist() if type(keys) is Packed else keys.ravel().tolist()
    return listed


class Entries:
    """A dictionary from each key to a row of an array of values.

    Once many keys have been looked up, an index answers for the dictionary. It stays right when keys are added.
    """

    __slots__ = ("_asked", "_index", "_rows", "_used", "_values", "awaits_contents", "kind", "reserved", "source")

    def __init__(self, reserved: Sequence[Any] = (), kind: Kind | None = None) -> None:
        # Saved models of format 1 do not give it.
        self.kind = kind
        # True of a static table of TensorFlow's until its initializer has run.
        self.awaits_contents = False
        # Keys that the table's maker promised never to use.
        self.reserved = tuple(reserved)
        self.source: SourceFile | None = None
        self.fill([], np.zeros(0))

    def fill(self, keys: Sequence[Any], values: Array) -> None:
        """Replace the contents. Of a key's values, the last stands."""
        rows = dict(zip(keys, range(len(values)), strict=True))
        self._index: KeyIndex | None = None
        # How many keys the dictionary has been asked for, that a new index would have found.
        self._asked = 0
        self._rows, self._values, self._used = rows, values.copy(), len(values)

    def contents(self) -> tuple[list[Any], Array]:
        """The keys in the order of their first insertion, and their values."""
        with LOCK:
            return list(self._rows), self._values.take(self._all_rows(), 0)

    def boxed(self) -> Array:
        return np.array(self, object)

    def size(self) -> int:
        return len(self._rows)

    # The handle of a table can be pickled, as no other variant can.
    __tf_pickled__ = True

    def __reduce__(self) -> tuple[Any, ...]:
        report_use()
        return restore_table, (self.reserved, self.kind and tuple(self.kind), *self.contents(), self.awaits_contents)

    def __deepcopy__(self, memo: dict[int, object]) -> Entries:
        report_use()
        twin = Entries(self.reserved, self.kind)
        twin.fill(*self.contents())
        twin.source, twin.awaits_contents = self.source, self.awaits_contents
        return twin

    def find(self, keys: Array, value_shape: tuple[int, ...], dtype: Any) -> tuple[Array, Array]:
        """A new array with a row for each key, and the positions of the missing keys, whose rows are undefined."""
        rows = self._rows_of(keys)
        found = self._values.take(rows, 0) if self._rows else np.empty((len(rows), *value_shape), dtype)
        return found.astype(dtype, copy=False), (rows == ABSENT).nonzero()[0]

    def insert(self, keys: Array, values: Array) -> None:
        """`values` has a row for each key."""
        rows, added = self._rows_of(keys), {}
        if len(missing := (rows == ABSENT).nonzero()[0]):
            listed = _listed(keys.take(missing))
            added = dict(zip(dict.fromkeys(listed), itertools.count(self._used)))
            rows[missing] = np.fromiter(map(added.__getitem__, listed), np.intp, len(listed))
        used = self._used + len(added)
        if used > len(self._values) or values.dtype != self._values.dtype:
            grown = np.zeros((used + used // 2, *values.shape[1:]), values.dtype)
            if self._used:
                grown[: self._used] = self._values[: self._used]
            self._values = grown
        # In this order, Ctrl-C leaves no key without its value.
        if len(rows):
            self._values[rows], self._used = values, used
            self._rows.update(added)

    def remove(self, keys: Array) -> None:
        self._refuse_reserved(keys)
        self._index, self._asked = None, 0
        for key in keys.ravel().tolist():
            self._rows.pop(key, None)
        if self._used > 2 * len(self._rows):
            self.fill(*self.contents())

    def _all_rows(self) -> Array:
        return np.fromiter(self._rows.values(), np.intp, len(self._rows))

    def _refuse_reserved(self, keys: Array) -> None:
        for key in self.reserved:
            if np.equal(keys, np.array(key, keys.dtype)).any():
                raise invalid(f"{key!r} is this table's `empty_key` or `deleted_key`, so it cannot be used as a key.")

    def _rows_of(self, keys: Array) -> Array:
        self._refuse_reserved(keys)
        if not self._rows or not loops.are_repaid(keys.size, 100):
            return self._ask(keys)
        index = self._index
        # Indexing a key costs about as much as asking for two.
        if (index is None or index.size < len(self._rows)) and 2 * (self._asked + keys.size) >= len(self._rows):
            known = np.fromiter(self._rows, keys.dtype if keys.dtype == object else np.int64, len(self._rows))
            self._index = index = KeyIndex(known, self._all_rows())
            self._asked = 0
        if index is None:
            self._asked += keys.size
            return self._ask(keys)
        rows = index.rows_of(keys)
        if index.size < len(self._rows) and len(doubtful := np.flatnonzero(rows == ABSENT)):
            self._asked += len(doubtful)
            rows[doubtful] = self._ask(keys.take(doubtful))
        return rows

    def _ask(self, keys: Array) -> Array:
        listed = _listed(keys)
        return np.fromiter(map(self._rows.get, listed, itertools.repeat(ABSENT)), np.intp, len(listed))


def restore_table(reserved: Sequence[Any], kind: Any, keys: list[Any], values: Array, awaits_contents: bool) -> Entries:
    entries = Entries(reserved, kind and Kind(*kind))
    entries.fill(keys, values)
    entries.awaits_contents = awaits_contents
    return entries
