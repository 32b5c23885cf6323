"""Linear algebra."""

from __future__ import annotations

import string
from typing import Any

import tenfold as tf
from tenfold._src.core import errors
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array.stacking import size_along
from tenfold._src.tf_ops.table import entry, same_as

same_as(MatrixBandPart=tf.linalg.band_part, Diag=tf.linalg.tensor_diag, DiagPart=tf.linalg.tensor_diag_part)
same_as(Cholesky=tf.linalg.cholesky, MatrixDeterminant=tf.linalg.det, LogMatrixDeterminant=tf.linalg.slogdet)
same_as(MatrixExponential=tf.linalg.expm, MatrixLogarithm=tf.linalg.logm, MatrixSquareRoot=tf.linalg.sqrtm)
same_as(MatrixDiag=tf.linalg.diag, MatrixDiagPart=tf.linalg.diag_part, MatrixSetDiag=tf.linalg.set_diag)
same_as(Cross=tf.linalg.cross)


@entry("Einsum")
def einsum(inputs: list[Tensor], *, equation: str) -> Tensor:
    """Unlike `tf.einsum`, the op may repeat a label in its output, and then fills a diagonal. Gradients do."""
    terms, arrow, output = equation.partition("->")
    once = "".join(label for at, label in enumerate(output) if label == "." or label not in output[:at])
    result = tf.einsum(terms + arrow + once, *inputs)
    if once == output:
        return result
    unused = (letter for letter in string.ascii_letters if letter not in output)
    labels, twins, diagonals = list(output), [], []
    for at, label in enumerate(output):
        if label != "." and label in output[:at]:
            before, _, after = once.partition("...")
            axis = before.index(label) if label in before else after.index(label) - len(after)
            labels[at] = next(unused)
            twins.append(label + labels[at])
            diagonals.append(tf.eye(size_along(result, axis), dtype=result.dtype))
    return tf.einsum(f"{','.join([once, *twins])}->{''.join(labels)}", result, *diagonals)


@entry("MatrixDiagV2", "MatrixDiagV3")
def diag(
    diagonal: Tensor, k: Tensor, rows: Tensor, columns: Tensor, padding: Tensor, *, align: str = "LEFT_LEFT"
) -> Tensor:
    return tf.linalg.diag(diagonal, k=k, num_rows=rows, num_cols=columns, padding_value=padding, align=align)


@entry("MatrixDiagPartV2", "MatrixDiagPartV3")
def diag_part(x: Tensor, k: Tensor, padding: Tensor, *, align: str = "LEFT_LEFT") -> Tensor:
    return tf.linalg.diag_part(x, k=k, padding_value=padding, align=align)


@entry("MatrixSetDiagV2", "MatrixSetDiagV3")
def set_diag(x: Tensor, diagonal: Tensor, k: Tensor, *, align: str = "LEFT_LEFT") -> Tensor:
    return tf.linalg.set_diag(x, diagonal, k=k, align=align)


@entry("MatrixInverse")
def inverse(matrix: Tensor, *, adjoint: bool) -> Tensor:
    return tf.linalg.inv(matrix, adjoint)


@entry("MatrixSolve")
def solve(matrix: Tensor, rhs: Tensor, *, adjoint: bool) -> Tensor:
    return tf.linalg.solve(matrix, rhs, adjoint)


@entry("MatrixTriangularSolve")
def triangular_solve(matrix: Tensor, rhs: Tensor, *, lower: bool, adjoint: bool) -> Tensor:
    return tf.linalg.triangular_solve(matrix, rhs, lower, adjoint)


@entry("MatrixSolveLs")
def least_squares(matrix: Tensor, rhs: Tensor, penalty: Tensor, *, fast: bool) -> Tensor:
    return tf.linalg.lstsq(matrix, rhs, tf.cast(penalty, matrix.dtype.real_dtype), fast)


@entry("BandedTriangularSolve")
def banded_triangular_solve(matrix: Tensor, rhs: Tensor, *, lower: bool, adjoint: bool) -> Tensor:
    return tf.linalg.banded_triangular_solve(matrix, rhs, lower, adjoint)


@entry("TridiagonalSolve")
def tridiagonal_solve(diagonals: Tensor, rhs: Tensor, *, perturb_singular: bool) -> Tensor:
    if perturb_singular:
        raise errors.UnimplementedError(None, None, "TridiagonalSolve with `perturb_singular` is not supported.")
    return tf.linalg.tridiagonal_solve(diagonals, rhs)


@entry("TridiagonalMatMul")
def tridiagonal_matmul(upper: Tensor, main: Tensor, lower: Tensor, rhs: Tensor) -> Tensor:
    return tf.linalg.tridiagonal_matmul(tf.concat([upper, main, lower], -2), rhs)


@entry("Lu")
def lu(matrix: Tensor, *, output_idx_type: tf.DType) -> Any:
    return tf.linalg.lu(matrix, output_idx_type)


@entry("Qr")
def qr(matrix: Tensor, *, full_matrices: bool) -> Any:
    return tf.linalg.qr(matrix, full_matrices)


def _unused(like: Tensor) -> Tensor:
    """What stands for vectors that were not asked for."""
    return tf.zeros([0], like.dtype)


@entry("Svd")
def svd(matrix: Tensor, *, compute_uv: bool, full_matrices: bool) -> Any:
    found = tf.linalg.svd(matrix, full_matrices, compute_uv)
    s, u, v = found if compute_uv else (found, _unused(matrix), _unused(matrix))
    return tf.cast(s, matrix.dtype), u, v


@entry("SelfAdjointEigV2")
def eigh(matrix: Tensor, *, compute_v: bool) -> Any:
    return tf.linalg.eigh(matrix) if compute_v else (tf.linalg.eigvalsh(matrix), _unused(matrix))


@entry("Eig")
def eig(matrix: Tensor, *, compute_v: bool) -> Any:
    if compute_v:
        return tf.linalg.eig(matrix)
    values = tf.linalg.eigvals(matrix)
    return values, _unused(values)
