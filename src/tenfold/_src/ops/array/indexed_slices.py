"""`IndexedSlices`: a tensor of which only some rows are stored, as the gradient of `gather` is."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tenfold._src.core import dtypes
from tenfold._src.core.conversion import convert_index, convert_to_tensor
from tenfold._src.core.dtypes import DType, as_dtype
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.specs import CompositeTensor, TensorSpec, TypeSpec
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import axes, creation, rows, scatter, stacking
from tenfold._src.ops.math import casting
from tenfold._src.ops.partial import PartialGradient


class IndexedSlices(PartialGradient, CompositeTensor):
    """A tensor of shape `dense_shape` that is zero but for `values[i]` in row `indices[i]`. Duplicates add up."""

    is_tensor_like = True
    # For the gradient of a shard: each gradient of the whole table that this has rows of, with the position of the
    # shard and their number. See `ops.array.shards`.
    cut_from: tuple[tuple[IndexedSlices, int, int], ...] = ()

    def __init__(self, values: Any, indices: Any, dense_shape: Any = None) -> None:
        self._values = values
        self._indices = indices
        self._dense_shape = dense_shape

    @property
    def values(self) -> Any:
        return self._values

    @property
    def indices(self) -> Any:
        return self._indices

    @property
    def dense_shape(self) -> Any:
        return self._dense_shape

    @property
    def shape(self) -> TensorShape:
        """What is known of `dense_shape` while tracing."""
        return TensorShape(None if self._dense_shape is None else convert_index(self._dense_shape).operand.entries)

    @property
    def dtype(self) -> DType:
        return as_dtype(self._values.dtype)

    @property
    def device(self) -> str:
        return str(self._values.device)

    @property
    def name(self) -> str:
        return str(self._values.name)

    def __neg__(self) -> IndexedSlices:
        return self.map_values(lambda values: -values)

    def __repr__(self) -> str:
        dense_shape = "" if self._dense_shape is None else f", dense_shape={self._dense_shape!s}"
        return f"IndexedSlices(indices={self._indices!s}, values={self._values!s}{dense_shape})"

    def __tf_tensor__(self, dtype: DType | None = None, name: str | None = None) -> Tensor:
        return self.dense()

    def zeros(self) -> Tensor:
        if self._dense_shape is None:
            raise ValueError("`IndexedSlices` cannot become a tensor without a `dense_shape`. Give it one.")
        return creation.zeros(self._dense_shape, convert_to_tensor(self._values).dtype)

    def addition(self) -> tuple[type[Op], Sequence[Tensor], dict[str, Any]]:
        coordinates = axes.expand_dims(convert_index(self._indices), -1)
        return scatter.ScatterAdd, (convert_to_tensor(self._values), coordinates), {"skip": rows.NEGATIVE}

    def map_values(self, function: Callable[[Tensor], Tensor]) -> IndexedSlices:
        return IndexedSlices(function(self._values), self._indices, self._dense_shape)

    def joined(self, others: Sequence[Any]) -> IndexedSlices | None:
        terms = [self, *others]
        if not all(isinstance(term, IndexedSlices) for term in terms):
            return None
        indices = [convert_index(term.indices) for term in terms]
        if len({each.dtype for each in indices}) > 1:
            indices = [casting.cast(each, dtypes.int64) for each in indices]
        values = stacking.concat([term.values for term in terms], 0)
        total = IndexedSlices(values, stacking.concat(indices, 0), self._dense_shape)
        if all(term.cut_from for term in terms):
            total.cut_from = tuple(source for term in terms for source in term.cut_from)
        return total

    @property
    def _type_spec(self) -> IndexedSlicesSpec:
        values, indices = convert_to_tensor(self._values), convert_index(self._indices)
        return IndexedSlicesSpec(
            ([None] + values.shape[1:]).merge_with(self.shape),  # noqa: RUF005
            values.dtype,
            indices.dtype,
            None if self._dense_shape is None else convert_index(self._dense_shape).dtype,
            values.shape[:1].merge_with(indices.shape),
        )


class IndexedSlicesSpec(TypeSpec):
    """Describes `IndexedSlices`. Without `dense_shape_dtype`, it describes those that have no `dense_shape`."""

    _parts_carry_shapes = True
    __slots__ = ("_dense_shape_dtype", "_indices_dtype", "_indices_shape", "_shape", "_values_dtype")

    def __init__(
        self,
        shape: Any = None,
        dtype: Any = dtypes.float32,
        indices_dtype: Any = dtypes.int64,
        dense_shape_dtype: Any = None,
        indices_shape: Any = None,
    ) -> None:
        self._shape = TensorShape(shape)
        self._values_dtype = as_dtype(dtype)
        self._indices_dtype = as_dtype(indices_dtype)
        self._dense_shape_dtype = None if dense_shape_dtype is None else as_dtype(dense_shape_dtype)
        self._indices_shape = TensorShape(indices_shape).with_rank(1)

    @property
    def value_type(self) -> type:
        return IndexedSlices

    def _serialize(self) -> tuple[Any, ...]:
        return self._shape, self._values_dtype, self._indices_dtype, self._dense_shape_dtype, self._indices_shape

    @property
    def _component_specs(self) -> tuple[TensorSpec, ...]:
        values = TensorSpec(self._indices_shape + self._shape[1:], self._values_dtype)
        indices = TensorSpec(self._indices_shape, self._indices_dtype)
        if self._dense_shape_dtype is None:
            return values, indices
        return values, indices, TensorSpec([self._shape.rank], self._dense_shape_dtype)

    def _to_components(self, value: IndexedSlices) -> tuple[Any, ...]:
        parts = convert_to_tensor(value.values), convert_index(value.indices)
        return parts if value.dense_shape is None else (*parts, convert_index(value.dense_shape))

    def _from_components(self, components: Any) -> IndexedSlices:
        values, indices, dense_shape = (*components, None)[:3]
        if isinstance(dense_shape, Tensor) and dense_shape.operand.value is None and self._shape.is_fully_defined():
            # It has crossed into or out of a graph. As a constant, it still lets the dense form compile.
            dense_shape = convert_to_tensor(self._shape, dense_shape.dtype)
        return IndexedSlices(values, indices, dense_shape)
