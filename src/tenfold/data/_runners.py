"""Applying a staged function to the flat elements of one pass."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tenfold.core import shapes
from tenfold.core.context import switched
from tenfold.core.op import Effect
from tenfold.core.tensor import Operand, Tensor
from tenfold.data._seeds import Seeds, stream_for
from tenfold.data._stage import Pass, Stage, stages_in
from tenfold.data._structure import Element
from tenfold.graph.graph import Graph
from tenfold.ops import stacking
from tenfold.ops.loop import Turn, loop
from tenfold.ops.random import forking
from tenfold.ops.replay import replay, trace
from tenfold.ops.rules import Array
from tenfold.runtime.program import Program, is_compilable


class Runner:
    """Applies a function during one pass. `run(prepare(element))` may be split between threads."""

    # Whether calls must be made one after another, and whether they may wait on something outside.
    is_serial = False
    runs_python = True
    # The function for a whole batch of elements, if there is one.
    on_batch: Callable[[Element], Element] | None = None

    def __init__(self, run: Callable[[list[Any]], Sequence[Any]]) -> None:
        self._run = run

    def state(self) -> Any:
        """Where its random numbers have got to, if it has its own."""
        return None

    def prepare(self, element: Element) -> list[Any]:
        return list(element)

    def run(self, arguments: list[Any]) -> Element:
        return tuple(self._run(arguments))

    def __call__(self, element: Element) -> Element:
        return tuple(self._run(self.prepare(element)))


class Staged:
    """A function's graph, whose parameters are an element's `arity` arrays and then what it captured."""

    def __init__(self, graph: Graph, arity: int) -> None:
        self.graph, self.arity = graph, arity
        self.program = Program(graph)
        self.effect = max((node.effect for node in graph.nodes), default=Effect.NONE)
        written = {id(handle) for node in graph.nodes for handle in node.written_handles()}
        self.written = [i for i, parameter in enumerate(graph.parameters[arity:]) if id(parameter) in written]
        self._longest = 0

    @functools.cached_property
    def batched(self) -> Program | None:
        """A program for many elements at once, if they cannot affect each other and XLA can take them."""
        graph, arity = self.graph, self.arity
        is_static = all(shapes.is_static(each.dims) for each in graph.parameters[:arity])
        if self.effect > Effect.READ or not arity or not is_static or not is_compilable(self.program.graph):
            return None

        def all_rows(*tensors: Tensor) -> Sequence[Tensor]:
            rows, captured = tensors[:arity], tensors[arity:]
            body = lambda index, state, slices: Turn([], replay(graph, [*slices, *captured]))  # noqa: E731
            return loop(body, [], limit=stacking.size_along(rows[0], 0), rows=rows, parallel=True).stacked

        rows = [Operand(each.dtype, (None, *each.dims)) for each in graph.parameters[:arity]]
        captured = [Operand(each.dtype, each.dims) for each in graph.parameters[arity:]]
        with switched(None):
            return Program(trace(graph.name, all_rows, rows + captured))

    def run_batch(self, captured: Sequence[Any], batch: Element) -> Element:
        assert self.batched is not None
        length = len(batch[0])
        self._longest = longest = max(self._longest, length)
        if length == longest or not self.batched.is_compiled():
            return tuple(self.batched.run([*batch, *captured]))
        # Repeating the last row is cheaper than compiling again for a short batch.
        padding = np.minimum(np.arange(longest), length - 1)
        return tuple([each[:length] for each in self.batched.run([*(each[padding] for each in batch), *captured])])


class GraphRunner(Runner):
    def __init__(self, staged: Staged, captured: Sequence[Any], words: Callable[[], Pass]) -> None:
        super().__init__(staged.program.run)
        self._staged, self._captured = staged, captured
        self._counters = [i for i, value in enumerate(captured) if forking.is_count(value)]
        self.is_serial = not set(staged.written) <= set(self._counters)
        self.runs_python = staged.effect is Effect.ANY
        self._words = words() if self._counters else None
        if self._words is not None:
            # With a key of the pass's own, the draws do not depend on the process that makes them.
            table = forking.new_table(self._words.state()[1])
            self._captured = [table if forking.is_table(value) else value for value in captured]

    @property
    def on_batch(self) -> Callable[[Element], Element] | None:  # type: ignore[override]
        return functools.partial(self._staged.run_batch, self._captured) if self._staged.batched else None

    def state(self) -> Any:
        return None if self._words is None else self._words.state()

    def prepare(self, element: Element) -> list[Any]:
        arguments = [*element, *self._captured]
        if self._words is not None:
            # Each call draws from a far part of the sequence, whichever thread makes it and whenever.
            counter = forking.new_count(next(self._words.items) << 11 ^ next(self._words.items))
            for position in self._counters:
                arguments[len(element) + position] = counter
        return arguments


class Callee:
    """A function as a stage holds it. `captured` is what it took from outside when the stage was made."""

    def __init__(
        self, runner: Callable[[Callable[[], Pass]], Runner], captured: Sequence[Any], stream: Array | None
    ) -> None:
        self._runner, self._captured = runner, captured
        self._seeds = None if stream is None else Seeds(stream)

    def start(self, saved: Any = None) -> Runner:
        """The runner for a new pass or, given a runner's state, for the rest of one."""
        return self._runner(lambda: self._own_seeds().next_pass(saved))

    def _own_seeds(self) -> Seeds:
        # A function may come to draw numbers only once something that it reads has changed.
        self._seeds = self._seeds or Seeds(stream_for(None).array)
        return self._seeds

    def datasets(self) -> list[Stage]:
        return stages_in(self._captured)

    def state(self) -> Any:
        op_streams = filter(forking.is_op_stream, self._captured)
        return [self._seeds and self._seeds.state(), list(map(forking.position_of, op_streams))]

    def restore(self, saved: Any) -> None:
        seeds, positions = saved
        if seeds is not None:
            self._seeds = Seeds(np.zeros(3, np.int64))
            self._seeds.restore(seeds)
        for op_stream, position in zip(filter(forking.is_op_stream, self._captured), positions, strict=True):
            forking.move_to(op_stream, position)


@dataclasses.dataclass(eq=False)
class AsCallee:
    """Makes the callee for a function that was traced within a graph, from the arrays that it captured there."""

    graph: Graph
    arity: int
    # Whether one more array follows those: the stream from which its random draws start.
    draws: bool

    @functools.cached_property
    def _staged(self) -> Staged:
        return Staged(self.graph, self.arity)

    def __call__(self, arrays: Sequence[Any]) -> Callee:
        captured, stream = (arrays[:-1], arrays[-1]) if self.draws else (arrays, None)
        return Callee(functools.partial(GraphRunner, self._staged, captured), captured, stream)
