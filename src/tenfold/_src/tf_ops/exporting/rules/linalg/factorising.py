"""Decompositions, linear systems and functions of matrices."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import tenfold as tf
from tenfold._src.core import shapes
from tenfold._src.core.op import Op
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array.stacking import size_along
from tenfold._src.ops.linalg.decompositions import QrFactors, Svd, phase_weights
from tenfold._src.ops.linalg.square_root import SquareRoot
from tenfold._src.tf_ops.exporting.gradients import traced_first, with_own_gradient
from tenfold._src.tf_ops.exporting.rules.pullbacks import pullback_of
from tenfold._src.tf_ops.exporting.table import raw, rule, written_as
from tenfold._src.tf_ops.pullbacks import pulled_back

written_as(MatrixLogarithm="MatrixLogarithm")


def _widening(name: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Declare a rule that is given float32 in place of float16, for which TensorFlow lacks kernels."""

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        @rule(name)
        def widened(*inputs: Tensor, **attrs: Any) -> Any:
            if inputs[0].dtype != tf.float16:
                return function(*inputs, **attrs)
            found = function(*[tf.cast(x, tf.float32) for x in inputs], **attrs)
            return tf.nest.map_structure(lambda y: tf.cast(y, tf.float16) if y.dtype.is_floating else y, found)

        return function

    return register


_widening("Cholesky")(raw.Cholesky)
_widening("TriangularSolve")(raw.MatrixTriangularSolve)
_widening("Solve")(raw.MatrixSolve)
_widening("Inverse")(raw.MatrixInverse)
_widening("Determinant")(raw.MatrixDeterminant)
_widening("LogDeterminant")(raw.LogMatrixDeterminant)
_widening("Lu")(lambda x, index_dtype: raw.Lu(x, output_idx_type=index_dtype))


def _identity_like(matrix: Tensor) -> Tensor:
    return tf.eye(size_along(matrix, -1), dtype=matrix.dtype)


def _phases(vectors: Tensor) -> Tensor:
    """The factors that give each column the sign, or the phase, that it has in tenfold."""
    weights = phase_weights(tf.cast(tf.range(1, size_along(vectors, -2) + 1), tf.float64))
    total = tf.reduce_sum(tf.stop_gradient(vectors) * tf.cast(weights, vectors.dtype)[:, None], -2, keepdims=True)
    return tf.where(total == 0, 1, tf.math.conj(tf.sign(total)))


def _declare_decomposition(op: type[Op], decompose: Callable[..., Any]) -> None:
    """TensorFlow's gradients need known sizes and no spare columns, and treat complex phases in another way."""

    @_widening(op.name)
    def write(x: Tensor, **attrs: Any) -> Any:
        if not attrs["full"] and x.dtype.is_floating and x.dims and shapes.is_static(x.dims[-2:]):
            return decompose(x, **attrs)
        return with_own_gradient(op, decompose, x, **attrs)


@rule("MatrixSquareRoot")
def square_root(x: Tensor) -> Any:
    """TensorFlow's gradient lacks a conjugate."""
    return with_own_gradient(SquareRoot, raw.MatrixSquareRoot, x) if x.dtype.is_complex else raw.MatrixSquareRoot(x)


def _svd(x: Tensor, *, full: bool, vectors: bool) -> Any:
    s, u, v = raw.Svd(x, compute_uv=vectors, full_matrices=full)
    s = tf.math.real(s)
    if not vectors:
        return [s]
    of_u = of_v = _phases(v)
    if full:
        count = size_along(s, -1)
        of_u = tf.concat([of_v[..., :count], _phases(u[..., count:])], -1)
    return [s, u * of_u, v * of_v]


_declare_decomposition(Svd, _svd)
_declare_decomposition(QrFactors, lambda x, full: raw.Qr(x, full_matrices=full))


def _eigen(found: Sequence[Tensor], vectors: bool) -> list[Tensor]:
    values, basis = found
    return [values, basis * _phases(basis)] if vectors else [values]


