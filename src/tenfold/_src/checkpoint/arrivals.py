"""Noticing new state while a restore waits for it. When none waits, nothing here is in any program's way.

An assignment to an attribute is seen as it happens. Lists and dictionaries are not wrapped, so what joins one cannot
be seen; instead a new variable reports just before its value is first used, by which time it has found its place.
What a staged function attaches is looked for when its trace ends.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tenfold._src.core.context import context
from tenfold._src.ops.resource.variables import VariableStorage
from tenfold._src.staging.hooks.access import set_plain_attribute
from tenfold._src.staging.trace import STORE_OBSERVERS
from tenfold._src.state.trackable import AutoTrackable
from tenfold._src.state.variable import Variable

# Takes the object that has changed, or `None` if any may have.
_listener: Callable[[Any], None] | None = None


def listen(listener: Callable[[Any], None] | None) -> None:
    """Report arrivals to `listener` from now on or, given `None`, to nobody."""
    global _listener
    if listener is not None and _listener is None:
        AutoTrackable.__setattr__ = _set_and_report  # type: ignore[method-assign,assignment]
        Variable._on_creation = _watch
        STORE_OBSERVERS.append(_report)
    elif listener is None and _listener is not None:
        del AutoTrackable.__setattr__
        Variable._on_creation = None
        STORE_OBSERVERS.remove(_report)
    _listener = listener


def _set_and_report(owner: AutoTrackable, name: str, value: Any) -> None:
    if context.journal is not None:
        # A trace has to record the store, and may yet undo it.
        set_plain_attribute(owner, name, value)
        return
    super(AutoTrackable, owner).__setattr__(name, value)
    if _listener is not None and not name.startswith("_self_"):
        _listener(owner)


def _report() -> None:
    if _listener is not None:
        _listener(None)


def _watch(storage: VariableStorage) -> None:
    storage.__class__ = _UnusedStorage


class _UnusedStorage(VariableStorage):
    """Storage that turns into a plain one, and reports, when its value is first read or written."""

    __slots__ = ()

    def _first_use(self) -> None:
        self.__class__ = VariableStorage  # type: ignore[assignment]
        _report()

    @property
    def value(self) -> Any:
        self._first_use()
        return self.value

    @value.setter
    def value(self, value: Any) -> None:
        self._first_use()
        self.value = value
