"""Proving that the checks in a counted loop cannot fail, by working out its counters for all iterations at once.

A check that stays costs several calls on every iteration, and makes each later write to a variable conditional.
"""

from __future__ import annotations

import numpy as np

from tenfold._src.core import dtypes, errors
from tenfold._src.core.backend import HostArray
from tenfold._src.core.dispatch import NO_FLOAT_WARNINGS
from tenfold._src.core.op import Elementwise
from tenfold._src.ir.graph import Graph, Node
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.ops.control.loop import Loop
from tenfold._src.ops.control.trip_count import fixed_step

# Loops that have more iterations than this, with those around them, keep their checks.
_MOST_ITERATIONS = 2**20
_COUNTED = dtypes.INDEX | {dtypes.bool}


def mark_safe_checks(graph: Graph) -> bool:
    """Mark, in a private graph, the nodes whose checks hold on every iteration. It says whether there were any."""
    _Counters().visit(graph, ())
    return any(node.is_safe for node in graph.walk())


class _Counters:
    """The values of scalars, as arrays with an axis for each enclosing loop. The innermost loop's comes first."""

    def __init__(self) -> None:
        self._scalars: dict[int, HostArray] = {}
        # For a vector that a loop has stacked, the values that its scalar had within that loop.
        self._stacks: dict[int, HostArray] = {}

    def _value(self, tensor: SymbolicTensor) -> HostArray | None:
        if tensor.dims != () or tensor.dtype not in _COUNTED:
            return None
        return self._scalars.get(id(tensor), tensor.operand.value)

    def visit(self, graph: Graph, iterations: tuple[int, ...]) -> None:
        for node in graph.nodes:
            if node.op is Loop:
                self._loop(node, iterations)
            elif iterations and not node.subgraphs:
                self._plain(node)

    def _plain(self, node: Node) -> None:
        values = [self._value(tensor) for tensor in node.inputs]
        if node.op.checks and node.op.judges_each_value:
            pairs = zip(node.inputs, values, strict=True)
            operands = [x.operand if value is None else x.operand._replace(value=value) for x, value in pairs]
            node.is_safe = not node.op.can_fail(*operands, **node.attrs)
        is_arithmetic = issubclass(node.op, Elementwise) and not node.op.multiple_results
        if is_arithmetic and node.outputs[0].dtype in _COUNTED and all(value is not None for value in values):
            try:
                found = NO_FLOAT_WARNINGS.copy().run(node.op.kernel, np, *values, **node.attrs)
            except errors.OpError:
                return
            self._scalars[id(node.outputs[0])] = np.asarray(found).astype(node.outputs[0].dtype.numpy)

    def _loop(self, node: Node, outer: tuple[int, ...]) -> None:
        layout, (body,), count = node.attrs["layout"], node.subgraphs, node.outputs[0].operand.value
        if not count or int(count) * np.prod(outer) > _MOST_ITERATIONS:
            return
        index = np.arange(count, dtype=np.int32).reshape(-1, *[1] * len(outer))
        initial, rows, captured = layout.split(node.inputs[2:])
        state = layout.split(body.inputs[1:])[0]
        done = index[::-1] if layout.reverse else index
        known = [
            index,
            *(self._state(*each, done) for each in zip(initial, state, body.outputs[1:], strict=False)),
            *(self._stacks.get(id(each)) for each in rows),
            *map(self._value, captured),
        ]
        self._scalars |= {id(x): value for x, value in zip(body.inputs, known, strict=True) if value is not None}
        self.visit(body, (int(count), *outer))
        for inner, stacked in zip(body.outputs[1 + layout.state :], node.outputs[1 + layout.state :], strict=True):
            if (value := self._value(inner)) is not None:
                self._stacks[id(stacked)] = value

    def _state(
        self, initial: SymbolicTensor, before: SymbolicTensor, after: SymbolicTensor, done: HostArray
    ) -> HostArray | None:
        first = self._value(initial)
        if first is None or after is before:
            return first
        step = fixed_step(before, after, through_casts=False)
        return (first + done.astype(np.int64) * step).astype(before.dtype.numpy) if step else None