@_widening("Eigh")
def eigh(x: Tensor, *, vectors: bool) -> Any:
    return _eigen(raw.SelfAdjointEigV2(x, compute_v=vectors), vectors)


@rule("Eig")
def eig(x: Tensor, *, vectors: bool) -> Any:
    dtype = tf.complex128 if x.dtype.real_dtype == tf.float64 else tf.complex64
    return _eigen(raw.Eig(x, compute_v=vectors, Tout=dtype), vectors)


@pullback_of("Lu")
def lu_gradient(matrix: Tensor, upstream: Tensor, *, index_dtype: tf.DType) -> Any:
    packed, order = tf.linalg.lu(matrix)
    lower = packed - tf.linalg.band_part(packed, 0, -1) + _identity_like(matrix)
    by_lower = tf.matmul(lower, upstream - tf.linalg.band_part(upstream, 0, -1), adjoint_a=True)
    by_upper = tf.matmul(tf.linalg.band_part(upstream, 0, -1), tf.linalg.band_part(packed, 0, -1), adjoint_b=True)
    middle = by_lower + tf.linalg.band_part(by_upper - by_lower, 0, -1)
    left = tf.linalg.triangular_solve(lower, middle, adjoint=True)
    rows = tf.linalg.adjoint(tf.linalg.triangular_solve(packed, tf.linalg.adjoint(left), lower=False))
    return [tf.matmul(tf.cast(tf.one_hot(order, size_along(matrix, -1)), matrix.dtype), rows, transpose_a=True)]


def _from_inverse(matrix: Tensor, usual: Callable[[Tensor], Tensor], rare: Callable[..., Tensor]) -> Tensor:
    """`usual(matrix)` for each matrix or, for one that is singular, `rare(s, u, v)` of its SVD."""
    fixed = tf.stop_gradient(matrix)
    singular = (tf.math.real(tf.linalg.slogdet(fixed)[1]) == -np.inf)[..., None, None]
    regular = tf.where(singular, _identity_like(matrix), matrix)
    return tf.where(singular, rare(*tf.linalg.svd(tf.where(singular, fixed, 0))), usual(regular))


def _recomposed(factors: Tensor, u: Tensor, v: Tensor) -> Tensor:
    return tf.matmul(v * tf.cast(factors, v.dtype)[..., None, :], u, adjoint_b=True)


@_widening("LenientInverse")
def lenient_inverse(matrix: Tensor) -> Any:
    def pseudo_inverse(s: Tensor, u: Tensor, v: Tensor) -> Tensor:
        floor = 10 * float(np.finfo(s.dtype.numpy).eps) * tf.cast(size_along(s, -1), s.dtype) * s[..., :1]
        return _recomposed(tf.where(s > floor, 1 / s, 0), u, v)

    return _from_inverse(matrix, tf.linalg.inv, pseudo_inverse)


@_widening("Adjugate")
def adjugate(matrix: Tensor) -> Any:
    def from_svd(s: Tensor, u: Tensor, v: Tensor) -> Tensor:
        others = tf.math.cumprod(s, -1, exclusive=True) * tf.math.cumprod(s, -1, exclusive=True, reverse=True)
        return tf.linalg.det(tf.matmul(u, v, adjoint_b=True))[..., None, None] * _recomposed(others, u, v)

    return _from_inverse(matrix, lambda x: tf.linalg.det(x)[..., None, None] * tf.linalg.inv(x), from_svd)


def _by_normal_equations(matrix: Tensor, rhs: Tensor, penalty: Tensor) -> Any:
    def solved(gram: Tensor, target: Tensor) -> Tensor:
        root = tf.linalg.cholesky(gram + tf.cast(penalty, gram.dtype) * _identity_like(gram))
        return tf.linalg.cholesky_solve(root, target)

    adjoint = tf.linalg.adjoint(matrix)
    return tf.cond(
        size_along(matrix, -2) >= size_along(matrix, -1),
        lambda: solved(adjoint @ matrix, adjoint @ rhs),
        lambda: adjoint @ solved(matrix @ adjoint, rhs),
    )


