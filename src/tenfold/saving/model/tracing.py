"""Tracing one function for saving, as if the places that saved functions share held given kinds of value."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable, Mapping
from typing import Any

from tenfold.core import shapes
from tenfold.core.context import switched
from tenfold.core.shapes import Shape
from tenfold.core.tensor import Tensor
from tenfold.graph.graph import Graph
from tenfold.saving.model import outlines
from tenfold.staging.calls_seen import Call
from tenfold.staging.function import Function
from tenfold.staging.journal.guards import Path
from tenfold.staging.journal.journal import Journal, journalling
from tenfold.staging.journal.places import Contents, End, Item, Place
from tenfold.staging.journal.reading import History
from tenfold.staging.trace import NeedsValues, Trace, as_result
from tenfold.staging.values.forms import Decoder, Form
from tenfold.staging.values.joining import Describer


@dataclasses.dataclass(eq=False)
class Case:
    """One kind of value that a slot can hold: `None`, say, or a pair of float tensors."""

    form: Form
    shapes: list[Shape]


@dataclasses.dataclass(eq=False)
class Slot:
    """A place that one saved function changes and one reads. Its first case is that of the value which it has now."""

    place: Place
    label: str
    tensors: list[Tensor]
    cases: list[Case]

    def admit(self, form: Form) -> tuple[int, bool]:
        """The number of the case for `form`, and whether an old case had to give up some of its sizes for it."""
        sizes = [leaf.shape for leaf in form.leaves()]
        for number, case in enumerate(self.cases):
            if case.form == form:
                before, case.shapes = case.shapes, list(map(shapes.widen, case.shapes, sizes))
                return number, case.shapes != before
        self.cases.append(Case(form, sizes))
        return len(self.cases) - 1, False


@dataclasses.dataclass(eq=False)
class Source:
    """A function with one kind of arguments."""

    function: Function
    instance: Any
    call: Call


@dataclasses.dataclass(eq=False)
class Outcome:
    """One trace. Its graph takes the arguments, the tensors of `needs`, and `captured`, and gives the results and
    the tensors of `gives`."""

    # The case of each slot that the trace depends on.
    needs: dict[Slot, int] = dataclasses.field(default_factory=dict)
    gives: dict[Slot, Form] = dataclasses.field(default_factory=dict)
    # The keys of all places that it read, and those that it changed with what the user calls them.
    read: set[Hashable] = dataclasses.field(default_factory=set)
    changed: dict[Hashable, tuple[Place, str]] = dataclasses.field(default_factory=dict)
    result: Any = None
    graph: Any = None
    captured: list[Tensor] = dataclasses.field(default_factory=list)
    error: Exception | None = None


def described(value: Any, journal: Journal) -> tuple[Form, list[Tensor]]:
    """Containers count by what they hold, however old they are."""
    form = Describer(journal, since=-1).form(value)
    return form, form.encode(value)


def _whole(place: Place) -> Place:
    """A list or dictionary is one slot, so that no two slots overlap."""
    return Contents(place.owner) if type(place) in (Item, End) else place


def trace_for_saving(source: Source, state: Mapping[Slot, int]) -> Outcome:
    """Nothing is run, and nothing that the function stores is kept."""
    history = History(pins_everything=True)
    while True:
        attempt = _Attempt(source, state)
        try:
            with switched(None), journalling(None):
                trace = Trace(source.function.name, attempt.body, history, jit_compile=False)
        except NeedsValues as needs:
            if needs.args[0] <= history.pinned:
                raise
            history.pinned |= needs.args[0]
            continue
        except Exception as error:
            attempt.outcome.error = error
        else:
            attempt.outcome.graph, attempt.outcome.captured = trace.graph, trace.captured
            del trace.graph.outputs[attempt.output_count :]
        return attempt.outcome


class _Attempt:
    def __init__(self, source: Source, state: Mapping[Slot, int]) -> None:
        self._source, self._state = source, state
        self.outcome = Outcome()
        self.output_count = 0

    def body(self, graph: Graph, journal: Journal) -> list[Tensor]:
        source, outcome, reader = self._source, self.outcome, journal.reader
        assert reader is not None
        journal.is_for_saving = True
        if source.instance is not None:
            reader.name(source.instance, Path("objects[0]", "self"))
        arguments = source.call.args, source.call.kwargs
        tensors = [graph.placeholder(spec.dtype, spec.shape._dims) for spec in outlines.specs_of(arguments)]
        args, kwargs = outlines.filled(arguments, iter(tensors))
        supposed = {slot: self._suppose(slot, graph, journal) for slot in self._state}
        try:
            result = as_result(source.function.call_converted(source.instance, args, kwargs), journal)
            outcome.result, outputs = outlines.outline_of(result)
        finally:
            outcome.read = reader.consulted | {(Contents, key[1], None) for key in reader.consulted if key[0] is Item}  # type: ignore[index]
            outcome.needs = {slot: case for slot, case in self._state.items() if slot.place.key in outcome.read}
        for place, _ in journal.changes().values():
            if journal.is_outside(place.owner):
                whole = _whole(place)
                outcome.changed[whole.key] = whole, whole.label(reader.path_of(place.owner).label)
                # A change to part of a container passes on the rest.
                outcome.needs |= {
                    s: case for s, case in self._state.items() if whole is not place and s.place.key == whole.key
                }
        for slot, before in supposed.items():
            if slot in outcome.needs or slot.place.key in outcome.changed:
                form, after = described(_held_by(slot, journal), journal)
                same = form == slot.cases[self._state[slot]].form and list(map(id, after)) == list(map(id, before))
                if not same or slot not in outcome.needs:
                    outcome.gives[slot] = form
                    outputs += after
        graph.inputs[:] = [*tensors, *(tensor for slot in outcome.needs for tensor in supposed[slot])]
        self.output_count = len(outputs)
        return outputs

    def _suppose(self, slot: Slot, graph: Graph, journal: Journal) -> list[Any]:
        case = slot.cases[self._state[slot]]
        tensors = [
            graph.placeholder(leaf.dtype, shape) for leaf, shape in zip(case.form.leaves(), case.shapes, strict=True)
        ]
        assert journal.reader is not None
        if isinstance(slot.place, Contents):
            journal.reader.path_of(slot.place.owner)  # so that it counts as outside although it holds placeholders
        journal.suppose(slot.place, case.form.decode(Decoder(tensors)))
        return tensors


def _held_by(slot: Slot, journal: Journal) -> Any:
    value = slot.place.get()
    if isinstance(slot.place, Contents):
        journal.adopt(value)
    return value
