"""Variables as the parts of composite tensors."""

from __future__ import annotations

from typing import Any

from tenfold._src.core import dtypes, nest
from tenfold._src.core.specs import CompositeTensor, DenseSpec, TypeSpec, spec_of_composite, type_spec_from_value
from tenfold._src.state.variable import Variable


class VariableSpec(DenseSpec):
    """The shape and dtype of a variable, and whether it is trainable."""

    __slots__ = ("alias_id", "trainable")
    _is_leaf = True
    value_type = Variable

    def __init__(self, shape: Any, dtype: Any = dtypes.float32, trainable: bool = True, alias_id: Any = None) -> None:
        super().__init__(shape, dtype)
        self.trainable, self.alias_id = trainable, alias_id

    @classmethod
    def from_value(cls, value: Variable) -> VariableSpec:
        """The spec of the variable `value`."""
        return cls(value.shape, value.dtype, value.trainable)

    def _serialize(self) -> tuple[Any, ...]:
        return self._shape, self._dtype, self.trainable, self.alias_id

    def is_compatible_with(self, spec_or_value: Any) -> bool:
        is_alike = isinstance(spec_or_value, Variable | VariableSpec) and spec_or_value.trainable == self.trainable
        return is_alike and super().is_compatible_with(spec_or_value)

    def __repr__(self) -> str:
        fields = f"shape={self._shape}, dtype={self._dtype!r}, trainable={self.trainable}, alias_id={self.alias_id}"
        return f"VariableSpec({fields})"


def spec_of_part(part: Any) -> TypeSpec:
    """As `type_spec_from_value`, but a variable is described as one."""
    return VariableSpec.from_value(part) if isinstance(part, Variable) else type_spec_from_value(part)


def convert_variables_to_tensors(values: Any) -> Any:
    """`values`, with its present value in place of each variable, in composite tensors too."""

    def read(value: Any) -> Any:
        if isinstance(value, Variable):
            return value.read_value()
        return value._convert_variables_to_tensors() if isinstance(value, CompositeTensor) else value

    return nest.map_structure(read, values)


def with_variables_read(value: Any) -> Any:
    """`value` or, if it is a composite tensor with variables among its parts, a copy that has their values."""
    if not _has_variables(value):
        return value
    if not _has_variables(value := value._convert_variables_to_tensors()):
        return value
    parts = convert_variables_to_tensors(nest.flatten(value, expand_composites=True))
    return nest.pack_sequence_as(value, parts, expand_composites=True)


def _has_variables(value: Any) -> bool:
    parts = nest.flatten(spec_of_composite(value), expand_composites=True)
    return any(isinstance(part, VariableSpec) for part in parts)
