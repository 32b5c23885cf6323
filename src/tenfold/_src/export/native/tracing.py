"""Tracing one function for saving, as if the places that saved functions share held given kinds of value."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import functools
import itertools
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any

from tenfold._src.core import shapes
from tenfold._src.core.context import graph_scope
from tenfold._src.core.placement import undistributed
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Tensor
from tenfold._src.export.native import outlines
from tenfold._src.ir.graph import Graph
from tenfold._src.ir.symbolic import SymbolicTensor, program_attributes
from tenfold._src.staging.calls_seen import Call
from tenfold._src.staging.function import Function
from tenfold._src.staging.journal.guards import Path
from tenfold._src.staging.journal.journal import Journal, journalling
from tenfold._src.staging.journal.modes import TraceAgain
from tenfold._src.staging.journal.places import UNBOUND, Attribute, Contents, Item, ListEnd, Place
from tenfold._src.staging.journal.reading import History
from tenfold._src.staging.recording import as_result, record
from tenfold._src.staging.values.joining import TreeDefBuilder
from tenfold._src.staging.values.proxies import Proxy
from tenfold._src.staging.values.structures import is_structure
from tenfold._src.staging.values.treedefs import LeafReader, NumberDef, StaticDef, StructureDef, TensorDef, TreeDef
from tenfold._src.state.creators import using_creators


@dataclasses.dataclass(eq=False)
class Case:
    """One kind of value that a slot can hold: `None`, say, or a pair of float tensors."""

    treedef: TreeDef
    shapes: list[Shape]


@dataclasses.dataclass(eq=False)
class Slot:
    """A place that one saved function changes and one reads. Its first case is that of the value which it has now."""

    place: Place
    label: str
    tensors: list[Tensor]
    cases: list[Case]
    # Whether its Python numbers have had too many values for a case each, and are held as tensors.
    counts: bool = False

    @classmethod
    def of(cls, place: Place, label: str, counts: bool = False) -> Slot:
        slot = cls(place, label, [], [], counts)
        if _is_only_for_shapes(place.get()):
            is_list = type(place.get()) is list
            slot.cases = [Case(_ContentsBuilder(Journal(None)).treedef([]) if is_list else StaticDef(UNBOUND), [])]
            return slot
        treedef = slot.treedef(Journal(None))
        slot.tensors = treedef.flatten(place.get())
        slot.cases = [Case(treedef, [tensor.dims for tensor in slot.tensors])]
        return slot

    def treedef(self, journal: Journal) -> TreeDef:
        """That of what the place holds now."""
        treedef = treedef_in(self.place, journal)
        return _with_any_numbers(treedef) if self.counts else treedef

    def admit(self, treedef: TreeDef) -> tuple[int, bool]:
        """The number of the case for `treedef`, and whether an old case had to give up some of its sizes for it."""
        sizes = [leaf.shape for leaf in treedef.leaves()]
        for number, case in enumerate(self.cases):
            if case.treedef == treedef:
                before, case.shapes = case.shapes, list(map(shapes.widen, case.shapes, sizes))
                return number, case.shapes != before
        self.cases.append(Case(treedef, sizes))
        return len(self.cases) - 1, False


@dataclasses.dataclass(eq=False)
class Source:
    """A function with one kind of arguments."""

    function: Function
    instance: Any
    call: Call
    # The variable creators that a concrete function was made under.
    creators: Any = None

    @functools.cached_property
    def key(self) -> Hashable:
        """Equal for sources that have the same traces."""
        return id(self.function), id(self.instance), tuple(map(id, self.creators or ())), outlines.shown(self.call[:2])


@dataclasses.dataclass(eq=False)
class Outcome:
    """One trace. Its graph takes the arguments, the tensors of `needs`, and `captured`, and gives the results and
    the tensors of `gives`."""

    # The case of each slot that the trace depends on.
    needs: dict[Slot, int] = dataclasses.field(default_factory=dict)
    gives: dict[Slot, TreeDef] = dataclasses.field(default_factory=dict)
    # The keys of all places that it read. Those that it wrote come with the user's name for them and the new treedef.
    read: set[Hashable] = dataclasses.field(default_factory=set)
    changed: dict[Hashable, tuple[Place, str, TreeDef]] = dataclasses.field(default_factory=dict)
    argument_count: int = 0
    result: Any = None
    graph: Any = None
    captured: list[Tensor] = dataclasses.field(default_factory=list)
    error: Exception | None = None
    marks_results: bool = False
    builds: bool = False

    def inputs_of_slots(self) -> dict[Slot, list[Any]]:
        remaining = iter(self.graph.inputs[self.argument_count :])
        return {slot: [next(remaining) for _ in slot.cases[case].shapes] for slot, case in self.needs.items()}

    def take_in(self, slot: Slot) -> bool:
        """Have it stand for the first case of a slot that was found later, if its graph would be the same."""
        key = slot.place.key
        given = self.changed[key][2] if key in self.changed else None
        if key not in self.read and given is None:
            return True
        if slot.tensors or (given is not None and (given.leaves() or isinstance(slot.place, Contents))):
            return False
        if key in self.read:
            self.needs[slot] = 0
        if given is not None:
            self.gives[slot] = given
        return True

    def only_with(self, slots: Collection[Slot]) -> Outcome:
        """The same trace, less what it takes from and gives to all other slots."""
        needs = {slot: case for slot, case in self.needs.items() if slot in slots}
        if self.error is not None:
            return dataclasses.replace(self, needs=needs)
        graph = copy.copy(self.graph)
        dropped = {id(each) for slot, inputs in self.inputs_of_slots().items() if slot not in slots for each in inputs}
        graph.inputs = [each for each in graph.inputs if id(each) not in dropped]
        kept = [slot in slots for slot, treedef in self.gives.items() for _ in treedef.leaves()]
        graph.outputs = list(itertools.compress(graph.outputs, [True] * (len(graph.outputs) - len(kept)) + kept))
        gives = {slot: treedef for slot, treedef in self.gives.items() if slot in slots}
        return dataclasses.replace(self, needs=needs, gives=gives, graph=graph)


class _ContentsBuilder(TreeDefBuilder):
    """Containers count by what they hold, however old they are."""

    def treedef(self, value: Any) -> TreeDef:
        is_data = is_structure(value) and not isinstance(value, Proxy | type) and id(value) not in self._within
        return self.structure(value) if is_data else super().treedef(value)

    def _tensor(self, tensor: Tensor) -> TreeDef:
        return TensorDef(tensor.dtype, tensor.dims)


def treedef_in(place: Place, journal: Journal) -> TreeDef:
    return _ContentsBuilder(journal).treedef(place.get())


def _with_any_numbers(treedef: TreeDef) -> TreeDef:
    if isinstance(treedef, StructureDef):
        return StructureDef(treedef.layout, [_with_any_numbers(child) for child in treedef.children])
    if isinstance(treedef, StaticDef) and type(treedef.value) in (int, float):
        return NumberDef(type(treedef.value))
    return treedef


def _whole(place: Place) -> Place:
    """A list or dictionary is one slot, so that no two slots overlap."""
    return Contents(place.owner) if type(place) in (Item, ListEnd) else place


def are_marked(tensors: Sequence[Tensor]) -> bool:
    """Whether a library has hung something on one of them, such as a mask, which no graph passes on."""
    return any(value is not None for each in tensors for value in program_attributes(each).values())


def is_put_back(place: Place, journal: Journal) -> bool:
    """Whether a place that the trace has written holds what it did before, or a copy of that list."""
    if isinstance(place, ListEnd):
        return place.get() == journal.value_before(place, 0)
    if not isinstance(place, Attribute):
        return False
    before, after = journal.value_before(place, 0), place.get()
    are_lists = type(before) is type(after) is list and not journal.is_outside(after)
    return before is after or (are_lists and list(map(id, before)) == list(map(id, after)))  # type: ignore[call-overload]


def _is_only_for_shapes(value: object) -> bool:
    """Whether this has a tensor of a graph in which a library worked out shapes. No function could use that."""
    items = value if type(value) is list else [value]
    return any(isinstance(each, SymbolicTensor) and each.graph.is_scratch for each in items)


def trace_for_saving(source: Source, state: Mapping[Slot, int], reuse: Any = None) -> Outcome:
    """Nothing is run, and nothing that the function stores is kept. `reuse` is the journal's, given the outcome too."""
    history = History(specialises_everything=True)
    while True:
        attempt = _Attempt(source, state, reuse)
        creators = contextlib.nullcontext() if source.creators is None else using_creators(source.creators)
        try:
            with graph_scope(None), journalling(None), undistributed(), creators:
                trace = record(source.function.name, attempt.body, history, jit_compile=False)
        except TraceAgain as again:
            if not again.modes and again.labels <= history.specialised:
                raise
            history.modes |= again.modes
            history.specialised |= again.labels
            continue
        except Exception as error:
            # Such a value is as good as missing, and another function may store a real one.
            is_unset = _is_only_for_shapes(getattr(error.__cause__, "unknown_tensor", None))
            attempt.outcome.error = ValueError(str(error)).with_traceback(error.__traceback__) if is_unset else error
        else:
            attempt.outcome.graph, attempt.outcome.captured = trace.graph, trace.captured
            attempt.outcome.builds = bool(trace.builds)
            del trace.graph.outputs[attempt.output_count :]
        return attempt.outcome


