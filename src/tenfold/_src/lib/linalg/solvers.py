"""Solvers that are built from other functions of `tf.linalg`."""

from __future__ import annotations

from typing import Any, NamedTuple

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.lib.linalg.operator import LinearOperator


class CGState(NamedTuple):
    """The number of steps, the solution, its residual, the next direction, and the residual's preconditioned square."""

    i: Tensor
    x: Tensor
    r: Tensor
    p: Tensor
    gamma: Tensor


def conjugate_gradient(
    operator: LinearOperator,
    rhs: Any,
    preconditioner: LinearOperator | None = None,
    x: Any = None,
    tol: Any = 1e-5,
    max_iter: Any = 20,
    name: str = "conjugate_gradient",
) -> CGState:
    """Solves `operator @ x == rhs` for vectors, by products with a self-adjoint, positive definite `operator`.

    It starts from `x`, or zero, and stops after `max_iter` steps, or when each residual is `tol` times its first size.
    `preconditioner` approximates the inverse.
    """
    if not (operator.is_self_adjoint and operator.is_positive_definite):
        raise ValueError("Expected a self-adjoint, positive definite operator. Make it with those hints.")
    rhs = tf.convert_to_tensor(rhs, dtype_hint=operator.dtype)

    def preconditioned(residual: Tensor) -> Tensor:
        return residual if preconditioner is None else preconditioner.matvec(residual)

    def step(state: CGState) -> list[CGState]:
        image = operator.matvec(state.p)
        # One system of a batch may be solved exactly before the others are.
        length = tf.math.divide_no_nan(state.gamma, _dot(state.p, image))[..., None]
        residual = state.r - length * image
        direction = preconditioned(residual)
        gamma = _dot(residual, direction)
        direction += tf.math.divide_no_nan(gamma, state.gamma)[..., None] * state.p
        return [CGState(state.i + 1, state.x + length * state.p, residual, direction, gamma)]

    def is_unfinished(state: CGState) -> Tensor:
        return (state.i < max_iter) & tf.reduce_any(_norm(state.r) > limit)

    start = tf.zeros_like(rhs) if x is None else tf.convert_to_tensor(x, rhs.dtype)
    first = rhs - operator.matvec(start)
    towards = preconditioned(first)
    zeros = tf.zeros_like(towards)  # these have the batch shape of the result
    limit = tol * _norm(first)
    initial = CGState(tf.constant(0), start + zeros, first + zeros, towards, _dot(first, towards))
    return tf.while_loop(is_unfinished, step, [initial])[0]


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return tf.reduce_sum(tf.math.conj(a) * b, -1)


def _norm(a: Tensor) -> Tensor:
    return tf.norm(tf.abs(a), axis=-1)


def eigh_tridiagonal(
    alpha: Any,
    beta: Any,
    eigvals_only: bool = True,
    select: str = "a",
    select_range: Any = None,
    tol: Any = None,
    name: str | None = None,
) -> Any:
    """The ascending eigenvalues of the Hermitian matrix with `alpha` on its diagonal and `beta` above it.

    `select` is "a" for all, "i" for the indices in the closed `select_range`, or "v" for the values in its
    `(low, high]`. Unless `eigvals_only`, their eigenvectors follow, as columns. The matrix is formed, and is solved to
    working precision whatever `tol` allows.
    """
    alpha = tf.convert_to_tensor(alpha)
    beta = tf.convert_to_tensor(beta, dtype_hint=alpha.dtype)
    if alpha.dtype != beta.dtype:
        raise ValueError(f"`alpha` and `beta` must have the same type, not {alpha.dtype.name} and {beta.dtype.name}.")
    size = alpha.shape.with_rank(1)[0]
    if size is not None and not beta.shape.is_compatible_with([max(size - 1, 0)]):
        raise ValueError(f"`beta` must have one entry fewer than `alpha`, but has shape {beta.shape} for {size}.")
    if select not in ("a", "i", "v"):
        raise ValueError(f"`select` must be 'a', 'i' or 'v', but is {select!r}.")
    if select != "a" and (select_range is None or tf.get_static_value(select_range[0] > select_range[1])):
        raise ValueError(f"`select_range` must be a pair in ascending order, but is {select_range}.")
    above = tf.roll(tf.linalg.diag(tf.pad(beta, [[0, 1]])[: tf.size(alpha)]), 1, 1)
    matrix = tf.linalg.set_diag(above + tf.linalg.adjoint(above), tf.cast(tf.math.real(alpha), alpha.dtype))
    values, vectors = (tf.linalg.eigvalsh(matrix), None) if eigvals_only else tf.linalg.eigh(matrix)
    values = tf.math.real(values)
    if select != "a":
        low, high = select_range[0], select_range[1]
        kept = tf.range(low, high + 1) if select == "i" else tf.where((values > low) & (values <= high))[:, 0]
        values, vectors = tf.gather(values, kept), None if vectors is None else tf.gather(vectors, kept, axis=1)
    return values if vectors is None else (values, vectors)
