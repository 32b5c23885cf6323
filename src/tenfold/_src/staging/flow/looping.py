"""Staging a Python loop: finding its carry, and tracing its body until the carry's treedefs reach a fixed point."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NoReturn

import numpy as np

from tenfold._src.core import dtypes, shapes
from tenfold._src.core.context import graph_scope
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.op import Effect
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ir.evaluation import Evaluator
from tenfold._src.ir.graph import Graph, current_graph
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.ops.control.failing import DeadEnd
from tenfold._src.ops.control.joining_blocks import join_blocks
from tenfold._src.ops.control.loop import Iteration, loop
from tenfold._src.ops.control.replay import replay_node
from tenfold._src.ops.math import arithmetic
from tenfold._src.ops.math.casting import cast
from tenfold._src.staging.failure import cannot_stage, is_limit_of_staging
from tenfold._src.staging.flow import copies, splitting
from tenfold._src.staging.flow.accumulators import check_broadcasts
from tenfold._src.staging.flow.branching import MustBeDecided, raise_at_run_time
from tenfold._src.staging.flow.building import BuildingMark, builds, take_plain_stores
from tenfold._src.staging.flow.list_tails import ListTail, NeedsWholeList
from tenfold._src.staging.flow.loop_memory import EnclosingLoop, LoopMemory
from tenfold._src.staging.flow.sharing import MustBeShared
from tenfold._src.staging.flow.splitting import LoopPlan
from tenfold._src.staging.flow.state import (
    TracedBlock,
    changes_length,
    put,
    put_all,
    segment_def,
    trace_block,
    treedef_at,
)
from tenfold._src.staging.journal.journal import Change, Journal, any_journal
from tenfold._src.staging.journal.places import UNBOUND, Attribute, Contents, ListEnd, Place
from tenfold._src.staging.questions import Expectation, can_ask, check, expectation_of, fall_back_here, site_of
from tenfold._src.staging.values.annotated import count_optional
from tenfold._src.staging.values.joining import (
    NOTHING_NEW,
    TreeDefBuilder,
    arrays_in,
    initial_carry,
    item_def,
    join,
    join_items,
    with_lists_merged,
)
from tenfold._src.staging.values.number import StagedNumber
from tenfold._src.staging.values.treedefs import (
    ChoiceDef,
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

# As an answer: no iteration builds.
_NO_ITERATION = -1


class _Retrace(BaseException):
    """Not an `Exception`, so that the user's handlers let it pass."""


class _Unroll(BaseException):
    """Asks for one iteration to be traced by itself, since it does what later ones do not."""

    def __init__(self, iteration: int = 0) -> None:
        self.iteration = iteration


def stage_loop(plan: LoopPlan, unrolled: int = 0) -> list[Tensor]:
    """Add the loop to the graph, leave its final state in the variables, and give what its body stacked."""
    with any_journal() as journal:
        site = site_of("which iteration of a loop is the first to build")
        builder = journal.questions.answer_at(site)
        expected = Expectation(site, builder if isinstance(builder, int) else _NO_ITERATION if unrolled else 0)
        start, tracer = BuildingMark(), _LoopTracer(journal, plan, expected, may_unroll=unrolled < MAX_UNROLLED)
        try:
            return tracer.stage()
        except MustBeShared as need:
            return need.caught(start).stage_loop(plan)
        except _Unroll as unroll:
            count = unroll.iteration
        start.discard_what_followed()
        before: list[Tensor] = []
        if count:
            head, rest = splitting.first_iterations(plan, count)
            before, plan = _LoopTracer(journal, head, expected, may_unroll=False, is_head=True).stage(), rest()
        after = splitting.first_iteration_then(lambda rest: stage_loop(rest, unrolled + 1), plan, tracer.stacked)
        return splitting.joined(before, after, plan.reverse)


