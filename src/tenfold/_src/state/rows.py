"""The methods by which a variable reads and writes chosen rows or elements, at a cost set by their number."""

from __future__ import annotations

from typing import Any, Self

from tenfold._src.core.conversion import convert_index, convert_to_tensor
from tenfold._src.core.dtypes import DType
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import axes, creation, gather, scatter, shaping, stacking
from tenfold._src.ops.array.indexed_slices import IndexedSlices
from tenfold._src.ops.resource import variables


def with_row_each(variable: Any, indices: Tensor, values: Tensor) -> Tensor:
    """The updates for the rows of a variable, or its handle, at `indices`. A scalar stands for all their elements."""
    if values.dims != ():
        return values
    row = variable.shape[1:]
    if not row.is_fully_defined():
        row = shaping.shape(variables.read(variable) if variable.dtype.element else variable)[1:]
    return creation.fill(stacking.concat([shaping.shape(indices), row], 0), values)


class RowAccess:
    """A base class of `Variable`. Updates apply in order, so those with the same index accumulate."""

    _handle: Tensor

    @property
    def dtype(self) -> DType:
        raise NotImplementedError

    @property
    def shape(self) -> TensorShape:
        raise NotImplementedError

    def sparse_read(self, indices: Any, name: str | None = None) -> Tensor:
        """The rows at `indices`."""
        return gather.gather(self, indices)

    def gather_nd(self, indices: Any, name: str | None = None) -> Tensor:
        """The slices at the coordinates in the last axis of `indices`."""
        return gather.gather_nd(self, indices)

    def _scatter_nd(self, op: type[scatter.Scatter], indices: Any, updates: Any, **attrs: Any) -> Self:
        variables.update(self._handle, op, convert_to_tensor(updates, self.dtype), convert_index(indices), **attrs)
        return self

    def _scatter(self, op: type[scatter.Scatter], sparse_delta: Any) -> Self:
        indices, values = self._parts(sparse_delta)
        return self._scatter_nd(op, axes.expand_dims(indices, -1), with_row_each(self, indices, values))

    def _parts(self, sparse_delta: Any) -> tuple[Tensor, Tensor]:
        if not isinstance(sparse_delta, IndexedSlices):
            raise TypeError(f"`sparse_delta` must be `tf.IndexedSlices(values, indices)`, but got {sparse_delta!r}.")
        return convert_index(sparse_delta.indices), convert_to_tensor(sparse_delta.values, self.dtype)

    def batch_scatter_update(self, sparse_delta: Any, use_locking: bool = False, name: str | None = None) -> Self:
        """For each `i` over the leading axes of the indices, set `self[i][indices[i][j]]` to `values[i][j]`."""
        indices, values = self._parts(sparse_delta)
        if not indices.ndim:
            raise ValueError(f"The indices must have a known rank of 1 or more, but have shape {indices.shape}.")
        coordinates = axes.expand_dims(indices, -1)
        return self._scatter_nd(scatter.ScatterUpdate, coordinates, values, batch_dims=indices.ndim - 1)

    def scatter_update(self, sparse_delta: Any, use_locking: bool = False, name: str | None = None) -> Self:
        """Replace the rows at `sparse_delta.indices` by `sparse_delta.values`."""
        return self._scatter(scatter.ScatterUpdate, sparse_delta)

    def scatter_nd_update(self, indices: Any, updates: Any, name: str | None = None) -> Self:
        """Replace the slices at the coordinates in `indices` by `updates`."""
        return self._scatter_nd(scatter.ScatterUpdate, indices, updates)

    def scatter_add(self, sparse_delta: Any, use_locking: bool = False, name: str | None = None) -> Self:
        """Add `sparse_delta.values` to the rows at `sparse_delta.indices`."""
        return self._scatter(scatter.ScatterAdd, sparse_delta)

    def scatter_nd_add(self, indices: Any, updates: Any, name: str | None = None) -> Self:
        """Add `updates` to the slices at the coordinates in `indices`."""
        return self._scatter_nd(scatter.ScatterAdd, indices, updates)

    def scatter_sub(self, sparse_delta: Any, use_locking: bool = False, name: str | None = None) -> Self:
        """Subtract `sparse_delta.values` from the rows at `sparse_delta.indices`."""
        return self._scatter(scatter.ScatterSubtract, sparse_delta)

    def scatter_nd_sub(self, indices: Any, updates: Any, name: str | None = None) -> Self:
        """Subtract `updates` from the slices at the coordinates in `indices`."""
        return self._scatter_nd(scatter.ScatterSubtract, indices, updates)

    def scatter_mul(self, sparse_delta: Any, use_locking: bool = False, name: str | None = None) -> Self:
        """Multiply the rows at `sparse_delta.indices` by `sparse_delta.values`."""
        return self._scatter(scatter.ScatterMultiply, sparse_delta)

    def scatter_div(self, sparse_delta: Any, use_locking: bool = False, name: str | None = None) -> Self:
        """Divide the rows at `sparse_delta.indices` by `sparse_delta.values`."""
        return self._scatter(scatter.ScatterDivide, sparse_delta)

    def scatter_min(self, sparse_delta: Any, use_locking: bool = False, name: str | None = None) -> Self:
        """Lower the rows at `sparse_delta.indices` to `sparse_delta.values`, where those are smaller."""
        return self._scatter(scatter.ScatterMin, sparse_delta)

    def scatter_nd_min(self, indices: Any, updates: Any, name: str | None = None) -> Self:
        """Lower the slices at the coordinates in `indices` to `updates`, where those are smaller."""
        return self._scatter_nd(scatter.ScatterMin, indices, updates)

    def scatter_max(self, sparse_delta: Any, use_locking: bool = False, name: str | None = None) -> Self:
        """Raise the rows at `sparse_delta.indices` to `sparse_delta.values`, where those are larger."""
        return self._scatter(scatter.ScatterMax, sparse_delta)

    def scatter_nd_max(self, indices: Any, updates: Any, name: str | None = None) -> Self:
        """Raise the slices at the coordinates in `indices` to `updates`, where those are larger."""
        return self._scatter_nd(scatter.ScatterMax, indices, updates)
