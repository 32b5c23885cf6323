"""Counting elements, by value or by bin."""

from __future__ import annotations

from typing import Any

from tenfold._src.core import dtypes
from tenfold._src.core.checks import require
from tenfold._src.core.conversion import convert_like, convert_to_tensor, convert_together, get_static_value
from tenfold._src.core.dispatch import apply
from tenfold._src.core.op import Op
from tenfold._src.core.overloads import overloadable
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import creation, identity, shaping
from tenfold._src.ops.math import arithmetic, casting, elementary, logic, reduction, segments
from tenfold._src.ops.rules import Array, Namespace, same_shape


class Provided(Op, name="Provided"):
    """Passes on `x` if all of `ok` is true. Otherwise it fails, with the offending `detail` in the message."""

    any_rank = checks = True
    shape = staticmethod(same_shape)

    @staticmethod
    def kernel(xp: Namespace, x: Array, ok: Array, detail: Array, *, message: str) -> Array:
        require(ok, message, detail)
        return x


def _checked(x: Tensor, ok: Tensor, message: str) -> Tensor:
    return apply(Provided, x, ok, x, message=message)


def _length_for(ids: Tensor) -> Tensor:
    return arithmetic.maximum(reduction.reduce_max(ids), -1) + 1


def count_nonzero(
    input: Any, axis: Any = None, keepdims: bool | None = None, dtype: Any = dtypes.int64, name: str | None = None
) -> Tensor:
    """How many elements are not zero, false or the empty string, over `axis` or over everything."""
    x = convert_to_tensor(input)
    flags = casting.cast(logic.not_equal(x, creation.zero(x.dtype)), dtypes.int64)
    return casting.cast(reduction.reduce_sum(flags, axis, bool(keepdims)), dtype)


def zero_fraction(value: Any, name: str | None = None) -> Tensor:
    """The share of the elements that are zero, as a float32."""
    x = convert_to_tensor(value)
    flags = casting.cast(logic.equal(x, creation.zero(x.dtype)), dtypes.float64)
    return casting.cast(reduction.reduce_mean(flags), dtypes.float32)


def _bin_count(ids: Tensor, minlength: Any, maxlength: Any) -> Tensor:
    low, high = (None if bound is None else convert_to_tensor(bound, ids.dtype) for bound in (minlength, maxlength))
    known_low, known_high = get_static_value(low), get_static_value(high)
    if known_low is not None and known_high is not None:
        if known_high < known_low:
            raise ValueError(f"`maxlength` ({known_high}) cannot be less than `minlength` ({known_low}).")
        if known_high == known_low:
            # The length does not depend on the data, so the count can be compiled.
            return convert_to_tensor(low)
    count = _length_for(ids) if low is None else arithmetic.maximum(_length_for(ids), low)
    return count if high is None else arithmetic.minimum(count, high)


@overloadable
def bincount(
    arr: Any,
    weights: Any = None,
    minlength: Any = None,
    maxlength: Any = None,
    dtype: Any = dtypes.int32,
    name: str | None = None,
    axis: int | None = None,
    binary_output: bool = False,
) -> Tensor:
    """How often each of 0, 1, 2... occurs, or the sum of its weights. `axis=-1` counts each row of a matrix apart."""
    if weights is not None and binary_output:
        raise ValueError("`weights` and `binary_output` cannot be used together.")
    if axis not in (None, 0, -1):
        raise ValueError(f"`axis` must be None, 0 or -1, but got {axis}.")
    ids = convert_to_tensor(arr)
    ids = ids if ids.dtype in dtypes.INDEX else casting.cast(ids, dtypes.int32)
    count = _bin_count(ids, minlength, maxlength)
    ids = _checked(ids, ids >= 0, "`bincount` cannot count the negative value {}.")
    amounts = creation.ones_like(ids, dtype) if weights is None else convert_to_tensor(weights)
    if axis == -1 and ids.ndim not in (0, 1):
        ids = identity.ensure_shape(ids, [None, None])
        rows = shaping.shape(ids, ids.dtype)[0]
        places = logic.select(ids < count, ids + creation.range_(rows)[:, None] * count, -1)
        totals = shaping.reshape(segments.unsorted_segment_sum(amounts, places, rows * count), [rows, count])
    else:
        places = shaping.reshape(logic.select(ids < count, ids, -1), [-1])
        totals = segments.unsorted_segment_sum(shaping.reshape(amounts, [-1]), places, count)
    return casting.cast(logic.not_equal(totals, 0), totals.dtype) if binary_output else totals


