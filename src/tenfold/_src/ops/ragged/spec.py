"""`RaggedTensorSpec`: how a ragged tensor is described, and split into dense ones."""

from __future__ import annotations

from typing import Any

from tenfold._src.core import dtypes
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.dtypes import DType
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.specs import TensorSpec, TypeSpec
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.ragged import layout, ragged_tensor
from tenfold._src.ops.ragged.partition import RowPartition


class RaggedTensorSpec(TypeSpec):
    """The shape, dtype and ragged rank of a ragged tensor. With a ragged rank of 0 it describes a dense row of one."""

    _parts_carry_shapes = True
    __slots__ = ("_dtype", "_ragged_rank", "_row_splits_dtype", "_shape")

    def __init__(
        self,
        shape: Any = None,
        dtype: Any = dtypes.float32,
        ragged_rank: int | None = None,
        row_splits_dtype: Any = dtypes.int64,
        flat_values_spec: Any = None,
    ) -> None:
        if flat_values_spec is not None:
            raise NotImplementedError("The values of a RaggedTensor are always dense, so leave out `flat_values_spec`.")
        self._shape = TensorShape(shape)
        self._dtype, self._row_splits_dtype = dtypes.as_dtype(dtype), dtypes.as_dtype(row_splits_dtype)
        rank = self._shape.rank
        if ragged_rank is None:
            if rank is None:
                raise ValueError("A RaggedTensorSpec needs `ragged_rank`, or a shape whose rank is known.")
            ragged_rank = rank - 1
        if not isinstance(ragged_rank, int):
            raise TypeError(f"`ragged_rank` must be an integer, but is {ragged_rank!r}.")
        if rank is not None and ragged_rank >= rank:
            raise ValueError(f"`ragged_rank` must be less than the rank, {rank}, but is {ragged_rank}.")
        self._ragged_rank = ragged_rank

    @classmethod
    def from_value(cls, value: Any) -> RaggedTensorSpec:
        """The spec that describes `value`."""
        return cls(value.shape, value.dtype, len(layout.partitions(value)), layout.index_dtype(value))

    @property
    def shape(self) -> TensorShape:
        return self._shape

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def ragged_rank(self) -> int:
        return self._ragged_rank

    @property
    def row_splits_dtype(self) -> DType:
        return self._row_splits_dtype

    @property
    def flat_values_spec(self) -> None:
        return None

    @property
    def value_type(self) -> type:
        return ragged_tensor.RaggedTensor if self._ragged_rank > 0 else Tensor

    def is_compatible_with(self, spec_or_value: Any) -> bool:
        if self._ragged_rank <= 0 and isinstance(spec_or_value, Tensor | TensorSpec):
            return TensorSpec(self._shape, self._dtype).is_compatible_with(spec_or_value)
        return super().is_compatible_with(spec_or_value)

    def _serialize(self) -> tuple[Any, ...]:
        return self._shape, self._dtype, self._ragged_rank, self._row_splits_dtype

    @property
    def _component_specs(self) -> list[TensorSpec]:
        """The flat values, and then the row splits of each ragged axis."""
        if self._ragged_rank <= 0:
            return [TensorSpec(self._shape, self._dtype)]
        count = self._shape[0]
        lengths = [None if count is None else count + 1, *[None] * (self._ragged_rank - 1)]
        values = TensorSpec(TensorShape([None]) + self._shape[self._ragged_rank + 1 :], self._dtype)
        return [values, *[TensorSpec([length], self._row_splits_dtype) for length in lengths]]

    def _to_components(self, value: Any) -> list[Tensor]:
        if layout.is_ragged(value):
            return [value.flat_values, *value.nested_row_splits]
        return [convert_to_tensor(value, self._dtype)]

    def _from_components(self, components: Any) -> Any:
        result, *levels = components
        for axis, splits in reversed(list(enumerate(levels, 1))):
            if not all(isinstance(part, Tensor) for part in components):
                # `nest` may map the components to anything, such as NumPy arrays.
                return self._from_components([convert_to_tensor(part) for part in components])
            length = self._shape[axis]
            uniform = None if length is None else convert_to_tensor(length, splits.dtype)
            result = layout.divide(result, RowPartition(splits, uniform))
        return result

    def _batch(self, batch_size: int | None) -> RaggedTensorSpec:
        shape = TensorShape([batch_size]) + self._shape
        return RaggedTensorSpec(shape, self._dtype, self._ragged_rank + 1, self._row_splits_dtype)

    def _unbatch(self) -> RaggedTensorSpec:
        return RaggedTensorSpec(self._shape[1:], self._dtype, self._ragged_rank - 1, self._row_splits_dtype)
