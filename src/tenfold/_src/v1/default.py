"""The default graph and the default session, and the switches between TensorFlow 1's behaviour and TensorFlow 2's."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any

from tenfold._src.core.context import context
from tenfold._src.ir.graph import current_graph, current_named_graph
from tenfold._src.staging.function_graphs import view_of
from tenfold._src.state.scopes import eager_scope
from tenfold._src.v1 import calls, old_operators
from tenfold._src.v1.graph import SESSIONS, NamedGraph
from tenfold._src.v1.settings import SETTINGS


@dataclasses.dataclass
class _Process:
    graph: NamedGraph | None = None


_process = _Process()


def default_graph() -> NamedGraph:
    """The `tf.Graph` that is being built, or else the global one."""
    if (named := current_named_graph()) is not None:
        return named
    if _process.graph is None:
        _process.graph = NamedGraph()
    return _process.graph


def get_default_graph() -> Any:
    """The graph that ops are added to: that of the innermost `as_default` or trace, or else the global one."""
    graph = current_graph()
    return view_of(graph) if graph is not None and (graph.named is None or graph.is_scratch) else default_graph()


def reset_default_graph() -> None:
    """Replace the global graph by an empty one."""
    graph = _process.graph
    if (named := current_named_graph()) is not None and named.open_scopes:
        raise AssertionError("Do not use `reset_default_graph` to clear nested graphs. Leave the `with` block first.")
    _process.graph = None
    if graph is not None and context.graph is graph:
        context.graph = None
        _build_in(default_graph())


def get_default_session() -> Any:
    """The session of this thread's innermost `with` block or `InteractiveSession`, or `None`."""
    return SESSIONS.stack[-1] if SESSIONS.stack else None


def disable_eager_execution() -> None:
    """From now on, have ops build the default graph, for a session to run."""
    SETTINGS.is_eager = False
    if context.graph is None:
        calls.record_operations()
        _build_in(default_graph())


def _build_in(graph: NamedGraph | None) -> None:
    """Also in other threads, which start with the class's value."""
    context.graph = type(context).graph = graph


def enable_eager_execution(config: Any = None, device_policy: Any = None, execution_mode: Any = None) -> None:
    """Undo `disable_eager_execution`, while the default graph is still empty."""
    if _process.graph is not None and context.graph is _process.graph:
        if _process.graph.version:
            raise ValueError("`enable_eager_execution` must be called at program startup, before any op is made.")
        _build_in(None)
    SETTINGS.is_eager = True
    if config is not None:
        from tenfold._src.lib.config import messages  # It loads `protobuf`.

        messages.configure(config)


@contextlib.contextmanager
def eager_mode() -> Iterator[None]:
    """A scope in which ops run at once, whatever is being built. `disable_eager_execution` lasts only to its end."""
    before, SETTINGS.is_eager = SETTINGS.is_eager, True
    try:
        with eager_scope():
            yield
    finally:
        SETTINGS.is_eager = before


def executing_eagerly_outside_functions() -> bool:
    """Whether ops run at once outside the functions that are being traced, and are not added to a session's graph."""
    named = current_named_graph()
    return SETTINGS.is_eager if named is None or named.building_function else False


def enable_resource_variables() -> None:
    """Have a variable that is fetched along with its update give the value from before that. This is the default."""
    SETTINGS.use_resource = True


def disable_resource_variables() -> None:
    """Have a new `tf.compat.v1.Variable` that is fetched along with its update give the value from after that."""
    SETTINGS.use_resource = False


def resource_variables_enabled() -> bool:
    """Whether `enable_resource_variables` is in force."""
    return SETTINGS.use_resource


def enable_control_flow_v2() -> None:
    """Branches and loops are built in one way. This keeps `gradient_override_map` out of them."""
    SETTINGS.has_v2_control_flow = True


def disable_control_flow_v2() -> None:
    """Branches and loops are built in one way. This lets `gradient_override_map` into them."""
    SETTINGS.has_v2_control_flow = False


def output_all_intermediates(state: bool | None) -> None:
    """A hint that has no effect: a gradient can always be added to a branch or a loop, also after a run."""


def control_flow_v2_enabled() -> bool:
    """Whether `enable_control_flow_v2` is in force."""
    return SETTINGS.has_v2_control_flow


def v2_enabled() -> bool:
    return SETTINGS.is_v2


def disable_v2_behavior() -> None:
    """Behave as TensorFlow 1: build graphs, with its variables, its `Dimension`s and its `==`."""
    SETTINGS.is_v2 = False
    disable_eager_execution()
    disable_resource_variables()
    disable_control_flow_v2()
    old_operators.disable_v2_tensorshape()
    old_operators.disable_tensor_equality()


def enable_v2_behavior() -> None:
    """Undo `disable_v2_behavior`."""
    enable_eager_execution()
    SETTINGS.is_v2 = True
    enable_resource_variables()
    enable_control_flow_v2()
    old_operators.enable_v2_tensorshape()
    old_operators.enable_tensor_equality()
