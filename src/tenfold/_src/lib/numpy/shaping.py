"""Reshaping, joining and splitting arrays."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

import tenfold as tf
from tenfold._src.core.tensor import Tensor, TensorLike
from tenfold._src.lib.numpy.promotion import asarray, axis_of, promoted, rank_of
from tenfold._src.ops.array.stacking import size_along


def as_sizes(shape: Any) -> Tensor:
    return tf.reshape(asarray(shape, tf.int64), [-1])


def shape(a: Any) -> Any:
    """The sizes of `a`: a tuple if all are known, and otherwise a tensor."""
    a = asarray(a)
    return tuple(a.shape) if a.shape.is_fully_defined() else tf.shape(a)


def ndim(a: Any) -> Any:
    """The number of axes of `a`."""
    a = asarray(a)
    return tf.rank(a) if a.ndim is None else a.ndim


def size(x: Any, axis: int | None = None) -> Any:
    """The number of elements of `x`, or its size along one axis."""
    x = asarray(x)
    if axis is not None:
        return size_along(x, axis)
    return x.shape.num_elements() if x.shape.is_fully_defined() else tf.size(x)


def reshape(a: Any, newshape: Any, order: str = "C") -> Tensor:
    """The elements of `a` with another shape, read and written by rows (`"C"`) or by columns (`"F"`)."""
    if order not in ("C", "F"):
        raise ValueError(f"`order` must be 'C' or 'F', but is {order!r}.")
    if order == "F":
        return tf.transpose(tf.reshape(transpose(a), as_sizes(newshape)[::-1]))
    return tf.reshape(asarray(a), as_sizes(newshape))


def ravel(a: Any, order: str = "C") -> Tensor:
    """The elements of `a` as a vector."""
    return reshape(a, -1, order)


def flat_if_none(a: Any, axis: Any) -> tuple[Tensor, Any]:
    return (ravel(a), 0) if axis is None else (asarray(a), axis)


def transpose(a: Any, axes: Any = None) -> Tensor:
    """`a` with its axes in the given order, or reversed."""
    a = asarray(a)
    return tf.transpose(a, None if axes is None else [axis_of(axis, len(axes)) for axis in axes])


def moveaxis(a: Any, source: Any, destination: Any) -> Tensor:
    """`a` with some axes moved to new places, and the others in their order."""
    a = asarray(a)
    # NumPy works out the order, on an array that holds nothing and whose sizes are the numbers of its axes.
    return tf.transpose(a, np.moveaxis(np.empty(range(rank_of(a))), source, destination).shape)


def swapaxes(a: Any, axis1: int, axis2: int) -> Tensor:
    """`a` with two axes exchanged."""
    a = asarray(a)
    return tf.transpose(a, np.swapaxes(np.empty(range(rank_of(a))), axis1, axis2).shape)


def expand_dims(a: Any, axis: int) -> Tensor:
    """`a` with a new axis of size 1."""
    return tf.expand_dims(asarray(a), axis)


def squeeze(a: Any, axis: Any = None) -> Tensor:
    """`a` without its axes of size 1, or without those given."""
    return tf.squeeze(asarray(a), axis)


def _at_least(arrays: Sequence[Any], *subscripts: Any) -> Any:
    found = [x[subscripts[x.ndim]] if rank_of(x) < len(subscripts) else x for x in map(asarray, arrays)]
    return found[0] if len(found) == 1 else found


def atleast_1d(*arys: Any) -> Any:
    """Each array, with a scalar as a vector."""
    return _at_least(arys, None)


def atleast_2d(*arys: Any) -> Any:
    """Each array, with a scalar or vector as one row."""
    return _at_least(arys, (None, None), None)


def atleast_3d(*arys: Any) -> Any:
    """Each array with three axes or more: a vector becomes `[1, n, 1]`, and a matrix `[m, n, 1]`."""
    return _at_least(arys, (None, None, None), (None, ..., None), (..., None))


def broadcast_to(array: Any, shape: Any) -> Tensor:
    """`array` repeated to have `shape`."""
    return tf.broadcast_to(asarray(array), as_sizes(shape))


def broadcast_arrays(*args: Any) -> list[Tensor]:
    """The arrays, each broadcast to the shape of them all."""
    arrays = list(map(asarray, args))
    common = functools.reduce(tf.broadcast_dynamic_shape, map(tf.shape, arrays))
    return [tf.broadcast_to(each, common) for each in arrays]


def concatenate(arys: Any, axis: int | None = 0) -> Tensor:
    """The arrays joined along an axis that they have or, with `None`, flattened and joined."""
    return tf.concat([flat_if_none(each, axis)[0] for each in promoted(*arys)], axis or 0)


def append(arr: Any, values: Any, axis: int | None = None) -> Tensor:
    """`arr` followed by `values`. With no axis, both are flattened."""
    return concatenate([arr, values], axis)


def stack(arrays: Any, axis: int = 0) -> Tensor:
    """The arrays joined along a new axis."""
    return moveaxis(arrays, 0, axis) if isinstance(arrays, TensorLike) else tf.stack(promoted(*arrays), axis)


def hstack(tup: Any) -> Tensor:
    """The arrays side by side: vectors end to end, and others along axis 1."""
    parts = list(map(atleast_1d, promoted(*tup)))
    return tf.concat(parts, int(rank_of(parts[0]) > 1))


def vstack(tup: Any) -> Tensor:
    """The arrays one under another, with each vector as a row."""
    return tf.concat(list(map(atleast_2d, promoted(*tup))), 0)


def dstack(tup: Any) -> Tensor:
    """The arrays joined along axis 2."""
    return tf.concat(list(map(atleast_3d, promoted(*tup))), 2)


def split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Tensor]:
    """`ary` in a number of equal parts, or cut at each of some indices."""
    ary = asarray(ary)
    if isinstance(indices_or_sections, int | np.integer):
        return tf.split(ary, int(indices_or_sections), axis)
    edges, before = [None, *indices_or_sections, None], (slice(None),) * axis_of(axis, rank_of(ary))
    return [ary[(*before, slice(edges[i], edges[i + 1]))] for i in range(len(edges) - 1)]


def hsplit(ary: Any, indices_or_sections: Any) -> list[Tensor]:
    """`split` along axis 1, or along a vector."""
    return split(ary, indices_or_sections, int(ndim(ary) > 1))


def vsplit(ary: Any, indices_or_sections: Any) -> list[Tensor]:
    """`split` along axis 0."""
    return split(ary, indices_or_sections, 0)


def dsplit(ary: Any, indices_or_sections: Any) -> list[Tensor]:
    """`split` along axis 2."""
    return split(ary, indices_or_sections, 2)


def tile(a: Any, reps: Any) -> Tensor:
    """`a` repeated as a whole, `reps` times along each of its last axes."""
    a, counts = asarray(a), as_sizes(reps)
    extra = len(counts) - rank_of(a)
    return tf.tile(a[(None,) * extra] if extra > 0 else a, tf.pad(counts, [[max(-extra, 0), 0]], constant_values=1))


def repeat(a: Any, repeats: Any, axis: int | None = None) -> Tensor:
    """Each element or slice of `a`, repeated."""
    return tf.repeat(asarray(a), asarray(repeats), axis)


def flip(m: Any, axis: Any = None) -> Tensor:
    """`m` reversed along some axes, or all."""
    m = asarray(m)
    return tf.reverse(m, list(range(rank_of(m))) if axis is None else np.atleast_1d(axis))


def fliplr(m: Any) -> Tensor:
    """`m` with its columns reversed."""
    return flip(m, 1)


def flipud(m: Any) -> Tensor:
    """`m` with its rows reversed."""
    return flip(m, 0)


def rot90(m: Any, k: int = 1, axes: Sequence[int] = (0, 1)) -> Tensor:
    """`m` turned by `k` right angles, from the first of two axes toward the second."""
    m = asarray(m)
    for _ in range(k % 4):
        m = swapaxes(flip(m, axes[1]), *axes)
    return m


def roll(a: Any, shift: Any, axis: Any = None) -> Tensor:
    """`a` with its elements moved along in a circle. With no axis, it is taken as flat."""
    a = asarray(a)
    if axis is None:
        return tf.reshape(tf.roll(ravel(a), shift, 0), tf.shape(a))
    return tf.roll(a, tf.broadcast_to(shift, tf.shape(axis)), axis)


def pad(array: Any, pad_width: Any, mode: str = "constant", constant_values: Any = 0) -> Tensor:
    """`array` with borders: `"constant"`, `"reflect"` or `"symmetric"`."""
    array = asarray(array)
    widths = tf.broadcast_to(asarray(pad_width), [rank_of(array), 2])
    return tf.pad(array, widths, mode, asarray(constant_values, array.dtype))