class _LoopTracer:
    def __init__(
        self, journal: Journal, plan: LoopPlan, builder: Expectation, may_unroll: bool, is_head: bool = False
    ) -> None:
        """`builder` has the iteration that is expected to build under a condition. A head stops before that one."""
        self._journal, self._plan, self._builder = journal, plan, builder
        self._may_unroll, self._is_head = may_unroll, is_head
        self._outer: Graph | None = current_graph()
        self._is_limited = self._is_dead_end = False
        # The dtype and shape of each value that an iteration stacks.
        self.stacked: list[Operand] = []
        self._built_ahead: list[Change] = []
        self._carry: dict[Hashable, tuple[Place, TreeDef]] = {}
        # The keys of the places in which an iteration leaves one new object.
        self._overlapping: set[Hashable] = set()
        self._appended: list[tuple[Place, SegmentDef]] = []
        # By the identity of a list that the body extends and reads. `None` marks one that is carried whole.
        self._tails: dict[int, ListTail | None] = {}
        for place in plan.variables.live:
            treedef = initial_carry(self._current_treedef(place), plan.by_contents)
            if not isinstance(treedef, StaticDef):
                self._carry[place.key] = place, treedef
            for array in arrays_in(treedef) if plan.by_contents else ():
                slots = Attribute(array, "_slots")
                self._carry[slots.key] = slots, initial_carry(self._current_treedef(slots), True)
        self._memory = journal.loops[-1].memory.of_next_inner_loop() if journal.loops else LoopMemory()
        for known, earlier in self._memory.carry(plan.variables.live):
            before = self._carry[known.key][1] if known.key in self._carry else self._current_treedef(known)
            self._carry[known.key] = known, _broadcasting(before, join(before, earlier))
        # The outside objects of which the carry holds copies, by their places' keys. A flag for each follows the carry.
        self._originals: dict[Hashable, object] = {}

    def _current_treedef(self, place: Place) -> TreeDef:
        return treedef_at(TreeDefBuilder(self._journal, NOTHING_NEW), place, self._journal.current(place))

    def stage(self) -> list[Tensor]:
        for _ in range(MAX_PASSES):
            start = BuildingMark()
            try:
                return self._attempt()
            except _Retrace:
                start.discard_what_followed()
            except NeedsWholeList as needs:
                if (tail := needs.args[0]) not in self._tails.values():
                    raise
                self._tails[id(tail.owner)] = None
                for place in tail.places:
                    self._carry.pop(place.key, None)
                start.discard_what_followed()
            except MustBeDecided as decision:
                cannot_stage(f"A tensor loop cannot hold the place where {decision}.")
        cannot_stage("The Python state of this tensor loop is of another kind after every turn.")

    def _attempt(self) -> list[Tensor]:
        plan, journal = self._plan, self._journal
        state = list(self._carry.values())
        initial = [tensor for place, treedef in state for tensor in _start_of(treedef, journal.current(place))]
        if plan.invariants is None:
            declared = self._memory.shapes(state, initial)
        else:
            declared = [shape for pair in state for shape in plan.invariants(*pair)]
        self._originals = copies.outside_originals(journal, state)
        flags = self._are_originals({place.key: journal.current(place) for place, _ in state})
        finished = loop(
            self._iteration,
            [*initial, *flags],
            limit=plan.limit,
            proceed=plan.proceed,
            rows=plan.rows,
            reverse=plan.reverse,
            parallel=plan.parallel and not initial,
            invariants=[*declared, *[()] * len(flags)],
        )
        if self._is_dead_end and plan.rows:
            fall_back_here("What a mapped function gives cannot be found, since there are no rows to run it on.")
        self._memory.remember(journal, state, finished.state)
        put_all(journal, self._built_ahead)
        check_broadcasts(journal, [leaf for _, treedef in state for leaf in treedef.leaves()], initial, finished)
        self._put_state(state, finished.state)
        own = len(finished.stacked) - sum(len(treedef.leaves()) for _, treedef in self._appended)
        source = LeafReader([join_blocks(each[::-1] if plan.reverse else each) for each in finished.stacked[own:]])
        for place, treedef in self._appended:
            put(journal, place, [treedef.unflatten(source)])
        return plan.densify(finished.stacked[:own])

    def _put_state(self, state: Sequence[tuple[Place, TreeDef]], tensors: Sequence[Tensor]) -> None:
        def refuse() -> None:
            cannot_stage("This changes an object that a tensor loop makes and keeps under two names.")

        source = LeafReader(tensors)
        values: dict[Hashable, object] = {}
        for place, treedef in state:
            is_shared = place.key in self._overlapping
            with copies.on_change(self._journal, refuse) if is_shared else contextlib.nullcontext():
                value = treedef.unflatten(source)
            put(self._journal, place, value)
            values[place.key] = value
        for (key, original), flag in zip(self._originals.items(), source.tensors, strict=True):
            self._journal.copies.sources[id(values[key])] = original, flag

    def _are_originals(self, values: dict[Hashable, object]) -> list[Tensor]:
        pairs = self._originals.items()
        return [convert_to_tensor(copies.is_source(self._journal, values[key], each)) for key, each in pairs]

    def _iteration(self, index: Tensor, tensors: list[Tensor], rows: list[Tensor]) -> Iteration:
        def run() -> object:
            self._put_state(list(self._carry.values()), tensors)
            for tail in tails:
                tail.begin_iteration()
            result = self._plan.body(index, rows)
            for tail in tails:
                tail.end_iteration()
            return result

        tails = list(filter(None, self._tails.values()))
        try:
            with contextlib.ExitStack() as stack:
                for tail in tails:
                    stack.enter_context(tail.set_aside())
                block = self._trace_body(index, run)
        except (DeadEnd, Exception) as error:
            if isinstance(error, Exception):
                if is_limit_of_staging(error) or not can_ask():
                    raise
                raise_at_run_time(self._journal, error)
            self._unroll_expected_builder()
            # The stores that the iteration made before it stopped are made by starting the call again.
            self._journal.exposure.expose_from(self._journal.exposure.position)
            self._is_dead_end, self._appended = True, []
            return Iteration(tensors, (), self._plan.proceed)
        self._is_dead_end, self.stacked = False, [Operand(each.dtype, each.dims) for each in block.result[1]]
        for tail in tails:
            tail.check_only_appended(block)
        self._handle_building(block)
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
        state += self._are_originals({key: change.value for key, change in block.changes.items()})
        proceed, stacked = block.result
        return Iteration(state, [*stacked, *segments], proceed)

    def _trace_body(self, index: Tensor, run: Callable[[], object]) -> TracedBlock:
        journal, plan = self._journal, self._plan
        enclosing = EnclosingLoop(
            self._memory, lambda: check(False, self._builder, plan.limit - 1 - index if plan.reverse else index)
        )
        self._memory.begin_pass()
        journal.loops.append(enclosing)
        try:
            block = trace_block(journal, plan.variables, run)
        finally:
            journal.loops.pop()
        if enclosing.limit is not None and not self._is_limited:
            self._limit_iterations(enclosing.limit)
        return block

    def _handle_building(self, block: TracedBlock) -> None:
        journal = self._journal
        if self._may_unroll and (builds(journal, block) or _adds_attribute(block)):
            if can_ask() or journal.is_for_saving or not journal.questions.is_in_call():
                raise _Unroll
            # This graph never runs. `prebuilding` compares its body, the first iteration's, with the later ones'.
            self._built_ahead = take_plain_stores(journal, block)
        else:
            self._unroll_expected_builder()

    def _unroll_expected_builder(self) -> None:
        """If the body would build under a condition, ask for the iteration in which it is expected to."""
        iteration, graph = self._builder.answer, current_graph()
        if not isinstance(iteration, int) or iteration == _NO_ITERATION or self._is_head or graph is None:
            return
        if not self._journal.loops and self._builder in map(expectation_of, graph.walk()):
            raise _Unroll(iteration)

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

    def _carry_tail(self, builder: TreeDefBuilder, place: Place, appended: list[object]) -> bool:
        """Try to carry only the end of a list that the body appends to. Gives whether that is tried."""
        if not isinstance(place, ListEnd) or id(place.owner) in self._tails or self._journal.is_outside(place.owner):
            return False
        with graph_scope(self._outer):
            tail = self._tails[id(place.owner)] = ListTail(self._journal, place.owner)
        count, items = tail.places
        self._carry[count.key] = count, self._current_treedef(count)
        if tail.is_fixed:
            self._carry[items.key] = items, initial_carry(self._current_treedef(items), True)
        else:
            self._widen_list(builder, items, appended)
        return True

    def _widen_list(self, builder: TreeDefBuilder, place: Place, value: list[object]) -> bool:
        """Put the whole list in the carry. Gives whether it was there with the right treedef already."""
        if isinstance(place, Contents | ListEnd):
            place = Contents(place.owner)
            self._journal.mark_created(value)
        held = self._carry.get(place.key, (place, None))[1]
        if not isinstance(held, ListDef):
            item = item_def(builder, [*self._journal.read_contents(self._journal.current(place)), *value])
        else:
            item = join_items(held.item, item_def(builder, value), in_loop=True) if value else held.item
        treedef = ListDef(item)
        self._carry[place.key] = place, treedef
        return treedef == held

    def _is_unchanged(self, place: Place, value: object) -> bool:
        return value is place.get() and value is self._journal.current(place)

    def _widen_carry(self, block: TracedBlock) -> None:
        """Widen the carry to hold what the body stored. If that changes a treedef, the body is traced again."""
        builder = TreeDefBuilder(self._journal, block.scope.first_created, lose_objects=True)
        stable, overlaps = True, copies.Overlaps([builder])
        for key, (place, value) in block.changes.items():
            if self._is_carried_list(place, value, block):
                has_tail = self._carry_tail(builder, place, value)
                stable = not has_tail and self._widen_list(builder, place, value) and stable
                builder.flattened.clear()
                continue
            # A place that ends as it began, as a library's flag for a scope does, need not be carried.
            if isinstance(place, ListEnd) or (key not in self._carry and self._is_unchanged(place, value)):
                continue
            if isinstance(place, Contents):
                self._carry = {
                    k: pair for k, pair in self._carry.items() if pair[0].owner is not place.owner or k == key
                }
            before = self._carry[key][1] if key in self._carry else self._current_treedef(place)
            after = _broadcasting(before, join(before, treedef_at(builder, place, value), in_loop=True))
            after = after if self._plan.may_unroll else with_lists_merged(after)
            on_tensor = isinstance(place.owner, Tensor)
            if self._may_unroll and count_optional(after, on_tensor) > count_optional(before, on_tensor) and can_ask():
                raise _Unroll  # A tensor gains or loses a mask, which most likely happens in the first iteration only.
            stable = stable and key in self._carry and after == before
            self._carry[key] = place, after
            if isinstance(after, ChoiceDef):
                copies.keep_outside_objects(self._journal, after, [self._journal.current(place), value])
            overlaps.note(key)
        self._overlapping = overlaps.found()
        if builder.met_new_object and self._may_unroll and not self._plan.rows:
            raise _Unroll
        if not stable:
            raise _Retrace


def _start_of(treedef: TreeDef, value: Any) -> list[Tensor]:
    return treedef.start_of_loop(value) if isinstance(treedef, ListDef) else treedef.flatten(value)


def _adds_attribute(block: TracedBlock) -> bool:
    """Whether the block gives an older object an attribute that is `None`, as libraries do on their first use."""
    changes = block.changes.values()
    return any(isinstance(place, Attribute) and value is None and place.get() is UNBOUND for place, value in changes)


def _broadcasting(before: TreeDef, after: TreeDef) -> TreeDef:
    """`after`, marked so that each Python number that has become a tensor is broadcast to that tensor's shape."""
    is_array = isinstance(before, StaticDef) and type(before.value) is np.ndarray and before.value.ndim > 0
    if isinstance(after, TensorDef) and not isinstance(before, TensorDef) and not is_array:
        return dataclasses.replace(after, broadcasts=True)
    if isinstance(after, StructureDef):
        same = isinstance(before, StructureDef) and len(before.children) == len(after.children)
        earlier = before.children if same else [before] * len(after.children)  # type: ignore[attr-defined]
        return dataclasses.replace(after, children=list(map(_broadcasting, earlier, after.children)))
    return after
