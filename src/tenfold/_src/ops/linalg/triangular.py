"""The Cholesky factorisation, and triangular systems."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tenfold._src.core.conversion import convert_to_tensor, convert_together
from tenfold._src.core.dispatch import apply
from tenfold._src.core.overloads import overloadable
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import shaping
from tenfold._src.ops.linalg import matrices
from tenfold._src.ops.linalg.matrices import Factorising
from tenfold._src.ops.math.matmul import matmul
from tenfold._src.ops.overriding import overridable
from tenfold._src.ops.rules import Array, Gradients, Namespace, scipy_for, widened


class Cholesky(Factorising, name="Cholesky"):
    @staticmethod
    def kernel(xp: Namespace, x: Array) -> Array:
        x = widened(x)
        if xp is not np:
            return xla_cholesky(x)
        try:
            return np.linalg.cholesky(x)
        except np.linalg.LinAlgError:
            # A matrix that is not positive definite gives NaN, and leaves the rest of its batch alone.
            return np.tril(np.full_like(x, np.nan)) if x.ndim == 2 else np.stack([Cholesky.kernel(np, m) for m in x])

    @staticmethod
    def gradient(upstream: Tensor, root: Tensor, x: Tensor) -> Gradients:
        def for_x() -> Tensor:
            # As in TensorFlow, the gradient is that for a Hermitian input, and so is shared between the triangles.
            middle = matrices.lower_half(matmul(root, upstream, adjoint_a=True))
            half_solved = matrices.adjoint(triangular_solve(root, middle, adjoint=True))
            return 0.5 * matrices.plus_adjoint(triangular_solve(root, half_solved, adjoint=True))

        return (for_x,)


@overridable
def xla_cholesky(x: Array) -> Array:
    from jax import lax

    return lax.linalg.cholesky(x, symmetrize_input=False)


class TriangularSolve(Factorising, name="TriangularSolve"):
    same_dtype = slice(None)

    @staticmethod
    def kernel(xp: Namespace, matrix: Array, rhs: Array, *, lower: bool, adjoint: bool) -> Array:
        matrix, rhs = widened(matrix), widened(rhs)
        if matrix.shape[:-2] != rhs.shape[:-2]:
            batch = np.broadcast_shapes(matrix.shape[:-2], rhs.shape[:-2])
            matrix, rhs = (xp.broadcast_to(x, batch + x.shape[-2:]) for x in (matrix, rhs))
        if not rhs.size:
            return rhs
        return (_numpy_solve if xp is np else xla_solve)(matrix, rhs, lower, adjoint)

    @staticmethod
    def shape(matrix: Operand, rhs: Operand, /, **attrs: Any) -> Shape:
        matrices.square_shape(matrix.shape)
        return matrices.solution_shape(matrix.shape, rhs.shape, broadcast=True)

    @staticmethod
    def gradient(upstream: Tensor, x: Tensor, matrix: Tensor, rhs: Tensor, *, lower: bool, adjoint: bool) -> Gradients:
        for_rhs = triangular_solve(matrix, upstream, lower, not adjoint)

        def for_matrix() -> Tensor:
            full = shaping.sum_to_shape_of(matrix, system_gradient(x, for_rhs, adjoint))
            return matrices.band_part(full, *((-1, 0) if lower else (0, -1)))

        return for_matrix, lambda: shaping.sum_to_shape_of(rhs, for_rhs)


def system_gradient(solution: Tensor, for_rhs: Tensor, adjoint: bool) -> Tensor:
    """The gradient for the matrix of a linear system, given that for its right-hand side."""
    return -(matmul(solution, for_rhs, adjoint_b=True) if adjoint else matmul(for_rhs, solution, adjoint_b=True))


def _numpy_solve(matrix: Array, rhs: Array, lower: bool, adjoint: bool) -> Array:
    size, batch = matrix.shape[-1], matrix.shape[:-2]
    if math.prod(batch) > size * size:
        return substitute(np, matrix, rhs, lower, adjoint)
    # Unlike LAPACK's solver, that of BLAS gives infinities for a singular matrix, as TensorFlow does.
    solve = scipy_for(np, "linalg").get_blas_funcs("trsm", dtype=matrix.dtype)
    if not batch:
        return solve(1, matrix, rhs, lower=lower, trans_a=2 * adjoint)
    result = np.empty(rhs.shape, rhs.dtype)
    for index in np.ndindex(batch):
        result[index] = solve(1, matrix[index], rhs[index], lower=lower, trans_a=2 * adjoint)
    return result


@overridable
def xla_solve(matrix: Array, rhs: Array, lower: bool, adjoint: bool) -> Array:
    from jax import lax

    return lax.linalg.triangular_solve(
        matrix, rhs, left_side=True, lower=lower, transpose_a=adjoint, conjugate_a=adjoint
    )


def substitute(xp: Namespace, matrix: Array, rhs: Array, lower: bool, adjoint: bool) -> Array:
    """Solve for one row at a time, for the whole batch at once."""
    if adjoint:
        matrix, lower = matrix.mT.conj(), not lower
    size = matrix.shape[-1]
    solved: dict[int, Array] = {}
    for i in range(size) if lower else reversed(range(size)):
        row = rhs[..., i, :]
        for j, known in solved.items():
            row = row - matrix[..., i, j, None] * known
        solved[i] = row / matrix[..., i, i, None]
    return xp.stack([solved[i] for i in range(size)], -2)


@overloadable
def cholesky(input: Any, name: str | None = None) -> Tensor:
    """The lower triangular `L` with `L @ adjoint(L) == input`, of which only the lower triangle is read.

    A matrix that is not positive definite gives NaN, not an error.
    """
    return apply(Cholesky, convert_to_tensor(input))


def triangular_solve(
    matrix: Any, rhs: Any, lower: bool = True, adjoint: bool = False, name: str | None = None
) -> Tensor:
    """The `x` with `matrix @ x == rhs`, or `adjoint(matrix) @ x == rhs`. One triangle is read. Batches broadcast."""
    return apply(TriangularSolve, *convert_together(matrix, rhs), lower=bool(lower), adjoint=bool(adjoint))


def cholesky_solve(chol: Any, rhs: Any, name: str | None = None) -> Tensor:
    """The `x` with `a @ x == rhs`, given `chol = cholesky(a)`."""
    chol, rhs = convert_together(chol, rhs)
    return triangular_solve(chol, triangular_solve(chol, rhs), adjoint=True)
