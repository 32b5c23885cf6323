"""From a function to the `ModelProto` that holds it."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Sequence
from typing import Any

import onnx
from onnx import helper, numpy_helper

from tenfold._src.core.context import graph_scope
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.export.onnx.filling import mark_filled_buffers
from tenfold._src.export.onnx.graphs import OPSET, OPSETS, domain_of, element_type, graph_of
from tenfold._src.ir.editing import contents_key, nodes_behind
from tenfold._src.ir.graph import Const, Graph, Node
from tenfold._src.ir.inference import is_small
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.tf_ops.exporting.table import NoForm
from tenfold._src.tf_ops.exporting.translating import translate
from tenfold._version import __version__

# A protocol buffer holds less than 2 GiB, and the nodes need some room too.
_MOST_BYTES = 2**31 - 2**24


def model_of(
    frozen: Graph, constants: Sequence[Tensor], inputs: Sequence[str], outputs: Sequence[str], opset: int | None
) -> onnx.ModelProto:
    """`frozen` takes the inputs with these names, and then `constants`. What has no form raises `ValueError`."""
    names = _distinct([*inputs, *outputs])
    inputs, outputs, writer = names[: len(inputs)], names[len(inputs) :], _Writer(set(names))
    mark_filled_buffers(frozen)
    try:
        with graph_scope(None):
            graph = graph_of(
                frozen.name,
                lambda *arguments: translate(frozen, [*arguments, *constants]),
                [Operand(each.dtype, each.dims) for each in frozen.inputs[: len(inputs)]],
            )
        proto = writer.graph(graph, inputs, outputs)
    except NoForm as error:
        cause = " ".join(filter(None, [error.op or "The function", str(error), "has no form in ONNX."]))
        advice = "Write this step with other ops, or do it before or after the model."
        raise ValueError("\n\n".join([cause, *([str(error.source)] if error.source else []), advice])) from None
    if sum(value.array.nbytes for _, value in writer.constants.values()) > _MOST_BYTES:
        raise ValueError("The model's weights do not fit in an ONNX file, which holds 2 GiB.")
    for name, value in writer.constants.values():
        proto.initializer.append(numpy_helper.from_array(value.array, name))
    for each in proto.input:
        for axis, size in enumerate(each.type.tensor_type.shape.dim):
            if not size.HasField("dim_value"):
                size.dim_param = f"{each.name}_size_{axis}"
    versions = [helper.make_opsetid(domain, OPSETS[domain]) for domain in sorted(writer.domains)]
    model = helper.make_model_gen_version(
        proto, opset_imports=versions, producer_name="tenfold", producer_version=__version__
    )
    if opset in (None, OPSET):
        return model
    try:
        model = onnx.version_converter.convert_version(model, opset)
    except RuntimeError as error:
        raise ValueError(f"The model is written in opset {OPSET}, and ONNX cannot convert it to {opset}.") from error
    model.ir_version = helper.find_min_ir_version_for(model.opset_import)
    return model


def _distinct(names: Sequence[str]) -> list[str]:
    found: list[str] = []
    for name in names:
        numbered = (f"{name}_{number}" for number in itertools.count(1))
        found.append(next(each for each in itertools.chain([name], numbered) if each not in found))
    return found


class _Writer:
    """A name is valid in all the graphs within its own, so each constant is written once, in the outermost."""

    def __init__(self, taken: set[str]) -> None:
        self._fresh = (name for number in itertools.count() if (name := f"t{number}") not in taken)
        self._names: dict[int, str] = {}
        self.domains = {""}
        self.constants: dict[Hashable, tuple[str, Tensor]] = {}

    def graph(self, graph: Graph, inputs: Sequence[str] = (), outputs: Sequence[str] = ()) -> onnx.GraphProto:
        inputs = inputs or [next(self._fresh) for _ in graph.inputs]
        outputs = outputs or [next(self._fresh) for _ in graph.outputs]
        self._names.update(zip(map(id, graph.inputs), inputs, strict=True))

        def uses(node: Node) -> list[SymbolicTensor]:
            inner = [value for value in node.attrs.get("values", {}).values() if isinstance(value, Graph)]
            return [*node.inputs, *(graph.local(each) for subgraph in inner for each in subgraph.captured)]

        nodes = []
        for node in nodes_behind(graph, graph.outputs, uses=uses):
            if node.op is Const:
                continue
            values = {name: self._attribute(value) for name, value in node.attrs["values"].items()}
            results = [self._names.setdefault(id(each), next(self._fresh)) for each in node.outputs]
            self.domains.add(domain := domain_of(op := node.attrs["of"]))
            nodes.append(helper.make_node(op, list(map(self._name, node.inputs)), results, domain=domain, **values))
        # An output needs a node of its own, even if it is an input, a constant or another output.
        nodes += [
            helper.make_node("Identity", [self._name(x)], [y]) for x, y in zip(graph.outputs, outputs, strict=True)
        ]
        return helper.make_graph(
            nodes, graph.name, list(map(_declared, inputs, graph.inputs)), list(map(_declared, outputs, graph.outputs))
        )

    def _attribute(self, value: Any) -> Any:
        return self.graph(value) if isinstance(value, Graph) else value

    def _name(self, tensor: SymbolicTensor) -> str:
        while tensor.origin is not None:
            tensor = tensor.origin
        if tensor.node is None or tensor.node.op is not Const:
            return self._names[id(tensor)]
        value = tensor.node.attrs["value"]
        element_type(value.dtype)
        key = (value.dtype, contents_key(value.array)) if is_small(value.operand) else id(value.array)
        if key not in self.constants:
            self.constants[key] = next(self._fresh), value
        return self.constants[key][0]


def _declared(name: str, tensor: Tensor) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, element_type(tensor.dtype), tensor.dims)
