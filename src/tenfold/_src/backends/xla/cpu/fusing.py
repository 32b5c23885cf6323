"""Fusion barriers, which avoid the loops that XLA's CPU back end compiles badly.

XLA fuses elementwise work into whatever reads it, once for each reader. That is right for small tensors. For large
ones, a reader that transposes or reduces is not vectorised, and slows all that was fused into it several times over.
"""

from __future__ import annotations

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import lax

from tenfold._src.ops.rules import Array

# Below this many elements, one fused loop costs less than a second call would.
LARGE = 2**14
# YNNPACK cannot read a product's first operand by columns. Eigen can, but for a result of this many rows and columns
# it is slower by more than a transposed copy costs.
_WIDE, _MANY_PRODUCTS = 128, 2**16
# With few rows in the first operand, the time goes in reading the second.
_VERY_FEW_ROWS, _FEW_ROWS, _BEYOND_CACHE = 16, 64, 2**22


def fusion_barrier(x: Array) -> Array:
    """A JAX array that, if large, is computed once and in full before anything reads it."""
    return lax.optimization_barrier(x) if x.size >= LARGE else x


def transposed_copy(x: Array, order: Sequence[int]) -> Array:
    """`x.transpose(order)`, stored in that order. XLA is free to lay out any array but a vector as it likes."""
    if list(order) == sorted(order):
        return x
    moved = x.transpose(order)
    return fusion_barrier(moved.reshape(-1)).reshape(moved.shape)


def matrix_product(a: Array, b: Array, axis_a: int, axis_b: int) -> Array:
    """The product of two JAX matrices, summed over one axis of each."""
    rows, columns = a.shape[1 - axis_a], b.shape[1 - axis_b]
    if axis_a == 1 and rows == 2 and 0 < b.size < _MANY_PRODUCTS and b.dtype == np.float32:
        # The routine would first copy all of `b`, which takes longer than a product with each row.
        return jnp.stack([b @ row if axis_b else row @ b for row in a])
    if axis_a == 0 and min(len(a), columns) >= _WIDE and rows * columns >= _MANY_PRODUCTS:
        a, axis_a = transposed_copy(a, (1, 0)), 1
    elif axis_b == 1 and 1 < rows <= _VERY_FEW_ROWS and b.size >= _MANY_PRODUCTS and axis_a == 1:
        # The second operand is copied into the routine's own layout, so that should be the smaller one.
        return lax.optimization_barrier(lax.dot_general(b, a, (((1,), (1,)), ((), ())))).T
    elif axis_b == 0 and 1 < rows <= _FEW_ROWS and b.size >= _BEYOND_CACHE and axis_a == 1:
        # YNNPACK would copy all of `b` at once. This form goes to Eigen, which copies a block at a time.
        a, axis_a = lax.optimization_barrier(a.T), 0
    if axis_a == 0 and len(a) > a.shape[1] > b.shape[1 - axis_b] and a.size >= LARGE:
        # The routine is slow to read its first operand by columns, so that should be the smaller one.
        return fusion_barrier(lax.dot_general(b, a, (((axis_b,), (0,)), ((), ())))).T
    return lax.dot_general(a, b, (((axis_a,), (axis_b,)), ((), ())))
