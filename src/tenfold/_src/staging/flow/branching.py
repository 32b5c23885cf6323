"""Staging a choice between Python functions, with all that they return, assign, store and raise."""

from __future__ import annotations

import copy
import functools
import traceback
from collections.abc import Callable, Hashable, Sequence
from types import TracebackType
from typing import Any, NamedTuple, NoReturn

from tenfold._src.core import dtypes
from tenfold._src.core.context import made_in_trace
from tenfold._src.core.conversion import get_static_value
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.graph import Graph
from tenfold._src.ops.control.branch import join_branches, trace_branch
from tenfold._src.ops.control.failing import DeadEnd, fail_unless
from tenfold._src.ops.math import logic
from tenfold._src.ops.math.casting import cast
from tenfold._src.staging.conversion.origins import is_own_file
from tenfold._src.staging.failure import cannot_stage, is_limit_of_staging, raise_unless
from tenfold._src.staging.flow import copies
from tenfold._src.staging.flow.building import BuildingMark, builds, take_plain_stores
from tenfold._src.staging.flow.ordering import keep_orders
from tenfold._src.staging.flow.sharing import MustBeShared
from tenfold._src.staging.flow.state import (
    LocalVariables,
    Side,
    TracedBlock,
    as_whole_lists,
    changes_length,
    put,
    put_all,
    segment_def,
    trace_block,
    treedef_at,
)
from tenfold._src.staging.journal.journal import Journal, any_journal
from tenfold._src.staging.journal.modes import Mode
from tenfold._src.staging.journal.places import UNBOUND, Contents, ListEnd, Local, Place
from tenfold._src.staging.questions import Expectation, ask, can_ask, check, site_of
from tenfold._src.staging.tracebacks import last_user_line
from tenfold._src.staging.values.joining import TreeDefBuilder, join_all
from tenfold._src.staging.values.on_host import call_at_run_time, depends_on_tensors
from tenfold._src.staging.values.proxies import Choice, ListSegment
from tenfold._src.staging.values.treedefs import LeafReader, TensorDef, TreeDef

UNASSIGNED = "A variable is used that only a branch or loop which did not run would have assigned."


class _TracedSide(NamedTuple):
    graph: Graph
    block: TracedBlock | None
    error: Exception | None


class _Output(NamedTuple):
    """One value that leaves the branch: its treedef, and its value on each side that does not raise."""

    treedef: TreeDef
    values: Sequence[object]


class MustBeDecided(BaseException):
    """The code in a side of a branch can be traced only in line. The user's handlers must let this pass."""


def decide_enclosing_branches(what: str) -> NoReturn:
    """Trace the innermost tensor branch again, as the one side that the run takes. `what` says what needs that."""
    raise MustBeDecided(what)


def stage_branch(selector: Tensor, sides: Sequence[Side], variables: LocalVariables | None = None) -> Any:
    """What `sides[selector]()` gives and does."""
    with any_journal() as journal:
        known = get_static_value(selector) if journal.folds_conditions else None
        if known is not None:
            return sides[int(known)]()
        start, variables = BuildingMark(), variables or LocalVariables()
        try:
            return _stage_sides(journal, selector, sides, variables)
        except MustBeShared as need:
            return need.caught(start).stage_branch(selector, sides, variables)
        except MustBeDecided as decision:
            what = f"the side of a branch in which {decision}"
        return sides[ask(selector, what)]()


def _stage_sides(journal: Journal, selector: Tensor, sides: Sequence[Side], variables: LocalVariables) -> Any:
    traced = []
    for number, function in enumerate(sides):
        start = BuildingMark()
        side = _trace_side(journal, variables, function)
        if side.block is not None and builds(journal, side.block):
            if not can_ask():
                put_all(journal, take_plain_stores(journal, side.block))
            elif (trap := _trap_unless_taken(journal, selector, number)) is None:
                return _put_in_line(journal, side.graph, side.block)
            else:
                start.discard_what_followed()
                side = _TracedSide(trap, None, None)
        traced.append(side)
    blocks = [side.block for side in traced if side.block is not None]
    errors = [side.error for side in traced if side.error is not None]
    is_one_error = len(errors) == len(sides) and len({(type(error), str(error)) for error in errors}) == 1
    if is_one_error and not (_is_handled(journal, errors[0]) and can_ask()):
        raise errors[0]
    for side in traced:
        if side.error is not None:
            with side.graph.active():
                raise_at_run_time(journal, side.error)
    if blocks:
        return _join(journal, selector, traced, blocks)
    if not can_ask():
        cannot_stage("Which exception is raised depends on a tensor condition.")
    join_branches(selector, [side.graph for side in traced], [[] for _ in traced])
    raise DeadEnd


