"""Staging a Python loop: finding its carry, and tracing its body until the carry's treedefs reach a fixed point."""

from __future__ import annotations

import dataclasses
import random
import re
from collections.abc import Callable, Hashable, Sequence
from typing import NoReturn

from tenfold._src.core import dtypes, shapes
from tenfold._src.core.context import graph_scope
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.op import Effect
from tenfold._src.core.tensor import Reference, Tensor
from tenfold._src.ir.editing import fingerprint, value_key
from tenfold._src.ir.evaluation import Evaluator
from tenfold._src.ir.graph import Graph, current_graph
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.ops.array import stacking
from tenfold._src.ops.control.branch import branch
from tenfold._src.ops.control.joining_blocks import join_blocks
from tenfold._src.ops.control.loop import UNLIMITED, Iteration, ensure_even, loop
from tenfold._src.ops.control.replay import replay_node
from tenfold._src.ops.math import arithmetic, logic
from tenfold._src.ops.math.casting import cast
from tenfold._src.staging.failure import cannot_stage
from tenfold._src.staging.flow.branching import map_choice, stage_branch
from tenfold._src.staging.flow.building import built_around_variables, stores_of_new_objects
from tenfold._src.staging.flow.state import (
    LocalVariables,
    TracedBlock,
    changes_length,
    put,
    segment_def,
    trace_block,
    treedef_at,
)
from tenfold._src.staging.journal.journal import Journal, any_journal
from tenfold._src.staging.journal.places import UNBOUND, Attribute, Contents, ListEnd, Local, Place
from tenfold._src.staging.values.joining import NOTHING_NEW, TreeDefBuilder, initial_carry, join
from tenfold._src.staging.values.number import StagedNumber
from tenfold._src.staging.values.proxies import Choice
from tenfold._src.staging.values.treedefs import (
    LeafReader,
    ListDef,
    SegmentDef,
    StaticDef,
    StructureDef,
    TensorDef,
    TreeDef,
)

# How often a body may be traced in search of a fixed point, and how many first iterations may be unrolled.
MAX_PASSES, MAX_UNROLLED = 12, 2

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


class _Retrace(BaseException):
    """Not an `Exception`, so that the user's handlers let it pass."""


class _UnrollFirstIteration(BaseException):
    def __init__(self, builds: bool = True) -> None:
        # Whether the whole iteration counts as building, or only the stores that `hoist_building` recognises.
        self.builds = builds


def stage_loop(plan: LoopPlan, unrolled: int = 0) -> list[Tensor]:
    """Add the loop to the graph, leave its final state in the variables, and give what its body stacked."""
    with any_journal() as journal:
        staging = _LoopTracer(journal, plan, may_unroll_first=unrolled < MAX_UNROLLED)
        seeds = random.getstate()
        for _ in range(MAX_PASSES):
            try:
                return staging.attempt()
            except _Retrace:
                continue
            except _UnrollFirstIteration as unroll:
                builds = unroll.builds
                break
        else:
            cannot_stage("The Python state of this tensor loop is of another kind after every turn.")
        # What was built is built again, and Keras seeds its initialisers from Python's generator.
        random.setstate(seeds)
        journal.has_unrolled_iteration = True
        first, rest = _first_iteration(plan, builds)
        stacked = stage_loop(rest, unrolled + 1)
        return _joined(first, stacked, plan.reverse)


def _first_iteration(plan: LoopPlan, builds: bool) -> tuple[Sequence[Tensor] | Choice, LoopPlan]:
    """Stage the first iteration alone, under the loop's condition, since it builds what later ones only use.

    Gives what it stacked, and the plan for the other iterations.
    """
    limit = convert_to_tensor(plan.limit, dtypes.int32)
    runs = limit > 0 if plan.proceed is None else logic.logical_and(plan.proceed, limit > 0)

    def first_iteration() -> object:
        index = limit - 1 if plan.reverse else convert_to_tensor(0)
        proceed, stacked = plan.body(index, [each[index] for each in plan.rows])
        return None if proceed is None else StagedNumber(proceed), tuple(plan.densify([x[None] for x in stacked]))

    skipped = None if plan.proceed is None else False, ()
    proceed, first = stage_branch(runs, [lambda: skipped, first_iteration], plan.variables, builds)
    return first, dataclasses.replace(
        plan,
        body=plan.body if plan.reverse else lambda index, rows: plan.body(index + 1, rows),
        limit=arithmetic.maximum(limit - 1, 0),
        proceed=None if proceed is None else convert_to_tensor(proceed),
        rows=[each[:-1] if plan.reverse else each[1:] for each in plan.rows],
    )


