"""Linear operators that have nothing off their diagonals."""

from __future__ import annotations

from collections.abc import Callable, Sequence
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
    sizes,
    spread,
    static_size,
    true_if,
    with_batch,
)
from tenfold._src.lib.linalg.dense import LinearOperatorLowerTriangular, Triangular, product_hints
from tenfold._src.lib.linalg.operator import LinearOperator
from tenfold._src.lib.linalg.specs import make_composite_tensor


class Diagonal(Triangular):
    """What follows from `_diag_part`, and from `_scales`, which broadcasts to it."""

    def _scales(self) -> Tensor:
        return self._diag_part()

    def _with_scales(self, scales: Tensor, hints: Sequence[Hint]) -> LinearOperator:
        return LinearOperatorDiag(scales, hints[0], hints[1], hints[2])

    def _shape_tensor(self) -> Tensor:
        shape = tf.shape(self._diag_part())
        return tf.concat([shape, shape[-1:]], 0)

    def _to_dense(self) -> Tensor:
        return tf.linalg.diag(self._diag_part())

    def _conjugate_if(self, adjoint: bool) -> Tensor:
        return tf.math.conj(self._scales()) if adjoint else self._scales()

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._conjugate_if(adjoint)[..., None] * adjoint_if(adjoint_arg, x)

    def _matvec(self, x: Tensor, adjoint: bool = False) -> Tensor:
        return self._conjugate_if(adjoint) * x

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return adjoint_if(adjoint_arg, rhs) / self._conjugate_if(adjoint)[..., None]

    def _solvevec(self, rhs: Tensor, adjoint: bool = False) -> Tensor:
        return rhs / self._conjugate_if(adjoint)

    def _add_to_tensor(self, x: Tensor) -> Tensor:
        diagonal = tf.linalg.diag_part(x) + self._scales()
        return tf.linalg.set_diag(with_batch(x, tf.shape(diagonal)[:-1]), diagonal)

    def _cond(self) -> Tensor:
        return spread(self._diag_part())

    def _assert_positive_definite(self) -> Any:
        message = "The operator is not positive definite: its diagonal has a non-positive real part."
        return tf.debugging.assert_positive(tf.math.real(self._scales()), message)

    def _assert_self_adjoint(self) -> Any:
        imaginary = tf.math.imag(self._scales())
        message = "The operator is not self-adjoint: its diagonal has an imaginary part."
        return tf.debugging.assert_equal(imaginary, tf.zeros_like(imaginary), message)

    def _linop_adjoint(self) -> LinearOperator:
        return self._with_scales(self._conjugate_if(True), self._hints)

    def _linop_inverse(self) -> LinearOperator:
        return self._with_scales(1 / self._scales(), self._hints)

    def _linop_cholesky(self) -> LinearOperator:
        return self._with_scales(tf.sqrt(self._scales()), self._hints)

    def _linop_matmul(self, left_operator: Any, right_operator: Any) -> LinearOperator:
        product = self._structured(tf.multiply, right_operator)
        return super()._linop_matmul(left_operator, right_operator) if product is None else product

    def _linop_solve(self, left_operator: Any, right_operator: Any) -> LinearOperator:
        quotient = self._structured(tf.divide, right_operator)
        return super()._linop_solve(left_operator, right_operator) if quotient is None else quotient

    def _structured(self, scale: Callable[[Tensor, Tensor], Tensor], other: LinearOperator) -> LinearOperator | None:
        """`other` with its rows scaled, if that has the same structure."""
        if other._changes_nothing_of(self):
            return None
        if isinstance(other, Diagonal):
            widest = other if isinstance(other, LinearOperatorDiag) else self
            return widest._with_scales(scale(other._scales(), self._scales()), product_hints(self, other))
        if isinstance(other, LinearOperatorLowerTriangular) and isinstance(self, LinearOperatorDiag):
            rows = scale(other.to_dense(), self._scales()[..., None])
            return LinearOperatorLowerTriangular(rows, product_hints(self, other)[0])
        return None


@make_composite_tensor
class LinearOperatorDiag(Diagonal):
    """Diagonal matrices, with the vectors in the last axis of `diag` on their diagonals."""

    _composite_tensor_fields = ("diag",)
    _experimental_parameter_ndims_to_matrix_ndims: ClassVar[Any] = {"diag": 1}

    def __init__(
        self,
        diag: Any,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorDiag",
    ) -> None:
        given = arguments(locals())
        self._diag = parameter(diag, "diag", 1)
        is_square = certain(is_square, "square")
        is_self_adjoint = true_if(not self._diag.dtype.is_complex, is_self_adjoint, "self-adjoint")
        hints = is_non_singular, is_self_adjoint, is_positive_definite, is_square
        super().__init__(self._diag.dtype, None, *hints, name, given)

    @property
    def diag(self) -> Any:
        """The diagonals as they were given."""
        return self._diag

    def _shape(self) -> TensorShape:
        return self._diag.shape.concatenate(self._diag.shape[-1:])

    def _diag_part(self) -> Tensor:
        return tf.convert_to_tensor(self._diag)


class UniformDiagonal(Diagonal):
    """The last axis of its `_scales` has the size 1."""

    _num_rows: Tensor

    def _with_scales(self, scales: Tensor, hints: Sequence[Hint]) -> LinearOperator:
        return LinearOperatorScaledIdentity(self._num_rows, scales[..., 0], hints[0], hints[1], hints[2])

    def _diag_part(self) -> Tensor:
        return self._scales() * tf.ones([self._num_rows], self.dtype)

    def _log_abs_determinant(self) -> Tensor:
        return log_abs_product(self._scales(), self.dtype) * tf.cast(self._num_rows, self.dtype)


@make_composite_tensor
class LinearOperatorScaledIdentity(UniformDiagonal):
    """The identity times each element of `multiplier`."""

    _composite_tensor_fields = ("num_rows", "multiplier", "assert_proper_shapes")
    _composite_tensor_prefer_static_fields = ("num_rows",)
    _experimental_parameter_ndims_to_matrix_ndims: ClassVar[Any] = {"multiplier": 0}

    def __init__(
        self,
        num_rows: Any,
        multiplier: Any,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = True,
        assert_proper_shapes: bool = False,
        name: str = "LinearOperatorScaledIdentity",
    ) -> None:
        given = arguments(locals())
        self._num_rows = sizes(num_rows, "num_rows", 0, assert_proper_shapes)
        self._multiplier = parameter(multiplier, "multiplier", 0)
        is_square = certain(is_square, "square")
        is_self_adjoint = true_if(not self._multiplier.dtype.is_complex, is_self_adjoint, "self-adjoint")
        hints = is_non_singular, is_self_adjoint, is_positive_definite, is_square
        super().__init__(self._multiplier.dtype, None, *hints, name, given)

    @property
    def multiplier(self) -> Any:
        """The multiplier as it was given."""
        return self._multiplier

    def _shape(self) -> TensorShape:
        return self._multiplier.shape.concatenate([static_size(self._num_rows)] * 2)

    def _scales(self) -> Tensor:
        return tf.expand_dims(self._multiplier, -1)
