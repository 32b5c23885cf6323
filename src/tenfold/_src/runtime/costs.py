"""Estimates, in nanoseconds, by which a tier is chosen. They use shapes and counts alone, never the clock."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from tenfold._src.core.backend import Costs
from tenfold._src.core.buffers import Value
from tenfold._src.ir.graph import Const, Graph, Node
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.ops.control.loop import Loop

INTERPRETED_NODE = 2_000
_NUMPY, _ARITHMETIC_ALONE = Costs(INTERPRETED_NODE, speed=1), Costs(per_node=0, speed=1)
COMPILED_CALL, COMPILED_ARGUMENT, COPIED_ELEMENT = 15_000, 1_500, 0.2
# Below the true cost of compiling by half or more: work that has come up this often is likely to come up again.
COMPILATION, COMPILATION_PER_NODE = 20_000_000, 500_000
# A model's step takes about 3 ms a node. Small graphs are quick to compile in any case.
_DISCOUNT, _PRICE_OF_A_SMALL_GRAPH = 5, 100_000_000
# An op that NumPy does in less than this is done before a call to an accelerator would have returned.
WORTH_AN_ACCELERATOR = 50_000
# Moving a value between the host and an accelerator.
TRANSFER, TRANSFERRED_BYTE = 30_000, 0.1
# The interpreter copies a variable that XLA holds before it writes to it, and XLA copies it back.
HANDED_OVER_ELEMENT = 3
# Assumed of a loop whose length nothing hints at.
TYPICAL_ITERATIONS = 64


def _sizes(tensors: Sequence[SymbolicTensor], unknown: int) -> list[tuple[int, ...]]:
    return [(unknown,) if t.dims is None else tuple(unknown if n is None else n for n in t.dims) for t in tensors]


def interpreting(graph: Graph, unknown: int = 1) -> float:
    """One run in the interpreter, with `unknown` for each size that is not known."""
    return _running(graph, unknown, _NUMPY)


def interpreting_around_parts(graph: Graph, unknown: int = 1) -> float:
    """One run in the interpreter, given that each branch and loop is a call of compiled code."""
    nodes = [node for node in graph.nodes if node.op is not Const]
    return sum(COMPILED_CALL if node.subgraphs else _running_node(node, unknown, _NUMPY) for node in nodes)


def running_compiled(graph: Graph, device: Costs, unknown: int = 1) -> float:
    """One run within a compiled program."""
    return device.per_node + _running(graph, unknown, device)


def least_running_compiled(graph: Graph, device: Costs) -> float:
    """`running_compiled`, with one iteration for each loop of unknown length."""
    return device.per_node + _running(graph, 1, device, typical=1)


def is_worth_an_accelerator(graph: Graph, unknown: int = 1) -> bool:
    """Whether any one op is. The iterations of a loop count together only if they can run together."""
    return any(
        _running_node(node, unknown, _ARITHMETIC_ALONE) >= WORTH_AN_ACCELERATOR
        for node in graph.walk()
        if node.op is not Const and (not node.subgraphs or (node.op is Loop and node.attrs["layout"].parallel))
    )


def transferring(values: Iterable[Value]) -> float:
    return sum(TRANSFER + TRANSFERRED_BYTE * value.nbytes for value in values)


def _running(graph: Graph, unknown: int, device: Costs, typical: int = TYPICAL_ITERATIONS) -> float:
    return sum(_running_node(node, unknown, device, typical) for node in graph.nodes if node.op is not Const)


def _running_node(node: Node, unknown: int, device: Costs, typical: int = TYPICAL_ITERATIONS) -> float:
    if not node.subgraphs:
        if any(tensor.dims is None for tensor in (*node.inputs, *node.outputs)):
            return device.per_node
        inputs, outputs = _sizes(node.inputs, unknown), _sizes(node.outputs, unknown)
        return device.per_node + node.op.work(inputs, outputs, **node.attrs) / device.speed
    once = device.per_node + max(_running(graph, unknown, device, typical) for graph in node.subgraphs)
    if node.op is not Loop:
        return once
    limit = node.inputs[0].operand.value
    if node.attrs["layout"].conditional:
        return once * (typical if limit is None else min(int(limit), typical))
    return once * (max(unknown, 1 if node.attrs["layout"].rows else typical) if limit is None else int(limit))


def calling_compiled(graph: Graph) -> float:
    """Getting a static graph's arguments into XLA and its results out. Variables stay there."""
    crossing = [tensor for tensor in (*graph.inputs, *graph.outputs) if not tensor.dtype.element]
    elements = sum(map(math.prod, _sizes(crossing, 1)))
    return COMPILED_CALL + COMPILED_ARGUMENT * len(crossing) + COPIED_ELEMENT * elements


def compiling(graph: Graph) -> float:
    return COMPILATION + COMPILATION_PER_NODE * sum(node.op is not Const for node in graph.walk())


def left_out_of(price: float) -> float:
    """About how much longer than its `price` a large graph really takes to compile."""
    return _DISCOUNT * max(0, price - _PRICE_OF_A_SMALL_GRAPH)
