"""Walking a nest only as deep as another, its prefix, and the paths that lead to leaves."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from tenfold._src.core import nest

Path = tuple[Any, ...]


def _items(value: Any, expand_composites: bool) -> list[tuple[Any, Any]] | None:
    """What a structure holds, with the keys, or `None` for a leaf."""
    if expand_composites and (spec := nest._spec_to_expand(value)) is not None:
        return [(spec.value_type.__name__, part) for part in nest._children(value, True) or ()]
    return nest.keyed_children(value) if nest.is_nested(value) else None


def _are_of_one_kind(prefix: Any, tree: Any) -> bool:
    return isinstance(tree, type(prefix)) or nest.container_kind(prefix) == nest.container_kind(tree)


def _walk(prefix: Any, tree: Any, check_types: bool, expand_composites: bool, path: Path) -> Iterator[tuple[Path, Any]]:
    if (outer := _items(prefix, expand_composites)) is None:
        yield path, tree
        return
    if (inner := _items(tree, expand_composites)) is None:
        raise TypeError(f"If shallow structure is a sequence, input must also be a sequence, but is a {type(tree)}.")
    if check_types and not _are_of_one_kind(prefix, tree):
        raise TypeError(
            f"The two structures don't have the same sequence type: the input is a {type(tree)}, "
            f"and the shallow structure a {type(prefix)}."
        )
    if len(outer) != len(inner):
        raise ValueError(
            f"The two structures don't have the same sequence length: the input has {len(inner)} items, "
            f"and the shallow structure {len(outer)}."
        )
    by_key = dict(inner)
    absent = [key for key, _ in outer if key not in by_key]
    if absent and isinstance(prefix, Mapping):
        raise ValueError(f"The shallow_tree's keys are not a subset of the input_tree's keys, which lack {absent}.")
    for (key, child), (_, at_position) in zip(outer, inner, strict=True):
        yield from _walk(child, at_position if absent else by_key[key], check_types, expand_composites, (*path, key))


def flatten_with_tuple_paths_up_to(
    shallow_tree: Any, input_tree: Any, check_types: bool = True, expand_composites: bool = False
) -> list[tuple[Path, Any]]:
    """The parts of `input_tree` that are where `shallow_tree` has its leaves, each after its path."""
    return list(_walk(shallow_tree, input_tree, check_types, expand_composites, ()))


def flatten_up_to(
    shallow_tree: Any, input_tree: Any, check_types: bool = True, expand_composites: bool = False
) -> list[Any]:
    return [part for _, part in _walk(shallow_tree, input_tree, check_types, expand_composites, ())]


def assert_shallow_structure(
    shallow_tree: Any, input_tree: Any, check_types: bool = True, expand_composites: bool = False
) -> None:
    flatten_up_to(shallow_tree, input_tree, check_types, expand_composites)


def flatten_with_tuple_paths(structure: Any, expand_composites: bool = False) -> list[tuple[Path, Any]]:
    return flatten_with_tuple_paths_up_to(structure, structure, False, expand_composites)


def yield_flat_paths(nest: Any, expand_composites: bool = False) -> Iterator[Path]:
    return (path for path, _ in flatten_with_tuple_paths(nest, expand_composites))


def flatten_with_joined_string_paths(
    structure: Any, separator: str = "/", expand_composites: bool = False
) -> list[tuple[str, Any]]:
    pairs = flatten_with_tuple_paths(structure, expand_composites)
    return [(separator.join(map(str, path)), leaf) for path, leaf in pairs]


def _rows(prefix: Any, trees: Sequence[Any], check_types: bool, expand_composites: bool) -> list[tuple[Any, ...]]:
    """For each leaf of `prefix`, the part of each of `trees` that is there."""
    if not trees:
        raise ValueError("Cannot map over no sequences.")
    return list(zip(*[flatten_up_to(prefix, tree, check_types, expand_composites) for tree in trees], strict=True))


def map_structure_up_to(
    shallow_tree: Any, func: Callable[..., Any], *inputs: Any, check_types: bool = True, expand_composites: bool = False
) -> Any:
    results = [func(*parts) for parts in _rows(shallow_tree, inputs, check_types, expand_composites)]
    return nest.pack_sequence_as(shallow_tree, results, expand_composites)


def map_structure_with_tuple_paths_up_to(
    shallow_tree: Any, func: Callable[..., Any], *inputs: Any, check_types: bool = True, expand_composites: bool = False
) -> Any:
    rows = _rows(shallow_tree, inputs, check_types, expand_composites)
    paths = yield_flat_paths(shallow_tree, expand_composites)
    results = [func(path, *parts) for path, parts in zip(paths, rows, strict=True)]
    return nest.pack_sequence_as(shallow_tree, results, expand_composites)


def map_structure_with_tuple_paths(func: Callable[..., Any], *structure: Any, **options: bool) -> Any:
    return map_structure_with_tuple_paths_up_to(structure[0], func, *structure, **options)


def get_traverse_shallow_structure(
    traverse_fn: Callable[[Any], Any], structure: Any, expand_composites: bool = False
) -> Any:
    """A prefix of Booleans that goes as deep as `traverse_fn` allows. That gives one, or one for each child."""
    choice = traverse_fn(structure)
    items = _items(structure, expand_composites)
    if not isinstance(choice, bool) and (items is None or not nest.is_nested(choice)):
        raise TypeError(f"`traverse_fn` must give a bool, or one for each child, but gave {choice!r}.")
    if items is None or choice is False:
        return choice
    wanted = [True] * len(items) if choice is True else flatten_up_to(choice, choice)
    children = [
        go and get_traverse_shallow_structure(traverse_fn, child, expand_composites)
        for go, (_, child) in zip(wanted, items, strict=True)
    ]
    return nest.rebuild(structure, children)
