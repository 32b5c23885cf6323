"""The functions of `tf.linalg` that also take linear operators."""

from __future__ import annotations

from typing import Any

from tenfold._src.core.overloads import overload
from tenfold._src.lib.linalg.operator import LinearOperator
from tenfold._src.ops.linalg import diagonals, matrices, solving, triangular
from tenfold._src.ops.math.matmul import matmul


@overload(matmul, LinearOperator)
def _product(a: Any, b: Any, transpose_a: bool, transpose_b: bool, adjoint_a: bool, adjoint_b: bool, *_: Any) -> Any:
    if (transpose_a or transpose_b) and (a if isinstance(a, LinearOperator) else b).dtype.is_complex:
        raise ValueError("A complex operator has an adjoint but no transpose. Use `adjoint_a` or `adjoint_b`.")
    adjoint_a, adjoint_b = adjoint_a or transpose_a, adjoint_b or transpose_b
    if isinstance(a, LinearOperator):
        return a.matmul(b, adjoint_a, adjoint_b)
    return matrices.adjoint(b.matmul(a, not adjoint_b, not adjoint_a))


@overload(solving.solve, LinearOperator)
def _solution(matrix: Any, rhs: Any, adjoint: bool) -> Any:
    if not isinstance(matrix, LinearOperator):
        raise ValueError("`rhs` can be a linear operator only if `matrix` is one.")
    return matrix.solve(rhs, adjoint)


@overload(solving.logdet, LinearOperator)
def _log_determinant(matrix: LinearOperator) -> Any:
    if not matrix._can_use_cholesky():
        raise ValueError("`logdet` needs `is_self_adjoint=True` and `is_positive_definite=True`.")
    return matrix.log_abs_determinant()


@overload(diagonals.diag_part, LinearOperator)
def _diagonal(matrix: LinearOperator, k: Any, *options: Any) -> Any:
    is_main = isinstance(k, int) and k == 0
    return matrix.diag_part() if is_main else diagonals.diag_part(matrix.to_dense(), "diag_part", k, *options)


overload(solving.inv, LinearOperator)(lambda matrix, adjoint: matrix.inverse().H if adjoint else matrix.inverse())
overload(solving.det, LinearOperator)(lambda matrix: matrix.determinant())
overload(matrices.adjoint, LinearOperator)(lambda matrix: matrix.adjoint())
overload(triangular.cholesky, LinearOperator)(lambda matrix: matrix.cholesky())
overload(diagonals.trace, LinearOperator)(lambda matrix: matrix.trace())
