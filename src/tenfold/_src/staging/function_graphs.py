"""Graphs as libraries see them: as objects to trace into for shapes, to key caches by, and to leave notes on."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from tenfold._src.core.context import context, made_in_trace
from tenfold._src.ir.graph import Graph, current_graph
from tenfold._src.state.creators import active_creators
from tenfold._src.state.scopes import name_scope, scoped_name


class GraphView:
    """What libraries ask of any graph. An object of this very class stands for eager execution."""

    building_function = False

    def get_operations(self) -> list[None]:
        """Libraries take the last of these to wait for it. Effects keep program order, so `None` serves."""
        return [None]

    @property
    def _variable_creator_stack(self) -> tuple[Any, ...]:
        return active_creators()

    def unique_name(self, name: str, mark_as_used: bool = True) -> str:
        """The full name under the present scope. Names are not numbered, as they are not in eager code."""
        return scoped_name(name)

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
            graph = Graph(name, current_graph())
            graph.is_scratch, graph.views = True, {}
        self._graph = graph
        graph.views[graph] = self

    def __hash__(self) -> int:
        return id(self._graph.views)

    def __eq__(self, other: object) -> bool:
        """A branch or loop finds what a library has cached for the graphs around it, as its eager form would."""
        if self is other or not isinstance(other, FunctionGraph) or self._graph.views is not other._graph.views:
            return self is other
        graph = current_graph()
        return graph is not None and graph.is_within(self._graph) and graph.is_within(other._graph)

    @contextlib.contextmanager
    def as_default(self) -> Iterator[FunctionGraph]:
        """A scope in which ops are added to this graph."""
        if self._graph is context.graph:
            yield self
        else:
            # As in TensorFlow, a graph starts outside any name scope.
            with self._graph.active(), name_scope(""):
                yield self

    @property
    def outer_graph(self) -> GraphView:
        return _eager if self._graph.parent is None else view_of(self._graph.parent)


def view_of(graph: Graph) -> FunctionGraph:
    """The one `FunctionGraph` of `graph`."""
    return made_in_trace(graph.views.get(graph) or FunctionGraph(graph.name, graph))
