"""An outline is a value with a spec in the place of each tensor. Arguments and results are saved as outlines."""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from tenfold._src.core import nest, shapes
from tenfold._src.core.context import context, made_in_trace
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.dtypes import handle_of
from tenfold._src.core.specs import CompositeTensor, TensorSpec, TypeSpec, spec_of_composite
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.export.native import first_release
from tenfold._src.export.native.first_release import Constructed
from tenfold._src.export.native.values import Opaque, fields_of
from tenfold._src.staging.calls_seen import AnyNumber, AnyVariable, any_variable
from tenfold._src.staging.journal.host_scalar import HostScalar
from tenfold._src.staging.values.number import HELD_AS, KINDS, StagedNumber, kind_of
from tenfold._src.staging.values.proxies import Choice
from tenfold._src.staging.values.structures import take_apart
from tenfold._src.state.variable import variable_behind
from tenfold._src.state.variable_spec import VariableSpec, with_variables_read

_KINDS = {kind.__name__: kind for kind in KINDS}


class Mismatch(Exception):
    """A value does not fit an outline. The message says how."""


def _is_structure(value: Any) -> bool:
    if value is None or type(value) in (TensorSpec, bool):
        return False
    return isinstance(value, tuple | list | dict | Choice | Constructed) or fields_of(value) is not None


def mapped(function: Callable[[Any], Any], value: Any, whole: Callable[[Any], Any] = lambda part: part) -> Any:
    """A copy of `value` with `function` of each leaf, in the order in which the value holds them.

    `whole` may replace any part before it is looked into.
    """
    value = whole(value)
    if not _is_structure(value):
        return function(value)
    layout, items = take_apart(value)
    copy = made_in_trace(layout.build([mapped(function, item, whole) for item in items]))
    is_decided = isinstance(copy, Choice) and isinstance(copy.tag, EagerTensor) and context.graph is None
    return copy.options[int(copy.tag)] if is_decided else copy


def outline_of(value: Any) -> tuple[Any, list[Tensor]]:
    """The outline of a traced result, and its tensors."""
    tensors: list[Tensor] = []

    def leaf(part: Any) -> Any:
        if spec_of_composite(part) is not None:
            part = with_variables_read(part)
            tensors.extend(nest.flatten(part, expand_composites=True))
            return part._type_spec
        if isinstance(part, Tensor | StagedNumber) or any_variable(part):
            tensors.append(convert_to_tensor(part))
            return TensorSpec.from_tensor(tensors[-1])
        return part

    return mapped(leaf, value), tensors


def _parts_of(spec: TypeSpec) -> list[Any]:
    """The outline of each tensor or variable in the values of `spec`."""
    parts = nest.flatten(spec, expand_composites=True)
    return [AnyVariable(each.dtype, each.shape._dims) if isinstance(each, VariableSpec) else each for each in parts]


def _specs_of_leaf(leaf: Any) -> list[TensorSpec]:
    if isinstance(leaf, TensorSpec):
        return [leaf]
    if isinstance(leaf, AnyVariable):
        return [TensorSpec(leaf.shape, handle_of(leaf.dtype))]
    if isinstance(leaf, AnyNumber):
        return [TensorSpec([], HELD_AS[_KINDS[leaf.kind]])]
    return [spec for part in _parts_of(leaf) for spec in _specs_of_leaf(part)] if isinstance(leaf, TypeSpec) else []


def specs_of(outline: Any) -> list[TensorSpec]:
    """One for each tensor that a value of this outline consists of."""
    specs: list[TensorSpec] = []
    mapped(lambda leaf: specs.extend(_specs_of_leaf(leaf)), outline)
    return specs


def filled(outline: Any, tensors: Iterator[Tensor]) -> Any:
    """The value that has this outline and these tensors."""

    def leaf(part: Any) -> Any:
        if isinstance(part, TensorSpec):
            return next(tensors)
        if isinstance(part, functools.partial):
            return part()
        if isinstance(part, TypeSpec):
            return nest.pack_sequence_as(part, list(map(leaf, _parts_of(part))), expand_composites=True)
        if isinstance(part, AnyVariable):
            return variable_behind(next(tensors))
        return StagedNumber(next(tensors)) if isinstance(part, AnyNumber) else part

    def built(part: Constructed) -> Any:
        return Constructed(part.name, filled(part.arguments, tensors)).build()

    def whole(part: Any) -> Any:
        return functools.partial(built, part) if isinstance(part, Constructed) else part

    return mapped(leaf, outline, whole)


