"""Descriptions of values: `TensorSpec`, and the protocol by which other types split into tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tenfold._src.core import dtypes, shapes
from tenfold._src.core.conversion import convert_to_tensor, own_dtype
from tenfold._src.core.dtypes import DType, as_dtype
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.tensor import Tensor


class TypeSpec:
    """The static description of a value. Subclasses give `_serialize`, whose shapes may be partly unknown."""

    __slots__ = ()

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
        return list(zip(self._serialize(), other._serialize(), strict=True))

    def is_compatible_with(self, spec_or_value: object) -> bool:
        """Whether one value could fit both this spec and the other spec or value."""
        other = spec_or_value if isinstance(spec_or_value, TypeSpec) else type_spec_from_value(spec_or_value)
        fields = self._fields_with(other)
        return fields is not None and all(
            a.is_compatible_with(b) if isinstance(a, TensorShape | TypeSpec) else a == b for a, b in fields
        )

    def is_subtype_of(self, other: object) -> bool:
        """Whether every value that fits this spec fits `other`."""
        fields = self._fields_with(other)
        return fields is not None and all(
            a.is_subtype_of(b) if isinstance(a, TensorShape | TypeSpec) else a == b for a, b in fields
        )

    def most_specific_common_supertype(self, others: Sequence[Any]) -> TypeSpec | None:
        """The narrowest spec that covers this one and `others`, or `None` if there is none."""
        if any(type(other) is not type(self) for other in others):
            return None
        merged = []
        for mine, *theirs in zip(self._serialize(), *(other._serialize() for other in others), strict=True):
            if isinstance(mine, TensorShape | TypeSpec):
                mine = mine.most_specific_common_supertype(theirs)
                if mine is None:
                    return None
            elif any(field != mine for field in theirs):
                return None
            merged.append(mine)
        return self._deserialize(merged)

    def most_specific_compatible_type(self, other: TypeSpec) -> TypeSpec:
        """The narrowest spec that covers this one and `other`. It is a `ValueError` if there is none."""
        merged = self.most_specific_common_supertype([other])
        if merged is None:
            raise ValueError(f"No type is compatible with both {self} and {other}.")
        return merged

    def _with_tensor_ranks_only(self) -> TypeSpec:
        """The same, with every size unknown."""

        def relaxed(field: Any) -> Any:
            if isinstance(field, TensorShape):
                return TensorShape(None if field.rank is None else [None] * field.rank)
            if type(field) in (tuple, list):
                return type(field)(map(relaxed, field))
            return field._with_tensor_ranks_only() if isinstance(field, TypeSpec) else field

        return self._deserialize(relaxed(self._serialize()))

    def _without_tensor_names(self) -> TypeSpec:
        return TensorSpec(self.shape, self.dtype) if type(self) is TensorSpec else self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TypeSpec) and type(other) is type(self) and self._serialize() == other._serialize()

    def __hash__(self) -> int:
        return hash(self._serialize())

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
        """Keras 2 calls this before it feeds a composite to a graph. The parts of these are tensors already."""
        return self

    def _plain_parts(self) -> tuple[Any, Sequence[Tensor]] | None:
        """For a value that is only a list of tensors: the type of its spec, and those. Calls then skip the spec."""
        return None


class Stackable(CompositeTensor):
    """A composite tensor of which a batch holds the stack of each part."""

    __slots__ = ()


class StackableSpec(TypeSpec):
    """The spec of a `Stackable`. It has `_batch` and `_unbatch`."""

    __slots__ = ()


class TensorSpec(TypeSpec):
    """The shape and dtype of a tensor, and optionally a name for it."""

    __slots__ = ("_dtype", "_name", "_shape")

    def __init__(self, shape: object, dtype: object = dtypes.float32, name: str | None = None) -> None:
        self._shape = TensorShape(shape)
        self._dtype = as_dtype(dtype)
        self._name = name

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
    def shape(self) -> TensorShape:
        return self._shape

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def name(self) -> str | None:
        return self._name

    @property
    def value_type(self) -> type:
        return Tensor

    def _serialize(self) -> tuple[Any, ...]:
        return self._shape, self._dtype, self._name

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

    def is_compatible_with(self, spec_or_tensor: Any) -> bool:
        dtype = getattr(spec_or_tensor, "dtype", None)
        if dtype is None or isinstance(spec_or_tensor, CompositeTensor) or self._dtype != dtype:
            return False
        return shapes.compatible(self._shape._dims, shapes.as_shape(spec_or_tensor.shape))

    def is_subtype_of(self, other: object) -> bool:
        return (
            isinstance(other, TensorSpec)
            and self._dtype is other._dtype
            and self._shape.is_subtype_of(other._shape)
            and (not self._name or not other._name or self._name == other._name)
        )

    def __repr__(self) -> str:
        return f"{type(self).__name__}(shape={self._shape}, dtype={self._dtype!r}, name={self._name!r})"


def type_spec_from_value(value: Any) -> TypeSpec:
    """The spec that describes `value`: a tensor, a composite tensor, or anything that converts to a tensor."""
    if isinstance(value, CompositeTensor):
        return value._type_spec
    if own_dtype(value) is not None:
        return TensorSpec(value.shape, value.dtype)
    try:
        return TensorSpec.from_tensor(convert_to_tensor(value))
    except (TypeError, ValueError) as error:
        raise TypeError(f"No TypeSpec describes a value of type {type(value).__name__}: {error}") from None
