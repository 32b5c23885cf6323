"""The operations of a `tf.Graph`."""

from __future__ import annotations

from typing import Any

from tenfold._src.core.op import Effect
from tenfold._src.ir.graph import Node
from tenfold._src.ir.symbolic import NODE_OPERATIONS, SymbolicTensor

PLACEHOLDERS = ("Placeholder", "PlaceholderV2")


class Operation:
    """A named step of a graph, with tensors as its inputs and outputs. A session runs it only if that is needed."""

    name: str
    type: str
    graph: Any
    device: str
    inputs: tuple[Any, ...]
    outputs: list[Any]
    control_inputs: list[Operation]

    @property
    def _control_outputs(self) -> list[Operation]:
        return [each for each in self.graph.get_operations() if self in each.control_inputs]

    def check_known(self) -> None:
        """Raise an error if its type is one that tenfold lacks, as that of an imported one may be."""

    def values(self) -> tuple[Any, ...]:
        """Its outputs."""
        return tuple(self.outputs)

    def run(self, feed_dict: Any = None, session: Any = None) -> None:
        """Run it in `session`, or else in the default session."""
        self.graph.run_in(session, self, feed_dict)

    @property
    def node_def(self) -> Any:
        """A copy of its `NodeDef`."""
        from tenfold._src.v1.node_defs import node_def_of  # which loads `protobuf`

        return node_def_of(self)

    def get_attr(self, name: str) -> Any:
        """The value of an attribute. Text is bytes, and a shape, a tensor or a function is a message."""
        from tenfold._src.tf_ops.attributes import read_dtype

        attributes = self.node_def.attr
        if name not in attributes:
            raise ValueError(f"The operation `{self.name}` has no attribute `{name}`.")
        value = attributes[name]
        if (field := value.WhichOneof("value")) not in (None, "list"):
            return read_dtype(value.type) if field == "type" else getattr(value, field)
        listed = [each for _, values in value.list.ListFields() for each in values]
        return list(map(read_dtype, listed)) if value.list.type else listed

    def __repr__(self) -> str:
        return f"<tf.Operation '{self.name}' type={self.type}>"


class BuiltOperation(Operation):
    """What one call of a function such as `tf.matmul` has added. Its `nodes` run in the order that they have here.

    A placeholder or a variable has no nodes: its output is one of the graph's parameters.
    """

    def __init__(self, graph: Any, control_inputs: list[Operation]) -> None:
        self.graph, self.control_inputs = graph, control_inputs
        self.name = self.type = self.device = ""
        self.nodes: list[Node] = []
        self.outputs = []

    @property
    def inputs(self) -> tuple[SymbolicTensor, ...]:  # type: ignore[override]
        own = set(self.nodes)
        return tuple({id(x): x for node in self.nodes for x in node.inputs if x.node not in own}.values())

    @property
    def has_effects(self) -> bool:
        return any(node.effect > Effect.READ or node.can_fail for node in self.nodes)


class TracedOperation(Operation):
    """A node of a staged function, for code that follows the uses of a tensor. No session runs it."""

    def __init__(self, node: Node) -> None:
        self.name = self.type = node.op.name
        self.graph, self.device = node.inputs[0].graph, node.device.name if node.device else ""
        self.inputs, self.outputs, self.control_inputs = tuple(node.inputs), list(node.outputs), []

    @property
    def _control_outputs(self) -> list[Operation]:
        return []


NODE_OPERATIONS.append(TracedOperation)
