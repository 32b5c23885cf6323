"""Random numbers in a session's graph. As in TensorFlow 1, each op has a stream, which each session starts anew."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from tenfold._src.core import dtypes
from tenfold._src.core.context import graph_scope
from tenfold._src.core.conversion import convert_to_tensor, static_attribute
from tenfold._src.core.dispatch import apply
from tenfold._src.core.op import Effect, Op
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ir.graph import current_graph, current_named_graph
from tenfold._src.ops.random import streams
from tenfold._src.ops.resource import variables
from tenfold._src.ops.rules import always

Seeds = tuple[int, int]


class GraphStream(Op):
    """The next stream of one op. It stands for ops on that one's state, so that a `GraphDef` can have the seeds."""

    name = "GraphStream"
    any_rank = True
    effect = Effect.HOST
    dtype = staticmethod(always(dtypes.int64))

    @staticmethod
    def shape(extent: Operand, **attrs: Any) -> Shape:
        return (3,)

    @staticmethod
    def expand(extent: Tensor, *, state: Any, seeds: Seeds, blocks: int) -> list[Tensor]:
        graph = current_graph()
        if graph is not None and graph.named is not None:
            return [apply(GraphStream, extent, state=state, seeds=seeds, blocks=blocks)]
        stream = variables.read(handle := state.deref())
        variables.assign(handle, apply(streams.AdvanceStream, stream, extent, blocks=blocks))
        return [stream]


def _seeds(graph_seed: int | None, op_seed: Any, make_up: Callable[[], int]) -> Seeds | None:
    if graph_seed is None and op_seed is None:
        return None
    op_seed = make_up() if op_seed is None else static_attribute(op_seed, "seed")
    key = streams.DEFAULT_KEY if graph_seed is None else graph_seed
    found = int(key % streams.SEED_MODULUS), int(op_seed % streams.SEED_MODULUS)
    return found if any(found) else (0, streams.SEED_MODULUS)


def get_seed(op_seed: Any) -> Seeds | tuple[None, None]:
    """The two seeds that a random op with this `op_seed` would get, or `None` for both if it would have none."""

    def next_in_sequence() -> int:
        with graph_scope(None):
            return int(streams.stateful_source(None)(None, lambda: convert_to_tensor(0), 0).array[1])

    if (graph := current_named_graph()) is not None and not graph.building_function:
        return graph.draws.seeds(op_seed) or (None, None)
    return _seeds(streams.global_seed(), op_seed, next_in_sequence) or (None, None)


class Draws:
    def __init__(self, graph: Any) -> None:
        self._graph = graph
        self._numbers = itertools.count(1)

    def seeds(self, op_seed: Any) -> Seeds | None:
        """The key and the op seed, or `None` if neither the graph nor the op has a seed."""
        return _seeds(self._graph.seed, op_seed, self._numbers.__next__)

    def source(self, op_seed: Any) -> streams.Source | None:
        """`None` in a dataset's function, which runs outside the session's programs."""
        graph = current_graph()
        while graph is not None and graph.name in ("branch", "body", "backward"):
            graph = graph.parent
        return functools.partial(self._stream, op_seed) if graph is self._graph else None

    def _stream(self, op_seed: Any, kind: Hashable, extent: Callable[[], Tensor], blocks: int) -> Tensor:
        seeds, storage = self.seeds(op_seed), variables.VariableStorage(dtypes.int64, (3,), None, "random/op")
        self._graph.starters[id(storage)] = functools.partial(_start, seeds)
        return apply(GraphStream, extent(), state=storage.new_handle().ref(), seeds=seeds or (0, 0), blocks=blocks)


def _start(seeds: Seeds | None, session: Any) -> Tensor:
    key, seed = seeds or streams.Entropy.kernel(np, count=2)
    return variables.VariableStorage(dtypes.int64, (3,), np.array([0, seed, key], np.int64), "random/op").new_handle()
