"""An imported `GraphDef` as part of a named graph, and the operations and tensors that users see of it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tenfold._src.core import errors
from tenfold._src.core.dtypes import DType
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ir.graph import Graph
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.tf_ops.importing.graphs import ImportedGraph
from tenfold._src.tf_ops.importing.library import missing_ops_error
from tenfold._src.tf_ops.importing.nodes import Node, Port, needed
from tenfold._src.tf_ops.importing.planning import plan_of
from tenfold._src.tf_ops.importing.running import dereferenced
from tenfold._src.v1.graph import NamedGraph
from tenfold._src.v1.operations import PLACEHOLDERS, Operation
from tenfold._src.v1.selection import NotFed


class Part:
    """Nothing of it runs until it is asked for. `mapped` has the tensors that replace some of its own."""

    def __init__(self, graph: Graph, imported: ImportedGraph, names: Mapping[str, str], mapped: dict[Port, Tensor]):
        self.graph, self.imported, self.mapped = graph, imported, mapped
        self.operations = {name: ImportedOperation(self, node, names[name]) for name, node in imported.nodes.items()}
        # What a trace that never runs has found so far.
        self._scratch, self._traced = Graph("shapes"), dict[Port, Any]()

    def dtypes_of(self, node: Node) -> list[DType]:
        library = self.imported.library
        if not library.is_known(node.op):
            return []
        return library.signature_of(node.op).output_dtypes({} if node.op in library else library.attributes_of(node))

    def shape_of(self, port: Port) -> Shape:
        try:
            with self._scratch.active():
                value = dereferenced(self._trace(port))
        except errors.OpError:
            return None
        return (value.dims if value.dtype.is_numpy_compatible else ()) if isinstance(value, Tensor) else None

    def _trace(self, port: Port) -> Any:
        library, traced = self.imported.library, self._traced
        if not traced:
            traced |= {at: self._scratch.placeholder(each.dtype, each.dims) for at, each in self.mapped.items()}
        if port not in traced:
            for node in needed(self.imported.nodes, [port[0]], traced):
                if node.op in (*PLACEHOLDERS, "PlaceholderWithDefault"):
                    given = library.attributes_of(node)
                    traced[node.name, 0] = self._scratch.placeholder(given["dtype"], given["shape"])
        if port not in traced:
            nodes = needed(self.imported.nodes, [port[0]], traced)
            plan = plan_of(library, nodes, [port], traced)
            if library.survey(nodes).missing:
                return None
            (traced[port],) = plan.run(traced)
        return traced[port]

    def select(
        self, fed: Sequence[NamedTensor], wanted: Sequence[NamedTensor], targets: Sequence[ImportedOperation]
    ) -> tuple[list[Node], list[Tensor], Callable[[Sequence[Tensor]], list[Tensor]]]:
        """The nodes that must run, the tensors that those take, and a function from their values to those wanted."""
        given = self.mapped | {each.port: each for each in fed}
        outputs, names = [name_of(each.port) for each in wanted], [each._node.name for each in targets]
        protos = self.imported.needed_nodes(list(map(name_of, given)), outputs, names)
        nodes = [self.imported.nodes[each.name] for each in protos]
        if unfed := [node for node in nodes if node.op in PLACEHOLDERS]:
            raise NotFed(self.operations[unfed[0].name].outputs[0])
        used = {*(each.port for each in wanted), *(port for node in nodes for port in node.inputs)}
        ports = [port for port in given if port in used]

        def run(values: Sequence[Tensor]) -> list[Tensor]:
            feeds = dict.fromkeys(map(name_of, given)) | dict(zip(map(name_of, ports), values, strict=True))
            return self.imported.run(feeds, outputs, names)

        return nodes, [given[port] for port in ports], run

    def may_write(self, nodes: Sequence[Node]) -> bool:
        return any(word in node.op for node in nodes for word in ("Assign", "Apply", "Scatter", "Stateful"))


def include(graph: NamedGraph, imported: ImportedGraph, scope: str, mapped: Mapping[Port, Tensor]) -> Part:
    """Add `imported` to `graph`, under the name scope `scope`."""
    graph._check_not_finalized()
    prefix = scope if not scope or scope.endswith("/") else f"{graph.unique_name(scope)}/"
    names = {name: graph.unique_name(f"{prefix}{name}/") for name in imported.nodes}
    part = Part(graph, imported, names, {at: graph.local(x) for at, x in mapped.items()})
    graph.include(part, part.operations.values())
    return part


def name_of(port: Port) -> str:
    return f"{port[0]}:{port[1]}"


class ImportedOperation(Operation):
    """A node of an imported graph."""

    def __init__(self, part: Part, node: Node, name: str) -> None:
        self.part, self._node, self.name = part, node, name
        self.type, self.graph, self.device = node.op, part.graph, str(node.proto.device)

    @functools.cached_property
    def outputs(self) -> list[NamedTensor]:  # type: ignore[override]
        return [NamedTensor(self, index, dtype) for index, dtype in enumerate(self.part.dtypes_of(self._node))]

    def check_known(self) -> None:
        if not self.part.imported.library.is_known(self.type):
            raise missing_ops_error(self.part.imported.missing_ops((), [self._node.name]), f"`{self.name}`")

    @property
    def inputs(self) -> tuple[Tensor, ...]:  # type: ignore[override]
        mapped, operations = self.part.mapped, self.part.operations
        return tuple(mapped[at] if at in mapped else operations[at[0]].outputs[at[1]] for at in self._node.inputs)

    @property
    def control_inputs(self) -> list[Operation]:  # type: ignore[override]
        return [self.part.operations[name] for name in self._node.controls]

    @property
    def node_def(self) -> Any:
        """A copy of its `NodeDef`, with the names that the graph has given."""
        return self.as_node_def(lambda tensor: tensor.name)

    def as_node_def(self, name_outside: Callable[[Any], str]) -> Any:
        operations, mapped, proto = self.part.operations, self.part.mapped, type(self._node.proto)()
        proto.CopyFrom(self._node.proto)
        inputs = [
            name_outside(mapped[at]) if at in mapped else name_of((operations[at[0]].name, at[1]))
            for at in self._node.inputs
        ]
        proto.name = self.name
        proto.input[:] = [each.removesuffix(":0") for each in inputs] + [f"^{x.name}" for x in self.control_inputs]
        prefix = self.name.removesuffix(self._node.name).encode()
        if "frame_name" in proto.attr:
            proto.attr["frame_name"].s = prefix + proto.attr["frame_name"].s
        if "_class" in proto.attr:
            places = proto.attr["_class"].list.s
            places[:] = [each.replace(b"loc:@", b"loc:@" + prefix, 1) for each in places]
        return proto


class NamedTensor(SymbolicTensor):
    """An output of an `Operation`. Its shape is inferred when that is first needed."""

    def __init__(self, op: ImportedOperation, index: int, dtype: DType) -> None:
        self.graph, self.node, self.origin, self.dtype = op.graph, None, None, dtype
        self.operation, self.value_index = op, index
        self.part, self.port = op.part, (op._node.name, index)

    @functools.cached_property
    def operand(self) -> Operand:  # type: ignore[override]
        return Operand(self.dtype, self.part.shape_of(self.port))
