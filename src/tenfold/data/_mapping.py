"""Stages that call a function on each element."""

from __future__ import annotations

import collections
import itertools
import os
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from tenfold.core import errors
from tenfold.data import _threads
from tenfold.data._functions import Runner
from tenfold.data._ops import box
from tenfold.data._stage import (
    AUTOTUNE,
    UNKNOWN,
    Listed,
    Stage,
    Transformation,
    groups_of,
    scalar,
    stack_elements,
    stream,
)
from tenfold.data._structure import Element
from tenfold.ops.rules import Array

Start = Callable[[], Runner]


class _Calling(Transformation):
    def __init__(self, source: Stage, start: Start) -> None:
        super().__init__(source)
        self._start = start

    def cardinality(self) -> int:
        return UNKNOWN


class Map(_Calling):
    def __init__(self, source: Stage, start: Start, parallel: Array | None) -> None:
        super().__init__(source, start)
        self._parallel = 1 if parallel is None else _threads.parallelism(parallel, "num_parallel_calls")

    def _mapped(self, runner: Runner) -> Iterator[Element]:
        elements = self.source.open()
        if self._parallel == 1 or runner.is_serial:
            return map(runner, elements)

        def overlapped() -> Iterator[Element]:
            count = _threads.worker_count(self._parallel)
            return map(tuple, _threads.in_parallel(runner.run, map(runner.prepare, elements), count))

        return overlapped() if runner.runs_python else _threads.once_slow(map(runner, elements), overlapped)

    def open(self) -> Iterator[Element]:
        return self._mapped(self._start())

    def blocks(self, size: int) -> Iterator[Element]:
        runner = self._start()
        if (on_batch := runner.on_batch) is None:
            return map(stack_elements, groups_of(self._mapped(runner), size))
        return map(on_batch, self.source.blocks(size))

    def cardinality(self) -> int:
        return self.source.cardinality()


def _test(runner: Runner) -> Callable[[Element], bool]:
    def passes(element: Element) -> bool:
        (verdict,) = runner(element)
        if verdict.ndim:
            raise errors.invalid(f"A predicate must give a scalar, but gave shape {verdict.shape}.")
        return bool(verdict)

    return passes


class Filter(_Calling):
    def open(self) -> Iterator[Element]:
        return filter(_test(self._start()), self.source.open())


class TakeWhile(_Calling):
    def open(self) -> Iterator[Element]:
        return itertools.takewhile(_test(self._start()), self.source.open())


class Scan(_Calling):
    def __init__(self, source: Stage, start: Start, initial: Sequence[Array]) -> None:
        super().__init__(source, start)
        self._initial = tuple(initial)

    def open(self) -> Iterator[Element]:
        runner, state = self._start(), self._initial

        def advance(element: Element) -> Element:
            nonlocal state
            results = runner(state + element)
            state = results[: len(state)]
            return results[len(state) :]

        return map(advance, self.source.open())

    def cardinality(self) -> int:
        return self.source.cardinality()


class Reduce(Scan):
    """Its one element is the last state."""

    def open(self) -> Iterator[Element]:
        runner, state = self._start(), self._initial
        for element in self.source.open():
            state = runner(state + element)
        yield state

    def cardinality(self) -> int:
        return 1


class FlatMap(_Calling):
    def open(self) -> Iterator[Element]:
        datasets = map(self._start(), self.source.open())
        inner: Iterator[Element] = iter(())

        def step() -> Element:
            nonlocal inner
            while (element := next(inner, None)) is None:
                inner = next(datasets)[0].item().open()
            return element

        return stream(step)


class Interleave(_Calling):
    def __init__(self, source: Stage, start: Start, cycle: Array, block: Array, parallel: Array | None) -> None:
        super().__init__(source, start)
        self._parallel = 1 if parallel is None else _threads.parallelism(parallel, "num_parallel_calls")
        self._cycle, self._block = _threads.parallelism(cycle, "cycle_length"), scalar(block, "block_length", 1)
        if self._cycle == AUTOTUNE:
            self._cycle = self._parallel if self._parallel > 1 else os.cpu_count() or 1

    def _begin(self, dataset: Element) -> Iterator[Element]:
        elements = dataset[0].item().open()
        if self._parallel == 1:
            return elements
        if self._parallel == AUTOTUNE:
            return _threads.once_slow(elements, lambda: _threads.ahead(elements, 2 * self._block))
        return _threads.ahead(elements, 2 * self._block)

    def open(self) -> Iterator[Element]:
        passes = map(self._begin, map(self._start(), self.source.open()))
        # The place whose turn it is comes first. One that has run out is filled when its turn comes again.
        cycle: collections.deque[Iterator[Element] | None] = collections.deque()
        taken, is_filled = 0, False

        def step() -> Element:
            nonlocal taken, is_filled
            while not is_filled:
                cycle.append(next(passes, None))
                is_filled = len(cycle) == self._cycle or cycle[-1] is None
            while cycle:
                if (current := cycle[0] or next(passes, None)) is None:
                    cycle.popleft()
                    continue
                cycle[0] = current
                element = next(current, None)
                taken += 1
                if element is None:
                    cycle[0] = None
                if element is None or taken == self._block:
                    cycle.rotate(-1)
                    taken = 0
                if element is not None:
                    return element
            raise StopIteration

        return stream(step)


class GroupByWindow(_Calling):
    """Gives a key and a dataset of elements that have it, whenever enough have come, and the rest at the end."""

    def __init__(self, source: Stage, start: Start, start_size: Start) -> None:
        super().__init__(source, start)
        self._start_size = start_size

    def open(self) -> Iterator[Element]:
        elements, key_of, size_of = self.source.open(), self._start(), self._start_size()
        groups: dict[int, list[Element]] = {}
        sizes: dict[int, int] = {}

        def release(key: int) -> Element:
            del sizes[key]
            return np.array(key, np.int64), box(Listed(groups.pop(key)))

        def step() -> Element | None:
            for element in elements:
                found = key_of(element)
                key = scalar(found[0], "key")
                if key not in sizes:
                    sizes[key] = scalar(size_of(found)[0], "window_size", 1)
                groups.setdefault(key, []).append(element)
                if len(groups[key]) == sizes[key]:
                    return release(key)
            return release(min(groups)) if groups else None

        return stream(step)
