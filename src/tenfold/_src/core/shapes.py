"""Partly known shapes: plain tuples inside the library, and `TensorShape` for its users."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

from tenfold._src.core.errors import invalid

# `None` stands for an unknown dimension, and in `Shape` also for an unknown rank.
Dims: TypeAlias = tuple[int | None, ...]
Shape: TypeAlias = Dims | None


def is_static(shape: Shape) -> bool:
    return shape is not None and None not in shape


def element_count(shape: Iterable[int | None] | None) -> int | None:
    dims: Any = None if shape is None else tuple(shape)
    return None if dims is None or None in dims else math.prod(dims)


def least(shape: Shape, if_unranked: tuple[int, ...] = ()) -> tuple[int, ...]:
    """The shape of a dummy value, in which each unknown size is 0."""
    return if_unranked if shape is None else tuple(size or 0 for size in shape)


def compatible(a: Shape, b: Shape) -> bool:
    """Whether some tensor could have both shapes."""
    if a is None or b is None:
        return True
    return len(a) == len(b) and all(m is None or n is None or m == n for m, n in zip(a, b, strict=True))


def merge(a: Shape, b: Shape, what: str = "The shapes") -> Shape:
    """All that is known of a tensor that has both shapes."""
    if not compatible(a, b):
        raise invalid(f"{what} must be equal, but are {show(a)} and {show(b)}.")
    if a is None or b is None:
        return b if a is None else a
    return tuple(n if m is None else m for m, n in zip(a, b, strict=True))


def widen(a: Shape, b: Shape) -> Shape:
    """All that is known of a tensor that has either shape."""
    if a is None or b is None or len(a) != len(b):
        return None
    return tuple(m if m == n else None for m, n in zip(a, b, strict=True))


def broadcast(*shapes: Dims) -> Dims:
    rank = max(map(len, shapes))
    result: list[int | None] = []
    for sizes in zip(*((1,) * (rank - len(shape)) + shape for shape in shapes), strict=True):
        wide = set(sizes) - {1, None}
        if len(wide) > 1:
            raise invalid(f"Incompatible shapes: {' vs. '.join(map(show, shapes))} do not broadcast together.")
        result.append(wide.pop() if wide else None if None in sizes else 1)
    return tuple(result)


def normalise_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise invalid(f"Axis {axis} is out of range for a tensor of rank {rank}.")
    return axis % rank


def show(shape: Shape) -> str:
    return "<unknown>" if shape is None else f"[{','.join('?' if size is None else str(size) for size in shape)}]"


def _dimension_operator(function: Callable[[int, int], Any], reflected: bool = False) -> Any:
    """The result is unknown if either size is."""

    def method(self: Dimension, other: object) -> Any:
        try:
            sizes = [self.value, _dimension(other)][:: -1 if reflected else 1]
        except (TypeError, ValueError):
            return NotImplemented
        result = None if sizes[0] is None or sizes[1] is None else function(sizes[0], sizes[1])
        return result if isinstance(function(1, 1), bool) else Dimension(result)

    return method


class Dimension:
    """One entry of `TensorShape.dims`: a size that may be unknown."""

    def __init__(self, value: object) -> None:
        self.value = _dimension(value)

    def is_compatible_with(self, other: object) -> bool:
        return compatible((self.value,), (_dimension(other),))

    def assert_is_compatible_with(self, other: object) -> None:
        if not self.is_compatible_with(other):
            raise ValueError(f"Dimensions {self} and {other} are incompatible.")

    def merge_with(self, other: object) -> Dimension:
        self.assert_is_compatible_with(other)
        return Dimension(other if self.value is None else self.value)

    __add__ = __radd__ = _dimension_operator(operator.add)
    __mul__ = __rmul__ = _dimension_operator(operator.mul)
    __sub__, __rsub__ = _dimension_operator(operator.sub), _dimension_operator(operator.sub, True)
    __floordiv__, __rfloordiv__ = _dimension_operator(operator.floordiv), _dimension_operator(operator.floordiv, True)
    __mod__, __rmod__ = _dimension_operator(operator.mod), _dimension_operator(operator.mod, True)
    __eq__, __ne__ = _dimension_operator(operator.eq), _dimension_operator(operator.ne)
    __lt__, __le__ = _dimension_operator(operator.lt), _dimension_operator(operator.le)
    __gt__, __ge__ = _dimension_operator(operator.gt), _dimension_operator(operator.ge)

    def __bool__(self) -> bool:
        return bool(self.value)

    def __index__(self) -> int:
        return operator.index(self.value)  # type: ignore[arg-type]

    def __str__(self) -> str:
        return "?" if self.value is None else str(self.value)

    def __repr__(self) -> str:
        return f"Dimension({self.value})"


def _dimension(size: Any) -> int | None:
    if size is None or isinstance(size, Dimension):
        return None if size is None else size.value
    if type(size) is not int and getattr(size, "is_of_sizes", False):  # a staged number, such as a batch's length
        return None
    try:
        number = operator.index(size)
    except TypeError:
        raise TypeError(f"A dimension must be an integer or None, but got {size!r}.") from None
    if number < 0:
        raise ValueError(f"A dimension cannot be negative, but got {number}. Use None for an unknown size.")
    return number


def as_shape(value: Any) -> Shape:
    """The plain form of anything that `TensorShape` accepts."""
    if value is None or isinstance(value, TensorShape):
        return None if value is None else value._dims
    try:
        sizes = iter(value)
    except TypeError:
        return (_dimension(value),)
    return tuple(map(_dimension, sizes))


class TensorShape:
    """A shape in which the rank, or any dimension, may be unknown."""

    __slots__ = ("_dims",)

    def __init__(self, dims: object) -> None:
        self._dims = as_shape(dims)

    @classmethod
    def of(cls, dims: Shape) -> TensorShape:
        """Wrap a plain shape without checking it."""
        shape = object.__new__(cls)
        shape._dims = dims
        return shape

    @property
    def rank(self) -> int | None:
        return None if self._dims is None else len(self._dims)

    ndims = rank

    @property
    def dims(self) -> list[Dimension] | None:
        return None if self._dims is None else [Dimension(size) for size in self._dims]

    def _known(self, action: str) -> Dims:
        if self._dims is None:
            raise ValueError(f"Cannot {action} a shape of unknown rank.")
        return self._dims

    def as_list(self) -> list[int | None]:
        """The sizes, with `None` for those that are unknown. The rank must be known."""
        return list(self._known("list"))

    def __len__(self) -> int:
        return len(self._known("take the length of"))

    def __iter__(self) -> Iterator[int | None]:
        return iter(self._known("iterate over"))

    def __bool__(self) -> bool:
        return self._dims is not None

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, slice):
            return None if self._dims is None else self._dims[key]
        if self._dims is not None:
            return TensorShape.of(self._dims[key])
        if key.step is not None:
            raise ValueError("Cannot slice a shape of unknown rank with a step.")
        start = key.start or 0
        bounded = key.stop is not None and min(start, key.stop) >= 0
        return TensorShape.of((None,) * (key.stop - start) if bounded else None)

    def num_elements(self) -> int | None:
        """The product of the sizes, or `None` if any is unknown."""
        return element_count(self._dims)

    def is_fully_defined(self) -> bool:
        """Whether the rank and every size are known."""
        return is_static(self._dims)

    def is_compatible_with(self, other: object) -> bool:
        """Whether one tensor could have both shapes."""
        return compatible(self._dims, as_shape(other))

    def is_subtype_of(self, other: object) -> bool:
        """Whether every tensor of this shape also has the shape `other`."""
        return isinstance(other, TensorShape) and widen(self._dims, other._dims) == other._dims

    def most_specific_compatible_shape(self, other: object) -> TensorShape:
        """What this shape and `other` agree on."""
        return TensorShape.of(widen(self._dims, as_shape(other)))

    def most_specific_common_supertype(self, others: Iterable[object]) -> TensorShape | None:
        """What this shape and all of `others` agree on, or `None` if one of them is no shape."""
        shape = self
        for other in others:
            if not isinstance(other, TensorShape):
                return None
            shape = shape.most_specific_compatible_shape(other)
        return shape

    def merge_with(self, other: object) -> TensorShape:
        """All that is known from either shape. They must be compatible."""
        self.assert_is_compatible_with(other)
        return TensorShape.of(merge(self._dims, as_shape(other)))

    def concatenate(self, other: object) -> TensorShape:
        """The axes of this shape, and then those of `other`."""
        tail = as_shape(other)
        return TensorShape.of(None if self._dims is None or tail is None else self._dims + tail)

    __add__ = concatenate

    def __radd__(self, other: object) -> TensorShape:
        return TensorShape(other).concatenate(self)

    def with_rank(self, rank: int | None) -> TensorShape:
        """This shape, known to have `rank`. Another known rank is a `ValueError`."""
        return self if rank is None else self.merge_with([None] * rank)

    def with_rank_at_least(self, rank: int) -> TensorShape:
        """This shape. A known rank below `rank` is a `ValueError`."""
        if self._dims is not None and len(self._dims) < rank:
            raise ValueError(f"Shape {self} must have rank at least {rank}.")
        return self

    def with_rank_at_most(self, rank: int) -> TensorShape:
        """This shape. A known rank above `rank` is a `ValueError`."""
        if self._dims is not None and len(self._dims) > rank:
            raise ValueError(f"Shape {self} must have rank at most {rank}.")
        return self

    def assert_has_rank(self, rank: int) -> None:
        """Raise `ValueError` if the rank is known and is not `rank`."""
        if self.rank not in (None, rank):
            raise ValueError(f"Shape {self} must have rank {rank}.")

    def assert_same_rank(self, other: object) -> None:
        """Raise `ValueError` if both ranks are known and differ."""
        other = TensorShape(other)
        if None not in (self.rank, other.rank) and self.rank != other.rank:
            raise ValueError(f"Shapes {self} and {other} must have the same rank.")

    def assert_is_compatible_with(self, other: object) -> None:
        """Raise `ValueError` unless one tensor could have both shapes."""
        if not self.is_compatible_with(other):
            raise ValueError(f"Shapes {self} and {TensorShape(other)} are incompatible.")

    def assert_is_fully_defined(self) -> None:
        """Raise `ValueError` unless the rank and every size are known."""
        if not self.is_fully_defined():
            raise ValueError(f"Shape {self} is not fully defined.")

    def __eq__(self, other: object) -> bool:
        try:
            return self._dims == as_shape(other)
        except (TypeError, ValueError):
            return NotImplemented

    def __hash__(self) -> int:
        return hash(self._dims)

    def __repr__(self) -> str:
        return f"TensorShape({None if self._dims is None else list(self._dims)})"

    def __str__(self) -> str:
        return "<unknown>" if self._dims is None else str(self._dims)

    def __reduce__(self) -> tuple[object, ...]:
        return TensorShape, (self._dims,)
