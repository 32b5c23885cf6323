"""What a dataset's variant holds: a stage, which can be passed over any number of times.

A pass must be able to go on after an error, as `ignore_errors` needs. A generator cannot, so most passes are
`stream(step)`, where `step` gives the next element and, at the end, gives `None` or raises `StopIteration`.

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
            nonlocal state
            state = ENDED.state

        def many(count: int) -> list[Any]:
            found = [] if state is ENDED.state else take(items, count)
            if len(found) < count:
                end()
            return found

        whole = itertools.chain(items, stream(end))
        return Pass(Bulk(whole, many) if isinstance(items, Bulk) else whole, lambda: state())

    return opened


def over(values: range | list[Any], saved: Any) -> Pass:
    """A pass whose state is the number of `values` that it has given."""
    start = count_from(saved)
    rest: Any = iter(values[start:] if start else values)
    length = start + rest.__length_hint__()
    return Pass(rest, lambda: length - rest.__length_hint__())


def counted(items: Iterator[Any], saved: Any, size: Callable[[Any], int] = lambda item: 1) -> Pass:
    """A pass whose state starts at `saved`, and grows by the `size` of each of `items`."""
    total = count_from(saved)

    def count(item: Any) -> Any:
        nonlocal total
        total += size(item)
        return item

    return Pass(map(count, items), lambda: total)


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


def stack(arrays: Sequence[Array]) -> Array:
    first = arrays[0]
    try:
        return np.stack(arrays) if first.dtype == object else np.array(arrays, first.dtype)
    except ValueError:
        position, other = next((i, each) for i, each in enumerate(arrays) if each.shape != first.shape)
        raise errors.invalid(
            f"Cannot batch tensors with different shapes: the first has shape {list(first.shape)}, and element "
            f"{position} has shape {list(other.shape)}.\n\nUse `padded_batch` or `ragged_batch`, or resize them."
        ) from None


def stack_elements(elements: Sequence[Element]) -> Element:
    return tuple([stack(column) for column in zip(*elements, strict=True)])


class Stage:
    # For elements that lie in memory: the batch of those at an array of `positions`.
    gather: Callable[[Array], Element] | None = None
    # For saving it: how `MakeDataset` made its arguments, and from which arrays.
    recipe: tuple[Any, Sequence[Any]] | None = None
    # Whether the program has asked for its elements to be made before they are needed.
    reads_ahead = False

    def open(self, saved: Any = None) -> Pass:
        """Begin a pass, or resume one."""
        raise NotImplementedError

    def positions(self, saved: Any = None) -> Pass:
        """A pass that gives, for each element, where `gather` finds it."""
        return over(range(self.cardinality()), saved)

    def blocks(self, size: int, saved: Any = None) -> Pass:
        """A pass that stacks dense elements, `size` at a time."""
        if (gather := self.gather) is None:
            return self.open(saved).grouped(size).mapped(stack_elements)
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
        return over(self.elements, saved)

    def inputs(self) -> Sequence[Stage]:
        return stages_in(itertools.chain(*self.elements))

    def cardinality(self) -> int:
        return len(self.elements)
