"""What a staged loop runs, and how to split that so that one iteration can be traced by itself."""

from __future__ import annotations

import dataclasses
import types
from collections.abc import Callable, Sequence

from tenfold._src.core import dtypes, shapes
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import creation, stacking
from tenfold._src.ops.control.branch import branch
from tenfold._src.ops.control.loop import UNLIMITED, ensure_even
from tenfold._src.ops.math import arithmetic, logic
from tenfold._src.staging.flow.branching import stage_branch
from tenfold._src.staging.flow.state import LocalVariables
from tenfold._src.staging.journal.places import Local, Place
from tenfold._src.staging.values.treedefs import TreeDef

# Takes the index and a row of each of the loop's `rows`. It gives the condition for going on (`None` if the loop
# has none), and tensors to stack.
Body = Callable[[Tensor, Sequence[Tensor]], tuple[Tensor | None, Sequence[Tensor]]]
# Gives the shapes that the user declared for one part of the carry.
Invariants = Callable[[Place, TreeDef], Sequence[shapes.Shape]]


@dataclasses.dataclass
class LoopPlan:
    body: Body
    variables: LocalVariables
    limit: int | Tensor = UNLIMITED
    proceed: Tensor | None = None
    rows: Sequence[Tensor] = ()
    reverse: bool = False
    parallel: bool = False
    # Whether containers are carried leaf by leaf from the start, as those given to `while_loop` are.
    by_contents: bool = False
    # Whether the loop is unrolled if it cannot be staged.
    may_unroll: bool = False
    invariants: Invariants | None = None
    # Makes dense tensors of the stacked values, whose shapes may differ between iterations.
    densify: Callable[[Sequence[Tensor]], list[Tensor]] = lambda stacked: list(map(ensure_even, stacked))


def first_iterations(plan: LoopPlan, count: int) -> tuple[LoopPlan, Callable[[], LoopPlan]]:
    """The plan for the first `count` iterations, and what gives the plan for the rest once they are staged."""
    proceed, limit = Local(types.CellType(plan.proceed), "whether the loop goes on"), _limit_of(plan)
    skipped = arithmetic.maximum(limit - count, 0)

    def body(index: Tensor, rows: Sequence[Tensor]) -> tuple[Tensor | None, Sequence[Tensor]]:
        result = plan.body(index + skipped if plan.reverse else index, rows)
        proceed.set(result[0])
        return result

    head = dataclasses.replace(
        plan,
        body=body,
        variables=LocalVariables([*plan.variables.assigned, proceed], [*plan.variables.live, proceed]),
        limit=arithmetic.minimum(limit, count),
        rows=[each[-count:] if plan.reverse else each[:count] for each in plan.rows],
    )
    return head, lambda: _after(plan, count, proceed.get())


def _limit_of(plan: LoopPlan) -> Tensor:
    return convert_to_tensor(plan.limit, dtypes.int32)


def _after(plan: LoopPlan, count: int, proceed: Tensor | None) -> LoopPlan:
    return dataclasses.replace(
        plan,
        body=plan.body if plan.reverse else lambda index, rows: plan.body(index + count, rows),
        limit=arithmetic.maximum(_limit_of(plan) - count, 0),
        proceed=proceed,
        rows=[each[:-count] if plan.reverse else each[count:] for each in plan.rows],
    )


def first_iteration_then(
    stage_rest: Callable[[LoopPlan], list[Tensor]], plan: LoopPlan, stacked: Sequence[Operand]
) -> list[Tensor]:
    """Under the loop's condition, stage its first iteration alone and then the rest. Gives what they stack."""
    limit = _limit_of(plan)

    def all_iterations() -> tuple[Tensor, ...]:
        index = limit - 1 if plan.reverse else convert_to_tensor(0)
        proceed, values = plan.body(index, [each[index] for each in plan.rows])
        first = plan.densify([value[None] for value in values])
        return tuple(joined(first, stage_rest(_after(plan, 1, proceed)), plan.reverse))

    def no_iteration() -> tuple[Tensor, ...]:
        return tuple(plan.densify([creation.zeros([0, *shapes.least(x.shape)], x.dtype) for x in stacked]))

    runs = limit > 0 if plan.proceed is None else logic.logical_and(plan.proceed, limit > 0)
    return list(stage_branch(runs, [no_iteration, all_iterations], plan.variables))


def joined(first: Sequence[Tensor], rest: list[Tensor], reverse: bool) -> list[Tensor]:
    """Concatenate what the first iterations stacked with what the rest did."""

    def column(head: Tensor, tail: Tensor) -> Tensor:
        both = [tail, head] if reverse else [head, tail]
        if tail.dims and shapes.is_static(tail.dims[1:]):
            return stacking.concat(both, 0)
        # A stack of zero iterations lacks the sizes that are not known while tracing.
        has_rows = convert_to_tensor(stacking.size_along(tail, 0) > 0)
        return branch(has_rows, [lambda: [head], lambda: [stacking.concat(both, 0)]])[0]

    return list(map(column, first, rest)) if first else rest
