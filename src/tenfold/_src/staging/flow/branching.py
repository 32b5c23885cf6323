"""Staging a choice between Python functions, with all that they return, assign, store and raise."""

from __future__ import annotations

import copy
import functools
import traceback
from collections.abc import Callable, Hashable, Sequence
from types import TracebackType
from typing import Any, NamedTuple

from tenfold._src.core.conversion import get_static_value
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.graph import Graph
from tenfold._src.ops.control.branch import join_branches, trace_branch
from tenfold._src.ops.control.failing import fail_unless
from tenfold._src.ops.math import logic
from tenfold._src.staging.conversion.origins import is_own_file
from tenfold._src.staging.failure import cannot_stage, is_limit_of_staging, raise_unless
from tenfold._src.staging.flow.building import hoist_building
from tenfold._src.staging.flow.state import (
    LocalVariables,
    Side,
    TracedBlock,
    changes_length,
    put,
    segment_def,
    trace_block,
    treedef_at,
)
from tenfold._src.staging.journal.journal import Journal, any_journal
from tenfold._src.staging.journal.places import UNBOUND, Contents, ListEnd, Local, Place
from tenfold._src.staging.tracebacks import last_user_line
from tenfold._src.staging.values.joining import TreeDefBuilder, join_all
from tenfold._src.staging.values.on_host import call_at_run_time, depends_on_tensors
from tenfold._src.staging.values.proxies import Choice, ListSegment
from tenfold._src.staging.values.treedefs import LeafReader, SegmentDef, TreeDef

UNASSIGNED = "A variable is used that only a branch or loop which did not run would have assigned."


class _TracedSide(NamedTuple):
    graph: Graph
    block: TracedBlock | None
    error: Exception | None


class _Output(NamedTuple):
    """One value that leaves the branch: its treedef, and its value on each side that does not raise."""

    treedef: TreeDef
    values: Sequence[object]


def stage_branch(
    selector: Tensor, sides: Sequence[Side], variables: LocalVariables | None = None, builds: bool = False
) -> Any:
    """What `sides[selector]()` gives and does. With `builds`, the last side's stores count as building."""
    with any_journal() as journal:
        known = get_static_value(selector) if journal.folds_conditions else None
        if known is not None:
            return sides[int(known)]()
        variables = variables or LocalVariables()
        traced = [_trace_side(journal, variables, side) for side in sides]
        blocks = [side.block for side in traced if side.block is not None]
        errors = [side.error for side in traced if side.error is not None]
        if not blocks and len({(type(error), str(error)) for error in errors}) == 1:
            raise errors[0]
        for side in traced:
            if side.error is not None:
                with side.graph.active():
                    _raise_at_run_time(journal, side.error)
        if not blocks:
            cannot_stage("Which exception is raised depends on a tensor condition.")
        for function, side in zip(sides, traced, strict=True):
            if side.block is not None:
                is_first_iteration = builds and side is traced[-1]
                hoist_building(journal, side.graph, side.block, function, variables, is_first_iteration)
        return _join(journal, selector, traced, blocks)


def _trace_side(journal: Journal, variables: LocalVariables, function: Side) -> _TracedSide:
    def attempt() -> tuple[TracedBlock | None, Exception | None]:
        wrote = False

        def noting_writes() -> object:
            nonlocal wrote
            try:
                return function()
            finally:
                wrote = journal.has_outside_writes()

        try:
            return trace_block(journal, variables, noting_writes), None
        except Exception as error:
            if is_limit_of_staging(error):
                raise
            if wrote and not _is_programming_error(error):
                cannot_stage("An exception under a tensor condition would have to keep the Python stores before it.")
            return None, error

    graph, (block, error) = trace_branch(attempt)
    return _TracedSide(graph, block, error)


