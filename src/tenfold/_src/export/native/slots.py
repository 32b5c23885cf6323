"""Finding every trace that calls of the saved functions can come to need, in whatever order they are made.

Functions pass values to one another through attributes, globals and containers. Each such place becomes a slot,
whose states are explored from the present one. Everything else that a function reads is frozen as it is now.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from tenfold._src.export.native.tracing import Outcome, Slot, Source, trace_for_saving, treedef_in
from tenfold._src.staging.failure import StagingError
from tenfold._src.staging.journal.journal import Journal

MAX_CASES = 8
MAX_OUTCOMES = 64
# Past this many states of all slots together, each slot is taken to vary by itself.
MAX_STATES = 1 << 14


class _StartAgain(Exception):
    """A slot has been found, or has come to hold more shapes than some traces were made for."""


class Exploration:
    """`outcomes` has the traces of each source, and `slots` what they share. `early` has traces made already."""

    def __init__(self, sources: Sequence[Source], early: dict[Source, Outcome]) -> None:
        self._early = early
        self.slots: dict[Hashable, Slot] = {}
        self.outcomes: dict[Source, list[Outcome]] = {source: [] for source in sources}
        self._read: set[Hashable] = set()
        self._changed: dict[Hashable, Slot] = {}
        self._are_independent = False
        while True:
            with contextlib.suppress(_StartAgain):
                self._explore_combinations() if self._are_independent else self._explore()
                break
        for source, outcomes in self.outcomes.items():
            failed = [each.error for each in outcomes if each.error is not None]
            if len(failed) == len(outcomes) and not source.call.has_any_number:
                raise _located(source, failed[0])

    def _explore(self) -> None:
        slots = list(self.slots.values())
        pending = [(0,) * len(slots)]
        seen = set(pending)
        while pending:
            state = dict(zip(slots, pending.pop(), strict=True))
            for source in self.outcomes:
                outcome = self._outcome(source, state)
                given = {slot: self._admit(source, slot, treedef) for slot, treedef in outcome.gives.items()}
                after = tuple((state | given).values())
                if after not in seen:
                    seen.add(after)
                    pending.append(after)
            if len(seen) > MAX_STATES:
                self._are_independent = True
                raise _StartAgain

    def _explore_combinations(self) -> None:
        """Each source is traced for every combination of cases that it can tell apart, reachable or not."""
        first = dict.fromkeys(self.slots.values(), 0)
        counts = [len(slot.cases) for slot in first]
        for source in self.outcomes:
            pending: list[dict[Slot, int]] = [{}]
            while pending:
                fixed = pending.pop()
                outcome = self._outcome(source, first | fixed)
                for slot, treedef in outcome.gives.items():
                    self._admit(source, slot, treedef)
                for slot in [slot for slot in outcome.needs if slot not in fixed]:
                    pending += [fixed | {slot: case} for case in range(1, len(slot.cases))]
                    fixed = fixed | {slot: 0}
        if counts != [len(slot.cases) for slot in first]:
            raise _StartAgain

    def _outcome(self, source: Source, state: dict[Slot, int]) -> Outcome:
        outcomes = self.outcomes[source]
        for outcome in outcomes:
            if all(state[slot] == case for slot, case in outcome.needs.items()):
                return outcome
        if len(outcomes) == MAX_OUTCOMES:
            raise _too_many(list(state))
        early = self._early.pop(source, None)
        is_current = early and not early.error and self.slots.keys().isdisjoint([*early.read, *early.changed])
        outcome = early if early and is_current else trace_for_saving(source, state)
        if isinstance(outcome.error, StagingError) and not source.call.has_any_number:
            raise _located(source, outcome.error)
        outcomes.append(outcome)
        self._read |= outcome.read
        for key, (place, label, treedef) in outcome.changed.items():
            # Storing a plain value where it is already changes nothing.
            if key not in self._changed and (treedef.leaves() or treedef != treedef_in(place, Journal(None))):
                self._changed[key] = Slot.of(place, label)
        if found := [key for key in self._changed if key in self._read and key not in self.slots]:
            self.slots |= {key: self._changed[key] for key in found}
            for outcomes in self.outcomes.values():
                outcomes[:] = [each for each in outcomes if all(each.take_in(self.slots[key]) for key in found)]
            raise _StartAgain
        return outcome

    def _admit(self, source: Source, slot: Slot, treedef: Any) -> int:
        number, widened = slot.admit(treedef)
        if number == MAX_CASES and not slot.counts:
            self.slots[slot.place.key] = Slot.of(slot.place, slot.label, counts=True)
            self._start_again({slot.place.key})
        if number == MAX_CASES:
            raise ValueError(
                f"`{source.function.name}` cannot be saved, since it keeps changing the Python value "
                f"`{slot.label}`, which a saved function reads.\n\n"
                "Keep that value in a `tf.Variable`, or change it outside the function."
            )
        if widened:
            self._start_again({slot.place.key})
        return number

    def _start_again(self, keys: set[Hashable]) -> None:
        for outcomes in self.outcomes.values():
            outcomes[:] = [each for each in outcomes if keys.isdisjoint(each.read) and keys.isdisjoint(each.changed)]
        raise _StartAgain


def pruned(
    outcomes: dict[Source, list[Outcome]], behaviour: Callable[[Source, Outcome], Any]
) -> dict[Source, list[Outcome]]:
    """The traces that succeed, without the slots that make no difference, such as a library's notes to itself.

    `behaviour` is equal for traces that do the same.
    """
    relevant: set[Slot] = set()
    while True:
        count, kept = len(relevant), {}
        for source, traces in outcomes.items():
            for trace in traces:
                relevant |= _slots_used(trace, relevant)
            kept[source] = [trace.only_with(relevant) for trace in traces]
            if len(traces) == 1:
                continue
            ways = [trace.error or behaviour(source, trace) for trace in kept[source]]
            if all(way == ways[0] for way in ways):
                del kept[source][1:]
            else:
                needed = {slot for trace in traces for slot in trace.needs}
                relevant |= {slot for slot in needed if len({trace.needs.get(slot) for trace in traces}) > 1}
        if len(relevant) == count:
            return {source: [trace for trace in traces if trace.error is None] for source, traces in kept.items()}


def _slots_used(trace: Outcome, relevant: set[Slot]) -> set[Slot]:
    if trace.error is not None or not trace.needs:
        return set()
    graph = trace.only_with(relevant).graph
    used = {id(tensor) for node in graph.nodes for tensor in node.inputs} | set(map(id, graph.outputs))
    return {slot for slot, inputs in trace.inputs_of_slots().items() if not used.isdisjoint(map(id, inputs))}


def _located(source: Source, error: Exception) -> Exception:
    name = source.function.name
    if isinstance(error, StagingError):
        failure = ValueError(f"`{name}` cannot be saved, since it cannot be staged. {error}")
        return failure.with_traceback(error.__traceback__)
    error.add_note(f"This was raised while `{name}` was traced for saving.")
    return error


def _too_many(slots: Sequence[Slot]) -> ValueError:
    names = ", ".join(f"`{slot.label}`" for slot in slots if len(slot.cases) > 1)
    return ValueError(
        f"The saved functions depend on too many combinations of what they keep in {names:.300}.\n\n"
        "Call each function once before saving, or keep these values in variables."
    )
