"""Nested lists, tuples and mappings, flattened in TensorFlow's order and unflattened again."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from tenfold._src.core.containers import ATTRS, CUSTOM, MAPPING, NAMED_TUPLE, SEQUENCE, VIEW, Container, classifier
from tenfold._src.core.context import call_followed, context, made_in_trace
from tenfold._src.core.specs import CompositeTensor, TypeSpec
from tenfold._src.core.tensor import Tensor, TensorLike


def _sorted_keys(mapping: Mapping[Any, Any]) -> list[Any]:
    try:
        return sorted(mapping)
    except TypeError:
        raise TypeError(f"The keys of a nested mapping must be sortable, but are {list(mapping)!r}.") from None


def _rebuild_from_sorted(template: Mapping[Any, Any], children: list[Any]) -> Any:
    by_key = dict(zip(_sorted_keys(template), children, strict=True))
    rebuilt = MAPPING.rebuild(template, [by_key[key] for key in template])
    return rebuilt if context.journal is None else context.journal.dictionaries.with_order_of(template, rebuilt)


_SORTED_MAPPING = Container(
    MAPPING.matches, _rebuild_from_sorted, lambda value: [value[key] for key in _sorted_keys(value)], _sorted_keys
)
_container_of = classifier(
    _SORTED_MAPPING, CUSTOM, NAMED_TUPLE, ATTRS, VIEW, SEQUENCE, leaves=(TensorLike, str, bytes, int, float)
)


def is_nested(seq: object) -> bool:
    """Whether `seq` is a structure that the other functions here look into."""
    return _container_of(seq.__class__) is not None


def _spec_to_expand(value: object) -> TypeSpec | None:
    if isinstance(value, TypeSpec):
        return None if value._is_leaf else value
    try:
        return value._type_spec if isinstance(value, CompositeTensor) else None
    except NotImplementedError:
        return None


def _children(value: object, expand_composites: bool) -> Sequence[Any] | None:
    """What a structure holds, in order, or `None` for a leaf."""
    if isinstance(value, (list, tuple)):
        return value
    if expand_composites and (spec := _spec_to_expand(value)) is not None:
        return [spec._component_specs if spec is value else spec._to_components(value)]
    container = _container_of(value.__class__)
    return None if container is None else container.children(value)


def keyed_children(structure: object) -> list[tuple[Any, Any]]:
    """What a structure holds, in order, each with its key, field name or position."""
    container = _container_of(structure.__class__)
    return [] if container is None else list(container.items(structure))


def rebuild(template: object, children: list[Any]) -> Any:
    """A container like `template` that holds `children`."""
    kind = type(template)
    if kind is tuple or kind is list:
        return kind(children)
    if (spec := _spec_to_expand(template)) is not None:
        return made_in_trace(call_followed(spec._from_components, made_in_trace(children[0])))
    return (_container_of(template.__class__) or SEQUENCE).rebuild(template, children)


def flatten(structure: object, expand_composites: bool = False) -> list[Any]:
    """The leaves of `structure`. Mappings give theirs in the order of their sorted keys."""
    children = _children(structure, expand_composites)
    if children is None:
        return [structure]
    leaves = []
    for child in children:
        if isinstance(child, Tensor):
            leaves.append(child)
        else:
            leaves += flatten(child, expand_composites)
    return leaves


def pack_sequence_as(structure: object, flat_sequence: Sequence[Any], expand_composites: bool = False) -> Any:
    """A structure like `structure` whose leaves are those of `flat_sequence`."""
    if not is_nested(flat_sequence):
        raise TypeError(f"`flat_sequence` must be a sequence, but got a {type(flat_sequence).__name__}.")
    expected = len(flatten(structure, expand_composites))
    if expected != len(flat_sequence):
        raise ValueError(
            f"The structure {reprlib.repr(structure)} has {expected} leaves, but {len(flat_sequence)} were given."
        )
    return _pack(structure, iter(flat_sequence), expand_composites)


def _pack(template: object, leaves: Iterator[Any], expand_composites: bool) -> Any:
    children = _children(template, expand_composites)
    if children is None:
        return next(leaves)
    return rebuild(template, [_pack(child, leaves, expand_composites) for child in children])


def map_structure(
    func: Callable[..., Any],
    *structure: object,
    check_types: bool = True,
    expand_composites: bool = False,
    **unknown: object,
) -> Any:
    """Apply `func` to the corresponding leaves of several structures, giving a structure like the first."""
    if not callable(func):
        raise TypeError(f"`func` must be callable, but got {func!r}.")
    if unknown:
        raise ValueError(f"`map_structure` takes `check_types` and `expand_composites`, but got {sorted(unknown)}.")
    if not structure:
        raise ValueError("`map_structure` needs at least one structure.")
    for other in structure[1:]:
        assert_same_structure(structure[0], other, check_types, expand_composites)
    columns = [flatten(each, expand_composites) for each in structure]
    return _pack(structure[0], iter([func(*leaves) for leaves in zip(*columns, strict=True)]), expand_composites)


def assert_same_structure(
    nest1: object, nest2: object, check_types: bool = True, expand_composites: bool = False
) -> None:
    """Raise `ValueError` if two structures are nested differently, or `TypeError` if their containers differ."""

    def differ(kind: type[Exception], why: str) -> Exception:
        return kind(f"The two structures differ: {why}.\n\nFirst: {reprlib.repr(nest1)}\nSecond: {reprlib.repr(nest2)}")

    def compare(a: object, b: object) -> None:
        left, right = _children(a, expand_composites), _children(b, expand_composites)
        if left is None or right is None:
            if left is not right:
                raise differ(ValueError, "one has a leaf where the other has a structure")
            return
        if check_types and container_kind(a) != container_kind(b):
            raise differ(TypeError, f"one has a {type(a).__name__} where the other has a {type(b).__name__}")
        if isinstance(a, Mapping) and isinstance(b, Mapping) and set(a) != set(b):
            raise differ(ValueError, f"one has the keys {list(a)} where the other has {list(b)}")
        if len(left) != len(right):
            raise differ(ValueError, f"one has {len(left)} items where the other has {len(right)}")
        for pair in zip(left, right, strict=True):
            compare(*pair)

    compare(nest1, nest2)


def container_kind(value: Any) -> object:
    """What two containers must share to count as of one type."""
    if (spec := _spec_to_expand(value)) is not None:
        return type(spec)
    if _container_of(value.__class__) is NAMED_TUPLE:
        return type(value).__name__, value._fields
    return Mapping if isinstance(value, Mapping) else list if isinstance(value, list) else type(value)
