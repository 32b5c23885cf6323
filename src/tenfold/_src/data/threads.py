"""Working ahead in other threads, which end when the pass that they serve is finished or dropped."""

from __future__ import annotations

import collections
import os
import queue
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from tenfold._src.core import errors, forks, interrupts
from tenfold._src.core.context import context
from tenfold._src.data.backlog import Backlog, one_by_one
from tenfold._src.data.blocks import Block
from tenfold._src.data.stage import AUTOTUNE, Blocks, Pass, following, ready_in, scalar, stream
from tenfold._src.ops.resource.variables import WRITE_LOCK
from tenfold._src.ops.rules import Array

# Handing an item between threads costs some tens of microseconds, so quicker work than this stays in line.
WORTH_A_THREAD = 500e-6
# How long a fork, or dropping a pass, waits for a busy thread. That of a dropped pass ends by itself after that.
PATIENCE = 1.0
_POLL = 1e-3
# A block that is ready takes the place of one element in a buffer, as long as that holds no more than this in all.
_AHEAD_IN_BLOCKS = 1024
_THREAD_NAME = "tenfold-data"
# A signal that comes just as a thread starts to wait does not wake it, so it wakes this often to look for one.
_SIGNAL_POLL = 0.1


def parallelism(count: Array, name: str) -> int:
    number = scalar(count, name)
    if number < 1 and number != AUTOTUNE:
        raise errors.invalid(f"`{name}` must be positive or `tf.data.AUTOTUNE`, but is {number}.")
    return number


def worker_count(requested: int) -> int:
    return min(max(os.cpu_count() or 1, 4), 16) if requested == AUTOTUNE else requested


def wait_until(is_done: Callable[[], bool]) -> None:
    """Wait for other threads, letting go meanwhile of the lock on variables, which a restore holds."""
    unlocked = threading.Condition(WRITE_LOCK)
    while not is_done():
        with unlocked:
            unlocked.wait(_POLL)


class _Job:
    """Its outcome is a value or an exception. Waiting takes nothing away, so an interrupted wait can be repeated."""

    __slots__ = ("__weakref__", "busy", "is_done", "outcome")

    def __init__(self, outcome: Any = None) -> None:
        self.busy, self.is_done, self.outcome = threading.Lock(), True, outcome

    def wait(self, gives_up: Callable[[], bool] = bool) -> Any:
        while not self.is_done and not gives_up():
            self.busy.acquire(timeout=_SIGNAL_POLL)
        return self.outcome


class LeftBehind(BaseException):
    """In a forked child: a thread of the parent was making an element. No stage may take this for a faulty one."""


class Workers:
    """Threads that run jobs. The outcomes come back in the order in which the jobs were given, after those `ready`."""

    def __init__(self, count: int, ready: Sequence[Any] = ()) -> None:
        self._count = count
        self._pending = collections.deque(map(_Job, ready))
        self._jobs: queue.SimpleQueue[Any] | None = self._started()
        _all_workers.add(self)

    def _started(self) -> queue.SimpleQueue[Any]:
        jobs: queue.SimpleQueue[Any] = queue.SimpleQueue()
        stopped = threading.Event()
        threads = [
            threading.Thread(target=_work, args=(jobs, stopped), name=_THREAD_NAME, daemon=True)
            for _ in range(self._count)
        ]
        weakref.finalize(self, _stop, jobs, stopped, threads)
        for thread in threads:
            thread.start()
        return jobs

    def __len__(self) -> int:
        return len(self._pending)

    def is_idle(self) -> bool:
        return all(job.is_done for job in list(self._pending))

    def _require_threads(self) -> queue.SimpleQueue[Any]:
        """A forked child starts threads of its own, if those of the parent had finished their jobs."""
        if self._jobs is None:
            if not self.is_idle():
                raise LeftBehind
            self._jobs = self._started()
        return self._jobs

    def submit(self, function: Callable[[Any], Any], argument: Any) -> None:
        jobs, job = self._jobs or self._require_threads(), _Job()
        job.is_done = False
        job.busy.acquire()
        jobs.put((function, argument, job))
        self._pending.append(job)

    def peek(self, gives_up: Callable[[], bool] = bool) -> Any:
        """The next outcome, which stays the next. It may be `None` if the wait for it `gives_up`."""
        if self._jobs is None:
            self._require_threads()
        return self._pending[0].wait(gives_up)

    def result(self) -> Any:
        if isinstance(self.peek(), BaseException):
            # In no variable, or the traceback's frame would hold the error in a cycle that keeps the threads alive.
            raise self._pending.popleft().outcome
        return self._pending.popleft().outcome

    def outcomes(self) -> list[Any]:
        """Those that have not been taken, once all the threads are idle."""
        self._require_threads()
        wait_until(self.is_idle)
        return [job.outcome for job in self._pending]


_all_workers: weakref.WeakSet[Workers] = weakref.WeakSet()
# The jobs that a fork has waited for in vain. The next one does not wait again.
_slow_jobs: weakref.WeakSet[_Job] = weakref.WeakSet()