class _Attempt:
    def __init__(self, source: Source, state: Mapping[Slot, int], reuse: Any) -> None:
        self._source, self._state, self._reuse = source, state, reuse
        self.outcome = Outcome()
        self.output_count = 0

    def body(self, graph: Graph, journal: Journal) -> list[Tensor]:
        source, outcome, reader = self._source, self.outcome, journal.reader
        assert reader is not None
        journal.is_for_saving, journal.reuse = True, self._reuse and functools.partial(self._reuse, journal, outcome)
        if source.instance is not None:
            reader.name(source.instance, Path("objects[0]", "self"))
        arguments = source.call.args, source.call.kwargs
        tensors = [graph.placeholder(spec.dtype, spec.shape._dims) for spec in outlines.specs_of(arguments)]
        args, kwargs = outlines.filled(arguments, iter(tensors))
        supposed = {slot: self._suppose(slot, graph, journal) for slot in self._state}
        slots = {slot.place.key for slot in self._state}
        try:
            result = as_result(source.function.call_converted(source.instance, args, kwargs), journal)
            outcome.result, outputs = outlines.outline_of(result)
            outcome.marks_results = are_marked(outputs)
        finally:
            outcome.read |= reader.consulted | {(Contents, key[1], None) for key in reader.consulted if key[0] is Item}  # type: ignore[index]
            outcome.needs = {slot: case for slot, case in self._state.items() if slot.place.key in outcome.read}
        for place, value in [change for change in journal.changes().values() if journal.is_outside(change.place.owner)]:
            is_idle = place.key not in slots and is_put_back(place, journal)
            if is_idle or reader.is_threads_own(place) or _is_only_for_shapes(value):
                place.set(journal.value_before(place, 0))
                continue
            whole = _whole(place)
            label = whole.label(reader.path_of(place.owner).label)
            outcome.changed[whole.key] = whole, label, treedef_in(whole, journal)
            if whole is not place:  # What is not changed is passed on.
                outcome.needs |= {slot: case for slot, case in self._state.items() if slot.place.key == whole.key}
        for slot, before in supposed.items():
            if slot in outcome.needs or slot.place.key in outcome.changed:
                treedef = slot.treedef(journal)
                after = treedef.flatten(slot.place.get())
                same_tensors = list(map(id, after)) == list(map(id, before))
                same = same_tensors and treedef == slot.cases[self._state[slot]].treedef
                if not same or slot not in outcome.needs:
                    outcome.gives[slot] = treedef
                    outputs += after
        outcome.argument_count = len(tensors)
        graph.inputs[:] = [*tensors, *(tensor for slot in outcome.needs for tensor in supposed[slot])]
        self.output_count = len(outputs)
        return outputs

    def _suppose(self, slot: Slot, graph: Graph, journal: Journal) -> list[Any]:
        case = slot.cases[self._state[slot]]
        tensors = [
            graph.placeholder(leaf.dtype, shape) for leaf, shape in zip(case.treedef.leaves(), case.shapes, strict=True)
        ]
        assert journal.reader is not None
        if isinstance(slot.place, Contents):
            journal.reader.path_of(slot.place.owner)  # so that it counts as outside although it holds placeholders
        journal.set_temporarily(slot.place, case.treedef.unflatten(LeafReader(tensors)))
        return tensors
