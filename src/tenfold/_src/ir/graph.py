"""A graph is a list of nodes in program order. Control flow is a node whose attributes hold further graphs."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import Any

from tenfold._src.core import errors
from tenfold._src.core.backend import HostArray
from tenfold._src.core.buffers import is_resident
from tenfold._src.core.context import Recorder, context, graph_scope
from tenfold._src.core.dtypes import DType
from tenfold._src.core.op import Effect, Op
from tenfold._src.core.placement import Device
from tenfold._src.core.shapes import Shape
from tenfold._src.core.source import SourceLine, user_line
from tenfold._src.core.tensor import EagerTensor, Operand, Tensor
from tenfold._src.ir.inference import infer, is_small
from tenfold._src.ir.symbolic import SymbolicTensor

# The function that writes a graph in TensorFlow's ops, which a higher layer provides.
GRAPH_DEF_WRITERS: list[Callable[[Graph], Any]] = []


class Const(Op, name="Const"):
    """A value that is part of the graph. Its attribute is an eager tensor."""

    @staticmethod
    def kernel(xp: ModuleType, *, value: EagerTensor) -> HostArray:
        return value.array

    @staticmethod
    def dtype(*, value: EagerTensor) -> DType:
        return value.dtype

    @staticmethod
    def shape(*, value: EagerTensor) -> Shape:
        return value.dims


class Node:
    """One application of an op, with the user's line that caused it."""

    __slots__ = ("attrs", "device", "inputs", "is_safe", "op", "outputs", "source")

    def __init__(
        self,
        op: type[Op],
        inputs: list[SymbolicTensor],
        attrs: dict[str, Any],
        source: SourceLine | None,
        device: Device | None = None,
    ) -> None:
        self.op = op
        self.inputs = inputs
        self.attrs = attrs
        self.source = source
        self.device = device
        self.outputs: list[SymbolicTensor] = []
        # Whether the runtime has shown that the op's checks always hold here.
        self.is_safe = False

    @property
    def subgraphs(self) -> Sequence[Graph]:
        """The graphs that this node runs. The parameters of each correspond, from the end, to the node's inputs."""
        return self.attrs.get("graphs", ())

    def walk(self) -> Iterator[Node]:
        """This node and all that are nested in it."""
        yield self
        for graph in self.subgraphs:
            yield from graph.walk()

    @property
    def effect(self) -> Effect:
        return max(node.op.effect for node in self.walk())

    @property
    def can_fail(self) -> bool:
        return any(
            node.op.checks
            and not node.is_safe
            and node.op.can_fail(*[tensor.operand for tensor in node.inputs], **node.attrs)
            for node in self.walk()
        )

    def written_handles(self) -> list[SymbolicTensor]:
        """The inputs that are handles of variables which this node may write."""
        if self.op.effect is Effect.WRITE:
            return self.inputs[:1]
        written = {id(handle) for graph in self.subgraphs for node in graph.nodes for handle in node.written_handles()}
        return [
            outer
            for graph in self.subgraphs
            for outer, inner in zip(reversed(self.inputs), reversed(graph.parameters), strict=False)
            if id(inner) in written
        ]