def _trap_unless_taken(journal: Journal, selector: Tensor, number: int) -> Graph | None:
    """For a side that builds: check that it is taken or, if it has been found not to be, give a graph in its place."""
    if journal.loops:
        return trace_branch(journal.loops[0].report_iteration)[0]
    site = site_of("whether a branch that builds is taken")
    site = site._replace(position=(number, *site.position))
    if journal.questions.answer_at(site) == 0:
        return trace_branch(lambda: check(False, Expectation(site, False), True))[0]
    check(logic.equal(cast(selector, dtypes.int32), number), Expectation(site, True), False)
    return None


def _put_in_line(journal: Journal, graph: Graph, block: TracedBlock) -> Any:
    assert graph.parent is not None
    graph.parent.absorb(graph)
    put_all(journal, block.changes.values())
    return block.result


def _trace_side(journal: Journal, variables: LocalVariables, function: Side) -> _TracedSide:
    def attempt() -> tuple[TracedBlock | None, Exception | None]:
        wrote = False

        def noting_writes() -> object:
            nonlocal wrote
            try:
                return function()
            except BaseException:
                wrote = journal.has_outside_writes()
                raise

        try:
            return trace_block(journal, variables, noting_writes), None
        except DeadEnd:
            error = None
        except Exception as raised:
            if is_limit_of_staging(raised):
                raise
            error = raised
        # tenfold may refuse while tracing what it would take eagerly, so the call is then made again to find out.
        if wrote or (error is not None and _is_refusal(error)):
            journal.exposure.expose_from(journal.exposure.position)
        if wrote and error is not None and not _is_programming_error(error) and not can_ask():
            cannot_stage("An exception under a tensor condition would have to keep the Python stores before it.")
        return None, error

    graph, (block, error) = trace_branch(attempt)
    return _TracedSide(graph, block, error)


def _is_refusal(error: Exception) -> bool:
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    return is_own_file(frame.f_code.co_filename)


def _is_programming_error(error: Exception) -> bool:
    """Whether no program raises `error` on purpose, so that the state of its objects afterwards does not matter."""
    is_refused_argument = isinstance(error, ValueError) and _is_refusal(error)
    return is_refused_argument or isinstance(error, AssertionError | AttributeError | NameError | TypeError)


def _is_handled(journal: Journal, error: Exception) -> bool:
    return any(catches(error) for catches in journal.exposure.handlers)


def raise_at_run_time(journal: Journal, error: Exception) -> None:
    """Eager code raises only if it gets to this side of a branch, or this loop body, so the graph does likewise."""
    if _is_handled(journal, error) and not can_ask():
        cannot_stage(f"A {type(error).__name__} that depends on a tensor condition would be caught by a `try`.")
    notes = _where(error.__traceback__)
    kind = type(error)
    journal.exposure.run_time_errors.append(kind.__new__(kind))
    parts = made_in_trace(dict(vars(error))), *error.args
    if depends_on_tensors(parts) or TreeDefBuilder(journal).treedef(parts).leaves():
        if not journal.is_for_saving:
            call_at_run_time(functools.partial(_raise_new, kind, notes), parts)
            return
        error.args = tuple(str.__str__(str(each)) for each in error.args)
        vars(error).update({name: str(each) for name, each in vars(error).items() if depends_on_tensors(each)})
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


def _raise_new(kind: type[Exception], notes: Sequence[str], attributes: dict[str, object], *args: object) -> None:
    error = kind.__new__(kind)
    error.args = args
    vars(error).update(attributes)
    raise _detached(error, notes)


