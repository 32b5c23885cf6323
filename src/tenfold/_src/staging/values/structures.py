"""Taking apart, and building again, the containers and plain objects in which programs keep tensors."""

from __future__ import annotations

import collections
import dataclasses
from collections.abc import Callable, Sequence
from types import BuiltinFunctionType
from typing import Any

from tenfold._src.core import nest
from tenfold._src.core.containers import is_record
from tenfold._src.core.context import context
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.spec_fields import field_key
from tenfold._src.core.specs import CompositeTensor, TensorSpec, TypeSpec, spec_of_composite
from tenfold._src.core.tensor import Reference
from tenfold._src.staging.journal.host_scalar import HostScalar
from tenfold._src.staging.journal.places import CONTAINERS, UNBOUND, Attribute, Contents, Order, own_attribute
from tenfold._src.staging.values.recipes import NoRecipe, has_plain_attributes, recipe_of

# The key under which a layout lists the order of its other keys, where that depends on a tensor.
ORDER = "<order>"


@dataclasses.dataclass
class Layout:
    """One level of a treedef: a structure's type and keys, without its items."""

    kind: type
    # The names of the items, or how many there are.
    keys: Any
    build: Callable[[list[Any]], Any] = dataclasses.field(compare=False)

    def matches(self, other: Layout) -> bool:
        if isinstance(self.keys, tuple) and isinstance(other.keys, tuple):
            return self.kind is other.kind and {*self.keys, ORDER} == {*other.keys, ORDER}
        return self == other

    def has_order(self) -> bool:
        """Whether the last item is the `KeyOrder` of the others."""
        return isinstance(self.keys, tuple) and bool(self.keys) and self.keys[-1] is ORDER

    def with_order(self) -> Layout:
        build = self.build

        def in_order(items: list[Any]) -> Any:
            made = build(items[:-1])
            if items[-1] is not UNBOUND:
                Order(made).set(items[-1])
            return made

        return Layout(self.kind, (*self.keys, ORDER), in_order)

    def reorder(self, other: Layout, items: Sequence[Any]) -> Sequence[Any]:
        """The items of a structure with the matching layout `other`, in the order of this one."""
        if not isinstance(self.keys, tuple) or self.keys == other.keys:
            return items
        by_key = dict(zip(other.keys, items, strict=True))
        return [by_key[key] for key in self.keys]


@dataclasses.dataclass
class RecipeLayout(Layout):
    """That of an object which is made from its first `count` items, and then filled with the others."""

    count: int
    make: Callable[..., Any] = dataclasses.field(compare=False)
    fill: Callable[..., None] = dataclasses.field(compare=False)
    is_native: bool = False


def is_structure(value: object) -> bool:
    return isinstance(value, (*CONTAINERS, tuple)) or is_composite(value) or is_record(value)


def is_composite(value: object) -> bool:
    """Whether `value` is a composite tensor that can be taken apart. One that has no spec is a plain object."""
    if not isinstance(value, CompositeTensor):
        return False
    return value._plain_parts() is not None or spec_of_composite(value) is not None


def is_immutable(value: object) -> bool:
    """Whether a copy of the structure `value` is as good as the original."""
    return isinstance(value, tuple) or is_composite(value)


def take_apart(
    value: Any, through_journal: bool = True, specialise: bool = False, with_order: bool = True
) -> tuple[Layout, Sequence[Any]]:
    """The layout and items of a container, a composite tensor, or any other object by its attributes."""
    layout, items = _take_apart(value, through_journal, specialise)
    if with_order and type(layout.keys) is tuple and (order := Order(value).get()) is not None:
        return layout.with_order(), [*items, order.after(layout.keys)]
    return layout, items


def _take_apart(value: Any, through_journal: bool, specialise: bool) -> tuple[Layout, Sequence[Any]]:
    journal = context.journal if through_journal else None
    kind = type(value)
    if isinstance(value, CompositeTensor) and (found := parts_of_composite(value)) is not None:
        return found
    if isinstance(value, (*CONTAINERS, tuple)):
        contents = Contents(value).get() if journal is None else journal.read_contents(value)
        if isinstance(value, dict):
            keys = tuple(key.specialise() if type(key) is HostScalar else key for key in contents)
            return Layout(kind, keys, _container_builder(value, keys)), list(contents.values())
        return Layout(kind, len(contents), _container_builder(value, None)), contents
    names = attribute_names(value)
    items = [
        own_attribute(value, name) if journal is None else journal.read(Attribute(value, name), specialise)
        for name in names
    ]
    return Layout(kind, names, _object_builder(kind, names)), items


def parts_of_composite(value: CompositeTensor) -> tuple[Layout, Sequence[Any]] | None:
    """`None` if it has no spec."""
    if (parts := value._plain_parts()) is not None:
        spec_type, tensors = parts
        return Layout(spec_type, [len(tensors)], spec_type.value_type), tensors
    if (spec := spec_of_composite(value)) is None:
        return None
    return layout_of_spec(spec)[0], nest.flatten(spec._to_components(value), expand_composites=True)


