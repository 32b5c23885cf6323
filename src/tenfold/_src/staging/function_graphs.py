"""Graphs as libraries see them: as objects to trace into for shapes, to key caches by, and to leave notes on."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Iterator
from typing import Any

from tenfold._src.core.context import context, made_in_trace
from tenfold._src.ir.graph import Graph, current_graph
from tenfold._src.state.creators import active_creators
from tenfold._src.state.scopes import name_scope


class GraphView:
    """What libraries ask of any graph. An object of this very class stands for eager execution."""

    building_function = False

    def get_operations(self) -> list[None]:
        """Libraries take the last of these to wait for it. Effects keep program order, so `None` serves."""
        return [None]

    @property
    def _variable_creator_stack(self) -> tuple[Any, ...]:
        return active_creators()

    def _get_control_flow_context(self) -> None:
        """Only TensorFlow 1's branches and loops have one."""

    def _apply_device_functions(self, op: Any) -> None:
        if context.device is not None:
            op._set_device_from_string(context.device.name)


_eager = GraphView()


class FunctionGraph(GraphView):
    """The graph of a trace or, if it is made directly, one that is traced only to learn shapes and dtypes."""

    building_function = True

    def __init__(self, name: str, graph: Graph | None = None) -> None:
        self.name = name
        if graph is None:
            graph = self._scratch = Graph(name, current_graph())
            graph.is_scratch = True
        self._graph = weakref.ref(graph)
        graph.view = self

    @contextlib.contextmanager
    def as_default(self) -> Iterator[FunctionGraph]:
        """A scope in which ops are added to this graph."""
        graph = self._graph()
        assert graph is not None
        if graph is context.graph:
            yield self
        else:
            # As in TensorFlow, a graph starts outside any name scope.
            with graph.active(), name_scope(""):
                yield self

    @property
    def outer_graph(self) -> GraphView:
        graph = self._graph()
        return _eager if graph is None or graph.parent is None else view_of(graph.parent)


def view_of(graph: Graph) -> FunctionGraph:
    """The one `FunctionGraph` of `graph`."""
    return made_in_trace(graph.view or FunctionGraph(graph.name, graph))