def _join(journal: Journal, selector: Tensor, sides: Sequence[_TracedSide], blocks: Sequence[TracedBlock]) -> Any:
    builders = [TreeDefBuilder(journal, block.scope.first_created) for block in blocks]
    as_whole_lists(journal, blocks)
    keep_orders(journal, blocks)
    places: dict[Hashable, Place] = {key: change.place for block in blocks for key, change in block.changes.items()}
    replaced = {id(place.owner) for place in places.values() if isinstance(place, Contents)}
    if any(id(place.owner) in replaced and not isinstance(place, Contents) for place in places.values()):
        cannot_stage("The sides of a tensor condition change one container in different ways.")
    results, overlaps = [block.result for block in blocks], copies.Overlaps(builders)
    result_def = join_all(builder.treedef(result) for builder, result in zip(builders, results, strict=True))
    outputs: dict[Hashable, _Output] = {None: _Output(result_def, results)}
    overlaps.note(None)
    # For each place that changes: the key of its output. Places that hold one object on every side share one.
    changed: list[tuple[Place, Any]] = []
    by_values: dict[Hashable, Any] = {tuple(map(id, results)): None}
    for key, place in places.items():
        values = [each.changes[key].value if key in each.changes else journal.current(place) for each in blocks]
        if not (isinstance(place, Local) and all(value is place.get() for value in values)):
            is_whole = not isinstance(place, Contents | ListEnd)
            changed.append((place, by_values.setdefault(tuple(map(id, values)), key) if is_whole else key))
            if changed[-1][1] is key:
                outputs[key] = _output(builders, place, values)
                overlaps.note(key)
    found = _join_outputs(journal, selector, sides, blocks, outputs, places, overlaps.found())
    for place, key in changed:
        put(journal, place, [found[key]] if isinstance(found[key], ListSegment) else found[key])
    return found[None]


def _join_outputs(
    journal: Journal,
    selector: Tensor,
    sides: Sequence[_TracedSide],
    blocks: Sequence[TracedBlock],
    outputs: dict[Any, _Output],
    places: dict[Hashable, Place],
    overlapping: set[Hashable],
) -> dict[Hashable, Any]:
    """Add the node, and give the value of each output after it."""
    first_created = min(block.scope.first_created for block in blocks)
    originals = {
        key: original
        for key, (treedef, values) in outputs.items()
        if not isinstance(places.get(key), Contents | ListEnd)
        and (original := copies.original_among(journal, treedef, values, first_created)) is not None
    }
    for output in outputs.values():
        copies.keep_outside_objects(journal, *output)
    if _changes_a_tensor_that_leaves(blocks, outputs) and can_ask():
        decide_enclosing_branches("a tensor's attribute is set")
    if (originals or overlapping) and Mode.NO_COPIES in journal.modes and can_ask():
        decide_enclosing_branches("an object gets another name")
    # If an outside object stays where it is, the call must leave that very one there.
    outside = {key: found for key, x in originals.items() if (found := copies.outside_source(journal, x)) is not None}
    flags = {
        key: _Output(TensorDef(dtypes.bool, ()), [copies.is_source(journal, x, original) for x in outputs[key].values])
        for key, original in outside.items()
    }
    flattened, order, everything = [], 0, [*outputs.values(), *flags.values()]
    for side in sides:
        with side.graph.active():
            if side.block is None:
                flattened.append([tensor for each in everything for tensor in each.treedef.dummy_leaves()])
            else:
                flattened.append([tensor for each in everything for tensor in each.treedef.flatten(each.values[order])])
                order += 1
    source, found = LeafReader(join_branches(selector, [side.graph for side in sides], flattened)), dict[Any, object]()
    for key, (treedef, _) in outputs.items():
        make = functools.partial(treedef.unflatten, source)
        if key in overlapping or key in originals:
            held = places[key].get() if key in places and not isinstance(places[key], Local) else None
            is_in_place = held is not None and copies.is_source(journal, held, originals.get(key)) is not False
            found[key] = copies.copy_out_of_branch(journal, make, key in overlapping, originals.get(key), is_in_place)
        else:
            found[key] = make()
    journal.copies.sources.update({id(found[key]): (outside[key], next(source.tensors)) for key in flags})
    return found


def _changes_a_tensor_that_leaves(blocks: Sequence[TracedBlock], outputs: dict[Any, _Output]) -> bool:
    """The change has been undone by now, so the tensor would leave with the attributes that it had before."""
    return any(
        isinstance(place.owner, Tensor) and any(each.values[order] is place.owner for each in outputs.values())
        for order, block in enumerate(blocks)
        for place, _ in block.changes.values()
    )


def _output(builders: Sequence[TreeDefBuilder], place: Place, values: Sequence[Any]) -> _Output:
    pairs = list(zip(builders, values, strict=True))
    if changes_length(place, values) or (
        isinstance(place, ListEnd)
        and (len(set(map(len, values))) > 1 or any(isinstance(item, ListSegment) for items in values for item in items))
    ):
        return _Output(join_all(segment_def(builder, items) for builder, items in pairs if items), values)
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
