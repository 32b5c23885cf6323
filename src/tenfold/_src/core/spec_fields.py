"""Comparing what a `TypeSpec` is made of: shapes, other specs and plain values, in containers of any depth."""

from __future__ import annotations

import collections
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from tenfold._src.core.dtypes import DType
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.tensor import Reference


class Relaxable:
    """The part of `TypeSpec` that the functions here rely on."""

    __slots__ = ()
    is_subtype_of: Callable[..., bool]
    is_compatible_with: Callable[..., bool]
    most_specific_common_supertype: Callable[..., Any]


class NoSupertype(Exception):
    """Fields differ in more than their shapes."""


def _by_attributes(field: Any) -> object:
    try:
        hash(field)
    except TypeError:
        return (type(field), field_key(vars(field))) if hasattr(field, "__dict__") else Reference(field)
    return type(field), field


def field_key(field: Any, other: Callable[[Any], object] = _by_attributes) -> object:
    """A key that is equal only for equal fields, and stays as it is if the field changes. `other` keys objects."""
    if isinstance(field, DType | str | type | None):
        return field
    if isinstance(field, float | complex):
        return type(field), repr(field)  # tells 0.0 from -0.0, and makes NaN equal to itself
    if isinstance(field, TensorShape):
        return TensorShape, field._dims
    if isinstance(field, np.ndarray):
        return field.dtype, field.shape, field_key(field.tolist(), other) if field.dtype.hasobject else field.tobytes()
    if isinstance(field, Mapping):
        return Mapping, frozenset([(name, field_key(item, other)) for name, item in field.items()])
    if isinstance(field, set):
        return type(field), frozenset(field)
    if isinstance(field, list | tuple | collections.deque | bytearray):
        return _kind(field), *[field_key(item, other) for item in field]
    return other(field)


def _kind(container: Any) -> object:
    """A named tuple that was read from a file is of a class of its own."""
    return (type(container).__name__, container._fields) if hasattr(container, "_fields") else type(container)


def _columns(fields: Sequence[Any]) -> list[Sequence[Any]] | None:
    """The corresponding items of several containers, or `None` if the first is a leaf."""
    first = fields[0]
    if isinstance(first, Mapping):
        if all(isinstance(each, Mapping) and each.keys() == first.keys() for each in fields):
            return [[each[key] for each in fields] for key in first]
    elif not isinstance(first, list | tuple):
        return None
    elif all(_kind(each) == _kind(first) and len(each) == len(first) for each in fields):
        return list(zip(*fields, strict=True))
    raise NoSupertype


def _with_items(container: Any, items: list[Any]) -> Any:
    if isinstance(container, Mapping):
        return type(container)(zip(container, items, strict=True))  # type: ignore[call-arg]
    return type(container)(*items) if hasattr(container, "_fields") else type(container)(items)


def _are_equal(a: Any, b: Any) -> bool:
    return a is b or field_key(a) == field_key(b) or (isinstance(a, int | float | DType) and (a == b) is True)


def are_related(a: Any, b: Any, relation: str) -> bool:
    """Whether each shape and spec in `a` has this relation, a method's name, to that in `b`, and the rest is equal."""
    if isinstance(a, TensorShape | Relaxable):
        return isinstance(b, TensorShape | Relaxable) and getattr(a, relation)(b)
    try:
        columns = _columns([a, b])
    except NoSupertype:
        return False
    return _are_equal(a, b) if columns is None else all(are_related(x, y, relation) for x, y in columns)


def common_supertype(fields: Sequence[Any]) -> Any:
    """The narrowest field that covers all of these. Raises `NoSupertype` if there is none."""
    first, *others = fields
    if isinstance(first, TensorShape | Relaxable):
        if (merged := first.most_specific_common_supertype(others)) is not None:
            return merged
    elif (columns := _columns(fields)) is not None:
        return _with_items(first, list(map(common_supertype, columns)))
    elif all(_are_equal(first, other) for other in others):
        return first
    raise NoSupertype


def map_fields(function: Callable[[Any], Any], field: Any) -> Any:
    """A copy of `field` with `function` of each shape and spec in it."""
    if isinstance(field, TensorShape | Relaxable):
        return function(field)
    columns = _columns([field])
    return field if columns is None else _with_items(field, [map_fields(function, item) for (item,) in columns])
