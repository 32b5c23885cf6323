"""Variables that are kept in parts, which a checkpoint knows as slices of one tensor."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core.tensor import Tensor

Partitioner = Callable[..., list[int]]


@dataclasses.dataclass
class SaveSliceInfo:
    """Where a part lies in the whole. An initialiser gets this as its `partition_info`."""

    full_name: str
    full_shape: list[int]
    var_offset: list[int]
    var_shape: list[int]

    @property
    def spec(self) -> str:
        """As the ops of checkpoints take it, such as "4 5 0,2:0,5"."""
        extents = (f"{start},{size}" for start, size in zip(self.var_offset, self.var_shape, strict=True))
        return " ".join([*map(str, self.full_shape), ":".join(extents)])

    def taken_from(self, whole: Any) -> Any:
        return whole[tuple(slice(at, at + size) for at, size in zip(self.var_offset, self.var_shape, strict=True))]


def slice_of(variable: Any) -> SaveSliceInfo | None:
    return getattr(variable, "_save_slice_info", None)


def spec_of(variable: Any) -> str:
    return place.spec if (place := slice_of(variable)) else ""


def key_of(variable: Any) -> str:
    """Its name in a checkpoint, which the parts of a variable share."""
    return place.full_name if (place := slice_of(variable)) else str(variable.name).removesuffix(":0")


def slices_for(name: str, shape: Any, dtype: Any, partitioner: Partitioner) -> list[SaveSliceInfo]:
    if not callable(partitioner):
        raise ValueError(f"A partitioner must be a function of a shape and a dtype, but got {partitioner!r}.")
    if not shape.is_fully_defined():
        raise ValueError(f"Shape of a new partitioned variable ({name}) must be fully defined, but was {shape}.")
    sizes, counts = shape.as_list(), list(partitioner(shape=shape, dtype=dtype))
    axis = next((at for at, count in enumerate(counts) if count > 1), 0)
    if len(counts) != len(sizes) or min(counts) < 1 or max(counts[axis + 1 :], default=1) > 1:
        raise ValueError(f"A partitioner must give a count for each axis of {shape}, all but one of them 1: {counts}.")
    each, extra = divmod(sizes[axis], counts[axis])
    found = []
    for number in range(counts[axis]):
        place = SaveSliceInfo(name, sizes, [0] * len(sizes), list(sizes))
        place.var_offset[axis], place.var_shape[axis] = number * each + min(number, extra), each + (number < extra)
        found.append(place)
    return found


class PartitionedVariable:
    """What `get_variable` gives under a partitioner. Ops see the whole, and iteration gives the parts."""

    def __init__(self, name: str, parts: Sequence[Any]) -> None:
        self.name, self._variable_list = name, list(parts)
        last = parts[-1]._save_slice_info
        self.shape, self.dtype = tf.TensorShape(last.full_shape), parts[0].dtype
        self._axis = next((at for at, start in enumerate(last.var_offset) if start), 0)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._variable_list)

    def __len__(self) -> int:
        return len(self._variable_list)

    def get_shape(self) -> Any:
        return self.shape

    def _get_variable_list(self) -> list[Any]:
        return self._variable_list

    def as_tensor(self) -> Tensor:
        """The parts, joined."""
        return tf.concat(self._variable_list, self._axis)

    def __tf_tensor__(self, dtype: Any = None, name: str | None = None) -> Tensor:
        return self.as_tensor()

    def _write(
        self, method: str, value: Any, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> list[Any]:
        """`value` is a tensor for the whole, or has an item for each part."""
        if not isinstance(value, list | PartitionedVariable):
            whole = tf.ensure_shape(tf.convert_to_tensor(value, self.dtype), self.shape)
            value = [part._save_slice_info.taken_from(whole) for part in self]
        return [getattr(part, method)(each, read_value=read_value) for part, each in zip(self, value, strict=True)]

    assign = functools.partialmethod(_write, "assign")
    assign_add = functools.partialmethod(_write, "assign_add")
    assign_sub = functools.partialmethod(_write, "assign_sub")


def parts_of(value: Any) -> Any:
    """A list for a partitioned variable. Anything else is returned as it is."""
    return list(value) if isinstance(value, PartitionedVariable) else value


def fixed_size_partitioner(num_shards: int, axis: int = 0) -> Partitioner:
    """Splits a variable into `num_shards` parts along `axis`."""
    return functools.partial(tf.distribute.experimental.partitioners.FixedShardsPartitioner(num_shards), axis=axis)


def min_max_variable_partitioner(
    max_partitions: int = 1, axis: int = 0, min_slice_size: int = 256 << 10, bytes_per_string_element: int = 16
) -> Partitioner:
    """Gives a part for each `min_slice_size` bytes, up to `max_partitions`."""
    partitioner = tf.distribute.experimental.partitioners.MinSizePartitioner(
        min_slice_size, max_partitions, bytes_per_string_element
    )
    return functools.partial(partitioner, axis=axis)


def variable_axis_size_partitioner(
    max_shard_bytes: int, axis: int = 0, bytes_per_string_element: int = 16, max_shards: int | None = None
) -> Partitioner:
    """Gives the fewest parts of at most `max_shard_bytes`."""
    partitioner = tf.distribute.experimental.partitioners.MaxSizePartitioner(
        max_shard_bytes, max_shards, bytes_per_string_element
    )
    return functools.partial(partitioner, axis=axis)
