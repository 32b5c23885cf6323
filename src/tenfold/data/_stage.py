"""What a dataset's variant holds: a stage, which can be passed over any number of times.

A pass must be able to go on after an error, as `ignore_errors` needs. A generator cannot, so most passes are
`stream(step)`, where `step` gives the next element and, at the end, gives `None` or raises `StopIteration`.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from tenfold.core import errors
from tenfold.data._structure import Element
from tenfold.ops.rules import Array

AUTOTUNE, INFINITE, UNKNOWN = -1, -1, -2
T = TypeVar("T")


def stream(step: Callable[[], T | None]) -> Iterator[T]:
    return iter(step, None)


def groups_of(items: Iterator[T], size: int) -> Iterator[list[T]]:
    return iter(lambda: list(itertools.islice(items, size)), [])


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

    def open(self) -> Iterator[Element]:
        """Begin a pass."""
        raise NotImplementedError

    def positions(self) -> Iterator[int]:
        """Begin a pass that gives, for each element, where `gather` finds it."""
        return iter(range(self.cardinality()))

    def blocks(self, size: int) -> Iterator[Element]:
        """Begin a pass that stacks dense elements, `size` at a time."""
        if (gather := self.gather) is None:
            return map(stack_elements, groups_of(self.open(), size))
        return map(gather, map(np.array, groups_of(self.positions(), size)))

    def cardinality(self) -> int:
        return UNKNOWN


class Transformation(Stage):
    """A stage with one input, and as many elements unless it says otherwise."""

    def __init__(self, source: Stage) -> None:
        self.source = source

    def cardinality(self) -> int:
        count = self.source.cardinality()
        return count if count < 0 else self.count_for(count)

    def count_for(self, count: int) -> int:
        return count


class Listed(Stage):
    def __init__(self, elements: Sequence[Sequence[Any]]) -> None:
        self._elements = list(map(tuple, elements))

    def open(self) -> Iterator[Element]:
        return iter(self._elements)

    def cardinality(self) -> int:
        return len(self._elements)
