"""Compiling the body of a loop whose buffers can grow, for the many turns on which they do not."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import NamedTuple

from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.op import Effect
from tenfold._src.core.shapes import is_static
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ir.editing import extract, nodes_behind
from tenfold._src.ir.graph import Graph, Node
from tenfold._src.ops.control.replay import replay_node, retrace, trace
from tenfold._src.ops.control.subgraphs import Resize
from tenfold._src.ops.math import logic, reduction
from tenfold._src.runtime.passes import simplified


class Speculation(NamedTuple):
    """A body in which nothing is resized, and a test of the same parameters that says whether it is right."""

    body: Graph
    holds: Graph | None


def may_resize(node: Node) -> bool:
    return node.op is Resize and node.inputs[1].operand.value is None


def speculate(body: Graph, operands: Sequence[Operand]) -> Speculation:
    """`body` for these operands. Nothing is assumed unless it can be tested ahead of the turn."""
    assumed: list[Tensor] = []

    def run(*arguments: Tensor) -> list[Tensor]:
        values = dict(zip(map(id, body.parameters), arguments, strict=True))
        for node in body.nodes:
            inputs = [values[id(tensor)] for tensor in node.inputs]
            if node.op is Resize and _could_be_kept(*inputs):
                assumed.append(reduction.reduce_all(logic.equal(inputs[1], inputs[0].dims)))
                results = inputs[:1]
            else:
                results = replay_node(node, inputs)
            values.update(zip(map(id, node.outputs), results, strict=True))
        verdict = functools.reduce(operator.and_, assumed, convert_to_tensor(True))
        return [*(values[id(output)] for output in body.outputs), verdict]

    graph = simplified(trace(body.name, run, operands))
    verdict = graph.outputs.pop()
    test = nodes_behind(graph, [verdict])
    if any(node.effect is not Effect.NONE or node.can_fail or node.subgraphs for node in test):
        return Speculation(simplified(retrace(body, operands)), None)
    return Speculation(simplified(graph), extract("holds", graph.inputs, test, [verdict]) if assumed else None)


def _could_be_kept(x: Tensor, sizes: Tensor) -> bool:
    return sizes.operand.value is None and is_static(x.dims) and sizes.dims == (x.ndim,) != (0,)
