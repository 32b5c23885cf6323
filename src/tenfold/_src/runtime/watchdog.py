"""Keeping compiled calls short, since nothing can interrupt one.

A loop of unknown length is compiled with a cap on its turns. A call that reaches the cap changes no variable, and is
made again with the loop driven from Python, where Ctrl-C is noticed.
"""

from __future__ import annotations

import math

from tenfold._src.core.backend import Costs
from tenfold._src.core.context import graph_scope
from tenfold._src.ir.graph import Graph, Node
from tenfold._src.ops.control.failing import Overrun, fail_unless
from tenfold._src.ops.control.loop import UNLIMITED, Loop
from tenfold._src.ops.math import arithmetic
from tenfold._src.runtime import costs

# In estimated nanoseconds. The estimate is on the high side.
LONGEST_LOOP = 5e9
# Undoing writes costs a copy on every call, which is not worth it for more elements than this.
_MOST_RESTORED = 2**18


def _cap(node: Node, device: Costs) -> int | None:
    """The turns that a loop may take, if it could take more. One that stacks values is bounded by memory."""
    if node.op is not Loop or len(node.outputs) > 1 + node.attrs["layout"].state:
        return None
    cap = max(int(min(LONGEST_LOOP / costs.running_compiled(node.subgraphs[0], device), UNLIMITED // 2)), 4)
    limit = node.inputs[0].operand.value
    return cap if limit is None or int(limit) > cap else None


def may_run_long(node: Node, device: Costs) -> bool:
    return any(_cap(each, device) for each in node.walk())


def exposed_inputs(graph: Graph, device: Costs) -> set[int]:
    """The positions of the variables that may have been written by the time that a cap is reached."""
    end = max((position + 1 for position, node in enumerate(graph.nodes) if may_run_long(node, device)), default=0)
    written = {id(handle) for node in graph.nodes[:end] for handle in node.written_handles()}
    return {position for position, tensor in enumerate(graph.inputs) if id(tensor) in written}


def must_be_driven(graph: Graph, device: Costs) -> bool:
    """Whether a cap is sure to be reached, or would cost too much."""
    if any(
        node.op is Loop and node.outputs[0].operand.value is not None and _cap(node, device) for node in graph.walk()
    ):
        return True
    return sum(math.prod(graph.inputs[position].dims) for position in exposed_inputs(graph, device)) > _MOST_RESTORED


def cap_loops(graph: Graph, device: Costs) -> None:
    """Make the loops of a private graph raise `Overrun`."""
    nodes, graph.nodes = graph.nodes, []
    for node in nodes:
        cap = _cap(node, device)
        for inner in node.subgraphs:
            cap_loops(inner, device)
        if cap is None:
            graph.nodes.append(node)
            continue
        limit, layout = node.inputs[0], node.attrs["layout"]
        with graph_scope(None), graph.active():
            if layout.conditional and not layout.reverse:
                node.inputs[0] = graph.local(arithmetic.minimum(limit, cap))
                graph.nodes.append(node)
                fail_unless(node.outputs[0] < cap, Overrun)
            else:
                fail_unless(limit <= cap, Overrun)
                graph.nodes.append(node)
