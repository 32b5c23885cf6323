"""Triangular systems that are held as their bands. Entry `[k, i]` of a lower one is `matrix[i, i - k]`."""

from __future__ import annotations

from typing import Any

import numpy as np

from tenfold._src.core import dtypes, errors
from tenfold._src.core.checks import require
from tenfold._src.core.conversion import convert_together
from tenfold._src.core.dispatch import apply
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import creation, gather, shaping, stacking
from tenfold._src.ops.linalg import matrices
from tenfold._src.ops.math import arithmetic, logic, reduction
from tenfold._src.ops.math.casting import conj
from tenfold._src.ops.rules import Array, Gradients, Namespace, per_element, scipy_for


class BandedSolve(Op, name="BandedSolve"):
    """Forward substitution, for a lower triangular matrix. Batches broadcast."""

    dtypes = dtypes.INEXACT - {dtypes.bfloat16, dtypes.float16}
    same_dtype = slice(None)
    checks = True
    work = staticmethod(per_element(20))

    @staticmethod
    def kernel(xp: Namespace, bands: Array, rhs: Array) -> Array:
        batch = np.broadcast_shapes(bands.shape[:-2], rhs.shape[:-2])
        bands, rhs = (xp.broadcast_to(x, batch + x.shape[-2:]) for x in (bands, rhs))
        if not rhs.size:
            return rhs
        require(bands[..., 0, :] != 0, "Input matrix is not invertible.")
        bands = xp.where(np.arange(bands.shape[-2])[:, None] <= np.arange(bands.shape[-1]), bands, 0)
        return (_by_lapack if xp is np else _by_scan)(bands, rhs)

    @staticmethod
    def shape(bands: Operand, rhs: Operand) -> Shape:
        batch, count, size = matrices.matrix_shape(bands.shape)
        if count == 0 or (count is not None and size is not None and count > size):
            raise errors.invalid(f"A matrix of {size} rows cannot have {count} bands.")
        return matrices.solution_shape((*batch, size, size), rhs.shape, broadcast=True)

    @staticmethod
    def gradient(upstream: Tensor, x: Tensor, bands: Tensor, rhs: Tensor) -> Gradients:
        for_rhs = _solve(bands, upstream, adjoint=True)

        def for_bands() -> Tensor:
            offsets, rows = _grid(bands)
            earlier = gather.gather(conj(x), arithmetic.maximum(rows - offsets, 0), axis=-2)
            full = -reduction.reduce_sum(for_rhs[..., None, :, :] * earlier, -1)
            return shaping.sum_to_shape_of(bands, logic.select(rows >= offsets, full, creation.zeros_like(full)))

        return for_bands, lambda: shaping.sum_to_shape_of(rhs, for_rhs)


def _by_lapack(bands: Array, rhs: Array) -> Array:
    solve = scipy_for(np, "linalg").get_lapack_funcs("tbtrs", dtype=bands.dtype)
    result = np.empty(rhs.shape, rhs.dtype)
    for index in np.ndindex(bands.shape[:-2]):
        # Upside down, these are the bands of the transpose as LAPACK holds them.
        result[index] = solve(bands[index][::-1], rhs[index], uplo="U", trans="T")[0]
    return result


def _by_scan(bands: Array, rhs: Array) -> Array:
    import jax.numpy as jnp

    from tenfold._src.ops import jax_settings

    def substitute(latest: Array, row: tuple[Array, Array]) -> tuple[Array, Array]:
        entries, target = row
        x = (target - (entries[..., 1:, None] * latest).sum(-2)) / entries[..., :1]
        return jnp.concatenate([x[..., None, :], latest], -2)[..., :-1, :], x

    start = jnp.zeros((*rhs.shape[:-2], bands.shape[-2] - 1, rhs.shape[-1]), rhs.dtype)
    x = jax_settings.scan(substitute, start, (jnp.moveaxis(bands, -1, 0), jnp.moveaxis(rhs, -2, 0)))[1]
    return jnp.moveaxis(x, 0, -2)


def _grid(bands: Tensor) -> tuple[Tensor, Tensor]:
    """The numbers of the bands, as a column, and those of the rows."""
    return creation.range_(stacking.size_along(bands, -2))[:, None], creation.range_(stacking.size_along(bands, -1))


def _solve(bands: Tensor, rhs: Tensor, adjoint: bool) -> Tensor:
    if not adjoint:
        return apply(BandedSolve, bands, rhs)
    # With its rows and columns in reverse order, the adjoint is lower triangular too.
    (offsets, rows), size = _grid(bands), stacking.size_along(bands, -1)
    places = offsets * size + (size - 1 - rows + offsets) % size
    flat = shaping.reshape(bands, stacking.concat([shaping.shape(bands)[:-2], [shaping.size(places)]], 0))
    return apply(BandedSolve, conj(gather.gather(flat, places, axis=-1)), rhs[..., ::-1, :])[..., ::-1, :]


def banded_triangular_solve(
    bands: Any, rhs: Any, lower: bool = True, adjoint: bool = False, name: str | None = None
) -> Tensor:
    """The `x` with `matrix @ x == rhs`, or `adjoint(matrix) @ x == rhs`, in time that is linear in its size.

    `bands` has the shape `[..., K, M]`, and lists the diagonals from the highest down. Those below the main one are
    padded at their start, and those above it at their end. Batches broadcast. A singular matrix is an error.
    """
    bands, rhs = convert_together(bands, rhs)
    if bands.dims is not None and rhs.dims is not None:
        BandedSolve.shape(Operand(bands.dtype, bands.dims), Operand(rhs.dtype, rhs.dims))
    if lower:
        return _solve(bands, rhs, adjoint)
    return _solve(bands[..., ::-1, ::-1], rhs[..., ::-1, :], adjoint)[..., ::-1, :]
