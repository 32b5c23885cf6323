"""Translated graphs as `GraphDef` and `FunctionDef` messages."""

from __future__ import annotations

import collections
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from tenfold._src.core import dtypes
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.editing import nodes_behind
from tenfold._src.ir.graph import Const, Node
from tenfold._src.tf_ops import attributes
from tenfold._src.tf_ops.exporting.translating import TranslatedGraph
from tenfold._src.tf_ops.signatures import signature_of
from tenfold._src.wire import graph_protos

# The version of TensorFlow 2.22's graphs, and the oldest that it says can read them.
VERSIONS = {"producer": 2474, "min_consumer": 12}


class GradientNote(NamedTuple):
    """The custom gradient of an `IdentityN`, if it has a form: from a gradient for each output and `captured`."""

    graph: TranslatedGraph | None
    captured: Sequence[Tensor]
    # Which of the node's inputs it gives gradients for.
    present: Sequence[bool]


class RegisteredGradient(NamedTuple):
    note: GradientNote
    function: str
    # The function that has the node, and its names for the tensors that the gradient has captured.
    forward: str
    captured: list[str]


def outer_shape(tensor: Tensor) -> Shape:
    """The shape that TensorFlow gives it. A handle is a scalar there, whatever it holds."""
    return tensor.dims if tensor.dtype.is_numpy_compatible else () if tensor.dtype == dtypes.resource else None


class _Names:
    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._counts: collections.Counter[str] = collections.Counter()

    def new(self, wanted: str) -> str:
        name = stem = re.sub(r"^(?=[^A-Za-z0-9])|[^A-Za-z0-9_./-]", "x", wanted) or "x"
        while name.lower() in self._taken:
            self._counts[stem] += 1
            name = f"{stem}_{self._counts[stem]}"
        self._taken.add(name.lower())
        return name

    def release(self, names: Sequence[str]) -> None:
        self._taken.difference_update(name.lower() for name in names)
        self._counts.clear()


class GraphDefWriter:
    """Fills `graph_def`. Each function goes into its library once, when a node or a caller first names it."""

    def __init__(self, graph_def: Any = None) -> None:
        self.graph_def = graph_protos.GraphDef() if graph_def is None else graph_def
        self.graph_def.versions.MergeFrom(graph_protos.VersionDef(**VERSIONS))
        self.gradients: list[RegisteredGradient] = []
        self._functions: dict[TranslatedGraph, str] = {}

    def function(self, graph: TranslatedGraph, argument_names: Sequence[str] = ()) -> str:
        """The name of the function, which takes all the graph's parameters."""
        if graph not in self._functions:
            name = self._functions[graph] = (
                f"__inference_{re.sub(r'[^A-Za-z0-9_]', '_', graph.name)}_{len(self._functions)}"
            )
            _Function(self, name).write(graph, argument_names)
        return self._functions[graph]

    def nodes(self, graph: TranslatedGraph, input_names: Sequence[str], in_order: bool = True) -> TopLevel:
        """Write `graph` itself, with a placeholder for each parameter.

        With `in_order`, each output waits for every effect. Otherwise a session runs only what it is asked for.
        """
        written = TopLevel(self, self.graph_def.node)
        written.write(graph, input_names, in_order)
        return written