def _by_pseudo_inverse(matrix: Tensor, rhs: Tensor, penalty: Tensor) -> Any:
    s, u, v = tf.linalg.svd(matrix)
    kept = s > float(np.finfo(s.dtype.numpy).eps) * tf.cast(size_along(s, -1), s.dtype) * s[..., :1]
    return _recomposed(1 / tf.where(kept, s, np.inf), u, v) @ rhs


@_widening("LeastSquares")
def least_squares(*inputs: Tensor, fast: bool) -> Any:
    return (_by_normal_equations if fast else _by_pseudo_inverse)(*inputs)


@pullback_of("LeastSquares")
def least_squares_gradient(
    matrix: Tensor, rhs: Tensor, penalty: Tensor, upstream: Tensor, *, fast: bool
) -> Sequence[Tensor]:
    if fast:
        return traced_first(lambda *x: pulled_back(_by_normal_equations, x[:3], x[3]), matrix, rhs, penalty, upstream)
    # The gradient through an SVD is wrong where singular values are equal. This is that of a pseudo-inverse.
    solve, adjoint = functools.partial(tf.linalg.lstsq, fast=False), tf.linalg.adjoint(matrix)
    x, by_rhs = solve(matrix, rhs), solve(adjoint, upstream)
    pairs = [(-by_rhs, x), (rhs - matrix @ x, solve(matrix, by_rhs)), (solve(adjoint, x), upstream - adjoint @ by_rhs)]
    return [tf.add_n([tf.matmul(a, b, adjoint_b=True) for a, b in pairs]), by_rhs, tf.zeros_like(penalty)]


@_widening("MatrixExponential")
def exponential(x: Tensor) -> Any:
    """TensorFlow no longer loads its op for this. Each matrix is halved to a norm of 1, and its series is squared."""
    norms = tf.reduce_max(tf.reduce_sum(tf.abs(tf.stop_gradient(x)), -2, keepdims=True), -1, keepdims=True)
    finite = tf.reduce_all(tf.math.is_finite(tf.abs(x)), (-2, -1), keepdims=True)
    halvings = tf.math.ceil(tf.math.log(tf.maximum(tf.where(finite, norms, 1), 1)) / float(np.log(2)))
    halvings = tf.minimum(halvings, np.finfo(norms.dtype.numpy).maxexp - 2)
    x, total = x * tf.cast(2**-halvings, x.dtype), _identity_like(x)
    for power in range(19 if norms.dtype == tf.float64 else 11, 0, -1):
        total = _identity_like(x) + x @ total / power
    _, total = tf.while_loop(
        lambda left, total: tf.reduce_any(left > 0),
        lambda left, total: (left - 1, tf.where(left > 0, total @ total, total)),
        (halvings, total),
    )
    return tf.where(finite, total, np.nan)


@rule("SymmetricSylvester")
def sylvester(a: Tensor, b: Tensor) -> Any:
    """One linear system for all the elements of the solution."""
    one, batch, count = _identity_like(a), tf.shape(a)[:-2], size_along(a, -1) ** 2
    system = tf.einsum("...ik,jl->...ijkl", a, one) + tf.einsum("...lj,ik->...ijkl", a, one)
    system, flat = (tf.reshape(x, tf.concat([batch, [count, n]], 0)) for x, n in ((system, count), (b, 1)))
    return tf.reshape(tf.linalg.solve(system, flat), tf.shape(b))


@rule("BandedSolve")
def banded_solve(bands: Tensor, rhs: Tensor) -> Any:
    return raw.BandedTriangularSolve(bands, rhs, lower=True, adjoint=False)


@rule("TridiagonalSolve")
def tridiagonal_solve(upper: Tensor, main: Tensor, lower: Tensor, rhs: Tensor) -> Any:
    return raw.TridiagonalSolve(tf.stack([upper, main, lower], -2), rhs)
