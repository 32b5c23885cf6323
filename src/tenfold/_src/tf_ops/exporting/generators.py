"""A generator's step, as one of TensorFlow's ops. Requests that run at once then never read the same state."""

from __future__ import annotations

from tenfold._src.core import dtypes
from tenfold._src.core.op import Effect, Op
from tenfold._src.ir.graph import Graph
from tenfold._src.ops.random.streams import BLOCKS_PER_ELEMENT, AdvanceStream
from tenfold._src.ops.resource.variables import AssignVariable, ReadVariable
from tenfold._src.ops.rules import always, same_shape


class ReadAndAdvance(Op):
    """Gives the stream in a variable, and moves it on as `AdvanceStream` does."""

    name = "ReadAndAdvance"
    any_rank = True
    effect = Effect.WRITE
    dtype = staticmethod(always(dtypes.int64))
    shape = staticmethod(same_shape)


def use_whole_steps(graph: Graph) -> None:
    """Change `graph` to have one node wherever it reads a stream, advances it and assigns it."""
    for node in graph.nodes:
        for inner in node.subgraphs:
            use_whole_steps(inner)
    for read, advance, assign in zip(graph.nodes[:], graph.nodes[1:], graph.nodes[2:], strict=False):
        if (read.op, advance.op, assign.op) != (ReadVariable, AdvanceStream, AssignVariable):
            continue
        (handle,), (stream, extent) = read.inputs, advance.inputs
        is_step = stream.node is read and assign.inputs[0] is handle and assign.inputs[1].node is advance
        if is_step and handle.dims == (3,) and advance.attrs["blocks"] % BLOCKS_PER_ELEMENT == 0:
            read.op, read.inputs, read.attrs = ReadAndAdvance, [handle, extent], advance.attrs
            graph.nodes.remove(assign)
