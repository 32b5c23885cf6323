"""Arithmetic on sparse tensors."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from tenfold._src.core import dtypes, nest
from tenfold._src.core.conversion import convert_index, convert_to_tensor
from tenfold._src.core.overloads import overload
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops import operators
from tenfold._src.ops.array import axes, creation, gather, scatter, shaping, stacking
from tenfold._src.ops.math import (
    arithmetic,
    bessel,
    casting,
    counting,
    elementary,
    logic,
    reduction,
    segments,
    special,
    trigonometry,
)
from tenfold._src.ops.math.casting import cast
from tenfold._src.ops.ragged import joining, layout
from tenfold._src.ops.ragged.partition import check, greatest
from tenfold._src.ops.ragged.ragged_tensor import RaggedTensor
from tenfold._src.ops.sparse import arranging, places, product
from tenfold._src.ops.sparse.sparse_tensor import SparseTensor, require_sparse


def map_values(op: Callable[..., Any], *args: Any, **kwargs: Any) -> SparseTensor:
    """`op` with each sparse argument replaced by its values, and the result put at the places that they share."""
    sparse = [x for x in nest.flatten([args, kwargs]) if isinstance(x, SparseTensor)]
    if not sparse:
        raise ValueError("`map_values` needs at least one SparseTensor among its arguments.")
    for other in sparse[1:]:
        _check_same_shape(sparse[0], other.dense_shape)
        check(sparse[0].indices == other.indices, "The sparse arguments of `map_values` must have the same indices.")
    args, kwargs = nest.map_structure(lambda x: x.values if isinstance(x, SparseTensor) else x, [args, kwargs])
    return sparse[0].with_values(op(*args, **kwargs))


def _check_same_shape(x: SparseTensor, sizes: Tensor) -> None:
    ranks = shaping.size(x.dense_shape), shaping.size(sizes)
    check(ranks[0] == ranks[1], "The operands must have one shape, but have ranks {} and {}.", *ranks)
    check(x.dense_shape == sizes, "The operands must have one shape, but an axis is {} and {}.", x.dense_shape, sizes)


def _on_either_place(function: Callable[..., Tensor], a: SparseTensor, b: SparseTensor) -> SparseTensor:
    """`function` wherever either has an entry, with zero for the other if it has none."""
    _check_same_shape(a, b.dense_shape)
    indices, numbers = places.distinct(stacking.concat([a.indices, b.indices], 0))
    first, count = shaping.size(a.values), shaping.shape(indices)[0]
    left = segments.unsorted_segment_sum(a.values, numbers[:first], count)
    right = segments.unsorted_segment_sum(b.values, numbers[first:], count)
    return SparseTensor(indices, function(left, right), a.dense_shape)


def add(a: Any, b: Any, threshold: Any = 0) -> Any:
    """The sum, which is dense if an operand is. Where two entries meet, a sum smaller than `threshold` is left out."""
    if isinstance(a, SparseTensor) and isinstance(b, SparseTensor):
        total = _on_either_place(arithmetic.add, a, b)
        if isinstance(threshold, int | float) and threshold == 0:
            return total
        marks = [x.with_values(creation.ones_like(x.values, dtypes.int32)) for x in (a, b)]
        is_shared = _on_either_place(arithmetic.minimum, *marks).values > 0
        return arranging.retain(total, ~(is_shared & (arithmetic.abs_(total.values) < threshold)))
    x, other = (a, b) if isinstance(a, SparseTensor) else (require_sparse(b), a)
    dense = convert_to_tensor(other, dtype_hint=x.dtype)
    _check_same_shape(x, shaping.shape(dense, dtypes.int64))
    return scatter.tensor_scatter_nd_add(dense, x.indices, x.values)


def maximum(sp_a: Any, sp_b: Any, name: str | None = None) -> SparseTensor:
    """The larger of two sparse tensors wherever either has an entry. A missing one counts as 0."""
    return _on_either_place(arithmetic.maximum, require_sparse(sp_a), require_sparse(sp_b))


def minimum(sp_a: Any, sp_b: Any, name: str | None = None) -> SparseTensor:
    """The smaller of two sparse tensors wherever either has an entry. A missing one counts as 0."""
    return _on_either_place(arithmetic.minimum, require_sparse(sp_a), require_sparse(sp_b))


def _reduce(combine: Callable[..., Tensor], x: SparseTensor, axis: Any, keepdims: Any, sparse: bool) -> Any:
    rank, sizes = layout.rank_of(x), arranging.sizes_of(x)
    reduced = set(range(rank)) if axis is None else joining.axes_of(x, axis)
    kept = [each for each in range(rank) if keepdims or each not in reduced]
    shape = convert_to_tensor([1 if each in reduced else sizes[each] for each in kept], dtypes.int64)
    columns = [x.indices[:, each] * int(each not in reduced) for each in kept]
    indices = stacking.stack(columns, 1) if kept else x.indices[:, :0]
    if sparse:
        indices, numbers = places.distinct(indices)
        return SparseTensor(indices, combine(x.values, numbers, shaping.shape(indices)[0]), shape)
    return shaping.reshape(combine(x.values, places.ravel(indices, shape), reduction.reduce_prod(shape)), shape)


def reduce_sum(
    sp_input: Any, axis: Any = None, keepdims: Any = None, output_is_sparse: bool = False, name: str | None = None
) -> Any:
    """The sum of the entries along `axis`, or of all of them."""
    return _reduce(segments.unsorted_segment_sum, require_sparse(sp_input), axis, keepdims, output_is_sparse)


def _max_or_zero(values: Tensor, ids: Tensor, count: Tensor) -> Tensor:
    occupied = segments.unsorted_segment_sum(creation.ones_like(ids), ids, count) > 0
    return logic.select(occupied, segments.unsorted_segment_max(values, ids, count), 0)


def reduce_max(
    sp_input: Any, axis: Any = None, keepdims: Any = None, output_is_sparse: bool = False, name: str | None = None
) -> Any:
    """The largest entry along `axis`, or of all. Missing elements do not count, but where all are missing it is 0."""
    return _reduce(_max_or_zero, require_sparse(sp_input), axis, keepdims, output_is_sparse)


def softmax(sp_input: Any, name: str | None = None) -> SparseTensor:
    """The softmax along the last axis, over the entries alone."""
    x = require_sparse(sp_input)
    rows, ids = places.distinct(x.indices[:, :-1])
    count = shaping.shape(rows)[0]
    powers = elementary.exp(x.values - gather.gather(segments.unsorted_segment_max(x.values, ids, count), ids))
    return x.with_values(powers / gather.gather(segments.unsorted_segment_sum(powers, ids, count), ids))


def sparse_dense_matmul(
    sp_a: Any, b: Any, adjoint_a: bool = False, adjoint_b: bool = False, name: str | None = None
) -> Tensor:
    """The dense product of two matrices, of which either one is sparse."""
    if isinstance(b, SparseTensor) and not isinstance(sp_a, SparseTensor):
        flipped = sparse_dense_matmul(b, sp_a, not adjoint_b, not adjoint_a)
        return axes.transpose(flipped, conjugate=True)
    a = require_sparse(sp_a)
    dense = convert_to_tensor(b, dtype_hint=a.dtype)
    ranks = shaping.size(a.dense_shape), shaping.rank(dense)
    check((ranks[0] == 2) & (ranks[1] == 2), "`sparse_dense_matmul` needs matrices, but got ranks {} and {}.", *ranks)
    dense = axes.transpose(dense, conjugate=True) if adjoint_b else dense
    outer, inner = (1, 0) if adjoint_a else (0, 1)
    sizes = a.dense_shape[inner], layout.nrows(dense)
    check(sizes[0] == sizes[1], "Cannot multiply a matrix with {} columns by one with {} rows.", *sizes)
    weights = casting.conj(a.values) if adjoint_a else a.values
    return product.sum_rows(dense, weights, a.indices[:, outer], a.indices[:, inner], a.dense_shape[outer])


def _over_segments(
    data: Any, indices: Any, ids: Any, count: Any, sparse_gradient: bool, divisor: Callable[[Tensor], Tensor] | None
) -> Tensor:
    """`divisor` takes the number of rows in each segment."""
    table, indices, ids = (
        convert_to_tensor(data),
        gather.convert_integers(indices),
        casting.as_index(ids, "Segment ids"),
    )
    check(ids[:-1] <= ids[1:], "Segment ids must not decrease, but {} follows {}.", ids[1:], ids[:-1])
    count = greatest(ids[-1:] + 1) if count is None else count
    totals = product.sum_rows(table, creation.ones_like(ids, table.dtype), ids, indices, count, sparse_gradient)
    if divisor is None:
        return totals
    return totals / divisor(segments.divisors(totals, ids, convert_index(count)))


def segment_sum(
    data: Any, indices: Any, segment_ids: Any, num_segments: Any = None, name: Any = None, sparse_gradient: bool = False
) -> Tensor:
    """`tf.math.segment_sum` of the rows of `data` at `indices`."""
    return _over_segments(data, indices, segment_ids, num_segments, sparse_gradient, None)


def segment_mean(
    data: Any, indices: Any, segment_ids: Any, num_segments: Any = None, name: Any = None, sparse_gradient: bool = False
) -> Tensor:
    """`tf.math.segment_mean` of the rows of `data` at `indices`."""
    return _over_segments(data, indices, segment_ids, num_segments, sparse_gradient, lambda sizes: sizes)


def segment_sqrt_n(
    data: Any, indices: Any, segment_ids: Any, num_segments: Any = None, name: Any = None, sparse_gradient: bool = False
) -> Tensor:
    """`segment_sum`, over the square root of the number of rows in each segment."""
    return _over_segments(data, indices, segment_ids, num_segments, sparse_gradient, elementary.sqrt)


def _entries(x: Any) -> tuple[Tensor, Any, Tensor]:
    """The values of a dense, ragged or sparse tensor, the row of each, and the number of rows."""
    if not isinstance(x, SparseTensor):
        x = layout.convert(x)
        if layout.rank_of(x) < 2:
            return shaping.reshape(x, [-1]), None, shaping.size(x)
        x = layout.deepen(x, 1).to_sparse()
    return x.values, x.indices[:, 0] if layout.rank_of(x) > 1 else None, arranging.sizes_of(x)[0]


def bincount(
    values: Any,
    weights: Any = None,
    axis: Any = 0,
    minlength: Any = None,
    maxlength: Any = None,
    binary_output: bool = False,
    name: str | None = None,
) -> SparseTensor:
    """How often each value occurs, or the sum of its weights, as a sparse tensor. `axis=-1` counts each row apart."""
    if weights is not None and binary_output:
        raise ValueError("`weights` and `binary_output` cannot be used together.")
    if axis not in (None, 0, -1):
        raise ValueError(f"`axis` must be None, 0 or -1, but got {axis}.")
    ids, rows, row_count = _entries(values)
    ones, ids = creation.ones_like(ids), cast(ids, dtypes.int64)
    check(ids >= 0, "`bincount` cannot count the negative value {}.", ids)
    amounts = ones if weights is None else _entries(weights)[0]
    width = arithmetic.maximum(greatest(ids + 1), cast(0 if minlength is None else minlength, dtypes.int64))
    width = width if maxlength is None else cast(maxlength, dtypes.int64)
    columns, sizes = ([rows, ids], [row_count, width]) if axis == -1 and rows is not None else ([ids], [width])
    counted = arranging.retain(SparseTensor(stacking.stack(columns, 1), amounts, sizes), ids < width)
    indices, numbers = places.distinct(counted.indices)
    totals = segments.unsorted_segment_sum(counted.values, numbers, shaping.shape(indices)[0])
    return SparseTensor(indices, creation.ones_like(totals) if binary_output else totals, sizes)


@overload(counting.bincount, SparseTensor)
def _dense_bincount(x: SparseTensor, weights: Any, low: Any, high: Any, dtype: Any, axis: Any, binary: bool) -> Tensor:
    ids, rows, count = _entries(x)
    amounts = None if weights is None else _entries(weights)[0]
    if axis == -1 and rows is not None:
        ids = RaggedTensor.from_value_rowids(ids, rows, count)  # type: ignore[assignment]
        amounts = None if amounts is None else RaggedTensor.from_value_rowids(amounts, rows, count)  # type: ignore[assignment]
    return counting.bincount(ids, amounts, low, high, dtype, None, axis, binary)


def with_dense(function: Callable[..., Tensor]) -> Callable[..., SparseTensor]:
    """An operator whose right operand is dense, and is broadcast to the sparse one."""

    def method(x: SparseTensor, other: Any) -> SparseTensor:
        dense = convert_to_tensor(other, dtype_hint=x.dtype)
        if dense.ndim != 0:
            sizes = shaping.shape(dense, dtypes.int64)
            extra = layout.rank_of(x) - layout.rank_of(dense)
            check(extra >= 0, "A sparse tensor cannot be broadcast to the higher rank of a dense one.")
            mine = x.dense_shape[extra:]
            check((sizes == mine) | (sizes == 1), "Cannot broadcast a dense axis of {} to a sparse {}.", sizes, mine)
            dense = gather.gather_nd(dense, arithmetic.minimum(x.indices[:, extra:], sizes - 1))
        return x.with_values(function(x.values, dense))

    return method


operators.attach(SparseTensor, {"mul": with_dense(arithmetic.multiply), "truediv": with_dense(arithmetic.truediv)})

# TensorFlow applies these to the entries alone.
_OF_ENTRIES: list[Callable[..., Any]] = [
    *(arithmetic.abs_, arithmetic.negative, arithmetic.sign, casting.cast, special.erf),
    *(elementary.sqrt, elementary.square, elementary.tanh, bessel.bessel_i0e, bessel.bessel_i1e),
    *(trigonometry.sin, trigonometry.tan, trigonometry.asin, trigonometry.atan, trigonometry.asinh, trigonometry.atanh),
]
for _each in _OF_ENTRIES:
    overload(_each, SparseTensor)(functools.partial(map_values, _each))
