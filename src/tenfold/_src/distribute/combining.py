"""Making one value of the replicas' parts: first on this worker, and then across the workers."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from tenfold._src.autodiff.backward import Cotangents, Upstreams, rule_for
from tenfold._src.core import errors, shapes
from tenfold._src.core.buffers import Value, is_resident, to_host
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.dispatch import apply_many
from tenfold._src.core.op import Op, Record, result_dtype
from tenfold._src.core.placement import Device, placed_on
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.distribute.values import ReduceOp
from tenfold._src.ops.array import stacking
from tenfold._src.ops.array.indexed_slices import IndexedSlices
from tenfold._src.ops.math import arithmetic
from tenfold._src.ops.rules import Namespace


class Workers:
    """The processes that train together. In this base there is only the one."""

    count, number = 1, 0

    def sum(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        """Each tensor, added up over the workers."""
        return list(tensors)

    def sum_on(self, devices: tuple[Device, ...], parts: Sequence[Tensor], divisor: int) -> list[Tensor]:
        """As `SumOverDevices`, over the accelerators of all the workers."""
        return apply_many(SumOverDevices, *parts, devices=devices, divisor=divisor)

    def join(self, tensor: Tensor, axis: int) -> Tensor:
        """The workers' tensors in order, which may differ in size along `axis`."""
        return tensor

    def from_chief(self, tensor: Tensor) -> Tensor:
        """The first worker's tensor."""
        return tensor


class SumOverDevices(Op):
    """The total of each column, over `divisor`, with a copy on each device. The inputs are the columns, end to end.

    Like a strategy, it belongs to one running program, so it has no place in the table of ops that can be saved.
    """

    name = "SumOverDevices"
    multiple_results = host_only = takes_buffers = any_rank = True

    @staticmethod
    def kernel(xp: Namespace, *parts: Value, devices: tuple[Device, ...], divisor: int) -> Sequence[Value]:
        columns = columns_of(parts, devices)
        if not any(map(is_resident, parts)):
            cotangents = [functools.reduce(xp.add, map(to_host, column)) for column in columns]
            return cotangents if divisor == 1 else [total / divisor for total in cotangents]
        from tenfold._src.backends.xla.collectives import local_group

        return local_group(devices).sum(columns, divisor)

    @staticmethod
    def dtype(*parts: Operand, devices: tuple[Device, ...], **attrs: Any) -> Any:
        return [result_dtype(arithmetic.AddN, column, {}) for column in columns_of(parts, devices)]

    @staticmethod
    def shape(*parts: Operand, devices: tuple[Device, ...], **attrs: Any) -> Any:
        return [arithmetic.AddN.shape(*column) for column in columns_of(parts, devices)]


@rule_for(SumOverDevices)
def _sum_gradient(record: Record, upstreams: Upstreams, needed: list[bool], cotangents: Cotangents) -> None:
    """The columns only travel together, so one whose total has no gradient gets none."""
    width = len(record.attrs["devices"])
    shares = [_divided(each, record.attrs["divisor"]) for each in upstreams]
    for position, part in enumerate(record.inputs):
        if needed[position] and shares[position // width] is not None:
            cotangents.add(part, shares[position // width])


def columns_of(parts: Sequence[Any], devices: Sequence[Device]) -> list[Sequence[Any]]:
    return [parts[start : start + len(devices)] for start in range(0, len(parts), len(devices))]


def reduce(workers: Workers, devices: tuple[Device, ...], op: ReduceOp, columns: Sequence[Sequence[Any]]) -> list[Any]:
    """One value for each column, which has a part from each replica here. All cross between devices together."""
    counts = [1 if op is ReduceOp.SUM else len(column) * workers.count for column in columns]
    has_collective = len(devices) * workers.count > 1 and all(device.is_accelerator for device in devices)
    dense = {
        position: _tensors(list(map(_tensor_on, devices, column)))
        for position, column in enumerate(columns if has_collective else ())
        if len(column) == len(devices) and _is_dense(column)
    }
    results = {}
    if dense:
        # The mean of integers has another dtype, so it is taken afterwards.
        is_inexact = all(column[0].dtype.is_differentiable for column in dense.values())
        divisor = counts[min(dense)] if is_inexact else 1
        cotangents = workers.sum_on(devices, [part for column in dense.values() for part in column], divisor)
        results = {i: _divided(total, counts[i] // divisor) for i, total in zip(dense, cotangents, strict=True)}
    rest = {i: _local_sum(workers, column) for i, column in enumerate(columns) if i not in dense}
    summed = iter(workers.sum([total for total in rest.values() if isinstance(total, Tensor)]))
    results |= {i: _divided(next(summed) if isinstance(x, Tensor) else x, counts[i]) for i, x in rest.items()}
    return [results[position] for position in range(len(columns))]


def gather(workers: Workers, parts: Sequence[Any], axis: int) -> Tensor:
    return workers.join(stacking.concat(list(parts), axis), axis)


def _is_dense(parts: Sequence[Any]) -> bool:
    return not all(part is None for part in parts) and not all(isinstance(part, IndexedSlices) for part in parts)


def _tensor_on(device: Device, part: Any) -> Tensor:
    """A copy of a variable is read where it lives."""
    with placed_on(device):
        return convert_to_tensor(part)


def _local_sum(workers: Workers, parts: Sequence[Any]) -> Any:
    if _is_dense(parts):
        tensors = _tensors(parts)
        return arithmetic.add_n(tensors) if len(tensors) > 1 else tensors[0]
    if parts[0] is None:
        return None
    values, indices = [part.values for part in parts], [part.indices for part in parts]
    return IndexedSlices(gather(workers, values, 0), gather(workers, indices, 0), parts[0].dense_shape)


def _tensors(parts: Sequence[Any]) -> list[Tensor]:
    tensors = [convert_to_tensor(part) for part in parts]
    if not all(shapes.compatible(tensor.dims, tensors[0].dims) for tensor in tensors):
        raise errors.invalid(
            f"To be reduced, the replicas' values need one shape, but have {', '.join(str(x.shape) for x in tensors)}."
            "\n\nGive an `axis`. If Keras is reducing its first batch, the replicas must be able to share that equally."
        )
    return tensors


def _divided(total: Any, count: int) -> Any:
    if total is None or count == 1:
        return total
    if isinstance(total, IndexedSlices):
        return IndexedSlices(total.values / count, total.indices, total.dense_shape)
    return total / count
