"""The Python state that a branch or loop changes, as it crosses into and out of the graph."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from tenfold.graph.graph import current_graph
from tenfold.staging.failure import cannot_stage
from tenfold.staging.journal.journal import Change, Journal, Scope
from tenfold.staging.journal.places import UNBOUND, Attribute, Contents, End, Local, Place
from tenfold.staging.values.forms import Form, RunForm, Static, Structure
from tenfold.staging.values.joining import Describer, join_all, loosened
from tenfold.staging.values.stand_ins import Run, StandIn


@dataclasses.dataclass
class Variables:
    """The local variables that a statement assigns, and those of them whose values are used afterwards."""

    assigned: Sequence[Local] = ()
    live: Sequence[Local] = ()

    @classmethod
    def of(cls, mention: Any, live: Sequence[str]) -> Variables:
        """From a function that mentions each of the variables, which therefore has their cells."""
        cells = zip(mention.__closure__ or (), mention.__code__.co_freevars, strict=True)
        assigned = [Local(cell, name) for cell, name in cells]
        return cls(assigned, [place for place in assigned if place.name in live])


class Outcome(NamedTuple):
    """What one traced run of a side or a body did."""

    result: Any
    changes: dict[Hashable, Change]
    scope: Scope
    # The storage of the variables that it made.
    created: Sequence[Any]


def observe(journal: Journal, variables: Variables, function: Callable[[], Any]) -> Outcome:
    """Run `function`, note what it leaves in the live variables and in older objects, and undo that."""
    created: list[Any] = current_graph().created  # type: ignore[union-attr]
    before = len(created)
    with journal.scope() as scope:
        for place in variables.assigned:
            journal.touch(place)
        result = function()
        changes = journal.changes(scope.first_entry)
    dead = {place.key for place in variables.assigned} - {place.key for place in variables.live}
    return Outcome(result, {key: change for key, change in changes.items() if key not in dead}, scope, created[before:])


def describe(describer: Describer, place: Place, value: Any) -> Form:
    """The form of a place's value. That of a container's contents, or of appended items, is a fresh container."""
    if isinstance(place, Contents | End):
        describer.journal.adopt(value)
        return describer.structure(value)
    return describer.form(value)


def run_form(describer: Describer, items: Sequence[Any]) -> RunForm:
    """The form of any number of items like these."""
    forms = [item.form if isinstance(item, Run) else describer.form(item) for item in items]
    joined = loosened(join_all(forms), False)
    if any(isinstance(item, Run) and item.form != joined for item in items):
        cannot_stage("Items of different kinds are appended to one list under tensor conditions.")
    return RunForm(joined)


def put(journal: Journal, place: Place, value: Any) -> None:
    if isinstance(place, End):
        journal.extend(place.owner, value)
    elif isinstance(place, Contents) and isinstance(value, StandIn):
        cannot_stage("What a container holds depends on a tensor condition, and not only by `append`.")
    else:
        journal.write(place, value)


def is_first_call_state(place: Place, form: Form) -> bool:
    """Whether a change belongs with building a model: a flag that is set, or objects that are kept."""
    if isinstance(form, Structure):
        return all(is_first_call_state(place, child) or isinstance(child, Static) for child in form.children)
    if not isinstance(form, Static) or form.value is UNBOUND:
        return False
    if type(form.value) in (int, float):
        # A number that replaces none is a size or a position. Any other may be a count of the calls.
        return not isinstance(place, Local) and (place.get() is UNBOUND or place.get() is None)
    return not isinstance(place, Local) or not (form.value is None or isinstance(form.value, bool | str))


def built_around_variables(outcome: Outcome) -> set[int]:
    """The identities of the objects, and of their containers, that a run has built though it made no variable.

    Such an object, an optimiser without slots for one, has raised a flag, gained attributes, and taken up a list of
    variables where it had none.
    """
    flagged, extended, supplied = {}, set(), set()
    for place, value in outcome.changes.values():
        if isinstance(place, Attribute):
            before, key = place.get(), id(place.owner)
            if value is True and before is False:
                flagged[key] = place.owner
            if before is UNBOUND:
                extended.add(key)
            had_none = before is UNBOUND or before is None or (isinstance(before, list | tuple) and not before)
            if (
                had_none
                and isinstance(value, list | tuple)
                and value
                and all(hasattr(type(v), "assign") for v in value)
            ):
                supplied.add(key)
    owners = [flagged[key] for key in flagged.keys() & extended & supplied]
    held = [value for owner in owners for value in getattr(owner, "__dict__", {}).values()]
    return {*map(id, owners), *(id(value) for value in held if isinstance(value, list | dict | set))}
