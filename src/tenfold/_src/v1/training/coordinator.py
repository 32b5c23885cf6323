"""Stopping threads together, and threads that repeat until then."""

from __future__ import annotations

import contextlib
import functools
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tenfold._src.core import errors


class Coordinator:
    """Lets any of some threads ask all of them to stop, and hands the first error to whoever joins them.

    An error of `clean_stop_exception_types`, by default the end of an input, only stops them.
    """

    def __init__(self, clean_stop_exception_types: Any = None) -> None:
        clean = (errors.OutOfRangeError,) if clean_stop_exception_types is None else clean_stop_exception_types
        self._clean = tuple(clean)
        self._lock, self._stopping = threading.Lock(), threading.Event()
        self._error: BaseException | None = None
        self._threads: set[threading.Thread] = set()
        self.joined = False

    def request_stop(self, ex: Any = None) -> None:
        """`ex` is the error that is the reason, or its `sys.exc_info()`."""
        error = ex[1] if isinstance(ex, tuple) else ex
        error = None if isinstance(error, self._clean) else error
        with self._lock:
            if self.joined and error is not None:
                raise error
            if not self._stopping.is_set():
                self._error = error
                self._stopping.set()

    def clear_stop(self) -> None:
        with self._lock:
            self.joined, self._error = False, None
            self._stopping.clear()

    def should_stop(self) -> bool:
        return self._stopping.is_set()

    def wait_for_stop(self, timeout: float | None = None) -> bool:
        """Whether a stop was requested within `timeout` seconds."""
        return self._stopping.wait(timeout)

    @contextlib.contextmanager
    def stop_on_exception(self) -> Iterator[None]:
        """A scope whose error goes to `request_stop`, and is not raised here."""
        try:
            yield
        except BaseException as error:
            self.request_stop(error)

    def register_thread(self, thread: threading.Thread) -> None:
        """Has `join` wait for this thread too."""
        with self._lock:
            self._threads.add(thread)

    def join(
        self,
        threads: Iterable[threading.Thread] | None = None,
        stop_grace_period_secs: float = 120,
        ignore_live_threads: bool = False,
    ) -> None:
        """Waits for the threads, for at most the period of grace once a stop is requested, and raises their error."""
        with self._lock:
            waited = self._threads.union(threads or ())
        for thread in waited:
            while thread.is_alive() and not self.should_stop():
                thread.join(0.1)
        deadline = time.monotonic() + stop_grace_period_secs
        for thread in filter(threading.Thread.is_alive, waited):
            thread.join(max(deadline - time.monotonic(), 0))
        with self._lock:
            self.joined, self._threads = True, set()
        self.raise_requested_exception()
        if (names := sorted(each.name for each in waited if each.is_alive())) and not ignore_live_threads:
            raise RuntimeError(f"The coordinator stopped with these threads still running: {', '.join(names)}.")

    def raise_requested_exception(self) -> None:
        """Raises the error that was given to `request_stop`, if there was one."""
        if self._error is not None:
            raise self._error


class LooperThread(threading.Thread):
    """Calls `target`, or else `run_loop`, every `timer_interval_secs` or without a pause, until `coord` stops."""

    def __init__(
        self,
        coord: Coordinator,
        timer_interval_secs: float | None,
        target: Callable[..., Any] | None = None,
        args: Any = None,
        kwargs: Any = None,
    ) -> None:
        if not isinstance(coord, Coordinator):
            raise ValueError(f"`coord` must be a Coordinator, but got {coord!r}.")
        if target is None and (args or kwargs):
            raise ValueError("`args` and `kwargs` need a `target`.")
        super().__init__(daemon=True)
        self._coord, self._interval = coord, timer_interval_secs or 0
        self._call = target and functools.partial(target, *args or (), **kwargs or {})
        coord.register_thread(self)

    @staticmethod
    def loop(
        coord: Coordinator, timer_interval_secs: float | None, target: Any, args: Any = None, kwargs: Any = None
    ) -> LooperThread:
        """A new thread, which has been started."""
        (thread := LooperThread(coord, timer_interval_secs, target, args, kwargs)).start()
        return thread

    def run(self) -> None:
        with self._coord.stop_on_exception():
            self.start_loop()
            due = time.monotonic()
            while not self._coord.wait_for_stop(due - time.monotonic()):
                due += self._interval
                self.run_loop()
            self.stop_loop()

    def start_loop(self) -> None:
        """Called first."""

    def stop_loop(self) -> None:
        """Called last."""

    def run_loop(self) -> None:
        if self._call is not None:
            self._call()
