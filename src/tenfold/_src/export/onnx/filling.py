"""Finding the `TensorArray`s that a loop only fills, in order. ONNX would copy all of one for each row written."""

from __future__ import annotations

import collections
from collections.abc import Mapping, Sequence

from tenfold._src.ir.editing import nodes_behind
from tenfold._src.ir.graph import Graph, Node
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.ops.array import keys
from tenfold._src.ops.array.indexing import Index, IndexSet
from tenfold._src.ops.control import trip_count
from tenfold._src.ops.control.loop import Loop
from tenfold._src.ops.control.slots import MakeRoom, Unwritten
from tenfold._src.ops.control.subgraphs import Resize
from tenfold._src.ops.math.arithmetic import Add, Multiply

_NEUTRAL: dict[type, int] = {Add: 0, Multiply: 1}


def mark_filled_buffers(graph: Graph) -> None:
    """Give each loop the attribute `filled`: by position in its state, the row that each iteration writes."""
    users: dict[int, list[Node]] = collections.defaultdict(list)
    for node in graph.walk():
        for each in node.inputs:
            users[id(each)].append(node)
    for loop in graph.walk():
        if loop.op is Loop:
            rows = {position: _row(loop, position, users) for position in range(loop.attrs["layout"].state)}
            loop.attrs["filled"] = {position: row for position, row in rows.items() if row is not None}


def _row(loop: Node, position: int, users: Mapping[int, Sequence[Node]]) -> SymbolicTensor | None:
    (body,), layout = loop.subgraphs, loop.attrs["layout"]
    before, write = body.inputs[1 + position], body.outputs[1 + position].node
    if layout.reverse or write is None or write.op is not IndexSet or write.attrs["key"] != (keys.RUNTIME,):
        return None
    buffer, row, index = write.inputs
    if buffer is not before:
        room, padded = buffer.node, row.node
        if room is None or padded is None or (room.op, padded.op) != (MakeRoom, Resize) or room.inputs[0] is not before:
            return None
        if not _must_be_even(loop.outputs[1 + position], users):
            return None
        row = padded.inputs[0]
    if before.dims is None or row.dims is None or len(before.dims) != 1 + len(row.dims) or not _counts(loop, index):
        return None
    others = [each for place, each in enumerate(body.outputs) if place != 1 + position]
    return None if _depends(body, [*others, row], before) else row


def _must_be_even(buffer: SymbolicTensor, users: Mapping[int, Sequence[Node]]) -> bool:
    """Whether it is read only in the ways that fail if its rows differ in shape, as stacking them would."""
    return bool(users[id(buffer)]) and all(
        node.op.reads_shapes_only
        or node.op is Unwritten
        or (node.op is Index and _must_be_even(node.outputs[0], users))
        for node in users[id(buffer)]
    )


def _counts(loop: Node, index: SymbolicTensor) -> bool:
    """Whether `index` is the number of the iteration."""
    (body,), index = loop.subgraphs, trip_count.skip_copies(index)
    # An element of `tf.range(count)` is `0 + 1 * iteration`.
    if index.node is not None and index.node.op in _NEUTRAL:
        first, second = index.node.inputs
        return first.operand.value == _NEUTRAL[index.node.op] and _counts(loop, second)
    state = zip(body.inputs[1 : 1 + loop.attrs["layout"].state], body.outputs[1:], loop.inputs[2:], strict=False)
    return index is body.inputs[0] or any(
        before is index and start.operand.value == 0 and trip_count.fixed_step(before, after) == 1
        for before, after, start in state
    )


def _depends(graph: Graph, results: Sequence[SymbolicTensor], source: SymbolicTensor) -> bool:
    inputs = (each for node in nodes_behind(graph, results) for each in node.inputs)
    return any(each is source for each in (*results, *inputs))
