"""The default writer, step and condition of each thread.

A scope that is opened inside a trace becomes inputs of the ops in it. Every other setting is looked up when an op
runs, so that a staged function obeys the settings of each call, as eager code does.
"""

from __future__ import annotations

import contextlib
import threading
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

from tenfold._src.core import dtypes, errors
from tenfold._src.core.context import context, graph_scope
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.dispatch import apply, apply_many
from tenfold._src.core.op import Effect, Op
from tenfold._src.core.tensor import EagerTensor, Tensor, TensorLike
from tenfold._src.ir.graph import Graph, current_graph
from tenfold._src.ops.math import casting
from tenfold._src.ops.rules import Array, Namespace, always, box, no_results, scalar_shape
from tenfold._src.state.variable import Variable


class _Settings(threading.local):
    def __init__(self) -> None:
        self.running: dict[str, Any] = {"writer": None, "step": None, "condition": True}
        # Those of the scopes that are open inside a trace, each with the graph in which it was opened.
        self.traced: dict[str, tuple[Graph, Any]] = {}
        # The traces in which `set_step` was called.
        self.stepped: weakref.WeakSet[Graph] = weakref.WeakSet()


settings = _Settings()


class SummaryOp(Op):
    """Its last inputs are the settings named in `given`."""

    effect = Effect.HOST
    host_only = any_rank = True
    dtype = staticmethod(always(dtypes.bool))
    shape = staticmethod(scalar_shape)


class ShouldRecord(SummaryOp, name="ShouldRecord"):
    @staticmethod
    def kernel(xp: Namespace, *arrays: Array, given: Sequence[str]) -> Array:
        return is_recording(in_force(given, arrays))


class GetSummaryStep(SummaryOp, name="GetSummaryStep"):
    dtype = staticmethod(always(dtypes.int64))

    @staticmethod
    def kernel(xp: Namespace) -> Array:
        return step_number(settings.running)


class SetSummaryDefault(Op, name="SetSummaryDefault"):
    effect = Effect.HOST
    host_only = any_rank = multiple_results = True

    @staticmethod
    def kernel(xp: Namespace, value: Array, *, key: str) -> Sequence[Array]:
        settings.running[key] = value[()]
        return ()

    dtype = shape = staticmethod(no_results)


def in_force(given: Sequence[str], arrays: Sequence[Array]) -> dict[str, Any]:
    """The settings of an op that is running."""
    return settings.running | {key: array[()] for key, array in zip(given, arrays, strict=True)}


def is_recording(found: dict[str, Any]) -> bool:
    if found["writer"] is None or not found["writer"]._records:
        return False
    with graph_scope(None):
        return bool(found["condition"]() if callable(found["condition"]) else found["condition"])


def step_number(found: dict[str, Any]) -> int:
    if found["step"] is None:
        message = "This summary has no step.\n\nPass `step`, or call `tf.summary.experimental.set_step`."
        raise errors.also_as(errors.invalid(message), ValueError)
    with graph_scope(None):
        return int(_as_step(found["step"]).array.item())


def _as_step(step: Any) -> Tensor:
    if isinstance(step, TensorLike) or hasattr(step, "__tf_tensor__"):
        step = convert_to_tensor(step)
        # A Python counter becomes int32 in a staged loop, and must still serve.
        step = casting.cast(step, dtypes.int64) if step.dtype.is_integer else step
    return convert_to_tensor(step, dtypes.int64)


def _as_input(key: str, value: Any) -> Tensor:
    if key == "writer" or value is None:
        return _boxed(value)
    return _as_step(value) if key == "step" else convert_to_tensor(value() if callable(value) else value, dtypes.bool)


def _boxed(value: object) -> Tensor:
    return EagerTensor(box(value), dtypes.variant)


def _traced() -> dict[str, Any]:
    graph = current_graph()
    return {key: value for key, (home, value) in settings.traced.items() if graph and graph.is_within(home)}


def apply_with_settings(op: type[Op], *inputs: Tensor, step: Any = None, **attrs: Any) -> Tensor:
    given = _traced() if step is None else _traced() | {"step": step}
    return apply(op, *inputs, *[_as_input(key, value) for key, value in given.items()], given=tuple(given), **attrs)


@contextlib.contextmanager
def scope(key: str, value: Any) -> Iterator[None]:
    graph = current_graph()
    store: dict[str, Any] = settings.running if graph is None else settings.traced
    before = store.copy()
    store[key] = value if graph is None else (graph, value)
    try:
        yield
    finally:
        if key in before:
            store[key] = before[key]
        else:
            store.pop(key, None)


def assign(key: str, value: Any) -> None:
    """Changes a setting until the end of the scope that holds it, or for good if none does."""
    graph = current_graph()
    if graph is None:
        settings.running[key] = value
    elif key not in _traced():
        # A variable stays one, so that later summaries see its later values.
        apply_many(SetSummaryDefault, _boxed(value) if isinstance(value, Variable) else _as_input(key, value), key=key)
        while key == "step" and graph is not None:
            settings.stepped.add(graph)
            graph = graph.parent
    elif settings.traced[key][0] is graph:
        settings.traced[key] = graph, value
    else:
        raise NotImplementedError(f"A staged branch or loop cannot change the {key} of an `as_default` around it.")


def record_if(condition: Any) -> contextlib.AbstractContextManager[None]:
    """A scope in which summaries are written only if `condition` holds: a bool, a tensor, or a function giving one."""
    return scope("condition", condition)


def should_record_summaries() -> Tensor:
    """Whether a summary made here would be written."""
    return apply_with_settings(ShouldRecord)


def set_step(step: Any) -> None:
    """Sets the step of this thread's summaries that give none. A variable is read anew for each."""
    assign("step", step)


def get_step() -> Any:
    """The default step, or `None`. In a staged function a number or tensor is read anew on each call."""
    step, traced = settings.running["step"], _traced()
    if context.graph is None or "step" in traced:
        return traced.get("step", step)
    graph = current_graph()
    is_set_here = any(graph and graph.is_within(each) for each in settings.stepped)
    return step if not is_set_here and (step is None or isinstance(step, Variable)) else apply(GetSummaryStep)
