"""The `NodeDef` of one operation, which must be enough to apply it again to other inputs, as Keras 2 does.

An operation may be several nodes of a `GraphDef`, if only because it has constants. Its last then carries them all.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tenfold._src.tf_ops.importing.graphs import ImportedGraph
from tenfold._src.tf_ops.importing.nodes import damaged, port_of
from tenfold._src.wire import graph_protos

_PARTS, _INPUTS, _OUTPUTS = "_parts", "_parts_inputs", "_parts_outputs"


def node_def_of(operation: Any) -> Any:
    graph_def = operation.graph.as_graph_def()
    nodes = {each.name: each for each in graph_def.node}
    last, given = nodes[operation.name], [each.name for each in operation.inputs]
    ports = list(map(port_of, given))
    if not getattr(operation, "nodes", None) or list(map(port_of, _data_inputs(last))) == ports:
        return last
    parts = graph_protos.GraphDef(library=graph_def.library if _has_functions(operation) else None)
    for position, tensor in enumerate(operation.inputs):
        parts.node.add(name=f"_{position}", op="Placeholder").attr["dtype"].type = tensor.dtype.as_datatype_enum
    pending = [last.name]
    for name in pending:
        (part := parts.node.add()).CopyFrom(nodes[name])
        inputs = _data_inputs(part)
        part.input[:] = [f"_{ports.index(port_of(each))}" if port_of(each) in ports else each for each in inputs]
        pending += {port_of(each)[0] for each in inputs if port_of(each) not in ports}.difference(pending)
    last.input.extend(given[len(last.input) :])
    last.attr[_PARTS].s = parts.SerializeToString(deterministic=True)
    last.attr[_INPUTS].i, last.attr[_OUTPUTS].i = len(given), len(operation.outputs)
    # TensorFlow would run the last node alone. It has no kernel with this label, so it refuses.
    last.attr["_kernel"].s = b"composed by tenfold"
    return last


def _data_inputs(node: Any) -> list[str]:
    return [each for each in node.input if not each.startswith("^")]


def _has_functions(operation: Any) -> bool:
    return any(node.subgraphs for node in operation.nodes)


def has_parts(node_def: Any) -> bool:
    return _PARTS in node_def.attr


def apply_parts(node_def: Any, inputs: Sequence[Any]) -> list[Any]:
    """The outputs of the operation that `node_def` came from, for these inputs."""
    parts = graph_protos.GraphDef.FromString(node_def.attr[_PARTS].s)
    if len(inputs) != node_def.attr[_INPUTS].i or not 0 <= node_def.attr[_OUTPUTS].i <= 1 << 16:
        raise damaged(f"The node `{node_def.name}` does not take {len(inputs)} inputs, or is damaged.")
    fetches = [f"{parts.node[len(inputs)].name}:{index}" for index in range(node_def.attr[_OUTPUTS].i)]
    return list(ImportedGraph(parts).run({f"_{position}:0": each for position, each in enumerate(inputs)}, fetches))
