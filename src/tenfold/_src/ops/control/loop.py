"""The `Loop` op, which serves for `while`, `for`, `scan` and `vectorized_map` alike, and how to trace one."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from tenfold._src.core import dtypes, errors, shapes
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.dispatch import apply, apply_many
from tenfold._src.core.dtypes import DType
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ir.graph import Graph, current_graph
from tenfold._src.ops.array import creation, stacking
from tenfold._src.ops.array.identity import Identity, PassThrough
from tenfold._src.ops.control import growth, subgraphs, trip_count
from tenfold._src.ops.control.uneven import Uneven
from tenfold._src.ops.rules import Array, Namespace

UNLIMITED = int(np.iinfo(np.int32).max)


class Layout(NamedTuple):
    """How a loop's inputs and outputs divide. To `lax.scan`, state is the carry, rows are xs, stacked values are ys.

    node inputs:   limit, proceed, *state, *rows, *captures
    body inputs:   index, *state, *one row of each, *captures
    body outputs:  proceed, *state, *values to stack
    node outputs:  count, *state, *stacked values
    """

    state: int
    rows: int
    # Whether `proceed` can end the loop early. If not, it runs `limit` times, which is the length of all `rows`.
    conditional: bool = False
    # Whether the index counts down from `limit - 1`. Stacked values are in order of index either way.
    reverse: bool = False
    # Whether the iterations are independent, and should be vectorised where possible.
    parallel: bool = False

    def split(self, values: Sequence[Any]) -> tuple[list[Any], list[Any], list[Any]]:
        """The state, rows and captures among the inputs that follow the leading ones."""
        edge = self.state + self.rows
        return list(values[: self.state]), list(values[self.state : edge]), list(values[edge:])


class Loop(Op, name="Loop"):
    extra_attributes = ("stretchy",)
    multiple_results = any_rank = True

    @staticmethod
    def dtype(*operands: Operand, graphs: Sequence[Graph], **attrs: object) -> Sequence[DType]:
        return [dtypes.int32, *(output.dtype for output in graphs[0].outputs[1:])]

    @staticmethod
    def shape(
        limit: Operand, *operands: Operand, graphs: Sequence[Graph], layout: Layout, **attrs: object
    ) -> list[Shape]:
        (body,) = graphs
        count = None if layout.conditional or limit.value is None else max(int(limit.value), 0)
        stacked = [
            None if output.dims is None else (count, *output.dims) for output in body.outputs[1 + layout.state :]
        ]
        return [(), *(state.dims for state in body.inputs[1 : 1 + layout.state]), *stacked]


class EnsureEven(PassThrough, name="EnsureEven"):
    """Raises if a loop's stacked values are `Uneven`, which users must never see."""

    gradient = staticmethod(Identity.gradient)

    @staticmethod
    def kernel(xp: Namespace, x: Array, **attrs: object) -> Any:
        if isinstance(x, Uneven):
            found = " and ".join(list(dict.fromkeys(shapes.show(row.shape) for row in x.rows))[:2])
            raise errors.invalid(f"The results of a loop's turns cannot be stacked, since they have shapes {found}.")
        return x


def ensure_even(stacked: Tensor) -> Tensor:
    return stacked if stacked.dims and shapes.is_static(stacked.dims[1:]) else apply(EnsureEven, stacked)


class Iteration(NamedTuple):
    """What one run of a loop's body gives."""

    state: Sequence[Tensor]
    stacked: Sequence[Tensor] = ()
    # A scalar bool: whether to go on. It is `None` exactly if the loop was given no `proceed`.
    proceed: Tensor | None = None


class LoopResult(NamedTuple):
    iterations: Tensor
    state: list[Tensor]
    stacked: list[Tensor]


Body = Callable[[Tensor, list[Any], list[Tensor]], Iteration]


