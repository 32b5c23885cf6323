"""Reading a tensor's shape, and giving its elements another one."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, shapes
from tenfold._src.core.conversion import convert_index, convert_to_tensor, convert_together, from_array, own_dtype
from tenfold._src.core.dispatch import apply
from tenfold._src.core.dtypes import DType
from tenfold._src.core.errors import OpError, also_as, invalid
from tenfold._src.core.op import Op
from tenfold._src.core.overloads import overloadable
from tenfold._src.core.shapes import Shape, TensorShape, show
from tenfold._src.core.sharded import sharded_behind
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.math import casting
from tenfold._src.ops.math.totals import total
from tenfold._src.ops.rules import Array, Gradients, Namespace, dtype_attribute, no_work, scalar_shape, widened


class ShapeOf(Op, name="Shape"):
    any_rank = kernel_checks_shapes = reads_shapes_only = takes_buffers = True
    dtype = staticmethod(dtype_attribute)
    work = staticmethod(no_work)

    @staticmethod
    def kernel(xp: Namespace, x: Array, *, dtype: DType) -> Array:
        return np.array(x.shape, object if None in x.shape else dtype.numpy)

    @staticmethod
    def shape(x: Operand, *, dtype: DType) -> Shape:
        return (None if x.shape is None else len(x.shape),)


class SizeOf(ShapeOf, name="Size"):
    shape = staticmethod(scalar_shape)

    @staticmethod
    def kernel(xp: Namespace, x: Array, *, dtype: DType) -> Array:
        return np.array(math.prod(x.shape), dtype.numpy)


def shape_from_sizes(x: Operand, *others: Operand, **attrs: object) -> Shape:
    """The shape rule of an op whose last input is the shape of its result."""
    return described_shape(others[-1])


def described_shape(sizes: Operand) -> Shape:
    """The shape rule's reading of an input that holds a shape."""
    if sizes.shape is not None and len(sizes.shape) > 1:
        raise invalid(f"A shape must be a vector, but this one has shape {show(sizes.shape)}.")
    entries: Shape = None if sizes.shape is None else sizes.entries
    if entries is not None and any(size is not None and size < 0 for size in entries):
        raise invalid(f"A dimension cannot be negative, but the shape is {show(entries)}.")
    return entries


class Reshape(Op, name="Reshape"):
    any_rank = kernel_checks_shapes = rearranges = True
    static_inputs = (1,)

    @staticmethod
    def kernel(xp: Namespace, x: Array, sizes: Array) -> Array:
        target = sizes.tolist() if sizes.ndim else [sizes.item()]
        if sizes.ndim > 1 or min(target, default=0) < -1:
            raise ValueError("not a shape")
        if 0 in target and -1 in target:
            target = Reshape.shape(Operand(dtypes.bool, x.shape), Operand(dtypes.int32, sizes.shape, sizes))
        return x.reshape(target)

    @staticmethod
    def shape(x: Operand, sizes: Operand) -> Any:
        described_shape(Operand(sizes.dtype, sizes.shape))
        target = None if sizes.shape is None else sizes.entries
        if target is None:
            return None
        fixed = [size for size in target if size != -1]
        if len(target) - len(fixed) > 1 or any(size is not None and size < 0 for size in fixed):
            raise invalid(f"A shape may have one -1 and no other negative size, but it is {show(target)}.")
        have, need = shapes.element_count(x.shape), shapes.element_count(fixed)
        if have is None or need is None:
            return tuple(None if size == -1 else size for size in target)
        missing = have // need if need else math.prod(filter(None, x.shape)) // math.prod(filter(None, fixed))
        result = tuple(missing if size == -1 else size for size in target)
        if math.prod(result) != have:
            raise invalid(f"Cannot reshape {show(x.shape)}, which has {have} elements, to {show(target)}.")
        return result

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor, sizes: Tensor) -> Gradients:
        return (lambda: reshape(upstream, shape(x)),)


class BroadcastTo(Op, name="BroadcastTo"):
    any_rank = kernel_checks_shapes = rearranges = True
    static_inputs = (1,)

    @staticmethod
    def kernel(xp: Namespace, x: Array, sizes: Array) -> Array:
        target = sizes.reshape(-1).tolist()
        if sizes.ndim > 1 or x.ndim > len(target):
            raise ValueError("not a shape to broadcast to")
        if xp is np and math.prod(target) <= 4096:
            # Filling a small array is several times faster than making a view.
            filled = np.empty(target, x.dtype)
            filled[...] = x
            return filled
        return xp.broadcast_to(x, target)

    @staticmethod
    def shape(x: Operand, sizes: Operand) -> Shape:
        target = described_shape(sizes)
        if target is None or x.shape is None:
            return target
        extra = len(target) - len(x.shape)
        pairs = list(zip(x.shape, target[extra:], strict=False))
        if extra < 0 or any(have not in (1, None, want) and want is not None for have, want in pairs):
            raise invalid(f"Cannot broadcast a tensor of shape {show(x.shape)} to {show(target)}.")
        return target[:extra] + tuple(have if want is None and have != 1 else want for have, want in pairs)

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor, sizes: Tensor) -> Gradients:
        return (lambda: sum_to_shape_of(x, upstream),)


