"""Taking ragged tensors apart and putting them together. Everything here treats a dense tensor as a special case."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tenfold._src.core import dtypes
from tenfold._src.core.conversion import convert_to_tensor, static_attribute
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import gather, shaping, stacking
from tenfold._src.ops.array.stacking import size_along
from tenfold._src.ops.math import casting
from tenfold._src.ops.ragged import building, partition, ragged_tensor
from tenfold._src.ops.ragged.partition import RowPartition, length_of


def is_ragged(value: Any) -> bool:
    return isinstance(value, ragged_tensor.RaggedTensor)


def convert(value: Any, dtype_hint: DType | None = None) -> Any:
    """`value` as a dense tensor or, if it is ragged or is lists of differing lengths, as a ragged one."""
    if is_ragged(value):
        return value
    try:
        return convert_to_tensor(value, dtype_hint=dtype_hint)
    except ValueError:
        if not isinstance(value, list | tuple):
            raise
    return building.constant(value, dtype_hint)


def convert_all(values: Sequence[Any]) -> list[Any]:
    """Convert the operands of one op, so that their dtypes agree where they can, and those of their rows too."""
    hint = next((x.dtype for x in values if is_ragged(x)), None)
    converted = [convert(x, hint) for x in values]
    if len({x.row_splits.dtype for x in converted if is_ragged(x)}) > 1:
        raise ValueError("Some of these ragged tensors have int32 rows and some int64. Use `with_row_splits_dtype`.")
    return converted


def index_dtype(*values: Any) -> DType:
    return next((x.row_splits.dtype for x in values if is_ragged(x)), dtypes.int64)


def rank_of(x: Any) -> int:
    rank = x.shape.rank
    if rank is None:
        raise ValueError("This ragged operation needs the ranks of its inputs while tracing. Use `tf.ensure_shape`.")
    return rank


def positive_axis(axis: Any, rank: int | None) -> int:
    axis = static_attribute(axis, "axis")
    if not isinstance(axis, int):
        raise TypeError(f"`axis` must be an integer, but is {axis!r}.")
    if rank is None and axis >= 0:
        return axis
    if rank is None or not -rank <= axis < rank:
        raise ValueError(f"Axis {axis} is out of range for a tensor of rank {'unknown' if rank is None else rank}.")
    return axis % rank


def nrows(x: Any, dtype: DType = dtypes.int64) -> Tensor:
    return x.nrows(dtype) if is_ragged(x) else length_of(x, dtype)


def partitions(x: Any) -> tuple[RowPartition, ...]:
    return x._nested_row_partitions if is_ragged(x) else ()


def flat_values(x: Any) -> Any:
    return x.flat_values if is_ragged(x) else x


def divide(values: Any, rows: RowPartition) -> Any:
    """`values` in these rows, unchecked."""
    if is_ragged(values) and values.row_splits.dtype is not rows.dtype:
        values = values.with_row_splits_dtype(rows.dtype)
    count = values.shape[0]
    # The row count is read here, where it belongs to the same graph as the values.
    sized = RowPartition(rows.row_splits(), rows.uniform_row_length(), nrows(values) if count is None else count)
    return ragged_tensor.RaggedTensor(values, sized, internal=True)


def assemble(values: Any, levels: Sequence[RowPartition]) -> Any:
    """`values` in rows within rows, the outermost given first."""
    for rows in reversed(levels):
        values = divide(values, rows)
    return values


def reshape_leading(x: Tensor, count: int, sizes: Sequence[Any]) -> Tensor:
    """`x` with its first `count` axes reshaped to `sizes`."""
    leading = [casting.cast(size, dtypes.int64) for size in sizes]
    return shaping.reshape(x, stacking.concat([leading, shaping.shape(x, dtypes.int64)[count:]], 0))


def deepen(x: Any, ragged_rank: int, dtype: DType = dtypes.int64) -> Any:
    """`x` with at least this ragged rank. The dense axes that it takes to get there become uniform rows."""
    if ragged_rank <= len(partitions(x)):
        return x
    if is_ragged(x):
        return divide(deepen(x.values, ragged_rank - 1, x.row_splits.dtype), x._row_partition)
    x.shape.with_rank_at_least(ragged_rank + 1)
    count, length = size_along(x, 0), size_along(x, 1)
    values = reshape_leading(x, 2, [count * length])
    return divide(deepen(values, ragged_rank - 1, dtype), partition.uniform(length, count, dtype))


def merge_with_next(x: Any, axis: int) -> Any:
    """`x` with `axis` and the one after it made into one."""
    if not is_ragged(x):
        sizes = [size_along(x, each) for each in range(axis + 2)]
        return reshape_leading(x, axis + 2, [*sizes[:-2], sizes[-2] * sizes[-1]])
    if axis == 0:
        return x.values
    if axis > 1:
        return divide(merge_with_next(x.values, axis - 1), x._row_partition)
    inner = deepen(x, 2).values
    outer_length, inner_length = x.uniform_row_length, inner.uniform_row_length
    length = None if outer_length is None or inner_length is None else outer_length * inner_length
    return divide(inner.values, RowPartition(gather.gather(inner.row_splits, x.row_splits), length))


def take_rows(x: Any, indices: Tensor) -> Any:
    """The rows of `x` that a vector lists."""
    if not is_ragged(x):
        return gather.gather(x, indices)
    rows = partition.of_lengths(gather.gather(x.row_lengths(), indices), x.uniform_row_length)
    return divide(take_rows(x.values, partition.runs(rows, gather.gather(x.row_starts(), indices))), rows)


def check_same_rows(first: RowPartition, other: RowPartition) -> None:
    mine, theirs = first.row_splits(), other.row_splits()
    if mine is theirs:
        return
    if None not in (first.static_nrows, other.static_nrows) and first.static_nrows != other.static_nrows:
        raise ValueError(f"The ragged tensors must match, but have {first.static_nrows} and {other.static_nrows} rows.")
    message = "The ragged tensors must have the same rows, but"
    partition.check(first.nrows() == other.nrows(), f"{message} have {{}} and {{}}.", first.nrows(), other.nrows())
    partition.check(mine == theirs, f"{message} one ends at value {{}} and at value {{}}.", mine, theirs)
