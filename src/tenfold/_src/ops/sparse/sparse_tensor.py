"""`SparseTensor` and its spec. Its operators are attached by `maths`."""

from __future__ import annotations

from typing import Any

from tenfold._src.core import dtypes
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.dtypes import DType
from tenfold._src.core.overloads import Irregular
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.specs import CompositeTensor, TensorSpec, TypeSpec
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.ir.symbolic import SymbolicTensor


class SparseTensor(CompositeTensor, Irregular):
    """A tensor of shape `dense_shape` that has `values[i]` at `indices[i]`, and nothing elsewhere."""

    _densified_by = "tf.sparse.to_dense(x)"

    def __init__(self, indices: Any, values: Any, dense_shape: Any) -> None:
        self._indices = convert_to_tensor(indices, dtypes.int64)
        self._values = convert_to_tensor(values)
        self._dense_shape = convert_to_tensor(dense_shape, dtypes.int64)
        count, rank = self._indices.shape.with_rank(2)
        if not (self._values.shape.is_compatible_with([count]) and self._dense_shape.shape.is_compatible_with([rank])):
            raise ValueError(
                "A SparseTensor needs indices of shape [N, rank], values of shape [N] and a dense shape of shape "
                f"[rank], but got {self._indices.shape}, {self._values.shape} and {self._dense_shape.shape}."
            )
        sizes = None if self._dense_shape.dims is None else self._dense_shape.operand.entries
        known = TensorShape.of(sizes and tuple(None if size is None or size < 0 else size for size in sizes))
        self._shape = known.with_rank(rank)

    @classmethod
    def from_value(cls, sparse_tensor_value: Any) -> SparseTensor:
        """A sparse tensor with the indices, values and dense shape of another."""
        value = require_sparse(sparse_tensor_value)
        return value.with_values(value.values)

    @property
    def indices(self) -> Tensor:
        return self._indices

    @property
    def values(self) -> Tensor:
        return self._values

    @property
    def dense_shape(self) -> Tensor:
        return self._dense_shape

    @property
    def dtype(self) -> DType:
        return self._values.dtype

    @property
    def shape(self) -> TensorShape:
        return self._shape

    def get_shape(self) -> TensorShape:
        """The same as `shape`."""
        return self._shape

    def set_shape(self, shape: Any) -> None:
        """Declare what is known of the shape. It is an error to contradict what is known already."""
        self._shape = self._shape.merge_with(shape)
        # A graph that has outputs is finished, and its tensors must stay its own.
        if isinstance(self._dense_shape, SymbolicTensor) and not self._dense_shape.graph.outputs and self._shape.rank:
            # Whatever is sized by the dense shape then has a static size too.
            sizes = [self._dense_shape[axis] if size is None else size for axis, size in enumerate(self._shape)]
            self._dense_shape = convert_to_tensor(sizes, dtypes.int64)

    def with_values(self, new_values: Any) -> SparseTensor:
        """Other values at the same places."""
        result = SparseTensor(self._indices, new_values, self._dense_shape)
        result._shape = self._shape
        return result

    def is_eager(self) -> bool:
        """Whether its parts have values, and are not being traced."""
        return all(isinstance(part, EagerTensor) for part in (self._indices, self._values, self._dense_shape))

    def __repr__(self) -> str:
        return f"SparseTensor(indices={self._indices!s}, values={self._values!s}, dense_shape={self._dense_shape!s})"

    @property
    def _type_spec(self) -> SparseTensorSpec:
        return SparseTensorSpec(self._shape, self.dtype)


def require_sparse(value: Any) -> SparseTensor:
    if not isinstance(value, SparseTensor):
        raise TypeError(f"A SparseTensor is needed, but got a {type(value).__name__}. Use `tf.sparse.from_dense`.")
    return value


class SparseTensorSpec(TypeSpec):
    """The dense shape and the dtype of a sparse tensor."""

    _parts_carry_shapes = True
    __slots__ = ("_dtype", "_shape")

    def __init__(self, shape: Any = None, dtype: Any = dtypes.float32) -> None:
        self._shape, self._dtype = TensorShape(shape), dtypes.as_dtype(dtype)

    @classmethod
    def from_value(cls, value: Any) -> SparseTensorSpec:
        """The spec that describes `value`."""
        return require_sparse(value)._type_spec

    @property
    def shape(self) -> TensorShape:
        return self._shape

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def value_type(self) -> type:
        return SparseTensor

    def _serialize(self) -> tuple[Any, ...]:
        return self._shape, self._dtype

    @property
    def _component_specs(self) -> list[TensorSpec]:
        rank = self._shape.rank
        return [
            TensorSpec([None, rank], dtypes.int64),
            TensorSpec([None], self._dtype),
            TensorSpec([rank], dtypes.int64),
        ]

    def _to_components(self, value: Any) -> list[Tensor]:
        return [value.indices, value.values, value.dense_shape]

    def _from_components(self, components: Any) -> SparseTensor:
        result = SparseTensor(*components)
        if not result.shape.is_fully_defined():
            result.set_shape(self._shape)
        return result

    def _batch(self, batch_size: int | None) -> SparseTensorSpec:
        return SparseTensorSpec(TensorShape([batch_size]) + self._shape, self._dtype)

    def _unbatch(self) -> SparseTensorSpec:
        return SparseTensorSpec(self._shape.with_rank_at_least(1)[1:], self._dtype)
