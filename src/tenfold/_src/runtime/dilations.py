"""TensorFlow writes a dilated convolution as a plain one between two rearrangements. One op does without the copies."""

from __future__ import annotations

import collections
from typing import Any

from tenfold._src.ir.graph import Graph, Node
from tenfold._src.ops.array.blocks import BatchToSpace, SpaceToBatch
from tenfold._src.ops.nn.convolution_ops import Convolution


def fuse_dilations(graph: Graph) -> bool:
    """Rewrite a private graph, and say whether it changed. This leaves unused nodes."""
    ends = [(place, node) for place, node in enumerate(graph.nodes) if node.op is BatchToSpace]
    if not ends:
        return False
    uses = collections.Counter(map(id, [*graph.outputs, *(x for node in graph.nodes for x in node.inputs)]))
    changed = False
    for place, end in ends:
        middle = end.inputs[0].node
        if not middle or middle.op is not Convolution or uses[id(end.inputs[0])] > 1:
            continue
        start = middle.inputs[0].node
        if start and start.op is SpaceToBatch and (attrs := _dilated(start, middle, end)):
            fused = Node(Convolution, [start.inputs[0], middle.inputs[1]], attrs, middle.source, middle.device)
            fused.outputs, end.outputs[0].node = end.outputs, fused
            graph.nodes[place], changed = fused, True
    return changed


def _dilated(start: Node, middle: Node, end: Node) -> dict[str, Any] | None:
    """The attributes of the one convolution that does all three steps, if there is one."""
    values = [each.operand.value for each in (*start.inputs[1:], *end.inputs[1:])]
    if any(each is None for each in values):
        return None
    block, paddings, end_block, crops = values
    ones, padding = (1,) * len(block), paddings - crops
    is_plain = middle.attrs == {"strides": ones, "dilations": ones, "padding": ((0, 0),) * len(block)}
    if not is_plain or block.tolist() != end_block.tolist() or (padding < 0).any():
        return None
    return {"strides": ones, "dilations": tuple(block.tolist()), "padding": tuple(map(tuple, padding.tolist()))}