def _settle_before_fork() -> None:
    """Let the threads fill their buffers, so that the child gets each pass between two elements."""
    if threading.current_thread().name == _THREAD_NAME:
        return  # A generator is starting its own workers, and the other jobs may be waiting for it.

    def busy() -> list[_Job]:
        """Asked anew each time, since a job may give other threads more."""
        pending = [job for workers in list(_all_workers) if workers._jobs for job in list(workers._pending)]
        return [job for job in pending if not job.is_done and job not in _slow_jobs]

    deadline = time.monotonic() + PATIENCE
    # One look could miss a job that was given out by another just before that ended.
    while jobs := busy() or busy():
        if time.monotonic() > deadline:
            _slow_jobs.update(jobs)
            return
        time.sleep(_POLL)


def _forget_threads() -> None:
    for workers in _all_workers:
        workers._jobs = None


forks.on_fork(before=_settle_before_fork, after_in_child=_forget_threads)


def _work(jobs: queue.SimpleQueue[Any], stopped: threading.Event) -> None:
    context.graph = None  # After `disable_eager_execution`, a thread starts in the default graph.
    while (order := jobs.get()) is not None and not stopped.is_set():
        try:
            order[2].outcome = order[0](order[1])
        except BaseException as error:
            order[2].outcome = error
        order[2].is_done = True
        order[2].busy.release()
        del order


def _stop(jobs: queue.SimpleQueue[Any], stopped: threading.Event, threads: list[threading.Thread]) -> None:
    try:
        stopped.set()
        for _ in threads:
            jobs.put(None)
        deadline = time.monotonic() + PATIENCE
        for thread in threads:
            if thread.is_alive() and thread is not threading.current_thread():
                thread.join(max(deadline - time.monotonic(), 0))
    except BaseException as error:  # It is a signal handler's.
        interrupts.raise_after_finaliser(error)


class _Fetcher:
    """Takes a block of up to `most` elements if any are ready, and otherwise the next element."""

    def __init__(self, most: int) -> None:
        self._most, self._is_pulling = most, False

    def __call__(self, items: Any) -> Any:
        if count := ready_in(items, self._most):
            return items.block(count)
        self._is_pulling = True
        try:
            return next(items, None)
        finally:
            self._is_pulling = False

    def is_pulling(self) -> bool:
        """Whether it is taking an element that was not ready. That may wait for anything, even for the consumer."""
        return self._is_pulling


def _raise(failure: list[BaseException]) -> None:
    raise failure.pop()


# The state of each pass below is the outcomes that are ready, and the state of its source after those.


def in_line(source: Pass) -> Pass:
    """`source`, with no thread."""
    return Pass(source.items, lambda: [[], source.state()])


def ahead(source: Pass, size: int, ready: Sequence[Any] | None = None) -> Pass:
    """`source`, of which a thread keeps up to `size` ready. A resumed pass does no work until it is first asked."""
    workers, backlog, has_blocks = Workers(1, ready or ()), Backlog(), type(source.items) is Blocks
    fetch = _Fetcher(max(_AHEAD_IN_BLOCKS // max(size, 1), 1) * has_blocks)

    def fill(count: int) -> None:
        while len(workers) < count:
            workers.submit(fetch, source.items)

    def step() -> Any:
        fill(size + 1)
        return workers.result()

    def refill(is_needed: bool) -> bool:
        if not is_needed and not (len(workers) and type(workers.peek(fetch.is_pulling)) is Block):
            return True
        if (outcome := step()) is not None:
            backlog.outcomes.append(outcome)
        return outcome is not None

    fill(size if ready is None else 0)
    items = backlog.items(refill) if has_blocks else stream(step)
    return Pass(items, lambda: [one_by_one([*backlog.waiting(), *workers.outcomes()]), source.state()])


def in_parallel(function: Callable[[Any], Any], source: Pass, count: int, ready: Sequence[Any] | None = None) -> Pass:
    """`source.mapped(function)`, with up to `count` calls at a time."""
    workers = Workers(count, ready or ())

    def step() -> Any:
        while len(workers) < count:
            try:
                workers.submit(function, next(source.items))
            except StopIteration:
                break
            except Exception as error:
                workers.submit(_raise, [error])
        return workers.result() if len(workers) else None

    return Pass(stream(step), lambda: [workers.outcomes(), source.state()])


def once_slow(source: Pass, overlapped: Callable[[], Pass]) -> Pass:
    """`source` until it proves slow enough to be worth threads, and from then on the rest through `overlapped()`."""
    slow, current = 0, in_line(source)

    def step() -> Any:
        nonlocal slow, current
        if slow == 2:
            return next(current.items)
        began = time.perf_counter()
        item = next(source.items)
        # The first item may have filled a buffer, and any one may have met a compilation.
        slow = slow + 1 if time.perf_counter() - began > WORTH_A_THREAD else 0
        if slow == 2:
            current = overlapped()
        return item

    items = following(stream(step), lambda: current.items) if type(source.items) is Blocks else stream(step)
    return Pass(items, lambda: current.state())


def prefetched(source: Pass, size: int, automatic: bool, ready: Sequence[Any] | None) -> Pass:
    """`ahead`, if there is a `size`. If `automatic`, only once that proves worthwhile."""
    if ready or (size and not automatic):
        return ahead(source, size, ready)
    return once_slow(source, lambda: ahead(source, size)) if size else in_line(source)
