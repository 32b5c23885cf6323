"""Driving a loop from Python: turn by turn at first, and then in compiled stretches where that is possible."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tenfold._src.core import dtypes, errors
from tenfold._src.core.backend import routing
from tenfold._src.core.buffers import to_host
from tenfold._src.core.context import graph_scope
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.shapes import is_static
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ir.graph import Graph, Node
from tenfold._src.ops.array import creation, indexing
from tenfold._src.ops.control.failing import Overrun
from tenfold._src.ops.control.loop import Iteration, Layout, Uneven, loop
from tenfold._src.ops.control.replay import replay, retrace, trace
from tenfold._src.runtime import costs, interludes, lanes, watchdog
from tenfold._src.runtime.passes import simplified
from tenfold._src.runtime.program import MAX_SPECIALISED, Account, Program, is_compilable, shapes_of
from tenfold._src.runtime.speculation import may_resize, speculate

# A compiled stretch has room for about this many elements of rows and stacked values.
STRETCH_ELEMENTS = 2**18
# One that interludes may cut short has less, since it pays for its room however few turns it takes.
INTERRUPTED_ELEMENTS = 2**13
# Ctrl-C is noticed only between stretches, so none does more than the interpreter would in so many nanoseconds.
STRETCH_COST = 2e9


class Stretch(NamedTuple):
    """A compiled program that takes up to `turns` turns at a time, so that it serves a loop of any length."""

    program: Program
    iterations: int
    # What to run after each stretch, on the last values that it gives and on the captures.
    interludes: Program | None
    # Whether it stops before a turn that would resize something.
    speculates: bool


class LoopDriver:
    """Runs a `Loop` node whose length or shapes XLA cannot know in advance, or which has not earned compilation."""

    def __init__(self, node: Node, make_program: Callable[..., Program]) -> None:
        self._layout: Layout = node.attrs["layout"]
        self._make_program = make_program
        self._body = make_program(node.subgraphs[0])
        self._stacked = [output.operand for output in node.subgraphs[0].outputs[1 + self._layout.state :]]
        self._grows = any(map(may_resize, self._body.graph.nodes))
        # A stretch is tried a little before the body would be compiled by itself.
        self._account = Account(self._body.graph, share=0.9)
        self._keeps_shapes = all(is_static(each.dims) for each in node.subgraphs[0].inputs[1 : 1 + self._layout.state])
        self._stretches: dict[Hashable, Stretch | None] = {}

    def __call__(self, arguments: list[Any]) -> list[Any]:
        layout, limit, proceed = self._layout, int(to_host(arguments[0])), to_host(arguments[1])
        state, rows, captured = layout.split(arguments[2:])
        arguments.clear()
        # The state stays on its device, but rows are dealt out, and stacked values gathered, on the host.
        rows = list(map(to_host, rows))
        if not layout.conditional and any(len(each) != max(limit, 0) for each in rows):
            raise errors.invalid(f"The tensors of a loop must have one length, but have {[len(x) for x in rows]}.")
        fixed_shapes = (*(shape[1:] for shape in shapes_of(rows)), *shapes_of(captured))
        blocks: list[list[Any]] = [[] for _ in self._stacked]
        done, refused = 0, None
        while done < limit and proceed:
            index = limit - 1 - done if layout.reverse else done
            key = shapes_of(state) + fixed_shapes
            handed = [np.array(index, np.int32), *state, *[each[index, ...] for each in rows], *captured]
            state.clear()
            if key not in self._stretches:
                self._consider_compiling(key, handed, 0 if layout.conditional else limit - done - 1)
            if key != refused and (stretch := self._stretches.get(key)):
                try:
                    taken, proceed, state, pieces = self._run_stretch(stretch, handed, rows, index, limit - done)
                except Overrun:
                    self._stretches[key], state = None, layout.split(handed[1:])[0]
                    continue
                refused = key if stretch.speculates and taken < min(stretch.iterations, limit - done) else None
            else:
                proceed, *state = self._body(handed)
                if routing.is_on:
                    proceed, state[layout.state :] = to_host(proceed), map(to_host, state[layout.state :])
                taken, pieces = (
                    1,
                    [value[None] if type(value) is np.ndarray else [value] for value in state[layout.state :]],
                )
                del state[layout.state :]
                if key == refused and shapes_of(state) + fixed_shapes == key:
                    self._stretches[key] = None  # what it resizes is no buffer, so that may happen on every turn
            for column, piece in zip(blocks, pieces, strict=True) if taken else ():
                column.append(piece)
            done += taken
        stacked = [_join(b[::-1] if layout.reverse else b, spec) for b, spec in zip(blocks, self._stacked, strict=True)]
        return [np.array(done, np.int32), *state, *stacked]

    def _consider_compiling(self, key: tuple[Any, ...], arguments: Sequence[Any], iterations_to_come: int) -> None:
        # Where it is not known, one turn shows whether the shapes stay as they are.
        is_steady = self._keeps_shapes or (self._account.has_seen(key) and not self._grows)
        if self._account.has_earned(key, arguments, iterations_to_come if is_steady else 0):
            if len(self._stretches) >= MAX_SPECIALISED:
                self._stretches.clear()
            with graph_scope(None):
                self._stretches[key] = self._make_stretch(key)

    def _make_stretch(self, shapes: Sequence[Any]) -> Stretch | None:
        layout, general = self._layout, self._body.graph
        operands = [Operand(tensor.dtype, shape) for tensor, shape in zip(general.inputs, [(), *shapes], strict=True)]
        if not all(is_static(operand.shape) for operand in operands[: 1 + layout.state + layout.rows]):
            return None
        try:
            body, holds = (
                speculate(general, operands) if self._grows else (simplified(retrace(general, operands)), None)
            )
        except errors.OpError:
            return None
        if any(lanes.are_needed(graph, self._body.device) for graph in (body, holds) if graph):
            return None
        state, rows, captured = layout.split(operands[1:])
        results = body.outputs[1:]
        parted = None if is_compilable(body) else interludes.part(body, len(captured))
        body = parted.quiet if parted else body
        if not is_compilable(body) or any(a.shape != b.dims for a, b in zip(state, results, strict=False)):
            return None
        speed = self._body.backend.costs
        if watchdog.must_be_driven(body, speed):
            return None
        # The test of the next turn is made before there is a row for it.
        if holds and (parted or not is_compilable(holds) or _reads_rows(holds, layout)):
            return None
        per_iteration = _elements([*rows, *(result.operand for result in results[layout.state :])])
        # Each stretch copies the state in and out, so it must be long enough to pay for that.
        copied = _elements([each for each in (*state, *captured) if not each.dtype.element])
        room = max(INTERRUPTED_ELEMENTS if parted else STRETCH_ELEMENTS, copied)
        affordable = int(STRETCH_COST / costs.running_compiled(body, speed._replace(per_node=costs.INTERPRETED_NODE)))
        iterations = max(min(room // per_iteration, affordable) if per_iteration else affordable, 4)
        scalar = Operand(dtypes.int32, ())
        blocks = [Operand(row.dtype, (iterations, *row.shape)) for row in rows]
        function = _stretch_of(body, layout, iterations, len(results) - layout.state, parted, holds)
        graph = trace("stretch", function, [scalar, scalar, *state, *blocks, *captured])
        pause = self._make_program(parted.interludes) if parted else None
        return Stretch(
            self._make_program(graph, compile_at_once=True, is_stretch=True), iterations, pause, holds is not None
        )

    def _run_stretch(self, stretch: Stretch, handed: list[Any], rows: Sequence[Any], index: int, left: int) -> Any:
        layout, iterations = self._layout, min(stretch.iterations, left)
        first = index - iterations + 1 if layout.reverse else index
        state, _, captured = layout.split(handed[1:])
        blocks = [_padded(each[first : first + iterations], stretch.iterations) for each in rows]
        bounds = [np.array(first, np.int32), np.array(iterations, np.int32)]
        taken, proceed, *results = stretch.program([*bounds, *state, *blocks, *captured])
        edge = layout.state + len(self._stacked)
        if stretch.interludes:
            stretch.interludes([*results[edge:], *captured])
        taken = int(to_host(taken))
        filled = slice(iterations - taken, iterations) if layout.reverse else slice(taken)
        pieces = [to_host(block)[filled] for block in results[layout.state : edge]]
        return taken, to_host(proceed), results[: layout.state], pieces


def _elements(operands: Sequence[Operand]) -> int:
    return sum(max(math.prod(size or 1 for size in operand.shape or ()), 1) for operand in operands)


def _reads_rows(graph: Graph, layout: Layout) -> bool:
    used = {id(tensor) for node in graph.nodes for tensor in node.inputs}
    return not used.isdisjoint(map(id, layout.split(graph.inputs[1:])[1]))


def _stretch_of(
    body: Graph, layout: Layout, room: int, stacks: int, parted: interludes.Parted | None, holds: Graph | None
) -> Callable[..., Sequence[Tensor]]:
    """A loop over `body` that reads its rows from, and writes its stacked values to, buffers of a fixed size."""
    edge = layout.state + stacks

    def stretch(first: Tensor, iterations: Tensor, *values: Tensor) -> Sequence[Tensor]:
        initial, rows, captured = layout.split(values)
        buffers = [creation.zeros([room, *each.dims], each.dtype) for each in body.outputs[1 + layout.state : 1 + edge]]
        blanks = [creation.zeros(each.dims, each.dtype) for each in body.outputs[1 + edge :]]

        def can_take(done: Any, state: Sequence[Tensor], proceed: Tensor) -> Tensor:
            if holds is None:
                return proceed
            index = first + (iterations - 1 - done if layout.reverse else done)
            return proceed & replay(holds, [index, *state, *(each[0] for each in rows), *captured])[0]

        def iteration(done: Tensor, carried: list[Tensor], _: list[Tensor]) -> Iteration:
            place = iterations - 1 - done if layout.reverse else done
            state, buffers = carried[1 : 1 + layout.state], carried[1 + layout.state : 1 + edge]
            proceed, *results = replay(body, [first + place, *state, *(each[place] for each in rows), *captured])
            filled = [
                indexing.set_item(b, place, x) for b, x in zip(buffers, results[layout.state : edge], strict=True)
            ]
            goes_on = (
                proceed & ~parted.is_due(results[edge:])
                if parted
                else can_take(done + 1, results[: layout.state], proceed)
            )
            return Iteration([proceed, *results[: layout.state], *filled, *results[edge:]], proceed=goes_on)

        true = convert_to_tensor(True)
        finished = loop(
            iteration, [true, *initial, *buffers, *blanks], limit=iterations, proceed=can_take(0, initial, true)
        )
        return [finished.iterations, *finished.state]

    return stretch


def _padded(block: Any, length: int) -> Any:
    if len(block) == length:
        return block
    padded = np.zeros((length, *block.shape[1:]), block.dtype)
    padded[: len(block)] = block
    return padded


def _join(blocks: Sequence[Any], row: Operand) -> Any:
    """The stack of all turns' values, given in consecutive blocks."""
    if not blocks:
        return np.zeros([0, *(size or 0 for size in row.shape or ())], row.dtype.numpy)
    if all(type(block) is np.ndarray and block.shape[1:] == blocks[0].shape[1:] for block in blocks):
        return np.concatenate(blocks)
    return Uneven([block[i] if type(block) is list else block[i, ...] for block in blocks for i in range(len(block))])