def tensors_for(outline: Any, value: Any, label: str, converts: bool) -> list[Any]:
    """The tensors of `value` in the order of `outline`. With `converts`, Python values may stand for tensors."""
    if isinstance(outline, TypeSpec):
        return _conformed(outline, value, label, converts)
    if isinstance(outline, AnyVariable):
        given = any_variable(value)
        if given and given.dtype is outline.dtype and shapes.widen(outline.shape, given.shape) == outline.shape:
            return [value.handle]
    elif isinstance(outline, AnyNumber):
        if kind_of(value) is _KINDS[outline.kind]:
            return [StagedNumber.of(value, _KINDS[outline.kind]).tensor]
    elif first_release.stands_for(outline, value):
        return [
            tensor
            for name, item, given, is_converted in first_release.parts(outline, value, specs_of)
            for tensor in tensors_for(item, given, f"{label}.{name}", converts or is_converted)
        ]
    elif _is_structure(outline):
        wanted, found = _items(outline), _items(value, like=outline)
        if found is not None and wanted.keys() == found.keys():
            return [
                t for key, item in wanted.items() for t in tensors_for(item, found[key], f"{label}[{key!r}]", converts)
            ]
    elif is_same(outline, value.specialise() if isinstance(value, HostScalar) else value, converts):
        return []
    raise _mismatch(outline, value, label)


def _items(value: Any, like: Any = None) -> Any:
    """By key or by position. A record counts as a tuple, unless it has the same fields in another order."""
    if isinstance(like, Mapping) or (like is None and isinstance(value, Mapping)):
        return dict(value) if isinstance(value, Mapping) else None
    fields, wanted = fields_of(value), fields_of(like)
    if fields is not None:
        return dict(
            enumerate(
                [fields[name] for name in wanted] if wanted and wanted.keys() == fields.keys() else fields.values()
            )
        )
    return dict(enumerate(value)) if isinstance(value, tuple | list) else None


def is_same(saved: Any, value: Any, converts: bool) -> bool:
    if isinstance(saved, Opaque):
        return (isinstance(value, Opaque | enum.Enum) or callable(value)) and Opaque.of(value) == saved
    both_numbers = type(saved) in KINDS and type(value) in KINDS
    if type(saved) is not type(value) and not (converts and both_numbers):
        return False
    return bool(saved == value) if converts and both_numbers and saved == saved else repr(saved) == repr(value)


def _conformed(spec: TypeSpec, value: Any, label: str, converts: bool) -> list[Any]:
    given = value
    if isinstance(spec, TensorSpec) and not isinstance(value, Tensor | TypeSpec | CompositeTensor):
        if value is None or not (converts or hasattr(value, "dtype")):
            raise _mismatch(spec, value, label)
        try:
            given = convert_to_tensor(value, dtype_hint=spec.dtype if converts else None)
        except (TypeError, ValueError):
            raise _mismatch(spec, value, label) from None
    if converts and spec_of_composite(given) is not None and not spec.is_compatible_with(given):
        given = with_variables_read(given)
    if not (isinstance(given, Tensor) or spec_of_composite(given) is not None) or not spec.is_compatible_with(given):
        raise _mismatch(spec, given, label)
    if isinstance(given, Tensor):
        return [given]
    parts = zip(_parts_of(spec), nest.flatten(given, expand_composites=True), strict=True)
    return [part.handle if isinstance(outline, AnyVariable) else part for outline, part in parts]


def _mismatch(outline: Any, value: Any, label: str) -> Mismatch:
    value = TensorSpec.from_tensor(value) if isinstance(value, Tensor) else spec_of_composite(value) or value
    return Mismatch(f"`{label}` must be {shown(outline)}, but is {shown(value):.200}")


def shown(outline: Any) -> str:
    """An outline as a message or a listing gives it."""

    class Text(str):
        __repr__ = str.__str__

    def leaf(part: Any) -> Any:
        if isinstance(part, TensorSpec):
            return Text(f"{part.dtype.name}{shapes.show(part.shape._dims)}")
        if isinstance(part, AnyVariable):
            return Text(f"a variable of {part.dtype.name}{shapes.show(part.shape)}")
        return Text(f"any {part.kind}") if isinstance(part, AnyNumber) else part

    return repr(mapped(leaf, outline))
