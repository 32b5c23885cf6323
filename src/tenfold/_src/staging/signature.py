"""A call's arguments, split into the tensors that a graph takes and a key for everything else."""

from __future__ import annotations

import enum
import functools
import inspect
import operator
import types
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from tenfold._introspection import signature_of
from tenfold._src.core import shapes
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.dtypes import DType
from tenfold._src.core.shapes import Shape, TensorShape
from tenfold._src.core.specs import CompositeTensor, TensorSpec, TypeSpec
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.staging.values.structures import (
    Layout,
    is_composite,
    is_record,
    layout_of_spec,
    parts_of_composite,
    take_apart,
)

Arguments = tuple[tuple[object, ...], dict[str, object]]

MAX_NESTING = 100
_BY_VALUE = (str, bytes, bool, complex, type(None), DType, TensorShape, range, frozenset, enum.Enum, type(...))


class Parameters:
    """Puts the arguments of any call of a function in one order, with defaults filled in."""

    def __init__(self, function: Callable[..., object], bound: bool) -> None:
        self._function, self._is_bound = function, bound
        self._read()

    def _read(self) -> None:
        function, bound = self._function, self._is_bound
        self._declared = _declared_defaults(function)
        try:
            signature = signature_of(function, follow_wrapped=False)
            if _takes_anything(signature):
                signature = signature_of(function)
        except (TypeError, ValueError):
            signature = inspect.signature(lambda *args, **kwargs: None)
        listed = list(signature.parameters.values())
        if bound and listed and listed[0].kind is not listed[0].VAR_POSITIONAL:
            listed = listed[1:]
        self.signature = signature.replace(parameters=listed)
        positional = [each for each in listed if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
        self.names = [each.name for each in positional]
        self._defaults = tuple(each.default for each in positional)
        self.defaults = [each.default for each in listed]
        self._required = sum(default is inspect.Parameter.empty for default in self._defaults)
        self._has_keyword_defaults = any(each.kind is each.KEYWORD_ONLY for each in listed)
        # A decorator may take other arguments than the function whose signature it shows.
        self._is_wrapper = hasattr(function, "__wrapped__")

    def bind(self, args: tuple[object, ...], kwargs: dict[str, object]) -> Arguments:
        if self._declared and len(args) < len(self.defaults):
            declared = _declared_defaults(self._function)
            if len(declared) != len(self._declared) or not all(map(operator.is_, declared, self._declared)):
                self._read()
        if not kwargs and not self._has_keyword_defaults and self._required <= len(args) <= len(self._defaults):
            return args if self._is_wrapper else args + self._defaults[len(args) :], kwargs
        if self._is_wrapper:
            return args, kwargs
        bound = self.signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return bound.args, bound.kwargs

    def by_position(self, args: tuple[object, ...], kwargs: dict[str, object], count: int) -> Arguments:
        """The first `count` arguments as positional ones, for a wrapper that shows another function's signature."""
        missing = [name for name in self.names[len(args) : count] if name not in kwargs]
        if missing or len(self.names) < count:
            raise TypeError(f"`input_signature` lists {count} arguments, but only {len(args)} were given.")
        rest = dict(kwargs)
        return (*args, *(rest.pop(name) for name in self.names[len(args) : count])), rest

    def name_of(self, position: int) -> str:
        return self.names[position] if position < len(self.names) else f"args[{position - len(self.names)}]"


def _declared_defaults(function: object) -> list[object]:
    """The objects from which a function's defaults come. A program may replace any of them."""
    if type(function) is functools.partial:
        return [*function.keywords.values(), *_declared_defaults(function.func)]
    function = function.__func__ if isinstance(function, types.MethodType) else function
    if not isinstance(function, types.FunctionType):
        return []
    return [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]


def _takes_anything(signature: inspect.Signature) -> bool:
    kinds = [each.kind for each in signature.parameters.values()]
    return inspect.Parameter.VAR_POSITIONAL in kinds


def number_key(number: float) -> Hashable:
    """Equal only for numbers that behave alike, unlike 1 and 1.0, or 0.0 and -0.0."""
    return number if type(number) is int else number.hex()


class Flattened:
    """The arguments of one call."""

    __slots__ = ("_arrays", "key", "numbers", "objects", "tensors", "watched")

    def __init__(self, args: Sequence[object], kwargs: dict[str, object], instance: object = None) -> None:
        # Tensors or, for a concrete function, specs.
        self.tensors: list[Any] = []
        # The roots of guards and stores: the instance, then numbers, structures and other objects, and last `tensors`.
        self.objects: list[Any] = [instance]
        # The positions, among those, of Python numbers, and of objects that are keyed by identity.
        self.numbers: list[int] = []
        self.watched: list[int] = []
        self._arrays: dict[int, tuple[object, Tensor]] | None = None
        key: list[object] = []
        for value in args:
            if type(value) is EagerTensor:
                self.tensors.append(value)
                key.append(value.dtype)
            else:
                self._add(value, key, 0)
        if kwargs:
            key.append((str, tuple(kwargs), "keywords"))
            for name in sorted(kwargs):
                self._add(kwargs[name], key, 0)
        self.objects.append(self.tensors)
        self.key = tuple(key)

    def _add(self, value: Any, key: list[object], depth: int) -> None:
        # A spec may take long to work out, so that is done once.
        found = parts_of_composite(value) if isinstance(value, CompositeTensor) else None
        kind = classify(value) if found is None else Kind.STRUCTURE
        if kind is Kind.TENSOR:
            self.tensors.append(value if isinstance(value, Tensor | TensorSpec) else self._converted(value))
            key.append(self.tensors[-1].dtype)
        elif kind is Kind.VALUE:
            key.append((type(value), value))
        elif kind is Kind.STRUCTURE:
            if depth > MAX_NESTING:
                raise ValueError(f"An argument of a staged function is nested more than {MAX_NESTING} deep.")
            layout, items = found or parts_of(value)
            self.objects.append(value)
            key.append((layout.kind, tuple(layout.keys) if isinstance(layout.keys, list) else layout.keys))
            for item in items:
                self._add(item, key, depth + 1)
        elif kind is Kind.OBJECT and hasattr(type(value), "__tf_tracing_type__"):
            # Guards start from the object of each call, so sharing a trace cannot change a result.
            self.objects.append(value)
            key.append((type(value), value.__tf_tracing_type__(None)))
        else:
            (self.numbers if kind is Kind.NUMBER else self.watched).append(len(self.objects))
            self.objects.append(value)
            key.append(type(value) if kind is Kind.NUMBER else _identity(value))

    def _converted(self, array: object) -> Tensor:
        """An array that is passed twice becomes one tensor."""
        self._arrays = self._arrays or {}
        if id(array) not in self._arrays:
            self._arrays[id(array)] = array, convert_to_tensor(array)
        return self._arrays[id(array)][1]

    def shapes(self) -> tuple[Shape, ...]:
        return tuple([each.dims if isinstance(each, Tensor) else each.shape._dims for each in self.tensors])


class SpecWithObjects:
    """Stands for a composite argument some of whose parts are variables, which a trace knows by their identities."""

    def __init__(self, spec: TypeSpec, parts: Sequence[object]) -> None:
        self._type_spec, self.parts = spec, parts

    def __repr__(self) -> str:
        return repr(self._type_spec)


class Kind(enum.Enum):
    TENSOR = enum.auto()
    NUMBER = enum.auto()
    VALUE = enum.auto()
    STRUCTURE = enum.auto()
    OBJECT = enum.auto()


def classify(value: object) -> Kind:
    if isinstance(value, Tensor | TensorSpec):
        return Kind.TENSOR
    if type(value) in (int, float):
        return Kind.NUMBER
    if isinstance(value, np.ndarray | np.generic) and not isinstance(value, str | bytes):
        return Kind.TENSOR
    if isinstance(value, _BY_VALUE):
        return Kind.VALUE
    if type(value) in (list, dict) or isinstance(value, tuple | TypeSpec | SpecWithObjects):
        return Kind.STRUCTURE
    if isinstance(value, CompositeTensor):
        return Kind.STRUCTURE if is_composite(value) else Kind.OBJECT
    # Subclasses and records can be whole models, so they count as data only if they hold tensors or cannot change.
    if isinstance(value, list | dict) or (is_record(value) and not isinstance(value, type)):
        frozen = getattr(getattr(value, "__dataclass_params__", None), "frozen", False)
        return Kind.STRUCTURE if frozen or _holds_tensors(value, 0) else Kind.OBJECT
    has_array = hasattr(type(value), "__array__") and not hasattr(type(value), "__tf_tensor__")
    return Kind.TENSOR if has_array and not isinstance(value, type) else Kind.OBJECT


def _holds_tensors(value: object, depth: int) -> bool:
    if isinstance(value, Tensor | TypeSpec | CompositeTensor | np.ndarray):
        return True
    if depth > 4 or not (isinstance(value, list | tuple | dict) or is_record(value)) or isinstance(value, type):
        return False
    return any(_holds_tensors(item, depth + 1) for item in take_apart(value, through_journal=False)[1])


def identifying_parts(value: Any) -> list[object]:
    """A bound method is made anew each time that it is looked up, and is known by its object and function."""
    is_method = hasattr(type(value), "__func__") and hasattr(type(value), "__self__")
    return [value.__self__, value.__func__] if is_method else [value]


def _identity(value: object) -> Hashable:
    return tuple(map(id, identifying_parts(value)))


def parts_of(value: object) -> tuple[Layout, Sequence[object]]:
    """As `take_apart`, with a dictionary's keys in order, and with a spec taken apart as its value would be."""
    if isinstance(value, TypeSpec):
        if value._is_leaf:
            raise TypeError(f"A function cannot be traced for a {value}. Pass the variable, or the value that has it.")
        return layout_of_spec(value)
    if isinstance(value, SpecWithObjects):
        return layout_of_spec(value._type_spec)[0], value.parts
    layout, items = take_apart(value, through_journal=False)
    if isinstance(value, dict) and len(items) > 1:
        try:
            ordered = Layout(layout.kind, tuple(sorted(layout.keys)), layout.build)
        except TypeError:
            return layout, items
        build = layout.build
        ordered.build = lambda parts: build(list(layout.reorder(ordered, parts)))
        return ordered, ordered.reorder(layout, items)
    return layout, items


def rebuild(
    value: object,
    label: str,
    leaf: Callable[[Kind, object, str], object],
    built: Callable[[object, str], Callable[[object], object]] | None = None,
    keeps_objects: bool = False,
) -> object:
    """A copy of an argument with `leaf(kind, value, label)` for each leaf, taken in the order that `Flattened` does.

    `built(structure, label)` is called before a structure's items, and what it returns is given the copy, and
    returns what takes its place.
    Without it, the leaves need not be tensors, and a composite value is copied as its spec. With `keeps_objects`,
    one that holds variables is copied as a `SpecWithObjects`.
    """
    kind = classify(value)
    if kind is not Kind.STRUCTURE:
        return leaf(kind, value, label)
    done = built and built(value, label)
    layout, items = parts_of(value)
    names = layout.keys if isinstance(layout.keys, tuple) else range(len(items))
    form = "{}.{}" if is_record(value) else "{}[{!r}]"
    labels = [form.format(label, name) for name in names]
    leaves = [rebuild(item, own, leaf, built, keeps_objects) for own, item in zip(labels, items, strict=True)]
    if done is None:
        if not isinstance(value, CompositeTensor | TypeSpec | SpecWithObjects):
            return layout.build(leaves)
        spec = getattr(value, "_type_spec", value)
        has_objects = keeps_objects and not all(isinstance(each, TensorSpec) for each in leaves)
        return SpecWithObjects(spec, leaves) if has_objects else spec  # type: ignore[arg-type]
    return done(layout.build(leaves))


def covers(general: Sequence[Shape], particular: Sequence[Shape]) -> bool:
    return all(shapes.widen(a, b) == a for a, b in zip(general, particular, strict=True))
