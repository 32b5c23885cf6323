"""Rules, types and helpers that many op declarations share."""

from __future__ import annotations

import importlib
import math
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

from tenfold._src.core import dtypes, pieces
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Operand

# A NumPy array or a JAX tracer, and the module that goes with it.
Array: TypeAlias = Any
Namespace: TypeAlias = Any
# What a gradient rule returns: for each input, a function that computes its gradient, or `None`.
Gradients: TypeAlias = Sequence[Callable[[], Any] | None]


def same_shape(x: Operand, *others: Operand, **attrs: object) -> Any:
    """The shape rule of an op whose result is shaped like its first input."""
    return x.shape


def scalar_shape(*operands: Operand, **attrs: object) -> Shape:
    return ()


def per_element(nanoseconds: float) -> Callable[..., float]:
    """The `work` of an op that takes this long for each element of its result."""
    return lambda inputs, outputs, /, **attrs: nanoseconds * math.prod(outputs[0])


def no_work(*shapes: object, **attrs: object) -> float:
    """The `work` of an op that copies nothing, or whose cost compiling would not change."""
    return 0


def always(dtype: dtypes.DType) -> Callable[..., dtypes.DType]:
    """The dtype rule of an op whose result has one fixed dtype."""
    return lambda *inputs, **attrs: dtype


def no_results(*inputs: Any, **attrs: object) -> Any:
    """The dtype rule, and the shape rule, of an op that is run only for its effect."""
    return ()


def dtype_attribute(*inputs: object, dtype: dtypes.DType, **attrs: object) -> dtypes.DType:
    """The dtype rule of an op that is told its result's dtype."""
    return dtype


def box(value: object) -> Array:
    """The contents of a variant tensor that holds `value`."""
    array = np.empty((), object)
    array[()] = value
    return array


def along(axis: int, key: slice | Array) -> tuple[slice | Array, ...]:
    """The subscript that applies `key` to one axis of an array."""
    return (*[slice(None)] * axis, key)


def widened(x: Array) -> Array:
    """`x` in float32 if it has half precision, for kernels that accumulate or that SciPy runs."""
    if dtypes.BY_NUMPY.get(x.dtype) not in dtypes.HALF:
        return x
    is_large = type(x) is np.ndarray and x.size > pieces.PIECE
    return pieces.contiguous(x, np.float32) if is_large else x.astype(np.float32)


def scipy_for(xp: Namespace, submodule: str) -> Any:
    """The part of SciPy, or of JAX's version of it, that goes with `xp`. Both are slow to import."""
    if isinstance(xp, SimpleNamespace):
        return getattr(xp, submodule)
    return importlib.import_module(f"scipy.{submodule}" if xp is np else f"jax.scipy.{submodule}")
