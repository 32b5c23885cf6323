"""A graph whose imported nodes can be found by name, and of which any part can be made a function."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tenfold._src.core.op import Effect
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.graph import Graph, Node
from tenfold._src.ops.control.replay import replay_node
from tenfold._src.ops.resource.variables import storage_of
from tenfold._src.tf_ops.importing.graphs import ImportedGraph
from tenfold._src.tf_ops.importing.library import missing_ops_error
from tenfold._src.tf_ops.importing.nodes import Port, port_of
from tenfold._src.v1.elements import PLACEHOLDERS, NamedTensor, Operation, Part, name_of
from tenfold._src.wire import graph_protos


class NamedGraph(Graph):
    """Ops that are applied in it become its `nodes`, as in any trace. Imported graphs lie between those, as `parts`."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.parts: list[Part] = []
        self._operations: dict[str, Operation] = {}
        self._scopes: set[str] = set()
        # Gives the `GraphDef` if there are nodes of tenfold's too.
        self.translated: Callable[[], Any] | None = None

    def unique_name(self, name: str, mark_as_used: bool = True) -> str:
        """`name`, with a number if it is taken."""
        found, count = name, 0
        while found in self._scopes:
            found = f"{name}_{(count := count + 1)}"
        if mark_as_used:
            self._scopes.add(found)
        return found

    def include(self, imported: ImportedGraph, scope: str, mapped: Mapping[Port, Tensor]) -> Part:
        prefix = f"{self.unique_name(scope.removesuffix('/'))}/" if scope else ""
        names = {name: self.unique_name(prefix + name) for name in imported.nodes}
        self.parts.append(part := Part(self, imported, names, {at: self.local(x) for at, x in mapped.items()}))
        self._operations |= {each.name: each for each in part.operations.values()}
        return part

    def get_operations(self) -> list[Operation]:
        """Those that were imported."""
        return list(self._operations.values())

    def as_graph_element(self, obj: Any, allow_tensor: bool = True, allow_operation: bool = True) -> Any:
        """The tensor called "node:0" or the operation called "node". One of those stands for itself."""
        if not isinstance(obj, str | bytes | Tensor | Operation):
            raise TypeError(f"A tensor, an operation or the name of one was expected, but got {obj!r}.")
        name = obj.decode() if isinstance(obj, bytes) else obj
        is_tensor = ":" in name if isinstance(name, str) else isinstance(obj, Tensor)
        if not (allow_tensor if is_tensor else allow_operation):
            wanted = 'an operation, such as "node"' if is_tensor else 'a tensor, such as "node:0"'
            raise (ValueError if isinstance(name, str) else TypeError)(f"{name!r} is not {wanted}.")
        if not isinstance(name, str):
            if getattr(obj, "graph", None) is not self:
                raise ValueError(f"{obj!r} belongs to another graph.")
            return obj
        node, index = port_of(name)
        if ":" in node:
            raise ValueError(f'{name!r} is not the name of a tensor, such as "node:0".')
        if node not in self._operations:
            raise KeyError(f"The name {name!r} refers to nothing: the graph has no operation {node!r}.")
        operation = self._operations[node]
        if is_tensor and not operation._part.imported.library.is_known(operation.type):
            raise missing_ops_error(operation._part.imported.missing_ops((), [operation._node.name]), f"`{name}`")
        if is_tensor and index >= len(operation.outputs):
            raise KeyError(f"The name {name!r} refers to nothing: {operation!r} has {len(operation.outputs)} outputs.")
        return operation.outputs[index] if is_tensor else operation

    def get_tensor_by_name(self, name: str) -> Any:
        """The tensor called "node:0"."""
        return self.as_graph_element(name, allow_operation=False)

    def get_operation_by_name(self, name: str) -> Any:
        """The operation with this name."""
        return self.as_graph_element(name, allow_tensor=False)

    @property
    def is_all_imported(self) -> bool:
        mapped = (each for part in self.parts for each in part.mapped.values())
        return not self.nodes and all(isinstance(each, NamedTensor) for each in mapped)

    def as_graph_def(self) -> Any:
        """A `GraphDef` that TensorFlow can run."""
        if self.translated is not None and not self.is_all_imported:
            return self.translated()
        graph_def = graph_protos.GraphDef(node=[each.node_def for each in self._operations.values()])
        libraries = {part.imported.proto.library.SerializeToString(deterministic=True): part for part in self.parts}
        for part in libraries.values():
            graph_def.library.MergeFrom(part.imported.proto.library)
            graph_def.versions.MergeFrom(part.imported.proto.versions)
        return graph_def


