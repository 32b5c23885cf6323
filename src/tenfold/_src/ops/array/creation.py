"""Making tensors from Python values and from shapes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tenfold._src.core import dtypes
from tenfold._src.core.conversion import convert_to_tensor, from_array, own_dtype
from tenfold._src.core.dispatch import apply
from tenfold._src.core.dtypes import DType
from tenfold._src.core.errors import NotFoundError, also_as, invalid
from tenfold._src.core.op import Op
from tenfold._src.core.overloads import elementwise
from tenfold._src.core.shapes import Shape, as_shape, is_static, show
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import shaping
from tenfold._src.ops.math import casting
from tenfold._src.ops.rules import Array, Namespace

_RANGE_DTYPES = [dtypes.int32, dtypes.int64, dtypes.float16, dtypes.bfloat16, dtypes.float32, dtypes.float64]


def _range_length(*bounds: Array) -> int:
    start, limit, delta = (bound.reshape(())[()] for bound in bounds)
    if delta == 0:
        raise invalid("The `delta` of a range cannot be zero.")
    if not (start <= limit if delta > 0 else start >= limit):
        raise invalid(f"A range from {start} in steps of {delta} never reaches its limit, {limit}.")
    if start.dtype.kind == "i":
        return -((int(start) - int(limit)) // int(delta))
    steps = (limit - start) / delta
    if not np.isfinite(steps):
        raise invalid(f"A range from {start} to {limit} in steps of {delta} is endless.")
    return math.ceil(steps)


class Range(Op, name="Range"):
    dtypes = frozenset(_RANGE_DTYPES)
    same_dtype = slice(None)
    static_inputs = (0, 1, 2)
    any_rank = True

    @staticmethod
    def kernel(xp: Namespace, start: Array, limit: Array, delta: Array) -> Array:
        return start + xp.arange(_range_length(start, limit, delta), dtype=start.dtype) * delta

    @staticmethod
    def shape(*bounds: Operand) -> Shape:
        if any(bound.shape not in (None, (), (1,), (None,)) for bound in bounds):
            raise invalid(f"The bounds of a range must be scalars, not {', '.join(show(b.shape) for b in bounds)}.")
        known = all(bound.value is not None for bound in bounds)
        return (_range_length(*(bound.value for bound in bounds)) if known else None,)


def constant(value: Any, dtype: Any = None, shape: Any = None, name: str = "Const") -> Tensor:
    """A tensor that holds `value`. With `shape`, the value is reshaped to it or, if it is one element, fills it."""
    own = own_dtype(value)
    if dtype is not None and own is not None and own != dtype:
        raise TypeError(f"Cannot make a {dtypes.as_dtype(dtype).name} constant of a {own.name} tensor. Use `tf.cast`.")
    tensor = convert_to_tensor(value, dtype)
    target: Any = as_shape(shape)
    if target is None or target == tensor.dims:
        return tensor
    count = tensor.shape.num_elements()
    if not is_static(target) and (hasattr(shape, "__tf_tensor__") or all(size is not None for size in shape)):
        target = convert_to_tensor(shape)  # Its sizes are staged numbers.
    elif not is_static(target) or count not in (1, math.prod(target)):
        raise TypeError(f"A value of shape {tensor.shape} cannot make a constant of shape {show(target)}.")
    return fill(target, shaping.reshape(tensor, [])) if count == 1 else shaping.reshape(tensor, target)


def _refuse_layout(layout: Any) -> None:
    if layout is not None:
        raise NotImplementedError("`layout` is for DTensor, which tenfold does not have. Leave it out.")


def fill(dims: Any, value: Any, name: str | None = None, layout: None = None) -> Tensor:
    """A tensor of shape `dims` in which every element is the scalar `value`."""
    _refuse_layout(layout)
    scalar = convert_to_tensor(value)
    if scalar.dims not in (None, (), (1,)):
        raise invalid(f"The value to fill with must be a scalar, but has shape {scalar.shape}.")
    return shaping.broadcast_to(scalar if scalar.dims == () else shaping.reshape(scalar, []), dims)


def zero(dtype: DType) -> Tensor:
    """The scalar that `zeros` repeats: for strings, the empty one."""
    return from_array(np.array(b"" if dtype is dtypes.string else 0, dtype.numpy), dtype)


def zeros(shape: Any, dtype: Any = dtypes.float32, name: str | None = None, layout: None = None) -> Tensor:
    """A tensor of zeros."""
    _refuse_layout(layout)
    return shaping.broadcast_to(zero(dtypes.as_dtype(dtype)), shape)


def ones(shape: Any, dtype: Any = dtypes.float32, name: str | None = None, layout: None = None) -> Tensor:
    """A tensor of ones."""
    _refuse_layout(layout)
    dtype = dtypes.as_dtype(dtype)
    if dtype not in dtypes.COMPILABLE:
        raise also_as(invalid(f"There are no ones of dtype {dtype.name}. Pass a numeric `dtype`."), TypeError)
    return shaping.broadcast_to(from_array(np.array(1, dtype.numpy), dtype), shape)


@elementwise("input")
def zeros_like(input: Any, dtype: Any = None, name: str | None = None, layout: None = None) -> Tensor:
    """Zeros with the shape of `input`, and by default its dtype."""
    tensor = convert_to_tensor(input)
    return zeros(shaping.shape(tensor), dtype or tensor.dtype.element or tensor.dtype, layout=layout)


@elementwise("input")
def ones_like(input: Any, dtype: Any = None, name: str | None = None, layout: None = None) -> Tensor:
    """Ones with the shape of `input`, and by default its dtype."""
    tensor = convert_to_tensor(input)
    return ones(shaping.shape(tensor), dtype or tensor.dtype.element or tensor.dtype, layout=layout)


def range_(start: Any, limit: Any = None, delta: Any = 1, dtype: Any = None, name: str = "range") -> Tensor:
    """The numbers from `start` up to, but not including, `limit`, in steps of `delta`. One argument is the limit."""
    if limit is None:
        start, limit = 0, start
    bounds = [b if isinstance(b, Tensor) else convert_to_tensor(b, dtype) for b in (start, limit, delta)]
    if dtype is None:
        found = [dtypes.int32 if bound.dtype in (dtypes.int8, dtypes.int16) else bound.dtype for bound in bounds]
        if any(each not in _RANGE_DTYPES for each in found):
            raise invalid(f"A range cannot be made of {', '.join(bound.dtype.name for bound in bounds)}.")
        dtype = max(found, key=_RANGE_DTYPES.index)
    elif (dtype := dtypes.as_dtype(dtype)).is_integer and dtype not in (*_RANGE_DTYPES, dtypes.uint8):
        # TensorFlow lacks only the kernel for these, and Keras catches that error.
        raise also_as(invalid(f"A range cannot be made of {dtype.name}.\n\nMake it of int64, and cast."), NotFoundError)
    return apply(Range, *[casting.cast(bound, dtype) for bound in bounds])
