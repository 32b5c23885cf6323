"""Norms of vectors and matrices."""

from __future__ import annotations

import math
import numbers
from typing import Any

from tenfold._src.core import dtypes, errors, shapes
from tenfold._src.core.conversion import convert_to_tensor, static_attribute
from tenfold._src.core.dispatch import apply
from tenfold._src.core.overloads import overloadable
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import axes
from tenfold._src.ops.linalg import decompositions
from tenfold._src.ops.math import arithmetic, casting, logic, reduction
from tenfold._src.ops.math.reduction import Axes
from tenfold._src.ops.rules import Array, Gradients, Namespace, widened


class Norm(reduction.Reduction, name="Norm"):
    dtypes = dtypes.INEXACT

    @staticmethod
    def kernel(xp: Namespace, x: Array, *, axes: Axes, keepdims: bool) -> Array:
        x = widened(x)
        squares = (x * x.conj()).real if x.dtype.kind == "c" else x * x
        return xp.sqrt(reduction.Sum.kernel(xp, squares, axes=axes, keepdims=keepdims))

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor, **attrs: Any) -> Gradients:
        def for_x() -> Tensor:
            # At the origin this gives 0, in every order, where the chain rule would give NaN.
            at_origin = logic.equal(result, 0)
            real = casting.cast(casting.cast(upstream, x.dtype.real_dtype), x.dtype)
            scale = logic.select(at_origin, 0, real / logic.select(at_origin, 1, result))
            return x * reduction.unreduce(scale, x, **attrs)

        return (for_x,)


def _euclidean(x: Tensor, axes: Axes, keepdims: bool) -> Tensor:
    if x.dtype not in Norm.dtypes:
        message = f"The Euclidean norm does not take {x.dtype.name}.\n\nUse `tf.cast(x, tf.float32)`."
        raise errors.also_as(errors.invalid(message), ValueError)
    return apply(Norm, x, axes=axes, keepdims=keepdims)


def _vector_norm(x: Tensor, order: Any, axis: int | None, keepdims: bool) -> Tensor:
    if order in ("euclidean", 2):
        return _euclidean(x, None if axis is None else (axis,), keepdims)
    if not (isinstance(order, numbers.Real) and float(order) > 0):
        raise ValueError(f"The `ord` of a vector norm must be 'euclidean' or a positive number, not {order!r}.")
    magnitudes = arithmetic.abs_(x)
    if order == math.inf:
        return reduction.reduce_max(magnitudes, axis, keepdims)
    if order == 1:
        return reduction.reduce_sum(magnitudes, axis, keepdims)
    return reduction.reduce_sum(magnitudes**order, axis, keepdims) ** (1 / float(order))


def _matrix_norm(x: Tensor, order: Any, pair: tuple[int, int], keepdims: bool) -> Tensor:
    if order in ("euclidean", "fro"):
        return _euclidean(x, pair, keepdims)
    if order in (1, math.inf):
        sums = reduction.reduce_sum(arithmetic.abs_(x), pair[0 if order == 1 else 1], keepdims=True)
        return reduction.reduce_max(sums, pair, keepdims)
    if order != 2:
        raise ValueError(f"The `ord` of a matrix norm must be 'euclidean', 'fro', 1, 2 or infinity, not {order!r}.")
    if x.ndim is not None:
        last = [shapes.normalise_axis(axis, x.ndim) for axis in pair]
        x = axes.transpose(x, [axis for axis in range(x.ndim) if axis not in last] + last)
        restored = sorted(last)
    elif sorted(pair) == [-2, -1]:
        restored = [-1, -1]
    else:
        raise ValueError(f"The 2-norm over axes {pair} needs a known rank. Declare it with `tf.ensure_shape`.")
    largest = reduction.reduce_max(decompositions.svd(x, compute_uv=False), -1)
    return axes.expand_dims(axes.expand_dims(largest, restored[0]), restored[1]) if keepdims else largest


@overloadable
def norm(
    tensor: Any, ord: Any = "euclidean", axis: Any = None, keepdims: bool | None = None, name: str | None = None
) -> Tensor:
    """The norm of all of `tensor` as one vector, of the vectors along one axis, or of the matrices in a pair of axes.

    For vectors, `ord` is 'euclidean' or any positive number, including infinity. For matrices it is 'euclidean' or
    'fro' for the Frobenius norm, or 1, 2 or infinity for the induced norms.
    """
    x, axis = convert_to_tensor(tensor), static_attribute(axis, "axis")
    if axis is None or type(axis) is int:
        return _vector_norm(x, ord, axis, bool(keepdims))
    if not (isinstance(axis, tuple) and list(map(type, axis)) == [int, int] and axis[0] != axis[1]):
        raise ValueError(f"`axis` must be None, an integer, or a pair of different integers, not {axis!r}.")
    return _matrix_norm(x, ord, axis, bool(keepdims))


def normalize(tensor: Any, ord: Any = "euclidean", axis: Any = None, name: str | None = None) -> tuple[Tensor, Tensor]:
    """`tensor` divided by its `norm`, and that norm, which keeps the reduced axes."""
    x = convert_to_tensor(tensor)
    size = casting.cast(norm(x, ord, axis, keepdims=True), x.dtype)
    return x / size, size
