"""Shapes, and cutting, joining, padding, gathering and scattering."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.export.onnx.graphs import form, int64, node, shortcut, vector
from tenfold._src.ops.array import keys
from tenfold._src.ops.array.stacking import size_along
from tenfold._src.tf_ops.exporting.table import NoForm
from tenfold._src.tf_ops.table import known, rank

# A bound past either end of any axis.
_FAR = 2**62

form("BroadcastTo")(lambda x, sizes: node("Expand", x, vector(sizes)))
form("Fill")(lambda sizes, x: node("Expand", x, vector(sizes)))
form("ExpandDims")(lambda x, axis: node("Unsqueeze", x, vector(axis)))
form("Tile")(lambda x, counts: node("Tile", x, vector(counts)))
form("ConcatV2")(lambda parts, axis: node("Concat", *parts, axis=known(axis)))
form("Rank")(lambda x: tf.size(tf.shape(x)))
form("Where")(lambda mask: node("Transpose", node("NonZero", mask, gives=tf.int64)))
form("GatherNd")(lambda x, indices: node("GatherND", x, int64(indices)))
form("ScatterNd")(lambda indices, updates, sizes: _scatter("add")(tf.zeros(sizes, updates.dtype), indices, updates))


@form("Reshape")
def reshape(x: Tensor, sizes: Tensor) -> Tensor:
    entries = sizes.operand.entries or ()
    if -1 in entries and 0 in entries:
        raise NoForm("to a shape that has both a 0 and a -1")
    return node("Reshape", x, vector(sizes), allowzero=1)


@form("Shape")
def shape(x: Tensor, *, out_type: DType) -> Tensor:
    return tf.cast(node("Shape", x, gives=tf.int64), out_type)


@form("Size")
def size(x: Tensor, *, out_type: DType) -> Tensor:
    return tf.cast(node("Size", x, gives=tf.int64), out_type)


@form("BroadcastArgs")
def broadcast_shapes(first: Tensor, second: Tensor) -> Tensor:
    count = tf.maximum(tf.size(first), tf.size(second))
    first, second = (tf.concat([tf.ones([count - tf.size(x)], x.dtype), x], 0) for x in (first, second))
    return tf.where(tf.equal(first, 1), second, first)


@form("Squeeze")
def squeeze(x: Tensor, *, squeeze_dims: Sequence[int]) -> Tensor:
    return node("Squeeze", x, *([vector(squeeze_dims)] if squeeze_dims else []))


@form("Transpose")
def transpose(x: Tensor, order: Tensor) -> Tensor:
    if (weights := x.operand.value) is not None:
        return tf.constant(weights.transpose(known(order)))
    return node("Transpose", x, perm=known(order)) if len(known(order)) > 1 else x


@form("Pack")
def stack(parts: Sequence[Tensor], *, axis: int) -> Tensor:
    return node("Concat", *[tf.expand_dims(each, axis) for each in parts], axis=axis)


@form("Unpack")
def unstack(x: Tensor, *, num: int, axis: int) -> Sequence[Tensor]:
    return [node("Gather", x, int64(place), axis=axis) for place in range(num)]


@form("Split")
def split(axis: Tensor, x: Tensor, *, num_split: int) -> Sequence[Tensor]:
    return node("Split", x, axis=known(axis), num_outputs=num_split, gives=[x.dtype] * num_split)


@form("SplitV")
def split_by_sizes(x: Tensor, sizes: Tensor, axis: Tensor, *, num_split: int) -> Sequence[Tensor]:
    sizes = vector(sizes)
    sizes = tf.where(sizes < 0, int64(size_along(x, known(axis))) - tf.reduce_sum(tf.maximum(sizes, 0)), sizes)
    return node("Split", x, sizes, axis=known(axis), gives=[x.dtype] * num_split)


@form("Slice")
def slice_(x: Tensor, starts: Tensor, sizes: Tensor) -> Tensor:
    return node("Slice", x, vector(starts), vector(starts) + vector(sizes))


def _sliced(x: Tensor, part: slice, axis: int) -> Tensor:
    if part.start is None and part.stop is None and part.step is None:
        return x
    step = int64(1 if part.step is None else part.step)
    start = tf.where(step > 0, int64(0), _FAR) if part.start is None else int64(part.start)
    stop = tf.where(step > 0, int64(_FAR), -_FAR) if part.stop is None else int64(part.stop)
    if part.start is not None and (step.operand.value is None or step.operand.value < 0):
        # Going backwards from before the first element gives nothing, where ONNX would start at that element.
        stop = tf.where((step < 0) & (start < -int64(size_along(x, axis))), int64(0), stop)
    return node("Slice", x, vector(start), vector(stop), vector(axis), vector(step))


@shortcut("Index", "TakeRows")
def index(x: Tensor, *indices: Tensor, key: keys.Key) -> Tensor:
    """The parts before an ellipsis count their axes from the front, and the others from the back."""
    parts = list(keys.subscript(key, [each if each.ndim == 0 else tf.reshape(each, []) for each in indices]))
    middle = next((place for place, part in enumerate(parts) if part is ...), len(parts))
    for side, axis, direction in ((parts[:middle], 0, 1), (parts[:middle:-1], -1, -1)):
        for part in side:
            if part is None or isinstance(part, slice):
                x, axis = tf.expand_dims(x, axis) if part is None else _sliced(x, part, axis), axis + direction
            else:
                x = node("Gather", x, int64(part), axis=axis)
    return x


@form("ReverseV2")
def reverse(x: Tensor, axes: Tensor) -> Tensor:
    for axis in known(axes):
        x = _sliced(x, slice(None, None, -1), axis)
    return x


@shortcut("Roll")
def roll(x: Tensor, shifts: Tensor, *, axes: Sequence[int]) -> Tensor:
    for place, axis in enumerate(axes):
        count = int64(size_along(x, axis))
        x = tf.gather(x, (tf.range(count) - vector(shifts)[place]) % tf.maximum(count, 1), axis=axis)
    return x


@form("ReverseSequence")
def reverse_sequence(x: Tensor, lengths: Tensor, *, seq_dim: int, batch_dim: int) -> Tensor:
    first = [batch_dim % rank(x), seq_dim % rank(x)]
    order = [*first, *(axis for axis in range(rank(x)) if axis not in first)]
    found = node("ReverseSequence", tf.transpose(x, order), int64(lengths), batch_axis=0, time_axis=1)
    return tf.transpose(found, [order.index(axis) for axis in range(len(order))])


@form("Pad", "PadV2")
def pad(x: Tensor, paddings: Tensor, *filler: Tensor) -> Tensor:
    return node("Pad", x, vector(tf.transpose(paddings, [1, 0])), *filler)


@form("MirrorPad")
def mirror_pad(x: Tensor, paddings: Tensor, *, mode: str) -> Tensor:
    if mode == "REFLECT":
        return node("Pad", x, vector(tf.transpose(paddings, [1, 0])), mode="reflect")
    for axis, (before, after) in enumerate(known(paddings)):
        if before or after:
            count = size_along(x, axis)
            places = tf.range(-before, count + after)
            x = tf.gather(x, tf.minimum(tf.maximum(places, -1 - places), 2 * count - 1 - places), axis=axis)
    return x


@form("OneHot")
def one_hot(indices: Tensor, depth: Tensor, on: Tensor, off: Tensor, *, axis: int) -> Tensor:
    """ONNX's own op would count a negative index from the end."""
    classes = tf.range(int64(depth))
    classes = classes if axis == -1 else tf.reshape(classes, [-1] + [1] * (rank(indices) - axis))
    return tf.where(tf.equal(tf.expand_dims(int64(indices), axis), classes), on, off)


