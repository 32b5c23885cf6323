"""The ops by which tensors cross between workers.

They run on the host, between compiled programs. So each worker chooses its own tiers, for its own shapes. They belong
to one running cluster, so they have no place in the table of ops that can be saved.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from tenfold._src.core import shapes
from tenfold._src.core.buffers import Value
from tenfold._src.core.dispatch import apply, apply_many
from tenfold._src.core.op import Effect, Op
from tenfold._src.core.placement import Device
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.distribute.combining import SumOverDevices, Workers, columns_of
from tenfold._src.ops.array import creation
from tenfold._src.ops.rules import Array, Gradients, Namespace, same_shape

# NumPy works the name of a dtype out afresh each time.
_name = functools.cache(str)


class ConnectedWorkers(Workers):
    def __init__(self, connection: Any) -> None:
        self.connection = connection
        self.count, self.number = len(connection.addresses), connection.number

    def sum(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        return apply_many(SumOverWorkers, *tensors, workers=self) if tensors else []

    def sum_on(self, devices: tuple[Device, ...], parts: Sequence[Tensor], divisor: int) -> list[Tensor]:
        return apply_many(SumOverAllDevices, *parts, devices=devices, divisor=divisor, workers=self)

    def join(self, tensor: Tensor, axis: int) -> Tensor:
        return apply(JoinOverWorkers, tensor, workers=self, axis=int(axis))

    def from_chief(self, tensor: Tensor) -> Tensor:
        return apply(FromChief, tensor, workers=self)


class _Collective(Op):
    effect = Effect.HOST
    host_only = any_rank = kernel_checks_shapes = True


class SumOverWorkers(_Collective):
    """All the inputs of one dtype travel as one vector."""

    name = "SumOverWorkers"
    multiple_results = True

    @staticmethod
    def kernel(xp: Namespace, *arrays: Array, workers: ConnectedWorkers) -> Sequence[Array]:
        results = list(arrays)
        for dtype in dict.fromkeys(array.dtype for array in arrays):
            if dtype.kind in "bO":
                raise ValueError("only numbers can be added up over workers")
            alike = {position: array for position, array in enumerate(arrays) if array.dtype == dtype}
            purpose = f"a sum of {_name(dtype)} with shapes {[array.shape for array in alike.values()]}"
            total = workers.connection.sum(purpose, np.concatenate([array.reshape(-1) for array in alike.values()]))
            ends = itertools.accumulate(array.size for array in alike.values())
            for (position, array), end in zip(alike.items(), ends, strict=True):
                results[position] = total[end - array.size : end].reshape(array.shape)
        return results

    @staticmethod
    def dtype(*operands: Operand, workers: Workers) -> Any:
        return [operand.dtype for operand in operands]

    @staticmethod
    def shape(*operands: Operand, workers: Workers) -> Any:
        return [operand.shape for operand in operands]

    @staticmethod
    def gradient(upstreams: Any, results: Any, *inputs: Tensor, workers: Workers) -> Gradients:
        filled = [creation.zeros_like(x) if each is None else each for each, x in zip(upstreams, results, strict=True)]
        return [lambda each=each: each for each in workers.sum(filled)]


class SumOverAllDevices(SumOverDevices):
    """One collective, over the accelerators of all the workers."""

    name = "SumOverAllDevices"
    effect = Effect.HOST

    @staticmethod
    def kernel(  # type: ignore[override]
        xp: Namespace, *parts: Value, devices: tuple[Device, ...], divisor: int, workers: ConnectedWorkers
    ) -> Sequence[Value]:
        columns = columns_of(parts, devices)
        types = ", ".join(f"{_name(column[0].dtype)} with shape {column[0].shape}" for column in columns)
        return workers.connection.sum_on(f"a sum, over {divisor}, of {types}", devices, columns, divisor)

    @staticmethod
    def gradient(
        upstreams: Any, results: Any, *parts: Tensor, devices: tuple[Device, ...], divisor: int, workers: Workers
    ) -> Gradients:
        filled = [creation.zeros_like(x) if each is None else each for each, x in zip(upstreams, results, strict=True)]
        # Each worker has one upstream gradient, however many devices it has.
        return [lambda each=each: each for each in workers.sum_on(devices[:1], filled, divisor) for _ in devices]


class JoinOverWorkers(_Collective):
    name = "JoinOverWorkers"

    @staticmethod
    def kernel(xp: Namespace, x: Array, *, workers: ConnectedWorkers, axis: int) -> Array:
        parts = workers.connection.gather(f"a gather of {x.dtype} along axis {axis}", _as_bytes(x))
        return np.concatenate([_from_bytes(part, x.dtype) for part in parts], axis)

    @staticmethod
    def shape(x: Operand, *, workers: Workers, axis: int) -> Shape:
        if x.shape is None:
            return None
        along = shapes.normalise_axis(axis, len(x.shape))
        return tuple(None if position == along else size for position, size in enumerate(x.shape))


class FromChief(_Collective):
    name = "FromChief"
    shape = staticmethod(same_shape)

    @staticmethod
    def kernel(xp: Namespace, x: Array, *, workers: ConnectedWorkers) -> Array:
        purpose = f"the chief's value of {_name(x.dtype)} with shape {x.shape}"
        return _from_bytes(workers.connection.broadcast(purpose, _as_bytes(x)), x.dtype)


def _as_bytes(array: Array) -> Array:
    """The rank, the shape and the elements. Strings are their lengths and then their bytes."""
    numbers = [array.ndim, *array.shape, *(map(len, array.flat) if array.dtype == object else ())]
    contents = b"".join(array.flat) if array.dtype == object else array.tobytes()
    return np.frombuffer(np.array(numbers, "<i8").tobytes() + contents, np.uint8)


def _from_bytes(data: Array, dtype: Any) -> Array:
    start = 8 * (1 + int(np.frombuffer(data, "<i8", 1)[0]))
    shape = np.frombuffer(data[8:start], "<i8").tolist()
    if not dtype.hasobject:
        return np.frombuffer(data[start:].tobytes(), dtype).reshape(shape)
    lengths = np.frombuffer(data[start:], "<i8", int(np.prod(shape))).tolist()
    edges = itertools.accumulate(lengths, initial=start + 8 * len(lengths))
    return np.array([data[a:b].tobytes() for a, b in itertools.pairwise(edges)], object).reshape(shape)