class Nodes:
    """The nodes of one graph or function."""

    def __init__(self, writer: GraphDefWriter, node_defs: Any) -> None:
        self._writer, self._node_defs, self._names = writer, node_defs, _Names()
        # By a tensor's identity: how an input refers to it, and its name as "node:index".
        self._references: dict[int, str] = {}
        self._tensor_names: dict[int, str] = {}
        # The last node that wrote any state, and the stateful nodes since.
        self._last_write: list[str] = []
        self._reads: list[str] = []

    def name_of(self, tensor: Tensor) -> str:
        return self._tensor_names[id(tensor)]

    def _reference(self, node: str, output: str, within: int, overall: int) -> str:
        return f"{node}:{overall}" if overall else node

    def _gradient_type(self, note: GradientNote) -> str:
        return "CustomGradient-unsaved"

    def _add(self, name: str, op: str, inputs: Sequence[str], values: Any, outputs: Sequence[Tensor]) -> Any:
        signature = signature_of(op)
        node_def = self._node_defs.add(name=self._names.new(name), op=op, input=inputs)
        for key, value in dict(values).items():
            kind = signature.attributes[key]
            # An older TensorFlow can read a node whose newer attributes all have their defaults, if those are left out.
            if kind == "type" or key not in signature.defaults or kind == "tensor" or value != signature.defaults[key]:
                _set(node_def, key, attributes.written(kind, value, self._writer.function))
        if any(outer_shape(each) is not None for each in outputs):
            _set(node_def, "_output_shapes", _shapes(outputs))
        return node_def

    def _write_nodes(self, graph: TranslatedGraph, in_order: bool) -> None:
        for node in _live_nodes(graph):
            if node.op is Const:
                op, values, notes = "Const", {"dtype": node.outputs[0].dtype, "value": node.attrs["value"]}, {}
            else:
                op, values, notes = node.attrs["of"], dict(node.attrs["values"]), dict(node.attrs["notes"])
            inputs = [self._references[id(each)] for each in node.inputs]
            node_def = self._add(notes.pop("name", op), op, inputs, values, node.outputs)
            if op == "VarHandleOp" and isinstance(self, TopLevel):
                # TFLite's converter looks for a variable's node under its shared name.
                _set(node_def, "shared_name", {"s": node_def.name.encode()})
            for key, value in notes.items():
                text = self._gradient_type(value) if isinstance(value, GradientNote) else None
                _set(node_def, key, {"b": value} if text is None else {"s": text.encode()})
            if in_order and node in graph.stateful:
                self._order(node_def, graph.stateful[node])
            self._name_outputs(node, node_def.name, op, values)

    def _name_outputs(self, node: Node, name: str, op: str, values: dict[str, Any]) -> None:
        signature = signature_of(op)
        places = [(each.name, i) for each in signature.outputs for i in range(len(signature.dtypes_of(each, values)))]
        for position, (tensor, place) in enumerate(zip(node.outputs, places, strict=True)):
            self._references[id(tensor)] = self._reference(name, *place, position)
            self._tensor_names[id(tensor)] = f"{name}:{position}"

    def _order(self, node_def: Any, writes: bool) -> None:
        """Only control edges keep program order. Reads need none among themselves, so inference has none at all."""
        node_def.input.extend(f"^{name}" for name in (self._pending() if writes else self._last_write))
        if writes:
            self._last_write, self._reads = [node_def.name], []
        else:
            self._reads.append(node_def.name)

    def _pending(self) -> list[str]:
        """The stateful nodes that no other waits for."""
        return self._reads or self._last_write

    def _identity(self, tensor: Tensor, after: Sequence[str] = ()) -> str:
        inputs = [self._references[id(tensor)], *(f"^{name}" for name in after)]
        name: str = self._add("Identity", "Identity", inputs, {"T": tensor.dtype}, [tensor]).name
        return name


class TopLevel(Nodes):
    """`outputs` has the names of the graph's outputs, if it was written in order."""

    outputs: list[str]

    def write(self, graph: TranslatedGraph, input_names: Sequence[str], in_order: bool) -> None:
        for tensor, name in zip(graph.parameters, input_names, strict=True):
            values = {"dtype": tensor.dtype, "shape": outer_shape(tensor)}
            name = self._references[id(tensor)] = self._add(name, "Placeholder", [], values, [tensor]).name
            self._tensor_names[id(tensor)] = f"{name}:0"
        # Programs look for the outputs under these names.
        reserved = [self._names.new("Identity") for _ in graph.outputs] if in_order else []
        self._write_nodes(graph, in_order)
        self._names.release(reserved)
        if in_order:
            # A frozen graph has no reads left to wait for.
            reads = {each.name for each in self._node_defs if each.op == "ReadVariableOp"}
            effects = [name for name in self._pending() if name not in reads] or self._last_write
            self.outputs = [f"{self._identity(each, effects)}:0" for each in graph.outputs]