@form("GatherV2")
def gather(x: Tensor, indices: Tensor, axis: Tensor, *, batch_dims: int) -> Tensor:
    if not batch_dims:
        return node("Gather", x, int64(indices), axis=known(axis))
    along, count = known(axis) % rank(x), rank(indices) - batch_dims
    between = list(range(batch_dims, along))
    x = tf.transpose(x, [*range(batch_dims), along, *between, *range(along + 1, rank(x))])
    found = node("GatherND", x, tf.expand_dims(int64(indices), -1), batch_dims=batch_dims)
    order = [*range(batch_dims), *(each + count for each in between), *range(batch_dims, batch_dims + count)]
    return tf.transpose(found, [*order, *range(len(order), rank(x) - 1 + count)]) if between else found


def _scatter(reduction: str) -> Callable[..., Tensor]:
    return lambda x, indices, updates: node("ScatterND", x, int64(indices), updates, reduction=reduction)


for _name, _reduction in {"Update": "none", "Add": "add", "Max": "max", "Min": "min"}.items():
    form(f"TensorScatter{_name}")(_scatter(_reduction))


@form("UnsortedSegmentSum")
def segment_sum(data: Tensor, ids: Tensor, count: Tensor) -> Any:
    """Rows with a negative id go to one more segment, which is dropped."""
    count, ids = int64(count), int64(ids)
    zeros = tf.zeros(tf.concat([vector(count + 1), tf.shape(data, tf.int64)[tf.rank(ids) :]], 0), data.dtype)
    return _scatter("add")(zeros, tf.expand_dims(tf.where(ids < 0, count, ids), -1), data)[:-1]
