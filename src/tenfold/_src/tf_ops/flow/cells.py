"""State that ops change through a handle, and that lasts for one run: the arrays and stacks of TensorFlow 1."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

from tenfold._src.core import dtypes


class _Scopes(threading.local):
    # For each branch or loop that is being traced, the cells that it has changed, with what they held before.
    open: tuple[dict[Cell, Any], ...] = ()


_scopes = _Scopes()


class Cell:
    """Branches and loops carry the contents of those that they change. `beside` is one that is as old as this one."""

    dtype = dtypes.resource

    def __init__(self, contents: Any, beside: Cell | None = None) -> None:
        self._contents = contents
        self._depth: int = len(_scopes.open) if beside is None else beside._depth

    def get(self) -> Any:
        return self._contents

    def set(self, contents: Any) -> None:
        if len(_scopes.open) > self._depth:
            _scopes.open[-1].setdefault(self, self._contents)
        self._contents = contents


@contextlib.contextmanager
def changes_undone() -> Iterator[dict[Cell, Any]]:
    """Gives a dictionary that, afterwards, has what the code left in each older cell that it changed."""
    before: dict[Cell, Any] = {}
    after: dict[Cell, Any] = {}
    _scopes.open += (before,)
    try:
        yield after
    finally:
        _scopes.open = _scopes.open[:-1]
        for cell, contents in before.items():
            after[cell], cell._contents = cell._contents, contents
