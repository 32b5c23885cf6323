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
