"""A `tf.Graph` as a `GraphDef`. An operation's last node has its name, and its other nodes have that as their scope."""

from __future__ import annotations

import collections
from collections.abc import Sequence
from typing import Any

from tenfold._src.core import dtypes
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ir.editing import extract
from tenfold._src.ir.graph import Node
from tenfold._src.tf_ops.exporting import tables
from tenfold._src.tf_ops.exporting.rules.control import stack_of
from tenfold._src.tf_ops.exporting.rules.datasets import output_of
from tenfold._src.tf_ops.exporting.table import NoForm, raw
from tenfold._src.tf_ops.exporting.translating import TranslatedGraph, translate
from tenfold._src.tf_ops.exporting.writing import GraphDefWriter, Nodes, outer_shape
from tenfold._src.v1 import references
from tenfold._src.v1.checkpoint_access import CheckpointAccess, Key
from tenfold._src.v1.draws import GraphStream
from tenfold._src.v1.graph import NamedGraph
from tenfold._src.v1.importing import own_copy
from tenfold._src.v1.operations import BuiltOperation


def graph_def_of(graph: NamedGraph) -> Any:
    if "graph_def" in graph.kept:
        return graph.kept["graph_def"]
    if graph.kept.get("written", [None])[0] != graph.version:
        graph.kept["written"] = graph.version, _Writer(graph).write()
    return own_copy(graph.kept["written"][1])


def _checkpoint_access(prefix: Tensor, *tensors: Tensor, keys: Sequence[Key], types: Any) -> Any:
    names, slices = map(list, zip(*keys, strict=True))
    if types:
        return raw.RestoreV2(prefix, names, slices, dtypes=types)
    return raw.SaveV2(prefix, names, slices, list(tensors))


def _seeded_stream(extent: Tensor, *, seeds: tuple[int, int], **attrs: Any) -> Tensor:
    low, high = (dtypes.int64.numpy.type(each) for each in (0, dtypes.int64.max))
    return raw.RandomUniformInt([3], low, high, seed=seeds[0], seed2=seeds[1], Tout=dtypes.int64)


def _inputs_of(operation: Any) -> Sequence[Any]:
    return (
        operation.control_inputs[0].outputs
        if operation.type == "LookupTableImportV2" and not operation.nodes
        else operation.inputs
    )


def _resource_ops(operation: Any, inputs: Sequence[Tensor]) -> list[Tensor]:
    """For an operation that has no nodes. It may stand for a table or an iterator, or fill a table."""
    if operation.type == "IteratorV2":
        return [raw.IteratorV2(shared_name=operation.name, container="", **output_of(operation.element))]
    if operation.type == "HashTableV2":
        return [tables.described(operation.outputs[0].origin).create(operation.name)]
    if inputs:
        tables.described(_inputs_of(operation)[0].origin).fill(inputs[0])
    return []


class _Names:
    """`next` is the name for the next node, if that is the one which stands for its operation."""

    def __init__(self, graph: NamedGraph) -> None:
        self._taken = {each.name for each in graph.get_operations()}
        self._counts: collections.Counter[str] = collections.Counter()
        self.scope, self.next = "", ""

    def new(self, wanted: str) -> str:
        if self.next:
            name, self.next = self.next, ""
            return name
        name = stem = f"{self.scope}/{wanted}"
        while name in self._taken:
            self._counts[stem] += 1
            name = f"{stem}_{self._counts[stem]}"
        self._taken.add(name)
        return name


