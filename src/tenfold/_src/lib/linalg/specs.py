"""Linear operators as composite tensors: one is taken apart into its constructor's arguments, and made again by it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

import tenfold as tf
from tenfold._src.core import nest, spec_registry
from tenfold._src.core.context import call_followed
from tenfold._src.core.specs import CompositeTensor, StackableSpec, TypeSpec, spec_of_composite
from tenfold._src.lib.linalg.arguments import HINTS
from tenfold._src.state.variable_spec import spec_of_part

C = TypeVar("C", bound=type)


class OperatorSpec(StackableSpec):
    """The specs of the arguments that hold tensors, the other arguments, and the names of those that give sizes."""

    def __init__(
        self, param_specs: dict[str, Any], non_tensor_params: dict[str, Any], prefer_static_fields: tuple[str, ...]
    ) -> None:
        self._param_specs, self._non_tensor_params = param_specs, non_tensor_params
        self._prefer_static_fields = prefer_static_fields

    @classmethod
    def from_operator(cls, operator: Any) -> OperatorSpec | None:
        """`None` if `operator` holds an operator that has no spec."""
        specs, static = {}, {}
        prefers_static = tuple(operator._composite_tensor_prefer_static_fields)
        for name in (*operator._composite_tensor_fields, *HINTS):
            value = _field(operator, name)
            if name in prefers_static and tf.is_tensor(value) and (known := tf.get_static_value(value)) is not None:
                value = known
            leaves = nest.flatten(value)
            if not any(map(_is_part, leaves)):
                static[name] = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
                continue
            if not all(map(_is_part, leaves)):
                raise NotImplementedError(f"`{name}` of a {type(operator).__name__} mixes tensors with other values.")
            found = [spec_of_composite(x) if isinstance(x, CompositeTensor) else spec_of_part(x) for x in leaves]
            if any(spec is None for spec in found):
                return None
            specs[name] = nest.pack_sequence_as(value, found)
        return cls(specs, static, prefers_static)

    def _serialize(self) -> tuple[Any, ...]:
        return self._param_specs, self._non_tensor_params, self._prefer_static_fields

    @property
    def _component_specs(self) -> dict[str, Any]:
        return self._param_specs

    def _to_components(self, value: Any) -> dict[str, Any]:
        return {name: _field(value, name) for name in self._param_specs}

    def _from_components(self, components: dict[str, Any]) -> Any:
        return call_followed(self.value_type, **self._non_tensor_params, **components)

    def _with_parts(self, change: Callable[[Any], TypeSpec]) -> OperatorSpec:
        specs = nest.map_structure(change, self._param_specs)
        return type(self)(specs, self._non_tensor_params, self._prefer_static_fields)

    def _batch(self, batch_size: int | None) -> OperatorSpec:
        return self._with_parts(lambda spec: spec._batch(batch_size))

    def _unbatch(self) -> OperatorSpec:
        return self._with_parts(lambda spec: spec._unbatch())

    def _with_tensor_ranks_only(self) -> OperatorSpec:
        return self._with_parts(lambda spec: spec._with_tensor_ranks_only())

    def __reduce__(self) -> tuple[Any, ...]:
        return _spec_for, (self.value_type, *self._serialize())


def _spec_for(kind: Any, *fields: Any) -> OperatorSpec:
    return kind._spec_class(*fields)


def _is_part(value: Any) -> bool:
    return isinstance(value, CompositeTensor) or tf.is_tensor(value)


def _field(operator: Any, name: str) -> Any:
    """A shape that only a run can tell is held as a tensor, under the private name."""
    for attribute in (name, f"_{name}"):
        value = getattr(operator, attribute, NotImplemented)
        if value is not NotImplemented and (not isinstance(value, tf.TensorShape) or value.is_fully_defined()):
            return value
    if name not in operator.parameters:
        raise ValueError(f"A {type(operator).__name__} must keep `{name}` as an attribute or in its `parameters`.")
    return operator.parameters[name]


def make_composite_tensor(cls: C, module_name: str = "tf.linalg") -> C:
    """A decorator that gives a class of operators its spec. The class lists its `_composite_tensor_fields`."""
    name = f"{cls.__name__}Spec"
    spec_class = type(name, (OperatorSpec,), {"value_type": cls, "__module__": cls.__module__})
    cls._spec_class = spec_registry.register(f"{module_name}.{name}")(spec_class)  # type: ignore[attr-defined]
    return cls
