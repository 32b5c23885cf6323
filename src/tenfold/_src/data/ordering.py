"""Stages that choose and order elements without looking at them, and so work on positions in memory just as well."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np

from tenfold._src.core import errors
from tenfold._src.data.blocks import Block
from tenfold._src.data.pooling import Pool
from tenfold._src.data.seeds import Seeds
from tenfold._src.data.stage import (
    ENDED,
    INFINITE,
    UNKNOWN,
    Blocks,
    Bulk,
    Memory,
    Pass,
    Stage,
    Transformation,
    count_from,
    counting,
    following,
    over,
    parts,
    ready_in,
    scalar,
    stays_ended,
    stream,
    take,
)
from tenfold._src.ops.rules import Array

Opener = Callable[[Any], Pass]
_ENDLESS = range(2**63 - 1)
# A shuffle that gives single elements takes so many more than it needs, if they are ready.
_SPARE = 32
_MOST = 1 << 16
# TensorFlow's shuffle opens its input when it is first read. So an iterator that is never read, as Keras 2's `fit`
# makes one, uses up an order of the last shuffle only.
_beneath_shuffle = ContextVar("beneath_shuffle", default=False)


class Ordering(Transformation):
    def __init__(self, source: Stage) -> None:
        super().__init__(source)
        self.gather = source.gather

    def arrange(self, begin: Opener, saved: Any) -> Pass:
        raise NotImplementedError

    def open(self, saved: Any = None) -> Pass:
        return self.arrange(self.source.open, saved)

    def positions(self, saved: Any = None) -> Pass:
        return self.arrange(self.source.positions, saved)

    def _in_bulk(self, begin: Opener, items: Iterator[Any], many: Callable[[int], list[Any]]) -> Iterator[Any]:
        """Only positions are taken many at a time, since an element may fail, which must not lose its neighbours."""
        return Bulk(items, many) if begin == self.source.positions else items


def _selected(begin: Opener, saved: Any, wanted: range) -> Pass:
    """The items whose numbers are `wanted`."""
    source, seen = parts(saved, 2)
    (items, state), (numbers, passed) = begin(source), over(_ENDLESS, seen)
    chosen: Iterator[Any] = itertools.compress(items, map(wanted.__contains__, numbers))

    def gap() -> int:
        """How many items come before the next one that is wanted."""
        return max(wanted.start - passed(), (wanted.start - passed()) % wanted.step)

    def ready(count: int) -> int:
        return len(range(gap(), ready_in(items, gap() + (count - 1) * wanted.step + 1), wanted.step))

    def block(count: int) -> Block:
        first = gap()
        extent = first + (count - 1) * wanted.step + 1
        found: Block = items.block(extent)  # type: ignore[attr-defined]
        next(itertools.islice(numbers, extent, extent), None)
        return found.part(first, extent) if wanted.step == 1 else found.taken(np.arange(first, extent, wanted.step))

    return Pass(Blocks(chosen, ready, block) if type(items) is Blocks else chosen, lambda: [state(), passed()])


class Take(Ordering):
    def __init__(self, source: Stage, count: Array) -> None:
        super().__init__(source)
        self._count = scalar(count, "count")

    def arrange(self, begin: Opener, saved: Any) -> Pass:
        source, taken = parts(saved, 2)
        (items, state), taken, count = begin(source), count_from(taken), self._count

        def step() -> Any:
            nonlocal taken
            if 0 <= count <= taken:
                raise StopIteration
            item = next(items)
            taken += 1
            return item

        def note(block: Block) -> None:
            nonlocal taken
            taken += block.length

        first = counting(items, stream(step), lambda: _ENDLESS.stop if count < 0 else count - taken, note)
        return Pass(first, lambda: [state(), taken])

    def cardinality(self) -> int:
        count = self.source.cardinality()
        if self._count < 0 or count == UNKNOWN:
            return count
        return self._count if count < 0 else min(count, self._count)


class Skip(Ordering):
    def __init__(self, source: Stage, count: Array) -> None:
        super().__init__(source)
        self._count = scalar(count, "count")

    def arrange(self, begin: Opener, saved: Any) -> Pass:
        return ENDED if self._count < 0 else _selected(begin, saved, _ENDLESS[self._count :])

    def count_for(self, count: int) -> int:
        return 0 if self._count < 0 else max(count - self._count, 0)


class Shard(Ordering):
    def __init__(self, source: Stage, count: Array, index: Array) -> None:
        super().__init__(source)
        self._count, self._index = scalar(count, "num_shards", 1), scalar(index, "index", 0)
        if self._index >= self._count:
            raise errors.invalid(f"`index` must be less than `num_shards`, but they are {index} and {count}.")

    def arrange(self, begin: Opener, saved: Any) -> Pass:
        return _selected(begin, saved, _ENDLESS[self._index :: self._count])

    def count_for(self, count: int) -> int:
        return len(range(self._index, count, self._count))


class Repeat(Ordering):
    def __init__(self, source: Stage, count: Array) -> None:
        super().__init__(source)
        self._count = scalar(count, "count")

    @stays_ended
    def arrange(self, begin: Opener, saved: Any) -> Pass:
        if not self._count:
            return ENDED
        source, finished, is_empty = saved or (None, 0, True)
        (items, state), finished = begin(source), count_from(finished)

        def step() -> Any:
            nonlocal items, state, finished, is_empty
            while (item := next(items, None)) is None:
                finished += 1
                if is_empty if self._count < 0 else finished >= self._count:
                    raise StopIteration
                (items, state), is_empty = begin(None), True
            is_empty = False
            return item

        def many(count: int) -> list[Any]:
            nonlocal is_empty
            found = take(items, count)
            is_empty = is_empty and not found
            # Only `step` begins a new round.
            while len(found) < count and (item := next(steps, None)) is not None:
                found += [item, *take(items, count - len(found) - 1)]
            return found

        steps = stream(step)
        if begin == self.source.open and (type(items) is Blocks or items is ENDED.items):
            # Only `step` notes that a round is not empty.
            steps = following(steps, lambda: None if is_empty else items)
        return Pass(self._in_bulk(begin, steps, many), lambda: [state(), finished, is_empty])

    def cardinality(self) -> int:
        count = self.source.cardinality()
        if count == 0 or self._count == 0:
            return 0
        return INFINITE if self._count < 0 else count if count < 0 else count * self._count


def _on_first_use(begin: Callable[[], Pass]) -> Pass:
    begun = functools.cache(begin)
    return Pass(itertools.chain.from_iterable(begun().items for _ in range(1)), lambda: begun().state())


class Shuffle(Ordering):
    def __init__(self, source: Stage, size: Array, seed: Array, reshuffle: bool) -> None:
        super().__init__(source)
        self._size = scalar(size, "buffer_size")
        if self._size <= 0 and self._size != UNKNOWN:
            raise errors.invalid(f"`buffer_size` must be greater than zero, but is {size}.")
        self._seeds = Seeds(seed, reshuffle)

    def memories(self) -> Sequence[Memory]:
        return [self._seeds]

    def arrange(self, begin: Opener, saved: Any) -> Pass:
        source, drawn, held = parts(saved, 3)
        outer = _beneath_shuffle.set(True)
        try:
            items, state = begin(source)
        finally:
            _beneath_shuffle.reset(outer)
        waits = drawn is None and _beneath_shuffle.get()
        words, words_state = _on_first_use(self._seeds.next_pass) if waits else self._seeds.next_pass(drawn)
        size = _ENDLESS.stop if self._size == UNKNOWN else self._size
        # The waiting items are `buffer[start:]`. Taking them in this way gives the order that TensorFlow gives.
        buffer: list[Any] = list(held or ())
        start, is_open = 0, True
        # Elements that come in blocks lie in the pool, and the buffer holds their tickets.
        pool = Pool() if type(items) is Blocks else None

        def fill_from_blocks(pool: Pool, spare: int) -> None:
            """As far as items are ready. The last block may bring up to `spare` more than are needed."""
            while (lack := size - (len(buffer) - start)) > 0 and (count := ready_in(items, min(lack, _MOST) + spare)):
                buffer.extend(pool.add(items.block(count)))  # type: ignore[attr-defined]

        def step() -> Any:
            nonlocal start, is_open
            while is_open and len(buffer) - start < size:
                if pool and ready_in(items, 1):
                    fill_from_blocks(pool, _SPARE)
                elif (item := next(items, None)) is None:
                    is_open = False
                else:
                    buffer.append(item)
            if not (waiting := len(buffer) - start):
                raise StopIteration
            chosen = start + next(words) % (size if size < waiting else waiting)
            item = buffer[chosen]
            buffer[chosen] = buffer[start]
            buffer[start] = None
            start += 1
            if start > waiting:
                del buffer[:start]
                start = 0
            return pool.element(item) if pool else item

        def draw(count: int) -> list[Any]:
            nonlocal start
            end = len(buffer)
            places = range(start, min(start + count, end))
            for place, word in zip(places, words, strict=False):
                chosen = place + word % (size if place + size < end else end - place)
                buffer[place], buffer[chosen] = buffer[chosen], buffer[place]
            found, start = buffer[places.start : places.stop], places.stop
            buffer[places.start : start] = [None] * len(found)
            if 2 * start > end:
                del buffer[:start]
                start = 0
            return found

        def many(count: int) -> list[Any]:
            nonlocal is_open
            if is_open and (wanted := min(size + count - 1, _ENDLESS.stop) - (len(buffer) - start)) > 0:
                more = take(items, wanted)
                is_open = len(more) == wanted
                buffer.extend(more)
            return draw(count)

        if pool is None:
            return Pass(self._in_bulk(begin, stream(step), many), lambda: [state(), words_state(), buffer[start:]])

        def ready(count: int) -> int:
            if is_open:
                fill_from_blocks(pool, count - 1)
            return max(min(count, len(buffer) - start - (size - 1 if is_open else 0)), 0)

        shuffled = Blocks(stream(step), ready, lambda count: pool.block(draw(count)))
        return Pass(shuffled, lambda: [state(), words_state(), list(map(pool.peek, buffer[start:]))])