class _Function(Nodes):
    def __init__(self, writer: GraphDefWriter, name: str) -> None:
        self._function = writer.graph_def.library.function.add(signature={"name": name})
        super().__init__(writer, self._function.node_def)

    def _reference(self, node: str, output: str, within: int, overall: int) -> str:
        return f"{node}:{output}:{within}"

    def _gradient_type(self, note: GradientNote) -> str:
        if note.graph is None:
            return super()._gradient_type(note)
        writer, function = self._writer, self._writer.function(note.graph)
        captured = [self.name_of(each) for each in note.captured]
        writer.gradients.append(RegisteredGradient(note, function, self._function.signature.name, captured))
        op_type = f"CustomGradient-{len(writer.gradients)}"
        writer.graph_def.library.registered_gradients.add(gradient_func=function, registered_op_type=op_type)
        return op_type

    def write(self, graph: TranslatedGraph, argument_names: Sequence[str]) -> None:
        function, signature = self._function, self._function.signature
        for position, tensor in enumerate(graph.parameters):
            name = self._references[id(tensor)] = self._names.new(f"argument_{position}")
            self._tensor_names[id(tensor)] = f"{name}:0"
            _declare(signature.input_arg, name, tensor)
            # While TensorFlow imports a function, some ops take a handle's own shape for its variable's.
            if not tensor.dtype.element:
                _set(function.arg_attr[position], "_output_shapes", _shapes([tensor]))
            if position < len(argument_names):
                _set(function.arg_attr[position], "_user_specified_name", {"s": argument_names[position].encode()})
        _set(function, "_input_shapes", _shapes(graph.parameters))
        self._write_nodes(graph, in_order=True)
        for position, tensor in enumerate(graph.outputs):
            _declare(signature.output_arg, name := f"result_{position}", tensor)
            # This is how TensorFlow recognises what a loop only passes on.
            is_invariant = graph.is_loop_body and tensor is graph.parameters[position]
            function.ret[name] = self._references[id(tensor)] if is_invariant else f"{self._identity(tensor)}:output:0"
        signature.is_stateful = bool(graph.stateful)
        signature.control_output.extend(self._pending())
        function.control_ret.update({name: name for name in self._pending()})


def used_inputs(graph: TranslatedGraph) -> set[int]:
    """The identities of the tensors that would be written."""
    return set(map(id, [*graph.outputs, *(each for node in _live_nodes(graph) for each in _inputs_and_captures(node))]))


def _live_nodes(graph: TranslatedGraph) -> list[Node]:
    return nodes_behind(graph, graph.outputs, must_run=graph.stateful.__contains__, uses=_inputs_and_captures)


def _inputs_and_captures(node: Node) -> list[Tensor]:
    notes = [each for each in node.attrs.get("notes", {}).values() if isinstance(each, GradientNote)]
    return [*node.inputs, *(tensor for note in notes for tensor in note.captured)]


def _set(holder: Any, name: str, fields: dict[str, Any]) -> None:
    holder.attr[name].CopyFrom(graph_protos.AttrValue(**fields))


def _shapes(tensors: Sequence[Tensor]) -> dict[str, Any]:
    return {"list": {"shape": [attributes.shape_proto(outer_shape(each)) for each in tensors]}}


def _declare(arguments: Any, name: str, tensor: Tensor) -> None:
    argument = arguments.add(name=name, type=tensor.dtype.as_datatype_enum)
    if element := tensor.dtype.element:
        argument.handle_data.add(dtype=element.as_datatype_enum, shape=attributes.shape_proto(tensor.dims))
