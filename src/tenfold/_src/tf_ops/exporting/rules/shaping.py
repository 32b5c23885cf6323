"""Shapes, axes, and making, joining, cutting and padding tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core.dtypes import DType
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.control.failing import fail_unless
from tenfold._src.tf_ops.exporting.sizes import alike, as_scalar, as_vector, is_zeros
from tenfold._src.tf_ops.exporting.table import raw, rule, written_as

written_as(
    BatchToSpace="BatchToSpaceND",
    BroadcastShapes="BroadcastArgs",
    SpaceToBatch="SpaceToBatchND",
    StopGradient="StopGradient",
    Tile="Tile",
)


@rule("Identity")
def identity(x: Tensor) -> Tensor:
    return x


@rule("Together")
def together(*tensors: Tensor) -> Sequence[Tensor]:
    return tensors


@rule("EnsureShape")
def ensure_shape(x: Tensor, *, expected: Shape) -> Any:
    return x if x.shape.is_subtype_of(tf.TensorShape(expected)) else raw.EnsureShape(x, shape=expected)


@rule("Shape")
def shape(x: Tensor, *, dtype: DType) -> Any:
    return (raw.VariableShape if x.dtype.element else raw.Shape)(x, out_type=dtype)


@rule("Size")
def size(x: Tensor, *, dtype: DType) -> Any:
    return raw.Size(x, out_type=dtype) if dtype in (tf.int32, tf.int64) else tf.cast(tf.size(x, tf.int64), dtype)


@rule("Reshape")
def reshape(x: Tensor, sizes: Tensor) -> Any:
    return raw.Reshape(x, as_vector(sizes))


@rule("BroadcastTo")
def broadcast_to(x: Tensor, sizes: Tensor) -> Any:
    return raw.Fill(as_vector(sizes), x) if x.ndim == 0 else raw.BroadcastTo(x, as_vector(sizes))


@rule("SumTo")
def sum_to(x: Tensor, sizes: Tensor) -> Tensor:
    target = sizes.operand.entries
    if x.dims is not None and target is not None:
        pairs = list(zip(x.dims, (1,) * (len(x.dims) - len(target)) + target, strict=True))
        if all(want is not None or have == 1 for have, want in pairs):
            axes = [axis for axis, (have, want) in enumerate(pairs) if want == 1 and have != 1]
            return tf.reshape(tf.reduce_sum(x, axes) if axes else x, sizes)
    return tf.reshape(raw.Sum(x, raw.BroadcastGradientArgs(tf.shape(x, sizes.dtype), sizes)[1]), sizes)


@rule("Transpose")
def transpose(x: Tensor, *, order: Sequence[int] | None) -> Any:
    if order is None:
        return raw.Transpose(x, tf.range(tf.rank(x) - 1, -1, -1))
    return raw.Transpose(x, tf.constant([axis % len(order) for axis in order], tf.int32))


@rule("ExpandDims")
def expand_dims(x: Tensor, *, axis: int) -> Any:
    return raw.ExpandDims(x, axis)


@rule("Squeeze")
def squeeze(x: Tensor, *, axes: Sequence[int]) -> Any:
    return raw.Squeeze(x, squeeze_dims=axes)


@rule("Reverse")
def reverse(x: Tensor, *, axes: Sequence[int]) -> Any:
    # TFLite's kernel takes only neighbouring axes at once.
    for group in [axes] if x.dims is None else [[axis] for axis in axes]:
        x = raw.ReverseV2(x, tf.constant(group, tf.int32))
    return x


@rule("ReverseSequence")
def reverse_sequence(x: Tensor, lengths: Tensor, *, seq_axis: int, batch_axis: int) -> Any:
    return raw.ReverseSequence(x, lengths, seq_dim=seq_axis, batch_dim=batch_axis)


@rule("Roll")
def roll(x: Tensor, shifts: Tensor, *, axes: Sequence[int]) -> Any:
    return raw.Roll(x, as_vector(shifts), list(axes)) if axes else x


@rule("Stack")
def stack(*parts: Tensor, axis: int) -> Any:
    return raw.Pack(parts, axis=axis)


@rule("Unstack")
def unstack(x: Tensor, *, count: int, axis: int) -> Any:
    return raw.Unpack(x, num=count, axis=axis)


@rule("Concat")
def concat(*parts: Tensor, axis: int) -> Any:
    return raw.ConcatV2(parts, axis) if len(parts) > 1 else parts[0]


@rule("Split")
def split(x: Tensor, *, count: int, axis: int) -> Any:
    return raw.Split(axis, x, num_split=count)


@rule("SplitBySizes")
def split_by_sizes(x: Tensor, sizes: Tensor, *, count: int, axis: int) -> Any:
    return raw.SplitV(x, sizes, axis, num_split=count)


@rule("Repeat")
def repeat(x: Tensor, repeats: Tensor, *, axis: int) -> Tensor:
    count, repeats = tf.shape(x)[axis], tf.cast(repeats, tf.int32)
    if repeats.dims in ((), (1,)):
        sources = tf.reshape(tf.tile(tf.expand_dims(tf.range(count), 1), [1, as_scalar(repeats)]), [-1])
    else:
        fits = tf.equal(tf.size(repeats), count) | (tf.equal(tf.size(repeats), 1) & tf.reduce_all(repeats >= 0))
        fail_unless(fits, tf.errors.InvalidArgumentError, "`repeats` must be one count, or one for each slice.")
        # A place copies the slice whose number is that of the runs that end at or before it.
        repeats = tf.maximum(tf.broadcast_to(repeats, [count]), 0)
        ends = tf.expand_dims(tf.cumsum(repeats), 1)
        sources = tf.cumsum(tf.scatter_nd(ends, tf.ones_like(repeats), [tf.reduce_sum(repeats) + 1]))[:-1]
    return tf.gather(x, sources, axis=axis)


@rule("Pad")
def pad(x: Tensor, filler: Tensor, paddings: Tensor) -> Any:
    return raw.Pad(x, paddings) if is_zeros(filler) else raw.PadV2(x, paddings, filler)


@rule("MirrorPad")
def mirror_pad(x: Tensor, paddings: Tensor, *, skip: int) -> Any:
    return raw.MirrorPad(x, paddings, mode="REFLECT" if skip else "SYMMETRIC")


@rule("FoldMirror")
def fold_mirror(x: Tensor, paddings: Tensor, *, skip: int) -> Any:
    return raw.MirrorPadGrad(x, paddings, mode="REFLECT" if skip else "SYMMETRIC")


@rule("OneHot")
def one_hot(on: Tensor, off: Tensor, indices: Tensor, depth: Tensor, *, axis: int) -> Any:
    return raw.OneHot(*alike(indices), depth, on, off, axis=axis)
