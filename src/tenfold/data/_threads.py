"""Working ahead in other threads, which end when the pass that they serve is finished or dropped."""

from __future__ import annotations

import collections
import os
import queue
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from tenfold.core import errors
from tenfold.data._stage import AUTOTUNE, scalar, stream
from tenfold.ops.rules import Array

# Handing an item between threads costs some tens of microseconds, so quicker work than this stays in line.
WORTH_A_THREAD = 500e-6
# How long dropping a pass waits for a thread that is busy in the user's code. It ends by itself after that.
PATIENCE = 1.0


def parallelism(count: Array, name: str) -> int:
    number = scalar(count, name)
    if number < 1 and number != AUTOTUNE:
        raise errors.invalid(f"`{name}` must be positive or `tf.data.AUTOTUNE`, but is {number}.")
    return number


def worker_count(requested: int) -> int:
    return min(max(os.cpu_count() or 1, 4), 16) if requested == AUTOTUNE else requested


class Workers:
    """Threads that run jobs. The results come back in the order in which the jobs were given."""

    def __init__(self, count: int) -> None:
        self._jobs: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._pending: collections.deque[queue.SimpleQueue[Any]] = collections.deque()
        stopped = threading.Event()
        threads = [
            threading.Thread(target=_work, args=(self._jobs, stopped), name="tenfold-data", daemon=True)
            for _ in range(count)
        ]
        for thread in threads:
            thread.start()
        self.stop = weakref.finalize(self, _stop, self._jobs, stopped, threads)

    def __len__(self) -> int:
        return len(self._pending)

    def submit(self, function: Callable[[Any], Any], argument: Any) -> None:
        reply: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._pending.append(reply)
        self._jobs.put((function, argument, reply))

    def result(self) -> Any:
        value, failure = self._pending[0].get()
        self._pending.popleft()
        if failure:
            # Popped, so that the traceback's frame does not hold the error in a cycle that keeps the threads alive.
            raise failure.pop()
        return value


def _work(jobs: queue.SimpleQueue[Any], stopped: threading.Event) -> None:
    while (job := jobs.get()) is not None and not stopped.is_set():
        try:
            job[2].put((job[0](job[1]), None))
        except BaseException as error:
            job[2].put((None, [error]))
        del job


def _stop(jobs: queue.SimpleQueue[Any], stopped: threading.Event, threads: list[threading.Thread]) -> None:
    stopped.set()
    for _ in threads:
        jobs.put(None)
    deadline = time.monotonic() + PATIENCE
    for thread in threads:
        if thread is not threading.current_thread():
            thread.join(max(deadline - time.monotonic(), 0))


def _next_or_none(items: Iterator[Any]) -> Any:
    return next(items, None)


def _raise(failure: list[BaseException]) -> None:
    raise failure.pop()


def ahead(items: Iterator[Any], size: int) -> Iterator[Any]:
    """`items`, of which a thread keeps up to `size` ready."""
    workers = Workers(1)
    for _ in range(size):
        workers.submit(_next_or_none, items)

    def step() -> Any:
        workers.submit(_next_or_none, items)
        return workers.result()

    return stream(step)


def in_parallel(function: Callable[[Any], Any], items: Iterator[Any], count: int) -> Iterator[Any]:
    """`map(function, items)`, with up to `count` calls at a time."""
    workers = Workers(count)

    def step() -> Any:
        while len(workers) < count:
            try:
                workers.submit(function, next(items))
            except StopIteration:
                break
            except Exception as error:
                workers.submit(_raise, [error])
        return workers.result() if len(workers) else None

    return stream(step)


def once_slow(items: Iterator[Any], overlapped: Callable[[], Iterator[Any]]) -> Iterator[Any]:
    """`items` until they prove slow enough to be worth threads, and from then on the rest through `overlapped()`."""
    slow, threaded = 0, None

    def step() -> Any:
        nonlocal slow, threaded
        if threaded is not None:
            return next(threaded)
        began = time.perf_counter()
        item = next(items)
        # The first item may have filled a buffer, and any one may have met a compilation.
        slow = slow + 1 if time.perf_counter() - began > WORTH_A_THREAD else 0
        if slow == 2:
            threaded = overlapped()
        return item

    return stream(step)
