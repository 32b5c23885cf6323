"""The saved form of staged functions: their parameters, and a body for each kind of arguments."""

from __future__ import annotations

import inspect
import json
import warnings
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.specs import TypeSpec
from tenfold._src.core.tensor import Tensor
from tenfold._src.export.native import outlines, values
from tenfold._src.export.native.bodies import LoadedSlot
from tenfold._src.export.native.graphs import refusal
from tenfold._src.export.native.keras_calls import ModelCall
from tenfold._src.export.native.objects import kept_by
from tenfold._src.export.native.resources import ResourceWriter
from tenfold._src.export.native.slots import Exploration, pruned
from tenfold._src.export.native.tracing import Case, Outcome, Slot, Source
from tenfold._src.export.native.values import NotSavable, Opaque
from tenfold._src.ir.editing import fingerprint, value_key
from tenfold._src.ir.graph import Graph, Node
from tenfold._src.staging.calls_seen import Call, any_variable
from tenfold._src.staging.concrete import ConcreteFunction
from tenfold._src.staging.function import Function, Method
from tenfold._src.staging.journal.places import Attribute
from tenfold._src.staging.values.number import StagedNumber
from tenfold._src.staging.values.treedefs import LeafReader, TensorDef, TreeDef

Savable = Function | Method | ConcreteFunction
_ANYTHING = inspect.signature(lambda *args, **kwargs: None)


def sources_of(staged: Savable) -> list[Source]:
    """One for each kind of arguments that a function, a method or a concrete function serves."""
    function, instance, calls, _ = staged._to_save()
    if isinstance(staged, ConcreteFunction):
        calls = [Call(*outlines.mapped(lambda leaf: any_variable(leaf) or leaf, call[:2])) for call in calls]
    # In the order of the parameters, so that the tensors keep theirs however a later call spells its arguments.
    ranks = {name: rank for rank, name in enumerate(function.parameters(instance is not None).signature.parameters)}
    ordered = [sorted(call.kwargs.items(), key=lambda item: ranks.get(item[0], len(ranks))) for call in calls]
    creators = (staged._creators or None) if isinstance(staged, ConcreteFunction) else None
    shared = sources_of(staged.serve) if isinstance(staged, ModelCall) else []
    return shared + [
        Source(function, instance, call._replace(kwargs=dict(items)), creators)
        for call, items in zip(calls, ordered, strict=True)
    ]


def _is_lone_tensor(slot: Slot, treedef: Any) -> bool:
    if isinstance(slot.place.owner, LoadedSlot):
        return int(treedef.children[0].value) in slot.place.owner.lone
    return isinstance(treedef, TensorDef)


def _forms(slot: Slot, case: Case) -> list[object]:
    """The outline of a case's value, unless it has a part that cannot be saved."""
    if isinstance(owner := slot.place.owner, LoadedSlot):
        form = owner.forms.get(int(case.treedef.children[0].value))  # type: ignore[attr-defined]
        return [] if form is None else [json.loads(form)]
    if not isinstance(slot.place, Attribute):
        return []
    graph = Graph("form")
    with graph.active():
        tensors = list(map(graph.placeholder, [leaf.dtype for leaf in case.treedef.leaves()], case.shapes))
        value = case.treedef.unflatten(LeafReader(tensors))
        as_held = outlines.mapped(lambda leaf: leaf.tensor if isinstance(leaf, StagedNumber) else leaf, value)
        outline, listed = outlines.outline_of(as_held)
    try:
        return [values.encode(outline)] if list(map(id, listed)) == list(map(id, tensors)) else []
    except NotSavable:
        return []


def _encoded_result(source: Source, outcome: Outcome) -> object:
    try:
        return values.encode(outcome.result)
    except NotSavable as error:
        advice = "Return tensors and plain values, in lists of fixed lengths, tuples, dictionaries or dataclasses."
        raise refusal(f"`{source.function.name}` returns {error}", None, advice) from None


