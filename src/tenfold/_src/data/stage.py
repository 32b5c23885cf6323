"""What a dataset's variant holds: a stage, which can be passed over any number of times.

A pass must be able to go on after an error, as `ignore_errors` needs. A generator cannot, so most passes are
`stream(step)`, where `step` gives the next element and, at the end, gives `None` or raises `StopIteration`.

A pass that can give its elements in blocks of columns as well has `Blocks` for its items.

Between two elements a pass can tell its state, and a new pass that is opened with that as `saved` gives the rest.
States and the names of the stages' classes are stored in checkpoints: a change to them needs a new `_states.VERSION`.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from tenfold._src.core import errors
from tenfold._src.data.blocks import Block, stack_elements
from tenfold._src.data.structure import Element
from tenfold._src.ops.rules import Array

AUTOTUNE, INFINITE, UNKNOWN = -1, -1, -2
T = TypeVar("T")


class Pass(NamedTuple):
    items: Iterator[Any]
    # Gives what `_states` can encode, but never `None`, which stands for the beginning.
    state: Callable[[], Any]

    def mapped(self, function: Callable[[Any], Any]) -> Pass:
        return Pass(map(function, self.items), self.state)

    def filtered(self, predicate: Callable[[Any], bool]) -> Pass:
        return Pass(filter(predicate, self.items), self.state)

    def grouped(self, size: int) -> Pass:
        return Pass(iter(functools.partial(take, self.items, size), []), self.state)

    def in_blocks(self, size: int) -> Pass:
        """A pass over elements, as `Block`s of `size`."""
        if type(self.items) is not Blocks:
            return self.grouped(size).mapped(Block.of)
        return Pass(stream(functools.partial(next_block, self.items, size)), self.state)

    def stacked(self, size: int) -> Pass:
        """A pass over dense elements, in batches of `size`. Take blocks of them only if all shapes are equal."""
        items: Any = self.items
        batches = self.in_blocks(size).mapped(Block.stacked)

        def block(count: int) -> Block:
            arrays = items.block(count * size).stacked()
            return Block([array.reshape(count, size, *array.shape[1:]) for array in arrays], count)

        if type(items) is not Blocks:
            return batches
        return Pass(Blocks(batches.items, lambda count: ready_in(items, count * size) // size, block), self.state)


class Bulk:
    """An iterator that can also give many items in one call, for less than they cost one by one."""

    def __init__(self, items: Iterator[Any], many: Callable[[int], list[Any]]) -> None:
        self._items, self.many = items, many

    def __iter__(self) -> Iterator[Any]:
        return self._items

    def __next__(self) -> Any:
        return next(self._items)


def take(items: Iterator[Any], count: int) -> list[Any]:
    """The next `count` items, or all that are left."""
    return items.many(count) if isinstance(items, Bulk) else list(itertools.islice(items, count))


class Blocks(itertools.chain[Element]):
    """An iterator over elements that can also give the next ones as a block.

    `ready(count)` says how many, up to `count`, can be had without an error, and without any step that the program
    could notice, such as calling its Python or beginning another pass. So it may be asked in advance. `block(count)`
    takes no more than were last found ready. Where none is, only `next` can tell why, so errors keep their place.
    """

    ready: Callable[[int], int]
    block: Callable[[int], Block]

    def __new__(cls, items: Iterator[Element], ready: Callable[[int], int], block: Callable[[int], Block]) -> Blocks:
        self = super().__new__(cls, items)
        self.ready, self.block = ready, block
        return self

    def __init__(self, *arguments: object) -> None:
        pass


def ready_in(items: Any, count: int) -> int:
    """How many of any iterator's next `count` items it can give as a block."""
    return items.ready(count) if type(items) is Blocks and count > 0 else 0


def following(items: Iterator[Element], current: Callable[[], Any]) -> Blocks:
    """`items`, which for the time being are just those of the iterator `current()`."""
    return Blocks(items, lambda count: ready_in(current(), count), lambda count: current().block(count))


def like(source: Iterator[Any], items: Iterator[Any]) -> Iterator[Any]:
    """`items`, which differ from those of `source` only where it has none ready."""
    return Blocks(items, source.ready, source.block) if type(source) is Blocks else items


def counting(
    source: Any, items: Iterator[Any], left: Callable[[], int], note: Callable[[Block], None]
) -> Iterator[Any]:
    """`items`, of which the next `left()` are those of `source`. It `note`s each block that is taken."""

    def block(count: int) -> Block:
        found: Block = source.block(count)
        note(found)
        return found

    return Blocks(items, lambda count: ready_in(source, min(count, left())), block) if type(source) is Blocks else items


def with_blocks(
    numbers: Pass, element: Callable[[Any], Element], block: Callable[[int, int], Block], most: int
) -> Pass:
    """The `element` for each item of `numbers`, which `over` made. `block` gets the bounds of up to `most` items."""
    rest: Any = numbers.items

    def next_block(count: int) -> Block:
        start = numbers.state()
        next(itertools.islice(rest, count, count), None)
        return block(start, start + count)

    items = Blocks(map(element, rest), lambda count: min(count, most, rest.__length_hint__()), next_block)
    return Pass(items, numbers.state)


def over_elements(elements: list[Element], saved: Any) -> Pass:
    return with_blocks(over(elements, saved), tuple, lambda start, stop: Block.of(elements[start:stop]), len(elements))


