"""The parts of a SavedModel's graph that can be run: a function of its library, or what lies between some tensors."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any, Protocol

from tenfold._src.core.tensor import Tensor
from tenfold._src.export.native.copying import copied
from tenfold._src.tf_ops.importing.graphs import ImportedGraph
from tenfold._src.tf_ops.importing.nodes import Node
from tenfold._src.wire.graph_protos import GraphDef


class ModelGraph(ImportedGraph):
    """A copy or a pickle has its own variables and tables, in place of those that nodes stand for."""

    def __deepcopy__(self, memo: dict[int, Any]) -> ModelGraph:
        twin = memo[id(self)] = ModelGraph(self.proto)
        twin.library.resources.update({name: copied(each, memo) for name, each in self.library.resources.items()})
        for name, saved in self.library.gradients.saved.items():
            twin.library.gradients.saved[name] = saved._replace(captures=[copied(x, memo) for x in saved.captures])
        return twin

    def __reduce__(self) -> Any:
        return restore_graph, (
            self.proto.SerializeToString(),
            dict(self.library.resources),
            self.library.gradients.saved,
        )


def restore_graph(data: bytes, resources: dict[str, Any], gradients: dict[str, Any]) -> ModelGraph:
    graph = ModelGraph(GraphDef.FromString(data))
    graph.library.resources.update(resources)
    graph.library.gradients.saved.update(gradients)
    return graph


class Routine(Protocol):
    graph: ModelGraph
    name: str

    def __call__(self, inputs: Sequence[Tensor]) -> list[Tensor]: ...

    def nodes(self) -> Sequence[Node]:
        """Those that it runs, without those of the functions that it calls."""


@dataclasses.dataclass
class LibraryCall:
    graph: ModelGraph
    name: str

    def __call__(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        return self.graph.library.call(self.name, inputs)

    def nodes(self) -> Sequence[Node]:
        return self.graph.library.function(self.name).needed_nodes


@dataclasses.dataclass
class GraphRun:
    graph: ModelGraph
    name: str
    feeds: Sequence[str]
    fetches: Sequence[str]
    targets: Sequence[str] = ()

    def __call__(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        return self.graph.run(dict(zip(self.feeds, inputs, strict=True)), self.fetches, self.targets)

    def nodes(self) -> Sequence[Node]:
        return [self.graph.nodes[each.name] for each in self.graph.needed_nodes(self.feeds, self.fetches, self.targets)]


def all_nodes(routine: Routine) -> list[Node]:
    """Its own, and those of each function that it may call."""
    library, found, seen = routine.graph.library, list(routine.nodes()), set[str]()
    for node in found:
        for name in {node.op, *node.functions()} - seen:
            seen.add(name)
            found += library.function(name).needed_nodes if name in library else ()
    return [node for node in found if node.op not in library]
