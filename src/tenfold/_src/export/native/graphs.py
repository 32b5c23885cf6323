"""Graphs as JSON and back."""

from __future__ import annotations

import functools
import importlib
import os
from collections.abc import Callable
from typing import Any

from tenfold._src import ops
from tenfold._src.autodiff.custom_gradient import TracedBackward
from tenfold._src.autodiff.host_calls import HostCall
from tenfold._src.core.op import OPS, Op
from tenfold._src.core.source import SourceLine
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.data.host_ops import MakeDataset
from tenfold._src.export.native import failures, stages, values
from tenfold._src.export.native.values import NotSavable, UnknownPart, checked, entry, known
from tenfold._src.ir.graph import Const, Graph, Node
from tenfold._src.ops.control.failing import Require
from tenfold._src.tf_ops.table import import_all

_SAVED = "<saved "


def refusal(what: str, source: SourceLine | None, advice: str) -> ValueError:
    """The error for a part of a function that no file can hold."""
    return ValueError("\n\n".join([f"{what}, which cannot be saved.", *([str(source)] if source else []), advice]))


class GraphWriter:
    """`store` takes a constant, and gives the number by which graphs refer to it."""

    def __init__(self, store: Callable[[Tensor], int]) -> None:
        self._store = store
        self._lines: dict[SourceLine, int] = {}

    def lines(self) -> list[Any]:
        """The lines to which the graphs refer. A file goes by its own name alone, since its folder may be private."""
        names = [os.path.basename(line.file).removeprefix(_SAVED).removesuffix(">") for line in self._lines]
        return [[name, line.line, line.function] for name, line in zip(names, self._lines, strict=True)]

    def encode(self, graph: Graph) -> dict[str, Any]:
        numbers = {id(tensor): number for number, tensor in enumerate(graph.parameters)}
        nodes = []
        for node in graph.nodes:
            nodes.append(self._node(node, [numbers[id(tensor)] for tensor in node.inputs]))
            for output in node.outputs:
                numbers[id(output)] = len(numbers)
        return {
            "name": graph.name,
            "parameters": [[values.encode_dtype(each.dtype), each.dims] for each in graph.parameters],
            "nodes": nodes,
            "outputs": [numbers[id(output)] for output in graph.outputs],
        }

    def _node(self, node: Node, inputs: list[int]) -> dict[str, Any]:
        if issubclass(node.op, HostCall):
            advice = (
                "A saved model holds no code. Write this step with TensorFlow ops, or do it before or after the call."
            )
            raise refusal("This line calls Python at run time, as `tf.py_function` does", node.source, advice)
        data: dict[str, Any] = {"op": node.op.name, "inputs": inputs}
        try:
            attrs = {name: self.attribute(node, name, value) for name, value in node.attrs.items()}
        except NotSavable as error:
            raise refusal(f"This line uses {error}", node.source, "Move it out of the saved function.") from None
        if attrs:
            data["attrs"] = attrs
        if any(output.declared for output in node.outputs):
            data["shapes"] = [output.dims if output.declared else None for output in node.outputs]
        if node.source is not None:
            data["line"] = self._lines.setdefault(node.source, len(self._lines))
        return data

    def attribute(self, node: Node, name: str, value: Any) -> Any:
        if node.op is Require and name == "error":
            return {"failure": failures.encode_maker(value)}
        if node.op is MakeDataset:
            return self.dataset_attribute(value)
        return values.encode(value, self._other)

    def dataset_attribute(self, value: Any) -> Any:
        """An attribute of `MakeDataset`."""
        if isinstance(value, type):
            return {"stage": stages.name_of(value)}
        return values.encode(
            value, lambda part: {"reader": stages.name_of(part)} if callable(part) else self._other(part)
        )

    def _other(self, value: Any) -> Any:
        if isinstance(value, Graph):
            return {"graph": self.encode(value)}
        if isinstance(value, EagerTensor):
            return {"tensor": self._store(value)}
        if not isinstance(value, TracedBackward):
            raise NotSavable(f"an object of type {type(value).__name__}")
        if value.error is not None:
            return {"failed_gradient": failures.encode_exception(value.error)}
        return {"gradient": [self.encode(value.graph), value.present]}


class GraphReader:
    """Each node is checked by its op's own rules as it is added. Nothing is run."""

    def __init__(self, fetch: Callable[[int], Any], lines: list[Any]) -> None:
        self._fetch = fetch
        # Nothing looks for the text of a line whose file has a name in angle brackets.
        self._lines = [SourceLine(f"{_SAVED}{file}>", checked(line, int), str(name)) for file, line, name in lines]

    def decode(self, data: Any) -> Graph:
        graph = Graph(checked(data["name"], str))
        tensors: list[Any] = [
            graph.placeholder(values.decode_dtype(dtype), values.decode_shape(shape))
            for dtype, shape in data["parameters"]
        ]
        for node in data["nodes"]:
            op = op_named(node["op"])
            attrs = {name: self.attribute(value) for name, value in node.get("attrs", {}).items()}
            _check_attributes(op, attrs)
            graph.source = entry(self._lines, node["line"]) if "line" in node else None
            if op is Const:
                results = [graph.constant(checked(attrs["value"], EagerTensor))]
            else:
                results = graph.add(op, [entry(tensors, number) for number in node["inputs"]], attrs)
            for result, shape in zip(results, node.get("shapes", [None] * len(results)), strict=True):
                if shape is not None:
                    result.set_shape(values.decode_shape(shape))
            tensors += results
        graph.source = None
        graph.set_outputs([entry(tensors, number) for number in data["outputs"]])
        return graph

    def attribute(self, data: Any) -> Any:
        return values.decode(data, self._other)

    def _other(self, kind: str, body: Any) -> Any:
        match kind:
            case "graph":
                return self.decode(body)
            case "tensor":
                return self._fetch(body)
            case "stage":
                return known(stages.STAGES, body, "kind of dataset")
            case "reader":
                return known(stages.READERS, body, "kind of data file")
            case "failure":
                return failures.decode(body)
            case "gradient":
                return TracedBackward.of(self.decode(body[0]), [checked(each, bool) for each in body[1]])
            case "failed_gradient":
                return TracedBackward.failing(failures.decode(body)())
        raise UnknownPart("kind of attribute", kind)


def _check_attributes(op: type[Op], attrs: dict[str, Any]) -> None:
    """A rule that takes `**attrs` would ignore an attribute that a later release has added."""
    if unknown := attrs.keys() - op.attributes():
        raise UnknownPart(f"{op.name} attribute", min(unknown))
    if "settings" in attrs:
        # `UpdateVariable` and `Pullback` hold the name and the attributes of another op.
        _check_attributes(op_named(attrs.get("by") or attrs["of"]), dict(attrs["settings"]))


def op_named(name: str) -> type[Op]:
    if checked(name, str) not in OPS:
        declare_all_ops()
    if name not in OPS or issubclass(OPS[name], HostCall):
        raise UnknownPart("op", name)
    return OPS[name]


@functools.cache
def declare_all_ops() -> None:
    import_all(ops.__name__)
    for name in ("data.variants", "tf_ops.applying"):
        importlib.import_module(f"tenfold._src.{name}")
