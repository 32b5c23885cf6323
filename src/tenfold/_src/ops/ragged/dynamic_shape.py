"""The shape of a ragged tensor as a value, and the functions that take one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tenfold._src.core import dtypes
from tenfold._src.core.conversion import convert_to_tensor, get_static_value
from tenfold._src.core.overloads import overload
from tenfold._src.ops.array import creation, shaping
from tenfold._src.ops.math import arithmetic
from tenfold._src.ops.math.casting import cast
from tenfold._src.ops.ragged import layout, partition
from tenfold._src.ops.ragged.elementwise import map_elements
from tenfold._src.ops.ragged.partition import RowPartition
from tenfold._src.ops.ragged.ragged_tensor import RaggedTensor


class DynamicRaggedShape:
    """What `tf.shape` gives for a ragged tensor: its row partitions, and the shape of its flat values."""

    def __init__(
        self,
        row_partitions: Sequence[RowPartition],
        inner_shape: Any,
        dtype: Any = None,
        validate: bool = False,
        static_inner_shape: Any = None,
    ) -> None:
        if not all(isinstance(rows, RowPartition) for rows in row_partitions):
            raise TypeError(f"`row_partitions` must hold `RowPartition`s, but is {row_partitions!r}.")
        own = row_partitions[0].dtype if row_partitions else getattr(inner_shape, "dtype", dtypes.int64)
        self.dtype = dtypes.as_dtype(dtype or own)
        self.row_partitions = tuple(rows.with_dtype(self.dtype) for rows in row_partitions)
        self.inner_shape = cast(inner_shape, self.dtype)
        counts = [rows.nrows() for rows in self.row_partitions[1:]] + [self.inner_shape[0]] if row_partitions else []
        for rows, count in zip(self.row_partitions, counts, strict=True):
            message = "Rows that hold {} values cannot divide {} of them."
            if len({rows.static_nvals, partition.static_int(count)} - {None}) > 1:
                raise ValueError(message.format(rows.static_nvals, partition.static_int(count)))
            if validate:
                partition.check(rows.nvals() == count, message, rows.nvals(), count)

    @classmethod
    def from_lengths(
        cls, lengths: Sequence[Any], num_row_partitions: int | None = None, dtype: Any = dtypes.int64
    ) -> DynamicRaggedShape:
        """From the size of each axis or, for a ragged one, a tuple of the lengths of all its rows."""
        needed = max((axis for axis, length in enumerate(lengths) if isinstance(length, list | tuple)), default=0)
        count = needed if num_row_partitions is None else num_row_partitions
        if not needed <= count < max(len(lengths), 1) or isinstance(next(iter(lengths), 0), list | tuple):
            raise ValueError(f"The lengths {lengths} do not make a shape with {count} row partitions.")
        levels, total = [], list(lengths[:1])
        for length in lengths[1 : count + 1]:
            if not isinstance(length, list | tuple):
                levels.append(partition.uniform(length, total[0], dtypes.as_dtype(dtype)))
            elif len(length) == total[0]:
                levels.append(RowPartition.from_row_lengths(length, dtype=dtype))
            else:
                raise ValueError(f"There are {total[0]} rows, but {len(length)} lengths for them: {length}.")
            total = [sum(length) if isinstance(length, list | tuple) else total[0] * length]
        return cls(levels, [*total, *lengths[count + 1 :]], dtype)

    @classmethod
    def from_row_partitions(cls, row_partitions: Sequence[RowPartition], dtype: Any = None) -> DynamicRaggedShape:
        """The shape of scalars in these rows."""
        if not row_partitions:
            raise ValueError("`row_partitions` cannot be empty.")
        return cls(row_partitions, row_partitions[-1].nvals()[None], dtype)

    @classmethod
    def from_tensor(cls, t: Any, dtype: Any = None) -> DynamicRaggedShape:
        """The shape of a ragged or dense tensor."""
        t = layout.convert(t)
        return cls(layout.partitions(t), shaping.shape(layout.flat_values(t), layout.index_dtype(t)), dtype)

    @property
    def num_row_partitions(self) -> int:
        return len(self.row_partitions)

    @property
    def inner_rank(self) -> int | None:
        return self.inner_shape.shape[0]

    @property
    def rank(self) -> int | None:
        return None if self.inner_rank is None else self.inner_rank + len(self.row_partitions)

    def is_uniform(self, axis: int) -> bool:
        """Whether `axis` has one size."""
        return not 0 < axis <= len(self.row_partitions) or self.row_partitions[axis - 1].is_uniform()

    def with_dtype(self, dtype: Any) -> DynamicRaggedShape:
        """The same shape, in int32 or int64."""
        return DynamicRaggedShape(self.row_partitions, self.inner_shape, dtype)

    def static_lengths(self, ragged_lengths: bool = True) -> list[Any]:
        """What `from_lengths` takes, with `None` for what is unknown. An unknown rank gives `[...]`."""

        def length(axis: int) -> Any:
            if self.is_uniform(axis):
                return partition.static_int(self[axis])
            known = get_static_value(self.row_partitions[axis - 1].row_lengths()) if ragged_lengths else None
            return None if known is None else tuple(known.tolist())

        return [...] if self.rank is None else list(map(length, range(self.rank)))

    def __getitem__(self, axis: int | slice) -> Any:
        if isinstance(axis, slice):
            return self._axes(axis)
        axis, levels = layout.positive_axis(axis, self.rank), self.row_partitions
        if not self.is_uniform(axis):
            raise ValueError(f"Axis {axis} is ragged, so it has no one size. Use `x.row_lengths({axis})`.")
        if axis > len(levels) or not levels:
            return self.inner_shape[axis - len(levels)]
        return levels[0].nrows() if axis == 0 else levels[axis - 1].width()

    def _axes(self, span: slice) -> DynamicRaggedShape:
        if self.rank is None:
            raise ValueError("Cannot slice a shape of unknown rank.")
        start, stop, step = span.indices(self.rank)
        count = len(self.row_partitions)
        if step != 1:
            raise IndexError("Cannot slice a ragged shape with a step.")
        if start > 0 or stop <= 1:
            return DynamicRaggedShape([], [self[axis] for axis in range(start, stop)], self.dtype)
        if stop <= count:
            return self.from_row_partitions(self.row_partitions[: stop - 1])
        return DynamicRaggedShape(self.row_partitions, self.inner_shape[: stop - count])

    def __repr__(self) -> str:
        return f"<DynamicRaggedShape lengths={self.static_lengths()} num_row_partitions={self.num_row_partitions}>"


def _zeros(shape: Any) -> Any:
    if not isinstance(shape, DynamicRaggedShape):
        return creation.zeros(shape, dtypes.int32)
    return layout.assemble(creation.zeros(shape.inner_shape, dtypes.int32), shape.row_partitions)


@overload(shaping.shape, RaggedTensor)
def _shape(x: Any, out_type: Any) -> DynamicRaggedShape:
    return DynamicRaggedShape.from_tensor(x, out_type or dtypes.int32)


@overload(shaping.reshape, RaggedTensor)
@overload(shaping.reshape, DynamicRaggedShape)
def _reshape(x: Any, shape: Any) -> Any:
    if not isinstance(shape, DynamicRaggedShape):
        return shaping.reshape(x.flat_values, convert_to_tensor(shape))
    return layout.assemble(shaping.reshape(layout.flat_values(x), shape.inner_shape), shape.row_partitions)


@overload(shaping.broadcast_to, DynamicRaggedShape)
def _broadcast_to(x: Any, shape: DynamicRaggedShape) -> Any:
    """`zeros`, `ones` and `fill` come here too."""
    x = layout.convert(x)
    if not shape.row_partitions:
        return shaping.broadcast_to(x, shape.inner_shape)
    spread = map_elements(lambda values, like: shaping.broadcast_to(values, shaping.shape(like)), x, _zeros(shape))
    return _reshape(spread, shape)


@overload(shaping.broadcast_dynamic_shape, DynamicRaggedShape)
def _broadcast_shapes(x: Any, y: Any) -> DynamicRaggedShape:
    return DynamicRaggedShape.from_tensor(arithmetic.add(_zeros(x), _zeros(y)))
