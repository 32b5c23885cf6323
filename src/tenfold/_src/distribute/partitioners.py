"""Choosing how many shards a variable gets, and a creator that shards variables accordingly."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from tenfold._src.core import dtypes
from tenfold._src.core.shapes import TensorShape
from tenfold._src.ops.array import stacking
from tenfold._src.state.creators import Creator, initial_tensor
from tenfold._src.state.sharded_variable import ShardedVariable


class Partitioner:
    """The base class of functions that give the number of shards along each axis of a variable."""

    def __call__(self, shape: Any, dtype: Any, axis: int = 0) -> list[int]:
        raise NotImplementedError(f"{type(self).__name__} must define `__call__(shape, dtype, axis=0)`.")


class _AlongOneAxis(Partitioner):
    _bytes_per_string = 16

    def _count(self, length: int, total_bytes: int) -> int:
        raise NotImplementedError

    def __call__(self, shape: Any, dtype: Any, axis: int = 0) -> list[int]:
        """A 1 for each axis but `axis`, which gets no more shards than its length."""
        shape, dtype = TensorShape(shape), dtypes.as_dtype(dtype)
        if not shape.is_fully_defined() or not -len(shape) <= axis < len(shape):
            raise ValueError(f"Only a fully known shape that has an axis {axis} can be partitioned, not {shape}.")
        element = self._bytes_per_string if dtype is dtypes.string else dtype.size
        counts = [1] * len(shape)
        counts[axis] = max(1, min(shape[axis], self._count(shape[axis], element * (shape.num_elements() or 0))))
        return counts


def _positive(name: str, value: int) -> int:
    if value <= 0:
        raise ValueError(f"`{name}` must be positive, but is {value}.")
    return value


class FixedShardsPartitioner(_AlongOneAxis):
    """Gives `num_shards` shards."""

    def __init__(self, num_shards: int) -> None:
        self._num_shards = _positive("num_shards", operator.index(num_shards))

    def _count(self, length: int, total_bytes: int) -> int:
        return self._num_shards


class MinSizePartitioner(_AlongOneAxis):
    """Gives a shard for each `min_shard_bytes` or part of that, up to `max_shards`."""

    def __init__(self, min_shard_bytes: int = 256 << 10, max_shards: int = 1, bytes_per_string: int = 16) -> None:
        self._min_shard_bytes = _positive("min_shard_bytes", min_shard_bytes)
        self._max_shards = _positive("max_shards", max_shards)
        self._bytes_per_string = _positive("bytes_per_string", bytes_per_string)

    def _count(self, length: int, total_bytes: int) -> int:
        return min(self._max_shards, int(-(-total_bytes // self._min_shard_bytes)))


class MaxSizePartitioner(_AlongOneAxis):
    """Gives the fewest shards of at most `max_shard_bytes`. They are larger if one row is, or past `max_shards`."""

    def __init__(self, max_shard_bytes: int, max_shards: int | None = None, bytes_per_string: int = 16) -> None:
        self._max_shard_bytes = _positive("max_shard_bytes", max_shard_bytes)
        self._max_shards = _positive("max_shards", max_shards) if max_shards else None
        self._bytes_per_string = _positive("bytes_per_string", bytes_per_string)

    def _count(self, length: int, total_bytes: int) -> int:
        if not total_bytes:
            return 1
        rows_per_shard = max(1, int(self._max_shard_bytes * length // total_bytes))
        return min(-(-length // rows_per_shard), self._max_shards or length)


def sharding_creator(partitioner: Callable[..., list[int]]) -> Creator:
    """A variable creator that makes a `ShardedVariable` wherever `partitioner` asks for more than one shard.

    The whole initial value is computed once and then split, so it is what a plain variable would get. Scalars,
    variables whose shape may change, and those made with `skip_sharding_creator=True` stay plain.
    """
    if not callable(partitioner):
        raise TypeError(f"`partitioner` must be a function of a shape and a dtype, but got {partitioner!r}.")

    def create(next_creator: Callable[..., Any], **request: Any) -> Any:
        initial, declared = request.get("initial_value"), request.get("shape")
        if initial is None or request.get("skip_sharding_creator"):
            return next_creator(**request)
        value = initial_tensor(initial, request.get("dtype"))
        is_fixed = value.shape.is_fully_defined() and (declared is None or TensorShape(declared) == value.shape)
        count = _shard_count(partitioner, value.shape, value.dtype) if is_fixed and value.ndim else 1
        if count == 1:
            return next_creator(**{**request, "initial_value": value})
        each, extra = divmod(value.shape[0], count)
        name = request.get("name") or "Variable"
        shards = [
            next_creator(**{**request, "initial_value": part, "shape": part.shape, "name": f"{name}/part_{number}"})
            for number, part in enumerate(stacking.split(value, [each + (n < extra) for n in range(count)]))
        ]
        return ShardedVariable(shards, getattr(shards[0], "name", name).replace("/part_0:0", ":0"))

    return create


def _shard_count(partitioner: Callable[..., list[int]], shape: TensorShape, dtype: dtypes.DType) -> int:
    counts = list(partitioner(shape, dtype))
    if len(counts) != len(shape) or counts[0] < 1 or any(count != 1 for count in counts[1:]):
        raise ValueError(
            f"A variable is sharded along its first axis only, so for the shape {shape} a partitioner must give a "
            f"positive count and then a 1 for each other axis. It gave {counts}."
        )
    return max(1, min(counts[0], shape[0]))
