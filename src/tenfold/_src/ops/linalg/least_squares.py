"""Systems that have no single solution: least squares, the pseudo-inverse and rank."""

from __future__ import annotations

from typing import Any

import numpy as np

from tenfold._src.core import dtypes, errors
from tenfold._src.core.conversion import convert_like, convert_to_tensor, convert_together
from tenfold._src.core.dispatch import apply
from tenfold._src.core.shapes import Shape, show
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import shaping
from tenfold._src.ops.derived import derived_gradient
from tenfold._src.ops.linalg import decompositions, matrices
from tenfold._src.ops.linalg.matrices import Factorising
from tenfold._src.ops.linalg.triangular import Cholesky, TriangularSolve
from tenfold._src.ops.math import arithmetic, casting, logic, reduction
from tenfold._src.ops.math.matmul import matmul
from tenfold._src.ops.rules import Array, Namespace, widened


class LeastSquares(Factorising, name="LeastSquares"):
    """An op, since the method depends on whether the matrix is tall or wide, which a trace may not know."""

    same_dtype = slice(2)
    gradient = classmethod(derived_gradient)

    @staticmethod
    def kernel(xp: Namespace, matrix: Array, rhs: Array, penalty: Array, *, fast: bool) -> Array:
        matrix, rhs = widened(matrix), widened(rhs)
        rows, columns = matrix.shape[-2:]
        if not fast:
            finite = xp.isfinite(matrix).all((-2, -1), keepdims=True)
            inverse = xp.linalg.pinv(xp.where(finite, matrix, 0), rtol=min(rows, columns) * np.finfo(matrix.dtype).eps)
            return xp.where(finite, inverse @ rhs, np.nan)

        def solve_regularised(gram: Array, target: Array) -> Array:
            root = Cholesky.kernel(xp, gram + penalty.astype(gram.dtype) * xp.eye(gram.shape[-1], dtype=gram.dtype))
            forward = TriangularSolve.kernel(xp, root, target, lower=True, adjoint=False)
            return TriangularSolve.kernel(xp, root, forward, lower=True, adjoint=True)

        adjoint = matrix.mT.conj()
        if rows >= columns:
            return solve_regularised(adjoint @ matrix, adjoint @ rhs)
        return adjoint @ solve_regularised(matrix @ adjoint, rhs)

    @staticmethod
    def shape(matrix: Operand, rhs: Operand, penalty: Operand, /, *, fast: bool) -> Shape:
        if penalty.shape:
            raise errors.invalid(f"`l2_regularizer` must be a scalar, but has shape {show(penalty.shape)}.")
        return matrices.solution_shape(matrix.shape, rhs.shape, broadcast=fast)


def lstsq(matrix: Any, rhs: Any, l2_regularizer: Any = 0.0, fast: bool = True, name: str | None = None) -> Tensor:
    """The `x` that minimises `|matrix @ x - rhs|^2 + l2_regularizer * |x|^2`, and the shortest if several do.

    The fast method solves the normal equations, and so needs full rank or a regulariser. The other copes with any
    matrix and, as in TensorFlow, does not regularise.
    """
    matrix, rhs = convert_together(matrix, rhs)
    penalty = convert_like(
        l2_regularizer, matrix.dtype.real_dtype if matrix.dtype.is_differentiable else dtypes.float32
    )
    return apply(LeastSquares, matrix, rhs, penalty, fast=bool(fast))


def _real_matrices(a: Any) -> Tensor:
    """The rank is checked at run time in any case, so `validate_args` has nothing to add."""
    x = convert_to_tensor(a)
    if not x.dtype.is_floating:
        raise TypeError(f"`a` must have a real floating-point dtype, but has {x.dtype.name}.")
    if x.ndim is not None and x.ndim < 2:
        raise ValueError(f"`a` must be a matrix or a batch of them, but has shape {x.shape}.")
    return x


def _rounding_error(x: Tensor) -> Tensor:
    """How far rounding may move a singular value, relative to the largest."""
    sizes = shaping.shape(x)

    return casting.cast(arithmetic.maximum(sizes[-2], sizes[-1]), x.dtype) * float(np.finfo(x.dtype.numpy).eps)


def pinv(a: Any, rcond: Any = None, validate_args: bool = False, name: str | None = None) -> Tensor:
    """The Moore-Penrose inverse. Singular values up to `rcond` times the largest count as zero."""
    x = _real_matrices(a)
    s, u, v = decompositions.svd(x)
    rcond = 10 * _rounding_error(x) if rcond is None else convert_to_tensor(rcond, x.dtype)
    kept = s > (rcond * reduction.reduce_max(s, -1))[..., None]
    return matmul(v / logic.select(kept, s, np.inf)[..., None, :], u, transpose_b=True)


def matrix_rank(a: Any, tol: Any = None, validate_args: bool = False, name: str | None = None) -> Tensor:
    """How many singular values exceed `tol`, which by default is the size of their rounding error."""
    x = _real_matrices(a)
    s = decompositions.svd(x, compute_uv=False)
    if tol is None:
        tol = _rounding_error(x) * reduction.reduce_max(s, -1, keepdims=True)
    return reduction.reduce_sum(casting.cast(s > tol, dtypes.int32), -1)
