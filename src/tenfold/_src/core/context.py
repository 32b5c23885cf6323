"""What each thread is doing: the graph that it traces into, and the tapes that listen."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast

if TYPE_CHECKING:
    # Uses are checked against the other type, and code that runs only in a trace or a scope need not test for `None`.
    from _typeshed import MaybeNone

    from tenfold._src.core.effect_log import EffectLog
    from tenfold._src.core.op import Attributes, Op
    from tenfold._src.core.placement import Device
    from tenfold._src.core.tensor import EagerTensor, Tensor
    from tenfold._src.distribute.place import Place
    from tenfold._src.staging.journal.journal import Journal

T = TypeVar("T")


class Tracer(Protocol):
    """A graph under construction, as far as `core` knows it."""

    # The `tf.Graph` that it is, or is nested in.
    named: Any

    def add(self, op: type[Op], inputs: Sequence[Tensor], attrs: Attributes) -> list[Tensor]: ...

    def constant(self, tensor: EagerTensor) -> Tensor: ...


class Recorder(Protocol):
    """A tape, as far as `core` knows it."""

    def record(self, op: type[Op], inputs: Sequence[Tensor], outputs: list[Tensor], attrs: Attributes) -> None: ...

    def tracks(self, tensor: Tensor) -> bool: ...


class _Context(threading.local):
    graph: Tracer | None = None
    recorders: tuple[Recorder, ...] = ()
    # How many tapes are open, counting those that a trace or a loop's body hides from `recorders`.
    open_tapes = 0
    # What the trace reads and writes in Python objects.
    journal: Journal | MaybeNone = None
    # The host effects of a staged call that may have to start again.
    effect_log: EffectLog | None = None
    # Where new nodes are placed, and compiled programs run.
    device: Device | None = None
    # The thread's place in a distribution strategy, unless that is the default.
    place: Place | MaybeNone = None
    # Whether a distributed variable is no more than its first copy, as it is in the graphs of a saved model.
    is_undistributed = False


context = _Context()


@contextlib.contextmanager
def graph_scope(graph: Tracer | None, recorders: tuple[Recorder, ...] = ()) -> Iterator[None]:
    """Send ops to `graph` (or run them, if it is `None`), and tell only `recorders` of them."""
    before = context.graph, context.recorders
    try:
        context.graph, context.recorders = graph, recorders
        yield
    finally:
        context.graph, context.recorders = before


def as_preview(text: str) -> str:
    """`text` describes a value that only a run has. The journal counts these, so that none passes for the value."""
    if context.journal is not None:
        context.journal.previews_shown += 1
    return text


def call_followed(function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
    """Call a function that a program or a library may have supplied, so that a trace converts it."""
    journal = context.journal
    if journal is None or (getattr(function, "__module__", None) or "").startswith("tenfold."):
        return function(*args, **kwargs)
    return cast(T, journal.invoke(function, *args, **kwargs))


def made_in_trace(value: T) -> T:
    """Tell a trace that `value` is its own, so that it neither guards on it nor replays stores to it."""
    if context.journal is not None:
        context.journal.mark_created(value)
    return value


def executing_eagerly() -> bool:
    """Whether ops run at once. This is false while a staged function is being traced."""
    return context.graph is None
