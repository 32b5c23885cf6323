"""Branches and loops. ONNX's `Loop` stacks values itself, so it needs none of TensorFlow's lists."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.export.onnx.graphs import graph_of, int64, node, shortcut
from tenfold._src.ir.graph import Graph
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.ops.control.loop import Layout
from tenfold._src.ops.control.subgraphs import resize
from tenfold._src.tf_ops.exporting.translating import translate


@shortcut("Branch")
def branch(selector: Tensor, *inputs: Tensor, graphs: Sequence[Graph], stretchy: Any) -> Sequence[Tensor]:
    types = [each.dtype for each in graphs[0].outputs]

    def from_side(position: int) -> Sequence[Tensor]:
        if position == len(graphs) - 1:
            return translate(graphs[position], inputs)
        own = graph_of("then", lambda: translate(graphs[position], inputs), [])
        others = graph_of("else", lambda: from_side(position + 1), [])
        return node("If", tf.equal(int64(selector), position), then_branch=own, else_branch=others, gives=types)

    return from_side(0)


@shortcut("Loop")
def loop(
    limit: Tensor,
    proceed: Tensor,
    *inputs: Tensor,
    graphs: Sequence[Graph],
    layout: Layout,
    stretchy: Any,
    filled: Mapping[int, SymbolicTensor] = {},
) -> Sequence[Tensor]:
    """The rows for the buffers that are `filled` are stacked, and those buffers are not carried."""
    (whole,) = graphs
    initial, rows, captured = layout.split(inputs)
    carried = [position for position in range(layout.state) if position not in filled]
    goes_on, *results = whole.outputs
    outputs = [goes_on, *(results[position] for position in carried), *results[layout.state :], *filled.values()]
    graph = copy.copy(whole)
    graph.outputs = outputs

    def body(turn: Tensor, goes_on: Tensor, done: Tensor, *values: Tensor) -> Sequence[Tensor]:
        index = limit - 1 - done if layout.reverse else done
        state = {**dict(enumerate(initial)), **dict(zip(carried, values, strict=True))}
        proceed, *results = translate(graph, [index, *state.values(), *(each[index] for each in rows), *captured])
        return [proceed if layout.conditional else goes_on, done + 1, *results]

    counters = [Operand(dtype, ()) for dtype in (tf.int64, tf.bool, tf.int32)]
    parameters = [whole.inputs[1 + position] for position in carried]
    step = graph_of("body", body, [*counters, *(Operand(each.dtype, each.dims) for each in parameters)])
    start = [int64(tf.maximum(limit, 0)), proceed if layout.conditional else tf.constant(True), tf.constant(0)]
    start += [initial[position] for position in carried]
    count, *found = node("Loop", *start, body=step, gives=[each.dtype for each in step.outputs[1:]])
    final, length = {position: found.pop(0) for position in carried}, limit.operand.value
    for position, row in reversed(list(filled.items())):
        found[-1].set_shape([None if layout.conditional or length is None else max(int(length), 0), *row.dims])
        final[position] = _with_first_rows(initial[position], found.pop())
    return [count, *map(final.__getitem__, sorted(final)), *(each[::-1] if layout.reverse else each for each in found)]


def _with_first_rows(buffer: Tensor, rows: Tensor) -> Tensor:
    """`buffer` may have empty rows so far."""
    if buffer.dims[0] is not None and buffer.dims[0] == rows.dims[0]:
        return rows
    row = tf.maximum(tf.shape(buffer)[1:], tf.shape(rows)[1:])
    parts = (rows, buffer[tf.shape(rows)[0] :])
    return tf.concat([resize(each, tf.concat([tf.shape(each)[:1], row], 0)) for each in parts], 0)
