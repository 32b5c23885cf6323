"""Graphs as `GraphDef` messages."""

from __future__ import annotations

import collections
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tenfold._src.core.tensor import Tensor
from tenfold._src.wire import graph_protos

if TYPE_CHECKING:
    from tenfold._src.ir.graph import Graph


def as_graph_def(graph: Graph) -> Any:
    """The nodes of nested graphs are named under the node that runs them."""
    drawn = graph_protos.GraphDef()
    names: dict[int, str] = {}
    uses: collections.Counter[str] = collections.Counter()

    def unique(name: str) -> str:
        uses[name] += 1
        return name if uses[name] == 1 else f"{name}_{uses[name] - 1}"

    def add(name: str, op: str, inputs: Sequence[Tensor | None], outputs: Sequence[Tensor]) -> None:
        node = drawn.node.add(name=name, op=op, input=[names[id(tensor)] for tensor in inputs])
        for position, tensor in enumerate(outputs):
            names[id(tensor)] = f"{name}:{position}" if position else name
            dims = [{"size": -1 if size is None else size} for size in tensor.dims or ()]
            node.attr["_output_shapes"].list.shape.add(dim=dims, unknown_rank=tensor.dims is None)

    def draw(graph: Graph, prefix: str) -> None:
        for tensor in graph.parameters:
            outer = [tensor.origin] if id(tensor.origin) in names else []
            add(unique(f"{prefix}input"), "Placeholder", outer, [tensor])
        for node in graph.nodes:
            name = unique(prefix + node.op.name)
            for position, inner in enumerate(node.subgraphs):
                draw(inner, f"{name}_body_{position}/")
            results = [tensor for inner in node.subgraphs for tensor in inner.outputs]
            add(name, node.op.name, [*node.inputs, *results], node.outputs)

    draw(graph, "")
    for tensor in graph.outputs:
        add(unique("output"), "Identity", [tensor], [])
    return drawn