def _without_spare_axis(x: Tensor, other: Tensor) -> Tensor:
    spare = None not in (x.ndim, other.ndim) and x.ndim == other.ndim + 1 and x.dims[-1] in (1, None)
    return shaping.reshape(x, shaping.shape(x)[:-1]) if spare else x


def confusion_matrix(
    labels: Any,
    predictions: Any,
    num_classes: Any = None,
    weights: Any = None,
    dtype: Any = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """How often each label (the row) was given each prediction (the column), or the sum of those pairs' weights."""
    rows, columns = casting.cast(labels, dtypes.int64), casting.cast(predictions, dtypes.int64)
    rows, columns = _without_spare_axis(rows, columns), _without_spare_axis(columns, rows)
    pairs = identity.ensure_shape(convert_to_tensor([rows, columns]), [2, None])
    count = _length_for(pairs) if num_classes is None else casting.cast(num_classes, dtypes.int64)
    message = "Labels and predictions must be at least 0 and below the number of classes, but one is {}."
    pairs = _checked(pairs, (pairs >= 0) & (pairs < count), message)
    amounts = creation.ones_like(rows, dtype) if weights is None else casting.cast(weights, dtype)
    amounts.shape.assert_is_compatible_with(rows.shape)
    totals = segments.unsorted_segment_sum(amounts, pairs[0] * count + pairs[1], count * count)
    return shaping.reshape(totals, [count, count])


def _bins(values: Tensor, limits: Tensor, nbins: Any) -> Tensor:
    count = convert_to_tensor(nbins, dtypes.int32)
    fraction = (values - limits[0]) / (limits[1] - limits[0])
    width = casting.cast(_checked(count, count > 0, "`nbins` must be positive, but is {}."), fraction.dtype)
    bins = arithmetic.maximum(arithmetic.minimum(elementary.floor(width * fraction), width - 1), 0)
    return casting.cast(bins, dtypes.int32)


def histogram_fixed_width_bins(
    values: Any, value_range: Any, nbins: Any = 100, dtype: Any = dtypes.int32, name: str | None = None
) -> Tensor:
    """Which of `nbins` equal parts of `value_range` holds each value. Those outside it go to the nearer end."""
    x = convert_to_tensor(values)
    return casting.cast(_bins(x, convert_like(value_range, x.dtype), nbins), dtype)


def histogram_fixed_width(
    values: Any, value_range: Any, nbins: Any = 100, dtype: Any = dtypes.int32, name: str | None = None
) -> Tensor:
    """How many values fall in each of `nbins` equal parts of `value_range`. Those outside it go to the nearer end."""
    x, limits = convert_together(values, value_range)
    limits = identity.ensure_shape(limits, [2])
    limits = _checked(
        limits,
        elementary.is_finite(casting.cast(limits, dtypes.float64)) & (limits[0] < limits[1]),
        "`value_range` must be finite and increasing, but it has the limit {}.",
    )
    x, limits = casting.cast(x, dtypes.float64), casting.cast(limits, dtypes.float64)
    bins = _bins(_checked(x, ~elementary.is_nan(x), "A histogram has no bin for {}."), limits, nbins)
    return segments.unsorted_segment_sum(creation.ones_like(bins, dtype), bins, nbins)
