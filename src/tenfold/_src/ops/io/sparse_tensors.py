"""Sparse tensors as strings: the serialized indices, values and shape."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, errors
from tenfold._src.core.dispatch import apply, apply_many
from tenfold._src.core.dtypes import DType
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape, compatible, show
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import stacking
from tenfold._src.ops.io.strings import GIVES_STRINGS, as_strings, scalar_string
from tenfold._src.ops.io.tensor_protos import ParseTensor, serialize_tensor, to_proto
from tenfold._src.ops.rules import Array, Namespace
from tenfold._src.ops.sparse.sparse_tensor import SparseTensor


class SerializeManySparse(Op, name="SerializeManySparse"):
    host_only = True
    dtype = staticmethod(GIVES_STRINGS)

    @staticmethod
    def kernel(xp: Namespace, indices: Array, values: Array, dense_shape: Array) -> Array:
        if len(dense_shape) < 2 or ((indices < 0) | (indices >= dense_shape)).any():
            raise errors.invalid(f"A batch needs two axes or more, and indices within its shape {dense_shape}.")
        order = np.argsort(indices[:, 0], kind="stable")
        bounds = np.searchsorted(indices[order, 0], np.arange(dense_shape[0] + 1))
        rows = [(indices[row, 1:], values[row], dense_shape[1:]) for row in np.split(order, bounds)[1:-1]]
        return np.array([to_proto(part).SerializeToString() for row in rows for part in row], object).reshape(-1, 3)

    @staticmethod
    def shape(*parts: Operand) -> Shape:
        return None, 3


class DeserializeManySparse(Op, name="DeserializeManySparse"):
    host_only = multiple_results = any_rank = True
    dtypes = dtypes.STRING

    @staticmethod
    def kernel(xp: Namespace, serialized: Array, *, dtype: DType, rank: int | None) -> Sequence[Array]:
        indices, values, shapes = (
            [ParseTensor.kernel(xp, scalar_string(each), dtype=kind) for each in column]
            for column, kind in zip(serialized.T, (dtypes.int64, dtype, dtypes.int64), strict=True)
        )
        ranks = {len(shape) + 1 for shape in shapes}
        if len(ranks) != 1 or rank not in (None, *ranks):
            raise errors.invalid(f"The rows must give one rank, which `rank` may state, but give {sorted(ranks)}.")
        rows = np.repeat(np.arange(len(serialized)), [len(each) for each in values])
        dense_shape = np.append(len(serialized), np.max(shapes, axis=0))
        return np.column_stack([rows, np.concatenate(indices)]), np.concatenate(values), dense_shape

    @staticmethod
    def dtype(serialized: Operand, *, dtype: DType, rank: int | None) -> Sequence[DType]:
        return dtypes.int64, dtype, dtypes.int64

    @staticmethod
    def shape(serialized: Operand, *, dtype: DType, rank: int | None) -> Sequence[Shape]:
        if not compatible(serialized.shape, (None, 3)):
            raise errors.invalid(f"`serialized_sparse` must have three columns, but is {show(serialized.shape)}.")
        return (None, rank), (None,), (rank,)


def _parts(sp_input: Any, out_type: Any) -> list[Tensor]:
    if not isinstance(sp_input, SparseTensor):
        raise TypeError(f"`sp_input` must be a SparseTensor, but got {type(sp_input).__name__}.")
    if dtypes.as_dtype(out_type) is not dtypes.string:
        raise NotImplementedError("A sparse tensor can be serialized only to strings.")
    return [sp_input.indices, sp_input.values, sp_input.dense_shape]


def serialize_sparse(sp_input: Any, out_type: Any = dtypes.string, name: str | None = None) -> Tensor:
    """A sparse tensor as three strings."""
    return stacking.stack([serialize_tensor(part) for part in _parts(sp_input, out_type)])


def serialize_many_sparse(sp_input: Any, out_type: Any = dtypes.string, name: str | None = None) -> Tensor:
    """Three strings for each row of a sparse tensor."""
    return apply(SerializeManySparse, *_parts(sp_input, out_type))


def deserialize_many_sparse(
    serialized_sparse: Any, dtype: Any, rank: int | None = None, name: str | None = None
) -> SparseTensor:
    """The sparse tensor whose rows are those serialized in `serialized_sparse`. It is as wide as the widest."""
    strings = as_strings(serialized_sparse)
    return SparseTensor(*apply_many(DeserializeManySparse, strings, dtype=dtypes.as_dtype(dtype), rank=rank))