def loop(
    body: Body,
    state: Sequence[Tensor | None],
    *,
    limit: Any = UNLIMITED,
    proceed: Tensor | None = None,
    rows: Sequence[Tensor] = (),
    reverse: bool = False,
    parallel: bool = False,
    stretchy: Collection[int] = (),
    invariants: Sequence[Shape] | None = None,
) -> LoopResult:
    """Call `body(index, state, one row of each of rows)` at most `limit` times, and while it says to proceed.

    In a trace this adds one node. The body is traced again until the shapes of the state are stable, starting
    from `invariants` if those are given. State that is `None` is first set by the body.
    """
    limit = convert_to_tensor(limit, dtypes.int32)
    layout = Layout(len(state), len(rows), proceed is not None, reverse, parallel)
    if current_graph() is None:
        return _run_eagerly(body, list(state), int(limit), proceed, rows, layout)
    initial = list(state)
    marked = {position for position, value in enumerate(state) if value is None or value.stretchy} | set(stretchy)
    known = [None if value is None else value.dims for value in state]
    if invariants is not None:
        known = [shapes.widen(own, declared) for own, declared in zip(known, invariants, strict=True)]
    can_pad = set(marked)
    while True:
        graph, iteration, growths = _trace(body, initial, known, rows, marked)
        before = [*known], [value is None for value in initial]
        for position, result in enumerate(iteration.state):
            initial[position], known[position] = _join_state(
                initial[position], known[position], result, position in can_pad
            )
            if not subgraphs.is_empty(result):
                can_pad.discard(position)
        if before == (known, [False] * len(initial)):
            break
    with graph.active():
        graph.set_outputs(
            [
                convert_to_tensor(True) if iteration.proceed is None else iteration.proceed,
                *iteration.state,
                *iteration.stacked,
            ]
        )
    subgraphs.hoist_reads([graph])
    if proceed is not None and not rows:
        iterations = trip_count.counted_iterations(graph, initial, proceed, limit)  # type: ignore[arg-type]
        if iterations is not None:
            limit, proceed, layout = iterations, None, layout._replace(conditional=False)
            with graph.active():
                graph.outputs[0] = graph.local(convert_to_tensor(True))
    final_sizes = {} if layout.conditional or reverse else growth.reserve(graph, growths, initial, limit)
    growth.make_room(graph, growths, initial)
    start = convert_to_tensor(True) if proceed is None else proceed
    inputs: list[Any] = [limit, start, *initial, *rows, *graph.captured]
    count, *results = apply_many(Loop, *inputs, graphs=(graph,), layout=layout, stretchy=frozenset(marked))
    if not layout.conditional and limit.operand.value is not None:
        count.operand = count.operand._replace(value=np.array(max(int(limit.operand.value), 0), np.int32))  # type: ignore[misc]
    results = [final_sizes.get(position, result) for position, result in enumerate(results)]
    return LoopResult(count, results[: len(state)], results[len(state) :])


def _trace(
    body: Body,
    initial: Sequence[Tensor | None],
    known: Sequence[Shape],
    rows: Sequence[Tensor],
    marked: Collection[int],
) -> tuple[Graph, Iteration, list[growth.Growth]]:
    graph = Graph("body", current_graph())
    index = graph.placeholder(dtypes.int32, ())
    state = [
        None if value is None else graph.placeholder(value.dtype, shape)
        for value, shape in zip(initial, known, strict=True)
    ]
    for position, placeholder in enumerate(state):
        if placeholder is not None and position in marked:
            placeholder.stretchy = True
    slices: list[Tensor] = [graph.placeholder(each.dtype, each.dims and each.dims[1:]) for each in rows]
    with graph.active(), growth.recorded_in(graph) as growths:
        return graph, body(index, state, slices), growths


def _join_state(initial: Tensor | None, known: Shape, result: Tensor, can_pad: bool) -> tuple[Tensor, Shape]:
    """The starting value of one piece of state, and the shape that covers both it and what the body makes of it."""
    if initial is None:
        initial = subgraphs.blank_like(result)
        known = initial.dims
    elif initial.dtype is not result.dtype:
        message = f"A loop's state starts as {initial.dtype.name}, but its body makes it {result.dtype.name}."
        raise errors.also_as(errors.invalid(f"{message}\n\nGive the starting value that dtype."), TypeError)
    elif can_pad and (padded := subgraphs.pad_if_empty(initial, result.dims)) is not initial:
        initial, known = padded, padded.dims
    return initial, shapes.widen(known, result.dims)


def _run_eagerly(
    body: Body, state: list[Any], limit: int, proceed: Tensor | None, rows: Sequence[Tensor], layout: Layout
) -> LoopResult:
    columns = [stacking.unstack(each) for each in rows]
    indices = range(limit)[::-1] if layout.reverse else range(limit)
    iterations = []
    for index in indices:
        if proceed is not None and not proceed:
            break
        iteration = body(convert_to_tensor(index, dtypes.int32), state, [column[index] for column in columns])
        state, proceed = list(iteration.state), iteration.proceed
        iterations.append(iteration.stacked)
    if iterations:
        stacked = [
            stacking.stack(list(column)) for column in zip(*iterations[:: -1 if layout.reverse else 1], strict=True)
        ]
    else:
        # Only a trace can tell what a body that never ran would have given.
        _, iteration, _ = _trace(body, state, [value.dims for value in state], rows, ())
        stacked = [creation.zeros([0, *shapes.least(each.dims)], each.dtype) for each in iteration.stacked]
    return LoopResult(convert_to_tensor(len(iterations)), state, stacked)
