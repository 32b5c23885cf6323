"""Draws from the global seed, as TensorFlow's stateful ops.

The global sequence is the process's, and no part of a model. Saved with one, it would give the same numbers in every
server that loads it, and to requests that run at once.
"""

from __future__ import annotations

import collections
from collections.abc import Sequence
from typing import Any

from tenfold._src.core.dtypes import DType
from tenfold._src.core.op import Effect, Op
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ir.graph import Graph, Node
from tenfold._src.ops.random import forking
from tenfold._src.ops.random.streams import Entropy, GlobalStream
from tenfold._src.ops.resource.variables import ReadVariable, UpdateVariable, storage_of

# TensorFlow's stateful op for each of these samplers. Converters know some of them.
STATEFUL_OPS = {
    "RandomUniform": "RandomUniform",
    "RandomNormal": "RandomStandardNormal",
    "RandomTruncatedNormal": "TruncatedNormal",
    "RandomIntegers": "RandomUniformInt",
    "RandomCategorical": "Multinomial",
}


class FreshDraw(Op):
    """The sampler `of` without its stream, which has other numbers on each run."""

    name = "FreshDraw"
    any_rank = True
    effect = Effect.HOST

    @staticmethod
    def dtype(*operands: Operand, dtype: DType, **attrs: Any) -> DType:
        return dtype

    @staticmethod
    def shape(*operands: Operand, shape: Shape, **attrs: Any) -> Shape:
        return shape


def sets_seed(graph: Graph, captured: Sequence[Tensor]) -> bool:
    """Whether it sets the global seed. A model's draws must then follow that, so the sequence is saved after all."""
    written = {id(handle) for node in graph.nodes for handle in node.written_handles()}
    pairs = zip(graph.parameters[::-1], captured[::-1], strict=False)
    return any(id(parameter) in written and forking.is_table(storage_of(handle)) for parameter, handle in pairs)


def use_fresh_draws(graph: Graph) -> None:
    """Change `graph` so that it does not use the global sequence."""
    readers = collections.defaultdict(list)
    for node in graph.nodes:
        for tensor in node.inputs:
            readers[id(tensor)].append(node)
        for inner in node.subgraphs:
            use_fresh_draws(inner)
    dropped: set[Node] = set()
    for node in graph.nodes:
        if node.op is not GlobalStream or (count := node.inputs[1].node) is None or count.op is not ReadVariable:
            continue
        dropped.update(each for each in readers[id(count.inputs[0])] if each.op is UpdateVariable)
        (stream,) = node.outputs
        node.op, node.inputs, node.attrs = Entropy, [], {"count": 3}
        # A stream that is used twice, as when a gradient repeats a draw, must give the same numbers both times.
        sampler, *others = readers[id(stream)] or [node]
        if sampler.op.name in STATEFUL_OPS and not others and all(each is not stream for each in graph.outputs):
            sampler.attrs = {**sampler.attrs, "of": sampler.op.name, "shape": sampler.outputs[0].dims}
            sampler.op, sampler.inputs = FreshDraw, [each for each in sampler.inputs if each is not stream]
            dropped.add(node)
    graph.nodes = [node for node in graph.nodes if node not in dropped]