class BroadcastShapes(Op, name="BroadcastShapes"):
    same_dtype = slice(None)
    any_rank = True
    static_inputs = (0, 1)

    @staticmethod
    def kernel(xp: Namespace, first: Array, second: Array) -> Array:
        return np.array(shapes.broadcast(tuple(first.tolist()), tuple(second.tolist())), first.dtype)

    @staticmethod
    def shape(first: Operand, second: Operand) -> Shape:
        if first.shape == () or second.shape == ():
            raise invalid("A shape must be a vector, but this one is a scalar.")
        one, other = described_shape(first), described_shape(second)
        return (None if one is None or other is None else max(len(one), len(other)),)


class SumTo(Op, name="SumTo"):
    """Undoes a broadcast: sums over the axes that it added or stretched."""

    any_rank = kernel_checks_shapes = True
    static_inputs = (1,)

    @staticmethod
    def kernel(xp: Namespace, x: Array, sizes: Array) -> Array:
        target = tuple(sizes.tolist())
        if target == x.shape:
            return x
        padded = (1,) * (x.ndim - len(target)) + target
        axes = tuple(axis for axis, size in enumerate(padded) if size == 1)
        return total(xp, widened(x), axes).reshape(target)

    @staticmethod
    def shape(x: Operand, sizes: Operand) -> Shape:
        return described_shape(sizes)

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor, sizes: Tensor) -> Gradients:
        return (lambda: broadcast_to(upstream, shape(x)),)


def convert_sizes(value: Any, what: str = "A shape") -> Tensor:
    """Convert a shape, or other counts that go by axis. TensorFlow is laxer with these than with indices."""
    if type(value) is list or type(value) is tuple:
        if all(type(size) is int and -(2**31) <= size < 2**31 for size in value):
            return from_array(np.array(value, np.int32), dtypes.int32)
        found = set(map(own_dtype, value))
        if found >= dtypes.INDEX:
            value = [casting.cast(size, dtypes.int64) for size in value]
        elif any(dtype is not None and dtype.is_floating for dtype in found):
            value = [casting.cast(size, dtypes.int32) for size in value]
    elif isinstance(value, np.ndarray) and value.dtype.kind in "iuf" and value.dtype != np.int64:
        value = value.astype(np.int32)
    return convert_index(value, what)


@overloadable
def shape(input: Any, out_type: Any = None, name: str | None = None) -> Tensor:
    """The shape of `input` as a vector. Unlike `input.shape`, it is complete while tracing too."""
    dtype = dtypes.int32 if out_type is None else dtypes.as_dtype(out_type)
    if dtype not in dtypes.INDEX:
        raise also_as(invalid(f"`out_type` must be int32 or int64, but is {dtype.name}."), TypeError)
    sharded = sharded_behind(input)
    if sharded is not None:  # Reading it would join the shards.
        return convert_to_tensor(sharded.shape, dtype)
    tensor = convert_to_tensor(input)
    if shapes.is_static(tensor.dims):
        return from_array(np.array(tensor.dims, dtype.numpy), dtype)
    return apply(ShapeOf, tensor, dtype=dtype)


def shape_n(input: Any, out_type: Any = dtypes.int32, name: str | None = None) -> list[Tensor]:
    """The shape of each tensor in a list."""
    return [shape(tensor, out_type) for tensor in input]


@overloadable
def size(input: Any, out_type: Any = None, name: str | None = None) -> Tensor:
    """The number of elements of `input`."""
    tensor = convert_to_tensor(input)
    dtype = dtypes.int32 if out_type is None else dtypes.as_dtype(out_type)
    count = shapes.element_count(tensor.dims)
    return apply(SizeOf, tensor, dtype=dtype) if count is None else from_array(np.array(count, dtype.numpy), dtype)


@overloadable
def rank(input: Any, name: str | None = None) -> Tensor:
    """The number of axes of `input`."""
    tensor = convert_to_tensor(input)
    return size(shape(tensor)) if tensor.dims is None else convert_to_tensor(len(tensor.dims))


@overloadable
def reshape(tensor: Any, shape: Any, name: str | None = None) -> Tensor:
    """The elements of `tensor`, in order, with another shape. One size may be -1, to take up the rest."""
    return apply(Reshape, convert_to_tensor(tensor), convert_sizes(shape))


@overloadable
def broadcast_to(input: Any, shape: Any, name: str | None = None) -> Tensor:
    """`input` repeated along new leading axes, and along those of size 1, to have `shape`."""
    return apply(BroadcastTo, convert_to_tensor(input), convert_sizes(shape))


@overloadable
def broadcast_dynamic_shape(shape_x: Any, shape_y: Any) -> Tensor:
    """The shape to which two shapes broadcast, with all three as vectors."""
    both = convert_together(shape_x, shape_y, dtype_hint=dtypes.int32)
    return apply(BroadcastShapes, *[convert_index(each, "A shape") for each in both])


def broadcast_static_shape(shape_x: Any, shape_y: Any) -> TensorShape:
    """The `TensorShape` to which two others broadcast."""
    one, other = shapes.as_shape(shape_x), shapes.as_shape(shape_y)
    try:
        return TensorShape.of(None if one is None or other is None else shapes.broadcast(one, other))
    except OpError as error:
        raise ValueError(error.message) from None


def sum_to_shape_of(x: Tensor, gradient: Tensor) -> Tensor:
    """The gradient for `x`, given that for the result of broadcasting it."""
    if x.dims == gradient.dims and shapes.is_static(x.dims):
        return gradient
    return apply(SumTo, gradient, shape(x))
