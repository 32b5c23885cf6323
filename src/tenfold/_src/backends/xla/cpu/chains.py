"""Where to store the values of a long elementwise computation, so that XLA does not work them out again and again.

XLA's CPU back end makes one loop for each value that must be stored, and copies into it all the cheap work that leads
there. The gradient of a chain of n steps has n such values, each at the end of a chain of its own, so that both the
code and its work would grow with n². A barrier has a value stored, which costs a pass over memory and one more loop to
compile. So one is placed only where the repeated work has added up to more than that.
"""

from __future__ import annotations

import collections
import math

from tenfold._src.backends.xla.cpu.fusing import LARGE
from tenfold._src.core.op import Elementwise
from tenfold._src.ir.graph import Graph, Node
from tenfold._src.ops.math.trigonometry import Cos, Sin
from tenfold._src.ops.random.sampler import Sampler
from tenfold._src.ops.random.streams import StatelessStream

# What a barrier costs, a sine and a random draw, where an addition costs 1.
_BARRIER, _SINE, _DRAW = 24, 32, 100
# A value counts as broadcast if a reader's result has this many times its elements. It may be cheap enough to repeat.
_SPREAD, _CHEAP = 8, 6
# A loop whose body makes no more than this becomes one kernel, unless it has a barrier.
_FEW_ELEMENTS = 128


def worth_storing(graph: Graph) -> set[Node]:
    """The nodes whose results need a barrier."""
    if sum(math.prod(tensor.dims) for node in graph.nodes for tensor in node.outputs) <= _FEW_ELEMENTS:
        return set()
    reader_counts = collections.Counter(key for node in graph.nodes for key in set(map(id, node.inputs)))
    # By tensor: the work that leads to it and to nothing else.
    own_work: dict[int, int] = {}
    fused = [node for node in graph.nodes if _is_fused(node)]
    for node in fused:
        before = sum(own_work.get(key, 0) for key in set(map(id, node.inputs)) if reader_counts[key] == 1)
        own_work[id(node.outputs[0])] = before + _cost(node)
    # By tensor: the stored values whose loops would compute it, and the work that they repeat on the way from it.
    loops: dict[int, set[int]] = collections.defaultdict(set)
    repeated: dict[int, int] = collections.defaultdict(int)
    unfused_inputs = [tensor for node in graph.nodes if not _is_fused(node) for tensor in node.inputs]
    for tensor in (*graph.outputs, *unfused_inputs):
        loops[id(tensor)].add(id(tensor))
    found = set()
    for node in reversed(fused):
        key = id(node.outputs[0])
        own_loops, waste = loops.pop(key, set()), repeated.pop(key, 0)
        if len(own_loops) > 1 and (reader_counts[key] > 1 or key in own_loops):
            waste += (len(own_loops) - 1) * own_work[key]
            if waste > _BARRIER:
                found.add(node)
                own_loops, waste = {key}, 0
        for source in map(id, node.inputs):
            if source in own_work:
                loops[source] |= own_loops
                repeated[source] = max(repeated[source], waste)
    return found


def before_broadcasts(graph: Graph, batch_size: int) -> set[Node]:
    """The nodes with costly results that a much larger one reads. XLA would compute them for each of its elements."""
    work: dict[int, int] = collections.defaultdict(int)
    found = set()
    for node in graph.nodes:
        size = 0 if node.subgraphs else max((math.prod(tensor.dims) for tensor in node.outputs), default=0)
        for tensor in node.inputs if size * batch_size >= LARGE else ():
            if tensor.node and work[id(tensor)] > _CHEAP and _SPREAD * math.prod(tensor.dims) <= size:
                found.add(tensor.node)
                work[id(tensor)] = 0
        if _is_fused(node):
            work[id(node.outputs[0])] = _cost(node) + max((work[id(tensor)] for tensor in node.inputs), default=0)
    return found


def _is_fused(node: Node) -> bool:
    is_cheap = issubclass(node.op, Elementwise) or node.op.rearranges or _is_draw(node)
    return is_cheap and len(node.outputs) == 1


def _cost(node: Node) -> int:
    if _is_draw(node):
        return _DRAW
    return _SINE if node.op in (Sin, Cos) else int(not node.op.rearranges)


def _is_draw(node: Node) -> bool:
    return issubclass(node.op, Sampler) or node.op is StatelessStream