def decompose(value: object, through_journal: bool = True) -> tuple[Layout, Sequence[Any]]:
    """As `take_apart`, for any object that can be made again. Raises `NoRecipe` for one that cannot."""
    if is_structure(value) or has_plain_attributes(value):
        return take_apart(value, through_journal)
    make, arguments, fill, state, key, is_native = recipe_of(value)
    count = len(arguments)

    def build(items: list[Any]) -> Any:
        made = make(*items[:count])
        fill(made, *items[count:])
        return made

    layout = RecipeLayout(type(value), [key, count, len(state)], build, count, make, fill, is_native)
    return layout, [*arguments, *state]


def attribute_names(value: object) -> tuple[str, ...]:
    slots = [name for base in type(value).__mro__ for name in _slot_names(base) if not name.startswith("__")]
    return tuple(
        name for name in (*getattr(value, "__dict__", ()), *slots) if own_attribute(value, name) is not UNBOUND
    )


def _slot_names(kind: type) -> Sequence[str]:
    slots = vars(kind).get("__slots__", ())
    return [slots] if isinstance(slots, str) else slots


def layout_of_spec(spec: TypeSpec) -> tuple[Layout, Sequence[Any]]:
    """The layout of the composite tensors that `spec` describes, and the specs of their parts."""
    parts = nest.flatten(spec, expand_composites=True)
    keys = [len(parts), _layout_key(spec, parts)]
    return Layout(type(spec), keys, lambda tensors: nest.pack_sequence_as(spec, tensors, expand_composites=True)), parts


def _layout_key(spec: TypeSpec, parts: Sequence[Any]) -> object:
    """What values must share for one graph to carry them all: their specs, but for the shapes of their parts."""
    kind = type(spec)
    if spec._is_leaf:
        return kind
    if kind.__eq__ is not TypeSpec.__eq__ and kind.__hash__ is not None:
        # It may leave out fields, such as a name, or have some that cannot be serialised.
        has_own_relaxation = kind._with_tensor_ranks_only is not TypeSpec._with_tensor_ranks_only
        if has_own_relaxation or not _can_serialise(spec):
            return spec._with_tensor_ranks_only() if has_own_relaxation else spec

    def key_of(field: Any) -> object:
        if isinstance(field, TypeSpec) and field in nest.flatten(spec._component_specs):
            return type(field), _layout_key(field, nest.flatten(field, expand_composites=True))
        return _object_key(field)

    sizes = [] if spec._parts_carry_shapes else [each for each in spec._serialize() if isinstance(each, TensorShape)]
    return field_key(spec._static_fields(), key_of), *[_shape_key(shape, parts) for shape in sizes]


def _can_serialise(spec: TypeSpec) -> bool:
    try:
        spec._serialize()
    except (NotImplementedError, ValueError):
        return False
    return True


def _shape_key(shape: TensorShape, parts: Sequence[Any]) -> object:
    """A shape that begins that of a part is known by that part."""
    for position, part in enumerate(parts):
        if isinstance(part, TensorSpec) and shape in (part.shape, part.shape[: shape.rank]):
            return position, None if shape == part.shape else shape.rank
    return field_key(shape)


def _object_key(field: Any) -> object:
    """An object that cannot be hashed is known by what it holds now or, failing that, by its identity."""
    if isinstance(field, TypeSpec) and type(field).__eq__ is TypeSpec.__eq__:
        return type(field), field_key(field._serialize(), _object_key)
    try:
        hash(field)
    except TypeError:
        try:
            layout, items = decompose(field, through_journal=False)
        except NoRecipe:
            return Reference(field)
        return layout.kind, *layout.keys, field_key(list(items), _object_key)
    return type(field), field


def _object_builder(kind: type, names: Sequence[str]) -> Callable[[list[Any]], Any]:
    # A `__new__` that is written in Python may need arguments, and has done its work on the original.
    allocate = next(new for base in kind.__mro__ if isinstance(new := vars(base).get("__new__"), BuiltinFunctionType))

    def build(items: list[Any]) -> Any:
        made = allocate(kind)
        for name, item in zip(names, items, strict=True):
            Attribute(made, name).set(item)
        return made

    return build


def _container_builder(model: Any, keys: Sequence[Any] | None) -> Callable[[list[Any]], Any]:
    """A function that builds a container like `model` from items. It keeps none of `model`'s items alive."""
    kind = type(model)
    if kind in (list, tuple, set):
        return kind
    if isinstance(model, tuple):
        return lambda items: tuple.__new__(kind, items)
    if kind is dict:
        return lambda items: _entries(keys or (), items)
    attributes = dict(getattr(model, "__dict__", {}))
    if isinstance(model, collections.defaultdict):
        attributes["default_factory"] = model.default_factory
    maxlen = getattr(model, "maxlen", None)

    def build(items: list[Any]) -> Any:
        made = kind.__new__(kind)  # type: ignore[call-overload]
        if isinstance(made, collections.deque):
            collections.deque.__init__(made, (), maxlen)
        for name, item in attributes.items():
            Attribute(made, name).set(item)
        Contents(made).set(items if keys is None else _entries(keys, items))
        return made

    return build


def _entries(keys: Sequence[Any], items: Sequence[Any]) -> dict[Any, Any]:
    """A dictionary without the unbound items, which only a branch that was not taken would have added."""
    return {key: item for key, item in zip(keys, items, strict=True) if item is not UNBOUND}