def _joined(first: Sequence[Tensor] | Choice, rest: list[Tensor], reverse: bool) -> list[Tensor]:
    """Concatenate what the first iteration stacked, which is nothing if it did not run, with the rest."""
    if isinstance(first, Choice):
        return list(map_choice(first, lambda option: tuple(_joined(option, rest, reverse))))

    def column(head: Tensor, tail: Tensor) -> Tensor:
        both = [tail, head] if reverse else [head, tail]
        if tail.dims and shapes.is_static(tail.dims[1:]):
            return stacking.concat(both, 0)
        # A stack of zero iterations lacks the sizes that are not known while tracing.
        has_rows = convert_to_tensor(stacking.size_along(tail, 0) > 0)
        return branch(has_rows, [lambda: [head], lambda: [stacking.concat(both, 0)]])[0]

    return list(map(column, first, rest)) if first else rest


class _LoopTracer:
    def __init__(self, journal: Journal, plan: LoopPlan, may_unroll_first: bool) -> None:
        self._journal, self._plan, self._may_unroll_first = journal, plan, may_unroll_first
        self._outer: Graph | None = current_graph()
        self._is_limited = False
        # The attributes that the first iteration adds, and a key for everything else that it does.
        self._new_attributes: list[Place] = []
        self._first_iteration: object = None
        self._carry: dict[Hashable, tuple[Place, TreeDef]] = {}
        self._appended: list[tuple[Place, SegmentDef]] = []
        for place in plan.variables.live:
            treedef = initial_carry(self._current_treedef(place), plan.by_contents)
            if not isinstance(treedef, StaticDef):
                self._carry[place.key] = place, treedef

    def _current_treedef(self, place: Place) -> TreeDef:
        return treedef_at(TreeDefBuilder(self._journal, NOTHING_NEW), place, self._journal.current(place))

    def attempt(self) -> list[Tensor]:
        plan, journal = self._plan, self._journal
        while self._new_attributes:
            put(journal, self._new_attributes.pop(), None)
        state = list(self._carry.values())
        initial = [tensor for place, treedef in state for tensor in treedef.flatten(journal.current(place))]
        declared = None if plan.invariants is None else [s for pair in state for s in plan.invariants(*pair)]
        finished = loop(
            self._iteration,
            initial,
            limit=plan.limit,
            proceed=plan.proceed,
            rows=plan.rows,
            reverse=plan.reverse,
            parallel=plan.parallel and not initial,
            invariants=declared,
        )
        source = LeafReader(finished.state)
        for place, treedef in state:
            put(journal, place, treedef.unflatten(source))
        own = len(finished.stacked) - sum(len(treedef.leaves()) for _, treedef in self._appended)
        source = LeafReader([join_blocks(each[::-1] if plan.reverse else each) for each in finished.stacked[own:]])
        for place, treedef in self._appended:
            put(journal, place, [treedef.unflatten(source)])
        return plan.densify(finished.stacked[:own])

    def _iteration(self, index: Tensor, tensors: list[Tensor], rows: list[Tensor]) -> Iteration:
        def run() -> object:
            source = LeafReader(tensors)
            for place, treedef in self._carry.values():
                put(self._journal, place, treedef.unflatten(source))
            return self._plan.body(index, rows)

        self._journal.loop_limits.append(None)
        try:
            block = trace_block(self._journal, self._plan.variables, run)
        finally:
            limit = self._journal.loop_limits.pop()
        if limit is not None and not self._is_limited:
            self._limit_iterations(limit)
        if self._may_unroll_first and stores_of_new_objects(self._journal, block):
            raise _UnrollFirstIteration
        self._hoist_new_attributes(block)
        self._widen_carry(block)
        builder = TreeDefBuilder(self._journal, block.scope.first_created, lose_objects=True)
        appended = [change for change in block.changes.values() if isinstance(change.place, ListEnd) and change.value]
        if any(id(place.owner) in block.scope.inspected for place, _ in appended):
            cannot_stage("A list is both read and appended to in a tensor loop. A `tf.TensorArray` can be.")
        self._appended = [(place, segment_def(builder, items)) for place, items in appended]
        segments = [t for place, treedef in self._appended for t in treedef.flatten(block.changes[place.key].value)]
        if self._plan.reverse and not all(shapes.is_static(tensor.dims) for tensor in segments):
            cannot_stage("A loop that runs backwards appends to a list, and the number or shape of the items varies.")
        state = [t for key, (_, treedef) in self._carry.items() for t in treedef.flatten(block.changes[key].value)]
        proceed, stacked = block.result
        return Iteration(state, [*stacked, *segments], proceed)

    def _limit_iterations(self, limit: object) -> NoReturn:
        """Trace again with the limit that the body set, which is recomputed before the loop."""

        def if_outside(tensor: Tensor) -> Tensor | None:
            is_inside = isinstance(tensor, SymbolicTensor) and not (self._outer and self._outer.is_within(tensor.graph))
            return None if is_inside else tensor

        evaluator = Evaluator(replay_node, given=if_outside, can_run=lambda node: node.effect <= Effect.READ)
        limit = limit.tensor if isinstance(limit, StagedNumber) else limit
        with graph_scope(self._outer):
            if isinstance(limit, Tensor) and (limit := evaluator.value_of(limit)) is None:
                raise ValueError("`maximum_iterations` must be known before the loop starts, but depends on its turns.")
            limit = arithmetic.minimum(self._plan.limit, cast(limit, dtypes.int32))
        self._plan, self._is_limited = dataclasses.replace(self._plan, limit=limit), True
        raise _Retrace

    def _is_carried_list(self, place: Place, value: object, block: TracedBlock) -> bool:
        """Whether this is a list that the body both extends and reads, in a loop that is too long to be unrolled."""
        if place.key in self._carry and isinstance(self._carry[place.key][1], ListDef):
            return type(value) is list
        if self._plan.may_unroll or type(value) is not list:
            return False
        if isinstance(place, ListEnd):
            return bool(value) and id(place.owner) in block.scope.inspected
        if isinstance(place, Contents):
            return changes_length(place, [self._journal.current(place), value])
        before = place.get()
        return type(before) is list and id(before) in block.scope.concatenated and len(value) > len(before)

    def _widen_list(self, builder: TreeDefBuilder, place: Place, value: list[object]) -> bool:
        """Put the whole list in the carry. Gives whether it was there with the right treedef already."""
        if isinstance(place, ListEnd):
            place = Contents(place.owner)
        held = self._carry.get(place.key, (place, None))[1]
        earlier = [] if isinstance(held, ListDef) else self._journal.read_contents(self._journal.current(place))
        treedef = ListDef(segment_def(builder, [*earlier, *value]).item)
        self._carry[place.key] = place, treedef
        return treedef == held

    def _hoist_new_attributes(self, block: TracedBlock) -> None:
        """Set before the loop each new attribute that the body leaves as `None`, if the body then traces the same."""
        new: list[Place] = [
            place
            for place, value in block.changes.values()
            if isinstance(place, Attribute) and value is None and place.get() is UNBOUND
        ]
        if new and self._may_unroll_first and (not self._plan.rows or built_around_variables(block)):
            raise _UnrollFirstIteration
        if not new and self._first_iteration is None:
            return
        work = _body_fingerprint(block), {key for key, change in block.changes.items() if change.value is not None}
        if new:
            self._new_attributes, self._first_iteration = new, work
            raise _Retrace
        if work != self._first_iteration:
            cannot_stage("The first row of this loop adds an attribute, and is treated differently from the rest.")
        self._first_iteration = None

    def _widen_carry(self, block: TracedBlock) -> None:
        """Widen the carry to hold what the body stored. If that changes a treedef, the body is traced again."""
        builder = TreeDefBuilder(self._journal, block.scope.first_created, lose_objects=True)
        stable = True
        for key, (place, value) in block.changes.items():
            if self._is_carried_list(place, value, block):
                stable = self._widen_list(builder, place, value) and stable
                continue
            if isinstance(place, ListEnd) or (
                key not in self._carry and isinstance(place, Local) and value is place.get()
            ):
                continue
            if isinstance(place, Contents):
                self._carry = {
                    k: pair for k, pair in self._carry.items() if pair[0].owner is not place.owner or k == key
                }
            before = self._carry[key][1] if key in self._carry else self._current_treedef(place)
            after = _broadcasting(before, join(before, treedef_at(builder, place, value)))
            stable = stable and key in self._carry and after == before
            self._carry[key] = place, after
        if builder.met_new_object and self._may_unroll_first and not self._plan.rows:
            raise _UnrollFirstIteration
        if self._may_unroll_first and built_around_variables(block):
            raise _UnrollFirstIteration(builds=False)
        if not stable:
            raise _Retrace


def _body_fingerprint(block: TracedBlock) -> Hashable:
    """Of the body being traced. Each trace makes its local variables, and objects such as callbacks, anew."""
    graph = current_graph()
    assert graph is not None
    local: dict[Hashable, int] = {Reference(storage): order for order, storage in enumerate(block.created)}
    captures = [local.get(key, key) for key in map(value_key, graph.captured)]
    return fingerprint(graph, captures, lambda node, name, value: re.sub(r" at 0x\w+", "", repr(value)), by_line=False)


def _broadcasting(before: TreeDef, after: TreeDef) -> TreeDef:
    """`after`, marked so that each Python number that has become a tensor is broadcast to that tensor's shape."""
    if isinstance(after, TensorDef) and not isinstance(before, TensorDef):
        return dataclasses.replace(after, broadcasts=True)
    if isinstance(after, StructureDef):
        same = isinstance(before, StructureDef) and len(before.children) == len(after.children)
        earlier = before.children if same else [before] * len(after.children)  # type: ignore[attr-defined]
        return dataclasses.replace(after, children=list(map(_broadcasting, earlier, after.children)))
    return after
