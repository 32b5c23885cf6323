"""Compiling the body of a loop whose buffers can grow, for the many iterations on which they do not."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence

from tenfold._src.core.buffers import Value
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.op import Effect
from tenfold._src.core.placement import Device
from tenfold._src.core.shapes import is_static
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ir.editing import extract, nodes_behind
from tenfold._src.ir.graph import Graph, Node
from tenfold._src.ops.control.loop import Layout
from tenfold._src.ops.control.replay import replay, replay_node, retrace, trace
from tenfold._src.ops.control.subgraphs import Resize
from tenfold._src.ops.math import logic, reduction
from tenfold._src.runtime import multi_device, partition
from tenfold._src.runtime.loops.pauses import Pause
from tenfold._src.runtime.passes import simplified


class Growth(Pause):
    """The compiled body resizes nothing, so the loop stops before an iteration that would."""

    def __init__(self, keeps_sizes: Graph) -> None:
        """`keeps_sizes` takes the body's inputs, and gives a scalar bool."""
        self._keeps_sizes = keeps_sizes

    def can_test(self, layout: Layout, device: Device) -> bool:
        """The test is compiled with the loop, and is made before there is a row for the iteration."""
        test = self._keeps_sizes
        used = {id(tensor) for node in test.nodes for tensor in node.inputs}
        reads_rows = not used.isdisjoint(map(id, layout.split(test.inputs[1:])[1]))
        return not reads_rows and multi_device.confine_to(test, device) and partition.is_compilable(test)

    def should_stop(self, next_inputs: Sequence[Tensor], extra_outputs: Sequence[Tensor] | None) -> Tensor:
        return ~replay(self._keeps_sizes, next_inputs)[0]

    def resume(self, extra_outputs: Sequence[Value], captured: Sequence[Value]) -> bool:
        return True


def may_resize(node: Node) -> bool:
    return node.op is Resize and node.inputs[1].operand.value is None


def specialise(body: Graph, operands: Sequence[Operand]) -> tuple[Graph, Growth | None]:
    """`body` for these operands, assuming that nothing is resized if that can be tested ahead of an iteration."""
    if not any(map(may_resize, body.nodes)):
        return simplified(retrace(body, operands)), None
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
        return simplified(retrace(body, operands)), None
    return simplified(graph), Growth(extract("keeps sizes", graph.inputs, test, [verdict])) if assumed else None


def _could_be_kept(x: Tensor, sizes: Tensor) -> bool:
    return sizes.operand.value is None and is_static(x.dims) and sizes.dims == (x.ndim,) != (0,)