class _Writer(Nodes):
    _names: Any

    def __init__(self, graph: NamedGraph) -> None:
        writer = GraphDefWriter()
        super().__init__(writer, writer.graph_def.node)
        self._graph, self._names = graph, _Names(graph)
        self._variables = graph.variables
        self._last: Node | None = None
        # By the identity of a tensor of the graph: what is known of its translation, if that is of another dtype.
        self._operands: dict[int, Operand] = {}
        # The loops' residuals that are written as lists, since their rows may differ in shape.
        self._listed: set[int] = set()
        # The references are kept by identity, so the translated tensors must stay alive.
        self._translations: list[Any] = []
        steps = [each for each in graph.steps if isinstance(each, BuiltOperation)]
        self._shared = {id(tensor) for each in steps for tensor in each.inputs}
        self._shared |= {id(x) for each in graph.steps for x in getattr(each, "mapped", {}).values()}

    def write(self) -> Any:
        graph_def, libraries = self._writer.graph_def, {}
        for variable in self._variables.values():
            self._references[id(self._graph.local(variable.handle))] = variable.op.name
        for step in self._graph.steps:
            if not isinstance(step, BuiltOperation):
                graph_def.node.extend(each.as_node_def(self._input) for each in step.operations.values())
                libraries[step.imported.proto.library.SerializeToString(deterministic=True)] = step.imported.proto
            elif step.name:
                self._write(step)
        for proto in libraries.values():
            graph_def.library.MergeFrom(proto.library)
        references.use_references(
            graph_def, {each.op.name for each in self._variables.values() if not each.is_resource}
        )
        return graph_def

    def _input(self, tensor: Any) -> str:
        if id(tensor) not in self._references:
            if tensor.operation is not None:
                return tensor.name.removesuffix(":0")
            self._references[id(tensor)] = self._write_captured(tensor.origin).name
        return self._references[id(tensor)]

    def _write_captured(self, tensor: Tensor) -> Any:
        if tensor.dtype.is_numpy_compatible:
            return self._add("Const", "Const", [], {"dtype": tensor.dtype, "value": tensor}, [tensor])
        return self._add("resource", "Placeholder", [], {"dtype": dtypes.resource, "shape": ()}, [])

    def _write(self, operation: BuiltOperation) -> None:
        self._names.scope = operation.name
        outputs, variable = operation.outputs, self._variables.get(operation)
        start = len(self._node_defs)
        if variable is not None:
            values = {"dtype": variable.dtype, "shape": variable._storage.shape, "shared_name": operation.name}
            self.named(operation.name, "VarHandleOp", [], values, [])
            if not variable.is_resource and id(outputs[0]) in self._shared:
                read = self._add("value", "ReadVariableOp", [operation.name], {"dtype": variable.dtype}, outputs)
                self._references[id(outputs[0])] = read.name
        elif operation.type in ("Placeholder", "PlaceholderWithDefault"):
            values = {"dtype": outputs[0].dtype, "shape": outer_shape(outputs[0])}
            self.named(operation.name, operation.type, list(map(self._input, operation.inputs)), values, outputs)
        else:
            start = self._write_call(operation)
        for node_def in self._node_defs[start:]:
            node_def.input.extend(f"^{each.name}" for each in operation.control_inputs)

    def named(self, name: str, op: str, inputs: Sequence[str], values: Any, outputs: Sequence[Tensor]) -> Any:
        self._names.next = name
        return self._add(op, op, inputs, values, outputs)

    def _add(self, name: str, op: str, inputs: Sequence[str], values: Any, outputs: Sequence[Tensor]) -> Any:
        if self._last is not None and outputs is self._last.outputs:
            self._names.next = self._names.scope
        return super()._add(name, op, inputs, values, outputs)

    def _write_call(self, operation: BuiltOperation) -> int:
        """Gives the position of its first node."""
        count, inputs = len(operation.outputs), _inputs_of(operation)
        inner = [x for node in operation.nodes for x in node.outputs if id(x) in self._shared and x.operation is None]
        outputs, graph = [*operation.outputs, *inner], TranslatedGraph(operation.name)
        graph.more_rules = {GraphStream: _seeded_stream, CheckpointAccess: _checkpoint_access}
        try:
            self._translate(graph, operation, outputs)
        except NoForm:
            return self._write_unsaved(operation, outputs)
        for position, tensor in enumerate(inner, count):
            if (rows := graph.lists.get(id(graph.outputs[position]))) is not None:
                graph.outputs[position] = graph.local(rows)
                self._listed.add(id(tensor))
        self._references.update(zip(map(id, graph.inputs), list(map(self._input, inputs)), strict=True))
        self._names.scope, start = operation.name, len(self._node_defs)
        results = graph.outputs[:count]
        last = results[0].node if results else next(reversed(graph.stateful), None)
        is_whole = last is not None and list(map(id, last.outputs[:count])) == list(map(id, results))
        self._last = last if is_whole and list(graph.stateful) in ([], [last]) else None
        # The first of several writes waits for all the inputs, so that no gradient sees a variable half updated.
        awaited = [each.op.name for each in inputs if each.operation is not None and each.node is not None]
        self._last_write, self._reads = [], list(dict.fromkeys(awaited)) if len(graph.stateful) > 2 else []
        self._write_nodes(graph, in_order=True)
        if self._last is None:
            self._write_results(operation.name, results)
        for tensor, translated in zip(outputs, graph.outputs, strict=True):
            if tensor.operation is None:
                self._references[id(tensor)] = self._references[id(translated)]
            if translated.dtype is not tensor.dtype:
                self._operands[id(tensor)] = translated.operand
        return start

    def _translate(self, graph: TranslatedGraph, operation: BuiltOperation, outputs: Sequence[Tensor]) -> None:
        self._translations.append(graph)
        with graph.active():
            inputs = []
            for tensor in _inputs_of(operation):
                operand = self._operands.get(id(tensor), tensor.operand)
                is_table = tensor.origin is not None and tensor.dtype is dtypes.variant
                given = graph.placeholder(dtypes.resource if is_table else operand.dtype, operand.shape)
                if not is_table:
                    given.operand = operand
                if id(tensor) in self._listed:
                    row = Operand(tensor.dtype, tensor.dims and tensor.dims[1:])
                    given = stack_of(given, row, raw.TensorListLength(given))
                inputs.append(given)
            if operation.nodes:
                source = extract(operation.name, operation.inputs, operation.nodes, outputs)
                graph.set_outputs(translate(source, inputs))
            else:
                graph.set_outputs(_resource_ops(operation, inputs))

    def _write_results(self, name: str, results: Sequence[Tensor]) -> None:
        inputs = [*(self._references[id(each)] for each in results), *(f"^{each}" for each in self._pending())]
        types = tuple(each.dtype for each in results)
        if len(types) == 1:
            self.named(name, "Identity", inputs, {"T": types[0]}, results)
        else:
            self.named(name, "IdentityN" if types else "NoOp", inputs, {"T": types} if types else {}, results)

    def _write_unsaved(self, operation: BuiltOperation, outputs: Sequence[Any]) -> int:
        """As in TensorFlow, the graph can be loaded without the Python that it calls, and its other parts run."""
        inputs = [each for each in operation.inputs if each.dtype.is_numpy_compatible]
        names, start = list(map(self._input, inputs)), len(self._node_defs)
        types = tuple(dtypes.resource if each.dtype.element else each.dtype for each in outputs)
        values = {"token": f"unsaved {operation.type}", "Tin": tuple(each.dtype for each in inputs), "Tout": types}
        self.named(operation.name, "PyFunc", names, values, outputs)
        self._references |= {id(each): f"{operation.name}:{index}" for index, each in enumerate(outputs)}
        return start
