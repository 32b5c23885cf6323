"""Products of vectors, matrices and arrays."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.lib.numpy.indexing import diagonal
from tenfold._src.lib.numpy.promotion import asarray, promoted, rank_of, sizes_of
from tenfold._src.lib.numpy.shaping import broadcast_arrays, moveaxis, ravel


def matmul(x1: Any, x2: Any) -> Tensor:
    """The matrix product. A vector counts as a row on the left, and as a column on the right."""
    a, b = promoted(x1, x2)
    if b.ndim == 1:
        return tf.tensordot(a, b, 1)
    return tf.matmul(a[None], b)[..., 0, :] if a.ndim == 1 else tf.matmul(a, b)


def dot(a: Any, b: Any) -> Tensor:
    """The sum of products over the last axis of `a`, and the last but one of `b` or its only one."""
    a, b = promoted(a, b)
    return a * b if 0 in (a.ndim, b.ndim) else tf.tensordot(a, b, [[-1], [-min(rank_of(b), 2)]])


def inner(a: Any, b: Any) -> Tensor:
    """The sum of products over the last axes."""
    a, b = promoted(a, b)
    return a * b if 0 in (a.ndim, b.ndim) else tf.tensordot(a, b, [[-1], [-1]])


def vdot(a: Any, b: Any) -> Tensor:
    """The dot product of the flattened arrays, with the first conjugated."""
    a, b = promoted(a, b)
    return dot(tf.math.conj(ravel(a)), ravel(b))


def outer(a: Any, b: Any) -> Tensor:
    """The matrix of each element of `a` times each of `b`."""
    a, b = promoted(a, b)
    return ravel(a)[:, None] * ravel(b)


def tensordot(a: Any, b: Any, axes: Any = 2) -> Tensor:
    """The sum of products over the last `axes` axes of `a` and the first of `b`, or over two lists of axes."""
    a, b = promoted(a, b)
    return tf.tensordot(a, b, axes)


def einsum(subscripts: str, *operands: Any, dtype: Any = None, optimize: Any = False) -> Tensor:
    """The sum of products that `subscripts` describes."""
    return tf.einsum(subscripts, *[asarray(each, dtype) for each in promoted(*operands)])


def kron(a: Any, b: Any) -> Tensor:
    """The Kronecker product: a copy of `b`, scaled, for each element of `a`."""
    a, b = promoted(a, b)
    rank = max(rank_of(a), rank_of(b))
    pairs = list(zip(*([1] * (rank - x.ndim) + sizes_of(x) for x in (a, b)), strict=True))
    product = tf.reshape(a, [size for m, _ in pairs for size in (m, 1)])
    product *= tf.reshape(b, [size for _, n in pairs for size in (1, n)])
    return tf.reshape(product, [m * n for m, n in pairs])


def cross(a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None) -> Tensor:
    """The cross products of vectors of three elements. `axis` stands for all three of the axes."""
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = promoted(a, b)
    a, b = broadcast_arrays(moveaxis(a, axisa, -1), moveaxis(b, axisb, -1))
    return moveaxis(tf.linalg.cross(a, b), -1, axisc)


def trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None) -> Tensor:
    """The sum of a diagonal."""
    return tf.reduce_sum(diagonal(asarray(a, dtype), offset, axis1, axis2), -1)


def polyval(p: Any, x: Any) -> Tensor:
    """The polynomial with the coefficients `p`, highest first, at each element of `x`."""
    p, x = promoted(p, x)
    return tf.foldl(lambda total, coefficient: total * x + coefficient, p, tf.zeros_like(x))
