"""The type of a dataset's elements. Between stages an element is a flat tuple of arrays, which this gives a meaning."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from tenfold._src.core import nest
from tenfold._src.core.context import made_in_trace
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.specs import CompositeTensor, TensorSpec, TypeSpec, type_spec_from_value
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.state.variable_spec import with_variables_read

Element: TypeAlias = tuple[Any, ...]


class NoneTensorSpec(TypeSpec):
    """The spec of a `None` within an element."""

    value_type = type(None)
    _component_specs = ()

    def _serialize(self) -> tuple[Any, ...]:
        return ()

    def _to_components(self, value: Any) -> Any:
        return ()

    def _from_components(self, components: Any) -> None:
        return None

    def _batch(self, batch_size: int | None) -> NoneTensorSpec:
        return self

    def _unbatch(self) -> NoneTensorSpec:
        return self


def is_branch(value: Any) -> bool:
    """In an element, tuples and mappings are structure, but a list is a tensor."""
    return nest.is_nested(value) and not isinstance(value, list | range | bytearray)


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    if not is_branch(value):
        return function(value)
    return nest.rebuild(value, [map_leaves(function, child) for _, child in nest.keyed_children(value)])


def normalise(element: Any) -> Any:
    """`element` with every leaf a tensor, a composite tensor or `None`."""
    return map_leaves(_as_leaf, element)


def _as_leaf(value: Any) -> Any:
    if value is None or isinstance(value, CompositeTensor):
        return with_variables_read(value)
    if isinstance(value, list) and value and hasattr(type(value[0]), "_stack"):
        return value[0]._stack(value)
    return convert_to_tensor(value)


def leaves_up_to(template: Any, value: Any) -> list[Any]:
    """The parts of `value` that stand where `template` has its leaves."""
    if not nest.is_nested(template):
        return [value]
    wanted, found = nest.keyed_children(template), nest.keyed_children(value)
    keyed = hasattr(template, "keys") or hasattr(value, "keys")
    if len(wanted) != len(found) or (keyed and [key for key, _ in wanted] != [key for key, _ in found]):
        raise TypeError(f"Expected a value that is nested like {template}, but got {value!r:.200}.")
    return [leaf for (_, a), (_, b) in zip(wanted, found, strict=True) for leaf in leaves_up_to(a, b)]


def _outline(spec: Any) -> Any:
    if not nest.is_nested(spec):
        return None
    return tuple((key, _outline(child)) for key, child in nest.keyed_children(spec))


class Structure(TypeSpec):
    """A nest of specs, made hashable and comparable."""

    def __init__(self, spec: Any) -> None:
        self.spec = spec
        self.leaves: list[Any] = [] if spec is None else nest.flatten(spec)
        for leaf in self.leaves:
            if not isinstance(leaf, TypeSpec):
                raise TypeError(f"An element's spec must be made of `tf.TypeSpec`s, but holds {leaf!r}.")
        parts = [nest.flatten(leaf, expand_composites=True) for leaf in self.leaves]
        self.parts: list[TensorSpec] = list(itertools.chain(*parts))
        self.dtypes = tuple(part.dtype for part in self.parts)
        self.shapes = tuple(part.shape._dims for part in self.parts)
        edges = [0, *itertools.accumulate(map(len, parts))]
        # Where the arrays of each leaf lie in a flat element.
        self.spans = list(itertools.starmap(slice, itertools.pairwise(edges)))
        self._outline = _outline(spec)
        self.is_plain = all(type(leaf) is TensorSpec for leaf in self.leaves)

    @classmethod
    def of(cls, element: Any) -> Structure:
        """The structure of a normalised element."""
        return cls(nest.map_structure(lambda x: NoneTensorSpec() if x is None else type_spec_from_value(x), element))

    @classmethod
    def given(cls, spec: Any) -> Structure:
        return spec if isinstance(spec, Structure) else cls(spec)

    def with_leaves(self, leaves: Iterable[Any]) -> Structure:
        return Structure(nest.pack_sequence_as(self.spec, list(leaves)))

    def tensors(self, element: Any) -> list[Tensor]:
        """The flat tensors of an element of this structure."""
        pairs = zip(self.leaves, leaves_up_to(self.spec, element), strict=True)
        return [t for spec, leaf in pairs for t in nest.flatten(spec._to_components(leaf), expand_composites=True)]

    @functools.cached_property
    def pack(self) -> Callable[[Iterable[Tensor]], Any]:
        """Makes an element of flat tensors."""
        if type(self.spec) is tuple and all(type(each) is TensorSpec for each in self.spec):
            return tuple
        build = _builder(self.spec)
        return lambda tensors: build(iter(tensors))

    def value(self, arrays: Element) -> Any:
        return self.pack(map(EagerTensor, arrays, self.dtypes))

    def arguments(self, tensors: Iterable[Tensor]) -> tuple[Any, ...]:
        """What a function is called with: a plain tuple is spread out."""
        element = self.pack(tensors)
        return element if type(self.spec) is tuple else (element,)

    def _serialize(self) -> tuple[Any, ...]:
        return (self.spec,)

    def _fields_with(self, other: Any) -> list[tuple[Any, Any]] | None:
        if not isinstance(other, Structure) or self._outline != other._outline or len(self.leaves) != len(other.leaves):
            return None
        return list(zip(self.leaves, other.leaves, strict=True))

    def most_specific_common_supertype(self, others: Sequence[Any]) -> Structure | None:
        merged = self
        for other in others:
            pairs = merged._fields_with(other)
            leaves = [
                a if a == b else _unnamed(a).most_specific_common_supertype([_unnamed(b)]) for a, b in pairs or ()
            ]
            if pairs is None or None in leaves:
                return None
            merged = merged if leaves == merged.leaves else merged.with_leaves(leaves)
        return merged

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Structure) and self._outline == other._outline and self.leaves == other.leaves

    def __hash__(self) -> int:
        return hash((self._outline, self.dtypes))

    def __repr__(self) -> str:
        return repr(self.spec)


def _unnamed(spec: Any) -> Any:
    return TensorSpec(spec.shape, spec.dtype) if isinstance(spec, TensorSpec) else spec


def _builder(spec: Any) -> Callable[[Any], Any]:
    """A function that takes what `spec` needs from an iterator of tensors."""
    if isinstance(spec, TensorSpec):
        return next
    if isinstance(spec, TypeSpec):
        components = _builder(spec._component_specs)
        return lambda tensors: made_in_trace(spec._from_components(components(tensors)))
    children = [_builder(child) for _, child in nest.keyed_children(spec)]
    return lambda tensors: made_in_trace(nest.rebuild(spec, [child(tensors) for child in children]))
