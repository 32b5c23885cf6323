"""Composite tensors that users declare by annotating fields."""

from __future__ import annotations

import functools
import inspect
import typing
from collections.abc import Callable, Sequence
from inspect import Parameter
from typing import Any, ClassVar

from tenfold._src.core import nest, shapes
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.specs import (
    CompositeTensor,
    StackableSpec,
    TypeSpec,
    type_spec_from_value,
)
from tenfold._src.core.tensor import Tensor
from tenfold._src.lib.extension_types.fields import check_annotation, converted
from tenfold._src.ops.array import shaping
from tenfold._src.ops.math import logic, reduction
from tenfold._src.staging.hooks.calls import traced

# An instance has this attribute while its constructor runs, which is the only time that its fields can be set.
_OPEN = "_is_being_built"


class _Record:
    """What a value and its spec have in common: the same fields, which never change."""

    # The parameter of the default constructor for each field.
    _parameters: ClassVar[dict[str, Parameter]] = {}
    _value_class: ClassVar[Any]

    def __validate__(self) -> None:
        """Define this to check the fields of each new instance."""

    def _field_values(self) -> tuple[Any, ...]:
        return tuple([vars(self)[name] for name in self._parameters])

    @classmethod
    def _of(cls, values: Sequence[Any]) -> Any:
        """An instance with these fields, unchecked."""
        made = object.__new__(cls)
        vars(made).update(zip(cls._parameters, values, strict=True))
        return made

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_") and not (name in self._parameters and _OPEN in vars(self)):
            raise AttributeError(f"Cannot set `{name}`: only the constructor of {type(self).__name__} sets its fields.")
        vars(self)[name] = value

    def __delattr__(self, name: str) -> None:
        if not name.startswith("_"):
            raise AttributeError(f"Cannot delete `{name}`: a {type(self).__name__} never changes.")
        object.__delattr__(self, name)

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={vars(self).get(name)!r}" for name in self._parameters)
        return f"{type(self).__qualname__}({fields})"


@functools.cache
def _annotations(cls: type) -> dict[str, Any]:
    """They are resolved at first use, when the names in them exist."""
    own_names = {base.__name__: base for base in reversed(cls.__mro__)}
    return typing.get_type_hints(cls, localns=own_names)


def _install_constructor(cls: type[_Record]) -> None:
    """Have the class's own `__init__`, or one that takes each field, convert and validate the fields."""
    signature = inspect.Signature([Parameter("self", Parameter.POSITIONAL_ONLY), *cls._parameters.values()])

    def set_fields(*args: Any, **kwargs: Any) -> None:
        call = signature.bind(*args, **kwargs)
        call.apply_defaults()
        vars(call.arguments.pop("self")).update(call.arguments)

    set_fields.__signature__ = signature  # type: ignore[attr-defined]
    body: Callable[..., None] = vars(cls).get("__init__", set_fields)

    @functools.wraps(body)
    def construct(self: _Record, /, *args: Any, **kwargs: Any) -> None:
        if _OPEN in vars(self):  # called by a subclass's constructor, which finishes the work
            return traced(body)(self, *args, **kwargs)
        vars(self)[_OPEN] = True
        traced(body)(self, *args, **kwargs)
        del vars(self)[_OPEN]
        kinds = _annotations(self._value_class)
        for name, parameter in self._parameters.items():
            value, label = vars(self).get(name, parameter.default), f"`{type(self).__qualname__}.{name}`"
            if value is parameter.empty:
                raise ValueError(f"The constructor did not set {label}.")
            vars(self)[name] = converted(value, kinds[name], label, isinstance(self, TypeSpec))
        traced(self.__validate__)()

    cls.__init__ = construct  # type: ignore[assignment]


class ExtensionTypeSpec(_Record, TypeSpec):
    """The base of `T.Spec` for each extension type `T`. It has the same fields, with specs in place of tensors."""

    @property
    def value_type(self) -> type:
        return self._value_class

    def _serialize(self) -> tuple[Any, ...]:
        fields = self._field_values()
        return nest.map_structure(lambda leaf: None, fields), *nest.flatten(fields)

    @classmethod
    def _deserialize(cls, serialization: Sequence[Any]) -> Any:
        return cls._of(nest.pack_sequence_as(serialization[0], serialization[1:]))

    def _static_fields(self) -> list[Any]:
        return [(type(x), *x._static_fields()) if isinstance(x, TypeSpec) else x for x in self._serialize()]

    def _fields_with(self, other: Any) -> list[tuple[Any, Any]] | None:
        is_alike = type(other) is type(self) and other._serialize()[0] == self._serialize()[0]
        return super()._fields_with(other) if is_alike else None

    def most_specific_common_supertype(self, others: Sequence[Any]) -> TypeSpec | None:
        is_alike = all(self._fields_with(other) is not None for other in others)
        return super().most_specific_common_supertype(others) if is_alike else None

    @property
    def _component_specs(self) -> Any:
        return tuple(leaf for leaf in nest.flatten(self._field_values()) if isinstance(leaf, TypeSpec))

    def _to_components(self, value: Any) -> Any:
        pairs = zip(nest.flatten(self._field_values()), nest.flatten(value._field_values()), strict=True)
        return tuple(part for leaf, part in pairs if isinstance(leaf, TypeSpec))

    def _from_components(self, components: Any) -> Any:
        parts = iter(components)
        fields = nest.map_structure(lambda x: next(parts) if isinstance(x, TypeSpec) else x, self._field_values())
        return self._value_class._of(fields)


