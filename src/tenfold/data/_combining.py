"""Stages with several input datasets."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Iterator, Sequence

from tenfold.core import errors
from tenfold.data._seeds import Seeds
from tenfold.data._stage import INFINITE, UNKNOWN, Stage, scalar, stream
from tenfold.data._structure import Element
from tenfold.ops.rules import Array


class Zip(Stage):
    def __init__(self, sources: Sequence[Stage]) -> None:
        self._sources = sources

    def open(self) -> Iterator[Element]:
        passes = [source.open() for source in self._sources]

        def step() -> Element:
            element: Element = ()
            failures: list[Exception] = []
            for each in passes:
                try:
                    element += next(each)
                except StopIteration:
                    if not failures:
                        raise
                except Exception as error:
                    # The others still move on, so that they stay in line if the error is ignored.
                    failures.append(error)
            if failures:
                del failures[1:]
                raise failures.pop()
            return element

        return stream(step)

    def blocks(self, size: int) -> Iterator[Element]:
        if any(source.gather is None for source in self._sources):
            return super().blocks(size)
        return map(_joined, *[source.blocks(size) for source in self._sources])

    def cardinality(self) -> int:
        counts = {source.cardinality() for source in self._sources}
        return UNKNOWN if UNKNOWN in counts else min(counts - {INFINITE}, default=INFINITE)


def _joined(*blocks: Element) -> Element:
    arrays = list(itertools.chain(*blocks))
    length = min(map(len, arrays))
    return tuple([array[:length] for array in arrays])


class Concatenate(Stage):
    def __init__(self, first: Stage, second: Stage) -> None:
        self._sources = first, second

    def open(self) -> Iterator[Element]:
        return itertools.chain.from_iterable(source.open() for source in self._sources)

    def cardinality(self) -> int:
        counts = [source.cardinality() for source in self._sources]
        return INFINITE if INFINITE in counts else UNKNOWN if UNKNOWN in counts else sum(counts)


class Choose(Stage):
    """Takes each element from the dataset whose number the next element of `choices` is."""

    def __init__(self, sources: Sequence[Stage], choices: Stage, stop_on_empty: bool) -> None:
        self._sources, self._choices, self._stop_on_empty = sources, choices, stop_on_empty

    def open(self) -> Iterator[Element]:
        choices, count = self._choices.open(), len(self._sources)
        passes = {number: source.open() for number, source in enumerate(self._sources)}

        def step() -> Element | None:
            while passes:
                number = scalar(next(choices)[0], "choice")
                if not 0 <= number < count:
                    raise errors.invalid(f"The choice {number} is out of range for {count} datasets.")
                if number in passes:
                    if (element := next(passes[number], None)) is not None or self._stop_on_empty:
                        return element
                    del passes[number]
            return None

        return stream(step)


class Sample(Stage):
    """Takes each element from a dataset that is drawn by the next element of `weights`."""

    def __init__(
        self, sources: Sequence[Stage], weights: Stage, seed: Array, renewed: bool, stop_on_empty: bool
    ) -> None:
        self._sources, self._weights, self._stop_on_empty = sources, weights, stop_on_empty
        self._seeds = Seeds(seed, renewed)

    def open(self) -> Iterator[Element]:
        all_weights, words = self._weights.open(), self._seeds.next_pass()
        passes = {number: source.open() for number, source in enumerate(self._sources)}

        def step() -> Element | None:
            weights = next(all_weights)[0].tolist()
            if len(weights) != len(self._sources) or not all(weight >= 0 for weight in weights):
                raise errors.invalid(f"{len(self._sources)} weights that are not negative are needed, not {weights}.")
            while live := [number for number in passes if weights[number]]:
                edges = list(itertools.accumulate(weights[number] for number in live))
                number = live[bisect.bisect(edges, next(words) / 2**32 * edges[-1])]
                if (element := next(passes[number], None)) is not None or self._stop_on_empty:
                    return element
                del passes[number]
            return None

        return stream(step)
