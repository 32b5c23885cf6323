"""Keeping compiled calls short, since nothing can interrupt one.

The loops of unknown length in a compiled call share a budget of work, and each is capped at what is left of
it. A call that reaches a cap changes no variable, and is made again with the loop driven from Python in chunks,
between which Ctrl-C is noticed. Driving every such loop would need no rollback, but would make short ones slower, and
could not run those of `vectorized_map` together.
"""

from __future__ import annotations

import math

from tenfold._src.core import dtypes
from tenfold._src.core.backend import Costs
from tenfold._src.core.context import graph_scope
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ir.editing import copy_graph
from tenfold._src.ir.graph import Graph, Node
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.ops.control.failing import Overrun, fail_unless
from tenfold._src.ops.control.loop import UNLIMITED, Loop
from tenfold._src.ops.math import arithmetic
from tenfold._src.ops.math.casting import cast
from tenfold._src.runtime import costs
from tenfold._src.runtime.loops.pauses import Pause

# In estimated nanoseconds. The estimate is on the high side.
LONGEST_LOOP, LONGEST_CHUNK = 5e9, 2e9
# Undoing writes costs a copy on every call, which is not worth it for more elements than this.
_MOST_RESTORED = 2**18
_LOWEST_CAP, _HIGHEST_CAP = 4, UNLIMITED // 2
_BUDGET = Operand(dtypes.float64, ())


class TimeLimit(Pause):
    def __init__(self, body: Graph, device: Costs) -> None:
        # The interpreter's cost for each node leaves a wide margin for the parts of the loop that are not in `body`.
        slowly = device._replace(per_node=costs.INTERPRETED_NODE)
        self.limit = int(LONGEST_CHUNK / costs.least_running_compiled(body, slowly))


def _cap(node: Node, device: Costs) -> int | None:
    """The iterations that a whole budget allows a loop, if it could take more. Memory bounds one that stacks values."""
    if node.op is not Loop or len(node.outputs) > 1 + node.attrs["layout"].state:
        return None
    cost = costs.least_running_compiled(node.subgraphs[0], device)
    cap = max(int(min(LONGEST_LOOP / cost, _HIGHEST_CAP)), _LOWEST_CAP)
    limit = node.inputs[0].operand.value
    return cap if limit is None or int(limit) > cap else None


def may_run_long(node: Node, device: Costs) -> bool:
    return any(_cap(each, device) for each in node.walk())


def makes_assumptions(node: Node) -> bool:
    """Whether it raises `Overrun` even without a cap, as padded code does."""
    return any(each.attrs.get("error") is Overrun for each in node.walk())


def to_restore(graph: Graph, device: Costs) -> set[int]:
    """The positions of the variables that may have been written by the time that `Overrun` is raised."""
    ends = [i + 1 for i, node in enumerate(graph.nodes) if may_run_long(node, device) or makes_assumptions(node)]
    end = max(ends, default=0)
    written = {id(handle) for node in graph.nodes[:end] for handle in node.written_handles()}
    return {position for position, tensor in enumerate(graph.inputs) if id(tensor) in written}


def must_be_driven(graph: Graph, device: Costs) -> bool:
    """Whether a cap is sure to be reached, or would cost too much."""
    if any(
        node.op is Loop and node.outputs[0].operand.value is not None and _cap(node, device) for node in graph.walk()
    ):
        return True
    return sum(math.prod(graph.inputs[position].dims) for position in to_restore(graph, device)) > _MOST_RESTORED


def with_caps(graph: Graph, device: Costs, own_loop_is_short: bool) -> Graph | None:
    """A copy of `graph` whose long loops raise `Overrun`, or `None` if it has none. A chunk's own loop is short."""
    watched = [inner for node in graph.nodes for inner in node.subgraphs] if own_loop_is_short else [graph]
    if not any(may_run_long(node, device) for each in watched for node in each.nodes):
        return None
    copy = copy_graph(graph)
    with graph_scope(None):
        _cap_loops(copy, None, device, own_loop_is_short)
    return copy


def _cap_loops(graph: Graph, budget: Tensor | None, device: Costs, is_chunk: bool = False) -> Tensor:
    """Gives what is left of `budget`, for which `None` is a whole one."""
    nodes, graph.nodes = graph.nodes, []
    with graph.active():
        left = convert_to_tensor(LONGEST_LOOP, dtypes.float64) if budget is None else budget
        for node in nodes:
            if not is_chunk and _cap(node, device):
                left = _add_capped(graph, node, left, device)
            else:
                left = _add(graph, node, left, device, is_chunk)
    return left


def _add_capped(graph: Graph, loop: Node, budget: Tensor, device: Costs) -> Tensor:
    limit, count, layout = loop.inputs[0], loop.outputs[0], loop.attrs["layout"]
    cost = costs.least_running_compiled(loop.subgraphs[0], device)
    cap = cast(arithmetic.maximum(arithmetic.minimum(budget * (1 / cost), _HIGHEST_CAP), _LOWEST_CAP), dtypes.int32)
    if can_end_early := layout.conditional and not layout.reverse:
        loop.inputs[0] = graph.local(arithmetic.minimum(limit, cap))
    else:
        fail_unless(limit <= cap, Overrun)
    left = _add(graph, loop, budget, device)
    if can_end_early:
        fail_unless(count < cap, Overrun)
    return left - cast(count, dtypes.float64) * cost


def _add(graph: Graph, node: Node, budget: Tensor, device: Costs, is_chunk: bool = False) -> Tensor:
    """Append `node` to `graph`, with the budget passed through it if there are long loops inside."""
    layout = node.attrs.get("layout")
    if not any(may_run_long(each, device) for inner in node.subgraphs for each in inner.nodes):
        graph.nodes.append(node)
        return budget
    if layout and layout.parallel:
        # The iterations must stay independent, so each has a budget of its own.
        _cap_loops(node.subgraphs[0], None, device)
        graph.nodes.append(node)
        return budget
    # It is the last of a loop's state, or the first value that a branch takes and gives.
    place = 1 + layout.state if layout else 0
    for inner in node.subgraphs:
        inner.inputs.insert(place, SymbolicTensor(inner, None, _BUDGET))
        left = _cap_loops(inner, inner.inputs[place], device)
        inner.outputs.insert(place, inner.local(left))
        if layout and is_chunk:
            # A chunk ends early, so that no iteration starts with less than half of a budget.
            with inner.active():
                inner.outputs[0] = inner.local(inner.outputs[0] & (left > LONGEST_LOOP / 2))
    if layout:
        node.attrs["layout"] = layout._replace(state=layout.state + 1, conditional=layout.conditional or is_chunk)
    node.inputs.insert(place + 1, graph.local(budget))
    node.outputs.insert(place, SymbolicTensor(graph, node, _BUDGET))
    graph.nodes.append(node)
    return node.outputs[place]
