"""Letting the host run ahead of an accelerator, without losing the errors of the calls that it has left behind.

A compiled call that makes checks gives an error flag, and reading that means waiting for the call. Most checks are
waited for. The exception is those that TensorFlow's GPU kernels leave out, such as the range of a gather's indices, in
a function whose callers have shown that they do not read its results at once. Then the error is raised by the thread's
next read of a value from a device, or by one of its next few calls.
"""

from __future__ import annotations

import atexit
import collections
import contextlib
import threading
from collections.abc import Callable, Iterator

from tenfold._src.backends.settings import settings
from tenfold._src.core.backend import DeviceArray, Runner
from tenfold._src.core.buffers import Value

# A function runs ahead once it has been called again, with nothing read in between, this many times.
UNREAD_CALLS = 8
# The host waits when it is this many checked calls ahead.
MOST_PENDING = 16


class PendingFlag:
    """The outcome of one call's checks."""

    __slots__ = ("_data", "_error_of", "is_urgent")

    def __init__(self, data: DeviceArray, error_of: Callable[[DeviceArray], Exception | None], is_urgent: bool) -> None:
        """`error_of(data)` waits for the call."""
        self._data, self._error_of, self.is_urgent = data, error_of, is_urgent

    def raise_if_failed(self) -> None:
        if (data := self._data) is not None:
            if (error := self._error_of(data)) is not None:
                raise error
            self._data = None


class _Thread(threading.local):
    reads = 0
    runs_ahead = False
    is_launching = False

    def __init__(self) -> None:
        self.pending: collections.deque[PendingFlag] = collections.deque()


_thread = _Thread()


def raise_pending(leaving: int = 0) -> None:
    """Wait for this thread's checked calls, apart from the latest few, and raise the first error among them."""
    pending = _thread.pending
    while len(pending) > leaving:
        pending.popleft().raise_if_failed()


atexit.register(raise_pending)


def before_read() -> None:
    _thread.reads += 1
    raise_pending()


def after_call(flag: PendingFlag) -> None:
    _thread.pending.append(flag)
    if not _thread.is_launching:
        raise_pending(MOST_PENDING if _thread.runs_ahead and not flag.is_urgent else 0)


@contextlib.contextmanager
def launching_together() -> Iterator[None]:
    """A scope for calls on several devices, none of which should wait for another's checks."""
    before, _thread.is_launching = _thread.is_launching, True
    try:
        yield
    finally:
        _thread.is_launching = before
    if not before:
        can_wait = _thread.runs_ahead and not any(flag.is_urgent for flag in _thread.pending)
        raise_pending(MOST_PENDING if can_wait else 0)


class RunAheadPolicy:
    """Learns whether one staged function may run ahead."""

    def __init__(self) -> None:
        self._unread_calls = 0
        self._reads_after_last_call = -1

    def run(self, runner: Runner, arguments: list[Value]) -> list[Value]:
        thread = _thread
        self._unread_calls += thread.reads == self._reads_after_last_call
        before, thread.runs_ahead = thread.runs_ahead, self._unread_calls >= UNREAD_CALLS and not settings.synchronous
        try:
            return runner(arguments)
        finally:
            thread.runs_ahead, self._reads_after_last_call = before, thread.reads