class _BatchableSpec(ExtensionTypeSpec, StackableSpec):
    def _map(self, on_spec: Callable[[Any], Any], on_shape: Callable[[TensorShape], TensorShape]) -> Any:
        def change(leaf: Any) -> Any:
            if isinstance(leaf, StackableSpec):
                return on_spec(leaf)
            if isinstance(leaf, TypeSpec):
                raise NotImplementedError(f"A field that holds a {leaf.value_type.__name__} cannot be batched.")
            return on_shape(leaf) if isinstance(leaf, TensorShape) else leaf

        return self._of(nest.map_structure(change, self._field_values()))

    def _batch(self, batch_size: int | None) -> Any:
        return self._map(lambda spec: spec._batch(batch_size), TensorShape([batch_size]).concatenate)

    def _unbatch(self) -> Any:
        return self._map(lambda spec: spec._unbatch(), lambda shape: shape.with_rank_at_least(1)[1:])


class ExtensionType(_Record, CompositeTensor):
    """The base of immutable records of tensors, which staged functions, control flow and datasets can carry.

    Annotate each field, as in a dataclass. The class gets a constructor that converts the fields, `==`, `repr` and
    `Spec`. A nested class named `Spec` adds to that spec.
    """

    Spec: ClassVar[Any] = ExtensionTypeSpec

    def __init_subclass__(cls, is_base: bool = False) -> None:
        if is_base:
            return
        cls._value_class, cls._parameters = cls, dict(cls._parameters)
        for name, kind in inspect.get_annotations(cls).items():
            if name in ("self", "Spec") or name.startswith("_"):
                raise ValueError(f"A field of an extension type cannot be named `{name}`.")
            check_annotation(kind, f"`{cls.__name__}.{name}`")
            default = vars(cls).get(name, Parameter.empty)
            cls._parameters[name] = Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=default, annotation=kind)
        # From the first field that has no default and follows one that has, fields must be named.
        after_default = by_name = False
        for name, parameter in cls._parameters.items():
            by_name |= after_default and parameter.default is Parameter.empty
            after_default |= parameter.default is not Parameter.empty
            cls._parameters[name] = parameter.replace(kind=Parameter.KEYWORD_ONLY) if by_name else parameter
        _install_constructor(cls)
        cls.Spec = _spec_class(cls)

    @property
    def _type_spec(self) -> Any:
        def describe(leaf: Any) -> Any:
            return type_spec_from_value(leaf) if isinstance(leaf, Tensor | CompositeTensor) else leaf

        return self.Spec._of(nest.map_structure(describe, self._field_values()))

    def __eq__(self, other: Any) -> Any:
        if type(other) is not type(self) or self._type_spec._static_fields() != other._type_spec._static_fields():
            return False
        pairs = list(zip(*(nest.flatten(each, expand_composites=True) for each in (self, other)), strict=True))
        if not all(shapes.compatible(a.dims, b.dims) for a, b in pairs):
            return False
        return reduction.reduce_all([_same(a, b) for a, b in pairs]) if pairs else True

    def __ne__(self, other: Any) -> Any:
        same = self == other
        return logic.logical_not(same) if isinstance(same, Tensor) else not same


def _same(a: Tensor, b: Tensor) -> Tensor:
    """Sizes that are unknown may differ, so only as many elements are compared as both have."""
    flat_a, flat_b = shaping.reshape(a, [-1]), shaping.reshape(b, [-1])
    same_elements = reduction.reduce_all(flat_a[: shaping.size(b)] == flat_b[: shaping.size(a)])
    return reduction.reduce_all(shaping.shape(a) == shaping.shape(b)) & same_elements


def _spec_class(cls: type[ExtensionType]) -> type:
    own = vars(cls).get("Spec")
    inherited = next(vars(base)["Spec"] for base in cls.__mro__[1:] if "Spec" in vars(base))
    members = {
        "__module__": cls.__module__,
        "__qualname__": f"{cls.__qualname__}.Spec",
        "__doc__": f"The spec of a `{cls.__name__}`.",
        "_value_class": cls,
        "_parameters": cls._parameters,
    }
    if own is not None and "__init__" in vars(own):
        members["__init__"] = own.__init__
    spec = type("Spec", (inherited,) if own is None else (own, inherited), members)
    _install_constructor(spec)
    return spec


class BatchableExtensionType(ExtensionType, is_base=True):
    """An extension type that datasets and `tf.map_fn` can batch and slice, along the first axis of each tensor.

    A field that is a `tf.TensorShape` gains and loses that axis too.
    """

    Spec = _BatchableSpec


def as_dict(value: ExtensionType) -> dict[str, Any]:
    """The fields of an extension type, by name."""
    return dict(zip(value._parameters, value._field_values(), strict=True))
