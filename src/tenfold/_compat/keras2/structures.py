"""The private parts of `nest`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from tenfold._src.core import nest, nest_prefixes


def sequence_like(instance: Any, args: Any) -> Any:
    return nest.rebuild(instance, list(args))


def list_to_tuple(structure: Any) -> Any:
    if not nest.is_nested(structure):
        return structure
    children = [list_to_tuple(child) for child in yield_value(structure)]
    return tuple(children) if isinstance(structure, list) else nest.rebuild(structure, children)


def yield_value(iterable: Any) -> Iterator[Any]:
    return (child for _, child in nest.keyed_children(iterable))


def is_mapping(obj: Any) -> bool:
    return isinstance(obj, Mapping)


def is_attrs(obj: Any) -> bool:
    return hasattr(type(obj), "__attrs_attrs__")


def is_namedtuple(instance: Any, strict: bool = False) -> bool:
    return isinstance(instance, tuple) and hasattr(instance, "_fields")


_BY_PREFIX = """
    assert_shallow_structure flatten_up_to flatten_with_joined_string_paths flatten_with_tuple_paths
    flatten_with_tuple_paths_up_to get_traverse_shallow_structure map_structure_up_to map_structure_with_tuple_paths
    map_structure_with_tuple_paths_up_to yield_flat_paths
"""
NAMES: dict[str, Any] = {
    **{name: getattr(nest_prefixes, name) for name in _BY_PREFIX.split()},
    **{each.__name__: each for each in (is_attrs, is_mapping, is_namedtuple, list_to_tuple, sequence_like)},
    "_is_namedtuple": is_namedtuple,
    "_sequence_like": sequence_like,
    "_yield_sorted_items": lambda iterable: iter(nest.keyed_children(iterable)),
    "_yield_value": yield_value,
}