class Graph:
    """Nodes in program order, with the inputs that they start from and the outputs that they give.

    A tensor from outside (an eager one, or one of an enclosing graph) is captured on first use: it gets a
    placeholder here, and whoever runs the graph passes it after the explicit inputs. Captures are strong
    references, so a graph keeps alive the variables that it uses.
    """

    # For that of a concrete function: the names of its first parameters, the values of the others, and its results.
    interface: tuple[Sequence[str], Sequence[Tensor], Sequence[Tensor]] | None = None

    # Libraries refuse tensors from TensorFlow's branches and loops. Here those can be carried out.
    is_control_flow_graph = False

    def __init__(self, name: str, parent: Graph | None = None) -> None:
        self.name = name
        self.parent = parent
        self.nodes: list[Node] = []
        self.inputs: list[SymbolicTensor] = []
        self.outputs: list[SymbolicTensor] = []
        self._captures: dict[int, SymbolicTensor] = {}
        # While nodes are copied from another graph, they keep the line that they had there.
        self.source: SourceLine | None = parent.source if parent else None
        # A device scope around the traced call applies to that call only, so the nodes do not record it.
        self._outer_device: Device | None = parent._outer_device if parent else context.device
        # By identity, tensors of which more has become known: each with the one that later nodes take in its place.
        self.refined: dict[int, tuple[Tensor, Tensor]] = dict(parent.refined) if parent else {}
        # The storage of the variables made during this trace, nested graphs included.
        self.created: list[Any] = parent.created if parent else []
        # Such a graph is traced only for shapes and never runs, so it may use the tensors of another of its kind.
        self.is_scratch: bool = parent.is_scratch if parent else False
        # What stands for each graph of this trace in libraries. See `staging.function_graphs`.
        self.views: dict[Graph, Any] = parent.views if parent else {}
        # The `tf.Graph` that it is, or is nested in. See `v1.graph`.
        self.named: Any = parent.named if parent else None

    @property
    def captured(self) -> list[Tensor]:
        """The outside tensors that this graph uses."""
        return [placeholder.origin for placeholder in self._captures.values()]

    @property
    def parameters(self) -> list[SymbolicTensor]:
        """The explicit inputs, and then a placeholder for each captured tensor."""
        return [*self.inputs, *self._captures.values()]

    def walk(self) -> Iterator[Node]:
        """Every node, nested ones included."""
        for node in self.nodes:
            yield from node.walk()

    def active(self, recorders: tuple[Recorder, ...] = ()) -> contextlib.AbstractContextManager[None]:
        """A scope in which ops become nodes of this graph. Tapes that were open outside do not see them."""
        return graph_scope(self, recorders)

    def placeholder(self, dtype: DType, shape: Shape) -> SymbolicTensor:
        """Add an explicit input."""
        self.inputs.append(SymbolicTensor(self, None, Operand(dtype, shape)))
        return self.inputs[-1]

    def set_outputs(self, tensors: Sequence[Tensor]) -> None:
        self.outputs = [self.local(tensor) for tensor in tensors]

    def local(self, tensor: Tensor) -> SymbolicTensor:
        """`tensor` itself if it belongs to this graph, and otherwise the placeholder that captures it."""
        if isinstance(tensor, SymbolicTensor) and tensor.graph is self:
            return tensor
        placeholder = self._captures.get(id(tensor))
        if placeholder is None:
            if isinstance(tensor, SymbolicTensor) and not self._may_capture_from(tensor.graph):
                tensor.become(tensor.array)
            placeholder = self._captures[id(tensor)] = SymbolicTensor(self, None, _as_captured(tensor), origin=tensor)
        return placeholder

    def _may_capture_from(self, other: Graph) -> bool:
        return self.is_within(other) or (self.is_scratch and other.is_scratch)

    def capture_in_order(self, tensors: Sequence[Tensor]) -> None:
        """Make `tensors`, which include all that is captured so far, the captures."""
        self._captures = {id(tensor): self.local(tensor) for tensor in tensors}

    def absorb(self, inner: Graph) -> None:
        """Append the nodes of a graph that is nested in this one and has no inputs. Its tensors become this one's."""
        for node in inner.nodes:
            node.inputs = [tensor if tensor.node else self.local(tensor.origin) for tensor in node.inputs]
            for output in node.outputs:
                output.graph = self
            for graph in node.subgraphs:
                graph.parent = self
        self.nodes += inner.nodes

    def clear(self) -> None:
        self.views.clear()  # Libraries' caches then drop the tensors that they keep for them.
        self.nodes, self.inputs, self.outputs, self._captures, self.refined = [], [], [], {}, {}

    def is_within(self, other: Graph) -> bool:
        graph: Graph | None = self
        while graph is not None and graph is not other:
            graph = graph.parent
        return graph is other

    def add(self, op: type[Op], inputs: Sequence[Tensor], attrs: dict[str, Any]) -> list[Tensor]:
        """Append a node, and give its own list of outputs, not a copy. Use `apply`, which also records on tapes."""
        device = None if context.device is self._outer_device else context.device
        if self.refined:
            inputs = [self.refined.get(id(tensor), (None, tensor))[1] for tensor in inputs]
        node = Node(op, [self.local(tensor) for tensor in inputs], attrs, self.source or user_line(), device)
        try:
            results = infer(op, [tensor.operand for tensor in node.inputs], attrs)
        except errors.OpError as error:
            errors.locate(error, node.source)
            raise
        node.outputs += [SymbolicTensor(self, node, operand) for operand in results]
        self.nodes.append(node)
        return node.outputs  # type: ignore[return-value]

    def constant(self, tensor: EagerTensor) -> Tensor:
        node = Node(Const, [], {"value": tensor}, self.source)
        node.outputs.append(SymbolicTensor(self, node, tensor.operand))
        self.nodes.append(node)
        return node.outputs[0]

    def as_default(self) -> contextlib.AbstractContextManager[Any]:
        """What a library enters to add an op beside one of this graph's tensors. A nested graph stays current."""
        graph = current_graph()
        return contextlib.nullcontext() if graph is not None and graph.is_within(self) else self.active()

    def unique_name(self, name: str, mark_as_used: bool = True) -> str:
        """Nodes have no names here, so none is taken."""
        return name

    def _create_op_from_tf_operation(self, operation: Any) -> Any:
        """TensorFlow wraps a native operation with this."""
        return operation

    def as_graph_def(self) -> Any:
        """A `GraphDef` that TensorFlow can run. Its inputs are placeholders, and its outputs are `Identity` nodes."""
        return GRAPH_DEF_WRITERS[0](self)

    def __repr__(self) -> str:
        return f"<Graph {self.name} with {len(self.nodes)} nodes>"


def _as_captured(tensor: Tensor) -> Operand:
    if isinstance(tensor, EagerTensor):
        without_value = Operand(tensor.dtype, tensor.dims)
        # No shape depends on these values, and graphs that differ only in them can then share a program.
        if tensor.dtype.is_differentiable or (is_resident(tensor.buffer) and not is_small(without_value)):
            return without_value
    return tensor.operand


def current_graph() -> Graph | None:
    """The graph being traced in this thread."""
    return context.graph  # type: ignore[return-value]


def current_named_graph() -> Any:
    """The `tf.Graph` that is being built in this thread, also from inside one of its branches or loops, or `None`."""
    graph = current_graph()
    return None if graph is None else graph.named