class FunctionWriter:
    """Traces all of `functions` at once, since they may pass values to one another."""

    def __init__(
        self, functions: Iterable[Savable], resources: ResourceWriter, early: Mapping[Hashable, Outcome]
    ) -> None:
        """`early` has the traces that were made already, by the key of their source."""
        self._resources, self._graphs = resources, resources.graphs
        self._sources = {id(staged): sources_of(staged) for staged in functions}
        distinct = {source.key: source for sources in self._sources.values() for source in sources}
        self._slots: dict[Slot, int] = {}
        known = {source: early[key] for key, source in distinct.items() if key in early}
        found = pruned(Exploration(list(distinct.values()), known).outcomes, self._fingerprint)
        self._outcomes = {key: found[source] for key, source in distinct.items()}
        self._bodies = {key: number for number, key in enumerate(key for key in distinct if self._outcomes[key])}
        self._traces = [[self._trace(distinct[key], each) for each in self._outcomes[key]] for key in self._bodies]

    def tables(self) -> dict[str, Any]:
        slots = [
            {
                "name": slot.place.owner.name if isinstance(slot.place.owner, LoadedSlot) else slot.label,
                "tensors": [self._resources.add(tensor) for tensor in slot.tensors],
                "lone": [number for number, case in enumerate(slot.cases) if _is_lone_tensor(slot, case.treedef)],
                "forms": [[number, form] for number, case in enumerate(slot.cases) for form in _forms(slot, case)],
            }
            for slot in self._slots
        ]
        return {"slots": slots, "bodies": self._traces, "lines": self._graphs.lines()}

    def attributes_kept_by(self, owner: object) -> dict[str, int]:
        """The slots that are attributes of `owner`, by name."""
        names = {id(slot): name for name, slot in kept_by(owner).items()}
        return {
            names.get(id(slot.place.owner), slot.place.name): number
            for slot, number in self._slots.items()
            if isinstance(slot.place, Attribute) and (slot.place.owner is owner or id(slot.place.owner) in names)
        }

    def body_of(self, source: Source) -> int:
        return self._bodies[source.key]

    def traces_of(self, source: Source) -> list[Outcome]:
        return self._outcomes[source.key]

    def traces(self) -> list[Outcome]:
        return [outcome for outcomes in self._outcomes.values() for outcome in outcomes]

    def saved_sources(self, staged: Any) -> list[Source]:
        return [source for source in self._sources[id(staged)] if source.key in self._bodies]

    def signature_of(self, staged: Any) -> inspect.Signature:
        function, instance, *_ = staged._to_save()
        signature: inspect.Signature = function.parameters(instance is not None).signature
        try:
            for source in self.saved_sources(staged):
                signature.bind(*source.call.args, **source.call.kwargs)
        except TypeError:  # A decorator takes other arguments than the function whose signature it shows.
            return _ANYTHING
        return signature

    def describe(self, staged: Any, path: str) -> dict[str, Any]:
        """The node of the object tree for one of the functions."""
        sources, signature = self.saved_sources(staged), self.signature_of(staged)
        is_concrete = isinstance(staged, ConcreteFunction)
        function, _, _, left_out = staged._to_save()
        if left_out:
            warnings.warn(
                f"`{path}` is saved without its traces for arguments of type {', '.join(sorted(left_out))}, which a "
                "saved function cannot take. Pass tensors, variables and plain values.",
                stacklevel=6,
            )
        return {
            "kind": "concrete_function" if is_concrete else "function",
            "name": function.name,
            "parameters": [self._parameter(each) for each in signature.parameters.values()],
            "input_signature": None if is_concrete else self._argument(function.input_signature),
            "jit_compile": function.jit_compile,
            "overloads": [{"arguments": self._argument(each.call[:2]), "body": self.body_of(each)} for each in sources],
        }

    def _parameter(self, parameter: inspect.Parameter) -> list[object]:
        default = [] if parameter.default is parameter.empty else [self._argument(parameter.default)]
        return [parameter.name, parameter.kind.name, *default]

    def _argument(self, value: object) -> object:
        def other(leaf: object) -> object:
            if isinstance(leaf, Tensor | np.ndarray):
                return {"tensor": self._resources.add(convert_to_tensor(leaf))}
            if isinstance(leaf, TypeSpec):
                raise ValueError(f"A function that takes a {type(leaf).__name__} cannot be saved. Pass it tensors.")
            return values.encode(Opaque.of(leaf))

        return values.encode(value, other)

    def _fingerprint(self, source: Source, outcome: Outcome) -> object:
        """Equal for traces that would be saved alike."""
        graph = fingerprint(outcome.graph, list(map(value_key, outcome.captured)), self._attribute_key)
        return graph, _encoded_result(source, outcome), list(outcome.needs.items()), list(outcome.gives.items())

    def _attribute_key(self, node: Node, name: str, value: object) -> Hashable:
        try:
            return repr(self._graphs.attribute(node, name, value))
        except NotSavable:
            return None  # `_trace` raises for it, with the user's line

    def _trace(self, source: Source, outcome: Outcome) -> dict[str, Any]:
        name, graph, result = source.function.name, outcome.graph, _encoded_result(source, outcome)
        encoded = self._graphs.encode(graph)
        captures = []
        for parameter, tensor in zip(graph.inputs[::-1], outcome.captured[::-1], strict=False):
            try:
                captures.append(self._resources.add(tensor))
            except NotSavable as error:
                user = next((node.source for node in graph.nodes if any(t is parameter for t in node.inputs)), None)
                raise refusal(
                    f"`{name}` uses {error}",
                    user,
                    "Pass what it needs as an argument, or do this outside the function.",
                ) from None
        return {
            "needs": [[self._number(slot), case] for slot, case in outcome.needs.items()],
            "gives": [self._given(slot, treedef) for slot, treedef in outcome.gives.items()],
            "result": result,
            "captures": captures[::-1],
            "graph": encoded,
        }

    def _number(self, slot: Slot) -> int:
        return self._slots.setdefault(slot, len(self._slots))

    def _given(self, slot: Slot, treedef: TreeDef) -> list[int]:
        return [self._number(slot), slot.admit(treedef)[0], len(treedef.leaves())]
