"""General square systems: solutions, inverses, determinants and the LU factorisation behind them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tenfold._src.core import dtypes
from tenfold._src.core.checks import require
from tenfold._src.core.conversion import convert_to_tensor, convert_together
from tenfold._src.core.dispatch import apply, apply_many
from tenfold._src.core.dtypes import DType
from tenfold._src.core.errors import invalid
from tenfold._src.core.overloads import overloadable
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.derived import derived_gradient
from tenfold._src.ops.linalg import diagonals, matrices, triangular
from tenfold._src.ops.linalg.matrices import Factorising
from tenfold._src.ops.math.matmul import matmul
from tenfold._src.ops.overriding import overridable
from tenfold._src.ops.rules import Array, Gradients, Namespace, scipy_for, widened

_SINGULAR = "Input is not invertible.\n\nFor a singular matrix, use `tf.linalg.pinv`, or add to its diagonal."


class Lu(NamedTuple):
    lu: Tensor
    p: Tensor


class LogMatrixDeterminant(NamedTuple):
    sign: Tensor
    log_abs_determinant: Tensor


class Factors(NamedTuple):
    """An LU factorisation in compiled code."""

    packed: Array
    # The row of the input that each row of the factors' product holds.
    order: Array
    # -1 where that order is an odd permutation, and otherwise 1.
    parity: Array

    @classmethod
    def by_lapack(cls, matrix: Array) -> Factors:
        from jax import lax

        packed, swaps, order = lax.linalg.lu(matrix)
        count = (swaps != np.arange(matrix.shape[-1], dtype=np.int32)).sum(-1)
        return cls(packed, order, (1 - 2 * (count % 2)).astype(matrix.dtype))

    @property
    def pivots(self) -> Array:
        return self.packed.diagonal(0, -2, -1)

    def solve(self, rhs: Array) -> Array:
        import jax.numpy as jnp

        unit = jnp.where(np.eye(self.packed.shape[-1], dtype=bool), 1, self.packed)
        rhs = jnp.take_along_axis(rhs, self.order[..., None], -2, mode="promise_in_bounds")
        forward = triangular.TriangularSolve.kernel(jnp, unit, rhs, lower=True, adjoint=False)
        return triangular.TriangularSolve.kernel(jnp, self.packed, forward, lower=False, adjoint=False)


@overridable
def xla_factors(matrix: Array) -> Factors:
    return Factors.by_lapack(matrix)


def _identity_like(xp: Namespace, matrix: Array) -> Array:
    return xp.broadcast_to(xp.eye(matrix.shape[-1], dtype=matrix.dtype), matrix.shape)


class Solve(Factorising, name="Solve"):
    same_dtype = slice(None)
    checks = True

    @staticmethod
    def kernel(xp: Namespace, matrix: Array, rhs: Array, *, adjoint: bool) -> Array:
        matrix, rhs = widened(matrix.mT.conj() if adjoint else matrix), widened(rhs)
        if not rhs.size:
            return rhs
        if xp is not np:
            factors = xla_factors(matrix)
            require(factors.pivots != 0, _SINGULAR)
            return factors.solve(rhs)
        try:
            return np.linalg.solve(matrix, rhs)
        except np.linalg.LinAlgError:
            raise invalid(_SINGULAR) from None

    @staticmethod
    def shape(matrix: Operand, rhs: Operand, /, **attrs: Any) -> Shape:
        matrices.square_shape(matrix.shape)
        return matrices.solution_shape(matrix.shape, rhs.shape, broadcast=False)

    @staticmethod
    def gradient(upstream: Tensor, x: Tensor, matrix: Tensor, rhs: Tensor, *, adjoint: bool) -> Gradients:
        for_rhs = solve(matrix, upstream, not adjoint)
        return lambda: triangular.system_gradient(x, for_rhs, adjoint), lambda: for_rhs


class Inverse(Factorising, name="Inverse"):
    checks = True

    @staticmethod
    def kernel(xp: Namespace, matrix: Array) -> Array:
        return Solve.kernel(xp, matrix, _identity_like(xp, matrix), adjoint=False)

    @staticmethod
    def gradient(upstream: Tensor, inverse: Tensor, matrix: Tensor) -> Gradients:
        return (lambda: -matmul(inverse, matmul(upstream, inverse, adjoint_b=True), adjoint_a=True),)


class Determinant(Factorising, name="Determinant"):
    @staticmethod
    def kernel(xp: Namespace, matrix: Array) -> Array:
        if xp is np:
            return np.linalg.det(widened(matrix))
        factors = xla_factors(widened(matrix))
        return factors.parity * factors.pivots.prod(-1)

    @staticmethod
    def shape(matrix: Operand, /) -> Shape:
        return matrices.square_shape(matrix.shape)[0]

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, matrix: Tensor) -> Gradients:
        return (lambda: upstream[..., None, None] * matrices.adjoint(apply(Adjugate, matrix)),)


class LogDeterminant(Factorising, name="LogDeterminant"):
    multiple_results = True

    @staticmethod
    def kernel(xp: Namespace, matrix: Array) -> Sequence[Array]:
        if xp is np:
            sign, logarithm = np.linalg.slogdet(widened(matrix))
        else:
            factors = xla_factors(widened(matrix))
            sign, logarithm = factors.parity * xp.sign(factors.pivots).prod(-1), xp.log(abs(factors.pivots)).sum(-1)
        return xp.where(xp.isnan(logarithm), np.nan, sign), logarithm

    @staticmethod
    def dtype(matrix: Operand) -> Sequence[DType]:
        return matrix.dtype, matrix.dtype

    @staticmethod
    def shape(matrix: Operand, /) -> Sequence[Shape]:
        return [Determinant.shape(matrix)] * 2

    @staticmethod
    def gradient(upstreams: Sequence[Tensor], results: Any, matrix: Tensor) -> Gradients:
        return (lambda: upstreams[1][..., None, None] * matrices.adjoint(apply(LenientInverse, matrix)),)


def _from_inverse(xp: Namespace, matrix: Array, usual: Callable[..., Array], rare: Callable[..., Array]) -> Array:
    """`usual(inverse, determinant)` for each matrix or, for one that is singular, `rare(xp, u, s, vh)` of its SVD.

    The SVD is far dearer, so it runs only if the batch has a singular matrix.
    """

    def mended(matrix: Array, singular: Array, result: Array) -> Array:
        return xp.where(singular, rare(xp, *xp.linalg.svd(xp.where(singular, matrix, 0))), result)

    if xp is np:
        sign, logarithm = (part[..., None, None] for part in np.linalg.slogdet(matrix))
        singular = np.isneginf(logarithm)
        regular = np.where(singular, np.eye(matrix.shape[-1], dtype=matrix.dtype), matrix)
        result = usual(np.linalg.inv(regular), sign * np.exp(logarithm))
        return mended(matrix, singular, result) if singular.any() else result

    import jax

    @jax.custom_batching.custom_vmap
    def compiled(matrix: Array) -> Array:
        factors = xla_factors(matrix)
        determinant = (factors.parity * factors.pivots.prod(-1))[..., None, None]
        singular = (factors.pivots == 0).any(-1)[..., None, None]
        result = usual(factors.solve(_identity_like(xp, matrix)), determinant)
        return jax.lax.cond(singular.any(), lambda: mended(matrix, singular, result), lambda: result)

    # Vectorising a branch would run both sides. The rows are just one more batch axis.
    compiled.def_vmap(lambda size, is_batched, matrix: (compiled(matrix), True))
    return compiled(matrix) if matrix.size else matrix


class LenientInverse(Factorising, name="LenientInverse"):
    """The inverse or, if there is none, the pseudo-inverse, which keeps the gradient of a log-determinant finite."""

    gradient = staticmethod(Inverse.gradient)

    @staticmethod
    def kernel(xp: Namespace, matrix: Array) -> Array:
        def pseudo_inverse(xp: Namespace, u: Array, s: Array, vh: Array) -> Array:
            kept = s > 10 * s.shape[-1] * np.finfo(s.dtype).eps * s[..., :1]
            return ((u * xp.where(kept, 1 / s, 0)[..., None, :]) @ vh).mT.conj()

        return _from_inverse(xp, widened(matrix), lambda inverse, determinant: inverse, pseudo_inverse)


class Adjugate(Factorising, name="Adjugate"):
    """The inverse times the determinant, which exists for a singular matrix too."""

    @staticmethod
    def kernel(xp: Namespace, matrix: Array) -> Array:
        def from_svd(xp: Namespace, u: Array, s: Array, vh: Array) -> Array:
            others = xp.where(np.eye(s.shape[-1], dtype=bool), 1, s[..., None, :]).prod(-1)
            return xp.linalg.det(u @ vh)[..., None, None] * ((u * others[..., None, :]) @ vh).mT.conj()

        return _from_inverse(xp, widened(matrix), xp.multiply, from_svd)

    @staticmethod
    def gradient(upstream: Tensor, adjugate: Tensor, matrix: Tensor) -> Gradients:
        def for_matrix() -> Tensor:
            inverse, product = matrices.adjoint(inv(matrix)), matmul(upstream, adjugate, adjoint_b=True)
            return diagonals.trace(product)[..., None, None] * inverse - inverse @ product

        return (for_matrix,)


class LuFactors(Factorising, name="Lu"):
    multiple_results = checks = True
    gradient = classmethod(derived_gradient)

    @staticmethod
    def kernel(xp: Namespace, matrix: Array, *, index_dtype: DType) -> Sequence[Array]:
        matrix = widened(matrix)
        if not matrix.size:
            return matrix, xp.zeros(matrix.shape[:-1], index_dtype.numpy)
        if xp is np:
            places, lower, upper = scipy_for(np, "linalg").lu(matrix, p_indices=True, check_finite=False)
            packed, order = np.tril(lower, -1) + upper, np.argsort(places.reshape(matrix.shape[:-1]))
        else:
            # The order of the rows is visible here, so ties between pivots must fall as they do eagerly.
            packed, order, _ = Factors.by_lapack(matrix)
        require(packed.diagonal(0, -2, -1) != 0, _SINGULAR)
        return packed, order

    @staticmethod
    def dtype(matrix: Operand, *, index_dtype: DType) -> Sequence[DType]:
        if index_dtype not in dtypes.INDEX:
            raise invalid(f"`output_idx_type` must be int32 or int64, not {index_dtype.name}.")
        return matrix.dtype, index_dtype

    @staticmethod
    def shape(matrix: Operand, /, **attrs: Any) -> Sequence[Shape]:
        shape = Factorising.shape(matrix)
        return shape, shape[:-1]


@overloadable
def solve(matrix: Any, rhs: Any, adjoint: bool = False, name: str | None = None) -> Tensor:
    """The `x` with `matrix @ x == rhs`, or `adjoint(matrix) @ x == rhs`. The batch shapes must be equal."""
    return apply(Solve, *convert_together(matrix, rhs), adjoint=bool(adjoint))


@overloadable
def inv(input: Any, adjoint: bool = False, name: str | None = None) -> Tensor:
    """The inverse of each matrix, or of its adjoint. A singular matrix is an error."""
    return apply(Inverse, matrices.adjoint(input) if adjoint else convert_to_tensor(input))


@overloadable
def det(input: Any, name: str | None = None) -> Tensor:
    """The determinant of each matrix."""
    return apply(Determinant, convert_to_tensor(input))


def slogdet(input: Any, name: str | None = None) -> LogMatrixDeterminant:
    """The sign of each determinant and the logarithm of its magnitude, which do not overflow as `det` can."""
    return LogMatrixDeterminant(*apply_many(LogDeterminant, convert_to_tensor(input)))


@overloadable
def logdet(matrix: Any, name: str | None = None) -> Tensor:
    """The logarithm of the magnitude of each determinant."""
    return slogdet(matrix).log_abs_determinant


def lu(input: Any, output_idx_type: Any = dtypes.int32, name: str | None = None) -> Lu:
    """The triangular factors in one matrix, without the lower one's unit diagonal, and the order of their rows.

    Row `i` of the factors' product is row `p[i]` of `input`. A singular matrix is an error.
    """
    return Lu(*apply_many(LuFactors, convert_to_tensor(input), index_dtype=dtypes.as_dtype(output_idx_type)))
