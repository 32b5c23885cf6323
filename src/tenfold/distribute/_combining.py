"""Making one value of the replicas' parts: first on this worker, and then across the workers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tenfold.core import errors, shapes
from tenfold.core.conversion import convert_to_tensor
from tenfold.core.tensor import Tensor
from tenfold.distribute._values import ReduceOp
from tenfold.ops import arithmetic, stacking
from tenfold.ops.indexed_slices import IndexedSlices


class Workers:
    """The processes that train together. In this base there is only the one."""

    count, number = 1, 0

    def sum(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        """Each tensor, added up over the workers."""
        return list(tensors)

    def join(self, tensor: Tensor, axis: int) -> Tensor:
        """The workers' tensors in order, which may differ in size along `axis`."""
        return tensor

    def from_chief(self, tensor: Tensor) -> Tensor:
        """The first worker's tensor."""
        return tensor


def reduce(workers: Workers, op: ReduceOp, columns: Sequence[Sequence[Any]]) -> list[Any]:
    """One value for each column, which has a part from each replica here. All cross between workers together."""
    totals = [_local_sum(workers, column) for column in columns]
    summed = iter(workers.sum([total for total in totals if isinstance(total, Tensor)]))
    totals = [next(summed) if isinstance(total, Tensor) else total for total in totals]
    if op is ReduceOp.SUM:
        return totals
    return [_divided(total, len(column) * workers.count) for total, column in zip(totals, columns, strict=True)]


def gather(workers: Workers, parts: Sequence[Any], axis: int) -> Tensor:
    return workers.join(stacking.concat(list(parts), axis), axis)


def _local_sum(workers: Workers, parts: Sequence[Any]) -> Any:
    if all(part is None for part in parts):
        return None
    if all(isinstance(part, IndexedSlices) for part in parts):
        values, indices = [part.values for part in parts], [part.indices for part in parts]
        return IndexedSlices(gather(workers, values, 0), gather(workers, indices, 0), parts[0].dense_shape)
    tensors = [convert_to_tensor(part) for part in parts]
    if not all(shapes.compatible(tensor.dims, tensors[0].dims) for tensor in tensors):
        raise errors.invalid(
            f"To be reduced, the replicas' values need one shape, but have {', '.join(str(x.shape) for x in tensors)}."
            "\n\nGive an `axis`. If Keras is reducing its first batch, the replicas must be able to share that equally."
        )
    return arithmetic.add_n(tensors) if len(tensors) > 1 else tensors[0]


def _divided(total: Any, count: int) -> Any:
    if isinstance(total, IndexedSlices):
        return IndexedSlices(total.values / count, total.indices, total.dense_shape)
    return total if total is None or count == 1 else total / count
