"""Making a tensor larger: by copies of it, by copies of its elements, or by a border."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tenfold._src.core import shapes
from tenfold._src.core.conversion import convert_like, convert_to_tensor
from tenfold._src.core.dispatch import apply
from tenfold._src.core.errors import OpError, also_as, invalid
from tenfold._src.core.op import Op
from tenfold._src.core.overloads import overloadable
from tenfold._src.core.shapes import Shape, show
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import axes, creation, gather, shaping, slicing, stacking
from tenfold._src.ops.in_place import PendingAddition
from tenfold._src.ops.math import reduction
from tenfold._src.ops.rules import Array, Gradients, Namespace


class Tile(Op, name="Tile"):
    any_rank = rearranges = True
    static_inputs = (1,)

    @staticmethod
    def kernel(xp: Namespace, x: Array, multiples: Array) -> Array:
        return xp.tile(x, multiples.tolist())

    @staticmethod
    def shape(x: Operand, multiples: Operand) -> Shape:
        rank = None if x.shape is None else len(x.shape)
        if not shapes.compatible(multiples.shape, (rank,)):
            raise invalid(
                f"`multiples` needs one entry for each axis of the shape {show(x.shape)}, "
                f"but has shape {show(multiples.shape)}."
            )
        counts = multiples.entries
        if counts is None:
            return None if rank is None else (None,) * rank
        if any(count is not None and count < 0 for count in counts):
            raise invalid(f"`multiples` cannot be negative, but is {show(counts)}.")
        return tuple(map(shapes.element_count, zip(x.shape or [None] * len(counts), counts, strict=True)))

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor, multiples: Tensor) -> Gradients:
        sizes = shaping.shape(x, multiples.dtype)

        def with_copies(counts: Tensor) -> Tensor:
            return shaping.reshape(stacking.stack([counts, sizes], 1), [-1])

        copies = shaping.reshape(upstream, with_copies(multiples))
        return (lambda: shaping.reshape(apply(shaping.SumTo, copies, with_copies(creation.ones_like(sizes))), sizes),)


class Repeat(Op, name="Repeat"):
    rearranges = True
    static_inputs = (1,)

    @staticmethod
    def kernel(xp: Namespace, x: Array, repeats: Array, *, axis: int) -> Array:
        # TensorFlow takes a negative entry among several as 0.
        return xp.repeat(x, repeats.item() if repeats.size == 1 else repeats.clip(0), axis)

    @staticmethod
    def shape(x: Operand, repeats: Operand, *, axis: int) -> Shape:
        try:
            axis = shapes.normalise_axis(axis, len(x.shape))
            size, total = x.shape[axis], None
            if repeats.shape not in ((), (1,)):
                shapes.merge(repeats.shape, (size,), "Unless it is one number, the shapes of `repeats` and of the axis")
                total = None if repeats.value is None else int(repeats.value.clip(0).sum())
            elif repeats.value is not None:
                if repeats.value < 0:
                    raise invalid(f"`repeats` cannot be negative, but is {repeats.value}.")
                total = shapes.element_count([size, repeats.value.item()])
        except OpError as error:
            raise also_as(error, ValueError) from None
        return (*x.shape[:axis], total, *x.shape[axis + 1 :])

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor, repeats: Tensor, *, axis: int) -> Gradients:
        sizes = shaping.shape(x, repeats.dtype)
        if repeats.dims in ((), (1,)) and x.ndim is not None:
            after = axis % x.ndim + 1
            grouped = stacking.concat([sizes[:after], shaping.reshape(repeats, [1]), sizes[after:]], 0)
            return (lambda: reduction.reduce_sum(shaping.reshape(upstream, grouped), after),)
        sources = apply(Repeat, creation.range_(sizes[axis]), repeats, axis=0)
        return (lambda: PendingAddition(gather.GatherAdd, upstream, x, [sources], {"axis": axis, "batch_dims": 0}),)


def _margins(x: Operand, paddings: Operand) -> list[tuple[Any, Any, Any]] | None:
    """For each axis, its size and how much goes before and after it, as far as those are known."""
    rank = None if x.shape is None else len(x.shape)
    if not shapes.compatible(paddings.shape, (rank, 2)):
        raise invalid(
            f"`paddings` needs a pair [before, after] for each axis of the shape {show(x.shape)}, "
            f"but has shape {show(paddings.shape)}."
        )
    if rank is None and (paddings.shape is None or (rank := paddings.shape[0]) is None):
        return None
    unknown = paddings.value is None and paddings.partial is None
    amounts = (None,) * (2 * rank) if unknown else paddings.entries
    if any(amount is not None and amount < 0 for amount in amounts):
        raise invalid(f"`paddings` cannot be negative, but are {show(amounts)}.\n\nTo crop, take a slice.")
    return list(zip(x.shape or (None,) * rank, amounts[::2], amounts[1::2], strict=True))


def _padded_shape(margins: Sequence[tuple[Any, ...]] | None) -> Shape:
    return None if margins is None else tuple(None if None in parts else sum(parts) for parts in margins)


class Pad(Op, name="Pad"):
    same_dtype = slice(2)
    any_rank = rearranges = True
    static_inputs = (2,)

    @staticmethod
    def kernel(xp: Namespace, x: Array, filler: Array, paddings: Array) -> Array:
        # `np.pad` takes ten times as long on a small array.
        margins = list(zip(x.shape, paddings.tolist(), strict=True))
        padded: Array = np.full([before + size + after for size, (before, after) in margins], filler, x.dtype)
        padded[(*[slice(before, before + size) for size, (before, _) in margins], ...)] = x
        return padded

    @staticmethod
    def xla_kernel(x: Array, filler: Array, paddings: Array) -> Array:
        from jax import lax

        return lax.pad(x, filler, [(before, after, 0) for before, after in paddings.tolist()])

    @staticmethod
    def shape(x: Operand, filler: Operand, paddings: Operand) -> Shape:
        if filler.shape:
            raise invalid(f"`constant_values` must be a scalar, but has shape {show(filler.shape)}.")
        return _padded_shape(_margins(x, paddings))

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor, filler: Tensor, paddings: Tensor) -> Gradients:
        return (lambda: apply(slicing.Slice, upstream, paddings[:, 0], shaping.shape(x)),)


class MirrorPad(Op, name="MirrorPad"):
    """Pads with the tensor's mirror image, leaving out the `skip` elements (1 or 0) that touch the mirror."""

    any_rank = True
    static_inputs = (1,)

    @staticmethod
    def kernel(xp: Namespace, x: Array, paddings: Array, *, skip: int) -> Array:
        return xp.pad(x, paddings.tolist(), "reflect" if skip else "symmetric") if paddings.any() else x

    @staticmethod
    def shape(x: Operand, paddings: Operand, *, skip: int) -> Shape:
        margins = _margins(x, paddings)
        for size, *amounts in margins or ():
            if size is not None and (amount := max(filter(None, amounts), default=0)) > max(size - skip, 0):
                raise invalid(f"An axis of size {size} can be mirrored by {size - skip} at most, not by {amount}.")
        return _padded_shape(margins)

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor, paddings: Tensor, *, skip: int) -> Gradients:
        return (lambda: apply(FoldMirror, upstream, paddings, skip=skip),)


