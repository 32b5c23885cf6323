"""Applying the ops of a graph again, to other tensors. Inlining, specialising and differentiating all do this."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from tenfold._src.core import shapes
from tenfold._src.core.context import context
from tenfold._src.core.conversion import from_array
from tenfold._src.core.dispatch import apply_many
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ir.evaluation import Evaluator
from tenfold._src.ir.graph import Const, Graph, Node, current_graph
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.ops.control.branch import Branch, branch
from tenfold._src.ops.control.loop import Iteration, Layout, Loop, loop


def replay(graph: Graph, arguments: Sequence[Tensor]) -> list[Tensor]:
    """The outputs of `graph` for a value of each of its parameters. Shapes are inferred afresh."""
    values = {id(parameter): argument for parameter, argument in zip(graph.parameters, arguments, strict=True)}
    for node in graph.nodes:
        results = replay_node(node, [values[id(tensor)] for tensor in node.inputs])
        values.update(zip(map(id, node.outputs), results, strict=True))
    return [values[id(output)] for output in graph.outputs]


def replay_node(node: Node, inputs: Sequence[Tensor]) -> list[Tensor]:
    target = current_graph()
    if target is None:
        return _apply_again(node, inputs)
    before = target.source, context.device
    target.source, context.device = node.source, node.device or context.device
    try:
        results = _apply_again(node, inputs)
    finally:
        target.source, context.device = before
    for old, new in zip(node.outputs, results, strict=True):
        # What `set_shape` declared cannot be inferred.
        if old.declared and isinstance(new, SymbolicTensor) and shapes.compatible(old.dims, new.dims):
            new.set_shape(old.dims)
    return results


def _apply_again(node: Node, inputs: Sequence[Tensor]) -> list[Tensor]:
    if node.op is Const:
        return [from_array(node.attrs["value"].array, node.attrs["value"].dtype)]
    if node.op is Branch:
        functions = [functools.partial(replay, graph, inputs[1:]) for graph in node.subgraphs]
        return branch(inputs[0], functions, node.attrs["stretchy"])
    if node.op is Loop:
        return _loop_again(node, inputs)
    if node.op.expand is not None:
        return node.op.expand(*inputs, **node.attrs)
    return apply_many(node.op, *inputs, **node.attrs)


def _loop_again(node: Node, inputs: Sequence[Tensor]) -> list[Tensor]:
    layout: Layout = node.attrs["layout"]
    initial, rows, captured = layout.split(inputs[2:])

    def body(index: Tensor, state: list[Tensor], slices: list[Tensor]) -> Iteration:
        proceed, *results = replay(node.subgraphs[0], [index, *state, *slices, *captured])
        return Iteration(results[: layout.state], results[layout.state :], proceed if layout.conditional else None)

    finished = loop(
        body,
        initial,
        limit=inputs[0],
        proceed=inputs[1] if layout.conditional else None,
        rows=rows,
        reverse=layout.reverse,
        parallel=layout.parallel,
        stretchy=node.attrs["stretchy"],
    )
    return [finished.iterations, *finished.state, *finished.stacked]


def trace(name: str, function: Callable[..., Sequence[Tensor]], operands: Sequence[Operand]) -> Graph:
    """The graph of a function from tensors to a list of tensors. An operand that has a value stays that constant."""
    graph = Graph(name)
    with graph.active():
        placeholders = [graph.placeholder(operand.dtype, operand.shape) for operand in operands]
        arguments = [
            placeholder if operand.value is None else from_array(operand.value, operand.dtype)
            for placeholder, operand in zip(placeholders, operands, strict=True)
        ]
        graph.set_outputs(function(*arguments))
    return graph


def evaluate(target: Tensor, values: dict[int, Tensor]) -> Tensor:
    """Replay just the nodes that lead to `target` from `values`, which are keyed by identity and gain the results."""
    Evaluator(replay_node, values).value_of(target)
    return values[id(target)]


def retrace(graph: Graph, operands: Sequence[Operand]) -> Graph:
    """A copy of `graph` in which every parameter is an explicit input, as `operands` describe them."""
    return trace(graph.name, lambda *arguments: replay(graph, arguments), operands)
