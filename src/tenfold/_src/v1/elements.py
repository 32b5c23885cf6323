"""An imported `GraphDef` as part of a named graph, and the operations and tensors that users see of it."""

from __future__ import annotations

import functools
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from tenfold._src.core import errors
from tenfold._src.core.dtypes import DType
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ir.graph import Graph
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.tf_ops import attributes
from tenfold._src.tf_ops.importing.graphs import ImportedGraph
from tenfold._src.tf_ops.importing.nodes import Node, Port, needed
from tenfold._src.tf_ops.importing.planning import plan_of
from tenfold._src.tf_ops.importing.running import dereferenced

PLACEHOLDERS = ("Placeholder", "PlaceholderV2")


class Part:
    """Nothing of it runs until it is asked for. `mapped` has the tensors that replace some of its own."""

    def __init__(self, graph: Graph, imported: ImportedGraph, names: Mapping[str, str], mapped: dict[Port, Tensor]):
        self.graph, self.imported, self.mapped = graph, imported, mapped
        self.operations = {name: Operation(self, node, names[name]) for name, node in imported.nodes.items()}
        # How many of the graph's own nodes come before it.
        self.position = len(graph.nodes)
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

    def needed_nodes(self, given: Collection[Port], outputs: Sequence[Port], targets: Sequence[str]) -> list[Node]:
        names = [
            each.name
            for each in self.imported.needed_nodes(list(map(name_of, given)), list(map(name_of, outputs)), targets)
        ]
        return [self.imported.nodes[name] for name in names]


def name_of(port: Port) -> str:
    return f"{port[0]}:{port[1]}"


class Operation:
    """A node of an imported graph."""

    def __init__(self, part: Part, node: Node, name: str) -> None:
        self._part, self._node, self.name = part, node, name

    @property
    def type(self) -> str:
        return self._node.op

    @property
    def graph(self) -> Graph:
        return self._part.graph

    @property
    def device(self) -> str:
        return str(self._node.proto.device)

    @functools.cached_property
    def outputs(self) -> list[NamedTensor]:
        return [NamedTensor(self, index, dtype) for index, dtype in enumerate(self._part.dtypes_of(self._node))]

    def values(self) -> tuple[NamedTensor, ...]:
        """Its outputs."""
        return tuple(self.outputs)

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        mapped, operations = self._part.mapped, self._part.operations
        return tuple(mapped[at] if at in mapped else operations[at[0]].outputs[at[1]] for at in self._node.inputs)

    @property
    def control_inputs(self) -> list[Operation]:
        return [self._part.operations[name] for name in self._node.controls]

    @property
    def node_def(self) -> Any:
        """A copy of its `NodeDef`, with the names that the graph has given."""
        operations, proto = self._part.operations, type(self._node.proto)()
        mapped: dict[Port, Any] = self._part.mapped
        proto.CopyFrom(self._node.proto)
        inputs = [
            mapped[at].name if at in mapped else name_of((operations[at[0]].name, at[1])) for at in self._node.inputs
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

    def get_attr(self, name: str) -> Any:
        """The value of an attribute. Text is bytes, and a shape, a tensor or a function is a message."""
        if name not in self._node.proto.attr:
            raise ValueError(f"The operation `{self.name}` has no attribute `{name}`.")
        value = self._node.proto.attr[name]
        if (field := value.WhichOneof("value")) not in (None, "list"):
            return attributes.read_dtype(value.type) if field == "type" else getattr(value, field)
        listed = [each for _, values in value.list.ListFields() for each in values]
        return list(map(attributes.read_dtype, listed)) if value.list.type else listed

    def __repr__(self) -> str:
        return f"<tf.Operation '{self.name}' type={self.type}>"


class NamedTensor(SymbolicTensor):
    """An output of an `Operation`. Its shape is inferred when that is first needed."""

    op: Any = None
    value_index = 0

    def __init__(self, op: Operation, index: int, dtype: DType) -> None:
        self.graph, self.node, self.origin, self.dtype = op.graph, None, None, dtype
        self.op, self.value_index = op, index
        self.part, self.port = op._part, (op._node.name, index)

    @functools.cached_property
    def operand(self) -> Operand:  # type: ignore[override]
        return Operand(self.dtype, self.part.shape_of(self.port))

    @property
    def name(self) -> str:
        return f"{self.op.name}:{self.value_index}"

    def consumers(self) -> list[Operation]:
        """The imported operations that take it."""
        return [each for each in self.part.operations.values() if self.port in each._node.inputs]
