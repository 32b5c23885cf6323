"""The whole state of a pass: its own, and what the stages of its pipeline carry from one pass to the next."""

from __future__ import annotations

import contextlib
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

from tenfold._src.core import errors, forks
from tenfold._src.data import feeding, states as _states, threads
from tenfold._src.data.stage import Memory, Pass, Stage, stays_ended, stream
from tenfold._src.data.structure import Element
from tenfold._src.ops.resource.variables import USE_OBSERVERS, report_use
from tenfold._src.state import steps


def _pipeline(last: Stage) -> list[Stage]:
    """`last` and every stage before it, once each, in an order that depends only on how they are connected."""
    stages, seen = [last], {last}
    for stage in stages:
        new = [each for each in dict.fromkeys(stage.inputs()) if each not in seen]
        seen.update(new)
        stages += new
    return stages


def _outline(stages: Sequence[Stage]) -> list[str]:
    """What two pipelines must share for the state of one to suit the other."""
    names = [type(stage).__name__.lstrip("_") for stage in stages]
    lengths = [-1 if stage.inputs() else stage.cardinality() for stage in stages]
    return [name if length < 0 else f"{name}({length})" for name, length in zip(names, lengths, strict=True)]


def _memories(stages: Sequence[Stage]) -> list[Memory]:
    return [memory for stage in stages for memory in stage.memories()]


def _restore(memories: Sequence[Memory], states: Sequence[Any]) -> None:
    for memory, state in zip(memories, states, strict=True):
        memory.restore(state)


def opened(stage: Stage, saved: Any, begin: Callable[[Stage, Any], Pass]) -> Pass:
    """`begin(stage, ...)`, with a state that covers the whole pipeline."""
    if saved is None:
        items, own_state = begin(stage, None)
    else:
        (outline, own, carried), stages = saved, _pipeline(stage)
        if outline != _outline(stages):
            raise ValueError(f"its stages were {_shown(outline)}, but are now {_shown(_outline(stages))}")
        memories = _memories(stages)
        _restore(memories, carried)
        items, own_state = begin(stage, own)
        # Resuming may have called functions again, and so moved their random numbers on.
        _restore(memories, carried)

    def state() -> Any:
        stages = _pipeline(stage)
        # What cannot be saved is refused before any thread is waited for, and memories are read once all are idle.
        memories = _memories(stages)
        return [_outline(stages), own_state(), [memory.state() for memory in memories]]

    return Pass(items, state)


def _shown(outline: Sequence[str]) -> str:
    return f"[{', '.join(reversed(outline)):.400}]"


class Cursor:
    """The state of an iterator, which several threads may share."""

    def __init__(self, stage: Stage) -> None:
        self._lock = threading.RLock()
        self.start(stage)
        _cursors.add(self)

    def start(self, stage: Stage) -> None:
        with self._lock:
            self._stage = stage
            self._pass = self._opened(None)

    def _opened(self, saved: Any) -> Pass:
        """The state may have a fourth entry: the elements that were made early for an accelerator."""
        whole = opened(self._stage, saved and saved[:3], _until_the_end)
        return feeding.fed(self._stage, whole, *(saved or ())[3:])

    def take(self) -> Element | None:
        if USE_OBSERVERS:
            report_use()
        if steps.PAUSES:
            steps.reach(steps.Boundary.ELEMENT)
        with self._lock:
            try:
                return next(self._pass.items, None)
            except threads.LeftBehind:
                raise _left_behind() from None

    def _inherit(self) -> None:
        """In a forked child, the first element comes from a pass that is resumed, with files and threads of its own."""
        inherited = self._pass
        _inherited_passes.append(inherited)

        def resume() -> Element | None:
            self._pass = inherited
            try:
                saved = self.save()
            except errors.FailedPreconditionError:
                pass  # A generator, say, goes on as it is.
            else:
                self.restore(saved)
            return next(self._pass.items, None)

        def refuse() -> NoReturn:
            raise _left_behind()

        # Only the lock says whether another thread was taking an element.
        if self._lock.acquire(blocking=False):
            self._lock.release()
            self._pass = Pass(stream(resume), inherited.state)
        else:
            self._lock, self._pass = threading.RLock(), Pass(stream(refuse), refuse)

    @contextlib.contextmanager
    def _paused(self) -> Iterator[None]:
        threads.wait_until(lambda: self._lock.acquire(blocking=False))
        try:
            yield
        except threads.LeftBehind:
            raise _left_behind() from None
        finally:
            self._lock.release()

    def save(self) -> bytes:
        report_use()
        with self._paused():
            return _states.encode(self._pass.state(), _pipeline(self._stage))

    def restore(self, data: bytes) -> None:
        """Go on from where `save` was called. If that fails, nothing has changed."""
        report_use()
        with self._paused():
            stages = _pipeline(self._stage)
            saved, memories = _states.decode(data, stages), _memories(stages)
            before = self._pass.state()[2]
            try:
                self._pass = self._opened(saved)
            except BaseException as error:
                _restore(memories, before)
                if not isinstance(error, ValueError | TypeError | LookupError | AttributeError | OverflowError):
                    raise
                raise errors.FailedPreconditionError(
                    None,
                    None,
                    f"The saved iterator was over another dataset: {error}.\n\n"
                    "Build the same pipeline on the same data, or leave the iterator out of the checkpoint.",
                ) from error


def _left_behind() -> Exception:
    return RuntimeError(
        "This iterator cannot go on in a forked process, since another thread was making one of its elements at the "
        f"time of the fork.\n\nCall `iter(dataset)` in the worker. {forks.ADVICE}"
    )


_cursors: weakref.WeakSet[Cursor] = weakref.WeakSet()
# Dropping one would close, or remove, files that the parent is still writing.
_inherited_passes: list[Pass] = []


def _inherit_cursors() -> None:
    for cursor in _cursors:
        cursor._inherit()


forks.on_fork(after_in_child=_inherit_cursors)


# At its end this lets go of the pipeline's buffers, files and threads.
@stays_ended
def _until_the_end(stage: Stage, saved: Any) -> Pass:
    return stage.open(saved)
