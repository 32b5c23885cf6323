"""Moving blocks of the spatial axes into the batch axis and back, which turns a dilated window into a plain one."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, shapes
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.dispatch import apply
from tenfold._src.core.errors import invalid
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape, show
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import creation, shaping, stacking
from tenfold._src.ops.rules import Array, Gradients, Namespace


def _layout(x: Operand, block: Operand, margins: Operand) -> list[tuple[Any, Any, Any]] | None:
    """For each spatial axis: its size, that of the block, and the sum of its two margins, as far as they are known."""
    if len(block.shape) != 1 or not shapes.compatible(margins.shape, (block.shape[0], 2)):
        raise invalid(
            "`block_shape` must be a vector, with a pair of paddings or crops for each entry, "
            f"but the shapes are {show(block.shape)} and {show(margins.shape)}."
        )
    widths = block.entries
    if widths is None:
        return None
    if len(widths) >= len(x.shape):
        raise invalid(f"A block of {len(widths)} axes does not fit after the batch axis of the shape {show(x.shape)}.")
    amounts: Any = (None,) * (2 * len(widths)) if margins.value is None and margins.partial is None else margins.entries
    if any(n is not None and n < 1 for n in widths) or any(n is not None and n < 0 for n in amounts):
        raise invalid(f"The block {show(widths)} must be positive, and its margins {show(amounts)} not negative.")
    totals = [None if None in pair else sum(pair) for pair in zip(amounts[::2], amounts[1::2], strict=True)]
    return list(zip(x.shape[1:], widths, totals, strict=False))


def _to_batch_order(count: int, rank: int) -> list[int]:
    """The transposition from `[batch, size, block, size, block..., rest]` to `[blocks..., batch, sizes..., rest]`."""
    return [*range(2, 2 * count + 1, 2), 0, *range(1, 2 * count, 2), *range(2 * count + 1, rank)]


class SpaceToBatch(Op, name="SpaceToBatch"):
    static_inputs = (1, 2)
    dtypes = dtypes.COMPILABLE

    @staticmethod
    def kernel(xp: Namespace, x: Array, block: Array, paddings: Array) -> Array:
        widths, rest = block.tolist(), x.shape[1 + block.size :]
        padded = xp.pad(x, [(0, 0), *paddings.tolist(), *[(0, 0)] * len(rest)])
        sizes = [size // width for size, width in zip(padded.shape[1:], widths, strict=False)]
        cut = padded.reshape([len(x), *(n for pair in zip(sizes, widths, strict=True) for n in pair), *rest])
        return cut.transpose(_to_batch_order(block.size, cut.ndim)).reshape([len(x) * math.prod(widths), *sizes, *rest])

    @staticmethod
    def shape(x: Operand, block: Operand, paddings: Operand) -> Shape:
        layout = _layout(x, block, paddings)
        if layout is None:
            return (None,) * len(x.shape)
        sizes = []
        for size, width, extra in layout:
            known = None not in (size, width, extra)
            if known and (size + extra) % width:
                raise invalid(
                    f"An axis padded to the size {size + extra} does not divide into blocks of {width}.\n\n"
                    "`tf.required_space_to_batch_paddings` gives paddings that do."
                )
            sizes.append((size + extra) // width if known else None)
        return (shapes.element_count([x.shape[0], *block.entries]), *sizes, *x.shape[1 + len(layout) :])

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor, block: Tensor, paddings: Tensor) -> Gradients:
        return (lambda: apply(BatchToSpace, upstream, block, paddings),)


class BatchToSpace(Op, name="BatchToSpace"):
    static_inputs = (1, 2)
    dtypes = dtypes.COMPILABLE

    @staticmethod
    def kernel(xp: Namespace, x: Array, block: Array, crops: Array) -> Array:
        widths, batch = block.tolist(), len(x) // int(block.prod())
        sizes = [size * width for size, width in zip(x.shape[1:], widths, strict=False)]
        cut = x.reshape([*widths, batch, *x.shape[1:]])
        order = np.argsort(_to_batch_order(block.size, cut.ndim)).tolist()
        whole = cut.transpose(order).reshape([batch, *sizes, *x.shape[1 + block.size :]])
        kept = [slice(before, size - after) for size, (before, after) in zip(sizes, crops.tolist(), strict=True)]
        return whole[(slice(None), *kept)]

    @staticmethod
    def shape(x: Operand, block: Operand, crops: Operand) -> Shape:
        layout = _layout(x, block, crops)
        if layout is None:
            return (None,) * len(x.shape)
        batch, volume = x.shape[0], shapes.element_count(block.entries)
        if batch is not None and volume is not None and batch % volume:
            raise invalid(f"A batch of {batch} does not divide into blocks of {volume} elements.")
        sizes = [None if None in (size, width, cut) else size * width - cut for size, width, cut in layout]
        if any(size is not None and size < 0 for size in sizes):
            raise invalid(f"The crops take more than there is: they would leave the sizes {show(tuple(sizes))}.")
        return (None if batch is None or volume is None else batch // volume, *sizes, *x.shape[1 + len(layout) :])

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor, block: Tensor, crops: Tensor) -> Gradients:
        return (lambda: apply(SpaceToBatch, upstream, block, crops),)


def space_to_batch(input: Any, block_shape: Any, paddings: Any, name: str | None = None) -> Tensor:
    """Pad the axes after the first with zeros, cut them into blocks, and make a batch of each place in the block."""
    block, margins = shaping.convert_sizes(block_shape, "`block_shape`"), shaping.convert_sizes(paddings, "`paddings`")
    return apply(SpaceToBatch, convert_to_tensor(input), block, margins)


def batch_to_space(input: Any, block_shape: Any, crops: Any, name: str | None = None) -> Tensor:
    """Undo `space_to_batch`, cropping what it padded. One integer stands for a square block."""
    block = shaping.convert_sizes([block_shape] * 2 if isinstance(block_shape, int) else block_shape, "`block_shape`")
    return apply(BatchToSpace, convert_to_tensor(input), block, shaping.convert_sizes(crops, "`crops`"))


def required_space_to_batch_paddings(
    input_shape: Any, block_shape: Any, base_paddings: Any = None, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The least paddings, from `base_paddings` up, that `space_to_batch` accepts, and the crops that undo the extra."""
    sizes, block = convert_to_tensor(input_shape, dtypes.int32), convert_to_tensor(block_shape, dtypes.int32)
    block.shape.assert_is_fully_defined()
    block.shape.assert_has_rank(1)
    sizes.shape.assert_is_compatible_with(block.shape)
    none = creation.zeros([len(block), 2], dtypes.int32)
    base = none if base_paddings is None else convert_to_tensor(base_paddings, dtypes.int32)
    base.shape.assert_is_compatible_with(none.shape)
    crops = stacking.stack([none[:, 0], -(sizes + base[:, 0] + base[:, 1]) % block], 1)
    return base + crops, crops
