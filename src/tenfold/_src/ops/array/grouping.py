"""Finding distinct values, dealing slices into groups, and merging groups again.

The sizes of the results depend on the keys, so these ops compile only where the keys are constants.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tenfold._src.core import dtypes, shapes
from tenfold._src.core.checks import require
from tenfold._src.core.conversion import convert_to_tensor, convert_together, static_attribute
from tenfold._src.core.dispatch import apply, apply_many
from tenfold._src.core.dtypes import DType
from tenfold._src.core.errors import invalid
from tenfold._src.core.op import Op
from tenfold._src.core.overloads import overloadable
from tenfold._src.core.shapes import Shape, show
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import creation, gather, rows, scatter, shaping, stacking
from tenfold._src.ops.math import arithmetic, ordering, reduction
from tenfold._src.ops.rules import Array, Gradients, Namespace, widened


class Unique(NamedTuple):
    y: Tensor
    idx: Tensor


class UniqueWithCounts(NamedTuple):
    y: Tensor
    idx: Tensor
    count: Tensor  # type: ignore[assignment]


def _first_occurrences(x: Array) -> Array:
    """For each element of a vector, the index of the first that equals it. NaN equals only itself."""
    places = np.arange(len(x))
    if x.dtype.hasobject or not len(x):
        seen: dict[object, int] = {}
        return np.fromiter(map(seen.setdefault, x.tolist(), range(len(x))), np.intp, len(x))
    if x.dtype.kind in "iu" and (span := int(x.max()) - int(lowest := x.min())) < 8 * len(x):
        # A difference that wraps round is right when it is read as unsigned.
        keys, table = (x - lowest).view(f"u{x.itemsize}").astype(np.intp), np.full(span + 1, len(x))
        np.minimum.at(table, keys, places)
        return table.take(keys)
    order = np.argsort(x)
    ordered, found = x.take(order), np.empty_like(places)
    starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    found[order] = np.minimum.reduceat(order, starts).repeat(np.diff(starts, append=len(x)))
    return found


class Distinct(Op, name="Distinct"):
    """Gives where each distinct value first appears, which of them each element is, and how often each occurs."""

    multiple_results = any_rank = kernel_checks_shapes = True
    static_inputs = (0,)

    @staticmethod
    def kernel(xp: Namespace, x: Array, *, dtype: DType) -> Sequence[Array]:
        if x.ndim != 1:
            raise ValueError("not a vector")
        firsts_of_each = _first_occurrences(widened(x))
        firsts = np.flatnonzero(firsts_of_each == np.arange(len(x), dtype=firsts_of_each.dtype))
        numbers = np.empty(len(x), dtype.numpy)
        numbers[firsts] = np.arange(len(firsts))
        slots = numbers.take(firsts_of_each)
        return firsts, slots, np.bincount(slots)

    @staticmethod
    def dtype(x: Operand, *, dtype: DType) -> Sequence[DType]:
        if dtype not in dtypes.INDEX:
            raise invalid(f"`out_idx` must be int32 or int64, but is {dtype.name}.")
        return dtype, dtype, dtype

    @classmethod
    def shape(cls, x: Operand, *, dtype: DType) -> Sequence[Shape]:
        if not shapes.compatible(x.shape, (None,)):
            raise invalid(
                f"`unique` needs a vector, but got the shape {show(x.shape)}.\n\nFlatten it with `tf.reshape`."
            )
        count = None if x.value is None else len(cls.kernel(np, x.value, dtype=dtype)[0])
        return (count,), x.shape or (None,), (count,)


def _slice_shape(data: Shape, keys: Shape, what: str) -> Any:
    """The shape of the slice of `data` that goes with each key."""
    if data is None or keys is None:
        return None
    if not shapes.compatible(data[: len(keys)], keys):
        raise invalid(f"The shape of `data`, {show(data)}, must start with that of {what}, {show(keys)}.")
    return data[len(keys) :]


class Partition(Op, name="Partition"):
    multiple_results = checks = kernel_checks_shapes = rearranges = True
    static_inputs = (1,)

    @staticmethod
    def kernel(xp: Namespace, data: Array, groups: Array, *, count: int) -> Sequence[Array]:
        table = data.reshape((groups.size, *_slice_shape(data.shape, groups.shape, "`partitions`")))
        require(rows.in_range(groups, count), f"Partition {{}} is not in [0, {count}).", groups)
        return [rows.take(xp, table, np.flatnonzero(groups == group)) for group in range(count)]

    @staticmethod
    def dtype(data: Operand, groups: Operand, *, count: int) -> Sequence[DType]:
        if groups.dtype is not dtypes.int32:
            raise invalid(f"`partitions` must be int32, but is {groups.dtype.name}.\n\nConvert it with `tf.cast`.")
        return [data.dtype] * count

    @staticmethod
    def shape(data: Operand, groups: Operand, *, count: int) -> Sequence[Shape]:
        each = _slice_shape(data.shape, groups.shape, "`partitions`")
        return [(None if groups.value is None else int(np.sum(groups.value == g)), *each) for g in range(count)]

    @classmethod
    def can_fail(cls, *operands: Operand, **attrs: Any) -> bool:
        return not rows.known_in_range(operands[1], [attrs["count"]])

    @staticmethod
    def gradient(upstreams: Sequence[Tensor], results: Any, data: Tensor, groups: Tensor, *, count: int) -> Gradients:
        return (lambda: apply(Unpartition, stacking.concat(list(upstreams), 0), groups, count=count),)


class Unpartition(Op, name="Unpartition"):
    """Takes the results of `Partition`, end to end, and puts their slices back where they came from."""

    kernel_checks_shapes = True

    @staticmethod
    def kernel(xp: Namespace, joined: Array, groups: Array, *, count: int) -> Array:
        places = ordering.inverse(xp, ordering.order(xp, groups.reshape(-1)))
        return rows.take(xp, joined, places.reshape(groups.shape))

    @staticmethod
    def shape(joined: Operand, groups: Operand, *, count: int) -> Shape:
        return (*groups.shape, *joined.shape[1:])

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, joined: Tensor, groups: Tensor, *, count: int) -> Gradients:
        return (lambda: stacking.concat(apply_many(Partition, upstream, groups, count=count), 0),)


def unique_with_counts(x: Any, out_idx: Any = dtypes.int32, name: str | None = None) -> UniqueWithCounts:
    """What `unique` gives, and how often each distinct value occurs."""
    vector = convert_to_tensor(x)
    firsts, slots, counts = apply_many(Distinct, vector, dtype=dtypes.as_dtype(out_idx))
    return UniqueWithCounts(gather.gather(vector, firsts), slots, counts)


def unique(x: Any, out_idx: Any = dtypes.int32, name: str | None = None) -> Unique:
    """The distinct values of a vector in order of first appearance, and the place of each element among them."""
    return Unique(*unique_with_counts(x, out_idx)[:2])


@overloadable
def dynamic_partition(data: Any, partitions: Any, num_partitions: int, name: str | None = None) -> list[Tensor]:
    """The slices of `data`, each dealt into the result that its entry in `partitions` names."""
    count = static_attribute(num_partitions, "num_partitions")
    if count < 1:
        raise invalid(f"`num_partitions` must be at least 1, but is {count}.")
    groups = convert_to_tensor(partitions, dtype_hint=dtypes.int32)
    return apply_many(Partition, convert_to_tensor(data), groups, count=count)


def dynamic_stitch(indices: Any, data: Any, name: str | None = None) -> Tensor:
    """A tensor with each slice of `data[k]` in the row that `indices[k]` names. The last for a row stands."""
    if not isinstance(indices, list | tuple) or not isinstance(data, list | tuple):
        raise TypeError("`indices` and `data` must be lists of tensors.")
    if len(indices) != len(data) or not data:
        raise ValueError(f"`indices` and `data` need one length, above 0, but have {len(indices)} and {len(data)}.")
    keys = [convert_to_tensor(each, dtypes.int32) for each in indices]
    tables = [_one_row_per_key(values, each) for values, each in zip(convert_together(*data), keys, strict=True)]
    places = stacking.concat([shaping.reshape(each, [-1, 1]) for each in keys], 0)
    known = [each.operand.value for each in keys]
    if any(values is None for values in known):
        length: Any = arithmetic.maximum(reduction.reduce_max(places), -1) + 1
    else:
        length = max(int(values.max(initial=-1)) for values in known) + 1
    # Scatter row numbers and gather the rows, so that one that is overwritten gets no gradient.
    spare = shaping.size(places)
    sources = apply(scatter.ScatterUpdate, creation.fill([length], spare), creation.range_(spare), places)
    blank = creation.zeros(stacking.concat([[1], shaping.shape(tables[0])[1:]], 0), tables[0].dtype)
    return gather.gather(stacking.concat([*tables, blank], 0), sources)


def _one_row_per_key(values: Tensor, keys: Tensor) -> Tensor:
    _slice_shape(values.dims, keys.dims, "`indices`")
    return shaping.reshape(
        values, stacking.concat([[shaping.size(keys)], shaping.shape(values)[shaping.rank(keys) :]], 0)
    )
