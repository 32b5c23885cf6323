"""Sums, extremes and statistics along axes."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._src.core import dtypes
from tenfold._src.core.tensor import Tensor
from tenfold._src.lib.numpy.promotion import asarray, inexact, promoted, rank_of
from tenfold._src.lib.numpy.shaping import flat_if_none, moveaxis


def _widened(a: Any, dtype: Any) -> Tensor:
    """Integers and Booleans are added up in 64 bits, unless a dtype is given."""
    a = asarray(a, dtype)
    return (
        a
        if dtype is not None or a.dtype in dtypes.INEXACT
        else tf.cast(a, tf.uint64 if a.dtype.is_unsigned else tf.int64)
    )


def _without_nan(a: Any, replacement: int) -> Tensor:
    a = asarray(a)
    return tf.where(a != a, tf.cast(replacement, a.dtype), a)


def _refuse(out: Any) -> None:
    if out is not None:
        raise ValueError("Tensors cannot be written to, so leave out `out`.")


def sum(a: Any, axis: Any = None, dtype: Any = None, keepdims: Any = None) -> Tensor:
    """The sum along some axes, or all."""
    return tf.reduce_sum(_widened(a, dtype), axis, bool(keepdims))


def prod(a: Any, axis: Any = None, dtype: Any = None, keepdims: Any = None) -> Tensor:
    """The product along some axes, or all."""
    return tf.reduce_prod(_widened(a, dtype), axis, bool(keepdims))


def nansum(a: Any, axis: Any = None, dtype: Any = None, keepdims: Any = None) -> Tensor:
    """`sum`, leaving out NaN."""
    return sum(_without_nan(a, 0), axis, dtype, keepdims)


def nanprod(a: Any, axis: Any = None, dtype: Any = None, keepdims: Any = None) -> Tensor:
    """`prod`, leaving out NaN."""
    return prod(_without_nan(a, 1), axis, dtype, keepdims)


def all(a: Any, axis: Any = None, keepdims: Any = None) -> Tensor:
    """Whether no element along some axes is zero."""
    return tf.reduce_all(asarray(a, tf.bool), axis, bool(keepdims))


def any(a: Any, axis: Any = None, keepdims: Any = None) -> Tensor:
    """Whether any element along some axes is not zero."""
    return tf.reduce_any(asarray(a, tf.bool), axis, bool(keepdims))


def max(a: Any, axis: Any = None, keepdims: Any = None) -> Tensor:
    """The largest element along some axes, or all."""
    return amax(a, axis, None, keepdims)


def min(a: Any, axis: Any = None, keepdims: Any = None) -> Tensor:
    """The smallest element along some axes, or all."""
    return amin(a, axis, None, keepdims)


def ptp(a: Any, axis: Any = None, keepdims: Any = None) -> Tensor:
    """The largest element less the smallest."""
    return max(a, axis, keepdims) - min(a, axis, keepdims)


def std(a: Any, axis: Any = None, keepdims: Any = None) -> Tensor:
    """The standard deviation along some axes, or all."""
    return tf.sqrt(var(a, axis, keepdims=keepdims))


def amax(a: Any, axis: Any = None, out: None = None, keepdims: Any = None) -> Tensor:
    """The largest element along some axes, or all."""
    _refuse(out)
    a = asarray(a)
    return (tf.reduce_any if a.dtype is tf.bool else tf.reduce_max)(a, axis, bool(keepdims))


def amin(a: Any, axis: Any = None, out: None = None, keepdims: Any = None) -> Tensor:
    """The smallest element along some axes, or all."""
    _refuse(out)
    a = asarray(a)
    return (tf.reduce_all if a.dtype is tf.bool else tf.reduce_min)(a, axis, bool(keepdims))


def mean(a: Any, axis: Any = None, dtype: Any = None, out: None = None, keepdims: Any = None) -> Tensor:
    """The mean along some axes, or all."""
    _refuse(out)
    return tf.reduce_mean(inexact(a) if dtype is None else asarray(a, dtype), axis, bool(keepdims))


def nanmean(a: Any, axis: Any = None, dtype: Any = None, keepdims: Any = None) -> Tensor:
    """`mean`, leaving out NaN."""
    a = inexact(asarray(a, dtype))
    return nansum(a, axis, None, keepdims) / sum(a == a, axis, a.dtype, keepdims)


def var(a: Any, axis: Any = None, dtype: Any = None, out: None = None, ddof: int = 0, keepdims: Any = None) -> Tensor:
    """The sum of squared deviations from the mean, divided by the count less `ddof`."""
    _refuse(out)
    a = inexact(asarray(a, dtype))
    spread = tf.math.reduce_variance(a, axis, bool(keepdims))
    if not ddof:
        return spread
    count = tf.cast(tf.size(a) // tf.maximum(tf.size(spread), 1), spread.dtype)
    return spread * count / (count - ddof)


def average(a: Any, axis: Any = None, weights: Any = None, returned: bool = False) -> Any:
    """The weighted mean and, if `returned`, the sum of the weights. They have the shape of `a`, or lie along `axis`."""
    a, weights = map(inexact, promoted(a, 1 if weights is None else weights))
    if weights.ndim == 1 and rank_of(a) > 1:
        if axis is None:
            raise ValueError("A vector of weights for an array of higher rank needs an `axis`.")
        weights = moveaxis(weights[(None,) * (a.ndim - 1)], -1, axis)
    total = tf.reduce_sum(tf.broadcast_to(weights, tf.shape(a)), axis)
    found = tf.reduce_sum(a * weights, axis) / total
    return (found, total) if returned else found


def count_nonzero(a: Any, axis: Any = None) -> Tensor:
    """How many elements along some axes are not zero."""
    return tf.math.count_nonzero(asarray(a), axis)


def argmax(a: Any, axis: int | None = None) -> Tensor:
    """The first index of the largest element along an axis, or in the flattened array."""
    return tf.argmax(*flat_if_none(a, axis))


def argmin(a: Any, axis: int | None = None) -> Tensor:
    """The first index of the smallest element along an axis, or in the flattened array."""
    return tf.argmin(*flat_if_none(a, axis))


def cumsum(a: Any, axis: int | None = None, dtype: Any = None) -> Tensor:
    """The running sum along an axis, or over the flattened array."""
    return tf.cumsum(*flat_if_none(_widened(a, dtype), axis))


def cumprod(a: Any, axis: int | None = None, dtype: Any = None) -> Tensor:
    """The running product along an axis, or over the flattened array."""
    return tf.math.cumprod(*flat_if_none(_widened(a, dtype), axis))


def diff(a: Any, n: int = 1, axis: int = -1) -> Tensor:
    """The differences of neighbours along an axis, taken `n` times over."""
    if n < 0:
        raise ValueError(f"`n` cannot be negative, but is {n}.")
    a = moveaxis(a, axis, 0)
    for _ in range(n):
        a = a[1:] != a[:-1] if a.dtype is tf.bool else a[1:] - a[:-1]
    return moveaxis(a, 0, axis)