class Selection:
    """What must run to give `fetches` and run `targets`, when `feeds` are given.

    A write to a variable is kept if a later node that is kept uses that variable. With `all_effects`, any effect of the
    graph's own nodes is.
    """

    def __init__(
        self,
        graph: NamedGraph,
        feeds: Sequence[Tensor],
        fetches: Sequence[Tensor],
        targets: Sequence[Operation],
        all_effects: bool = False,
    ) -> None:
        self._graph, self._feeds, self._fetches, self._targets = graph, feeds, fetches, targets
        self._fed = set(map(id, feeds))
        self._live: dict[int, Any] = {}
        self._need(fetches)
        self._steps: list[Callable[[dict[int, Tensor]], None]] = []
        # By part, the nodes that run.
        self.imported_nodes: dict[Part, list[Any]] = {}
        self.has_own_nodes = False
        items: list[tuple[int, int, Any]] = [(at, 1, node) for at, node in enumerate(graph.nodes)]
        items += [(part.position, 0, part) for part in graph.parts]
        for *_, item in sorted(items, key=lambda each: each[:2])[::-1]:
            if isinstance(item, Part):
                self._select_from(item)
            elif self._is_needed(item) or (all_effects and (item.effect > Effect.READ or item.can_fail)):
                self._select(item)
        if unfed := [each for each in graph.inputs if id(each) in self._live]:
            raise _unfed(unfed[0].name)

    def _need(self, tensors: Sequence[Tensor]) -> None:
        self._live |= {id(each): each for each in tensors if id(each) not in self._fed}

    def _is_needed(self, node: Node) -> bool:
        written = [each for each in node.written_handles() if storage_of(each) is not None]
        return any(id(each) in self._live for each in (*node.outputs, *written))

    def _select(self, node: Node) -> None:
        def run(values: dict[int, Tensor]) -> None:
            results = replay_node(node, [_value_of(each, values) for each in node.inputs])
            for output, result in zip(node.outputs, results, strict=True):
                values.setdefault(id(output), result)

        self.has_own_nodes = True
        self._need(node.inputs)
        self._steps.append(run)

    def _select_from(self, part: Part) -> None:
        wanted = [each for each in self._live.values() if isinstance(each, NamedTensor) and each.part is part]
        targets = [each._node.name for each in self._targets if each._part is part]
        fed = {each.port: each for each in self._feeds if isinstance(each, NamedTensor) and each.part is part}
        given, outputs = part.mapped | fed, [each.port for each in wanted]
        nodes = self.imported_nodes[part] = part.needed_nodes(given, outputs, targets)
        if unfed := [node for node in nodes if node.op in PLACEHOLDERS]:
            raise _unfed(f"{part.operations[unfed[0].name].name}:0")
        used = {*outputs, *(port for node in nodes for port in node.inputs)}
        self._need([tensor for port, tensor in given.items() if port in used])

        def run(values: dict[int, Tensor]) -> None:
            feeds = {name_of(port): _value_of(x, values) if port in used else None for port, x in given.items()}
            results = part.imported.run(feeds, list(map(name_of, outputs)), targets)
            values.update(zip(map(id, wanted), results, strict=True))

        self._steps.append(run)

    def __call__(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        values = dict(zip(map(id, self._feeds), inputs, strict=True))
        for step in reversed(self._steps):
            step(values)
        return [_value_of(each, values) for each in self._fetches]


def _value_of(tensor: Any, values: dict[int, Tensor]) -> Tensor:
    return values.get(id(tensor), tensor.origin)


def _unfed(name: str) -> Exception:
    return ValueError(f"What is fetched depends on the placeholder `{name}`, which is not among the feeds.")
