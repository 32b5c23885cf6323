"""The few raw ops that Keras calls, in terms of public functions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core.tensor import Tensor


def unique_with_counts(*, x: Any, axis: Sequence[int], name: str | None = None) -> tuple[Tensor, Tensor, Tensor]:
    """The distinct slices along one axis in order of appearance, which of them each slice is, and their counts."""
    x, (along,) = tf.convert_to_tensor(x), axis
    along %= x.ndim
    count = tf.shape(x)[along]
    rows = tf.reshape(tf.transpose(x, [along, *(i for i in range(x.ndim) if i != along)]), [count, -1])

    def refine(groups: Tensor, column: Tensor) -> Tensor:
        pairs = groups * tf.cast(count, tf.int64) + tf.unique(column, tf.int64)[1]
        return tf.unique(pairs, tf.int64)[1]

    _, index, counts = tf.unique_with_counts(tf.foldl(refine, tf.transpose(rows), tf.zeros([count], tf.int64)))
    first = tf.math.unsorted_segment_min(tf.range(count), index, tf.size(counts))
    return tf.gather(x, first, axis=along), index, counts


def unique(*, x: Any, axis: Sequence[int], name: str | None = None) -> tuple[Tensor, Tensor]:
    return unique_with_counts(x=x, axis=axis)[:2]


def dynamic_update_slice(operand: Any, update: Any, indices: Any, name: str | None = None) -> Tensor:
    """`operand` with `update` written at the corner `indices`, which is moved as far as needed for it to fit."""
    operand = tf.convert_to_tensor(operand)
    update = tf.convert_to_tensor(update, operand.dtype)
    sizes = tf.shape(update)
    corner = tf.clip_by_value(tf.cast(indices, tf.int32), 0, tf.shape(operand) - sizes)
    grids = tf.meshgrid(*[tf.range(sizes[axis]) for axis in range(update.ndim)], indexing="ij")
    return tf.tensor_scatter_nd_update(operand, tf.stack(grids, axis=-1) + corner, update)
