"""Tridiagonal matrices, each held as its upper, main and lower diagonals.

All three have the main one's length. The last entry of the upper one and the first of the lower one are never read.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from tenfold._src.core import dtypes, errors, shapes
from tenfold._src.core.conversion import convert_to_tensor, convert_together
from tenfold._src.core.dispatch import apply
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape, show
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import creation, stacking
from tenfold._src.ops.linalg import matrices
from tenfold._src.ops.linalg.diagonals import diag_part
from tenfold._src.ops.math import reduction
from tenfold._src.ops.math.casting import conj
from tenfold._src.ops.rules import Array, Gradients, Namespace, per_element, scipy_for


class TridiagonalSolve(Op, name="TridiagonalSolve"):
    """Gaussian elimination with partial pivoting. A singular matrix gives NaN."""

    dtypes = dtypes.INEXACT - {dtypes.bfloat16, dtypes.float16}
    same_dtype = slice(None)
    work = staticmethod(per_element(20))

    @staticmethod
    def kernel(xp: Namespace, upper: Array, main: Array, lower: Array, rhs: Array) -> Array:
        if not rhs.size:
            return rhs
        position = np.arange(main.shape[-1])
        upper, lower = xp.where(position == position[-1], 0, upper), xp.where(position == 0, 0, lower)
        return (_by_lapack if xp is np else _by_scans)(upper, main, lower, rhs)

    @staticmethod
    def shape(upper: Operand, main: Operand, lower: Operand, rhs: Operand) -> Shape:
        rows = matrices.matrix_shape(rhs.shape)[0] + rhs.shape[-2:-1]
        for diagonal in (upper, main, lower):
            rows = shapes.merge(rows, diagonal.shape, "The shapes of a column of `rhs` and of a diagonal")
        return (*rows, rhs.shape[-1])

    @staticmethod
    def gradient(upstream: Tensor, x: Tensor, upper: Tensor, main: Tensor, lower: Tensor, rhs: Tensor) -> Gradients:
        adjoint = _next(lower[..., None])[..., 0], main, _previous(upper[..., None])[..., 0]
        for_rhs = apply(TridiagonalSolve, *map(conj, adjoint), upstream)

        def against(rows: Tensor) -> Tensor:
            return -reduction.reduce_sum(for_rhs * conj(rows), -1)

        return lambda: against(_next(x)), lambda: against(x), lambda: against(_previous(x)), lambda: for_rhs


def _by_lapack(upper: Array, main: Array, lower: Array, rhs: Array) -> Array:
    """A batch is one long system, whose blocks do not touch."""
    if main.size == 1:
        return np.where(main == 0, np.nan, rhs / main[..., None])
    solve = scipy_for(np, "linalg").get_lapack_funcs("gtsv", dtype=main.dtype)
    *_, x, failed = solve(lower.ravel()[1:], main.ravel(), upper.ravel()[:-1], rhs.reshape(main.size, -1))
    if main.ndim > 1 and (failed or not np.isfinite(x).all()):
        # One bad matrix must leave the rest of its batch alone.
        return np.stack([_by_lapack(*parts) for parts in zip(upper, main, lower, rhs, strict=True)])
    return np.full_like(rhs, np.nan) if failed else x.reshape(rhs.shape)


def _by_scans(upper: Array, main: Array, lower: Array, rhs: Array) -> Array:
    import jax.numpy as jnp

    from tenfold._src.ops import jax_settings

    # Each row is its three entries from the pivot's column on, and then its right-hand sides.
    rows = jnp.moveaxis(jnp.concatenate([jnp.stack([lower, main, upper], -1), rhs], -1), -2, 0)

    def shifted(row: Array) -> Array:
        return jnp.concatenate([row[..., 1:3], jnp.zeros_like(row[..., :1]), row[..., 3:]], -1)

    def eliminate(row: Array, below: Array) -> tuple[Array, Array]:
        swap = abs(below[..., :1]) > abs(row[..., :1])
        pivot, other = jnp.where(swap, below, row), jnp.where(swap, row, below)
        multiple = other[..., :1] / pivot[..., :1] * pivot
        # A fused multiply-add would leave a rounding error where a singular matrix should give an exact zero.
        return shifted(jnp.where(other == multiple, 0, other - multiple)), pivot

    def substitute(known: tuple[Array, Array], row: Array) -> tuple[Any, Array]:
        x = (row[..., 3:] - row[..., 1:2] * known[0] - row[..., 2:3] * known[1]) / row[..., :1]
        return (x, known[0]), x

    last, pivots = jax_settings.scan(eliminate, shifted(rows[0]), rows[1:])
    pivots = jnp.concatenate([pivots, last[None]])
    zeros = jnp.zeros_like(last[..., 3:])
    x = jax_settings.scan(substitute, (zeros, zeros), pivots, reverse=True)[1]
    return jnp.moveaxis(jnp.where((pivots[..., :1] == 0).any(0), np.nan, x), 0, -2)


def _next(x: Tensor) -> Tensor:
    """Row `i` is row `i + 1` of `x`, or zeros."""
    return stacking.concat([x[..., 1:, :], creation.zeros_like(x[..., :1, :])], -2)


def _previous(x: Tensor) -> Tensor:
    return stacking.concat([creation.zeros_like(x[..., :1, :]), x[..., :-1, :]], -2)


def _with_diagonals(diagonals: Any, rhs: Any, form: str) -> list[Tensor]:
    """The three diagonals, and `rhs`."""
    is_sequence = form == "sequence" and isinstance(diagonals, list | tuple)
    *held, rhs = convert_together(*(diagonals if is_sequence else [diagonals]), rhs)
    return [*three_diagonals(held if is_sequence else held[0], form), rhs]


def three_diagonals(diagonals: Any, form: str) -> list[Tensor]:
    """The upper, main and lower diagonals, from any of the formats."""
    if form == "sequence":
        if not isinstance(diagonals, list | tuple) or len(diagonals) != 3:
            raise ValueError('With `diagonals_format="sequence"`, `diagonals` must be a list of three tensors.')
        upper, main, lower = convert_together(*diagonals)
        # An outer diagonal may lack the entry that is never read.
        size = stacking.size_along(main, -1)
        upper = upper if _is_as_long(upper, main) else stacking.concat([upper, _zero_beside(upper)], -1)[..., :size]
        lower = lower if _is_as_long(lower, main) else stacking.concat([_zero_beside(lower), lower], -1)[..., -size:]
        return [upper, main, lower]
    if form not in ("compact", "matrix"):
        raise ValueError(f'`diagonals_format` must be "compact", "sequence" or "matrix", but is {form!r}.')
    held = convert_to_tensor(diagonals)
    if form == "matrix":
        if held.dims is not None:
            matrices.square_shape(held.dims)
        zero = creation.zeros_like(held[..., 0, :1])
        upper, lower = diag_part(held[..., :, 1:]), diag_part(held[..., 1:, :])
        return [stacking.concat([upper, zero], -1), diag_part(held), stacking.concat([zero, lower], -1)]
    if held.dims is not None and (len(held.dims) < 2 or held.dims[-2] not in (3, None)):
        raise ValueError(f"Compact `diagonals` have the shape [..., 3, M], but got {show(held.dims)}.")
    return list(stacking.unstack(held, 3, -2))


def _zero_beside(diagonal: Tensor) -> Tensor:
    return reduction.reduce_sum(diagonal[..., :0], -1, keepdims=True)


def _is_as_long(outer: Tensor, main: Tensor) -> bool:
    sizes = [each.dims[-1] if each.dims else None for each in (outer, main)]
    if sizes[0] is None or sizes[1] is None:
        return False
    if not 0 <= sizes[1] - sizes[0] <= 1:
        raise ValueError(f"A main diagonal of {sizes[1]} entries cannot have an outer one of {sizes[0]}.")
    return sizes[0] == sizes[1]


def _require_fit(upper: Tensor, main: Tensor, lower: Tensor, rhs: Tensor) -> None:
    if all(each.dims is not None for each in (upper, main, lower, rhs)):
        try:
            TridiagonalSolve.shape(*(Operand(x.dtype, x.dims) for x in (upper, main, lower, rhs)))
        except errors.InvalidArgumentError as error:
            raise errors.also_as(error, ValueError) from None


def tridiagonal_solve(
    diagonals: Any,
    rhs: Any,
    diagonals_format: str = "compact",
    transpose_rhs: bool = False,
    conjugate_rhs: bool = False,
    name: str | None = None,
    partial_pivoting: bool = True,
    perturb_singular: bool = False,
) -> Tensor:
    """The `x` with `matrix @ x == rhs`, in time that is linear in its size. A singular matrix gives NaN.

    `diagonals` is "compact", of shape `[..., 3, M]` with the upper one first; a "sequence" of the three; or the
    "matrix". `rhs` has the shape `[..., M]` or `[..., M, K]`. Rows are always pivoted.
    """
    if perturb_singular:
        raise NotImplementedError("`perturb_singular` is not supported. Add a small number to the main diagonal.")
    upper, main, lower, rhs = _with_diagonals(diagonals, rhs, diagonals_format)
    rhs = conj(rhs) if conjugate_rhs else rhs
    is_vector = rhs.dims is not None and main.dims is not None and len(rhs.dims) == len(main.dims)
    columns = rhs[..., None] if is_vector else matrices.matrix_transpose(rhs) if transpose_rhs else rhs
    _require_fit(upper, main, lower, columns)
    x = apply(TridiagonalSolve, upper, main, lower, columns)
    return x[..., 0] if is_vector else x


def tridiagonal_matmul(diagonals: Any, rhs: Any, diagonals_format: str = "compact", name: str | None = None) -> Tensor:
    """`matrix @ rhs`, for `diagonals` as `tridiagonal_solve` takes them and `rhs` of shape `[..., M, K]`."""
    upper, main, lower, rhs = _with_diagonals(diagonals, rhs, diagonals_format)
    _require_fit(upper, main, lower, rhs)
    zeros = creation.zeros_like(rhs[..., :1, :])
    from_below = stacking.concat([upper[..., :-1, None] * rhs[..., 1:, :], zeros], -2)
    from_above = stacking.concat([zeros, lower[..., 1:, None] * rhs[..., :-1, :]], -2)
    return main[..., None] * rhs + from_below + from_above
