"""Products of linear operators."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.lib.linalg.arguments import (
    Hint,
    adjoint_if,
    arguments,
    certain,
    true_if,
    true_of_all,
)
from tenfold._src.lib.linalg.compound import Compound, Partwise, checked_parts, if_known, inherited
from tenfold._src.lib.linalg.dense import LinearOperatorLowerTriangular
from tenfold._src.lib.linalg.derived import LinearOperatorAdjoint
from tenfold._src.lib.linalg.operator import LinearOperator
from tenfold._src.lib.linalg.specs import make_composite_tensor


@make_composite_tensor
class LinearOperatorComposition(Compound):
    """The product `operators[0] @ operators[1] @ ...`."""

    def __init__(
        self,
        operators: Iterable[LinearOperator],
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str | None = None,
    ) -> None:
        given = arguments(locals())
        self._operators = parts = checked_parts(operators)
        hints = inherited(
            parts, [is_non_singular, is_self_adjoint, is_positive_definite, is_square], ["is_non_singular", "is_square"]
        )
        if hints[0] is None and self._has_square_parts():
            hints[0] = true_of_all(part.is_non_singular for part in parts)
        if self._is_gram_matrix():
            hints[1] = certain(hints[1], "self-adjoint")
            hints[2] = true_if(hints[0], hints[2], "positive definite")
        self._set_up(hints, name, given, "_o_")

    def _is_gram_matrix(self) -> bool:
        """Whether it has the form `A @ A.H`."""
        parts = self._operators
        return all(_is_adjoint_of(a, b) or _is_adjoint_of(b, a) for a, b in zip(parts, parts[::-1], strict=True)) and (
            len(parts) % 2 == 0
        )

    def _size(self, rows: list[Any], columns: list[Any]) -> list[Any]:
        for left, right in zip(columns, rows[1:], strict=False):
            if isinstance(left, int) and isinstance(right, int) and left != right:
                raise ValueError(f"An operator with {left} columns cannot be composed with one that has {right} rows.")
        return [rows[0], columns[-1]]

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        for part in self._operators if adjoint else reversed(self._operators):
            x, adjoint_arg = part.matmul(x, adjoint, adjoint_arg), False
        return x

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        if not self._has_square_parts():
            return super()._solve(rhs, adjoint, adjoint_arg)
        for part in reversed(self._operators) if adjoint else self._operators:
            rhs, adjoint_arg = part.solve(rhs, adjoint, adjoint_arg), False
        return rhs

    def _linop_cholesky(self) -> LinearOperator:
        factor = self._operators[0]
        if not (len(self._operators) == 2 and isinstance(factor, LinearOperatorLowerTriangular)):
            return super()._linop_cholesky()
        if not self._is_gram_matrix():
            return super()._linop_cholesky()
        if factor.is_positive_definite:
            return factor
        return LinearOperatorLowerTriangular(factor.to_dense() / tf.sign(factor.diag_part())[..., None, :], True)


def _is_adjoint_of(a: LinearOperator, b: LinearOperator) -> bool:
    return bool(a is b and a.is_self_adjoint) or (isinstance(a, LinearOperatorAdjoint) and a.operator is b)


@make_composite_tensor
class LinearOperatorKronecker(Partwise):
    """The Kronecker product of the `operators`."""

    def __init__(
        self,
        operators: Iterable[LinearOperator],
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str | None = None,
    ) -> None:
        given = arguments(locals())
        self._operators = checked_parts(operators)
        hints = is_non_singular, is_self_adjoint, is_positive_definite, is_square
        self._set_up(inherited(self._operators, hints), name, given, "_x_")

    def _of_parts(self, parts: list[LinearOperator], hints: Sequence[Hint]) -> LinearOperator:
        return LinearOperatorKronecker(parts, hints[0], hints[1], hints[2], hints[3])

    def _size(self, rows: list[Any], columns: list[Any]) -> list[Any]:
        return [if_known(math.prod, rows), if_known(math.prod, columns)]

    def _with_multiplicity(self, repeat: Callable[[Any, Any], Any], values: list[Tensor]) -> list[Tensor]:
        size = self.domain_dimension_tensor()
        counts = [tf.cast(size // part.domain_dimension_tensor(), self.dtype) for part in self._operators]
        return list(map(repeat, values, counts))

    def _by_factor(self, method: str, x: Tensor, axis: int, adjoint: bool) -> Tensor:
        # Each factor acts on the leading axis of `x` seen as a grid, which then goes to the back.
        columns = tf.shape(x)[-1]
        for part in self._operators:
            x = tf.linalg.matrix_transpose(getattr(part, method)(_with_rows(x, part.shape_tensor()[axis]), adjoint))
        return tf.linalg.matrix_transpose(_with_rows(x, columns))

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._by_factor("matmul", adjoint_if(adjoint_arg, x), -2 if adjoint else -1, adjoint)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._by_factor("solve", adjoint_if(adjoint_arg, rhs), -1, adjoint)

    def _diag_part(self) -> Tensor:
        if not self._has_square_parts():
            return super()._diag_part()
        return functools.reduce(_all_products, [part.diag_part() for part in self._operators])

    def _eigvals(self) -> Tensor:
        if not all(part.is_self_adjoint for part in self._operators):
            return super()._eigvals()
        return functools.reduce(_all_products, [part.eigvals() for part in self._operators])


def _with_rows(x: Tensor, rows: Tensor) -> Tensor:
    """The same entries in matrices that have this many rows."""
    shape = tf.shape(x)
    return tf.reshape(x, tf.concat([shape[:-2], [rows, shape[-2] * shape[-1] // tf.maximum(rows, 1)]], 0))


def _all_products(a: Tensor, b: Tensor) -> Tensor:
    return _with_rows(a[..., :, None] * b[..., None, :], tf.constant(1))[..., 0, :]