def next_block(items: Iterator[Element], size: int) -> Block | None:
    """The next `size` elements, or all that are left, however they come."""
    blocks: list[Block] = []
    singles: list[Element] = []
    while size:
        if count := ready_in(items, size):
            blocks += [Block.of(singles)] * bool(singles) + [items.block(count)]  # type: ignore[attr-defined]
            singles, size = [], size - count
        elif (element := next(items, None)) is not None:
            singles.append(element)
            size -= 1
        else:
            break
    blocks += [Block.of(singles)] * bool(singles)
    return Block.joining(blocks) if blocks else None


class Memory(Protocol):
    """What a stage carries from one pass to the next."""

    def state(self) -> Any: ...

    def restore(self, saved: Any) -> None: ...


_ENDED = "ended"
ENDED = Pass(iter(()), lambda: _ENDED)


def stays_ended(begin: Callable[..., Pass]) -> Callable[..., Pass]:
    """For a method whose last argument is `saved`, if its pass might go on when it is resumed after its end."""

    @functools.wraps(begin)
    def opened(*arguments: Any) -> Pass:
        if type(arguments[-1]) is str:
            return ENDED
        items, state = begin(*arguments)

        def end() -> None:
            nonlocal items, state
            items, state = ENDED

        def many(count: int) -> list[Any]:
            found = take(items, count)
            if len(found) < count:
                end()
            return found

        whole = itertools.chain(items, stream(end))
        if type(items) is Blocks:
            return Pass(following(whole, lambda: items), lambda: state())
        return Pass(Bulk(whole, many) if isinstance(items, Bulk) else whole, lambda: state())

    return opened


def over(values: range | list[Any], saved: Any) -> Pass:
    """A pass whose state is the number of `values` that it has given."""
    start = count_from(saved)
    rest: Any = iter(values[start:] if start else values)
    length = start + rest.__length_hint__()
    return Pass(rest, lambda: length - rest.__length_hint__())


def count_from(saved: Any) -> int:
    if saved is not None and (type(saved) is not int or saved < 0):
        raise ValueError(f"{saved!r:.40} is no count")
    return saved or 0


def parts(saved: Any, count: int) -> Sequence[Any]:
    """The entries of a state that is a list. At the beginning each is `None`."""
    return [None] * count if saved is None else saved


def unsavable(reason: str) -> Exception:
    return errors.FailedPreconditionError(None, None, f"This iterator cannot be saved or restored: {reason}")


def stages_in(arrays: Iterable[Any]) -> list[Stage]:
    """The datasets that the variants among `arrays` hold."""
    objects = [array for array in arrays if isinstance(array, np.ndarray) and array.dtype == object and array.size]
    return [stage for array in objects if isinstance(array.flat[0], Stage) for stage in array.flat]


def stream(step: Callable[[], T | None]) -> Iterator[T]:
    return iter(step, None)


def scalar(value: Array, name: str, least: int | None = None) -> int:
    if value.ndim:
        raise errors.invalid(f"`{name}` must be a scalar, but has shape {value.shape}.")
    if least is not None and value < least:
        raise errors.invalid(f"`{name}` must be at least {least}, but is {value}.")
    return int(value)


class Stage:
    # For elements that lie in memory: the batch of those at an array of `positions`.
    gather: Callable[[Array], Element] | None = None
    # For saving it: how `MakeDataset` made its arguments, and from which arrays.
    recipe: tuple[Any, Sequence[Any]] | None = None
    # The dtypes and the shapes that `MakeDataset` stated.
    element: Any = None
    # Whether the program has asked for its elements to be made before they are needed.
    reads_ahead = False

    def open(self, saved: Any = None) -> Pass:
        """Begin a pass, or resume one."""
        raise NotImplementedError

    def positions(self, saved: Any = None) -> Pass:
        """A pass that gives, for each element, where `gather` finds it."""
        return over(range(self.cardinality()), saved)

    def batches(self, size: int, saved: Any = None) -> Pass:
        """A pass that stacks dense elements, `size` at a time."""
        if (gather := self.gather) is None:
            return self.open(saved).stacked(size)
        return self.positions(saved).grouped(size).mapped(np.array).mapped(gather)

    def inputs(self) -> Sequence[Stage]:
        """The stages that its passes may open, as far as they exist beforehand."""
        return ()

    def memories(self) -> Sequence[Memory]:
        return ()

    def is_self_contained(self) -> bool:
        """Whether its elements are the same, and the rest of the program is, however early they are made."""
        return True

    def cardinality(self) -> int:
        return UNKNOWN


class Transformation(Stage):
    """A stage with one input, and as many elements unless it says otherwise."""

    def __init__(self, source: Stage) -> None:
        self.source = source

    def inputs(self) -> Sequence[Stage]:
        return [self.source]

    def cardinality(self) -> int:
        count = self.source.cardinality()
        return count if count < 0 else self.count_for(count)

    def count_for(self, count: int) -> int:
        return count


class Listed(Stage):
    def __init__(self, elements: Sequence[Sequence[Any]]) -> None:
        self.elements = list(map(tuple, elements))

    def open(self, saved: Any = None) -> Pass:
        return over_elements(self.elements, saved)

    def batches(self, size: int, saved: Any = None) -> Pass:
        return over(self.elements, saved).grouped(size).mapped(stack_elements)

    def inputs(self) -> Sequence[Stage]:
        return stages_in(itertools.chain(*self.elements))

    def cardinality(self) -> int:
        return len(self.elements)
