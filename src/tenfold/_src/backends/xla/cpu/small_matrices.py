"""Factorisations of very small matrices, unrolled into elementwise ops."""

from __future__ import annotations

import inspect

import jax.numpy as jnp
import numpy as np

from tenfold._src.ops.linalg import triangular
from tenfold._src.ops.linalg.solving import Factors
from tenfold._src.ops.rules import Array

# Up to this size, arithmetic that XLA can fuse and vectorise over the batch beats a LAPACK call per matrix.
_MAX_UNROLLED_SIZE = 3


def cholesky(x: Array) -> Array:
    size = x.shape[-1]
    if not 0 < size <= _MAX_UNROLLED_SIZE:
        return inspect.unwrap(triangular.xla_cholesky)(x)
    columns: list[Array] = []
    failed = False
    for j in range(size):
        column = x[..., j]
        for earlier in columns:
            column = column - earlier * earlier[..., j, None].conj()
        pivot = column[..., j, None].real
        failed = failed | (pivot <= 0)
        root = jnp.sqrt(pivot).astype(x.dtype)
        columns.append(jnp.where(np.arange(size) == j, root, column / root))
    return jnp.tril(jnp.where(jnp.expand_dims(failed, -1), np.nan, jnp.stack(columns, -1)))


def triangular_solve(matrix: Array, rhs: Array, lower: bool, adjoint: bool) -> Array:
    if matrix.shape[-1] <= _MAX_UNROLLED_SIZE:
        return triangular.substitute(jnp, matrix, rhs, lower, adjoint)
    return inspect.unwrap(triangular.xla_solve)(matrix, rhs, lower, adjoint)


def factors(matrix: Array) -> Factors:
    if not 0 < matrix.shape[-1] <= _MAX_UNROLLED_SIZE:
        return Factors.by_lapack(matrix)
    size, batch = matrix.shape[-1], matrix.shape[:-2]
    rows = [matrix[..., i, :] for i in range(size)]
    order = [jnp.full((*batch, 1), i, np.int32) for i in range(size)]
    parity, columns = jnp.ones(batch, matrix.dtype), np.arange(size)
    for j in range(size):
        for i in range(j + 1, size):
            swap = abs(rows[i][..., j, None]) > abs(rows[j][..., j, None])
            for items in (rows, order):
                items[i], items[j] = jnp.where(swap, items[j], items[i]), jnp.where(swap, items[i], items[j])
            parity = jnp.where(swap[..., 0], -parity, parity)
        pivot = rows[j][..., j, None]
        for i in range(j + 1, size):
            factor = rows[i][..., j, None] / jnp.where(pivot == 0, 1, pivot)
            # A fused multiply-add would leave a rounding error where a singular matrix should give an exact zero.
            multiple = factor * rows[j]
            reduced = jnp.where(rows[i] == multiple, 0, rows[i] - multiple)
            rows[i] = jnp.where(columns > j, reduced, jnp.where(columns == j, factor, rows[i]))
    return Factors(jnp.stack(rows, -2), jnp.concatenate(order, -1), parity)
