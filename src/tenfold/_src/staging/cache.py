"""The traces of one function, by signature."""

from __future__ import annotations

import dataclasses
import weakref
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from tenfold._src.core import shapes
from tenfold._src.core.context import context
from tenfold._src.core.shapes import Shape
from tenfold._src.staging.journal.reading import History
from tenfold._src.staging.signature import Flattened, covers, identifying_parts, number_key
from tenfold._src.staging.trace import Trace

MAX_TRACES, MAX_TRACES_PER_SIGNATURE = 128, 16
# As in TensorFlow each value of a Python argument gets its own trace, but only this many of them do.
VALUES_BEFORE_DYNAMIC = 5


@dataclasses.dataclass(eq=False)
class Variant:
    """The traces for one signature, which differ in what they read. The one used last comes first."""

    shapes: Sequence[Shape]
    numbers: Hashable
    traces: list[Trace] = dataclasses.field(default_factory=list)
    history: History = dataclasses.field(default_factory=History)
    # Whether the function could not be staged for this signature.
    eager: bool = False
    # Why the last trace could not serve the next call.
    last_miss: str | None = None


class Family:
    """The signatures that differ only in shapes and in Python numbers."""

    def __init__(self, kept: Sequence[Any]) -> None:
        self.kept = kept
        # Also by the exact shapes of calls that a more general variant serves.
        self.variants: dict[Hashable, Variant] = {}
        # The positions, among a call's objects, of the numbers that are inputs and not constants.
        self.dynamic: set[int] = set()
        self.pinned: set[int] = set()
        self.needs_exact_shapes = False
        self._seen: dict[int, set[Hashable]] = {}

    def numbers_of(self, call: Flattened) -> Hashable:
        return tuple([None if i in self.dynamic else number_key(call.objects[i]) for i in call.numbers])

    def note_numbers(self, call: Flattened) -> None:
        for position in call.numbers:
            seen = self._seen.setdefault(position, set())
            if len(seen) < VALUES_BEFORE_DYNAMIC:
                seen.add(number_key(call.objects[position]))
            if len(seen) >= VALUES_BEFORE_DYNAMIC and position not in self.pinned:
                self.dynamic.add(position)

    def variant_for(self, call: Flattened, sizes: tuple[Shape, ...], relax: bool, exact: bool) -> Variant:
        """The variant that serves `call`, which is made if there is none."""
        numbers = self.numbers_of(call)
        variant = self.variants.get((sizes, numbers))
        if variant is not None and (not (exact or self.needs_exact_shapes) or variant.shapes == sizes):
            return variant
        others = [each for each in dict.fromkeys(self.variants.values()) if each.numbers == numbers]
        general = [] if exact or self.needs_exact_shapes else [each for each in others if covers(each.shapes, sizes)]
        if general:
            variant = max(general, key=lambda each: sum(n is not None for shape in each.shapes for n in shape or ()))
        else:
            traced = sizes
            for other in others if relax and not self.needs_exact_shapes else ():
                traced = tuple(map(shapes.widen, traced, other.shapes))
            variant = self.variants[traced, numbers] = Variant(traced, numbers)
        if len(self.variants) > 8 * MAX_TRACES:
            self.variants = {(each.shapes, each.numbers): each for each in self.variants.values() if each.traces}
        self.variants[sizes, numbers] = variant
        return variant


def family_key(call: Flattened) -> Hashable:
    """Each place in a strategy has traces of its own, since it has its own copies of variables."""
    return call.key if context.place is None else (call.key, context.place)


class TraceCache:
    """It holds a bounded number of traces, and forgets those for an argument once that is dead."""

    def __init__(self) -> None:
        self.families: dict[Hashable, Family] = {}
        self._order: list[weakref.ref[Trace]] = []

    def family_for(self, call: Flattened) -> Family:
        key = family_key(call)
        if key not in self.families:
            if len(self.families) >= 4 * MAX_TRACES:
                self.families.pop(next(iter(self.families)), None)
            self.families[key] = Family([self._watch(call.objects[i], key) for i in call.watched])
        return self.families[key]

    def _watch(self, value: Any, key: Hashable) -> Any:
        """Something that keeps the identity of `value` meaningful for as long as the key is in use."""
        cache = weakref.ref(self)

        def forget(reference: Any) -> None:
            if (alive := cache()) is not None:
                alive.families.pop(key, None)

        try:
            return [weakref.ref(part, forget) for part in identifying_parts(value)]
        except TypeError:
            return value

    def variants(self) -> Iterator[Variant]:
        for family in list(self.families.values()):
            yield from dict.fromkeys(family.variants.values())

    def add(self, variant: Variant, trace: Trace) -> None:
        variant.traces = [trace, *variant.traces[: MAX_TRACES_PER_SIGNATURE - 1]]
        self._order = [*(each for each in self._order if each() is not None), weakref.ref(trace)]
        if len(self._order) > MAX_TRACES:
            oldest = self._order.pop(0)()
            for each in self.variants():
                each.traces = [other for other in each.traces if other is not oldest]
