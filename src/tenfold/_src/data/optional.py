"""A value that may be absent."""

from __future__ import annotations

from typing import Any

import numpy as np

from tenfold._src.core import dtypes
from tenfold._src.core.context import context
from tenfold._src.core.dispatch import apply, apply_many
from tenfold._src.core.specs import CompositeTensor, TensorSpec, TypeSpec
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.data import host_ops
from tenfold._src.data.structure import Structure, normalise


class VariantSpec(TypeSpec):
    """The spec of a value that is one variant tensor and the structure of its elements."""

    def __init__(self, element_spec: Any) -> None:
        self._structure = Structure.given(element_spec)

    @property
    def element_spec(self) -> Any:
        return self._structure.spec

    def _serialize(self) -> tuple[Any, ...]:
        return (self._structure,)

    @property
    def _component_specs(self) -> TensorSpec:
        return TensorSpec((), dtypes.variant)

    def _to_components(self, value: Any) -> Tensor:
        return value._variant_tensor

    def _from_components(self, components: Any) -> Any:
        return self.value_type(components, self._structure)

    @staticmethod
    def from_value(value: Any) -> Any:
        """The spec of `value`."""
        return value._type_spec


class Optional(CompositeTensor):
    """Either a value or nothing, which a graph may find out only when it runs."""

    def __init__(self, variant_tensor: Tensor, element_spec: Any) -> None:
        self._variant_tensor = variant_tensor
        self._structure = Structure.given(element_spec)

    @staticmethod
    def from_value(value: Any) -> Optional:
        """An optional that holds `value`, a nest of tensors."""
        value = normalise(value)
        structure = Structure.of(value)
        return Optional(apply(host_ops.MakeOptional, *structure.tensors(value), present=True), structure)

    @staticmethod
    def empty(element_spec: Any) -> Optional:
        """An optional that holds nothing, in place of a value of `element_spec`."""
        return Optional(apply(host_ops.MakeOptional, present=False), element_spec)

    def has_value(self, name: str | None = None) -> Tensor:
        """A scalar bool: whether there is a value."""
        if context.graph is None:
            return EagerTensor(np.array(isinstance(self._variant_tensor.array.item(), tuple)), dtypes.bool)
        return apply(host_ops.OptionalHasValue, self._variant_tensor)

    def get_value(self, name: str | None = None) -> Any:
        """The value. It is an `InvalidArgumentError` if there is none."""
        if context.graph is None and isinstance(element := self._variant_tensor.array.item(), tuple):
            return self._structure.value(element)
        return self._unwrap("invalid")

    def _unwrap(self, otherwise: str) -> Any:
        attrs = host_ops.unwrapping(self._structure, otherwise)
        return self._structure.pack(apply_many(host_ops.OptionalValue, self._variant_tensor, **attrs))

    @property
    def element_spec(self) -> Any:
        """The specs of the value."""
        return self._structure.spec

    @property
    def _element_spec(self) -> Any:
        return self._structure.spec

    @_element_spec.setter
    def _element_spec(self, spec: Any) -> None:
        """An empty optional may be told its type once that is known."""
        self._structure = Structure(spec)

    @property
    def _type_spec(self) -> OptionalSpec:
        return OptionalSpec(self._structure)


class OptionalSpec(VariantSpec):
    """The spec of a `tf.experimental.Optional`."""

    value_type = Optional
