"""Shapes, axes, and making, joining, cutting and padding tensors."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core import shapes
from tenfold._src.core.dispatch import apply
from tenfold._src.core.dtypes import DType
from tenfold._src.core.errors import invalid
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import gather, shaping, stacking, tiling
from tenfold._src.tf_ops.table import NotKnown, entry, known, same_as

same_as(
    BatchToSpaceND=tf.batch_to_space,
    BroadcastArgs=tf.broadcast_dynamic_shape,
    BroadcastTo=tf.broadcast_to,
    Fill=tf.fill,
    OnesLike=tf.ones_like,
    Pad=tf.pad,
    Rank=tf.rank,
    Reshape=tf.reshape,
    SpaceToBatchND=tf.space_to_batch,
    Tile=tf.tile,
    ZerosLike=tf.zeros_like,
)


@entry("Shape")
def shape(x: Tensor, *, out_type: DType) -> Tensor:
    return tf.shape(x, out_type)


@entry("ShapeN")
def shape_n(tensors: Sequence[Tensor], *, out_type: DType) -> list[Tensor]:
    return tf.shape_n(tensors, out_type)


@entry("Size")
def size(x: Tensor, *, out_type: DType) -> Tensor:
    return tf.size(x, out_type)


@entry("EnsureShape")
def ensure_shape(x: Tensor, *, shape: Shape) -> Tensor:
    return tf.ensure_shape(x, shape)


@entry("Empty")
def empty(sizes: Tensor, *, dtype: DType) -> Tensor:
    return tf.zeros(sizes, dtype)


@entry("BroadcastGradientArgs")
def broadcast_axes(first: Tensor, second: Tensor) -> list[Tensor]:
    """For each of two shapes, the axes of their broadcast along which it has size 1 or is absent."""
    both: Any = [shaping.described_shape(each.operand) for each in (first, second)]
    if not all(map(shapes.is_static, both)):
        raise NotKnown
    shapes.broadcast(*both)
    count = 0 if both[0] == both[1] else max(map(len, both))
    padded = [(*[1] * count, *sizes)[len(sizes) :] for sizes in both]
    return [tf.constant([axis for axis, size in enumerate(sizes) if size == 1], first.dtype) for sizes in padded]


@entry("ExpandDims")
def expand_dims(x: Tensor, axis: Tensor) -> Tensor:
    return tf.expand_dims(x, known(axis))


@entry("Squeeze")
def squeeze(x: Tensor, *, squeeze_dims: Sequence[int]) -> Tensor:
    return tf.squeeze(x, squeeze_dims)


@entry("Transpose")
def transpose(x: Tensor, order: Tensor) -> Tensor:
    return tf.transpose(x, known(order))


@entry("ConjugateTranspose")
def conjugate_transpose(x: Tensor, order: Tensor) -> Tensor:
    return tf.transpose(x, known(order), conjugate=True)


@entry("ReverseV2")
def reverse(x: Tensor, axes: Tensor) -> Tensor:
    return tf.reverse(x, known(axes))


@entry("Reverse")
def reverse_by_flags(x: Tensor, flags: Tensor) -> Tensor:
    x = tf.ensure_shape(x, [None] * len(known(flags)))
    return tf.reverse(x, [axis for axis, flag in enumerate(known(flags)) if flag])


@entry("ReverseSequence")
def reverse_sequence(x: Tensor, lengths: Tensor, *, seq_dim: int, batch_dim: int) -> Tensor:
    return tf.reverse_sequence(x, lengths, seq_dim, batch_dim)


@entry("Roll")
def roll(x: Tensor, shifts: Tensor, axes: Tensor) -> Tensor:
    return tf.roll(x, shifts, known(axes))


@entry("Pack")
def pack(parts: Sequence[Tensor], *, axis: int) -> Tensor:
    return apply(stacking.Stack, *_some(parts), axis=axis)


def _some(parts: Sequence[Tensor]) -> Sequence[Tensor]:
    if not parts:
        raise invalid("At least one tensor is needed, but the list is empty.")
    return parts


@entry("Unpack")
def unpack(x: Tensor, *, num: int, axis: int) -> list[Tensor]:
    return tf.unstack(x, num, axis)


@entry("ConcatV2")
def concat(parts: Sequence[Tensor], axis: Tensor) -> Tensor:
    return tf.concat(list(parts), known(axis))


@entry("Concat")
def concat_with_axis_first(axis: Tensor, parts: Sequence[Tensor]) -> Tensor:
    return concat(parts, axis)


@entry("ParallelConcat")
def parallel_concat(parts: Sequence[Tensor], *, shape: Shape) -> Tensor:
    return tf.ensure_shape(tf.concat(list(parts), 0), shape)


@entry("ConcatOffset")
def concat_offsets(axis: Tensor, sizes: Sequence[Tensor]) -> list[Tensor]:
    """Where each of the tensors that have these shapes starts in their concatenation."""
    if (first := _some(sizes)[0].operand.entries) is None:
        raise NotKnown
    along, zero = shapes.normalise_axis(known(axis), len(first)), tf.zeros([], sizes[0].dtype)
    starts = itertools.accumulate((each[along] for each in sizes[:-1]), initial=zero)
    return [tf.stack([start if each == along else zero for each in range(len(first))]) for start in starts]


@entry("Split")
def split(axis: Tensor, x: Tensor, *, num_split: int) -> list[Tensor]:
    return tf.split(x, num_split, known(axis))


@entry("SplitV")
def split_by_sizes(x: Tensor, sizes: Tensor, axis: Tensor, *, num_split: int) -> list[Tensor]:
    return tf.split(x, gather.convert_integers(sizes), known(axis), num_split)


@entry("PadV2")
def pad(x: Tensor, paddings: Tensor, filler: Tensor) -> Tensor:
    return tf.pad(x, paddings, constant_values=filler)


def _mirror_skip(mode: str) -> int:
    if mode not in ("REFLECT", "SYMMETRIC"):
        raise invalid(f"`mode` must be 'REFLECT' or 'SYMMETRIC', but is {mode!r}.")
    return int(mode == "REFLECT")


@entry("MirrorPad")
def mirror_pad(x: Tensor, paddings: Tensor, *, mode: str) -> Tensor:
    return apply(tiling.MirrorPad, x, shaping.convert_sizes(paddings), skip=_mirror_skip(mode))


@entry("MirrorPadGrad")
def fold_mirror(x: Tensor, paddings: Tensor, *, mode: str) -> Tensor:
    return apply(tiling.FoldMirror, x, shaping.convert_sizes(paddings), skip=_mirror_skip(mode))


@entry("OneHot")
def one_hot(indices: Tensor, depth: Tensor, on: Tensor, off: Tensor, *, axis: int) -> Tensor:
    return tf.one_hot(indices, depth, on, off, axis)


@entry("SpaceToBatch")
def space_to_batch(x: Tensor, paddings: Tensor, *, block_size: int) -> Tensor:
    return tf.space_to_batch(x, [block_size] * 2, paddings)


@entry("BatchToSpace")
def batch_to_space(x: Tensor, crops: Tensor, *, block_size: int) -> Tensor:
    return tf.batch_to_space(x, block_size, crops)


@entry("SpaceToDepth")
def space_to_depth(x: Tensor, *, block_size: int, data_format: str) -> Any:
    return tf.nn.space_to_depth(x, block_size, data_format)


@entry("DepthToSpace")
def depth_to_space(x: Tensor, *, block_size: int, data_format: str) -> Any:
    return tf.nn.depth_to_space(x, block_size, data_format)
