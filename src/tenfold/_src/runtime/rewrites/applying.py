"""One pass that offers each node to the rule for its op."""

from __future__ import annotations

import collections
from collections.abc import Callable

from tenfold._src.core.op import Op
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.graph import Graph, Node
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.ops.array.blocks import BatchToSpace
from tenfold._src.ops.array.shaping import SumTo
from tenfold._src.ops.nn.activations import RectifierGradient
from tenfold._src.ops.nn.pooling_ops import MaxPool
from tenfold._src.runtime.rewrites import dilations, pooling

# A rule also gets a test of whether a tensor has several readers. It gives the node's result in other ops, or `None`.
_RULES: dict[type[Op], Callable[[Node, Callable[[SymbolicTensor], bool]], Tensor | None]] = {
    BatchToSpace: dilations.as_dilated_convolution,
    MaxPool: pooling.pool_first,
    RectifierGradient: pooling.rectify_before_unpooling,
    SumTo: pooling.sum_before_unpooling,
}


def rewrite(graph: Graph) -> bool:
    """Rewrite a private graph and those within it, and say whether any changed. This leaves unused nodes."""
    changed = [rewrite(inner) for node in graph.nodes for inner in node.subgraphs]
    if not any(node.op in (BatchToSpace, MaxPool) for node in graph.nodes):
        return any(changed)
    readers = collections.Counter(map(id, [*graph.outputs, *(x for node in graph.nodes for x in node.inputs)]))
    nodes, graph.nodes = graph.nodes, []
    replaced: dict[int, SymbolicTensor] = {}
    with graph.active():
        for node in nodes:
            node.inputs = [replaced.get(id(tensor), tensor) for tensor in node.inputs]
            graph.source, rule = node.source, None if node.device else _RULES.get(node.op)
            if rule and (result := rule(node, lambda tensor: readers[id(tensor)] > 1)) is not None:
                replaced[id(node.outputs[0])] = graph.local(result)
                readers[id(result)] = readers[id(node.outputs[0])]
            else:
                graph.nodes.append(node)
    graph.outputs = [replaced.get(id(tensor), tensor) for tensor in graph.outputs]
    return bool(replaced) or any(changed)
