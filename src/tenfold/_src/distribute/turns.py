"""Calling a function once for each replica, in threads that take turns and meet at `merge_call`.

Only one thread runs at a time, so they can all add to one graph and one journal. It is that graph's pieces which run
together.
"""

from __future__ import annotations

import contextlib
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from tenfold._src.core.context import context, graph_scope
from tenfold._src.distribute.shared_flow import UNSHARED, MeetingInside, Request, stage_together
from tenfold._src.distribute.values import regroup, select
from tenfold._src.state import creators, scopes, steps


class _Meeting(NamedTuple):
    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    graph: Any


class _Abandoned(BaseException):
    """Unwinds a replica that waits for others, of which one has failed."""


class _Task(NamedTuple):
    """One replica's part of a branch or loop that all share."""

    work: Callable[[], Any]
    graph: Any


def _or_refuse(work: Callable[[], Any]) -> Any:
    try:
        return work()
    except MeetingInside as meeting:  # in a graph that is no staged branch or loop, such as a dataset's function
        meeting.refuse()


class ReplicaThread(threading.Thread):
    """Runs `work` in the state of the thread that made it, apart from that one's tapes."""

    def __init__(self, position: int, work: Callable[[], Any]) -> None:
        super().__init__(name=f"tenfold-replica-{position}", daemon=True)
        self._position, self._work = position, work
        self._graph, self._journal, self._effect_log = context.graph, context.journal, context.effect_log
        self._creators, self._names = creators.active_creators(), scopes.get_current_name_scope()
        # There can be no summary writer unless this has been imported.
        self._summaries = sys.modules.get("tenfold._src.lib.summary.settings")
        self._summary_settings = dict(vars(self._summaries.settings)) if self._summaries else {}
        self._may_run, self._has_paused = threading.Semaphore(0), threading.Semaphore(0)
        self._is_abandoned = False
        self._error: BaseException | None = None
        self.meeting: _Meeting | Request | None = None
        self.open_tasks = 0
        # What the last meeting gave this replica and, in the end, what the work gave.
        self.value: Any = None

    def run(self) -> None:
        try:
            self._wait()
            context.graph, context.journal, context.effect_log = self._graph, self._journal, self._effect_log
            with creators.using_creators(self._creators), scopes.name_scope(self._names), self._summary_scope():
                self.value = _or_refuse(self._work)
        except BaseException as error:
            self._error = error
        self._has_paused.release()

    def _summary_scope(self) -> contextlib.AbstractContextManager[Any]:
        """Only the first replica writes summaries."""
        if self._summaries is None:
            return contextlib.nullcontext()
        if self._position:
            return sys.modules["tenfold.summary"].record_if(False)
        vars(self._summaries.settings).update(self._summary_settings)
        return contextlib.nullcontext()

    def _wait(self) -> None:
        self._may_run.acquire()
        if self._is_abandoned:
            raise _Abandoned

    def meet(self, function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        """Called in this thread: pause until `function` has been called for all replicas."""
        if context.graph is not None and context.graph is not self._graph:
            raise MeetingInside(self._graph, self)
        return self._pause(_Meeting(function, tuple(args), dict(kwargs), context.graph))

    def share(self, request: Request) -> Any:
        """Called in this thread: trace its parts of a branch or loop, while that is staged for all replicas."""
        answer = self._pause(request)
        while isinstance(answer, _Task):
            answer = self._pause(None, self._perform(answer))
        return answer

    def _perform(self, task: _Task) -> Any:
        outer, self._graph = self._graph, task.graph
        self.open_tasks += 1
        try:
            with graph_scope(task.graph):
                return _or_refuse(task.work)
        except BaseException as error:
            if self._is_abandoned:
                raise
            self._error = error
        finally:
            self._graph = outer
            self.open_tasks -= 1

    def _pause(self, meeting: _Meeting | Request | None, value: object = None) -> Any:
        self.meeting, self.value = meeting, value
        self._has_paused.release()
        self._wait()
        if self.value is _Abandoned:
            raise _Abandoned
        return self.value

    def take_turn(self) -> None:
        """Let this replica run until it ends, finishes a task, or comes to a meeting."""
        self.meeting = None
        self._may_run.release()
        self._has_paused.acquire()
        if self._error is not None:
            try:
                raise self._error
            finally:
                self._error = None

    def abandon_tasks(self, keep: int) -> None:
        while self.open_tasks > keep:
            self.value = _Abandoned
            with contextlib.suppress(_Abandoned, Exception):
                self.take_turn()

    def end(self) -> None:
        self._is_abandoned = True
        self._may_run.release()
        self.join()
        # An error's traceback would keep the thread, and the thread the error.
        self._error = None


@steps.indivisible
def take_turns(works: Sequence[Callable[[], Any]], merge: Callable[..., Any]) -> list[Any]:
    """The result of each replica's work. At each meeting, `merge(function, args, kwargs)` runs in this thread."""
    steps.reach(steps.Boundary.TAPE)  # The replicas' tapes are in their own threads.
    with contextlib.ExitStack() as stack:
        threads = [ReplicaThread(position, work) for position, work in enumerate(works)]
        for thread in threads:
            thread.start()
            stack.callback(thread.end)
        return _until_done(threads, merge)


def _until_done(threads: Sequence[ReplicaThread], merge: Callable[..., Any]) -> list[Any]:
    def on_replicas(works: Sequence[Callable[[], Any]]) -> list[Any]:
        keep = threads[0].open_tasks
        for thread, work in zip(threads, works, strict=True):
            thread.value = _Task(work, context.graph)
        try:
            return _until_done(threads, merge)
        finally:
            for thread in threads:
                thread.abandon_tasks(keep)

    due = threads
    while True:
        for thread in due:
            thread.take_turn()
        meetings: list[Any] = [thread.meeting for thread in threads if thread.meeting is not None]
        if not meetings:
            return [thread.value for thread in threads]
        due = [thread for thread in threads if not isinstance(thread.meeting, _Meeting | None)]
        if due:
            values = stage_together(meetings, on_replicas) if len(due) == len(threads) else [UNSHARED] * len(due)
        elif len(meetings) < len(threads):
            raise RuntimeError(
                "Some replicas have ended while others wait in `merge_call`. Every replica must make the same "
                "calls to it, and so to `all_reduce`, `all_gather` and the updates of aggregated variables."
            )
        else:
            args, kwargs = regroup([(meeting.args, meeting.kwargs) for meeting in meetings])
            with graph_scope(meetings[0].graph):
                merged = merge(meetings[0].function, args, kwargs)
            due, values = threads, [select(position, merged) for position in range(len(threads))]
        for thread, value in zip(due, values, strict=True):
            thread.value = value
