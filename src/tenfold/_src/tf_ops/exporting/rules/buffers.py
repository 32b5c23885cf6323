"""The buffers behind a `TensorArray`, and the columns behind a list that a loop appends to.

TensorFlow has no tensor whose rows differ in shape. Each op that would make one fails when it runs, so the others
treat a column as an ordinary tensor.
"""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._src.core.dispatch import apply
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array.slicing import Slice
from tenfold._src.ops.control.failing import fail_unless
from tenfold._src.ops.control.subgraphs import is_empty
from tenfold._src.tf_ops.exporting.sizes import joined
from tenfold._src.tf_ops.exporting.table import raw, rule
from tenfold._src.tf_ops.exporting.translating import current
from tenfold._src.tf_ops.table import rank


def _length(vector: Tensor) -> int | None:
    return vector.dims[0] if vector.dims else None


def _either(condition: Tensor, first: Tensor, second: Tensor) -> Tensor:
    """One of two shapes, whose ranks may differ."""
    if _length(first) is not None and _length(first) == _length(second):
        return tf.where(condition, first, second)
    chosen = tf.cast(condition, tf.int32)
    return tf.concat([first[: tf.size(first) * chosen], second[: tf.size(second) * (1 - chosen)]], 0)


def _padded(x: Tensor, amounts: Tensor) -> Tensor:
    return tf.pad(x, tf.stack([tf.zeros_like(amounts), amounts], 1))


def _cut_or_padded(x: Tensor, sizes: Tensor) -> Tensor:
    """Neither step copies a tensor that has these sizes already."""
    kept = tf.minimum(tf.shape(x), sizes)
    return _padded(apply(Slice, x, tf.zeros_like(sizes), kept), sizes - kept)


@rule("Resize", "FitGradient")
def resize(x: Tensor, sizes: Tensor) -> Tensor:
    sizes = tf.cast(sizes, tf.int32)
    count = _length(sizes)
    if x.shape.is_fully_defined() and x.dims == sizes.operand.entries:
        return x
    if is_empty(x) or (None not in (x.ndim, count) and x.ndim != count):
        return tf.zeros(sizes, x.dtype)
    if x.ndim is None or count is None:
        # If the ranks differ, nothing of `x` is kept.
        kept = _either(tf.equal(tf.rank(x), tf.size(sizes)), tf.shape(x), tf.zeros_like(sizes))
        flat = _cut_or_padded(tf.reshape(x, [-1]), joined([tf.reduce_prod(kept)]))
        x = tf.reshape(flat, tf.reshape(kept, tf.shape(sizes)))
    return x if x.ndim == 0 else _cut_or_padded(x, sizes)


@rule("MakeRoom")
def make_room(buffer: Tensor, sizes: Tensor) -> Tensor:
    whole, sizes = tf.shape(buffer), tf.cast(sizes, tf.int32)
    count, have = whole[:1], whole[1:]
    if _length(have) is not None and _length(have) == _length(sizes):
        return _padded(buffer, tf.maximum(joined([0], sizes) - whole, 0))
    fits = tf.equal(tf.size(have), tf.size(sizes))
    is_unwritten = tf.equal(tf.size(have), 1) & tf.equal(tf.reduce_sum(have), 0)
    fail_unless(
        fits | is_unwritten, tf.errors.InvalidArgumentError, "The elements of a TensorArray must have one rank."
    )
    return resize(buffer, joined(count, tf.maximum(tf.reshape(_either(fits, have, sizes), tf.shape(sizes)), sizes)))


@rule("Unwritten", "AnyLength", "EnsureEven")
def pass_through(x: Tensor, **attrs: Any) -> Any:
    return raw.Identity(x)


@rule("AsRow")
def as_row(x: Tensor) -> Tensor:
    return tf.expand_dims(x, 0)


@rule("ConcatRows")
def concat_rows(*parts: Tensor) -> Tensor:
    """A part that has no rows may have any shape, so it is given that of the others' rows."""
    filled = [each for each in parts if each.dims is None or each.dims[0] != 0] or parts[:1]
    if len(filled) == 1:
        return filled[0]
    sizes = [tf.shape(each) for each in filled]
    row = sizes[0][1:]
    for each in sizes[1:]:
        row = _either(each[0] > 0, each[1:], row)
    shapes = [_either(each[0] > 0, each, joined([0], row)) for each in sizes]
    # The shapes are hidden from inference, since rows that differ are an error only if both parts have some.
    return raw.ConcatV2([raw.Reshape(*pair) for pair in zip(filled, shapes, strict=True)], 0)


@rule("MoveAxisOfRows")
def move_axis_of_rows(x: Tensor, *, source: int, target: int) -> Tensor:
    order = list(range(1, rank(x)))
    place = target % len(order)
    order.insert(place, order.pop(source))
    return tf.transpose(x, [0, *order])


def _may_differ_in_length(stack: Tensor) -> bool:
    return id(stack) in current().lists and (stack.dims is None or stack.dims[1] is None)


def _concatenated(stack: Tensor) -> list[Tensor]:
    """The blocks of a loop, which may differ in length, end to end; and their lengths."""
    handle, shape = current().lists[id(stack)], tf.constant(-1)
    if stack.dims:
        shape = tf.constant([-1 if size is None else size for size in stack.dims[1:]])
        if None in stack.dims[2:]:
            # If there are no blocks, TensorFlow must be told every size.
            shape = tf.where(raw.TensorListLength(handle) > 0, shape, tf.maximum(shape, 0))
    return list(raw.TensorListConcatV2(handle, shape, tf.zeros([0], tf.int64), element_dtype=stack.dtype))


@rule("JoinBlocks")
def join_blocks(x: Tensor, like: Tensor | None = None) -> Tensor:
    if like is None and _may_differ_in_length(x):
        return _concatenated(x)[0]
    return tf.reshape(x, joined([tf.reduce_prod(tf.shape(x)[:2])], tf.shape(x)[2:]))


@rule("SplitBlocks")
def split_blocks(x: Tensor, like: Tensor) -> Tensor:
    if not _may_differ_in_length(like):
        return tf.reshape(x, tf.shape(like))
    handle = raw.TensorListSplit(x, -1, _concatenated(like)[1])
    stack: Tensor = raw.TensorListStack(handle, -1, element_dtype=x.dtype)
    current().lists[id(stack)] = handle
    return stack
