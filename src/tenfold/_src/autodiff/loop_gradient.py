"""The gradient of a loop is a loop in the other direction, over values that the forward one stacks for it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tenfold._src.autodiff.backward import Totals, dependents, rule_for
from tenfold._src.autodiff.residuals import BackwardPass
from tenfold._src.core.op import Effect, Record
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ir.graph import Graph, Node
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.ops.array import shaping
from tenfold._src.ops.array.creation import zeros_like
from tenfold._src.ops.control import subgraphs
from tenfold._src.ops.control.loop import Iteration, Layout, Loop, loop
from tenfold._src.ops.control.replay import evaluate
from tenfold._src.ops.math import reduction

# Rows that run together each hold a gradient for every tensor that they share. Beyond this many elements, or rows
# of a number not known yet with tensors this large, they take turns to add to one instead.
MAX_ELEMENTS_TOGETHER, ASSUMED_ROWS = 2**24, 256


@rule_for(Loop)
def _loop_gradient(record: Record, upstreams: list[Any], needed: list[bool], totals: Totals) -> None:
    _LoopGradient(record, upstreams, needed).add_to(totals)


def _where(flags: Sequence[Any]) -> list[int]:
    return [position for position, flag in enumerate(flags) if flag is not None and flag is not False]


class _LoopGradient:
    """Lists named for a kind of value (state, rows, captures, stacked) hold positions among the loop's own."""

    def __init__(self, record: Record, upstreams: list[Any], needed: list[bool]) -> None:
        self.node: Node = record.outputs[0].node  # type: ignore[attr-defined]
        self.layout: Layout = self.node.attrs["layout"]
        self.body: Graph = self.node.subgraphs[0]
        size = self.layout.state
        self.initial, self.row_inputs, self.captured = self.layout.split(record.inputs[2:])
        self.state_in, self.rows_in, self.captures_in = self.layout.split(self.body.parameters[1:])
        self.state_upstreams, self.stacked_upstreams = upstreams[1 : 1 + size], upstreams[1 + size :]
        self.needed_state, self.rows, self.captures = map(_where, self.layout.split(needed[2:]))
        self.stacked = _where(self.stacked_upstreams)
        self.together = self.layout.parallel and self._elements_together() <= MAX_ELEMENTS_TOGETHER
        self.state, self.backward = self._trace_backward(self._varying_state())

    def _elements_together(self) -> int:
        count = self.node.outputs[0].operand.value
        shared = sum(math.prod(size or 1 for size in self.captures_in[i].dims or ()) for i in self.captures)
        return shared * (ASSUMED_ROWS if count is None else int(count))

    def _outer_sources(self) -> list[Tensor]:
        return [*(self.rows_in[i] for i in self.rows), *(self.captures_in[i] for i in self.captures)]

    def _varying_state(self) -> list[int]:
        """The state that depends, on some turn, on an input whose gradient is needed."""
        varying = self.needed_state
        while True:
            reached = dependents(self.body.nodes, [*(self.state_in[i] for i in varying), *self._outer_sources()])
            grown = [i for i in range(self.layout.state) if i in varying or id(self.body.outputs[1 + i]) in reached]
            if grown == varying:
                return varying
            varying = grown

    def _trace_backward(self, varying: list[int]) -> tuple[list[int], BackwardPass]:
        """The state that carries a gradient on some turn, and the backward pass of one turn."""
        active = [i for i in varying if self.state_upstreams[i] is not None]
        while True:
            seeded = [
                *(self.body.outputs[1 + i] for i in active),
                *(self.captures_in[i] for i in self.captures if not self.together),
                *(self.body.outputs[1 + self.layout.state + i] for i in self.stacked),
            ]
            sources = [*self._outer_sources(), *(self.state_in[i] for i in varying)]
            backward = BackwardPass(self.body, seeded, sources)
            for_state = dict(zip(varying, backward.gradients[len(sources) - len(varying) :], strict=True))
            grown = [i for i in varying if i in active or for_state[i] is not None]
            if grown == active:
                self.varying = varying
                return active, backward
            active = grown

    def add_to(self, totals: Totals) -> None:
        backward = self.backward
        count: Any = self.node.outputs[0]
        if count.operand.value is not None:
            # An outer loop would stack the tensor, and so hide that the length is known and the same for each row.
            count = int(count.operand.value)
        row_orders = [order for order in range(len(self.rows)) if backward.gradients[order] is not None]
        captures = self._reached_captures()
        accumulated = [] if self.together else self.captures
        finals = self.node.outputs[1 : 1 + self.layout.state]
        start = [
            *(_or_zeros(self.state_upstreams[i], finals[i]) for i in self.state),
            *(
                _or_zeros(totals.pop(self.captured[i]) if i in captures else None, self.captured[i])
                for i in accumulated
            ),
        ]
        by_row, restore = self._plan_residuals()
        upstream_rows = [self.stacked_upstreams[i] for i in self.stacked]

        def iteration(index: Tensor, carried: list[Tensor], slices: list[Tensor]) -> Iteration:
            value_of = restore(index, slices[len(upstream_rows) :])
            found = backward.replay([*carried, *slices[: len(upstream_rows)]], value_of)
            for_captures = found[len(self.rows) : len(self.rows) + len(self.captures)]
            for_state = dict(zip(self.varying, found[len(found) - len(self.varying) :], strict=True))
            state = [
                for_state[i] if for_state[i] is not None else zeros_like(value_of(self.state_in[i])) for i in self.state
            ]
            stacked = [found[order] for order in row_orders]
            if self.together:
                return Iteration(state, [*stacked, *(for_captures[self.captures.index(i)] for i in captures)])
            return Iteration([*state, *for_captures], stacked)

        finished = loop(
            iteration,
            start,
            limit=count,
            rows=[*upstream_rows, *by_row],
            reverse=not self.together and not self.layout.reverse,
            parallel=self.together,
        )
        for i, gradient in zip(self.state, finished.state, strict=False):
            if i in self.needed_state:
                totals.add(self.initial[i], gradient)
        for order, gradient in zip(row_orders, finished.stacked, strict=False):
            whole = self.row_inputs[self.rows[order]]
            totals.add(whole, self._fit_rows(gradient, whole))
        for order, i in enumerate(captures):
            if self.together:
                each_row = finished.stacked[len(row_orders) + order]
                totals.add(self.captured[i], self._fit_rows(reduction.reduce_sum(each_row, 0), self.captured[i]))
            else:
                totals.add(self.captured[i], finished.state[len(self.state) + self.captures.index(i)])

    def _reached_captures(self) -> list[int]:
        # A capture that is itself a result is seeded twice, so what it gets is never just one seed.
        flags = self.backward.gradients if self.together else self.backward.reaches
        return [self.captures[order] for order in _where(flags[len(self.rows) : len(self.rows) + len(self.captures)])]

    def _fit_rows(self, gradient: Tensor, whole: Tensor) -> Tensor:
        """A loop that ended early, or never ran, has given too few rows, or rows of no known shape."""
        if gradient.shape.is_fully_defined() and gradient.dims == whole.dims:
            return gradient
        return subgraphs.resize(gradient, shaping.shape(whole))

    def _plan_residuals(self) -> tuple[list[Tensor], Any]:
        """The tensors of which each backward turn takes a row, and how it finds each forward value from those."""
        body, backward = self.body, self.backward
        fixed = _same_on_every_iteration(body, self.captures_in)
        # State that gets no gradient on a turn gets zeros, of the shape that it had then.
        with backward.graph.active():
            for i in self.state:
                if not self.state_in[i].shape.is_fully_defined():
                    shaping.shape(self.state_in[i])
        residuals = [t for t in backward.residuals() if id(t) not in fixed and t is not body.inputs[0]]
        row_inputs = dict(zip(map(id, self.rows_in), self.row_inputs, strict=True))
        by_row = [
            self._iterations_taken(row_inputs[id(t)]) if id(t) in row_inputs else self._stack(backward.to_keep(t))
            for t in residuals
        ]

        def restore(index: Tensor, slices: Sequence[Tensor]) -> Any:
            values: dict[int, Tensor] = dict(zip(map(id, self.captures_in), self.captured, strict=True))
            values[id(body.inputs[0])] = index
            for residual, row in zip(residuals, slices, strict=True):
                values[id(residual)] = row if id(residual) in row_inputs else backward.restore(residual, row)
            return lambda t: evaluate(body, [t], values)[0] if id(t) in fixed else values.get(id(t), t)

        return by_row, restore

    def _iterations_taken(self, rows: Tensor) -> Tensor:
        return rows[: self.node.outputs[0]] if self.layout.conditional else rows

    def _stack(self, tensor: SymbolicTensor) -> Tensor:
        """The result of the forward loop that stacks `tensor`, which is added if there is none yet."""
        first = 1 + self.layout.state
        for output, result in zip(self.body.outputs[first:], self.node.outputs[first:], strict=True):
            if output is tensor:
                return result
        count = self.node.outputs[0]
        length = None if count.operand.value is None else int(count.operand.value)
        shape = None if tensor.dims is None else (length, *tensor.dims)
        self.body.outputs.append(tensor)
        self.node.outputs.append(SymbolicTensor(count.graph, self.node, Operand(tensor.dtype, shape)))
        return self.node.outputs[-1]


def _or_zeros(gradient: Tensor | None, like: Tensor) -> Tensor:
    return zeros_like(like) if gradient is None else gradient


def _same_on_every_iteration(body: Graph, captures: Sequence[Tensor]) -> set[int]:
    """The identities of the tensors that the backward loop can compute again from the captures alone."""
    fixed = set(map(id, captures))
    for node in body.nodes:
        if node.effect is Effect.NONE and not node.subgraphs and fixed.issuperset(map(id, node.inputs)):
            fixed.update(map(id, node.outputs))
    return fixed
