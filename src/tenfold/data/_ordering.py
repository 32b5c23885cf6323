"""Stages that choose and order elements without looking at them, and so work on positions in memory just as well."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import Any

from tenfold.core import errors
from tenfold.data._seeds import Seeds
from tenfold.data._stage import INFINITE, UNKNOWN, Stage, Transformation, scalar, stream
from tenfold.data._structure import Element
from tenfold.ops.rules import Array

Opener = Callable[[], Iterator[Any]]


class Ordering(Transformation):
    def __init__(self, source: Stage) -> None:
        super().__init__(source)
        self.gather = source.gather

    def arrange(self, begin: Opener) -> Iterator[Any]:
        raise NotImplementedError

    def open(self) -> Iterator[Element]:
        return self.arrange(self.source.open)

    def positions(self) -> Iterator[int]:
        return self.arrange(self.source.positions)


class Take(Ordering):
    def __init__(self, source: Stage, count: Array) -> None:
        super().__init__(source)
        self._count = scalar(count, "count")

    def arrange(self, begin: Opener) -> Iterator[Any]:
        if self._count < 0:
            return begin()
        items, left = begin(), self._count

        def step() -> Any:
            nonlocal left
            if not left:
                raise StopIteration
            item = next(items)
            left -= 1
            return item

        return stream(step)

    def cardinality(self) -> int:
        count = self.source.cardinality()
        if self._count < 0 or count == UNKNOWN:
            return count
        return self._count if count < 0 else min(count, self._count)


class Skip(Ordering):
    def __init__(self, source: Stage, count: Array) -> None:
        super().__init__(source)
        self._count = scalar(count, "count")

    def arrange(self, begin: Opener) -> Iterator[Any]:
        if self._count < 0:
            return iter(())
        return itertools.compress(
            begin(), itertools.chain(itertools.repeat(False, self._count), itertools.repeat(True))
        )

    def count_for(self, count: int) -> int:
        return 0 if self._count < 0 else max(count - self._count, 0)


class Shard(Ordering):
    def __init__(self, source: Stage, count: Array, index: Array) -> None:
        super().__init__(source)
        self._count, self._index = scalar(count, "num_shards", 1), scalar(index, "index", 0)
        if self._index >= self._count:
            raise errors.invalid(f"`index` must be less than `num_shards`, but they are {index} and {count}.")

    def arrange(self, begin: Opener) -> Iterator[Any]:
        return itertools.compress(begin(), (i % self._count == self._index for i in itertools.count()))

    def count_for(self, count: int) -> int:
        return len(range(self._index, count, self._count))


class Repeat(Ordering):
    def __init__(self, source: Stage, count: Array) -> None:
        super().__init__(source)
        self._count = scalar(count, "count")

    def arrange(self, begin: Opener) -> Iterator[Any]:
        left = self._count
        items, is_empty = begin() if left else iter(()), True

        def step() -> Any:
            nonlocal items, left, is_empty
            while (item := next(items, None)) is None:
                left -= 1
                if left in (0, -1) or (is_empty and left < 0):
                    raise StopIteration
                items, is_empty = begin(), True
            is_empty = False
            return item

        return stream(step)

    def cardinality(self) -> int:
        count = self.source.cardinality()
        if count == 0 or self._count == 0:
            return 0
        return INFINITE if self._count < 0 else count if count < 0 else count * self._count


class Shuffle(Ordering):
    def __init__(self, source: Stage, size: Array, seed: Array, reshuffle: bool) -> None:
        super().__init__(source)
        self._size = scalar(size, "buffer_size")
        if self._size <= 0 and self._size != UNKNOWN:
            raise errors.invalid(f"`buffer_size` must be greater than zero, but is {size}.")
        self._seeds = Seeds(seed, reshuffle)

    def arrange(self, begin: Opener) -> Iterator[Any]:
        items, words, size = begin(), self._seeds.next_pass(), self._size
        # The waiting items are `buffer[start:]`. Taking them in this way gives the order that TensorFlow gives.
        buffer: list[Any] = []
        start, is_open = 0, True

        def step() -> Any:
            nonlocal start, is_open
            waiting = len(buffer) - start
            while is_open and waiting != size:
                if (item := next(items, None)) is None:
                    is_open = False
                else:
                    buffer.append(item)
                    waiting += 1
            if not waiting:
                raise StopIteration
            chosen = start + next(words) % waiting
            item = buffer[chosen]
            buffer[chosen] = buffer[start]
            buffer[start] = None
            start += 1
            if start > waiting:
                del buffer[:start]
                start = 0
            return item

        return stream(step)
