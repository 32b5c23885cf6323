"""The QR, singular value and eigenvalue decompositions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tenfold._src.core import dtypes, errors
from tenfold._src.core.checks import require
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.dispatch import apply_many
from tenfold._src.core.dtypes import DType
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import stacking
from tenfold._src.ops.linalg import diagonals, matrices, solving, triangular
from tenfold._src.ops.linalg.matrices import Factorising, adjoint
from tenfold._src.ops.math import logic
from tenfold._src.ops.math.casting import cast, conj
from tenfold._src.ops.math.matmul import matmul
from tenfold._src.ops.rules import Array, Gradients, Namespace, widened

_NOT_FINITE = "Eigen decomposition was not successful, since the input holds NaN or infinity."


class Qr(NamedTuple):
    q: Tensor
    r: Tensor


def phase_weights(positions: Any) -> Any:
    """The weight of each row, counted from 1, in the sum that `_phases` makes positive."""
    return 1 + positions**2 * (5**0.5 - 1) / 2 % 1


def _phases(xp: Namespace, vectors: Array) -> Array:
    """Factors that give each column one definite sign, or phase.

    LAPACK's choice can flip with rounding, and so between tiers. This one makes a weighted sum positive. The weights
    are irregular so that, for the symmetric vectors of structured matrices too, the sum is far from zero.
    """
    weights = phase_weights(np.arange(1, vectors.shape[-2] + 1))
    total = (vectors * weights.astype(vectors.dtype)[:, None]).sum(-2, keepdims=True)
    return xp.where(total == 0, 1, total.conj() / abs(total))


def _reciprocal(x: Tensor) -> Tensor:
    """`1 / x`, but 0 at 0. Equal eigenvalues then add nothing to a gradient, as in TensorFlow."""
    # At 0 the softened quotient is so steep that its slope would swamp a second gradient.
    zero = logic.equal(x, 0)
    x = logic.select(zero, 1, x)
    return logic.select(zero, 0, 1 / (x + 1e-20 / x))


def _gaps(values: Tensor) -> Tensor:
    """`values[j] - values[i]` at `[i, j]`."""
    return values[..., None, :] - values[..., None]


def _leading_columns(basis: Tensor, upstream: Tensor, count: Any) -> tuple[Tensor, Tensor]:
    """The first columns of a square orthonormal basis, and their gradient.

    The other columns only span what is left, so they move just as far as is needed to stay orthogonal to those.
    """
    leading = basis[..., :count]
    pushed = basis[..., count:] @ matmul(upstream[..., count:], leading, adjoint_a=True)
    return leading, upstream[..., :count] - pushed


def _shorter(rows: int | None, columns: int | None) -> int | None:
    return None if rows is None or columns is None else min(rows, columns)


class QrFactors(Factorising, name="Qr"):
    multiple_results = True

    @staticmethod
    def kernel(xp: Namespace, x: Array, *, full: bool) -> Sequence[Array]:
        return xp.linalg.qr(widened(x), "complete" if full else "reduced")

    @staticmethod
    def dtype(x: Operand, *, full: bool) -> Sequence[DType]:
        return x.dtype, x.dtype

    @staticmethod
    def shape(x: Operand, /, *, full: bool) -> Sequence[Shape]:
        batch, rows, columns = matrices.matrix_shape(x.shape)
        inner = rows if full else _shorter(rows, columns)
        return (*batch, rows, inner), (*batch, inner, columns)

    @staticmethod
    def gradient(upstreams: Sequence[Tensor], results: Sequence[Tensor], x: Tensor, *, full: bool) -> Gradients:
        (q, r), (for_q, for_r) = results, upstreams
        if full:
            columns = stacking.size_along(x, -1)
            (q, for_q), r, for_r = _leading_columns(q, for_q, columns), r[..., :columns, :], for_r[..., :columns, :]
        # Only the leading square of a wide matrix decides `q`. The rest of `r` is `adjoint(q)` times the rest of `x`.
        size = stacking.size_along(q, -1)
        square, for_square, for_rest = r[..., :size], for_r[..., :size], for_r[..., size:]
        for_q += matmul(x[..., size:], for_rest, adjoint_b=True)
        inner = matmul(square, for_square, adjoint_b=True) - matmul(for_q, q, adjoint_a=True)
        total = for_q + q @ matrices.plus_adjoint(matrices.lower_half(inner))
        for_leading = adjoint(triangular.triangular_solve(square, adjoint(total), lower=False))
        return (lambda: stacking.concat([for_leading, q @ for_rest], -1),)


class Svd(Factorising, name="Svd"):
    multiple_results = True

    @staticmethod
    def kernel(xp: Namespace, x: Array, *, full: bool, vectors: bool) -> Sequence[Array]:
        # LAPACK fails, or never returns, if a matrix is not finite.
        finite = xp.isfinite(x).all((-2, -1), keepdims=True)
        x = xp.where(finite, widened(x), 0)
        if not vectors:
            return [xp.where(finite[..., 0], xp.linalg.svd(x, compute_uv=False), np.nan)]
        u, s, vh = xp.linalg.svd(x, full_matrices=full)
        v, count = vh.mT.conj(), s.shape[-1]
        of_v = _phases(xp, v)
        of_u = xp.concatenate([of_v[..., :count], _phases(xp, u[..., count:])], -1)
        return xp.where(finite[..., 0], s, np.nan), *(xp.where(finite, y, np.nan) for y in (u * of_u, v * of_v))

    @staticmethod
    def dtype(x: Operand, *, full: bool, vectors: bool) -> Sequence[DType]:
        return [x.dtype.real_dtype] + [x.dtype] * 2 * vectors

    @staticmethod
    def shape(x: Operand, /, *, full: bool, vectors: bool) -> Sequence[Shape]:
        batch, *sizes = matrices.matrix_shape(x.shape)
        count = _shorter(*sizes)
        return [(*batch, count)] + [(*batch, size, size if full else count) for size in sizes if vectors]

    @staticmethod
    def gradient(upstreams: Sequence[Tensor], results: Any, x: Tensor, *, full: bool, vectors: bool) -> Gradients:
        s, u, v = results if vectors else svd(x)
        for_s = cast(upstreams[0], x.dtype)
        if not vectors:
            return (lambda: matmul(u * for_s[..., None, :], v, adjoint_b=True),)
        s, for_u, for_v = cast(s, x.dtype), upstreams[1], upstreams[2]
        if full:
            count = stacking.size_along(s, -1)
            (u, for_u), (v, for_v) = _leading_columns(u, for_u, count), _leading_columns(v, for_v, count)
        along_u, along_v = matmul(u, for_u, adjoint_a=True), matmul(v, for_v, adjoint_a=True)
        turn_u, turn_v = along_u - adjoint(along_u), along_v - adjoint(along_v)
        inverse = _reciprocal(s)
        if x.dtype.is_complex:
            for_s += 0.25 * diagonals.diag_part(turn_u - turn_v) * inverse
        by_row, by_column = s[..., None], s[..., None, :]
        turns = (turn_u * by_column + by_row * turn_v) * _reciprocal(_gaps(s)) * _reciprocal(by_row + by_column)
        left = u @ (turns + diagonals.diag(for_s)) + (for_u - u @ along_u) * inverse[..., None, :]
        right = (for_v - v @ along_v) * inverse[..., None, :]
        return (lambda: matmul(left, v, adjoint_b=True) + matmul(u, right, adjoint_b=True),)


class _Eigen(Factorising):
    multiple_results = checks = True

    @staticmethod
    def shape(x: Operand, /, *, vectors: bool) -> Sequence[Shape]:
        shape = Factorising.shape(x)
        return [shape[:-1]] + [shape] * vectors


def _checked_finite(xp: Namespace, x: Array) -> Array:
    finite = xp.isfinite(x)
    require(finite, _NOT_FINITE)
    # Compiled code runs on after a check has failed.
    return xp.where(finite, x, 0)


class Eigh(_Eigen, name="Eigh"):
    @staticmethod
    def kernel(xp: Namespace, x: Array, *, vectors: bool) -> Sequence[Array]:
        x = _checked_finite(xp, xp.tril(widened(x)))
        if xp is np and not vectors:
            return [np.linalg.eigvalsh(x)]
        values, basis = np.linalg.eigh(x) if xp is np else xp.linalg.eigh(x, symmetrize_input=False)
        return [values, basis * _phases(xp, basis)] if vectors else [values]

    @staticmethod
    def dtype(x: Operand, *, vectors: bool) -> Sequence[DType]:
        return [x.dtype] * (1 + vectors)

    @staticmethod
    def gradient(upstreams: Sequence[Tensor], results: Any, x: Tensor, *, vectors: bool) -> Gradients:
        values, basis = results if vectors else eigh(x)
        inner = diagonals.diag(upstreams[0])
        if vectors:
            inner += matmul(basis, upstreams[1], adjoint_a=True) * _reciprocal(_gaps(values))
        # Only the lower triangle was read, so it takes the whole gradient.
        return (lambda: matrices.lower_half(matrices.plus_adjoint(matmul(basis @ inner, basis, adjoint_b=True))),)


class Eig(_Eigen, name="Eig"):
    @staticmethod
    def kernel(xp: Namespace, x: Array, *, vectors: bool) -> Sequence[Array]:
        # The order of the eigenvalues depends on rounding, so both tiers use one precision.
        x = _checked_finite(xp, x).astype(np.promote_types(x.dtype, np.float64))
        found = xp.linalg.eig(x) if vectors else [xp.linalg.eigvals(x)]
        # NumPy's results are real if no eigenvalue has an imaginary part.
        values, *bases = (each.astype(np.complex128, copy=False) for each in found)
        return [values, *(basis * _phases(xp, basis) for basis in bases)]

    @staticmethod
    def dtype(x: Operand, *, vectors: bool) -> Sequence[DType]:
        return [dtypes.complex128 if x.dtype.real_dtype is dtypes.float64 else dtypes.complex64] * (1 + vectors)

    @staticmethod
    def gradient(upstreams: Sequence[Tensor], results: Any, x: Tensor, *, vectors: bool) -> Gradients:
        values, basis = results if vectors else eig(x)
        inner = diagonals.diag(upstreams[0])
        if vectors:
            along = matmul(basis, upstreams[1], adjoint_a=True)
            # Each eigenvector keeps unit length, so the part of its gradient that would stretch it is dropped.
            stretch = diagonals.diag_part(0.5 * matrices.plus_adjoint(along))[..., None, :]
            inner += (along - matmul(basis, basis, adjoint_a=True) * stretch) * conj(_reciprocal(_gaps(values)))
        return (lambda: cast(solving.solve(basis, matmul(inner, basis, adjoint_b=True), adjoint=True), x.dtype),)


def qr(input: Any, full_matrices: bool = False, name: str | None = None) -> Qr:
    """`q` with orthonormal columns and upper triangular `r`, whose product is `input`. A full `q` is square."""
    return Qr(*apply_many(QrFactors, convert_to_tensor(input), full=bool(full_matrices)))


def svd(tensor: Any, full_matrices: bool = False, compute_uv: bool = True, name: str | None = None) -> Any:
    """`(s, u, v)` with `u @ diag(s) @ adjoint(v) == tensor` and `s` descending, or `s` alone.

    Unlike NumPy's, this gives `s` first, `v` and not its adjoint, and by default only as many vectors as values.
    """
    results = apply_many(Svd, convert_to_tensor(tensor), full=bool(full_matrices), vectors=bool(compute_uv))
    return tuple(results) if compute_uv else results[0]


def eigh(tensor: Any, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The ascending eigenvalues of Hermitian matrices, and the eigenvectors as columns. The lower triangle is read."""
    values, vectors = apply_many(Eigh, convert_to_tensor(tensor), vectors=True)
    return values, vectors


def eigvalsh(tensor: Any, name: str | None = None) -> Tensor:
    """The ascending eigenvalues of Hermitian matrices, of which the lower triangle is read."""
    return apply_many(Eigh, convert_to_tensor(tensor), vectors=False)[0]


def _general_eigen(tensor: Any, vectors: bool) -> list[Tensor]:
    x = convert_to_tensor(tensor)
    if x.dtype not in dtypes.INEXACT - dtypes.HALF:
        message = f"An eigen decomposition does not take {x.dtype.name}.\n\nUse `tf.cast(x, tf.float32)`."
        raise errors.also_as(errors.invalid(message), ValueError)
    return apply_many(Eig, x, vectors=vectors)


def eig(tensor: Any, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The complex eigenvalues of square matrices, in no particular order, and the unit eigenvectors as columns."""
    values, vectors = _general_eigen(tensor, vectors=True)
    return values, vectors


def eigvals(tensor: Any, name: str | None = None) -> Tensor:
    """The complex eigenvalues of square matrices, in no particular order."""
    return _general_eigen(tensor, vectors=False)[0]