def _is_programming_error(error: Exception) -> bool:
    """Whether no program raises `error` on purpose, so that the state of its objects afterwards does not matter."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    is_refused_argument = isinstance(error, ValueError) and is_own_file(frame.f_code.co_filename)
    return is_refused_argument or isinstance(error, AssertionError | AttributeError | NameError | TypeError)


def _raise_at_run_time(journal: Journal, error: Exception) -> None:
    """Eager code raises only if it takes this side, so the graph does likewise."""
    if any(catches(error) for catches in journal.handlers):
        cannot_stage(f"A {type(error).__name__} that depends on a tensor condition would be caught by a `try`.")
    notes = _where(error.__traceback__)
    kind = type(error)
    if depends_on_tensors(error.args):
        if not journal.is_for_saving:
            call_at_run_time(functools.partial(_raise_new, kind, notes), error.args)
            return
        error.args = tuple(str.__str__(str(each)) for each in error.args)
    # The exception's traceback and causes hold the trace's frames.
    model = _detached(error, notes)
    fail_unless(False, lambda *ignored: _detached(model, ()))


def _where(frames: TracebackType | None) -> tuple[str, ...]:
    line = last_user_line(frames)
    return () if line is None else (f"Raised under a tensor condition at:\n{line}",)


def _detached(error: Exception, notes: Sequence[str]) -> Exception:
    duplicate = type(error).__new__(type(error))
    duplicate.args = error.args
    vars(duplicate).update({name: copy.copy(value) for name, value in vars(error).items()})
    for note in notes:
        duplicate.add_note(note)
    return duplicate


def _raise_new(kind: type[Exception], notes: Sequence[str], *arguments: object) -> None:
    error = kind.__new__(kind)
    error.args = arguments
    raise _detached(error, notes)


def _join(journal: Journal, selector: Tensor, sides: Sequence[_TracedSide], blocks: Sequence[TracedBlock]) -> Any:
    builders = [TreeDefBuilder(journal, block.scope.first_created) for block in blocks]
    places: dict[Hashable, Place] = {key: change.place for block in blocks for key, change in block.changes.items()}
    replaced = {id(place.owner) for place in places.values() if isinstance(place, Contents)}
    if any(id(place.owner) in replaced and not isinstance(place, Contents) for place in places.values()):
        cannot_stage("The sides of a tensor condition change one container in different ways.")
    results = [block.result for block in blocks]
    outputs = [_Output(join_all(d.treedef(result) for d, result in zip(builders, results, strict=True)), results)]
    changed = []
    for key, place in places.items():
        values = [each.changes[key].value if key in each.changes else journal.current(place) for each in blocks]
        if not (isinstance(place, Local) and all(value is place.get() for value in values)):
            changed.append(place)
            outputs.append(_output(builders, place, values))
    flattened, order = [], 0
    for side in sides:
        with side.graph.active():
            if side.block is None:
                flattened.append([tensor for each in outputs for tensor in each.treedef.dummy_leaves()])
            else:
                flattened.append([tensor for each in outputs for tensor in each.treedef.flatten(each.values[order])])
                order += 1
    source = LeafReader(join_branches(selector, [side.graph for side in sides], flattened))
    result, *values = [output.treedef.unflatten(source) for output in outputs]
    for place, value in zip(changed, values, strict=True):
        put(journal, place, [value] if isinstance(value, ListSegment) else value)
    return result


def _output(builders: Sequence[TreeDefBuilder], place: Place, values: Sequence[Any]) -> _Output:
    pairs = list(zip(builders, values, strict=True))
    if changes_length(place, values) or (
        isinstance(place, ListEnd)
        and (len(set(map(len, values))) > 1 or any(isinstance(item, ListSegment) for items in values for item in items))
    ):
        treedefs = [segment_def(builder, items) for builder, items in pairs if items]
        joined = join_all(treedefs)
        if not isinstance(joined, SegmentDef):
            joined = segment_def(builders[0], [item for items in values for item in items])
        return _Output(joined, values)
    return _Output(join_all(treedef_at(builder, place, value) for builder, value in pairs), values)


def map_choice(
    choice: Choice, function: Callable[[Any], object], variables: LocalVariables | None = None, checked: bool = True
) -> Any:
    """`function` of whichever option is chosen. This is how any operation works on a `Choice`."""
    bound = [option for option in choice.options if option is not UNBOUND]
    for position, option in enumerate(choice.options):
        if option is UNBOUND and checked:
            raise_unless(logic.not_equal(choice.tag, position), UnboundLocalError, UNASSIGNED)
    if len(bound) == 1:
        return function(bound[0])
    sides = [functools.partial(function, bound[0] if option is UNBOUND else option) for option in choice.options]
    return stage_branch(choice.tag, sides, variables)
