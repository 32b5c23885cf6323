"""Running a loop from Python: one iteration at a time at first, and then in compiled chunks where that is possible."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from tenfold._src.core import errors
from tenfold._src.core.backend import HostArray, Runner, routing
from tenfold._src.core.buffers import Value, to_host
from tenfold._src.core.context import graph_scope
from tenfold._src.core.shapes import Shape, is_static, least
from tenfold._src.core.tensor import Operand
from tenfold._src.ir.graph import Graph, Node
from tenfold._src.ops.control.failing import Overrun
from tenfold._src.ops.control.loop import Layout
from tenfold._src.ops.control.replay import retrace
from tenfold._src.ops.control.uneven import Uneven
from tenfold._src.runtime import costs
from tenfold._src.runtime.loops.changing_sizes import ChangingSizes
from tenfold._src.runtime.loops.chunks import Progress, make_chunk
from tenfold._src.runtime.loops.growth import may_resize
from tenfold._src.runtime.tiers import MAX_SPECIALISED, GraphCosts, TierPolicy, shapes_of
from tenfold._src.state import steps

if TYPE_CHECKING:
    from tenfold._src.runtime.program import Program

# State whose shapes have changed more often than this in one run is not expected to keep them.
_FEW_CHANGES = 2


class LoopDriver:
    """Runs a `Loop` node whose length or shapes XLA cannot know in advance, or which has not run often enough."""

    def __init__(
        self, node: Node, make_program: Callable[[Graph], Program], compile_chunk: Callable[[Graph], Runner]
    ) -> None:
        (graph,), self._layout = node.subgraphs, node.attrs["layout"]
        self._body = make_program(graph)
        self._make_chunk = functools.partial(make_chunk, make_program=make_program, compile_chunk=compile_chunk)
        self._stacked = [output.operand for output in graph.outputs[1 + self._layout.state :]]
        self._stacked_for = functools.lru_cache(MAX_SPECIALISED)(
            functools.partial(_stacked_if_never_run, self._body.graph, self._stacked)
        )
        self._keeps_shapes = all(is_static(each.dims) for each in graph.inputs[1 : 1 + self._layout.state])
        self._grows = any(map(may_resize, self._body.graph.nodes))
        # A chunk is tried a little before the body would be compiled by itself.
        self._policy, self._costs = TierPolicy(0.9 * costs.compiling(self._body.graph)), GraphCosts(self._body.graph)
        # By the shapes of the state, rows and captures. `None` marks those for which there can be no chunk.
        self._chunks: dict[tuple[Shape, ...], Callable[..., Progress] | None] = {}
        self._padded = ChangingSizes(self._body, self._layout, compile_chunk)

    @steps.indivisible
    def __call__(self, arguments: list[Value]) -> list[Value]:
        layout: Layout = self._layout
        limit, proceed = int(to_host(arguments[0])), to_host(arguments[1])
        state, rows, captured = layout.split(arguments[2:])
        arguments.clear()
        # The state stays on its device, but rows are sliced, and stacked values joined, on the host.
        rows = list(map(to_host, rows))
        if not layout.conditional and any(len(each) != max(limit, 0) for each in rows):
            raise errors.invalid(f"The tensors of a loop must have one length, but have {[len(x) for x in rows]}.")
        fixed_shapes = (*(shape and shape[1:] for shape in shapes_of(rows)), *shapes_of(captured))
        columns: list[list[HostArray | list[Value]]] = [[] for _ in self._stacked]
        done, needs_single_step, may_pad = 0, False, self._padded.is_possible
        shapes, changes = shapes_of(state) + fixed_shapes, 0
        while done < limit and proceed:
            if steps.PAUSES:
                steps.reach(steps.Boundary.ITERATION)
            index = limit - 1 - done if layout.reverse else done
            before, shapes = shapes, shapes_of(state) + fixed_shapes
            changes += shapes != before
            inputs = [np.array(index, np.int32), *state, *[each[index, ...] for each in rows], *captured]
            state.clear()
            chunk = self._chunks.get(shapes) or (self._padded.chunk_for(shapes) if may_pad else None)
            if chunk is None and shapes not in self._chunks and not (may_pad and self._padded.has_chunks):
                is_foreseeable = not layout.conditional and changes <= _FEW_CHANGES
                chunk = self._consider_compiling(shapes, inputs, limit - done - 1 if is_foreseeable else 0)
            if chunk and not needs_single_step:
                try:
                    count, proceed, state, blocks, needs_single_step = chunk(inputs, rows, index, limit - done)
                except Overrun:
                    # The iteration at fault may be far ahead, so the same chunk is not tried again from the next one.
                    if self._chunks.get(shapes):
                        self._chunks[shapes] = None
                    state, may_pad = layout.split(inputs[1:])[0], False
                    continue
            else:
                count, proceed, state, blocks, _ = self._single_step(inputs)
                if needs_single_step and shapes_of(state) + fixed_shapes == shapes:
                    # The resize did not grow the loop's state, so it may recur on every iteration.
                    self._chunks[shapes] = None
                needs_single_step = False
            for column, block in zip(columns, blocks, strict=True) if count else ():
                column.append(block)
            done += count
        order = -1 if layout.reverse else 1
        models = self._stacked if done else self._stacked_for(shapes)
        stacked = [_join(column[::order], row) for column, row in zip(columns, models, strict=True)]
        return [np.array(done, np.int32), *state, *stacked]

    def _single_step(self, inputs: list[Value]) -> Progress:
        proceed, *state = self._body(inputs)
        stacked = state[self._layout.state :]
        del state[self._layout.state :]
        if routing.is_on:
            proceed, stacked = to_host(proceed), list(map(to_host, stacked))
        return Progress(1, proceed, state, [value[None] if type(value) is np.ndarray else [value] for value in stacked])

    def _consider_compiling(
        self, shapes: tuple[Shape, ...], inputs: Sequence[Value], iterations_to_come: int
    ) -> Callable[..., Progress] | None:
        # If the shapes of the state may change, one iteration shows whether they do.
        is_steady = self._keeps_shapes or (self._policy.has_seen(shapes) and not self._grows)
        cost = functools.partial(self._costs.interpreting, inputs)
        to_come, extra = iterations_to_come if is_steady else 0, self._body.caution.surcharge()
        if self._policy.should_compile(shapes, cost, runs_to_come=to_come, surcharge=extra):
            if len(self._chunks) >= MAX_SPECIALISED:
                self._chunks.clear()
            with graph_scope(None):
                chunk = self._make_chunk(self._body, self._layout, shapes)
                self._chunks[shapes] = chunk or self._padded.with_padded_selections(shapes)
        return self._chunks.get(shapes)


def _stacked_if_never_run(body: Graph, known: Sequence[Operand], shapes: tuple[Shape, ...]) -> Sequence[Operand]:
    """What one iteration would have stacked, given the shapes of its inputs. Only a trace can tell."""
    if all(is_static(each.shape) for each in known):
        return known
    operands = [Operand(each.dtype, shape) for each, shape in zip(body.inputs, [(), *shapes], strict=True)]
    try:
        with graph_scope(None):
            return [each.operand for each in retrace(body, operands).outputs[-len(known) :]]
    except errors.OpError:
        return known


def _join(blocks: Sequence[HostArray | list[Value]], row: Operand) -> HostArray | Uneven:
    """The stack of all iterations' values, given in consecutive blocks."""
    if not blocks:
        return np.zeros([0, *least(row.shape)], row.dtype.numpy)
    arrays = [block for block in blocks if isinstance(block, np.ndarray)]
    if len(arrays) == len(blocks) and all(array.shape[1:] == arrays[0].shape[1:] for array in arrays):
        return np.concatenate(arrays)
    return Uneven(
        [block[i] if isinstance(block, list) else block[i, ...] for block in blocks for i in range(len(block))]
    )
