"""Choosing elements by index and by condition."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.lib.numpy.promotion import asarray, promoted, rank_of, sizes_of
from tenfold._src.lib.numpy.shaping import broadcast_arrays, flat_if_none, moveaxis, ravel
from tenfold._src.ops.array import indexing
from tenfold._src.ops.array.stacking import size_along


def is_array_index(item: Any) -> bool:
    return isinstance(item, list | tuple | range) or getattr(item, "shape", ()) not in ((), tf.TensorShape(None))


def _wrapped(indices: Any, size: Any) -> Tensor:
    indices = asarray(indices, tf.int64)
    return tf.where(indices < 0, indices + tf.cast(size, tf.int64), indices)


def get_item(a: Any, key: Any) -> Tensor:
    """`a[key]` by NumPy's rules, where the key holds arrays of indices or of Booleans."""
    items: list[Any] = []
    for item in key if isinstance(key, tuple) else (key,):
        if item is None or item is ... or isinstance(item, slice):
            items.append(item)
        elif (index := asarray(item)).dtype.is_integer or index.shape.num_elements() == 0:
            items.append(index)
        elif index.dtype is tf.bool:
            items += nonzero(index)
        else:
            raise IndexError(f"An index must hold integers or Booleans, but holds {index.dtype.name}.")
    a = asarray(a)
    sliced = indexing.get_item(a, tuple(slice(None) if isinstance(item, Tensor) else item for item in items))
    places = [place for place, item in enumerate(items) if isinstance(item, Tensor)]
    ellipsis = next((place for place, item in enumerate(items) if item is ...), len(items))
    axes = [place if place < ellipsis else place - len(items) + rank_of(sliced) for place in places]
    indices = broadcast_arrays(
        *[_wrapped(items[p], size_along(sliced, axis)) for p, axis in zip(places, axes, strict=True)]
    )
    found = tf.gather_nd(moveaxis(sliced, axes, range(len(axes))), tf.stack(indices, -1))
    # The new axes stand where the arrays did if those were side by side, and otherwise in front.
    first = axes[0] if places[-1] - places[0] < len(places) else 0
    count = rank_of(indices[0])
    return moveaxis(found, range(count), range(first, first + count))


def take(a: Any, indices: Any, axis: int | None = None, out: None = None, mode: str = "clip") -> Tensor:
    """The slices of `a` at `indices`. Those out of range are clipped, or with `mode` `"wrap"` or `"raise"`."""
    if out is not None or mode not in ("clip", "wrap", "raise"):
        raise ValueError("`take` has no `out`, and its `mode` is 'clip', 'wrap' or 'raise'.")
    a, along = flat_if_none(a, axis)
    indices, count = asarray(indices, tf.int64), tf.cast(size_along(a, along), tf.int64)
    if mode != "raise":
        indices = indices % count if mode == "wrap" else tf.clip_by_value(indices, 0, count - 1)
    return tf.gather(a, _wrapped(indices, count), axis=along)


def take_along_axis(arr: Any, indices: Any, axis: int | None) -> Tensor:
    """From each line of `arr` along `axis`, the elements that the same line of `indices` names."""
    arr, along = flat_if_none(arr, axis)
    key = list(ix_(*map(tf.range, sizes_of(arr))))
    key[along] = asarray(indices)
    return get_item(arr, tuple(key))


def ix_(*args: Any) -> list[Tensor]:
    """Vectors of indices, each turned along an axis of its own, so that together they index a block."""
    vectors = [nonzero(each)[0] if each.dtype is tf.bool else each for each in map(asarray, args)]
    return [tf.reshape(v, [1] * i + [-1] + [1] * (len(args) - 1 - i)) for i, v in enumerate(vectors)]


def nonzero(a: Any) -> list[Tensor]:
    """For each axis, the indices of the elements that are not zero."""
    a = asarray(a, tf.bool)
    return tf.unstack(tf.where(a if rank_of(a) else a[None]), max(a.ndim, 1), axis=1)


def where(condition: Any, x: Any = None, y: Any = None) -> Any:
    """`x` where `condition` holds and `y` elsewhere or, with neither, `nonzero(condition)`."""
    if (x is None) != (y is None):
        raise ValueError("`where` takes both of `x` and `y`, or neither.")
    if x is None:
        return nonzero(condition)
    x, y = promoted(x, y)
    return tf.where(asarray(condition, tf.bool), x, y)


def select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Tensor:
    """For each element, the choice of the first condition that holds."""
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = where(condition, choice, default)
    return asarray(default)


def compress(condition: Any, a: Any, axis: int | None = None) -> Tensor:
    """The slices of `a` for which a vector of conditions holds."""
    return take(a, nonzero(condition)[0], axis, mode="raise")


def diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """One diagonal of the matrices along two axes, as a new last axis."""
    a = moveaxis(a, (axis1, axis2), (-2, -1))
    return tf.linalg.diag_part(a[..., max(-offset, 0) :, max(offset, 0) :])


def diagflat(v: Any, k: int = 0) -> Tensor:
    """A matrix with the elements of `v` on diagonal `k`."""
    return tf.linalg.diag(ravel(v), k=k)


def diag(v: Any, k: int = 0) -> Tensor:
    """Diagonal `k` of a matrix, or the matrix that has a vector there."""
    v = asarray(v)
    if rank_of(v) not in (1, 2):
        raise ValueError(f"`diag` takes a vector or a matrix, but got shape {v.shape}.")
    return diagflat(v, k) if v.ndim == 1 else diagonal(v, k)


def diag_indices(n: int, ndim: int = 2) -> tuple[Tensor, ...]:
    """The indices of the main diagonal of an array with `ndim` axes of size `n`."""
    return (tf.range(n, dtype=tf.int64),) * ndim


def _sortable(a: Any, axis: int | None, order: Any) -> tuple[Tensor, int]:
    if order is not None:
        raise ValueError("Tensors have no fields, so leave out `order`.")
    return flat_if_none(a, axis)


def sort(a: Any, axis: int | None = -1, kind: str = "quicksort", order: None = None) -> Tensor:
    """`a` in increasing order along an axis."""
    return tf.sort(*_sortable(a, axis, order))


def argsort(a: Any, axis: int | None = -1, kind: str = "quicksort", order: None = None) -> Tensor:
    """The indices that sort `a` along an axis. Ties keep their order."""
    return tf.cast(tf.argsort(*_sortable(a, axis, order), stable=True), tf.int64)
