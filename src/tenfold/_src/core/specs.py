"""Descriptions of values: `TensorSpec`, and the protocol by which other types split into tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from tenfold._src.core import dtypes, shapes
from tenfold._src.core.conversion import convert_to_tensor, own_dtype
from tenfold._src.core.dtypes import DType, as_dtype
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.spec_fields import NoSupertype, Relaxable, are_related, common_supertype, field_key, map_fields
from tenfold._src.core.tensor import Tensor


class TypeSpec(Relaxable):
    """The static description of a value. Subclasses give `_serialize`, whose shapes may be partly unknown."""

    __slots__ = ()
    # Whether it describes one tensor or variable, which `nest` never expands.
    _is_leaf: ClassVar[bool] = False
    # Whether the tensors of a value always tell all that the shapes in its spec do.
    _parts_carry_shapes: ClassVar[bool] = False

    @property
    def value_type(self) -> type:
        raise NotImplementedError

    def _serialize(self) -> tuple[Any, ...]:
        """The arguments from which the constructor rebuilds this spec."""
        raise NotImplementedError

    @classmethod
    def _deserialize(cls, serialization: Sequence[Any]) -> TypeSpec:
        return cls(*serialization)

    @property
    def _component_specs(self) -> Any:
        """A nest of specs that matches what `_to_components` gives."""
        raise NotImplementedError

    def _to_components(self, value: Any) -> Any:
        raise NotImplementedError

    def _from_components(self, components: Any) -> Any:
        raise NotImplementedError

    def _static_fields(self) -> list[Any]:
        """What two values must share for one graph to carry both. Shapes are left out, since the parts carry them."""
        return [field for field in self._serialize() if not isinstance(field, TensorShape)]

    def _fields_with(self, other: object) -> list[tuple[Any, Any]] | None:
        if type(other) is not type(self):
            return None
        mine, theirs = self._serialize(), other._serialize()
        return list(zip(mine, theirs, strict=True)) if len(mine) == len(theirs) else None

    def is_compatible_with(self, spec_or_value: object) -> bool:
        """Whether one value could fit both this spec and the other spec or value."""
        other = spec_or_value if isinstance(spec_or_value, TypeSpec) else type_spec_from_value(spec_or_value)
        fields = self._fields_with(other)
        return fields is not None and all(self.__is_compatible(a, b) for a, b in fields)

    def is_subtype_of(self, other: object) -> bool:
        """Whether every value that fits this spec fits `other`."""
        fields = self._fields_with(other)
        return fields is not None and all(are_related(a, b, "is_subtype_of") for a, b in fields)

    def most_specific_common_supertype(self, others: Sequence[Any]) -> TypeSpec | None:
        """The narrowest spec that covers this one and `others`, or `None` if there is none."""
        if any(type(other) is not type(self) for other in others):
            return None
        try:
            return self._deserialize(common_supertype([each._serialize() for each in (self, *others)]))
        except NoSupertype:
            return None

    def most_specific_compatible_type(self, other: TypeSpec) -> TypeSpec:
        """The narrowest spec that covers this one and `other`. It is a `ValueError` if there is none."""
        merged = self.most_specific_common_supertype([other])
        if merged is None:
            raise ValueError(f"No type is compatible with both {self} and {other}.")
        return merged

    def _with_tensor_ranks_only(self) -> TypeSpec:
        """The same, with every size unknown."""

        def relaxed(field: Any) -> Any:
            if isinstance(field, TypeSpec):
                return field._with_tensor_ranks_only()
            return TensorShape(None if field.rank is None else [None] * field.rank)

        return self._deserialize(map_fields(relaxed, self._serialize()))

    def _without_tensor_names(self) -> TypeSpec:
        def unnamed(field: Any) -> Any:
            return field._without_tensor_names() if isinstance(field, TypeSpec) else field

        return self._deserialize(map_fields(unnamed, self._serialize()))

    # Subclasses that compare other fields than they serialise call these two, by their mangled names.
    __make_cmp_key = staticmethod(field_key)

    @staticmethod
    def __is_compatible(a: Any, b: Any) -> bool:
        return are_related(a, b, "is_compatible_with")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and field_key(self._serialize()) == field_key(other._serialize())

    def __hash__(self) -> int:
        return hash(field_key(self._serialize()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}{self._serialize()!r}"

    def __reduce__(self) -> tuple[Any, ...]:
        return self._deserialize, (self._serialize(),)


class CompositeTensor:
    """A value made of tensors, which `nest` can expand and control flow can carry."""

    __slots__ = ()

    @property
    def _type_spec(self) -> TypeSpec:
        raise NotImplementedError

    def _convert_variables_to_tensors(self) -> Any:
        """A copy that holds the values of its variables. A class whose parts can be variables defines it."""
        return self

    def _plain_parts(self) -> tuple[Any, Sequence[Tensor]] | None:
        """For a value that is only a list of tensors: the type of its spec, and those. Calls then skip the spec."""
        return None


def spec_of_composite(value: object) -> TypeSpec | None:
    """The spec of a composite tensor, or `None` for anything else.

    A class may have instances that no spec describes, and says so by an error or by `None`. Those are plain objects.
    """
    if not isinstance(value, CompositeTensor):
        return None
    try:
        return value._type_spec
    except (NotImplementedError, ValueError, TypeError, AttributeError):
        return None


class StackableSpec(TypeSpec):
    """The spec of values of which a batch holds the stack of each part."""

    __slots__ = ()

    def _batch(self, batch_size: int | None) -> TypeSpec:
        raise NotImplementedError(f"{type(self).__name__} must define `_batch`.")

    def _unbatch(self) -> TypeSpec:
        raise NotImplementedError(f"{type(self).__name__} must define `_unbatch`.")


class DenseSpec(TypeSpec):
    """The spec of a value that has one shape and one dtype, and optionally a name."""

    __slots__ = ("_dtype", "_name", "_shape")

    def __init__(self, shape: object, dtype: object = dtypes.float32, name: str | None = None) -> None:
        self._shape = TensorShape(shape)
        self._dtype = as_dtype(dtype)
        self._name = name

    @property
    def shape(self) -> TensorShape:
        return self._shape

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def name(self) -> str | None:
        return self._name

    def _serialize(self) -> tuple[Any, ...]:
        return self._shape, self._dtype, self._name

    def is_compatible_with(self, spec_or_tensor: Any) -> bool:
        dtype = getattr(spec_or_tensor, "dtype", None)
        if dtype is None or isinstance(spec_or_tensor, CompositeTensor) or self._dtype != dtype:
            return False
        if isinstance(spec_or_tensor, DenseSpec) and spec_or_tensor.value_type is not self.value_type:
            return False
        return shapes.compatible(self._shape._dims, shapes.as_shape(spec_or_tensor.shape))

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._serialize() == other._serialize()

    def __hash__(self) -> int:
        return hash(self._serialize())

    def __repr__(self) -> str:
        return f"{type(self).__name__}(shape={self._shape}, dtype={self._dtype!r}, name={self._name!r})"


class TensorSpec(DenseSpec, StackableSpec):
    """The shape and dtype of a tensor, and optionally a name for it."""

    __slots__ = ()
    _is_leaf = True

    @classmethod
    def from_tensor(cls, tensor: Tensor, name: str | None = None) -> TensorSpec:
        """The spec with the shape and dtype of `tensor`."""
        if not isinstance(tensor, Tensor):
            raise ValueError(f"`tensor` must be a tf.Tensor, but got a {type(tensor).__name__}.")
        return cls(tensor.shape, tensor.dtype, name)

    @classmethod
    def from_spec(cls, spec: Any, name: str | None = None) -> TensorSpec:
        """A spec with the shape and dtype of `spec`, and its name unless one is given."""
        return cls(spec.shape, spec.dtype, name or spec.name)

    @property
    def value_type(self) -> type:
        return Tensor

    @property
    def _component_specs(self) -> TensorSpec:
        return self

    def _to_components(self, value: Any) -> Tensor:
        return convert_to_tensor(value, self._dtype)

    def _from_components(self, components: Any) -> Any:
        return components

    def _batch(self, batch_size: int | None) -> TensorSpec:
        return TensorSpec(TensorShape([batch_size]) + self._shape, self._dtype)

    def _unbatch(self) -> TensorSpec:
        return TensorSpec(self._shape.with_rank_at_least(1)[1:], self._dtype)

    def _without_tensor_names(self) -> TypeSpec:
        return TensorSpec(self._shape, self._dtype) if type(self) is TensorSpec else self

    def is_subtype_of(self, other: object) -> bool:
        return (
            isinstance(other, TensorSpec)
            and self._dtype is other._dtype
            and self._shape.is_subtype_of(other._shape)
            and (not self._name or not other._name or self._name == other._name)
        )


def type_spec_from_value(value: Any) -> TypeSpec:
    """The spec that describes `value`: a tensor, a composite tensor, or anything that converts to a tensor."""
    if isinstance(value, CompositeTensor):
        if (spec := value._type_spec) is None:
            raise TypeError(f"No TypeSpec describes a value of type {type(value).__name__}.")
        return spec
    if own_dtype(value) is not None:
        return TensorSpec(value.shape, value.dtype)
    try:
        return TensorSpec.from_tensor(convert_to_tensor(value))
    except (TypeError, ValueError) as error:
        raise TypeError(f"No TypeSpec describes a value of type {type(value).__name__}: {error}") from None
