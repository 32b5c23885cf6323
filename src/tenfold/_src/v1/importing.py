"""Bringing a `GraphDef` into the graph that is being made."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from tenfold._src.core.conversion import convert_like, convert_to_tensor
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.graph import current_graph
from tenfold._src.tf_ops.importing.graphs import ImportedGraph
from tenfold._src.tf_ops.importing.nodes import Port, needed, port_of
from tenfold._src.v1.elements import ImportedOperation, Part, include, name_of
from tenfold._src.v1.graph import NamedGraph
from tenfold._src.wire import graph_protos


def own_copy(graph_def: Any) -> Any:
    """It is read bit by bit, so it must not change. TensorBoard has a `GraphDef` class of its own."""
    if getattr(getattr(graph_def, "DESCRIPTOR", None), "name", None) != "GraphDef":
        raise TypeError(f"`graph_def` must be a GraphDef, but got {graph_def!r:.80}.")
    if type(graph_def) is not graph_protos.GraphDef:
        return graph_protos.GraphDef.FromString(graph_def.SerializeToString())
    copy = graph_protos.GraphDef()
    copy.CopyFrom(graph_def)
    return copy


def import_graph_def(
    graph_def: Any, input_map: Mapping[str, Any] | None, return_elements: Sequence[str] | None, name: str | None
) -> list[Any] | None:
    imported = ImportedGraph(own_copy(graph_def))
    needed(imported.nodes, imported.nodes, ())
    if not isinstance(input_map, Mapping | None) or not all(isinstance(key, str | bytes) for key in input_map or ()):
        raise TypeError(f"`input_map` must be a dictionary from the names of tensors, but got {input_map!r}.")
    if isinstance(return_elements, str) or not all(isinstance(each, str | bytes) for each in return_elements or ()):
        raise TypeError(f"`return_elements` must be a list of names, but got {return_elements!r}.")
    graph = current_graph()
    holder = graph if isinstance(graph, NamedGraph) and graph.building is None else NamedGraph()
    # Tensors that are converted here come before the part.
    probe = Part(holder, imported, {each: each for each in imported.nodes}, {})
    mapped = dict(_mapped(probe, _text(key), value) for key, value in (input_map or {}).items())
    part = include(holder, imported, "import" if name is None else name, mapped if holder is graph else {})
    if return_elements is None:
        return None
    elements = [_element(part, _text(each), "return_elements") for each in return_elements]
    if holder is graph:
        return elements
    fetches = [name_of(each.port) for each in elements if not isinstance(each, ImportedOperation)]
    targets = [each._node.name for each in elements if isinstance(each, ImportedOperation)]
    results = iter(imported.run({name_of(port): each for port, each in mapped.items()}, fetches, targets))
    return [each if isinstance(each, ImportedOperation) else next(results) for each in elements]


def _text(name: str | bytes) -> str:
    return name.decode() if isinstance(name, bytes) else name


def _element(part: Part, name: str, argument: str) -> Any:
    node, index = port_of(name)
    operation = part.operations.get(node)
    if operation is not None and node != name and not part.imported.library.is_known(operation.type):
        part.imported.run({}, [name])  # It raises, with all the ops that are missing.
    if operation is None or (node != name and index >= len(operation.outputs)):
        raise ValueError(f"`{argument}` has {name!r}, which is not in the graph.")
    return operation if node == name else operation.outputs[index]


def _mapped(part: Part, key: str, value: Any) -> tuple[Port, Tensor]:
    if key.startswith("^"):
        raise NotImplementedError(f"`input_map` cannot replace a control input, such as {key!r}.")
    port = port_of(key)
    if port[0] in part.operations and not part.imported.library.is_known(part.operations[port[0]].type):
        return port, convert_to_tensor(value)
    dtype = _element(part, name_of(port), "input_map").dtype
    tensor = value.handle if dtype == "resource" and hasattr(value, "handle") else convert_like(value, dtype)
    if tensor.dtype != dtype and dtype.is_numpy_compatible:
        raise ValueError(f"`input_map` gives {tensor.dtype.name} for {key!r}, which is {dtype.name}.")
    return port, tensor
