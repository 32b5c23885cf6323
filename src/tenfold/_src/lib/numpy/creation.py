"""Making arrays."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.lib.numpy.promotion import asarray, inexact, promoted, rank_of
from tenfold._src.lib.numpy.shaping import as_sizes, moveaxis
from tenfold._src.ops.array.stacking import size_along


def array(val: Any, dtype: Any = None, copy: bool = True, ndmin: int = 0) -> Tensor:
    """`val` as a tensor, with leading axes of size 1 to bring its rank up to `ndmin`."""
    tensor = asarray(val, dtype)
    return tensor[(None,) * (ndmin - rank_of(tensor))] if ndmin and ndmin > rank_of(tensor) else tensor


def copy(a: Any) -> Tensor:
    """A new tensor with the value of `a`."""
    return tf.identity(asarray(a))


def full(shape: Any, fill_value: Any, dtype: Any = None) -> Tensor:
    """`fill_value`, broadcast to `shape`."""
    return tf.broadcast_to(asarray(fill_value, dtype), as_sizes(shape))


def zeros(shape: Any, dtype: Any = float) -> Tensor:
    """An array of zeros."""
    return full(shape, 0, dtype or float)


def ones(shape: Any, dtype: Any = float) -> Tensor:
    """An array of ones."""
    return full(shape, 1, dtype or float)


def full_like(
    a: Any, fill_value: Any, dtype: Any = None, order: str = "K", subok: bool = True, shape: Any = None
) -> Tensor:
    """`fill_value` with the shape and dtype of `a`, unless others are given."""
    a = asarray(a)
    return full(tf.shape(a) if shape is None else shape, fill_value, dtype or a.dtype)


def zeros_like(a: Any, dtype: Any = None) -> Tensor:
    """Zeros with the shape of `a`, and by default its dtype."""
    return full_like(a, 0, dtype)


def ones_like(a: Any, dtype: Any = None) -> Tensor:
    """Ones with the shape of `a`, and by default its dtype."""
    return full_like(a, 1, dtype)


def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None) -> Tensor:
    """The numbers from `start` up to, but not including, `stop`. One argument is the stop."""
    bounds = promoted(0, start, step) if stop is None else promoted(start, stop, step)
    wide = tf.float64 if bounds[0].dtype.is_floating else tf.int64
    first, last, delta = (tf.cast(each, wide) for each in bounds)
    last = tf.where((last > first) == (delta > 0), last, first)
    return asarray(tf.range(first, last, delta), dtype or bounds[0].dtype)


def linspace(
    start: Any,
    stop: Any,
    num: Any = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = float,
    axis: int = 0,
) -> Any:
    """`num` evenly spaced values from `start` to `stop` along a new axis, and with `retstep` their spacing."""
    first, last = map(inexact, promoted(start, stop))
    gaps = tf.cast(num - int(endpoint), first.dtype)
    ends = tf.stack([first + 0 * last, last + 0 * first])
    values = tf.linspace(ends[0], ends[1], tf.maximum(num + int(not endpoint), 1))[:num]
    values = moveaxis(values if dtype is None else asarray(values, dtype), 0, axis)
    return (values, (last - first) / gaps) if retstep else values


def logspace(
    start: Any, stop: Any, num: Any = 50, endpoint: bool = True, base: Any = 10.0, dtype: Any = None, axis: int = 0
) -> Tensor:
    """`base` to the power of each value of `linspace`."""
    powers = linspace(start, stop, num, endpoint, dtype=None, axis=axis)
    return asarray(tf.pow(asarray(base, powers.dtype), powers), dtype)


def geomspace(start: Any, stop: Any, num: Any = 50, endpoint: bool = True, dtype: Any = None, axis: int = 0) -> Tensor:
    """`num` values from `start` to `stop`, each a fixed multiple of the one before."""
    first, last = map(inexact, promoted(start, stop))
    values = first * tf.exp(linspace(0, tf.math.log(last / first), num, endpoint, dtype=None))
    return moveaxis(asarray(values, dtype), 0, axis)


def _offsets(rows: Any, columns: Any) -> Tensor:
    """For each place of a matrix, which diagonal it is on."""
    return arange(rows if columns is None else columns, dtype=tf.int64) - arange(rows, dtype=tf.int64)[:, None]


def eye(N: Any, M: Any = None, k: Any = 0, dtype: Any = float) -> Tensor:
    """A matrix with ones on diagonal `k`, and zeros elsewhere."""
    return asarray(_offsets(N, M) == asarray(k, tf.int64), dtype or float)


def identity(n: Any, dtype: Any = float) -> Tensor:
    """The identity matrix."""
    return eye(n, dtype=dtype)


def tri(N: Any, M: Any = None, k: Any = 0, dtype: Any = None) -> Tensor:
    """A matrix with ones on and below diagonal `k`, and zeros above it."""
    return asarray(_offsets(N, M) <= asarray(k, tf.int64), dtype or float)


def tril(m: Any, k: Any = 0) -> Tensor:
    """`m` with zeros above diagonal `k` of its last two axes."""
    m = asarray(m)
    return tf.where(tri(size_along(m, -2), size_along(m, -1), k, tf.bool), m, tf.zeros([], m.dtype))


def triu(m: Any, k: Any = 0) -> Tensor:
    """`m` with zeros below diagonal `k` of its last two axes."""
    m = asarray(m)
    return tf.where(tri(size_along(m, -2), size_along(m, -1), k - 1, tf.bool), tf.zeros([], m.dtype), m)


def meshgrid(*xi: Any, indexing: str = "xy") -> list[Tensor]:
    """For each vector, its coordinate at every point of the grid that they span."""
    return tf.meshgrid(*promoted(*xi), indexing=indexing)


def vander(x: Any, N: Any = None, increasing: bool = False) -> Tensor:
    """The first `N` powers of each element of a vector, highest first unless `increasing`."""
    x = asarray(x)
    powers = arange(size_along(x, 0) if N is None else N, dtype=x.dtype)
    return tf.pow(x[:, None], powers if increasing else powers[::-1])
