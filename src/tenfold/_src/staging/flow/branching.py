"""Staging a choice between Python functions, with all that they return, assign, store and raise."""

from __future__ import annotations

import copy
import functools
import traceback
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from tenfold._src.core.conversion import get_static_value
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.graph import Graph
from tenfold._src.ops.control.branch import join_branches, trace_branch
from tenfold._src.ops.control.failing import fail_unless
from tenfold._src.ops.math import logic
from tenfold._src.staging.conversion.origins import is_own_file
from tenfold._src.staging.failure import cannot_stage, is_limit_of_staging, raise_unless
from tenfold._src.staging.flow.building import keep_what_is_built
from tenfold._src.staging.flow.state import Outcome, Variables, changes_length, describe, observe, put, run_form
from tenfold._src.staging.journal.journal import Journal, any_journal
from tenfold._src.staging.journal.places import UNBOUND, Contents, End, Local, Place
from tenfold._src.staging.tracebacks import last_user_line
from tenfold._src.staging.values.forms import Decoder, Form, RunForm
from tenfold._src.staging.values.joining import Describer, join_all
from tenfold._src.staging.values.on_host import call_at_run_time, depends_on_tensors
from tenfold._src.staging.values.stand_ins import Choice, Run

UNASSIGNED = "A variable is used that only a branch or loop which did not run would have assigned."


class _Side(NamedTuple):
    graph: Graph
    outcome: Outcome | None
    error: Exception | None


class _Column(NamedTuple):
    """One value that crosses the branch: its form, and what each side that ends normally gives for it."""

    form: Form
    values: Sequence[Any]


def stage_branch(
    selector: Tensor, sides: Sequence[Callable[[], Any]], variables: Variables | None = None, builds: bool = False
) -> Any:
    """What `sides[selector]()` gives and does. With `builds`, the last side is taken to set up first-call state."""
    with any_journal() as journal:
        known = get_static_value(selector) if journal.folds_conditions else None
        if known is not None:
            return sides[int(known)]()
        variables = variables or Variables()
        traced = [_trace_side(journal, variables, side) for side in sides]
        outcomes = [side.outcome for side in traced if side.outcome is not None]
        errors = [side.error for side in traced if side.error is not None]
        if not outcomes and len({(type(error), str(error)) for error in errors}) == 1:
            raise errors[0]
        for side in traced:
            if side.error is not None:
                with side.graph.active():
                    _raise_at_run_time(journal, side.error)
        if not outcomes:
            cannot_stage("Which exception is raised depends on a tensor condition.")
        for function, side in zip(sides, traced, strict=True):
            if side.outcome is not None:
                is_first_iteration = builds and side is traced[-1]
                keep_what_is_built(journal, side.graph, side.outcome, function, variables, is_first_iteration)
        return _join(journal, selector, traced, outcomes)


def _trace_side(journal: Journal, variables: Variables, function: Callable[[], Any]) -> _Side:
    def attempt() -> Any:
        wrote = False

        def noting_writes() -> Any:
            nonlocal wrote
            try:
                return function()
            finally:
                wrote = journal.has_outside_writes()

        try:
            return observe(journal, variables, noting_writes), None
        except Exception as error:
            if is_limit_of_staging(error):
                raise
            if wrote and not _is_mistake(error):
                cannot_stage("An exception under a tensor condition would have to keep the Python stores before it.")
            return None, error

    graph, (outcome, error) = trace_branch(attempt)
    return _Side(graph, outcome, error)


def _is_mistake(error: Exception) -> bool:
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


def _where(frames: Any) -> tuple[str, ...]:
    line = last_user_line(frames)
    return () if line is None else (f"Raised under a tensor condition at:\n{line}",)


def _detached(error: Exception, notes: Sequence[str]) -> Exception:
    twin = type(error).__new__(type(error))
    twin.args = error.args
    vars(twin).update({name: copy.copy(value) for name, value in vars(error).items()})
    for note in notes:
        twin.add_note(note)
    return twin


def _raise_new(kind: type[Exception], notes: Sequence[str], *arguments: Any) -> None:
    error = kind.__new__(kind)
    error.args = arguments
    raise _detached(error, notes)


def _join(journal: Journal, selector: Tensor, sides: Sequence[_Side], outcomes: Sequence[Outcome]) -> Any:
    describers = [Describer(journal, outcome.scope.first_birth) for outcome in outcomes]
    places: dict[Hashable, Place] = {
        key: change.place for outcome in outcomes for key, change in outcome.changes.items()
    }
    replaced = {id(place.owner) for place in places.values() if isinstance(place, Contents)}
    if any(id(place.owner) in replaced and not isinstance(place, Contents) for place in places.values()):
        cannot_stage("The sides of a tensor condition change one container in different ways.")
    results = [outcome.result for outcome in outcomes]
    columns = [_Column(join_all(d.form(result) for d, result in zip(describers, results, strict=True)), results)]
    changed = []
    for key, place in places.items():
        values = [each.changes[key].value if key in each.changes else journal.current(place) for each in outcomes]
        if not (isinstance(place, Local) and all(value is place.get() for value in values)):
            changed.append(place)
            columns.append(_column(describers, place, values))
    encoded, order = [], 0
    for side in sides:
        with side.graph.active():
            if side.outcome is None:
                encoded.append([tensor for column in columns for tensor in column.form.blank()])
            else:
                encoded.append([tensor for column in columns for tensor in column.form.encode(column.values[order])])
                order += 1
    source = Decoder(join_branches(selector, [side.graph for side in sides], encoded))
    result, *values = [column.form.decode(source) for column in columns]
    for place, value in zip(changed, values, strict=True):
        put(journal, place, [value] if isinstance(value, Run) else value)
    return result


def _column(describers: Sequence[Describer], place: Place, values: Sequence[Any]) -> _Column:
    pairs = list(zip(describers, values, strict=True))
    if changes_length(place, values) or (
        isinstance(place, End)
        and (len(set(map(len, values))) > 1 or any(isinstance(item, Run) for items in values for item in items))
    ):
        forms = [run_form(describer, items) for describer, items in pairs if items]
        joined = join_all(forms)
        if not isinstance(joined, RunForm):
            joined = run_form(describers[0], [item for items in values for item in items])
        return _Column(joined, values)
    return _Column(join_all(describe(describer, place, value) for describer, value in pairs), values)


def distribute(
    choice: Choice, function: Callable[[Any], Any], variables: Variables | None = None, checked: bool = True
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