class FoldMirror(Op, name="FoldMirror"):
    """Cuts off the border that `MirrorPad` made, and adds it to the elements that it mirrored."""

    any_rank = True
    static_inputs = (1,)

    @staticmethod
    def kernel(xp: Namespace, x: Array, paddings: Array, *, skip: int) -> Array:
        for axis, (before, after) in enumerate(paddings.tolist()):
            if before or after:
                head, x, tail = xp.split(x, [before, x.shape[axis] - after], axis)
                size = x.shape[axis]
                for border, start in ((head, skip), (tail, size - skip - after)):
                    margins = [(0, 0)] * x.ndim
                    margins[axis] = (start, size - start - border.shape[axis])
                    x = x + xp.pad(xp.flip(border, axis), margins)
        return x

    @staticmethod
    def shape(x: Operand, paddings: Operand, *, skip: int) -> Shape:
        margins = _margins(x, paddings)
        return None if margins is None else tuple(None if None in m else m[0] - m[1] - m[2] for m in margins)

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor, paddings: Tensor, *, skip: int) -> Gradients:
        return (lambda: apply(MirrorPad, upstream, paddings, skip=skip),)


@overloadable
def tile(input: Any, multiples: Any, name: str | None = None) -> Tensor:
    """`multiples[i]` copies of `input`, end to end, along each axis `i`."""
    return apply(Tile, convert_to_tensor(input), shaping.convert_sizes(multiples, "`multiples`"))


@overloadable
def repeat(input: Any, repeats: Any, axis: Any = None, name: str | None = None) -> Tensor:
    """Each slice along `axis`, or each element, as many times in a row as `repeats` says: one count, or one each."""
    x, counts = convert_to_tensor(input), gather.convert_integers(repeats, "`repeats`")
    if axis is None or x.dims == ():
        x = shaping.reshape(x, [-1])
    return apply(Repeat, x, counts, axis=0 if axis is None else axes.one_axis(axis))


@overloadable
def pad(
    tensor: Any, paddings: Any, mode: str = "CONSTANT", constant_values: Any = 0, name: str | None = None
) -> Tensor:
    """`tensor` with a border of `paddings[i] = [before, after]` elements along each axis `i`.

    The border is `constant_values`, or mirrors the tensor without its edge ("REFLECT") or with it ("SYMMETRIC").
    """
    x, amounts, kind = convert_to_tensor(tensor), shaping.convert_sizes(paddings, "`paddings`"), mode.upper()
    if kind in ("REFLECT", "SYMMETRIC"):
        return apply(MirrorPad, x, amounts, skip=int(kind == "REFLECT"))
    if kind != "CONSTANT":
        raise ValueError(f"`mode` must be 'CONSTANT', 'REFLECT' or 'SYMMETRIC', but is {mode!r}.")
    # A plain zero stands for that of any dtype, strings included.
    is_zero = isinstance(constant_values, int | float | np.number) and constant_values == 0
    return apply(Pad, x, creation.zero(x.dtype) if is_zero else convert_like(constant_values, x.dtype), amounts)
