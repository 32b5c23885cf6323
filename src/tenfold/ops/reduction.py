"""Reductions over axes."""

from __future__ import annotations

import math
from typing import Any, TypeAlias

import numpy as np

from tenfold.core import dtypes, shapes
from tenfold.core.conversion import convert_to_tensor, static_attribute
from tenfold.core.dispatch import apply
from tenfold.core.errors import invalid
from tenfold.core.op import Op
from tenfold.core.shapes import Shape
from tenfold.core.tensor import Operand, Tensor
from tenfold.ops import casting, shaping
from tenfold.ops.rules import Array, Gradients, Namespace, widened

Axes: TypeAlias = tuple[int, ...] | None


class Reduction(Op):
    any_rank = kernel_checks_shapes = True

    @staticmethod
    def shape(x: Operand, *, axes: Axes, keepdims: bool) -> Shape:
        if x.shape is None:
            return () if axes is None and not keepdims else None
        rank = len(x.shape)
        reduced = range(rank) if axes is None else [shapes.normalise_axis(axis, rank) for axis in axes]
        if len(set(reduced)) < len(reduced):
            raise invalid(f"The axes {axes} name one axis twice.")
        return tuple(1 if axis in reduced else n for axis, n in enumerate(x.shape) if keepdims or axis not in reduced)


class Unreduce(Op, name="Unreduce"):
    """Spreads the result of a reduction over the shape that it was reduced from."""

    any_rank = kernel_checks_shapes = True
    static_inputs = (1,)

    @staticmethod
    def kernel(xp: Namespace, x: Array, sizes: Array, *, axes: Axes, keepdims: bool) -> Array:
        return shaping.BroadcastTo.kernel(xp, x if keepdims or axes is None else xp.expand_dims(x, axes), sizes)

    @staticmethod
    def shape(x: Operand, sizes: Operand, **attrs: Any) -> Shape:
        return shaping.described_shape(sizes)

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor, sizes: Tensor, **attrs: Any) -> Gradients:
        return (lambda: apply(Sum, upstream, **attrs),)


def unreduce(reduced: Tensor, x: Tensor, **attrs: Any) -> Tensor:
    return apply(Unreduce, reduced, shaping.shape(x), **attrs)


class Sum(Reduction, name="Sum"):
    dtypes = dtypes.NUMERIC

    @staticmethod
    def kernel(xp: Namespace, x: Array, *, axes: Axes, keepdims: bool) -> Array:
        x = widened(x)
        return x.sum(axes, x.dtype, keepdims=keepdims)

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor, **attrs: Any) -> Gradients:
        return (lambda: unreduce(upstream, x, **attrs),)


class Mean(Reduction, name="Mean"):
    dtypes = dtypes.NUMERIC

    @staticmethod
    def kernel(xp: Namespace, x: Array, *, axes: Axes, keepdims: bool) -> Array:
        count = x.size if axes is None else math.prod([x.shape[axis] for axis in axes])
        if x.dtype.kind in "iu":
            total = x.sum(axes, np.dtype(f"{x.dtype.kind}8"), keepdims=keepdims)
            return xp.sign(total) * (xp.abs(total) // max(count, 1))
        return Sum.kernel(xp, x, axes=axes, keepdims=keepdims) / count

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor, *, axes: Axes, keepdims: bool) -> Gradients:
        return (lambda: unreduce(upstream / reduced_count(x, axes), x, axes=axes, keepdims=keepdims),)


def reduced_count(x: Tensor, axes: Axes) -> Any:
    """How many elements go into each result of a reduction: a Python number, or a tensor of the dtype of `x`."""
    known = shapes.element_count(x.dims if axes is None or x.dims is None else [x.dims[axis] for axis in axes])
    if known is not None:
        return known
    sizes = shaping.shape(x)
    return casting.cast(reduce_prod(sizes if axes is None else [sizes[axis] for axis in axes]), x.dtype)


class Product(Reduction, name="Product"):
    dtypes = dtypes.NUMERIC

    @staticmethod
    def kernel(xp: Namespace, x: Array, *, axes: Axes, keepdims: bool) -> Array:
        x = widened(x)
        return x.prod(axes, x.dtype, keepdims=keepdims)


def reduce(op: type[Reduction], x: Any, axis: Any, keepdims: Any) -> Tensor:
    axes = static_attribute(axis, "axis")
    return apply(op, convert_to_tensor(x), axes=(axes,) if type(axes) is int else axes, keepdims=bool(keepdims))


def reduce_sum(input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None) -> Tensor:
    """The sum over `axis`, or over everything. The dtype is kept, so small integers wrap."""
    return reduce(Sum, input_tensor, axis, keepdims)


def reduce_mean(input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None) -> Tensor:
    """The mean over `axis`, or over everything. That of integers is truncated toward zero."""
    return reduce(Mean, input_tensor, axis, keepdims)


def reduce_prod(input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None) -> Tensor:
    """The product over `axis`, or over everything."""
    return reduce(Product, input_tensor, axis, keepdims)
