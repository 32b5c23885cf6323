"""Restoring a graph of TensorFlow 1. Its saver's ops say what goes where, but none of them opens a file."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from tenfold._src.checkpoint import slices
from tenfold._src.checkpoint.bundle_reader import CheckpointReader
from tenfold._src.core import errors
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.export.tensorflow.routines import GraphRun, ModelGraph
from tenfold._src.export.tensorflow.screening import is_plain
from tenfold._src.tf_ops.importing.nodes import Node, Port, port_of
from tenfold._src.tf_ops.importing.planning import plan_of
from tenfold._src.wire.paths import confined_to

_CALLS = ("StatefulPartitionedCall", "PartitionedCall")


def restore(graph: ModelGraph, name: str, restore_op: str, reader: CheckpointReader) -> None:
    """Do what a saver's `restore_op` does when the tensor `name` is fed the path of this checkpoint."""
    nodes = GraphRun(graph, "restore", [name], [], [restore_op]).nodes()
    given: dict[Port, Any] = {port_of(name): convert_to_tensor("")}
    if nodes and nodes[-1].op in _CALLS:  # TensorFlow 2 restores in a function.
        *before, call = nodes
        function = graph.library.attributes_of(call)["f"]
        given = dict(zip(function.parameters, _run(graph, before, given, call.inputs), strict=True))
        nodes = function.needed_nodes
    by_name = {node.name: node for node in nodes}
    whole = functools.cache(lambda key: EagerTensor(reader.read(key), reader.dtype_of(key)))
    for node in nodes:
        if node.op == "RestoreV2":
            keys, places = (_texts(graph, by_name[port[0]]) for port in node.inputs[1:])
            for index, (key, place) in enumerate(zip(keys, places, strict=True)):
                given[node.name, index] = _slice_of(key, whole(key), place)
    _run(graph, [node for node in nodes if node.op != "RestoreV2"], given, ())


def _run(graph: ModelGraph, nodes: Sequence[Node], given: dict[Port, Any], outputs: Sequence[Port]) -> list[Any]:
    if others := sorted({node.op for node in nodes if node.op in _CALLS or not is_plain(node.op)}):
        message = f"The model's saver does more than assign values, and tenfold does not run its {', '.join(others)}."
        raise errors.UnimplementedError(None, None, message)
    with confined_to(()):
        return plan_of(graph.library, nodes, outputs, given).run(given)


def _texts(graph: ModelGraph, constant: Node) -> list[str]:
    if constant.op != "Const":
        raise ValueError(f"its saver takes names from the {constant}")
    return [each.decode() for each in graph.library.attributes_of(constant)["value"].array.ravel()]


def _slice_of(key: str, whole: EagerTensor, spec: str) -> Tensor:
    shape, place = slices.described_by(spec) if spec else (whole.dims, ())
    if shape != whole.dims:
        raise ValueError(f"{key!r:.200} has another shape than its saver expects")
    return EagerTensor(whole.array[(*place, ...)], whole.dtype)
