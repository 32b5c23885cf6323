"""Linear operators that are given by their matrices."""

from __future__ import annotations

from typing import Any, ClassVar

import tenfold as tf
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.tensor import Tensor
from tenfold._src.lib.linalg.arguments import (
    Hint,
    adjoint_if,
    arguments,
    certain,
    log_abs_product,
    parameter,
    true_of_all,
)
from tenfold._src.lib.linalg.operator import LinearOperator
from tenfold._src.lib.linalg.specs import make_composite_tensor


@make_composite_tensor
class LinearOperatorFullMatrix(LinearOperator):
    """The batch of matrices `matrix`."""

    _composite_tensor_fields = ("matrix",)
    _experimental_parameter_ndims_to_matrix_ndims: ClassVar[Any] = {"matrix": 2}

    def __init__(
        self,
        matrix: Any,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorFullMatrix",
    ) -> None:
        given = arguments(locals())
        self._matrix = parameter(matrix, "matrix", 2)
        dtype = self._matrix.dtype
        if not (dtype.is_floating or dtype.is_complex):
            raise TypeError(f"Argument matrix must be floating-point or complex, but is {dtype.name}.")
        super().__init__(dtype, None, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name, given)

    @property
    def matrix(self) -> Any:
        """The matrices as they were given."""
        return self._matrix

    def _shape(self) -> TensorShape:
        return self._matrix.shape

    def _shape_tensor(self) -> Tensor:
        return tf.shape(self._matrix)

    def _to_dense(self) -> Tensor:
        return tf.convert_to_tensor(self._matrix)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return tf.matmul(self._to_dense(), x, adjoint_a=adjoint, adjoint_b=adjoint_arg)


class Triangular(LinearOperator):
    """What follows from `_diag_part`, for an operator whose eigenvalues are on its diagonal."""

    def _determinant(self) -> Tensor:
        return tf.reduce_prod(self._diag_part(), -1)

    def _log_abs_determinant(self) -> Tensor:
        return log_abs_product(self._diag_part(), self.dtype)

    def _eigvals(self) -> Tensor:
        return self._diag_part()

    def _assert_non_singular(self) -> Any:
        message = "Singular operator:  Diagonal contained zero values."  # Programs match these words.
        return tf.debugging.assert_positive(tf.abs(self._diag_part()), message)


@make_composite_tensor
class LinearOperatorLowerTriangular(Triangular):
    """The lower triangles of `tril`. What is above the diagonal is ignored."""

    _composite_tensor_fields = ("tril",)
    _experimental_parameter_ndims_to_matrix_ndims: ClassVar[Any] = {"tril": 2}

    def __init__(
        self,
        tril: Any,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorLowerTriangular",
    ) -> None:
        given = arguments(locals())
        self._tril = parameter(tril, "tril", 2)
        is_square = certain(is_square, "square")
        hints = is_non_singular, is_self_adjoint, is_positive_definite, is_square
        super().__init__(self._tril.dtype, None, *hints, name, given)

    @property
    def tril(self) -> Any:
        """The matrices as they were given."""
        return self._tril

    def _shape(self) -> TensorShape:
        return self._tril.shape

    def _shape_tensor(self) -> Tensor:
        return tf.shape(self._tril)

    def _to_dense(self) -> Tensor:
        return tf.linalg.band_part(self._tril, -1, 0)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return tf.matmul(self._to_dense(), x, adjoint_a=adjoint, adjoint_b=adjoint_arg)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return tf.linalg.triangular_solve(self._tril, adjoint_if(adjoint_arg, rhs), adjoint=adjoint)

    def _diag_part(self) -> Tensor:
        return tf.linalg.diag_part(self._tril)

    # Subclasses in libraries use these names.
    _get_tril, _get_diag = _to_dense, _diag_part

    def _linop_matmul(self, left_operator: Any, right_operator: Any) -> LinearOperator:
        if not isinstance(right_operator, tf.linalg.LinearOperatorDiag):
            return super()._linop_matmul(left_operator, right_operator)
        product = left_operator.to_dense() * right_operator.diag_part()[..., None, :]
        return LinearOperatorLowerTriangular(product, product_hints(left_operator, right_operator)[0])


def product_hints(a: LinearOperator, b: LinearOperator) -> tuple[Hint, Hint, Hint, Hint]:
    """Those of the product of two square operators. All but the first need the two to commute."""
    is_self_adjoint = (a.is_self_adjoint and b.is_self_adjoint) or None
    is_positive_definite = (a._can_use_cholesky() and b._can_use_cholesky()) or None
    return true_of_all([a.is_non_singular, b.is_non_singular]), is_self_adjoint, is_positive_definite, True
