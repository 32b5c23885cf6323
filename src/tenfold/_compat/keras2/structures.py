"""`tf.__internal__.nest`: walking one structure only as deep as another."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from tenfold._src.core import nest


def flatten_up_to(shallow_tree: Any, input_tree: Any, check_types: bool = True, **options: Any) -> list[Any]:
    """The parts of `input_tree` that are where `shallow_tree` has its leaves."""
    if not nest.is_nested(shallow_tree):
        return [input_tree]
    if not nest.is_nested(input_tree):
        raise TypeError(f"If the shallow structure is a sequence, the input must be one too, but is {input_tree!r}.")
    shallow, deep = nest.keyed_children(shallow_tree), nest.keyed_children(input_tree)
    if check_types and nest.container_kind(shallow_tree) != nest.container_kind(input_tree):
        raise TypeError(f"The structures don't have the same sequence type: {type(shallow_tree)}, {type(input_tree)}.")
    if len(shallow) != len(deep):
        raise ValueError(f"The structures don't have the same sequence length: {len(shallow)} and {len(deep)}.")
    if is_mapping(shallow_tree) and is_mapping(input_tree) and set(shallow_tree) != set(input_tree):
        raise ValueError(f"The structures don't have the same keys: {list(shallow_tree)} and {list(input_tree)}.")
    return [part for (_, a), (_, b) in zip(shallow, deep, strict=True) for part in flatten_up_to(a, b, check_types)]


def map_structure_up_to(
    shallow_tree: Any, func: Callable[..., Any], *inputs: Any, check_types: bool = True, **options: Any
) -> Any:
    columns = [flatten_up_to(shallow_tree, each, check_types) for each in inputs]
    return nest.pack_sequence_as(shallow_tree, [func(*parts) for parts in zip(*columns, strict=True)])


def sequence_like(instance: Any, args: Any) -> Any:
    return nest.rebuild(instance, list(args))


def list_to_tuple(structure: Any) -> Any:
    if not nest.is_nested(structure):
        return structure
    children = [list_to_tuple(child) for _, child in nest.keyed_children(structure)]
    return tuple(children) if isinstance(structure, list) else nest.rebuild(structure, children)


def yield_flat_paths(structure: Any) -> Iterator[tuple[Any, ...]]:
    if not nest.is_nested(structure):
        yield ()
    for key, child in nest.keyed_children(structure):
        yield from ((key, *path) for path in yield_flat_paths(child))


def get_traverse_shallow_structure(traverse_fn: Callable[[Any], Any], structure: Any) -> Any:
    """A structure of Booleans that goes as deep as `traverse_fn` allows."""
    choice = traverse_fn(structure)
    if not nest.is_nested(structure) or choice is False:
        return choice
    children = [child for _, child in nest.keyed_children(structure)]
    wanted = [True] * len(children) if choice is True else [each for _, each in nest.keyed_children(choice)]
    pairs = zip(wanted, children, strict=True)
    return nest.rebuild(structure, [go and get_traverse_shallow_structure(traverse_fn, child) for go, child in pairs])


def is_mapping(obj: Any) -> bool:
    return isinstance(obj, Mapping)


def is_attrs(obj: Any) -> bool:
    return hasattr(type(obj), "__attrs_attrs__")
