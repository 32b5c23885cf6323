"""A `GraphDef`, of which any part can be run on tenfold's tensors."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from tenfold._src.core import errors
from tenfold._src.core.context import graph_scope
from tenfold._src.tf_ops.importing import resources
from tenfold._src.tf_ops.importing.library import Library, missing_ops_error
from tenfold._src.tf_ops.importing.nodes import Node, Port, needed, nodes_by_name, port_of
from tenfold._src.tf_ops.importing.planning import plan_of
from tenfold._src.tf_ops.importing.running import as_tensor
from tenfold._src.tf_ops.importing.steps import Plan


class ImportedGraph:
    """Feeds and fetches are the names of tensors, as "node:0" or "node". Targets are those of nodes."""

    def __init__(self, graph_def: Any) -> None:
        self.proto = graph_def
        self.library = Library(graph_def.library)
        self._plans: dict[tuple[Any, ...], tuple[Plan, frozenset[str]]] = {}

    @functools.cached_property
    def nodes(self) -> dict[str, Node]:
        nodes = nodes_by_name(self.proto.node, None)
        for node in nodes.values():
            node.inputs = list(map(port_of, node.written_inputs))
        return nodes

    @functools.cached_property
    def resources(self) -> resources.Resources:
        """By shared name, all the graph's variables, and the other state that has been used so far."""
        for node in self.nodes.values():
            if node.op in resources.VARIABLE_OPS:
                self.resource_of(node.name)
        return self.library.resources

    def resource_of(self, name: str) -> Any:
        """The `Variable` that a source node stands for, or the handle of its table."""
        node = self._node(port_of(name)[0])
        with graph_scope(None):
            inputs = self.run({}, node.written_inputs) if node.inputs else []
        return self.library.resources.state_of(node, inputs, self.library.attributes_of(node))

    def run(self, feeds: Mapping[str, Any], fetches: Sequence[str], targets: Iterable[str] = ()) -> list[Any]:
        """The value of each fetch. Only what the fetches and the targets need is run."""
        plan, missing = self._plan(feeds, fetches, targets)
        if missing:
            raise missing_ops_error(missing, "The graph")
        return [as_tensor(each) for each in plan.run({port_of(name): value for name, value in feeds.items()})]

    def missing_ops(self, feeds: Collection[str], fetches: Sequence[str], targets: Iterable[str] = ()) -> set[str]:
        return set(self._plan(feeds, fetches, targets)[1])

    def needed_nodes(self, feeds: Collection[str], fetches: Sequence[str], targets: Iterable[str] = ()) -> list[Any]:
        """The `NodeDef`s that `run` would run, in order."""
        return [node.proto for node in self._needed(*self._request(feeds, fetches, targets))]

    def _node(self, name: str) -> Node:
        if name not in self.nodes:
            raise errors.also_as(errors.NotFoundError(None, None, f"The graph has no node `{name}`."), KeyError)
        return self.nodes[name]

    def _request(
        self, feeds: Collection[str], fetches: Sequence[str], targets: Iterable[str]
    ) -> tuple[frozenset[Port], tuple[Port, ...], tuple[str, ...]]:
        names = tuple(port_of(each.removeprefix("^"))[0] for each in targets)
        return frozenset(map(port_of, feeds)), tuple(map(port_of, fetches)), names

    def _needed(self, given: frozenset[Port], outputs: tuple[Port, ...], targets: tuple[str, ...]) -> list[Node]:
        fed = {self._node(name).name for name, _ in given}
        roots = [port[0] for port in outputs if port not in given] + [name for name in targets if name not in fed]
        return needed(self.nodes, [self._node(name).name for name in roots], given)

    def _plan(
        self, feeds: Collection[str], fetches: Sequence[str], targets: Iterable[str]
    ) -> tuple[Plan, frozenset[str]]:
        request = self._request(feeds, fetches, targets)
        if request not in self._plans:
            nodes = self._needed(*request)
            plan = plan_of(self.library, nodes, request[1], request[0])
            self._plans[request] = plan, self.library.survey(nodes).missing
        return self._plans[request]
