"""Linear operators that are given by a tensor, or by their size alone."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.tensor import Tensor
from tenfold._src.lib.linalg.operator import Hint, LinearOperator, arguments, certain, parameter, with_batch


class LinearOperatorFullMatrix(LinearOperator):
    """The batch of matrices `matrix`."""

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
        if self._matrix.dtype.is_integer:
            raise TypeError(f"Argument matrix must be floating-point or complex, but is {self._matrix.dtype.name}.")
        super().__init__(
            self._matrix.dtype, None, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name, given
        )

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


class _Triangular(LinearOperator):
    def _determinant(self) -> Tensor:
        return tf.reduce_prod(self._diag_part(), -1)

    def _log_abs_determinant(self) -> Tensor:
        diagonal = self._diag_part()
        return tf.cast(tf.reduce_sum(tf.math.log(tf.abs(diagonal)), -1), diagonal.dtype)


class LinearOperatorLowerTriangular(_Triangular):
    """The lower triangles of `tril`. What is above the diagonal is ignored."""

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
        super().__init__(
            self._tril.dtype, None, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name, given
        )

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
        return tf.linalg.triangular_solve(self._tril, tf.linalg.adjoint(rhs) if adjoint_arg else rhs, adjoint=adjoint)

    def _diag_part(self) -> Tensor:
        return tf.linalg.diag_part(self._tril)


class _Diagonal(_Triangular):
    """What follows from `_diag_part`, for an operator that has nothing off its diagonal."""

    def _shape_tensor(self) -> Tensor:
        shape = tf.shape(self._diag_part())
        return tf.concat([shape, shape[-1:]], 0)

    def _to_dense(self) -> Tensor:
        return tf.linalg.diag(self._diag_part())

    def _column(self, adjoint: bool) -> Tensor:
        diagonal = self._diag_part()
        return tf.expand_dims(tf.math.conj(diagonal) if adjoint else diagonal, -1)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._column(adjoint) * (tf.linalg.adjoint(x) if adjoint_arg else x)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return (tf.linalg.adjoint(rhs) if adjoint_arg else rhs) / self._column(adjoint)

    def _linop_adjoint(self) -> LinearOperator:
        return LinearOperatorDiag(tf.math.conj(self._diag_part()), *self._hints)

    def _linop_inverse(self) -> LinearOperator:
        return LinearOperatorDiag(1 / self._diag_part(), *self._hints)

    def _linop_cholesky(self) -> LinearOperator:
        return LinearOperatorDiag(tf.sqrt(self._diag_part()), *self._hints)

    def eigvals(self, name: str = "eigvals") -> Tensor:
        """The eigenvalues, in the order of the diagonal."""
        return self._diag_part()


class LinearOperatorDiag(_Diagonal):
    """Diagonal matrices, with the vectors in the last axis of `diag` on their diagonals."""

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
        if not self._diag.dtype.is_complex:
            is_self_adjoint = certain(is_self_adjoint, "self-adjoint")
        super().__init__(
            self._diag.dtype, None, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name, given
        )

    @property
    def diag(self) -> Any:
        """The diagonals as they were given."""
        return self._diag

    def _shape(self) -> TensorShape:
        return self._diag.shape.concatenate(self._diag.shape[-1:])

    def _diag_part(self) -> Tensor:
        return tf.convert_to_tensor(self._diag)


class LinearOperatorScaledIdentity(_Diagonal):
    """The identity times each element of `multiplier`."""

    def __init__(
        self,
        num_rows: Any,
        multiplier: Any,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        assert_proper_shapes: bool = False,
        name: str = "LinearOperatorScaledIdentity",
    ) -> None:
        given = arguments(locals())
        self._num_rows = _sizes(num_rows, "num_rows", 0)
        self._multiplier = parameter(multiplier, "multiplier", 0)
        is_square = certain(is_square, "square")
        if not self._multiplier.dtype.is_complex:
            is_self_adjoint = certain(is_self_adjoint, "self-adjoint")
        super().__init__(
            self._multiplier.dtype, None, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name, given
        )

    @property
    def multiplier(self) -> Any:
        """The multiplier as it was given."""
        return self._multiplier

    def _shape(self) -> TensorShape:
        return self._multiplier.shape.concatenate(_static(self._num_rows) * 2)

    def _diag_part(self) -> Tensor:
        return tf.expand_dims(self._multiplier, -1) * tf.ones([self._num_rows], self.dtype)


class LinearOperatorIdentity(_Diagonal):
    """Identity matrices."""

    def __init__(
        self,
        num_rows: Any,
        batch_shape: Any = None,
        dtype: Any = None,
        is_non_singular: Hint = True,
        is_self_adjoint: Hint = True,
        is_positive_definite: Hint = True,
        is_square: Hint = True,
        assert_proper_shapes: bool = False,
        name: str = "LinearOperatorIdentity",
    ) -> None:
        given = arguments(locals())
        self._num_rows = _sizes(num_rows, "num_rows", 0)
        self._batch = _sizes([] if batch_shape is None else batch_shape, "batch_shape", 1)
        for hint in (is_non_singular, is_self_adjoint, is_positive_definite, is_square):
            certain(hint, "non-singular, self-adjoint, positive definite and square")
        super().__init__(dtype or tf.float32, None, True, True, True, True, name, given)

    def _shape(self) -> TensorShape:
        return TensorShape(_static(self._batch) + _static(self._num_rows) * 2)

    def _diag_part(self) -> Tensor:
        return tf.ones(tf.concat([self._batch, [self._num_rows]], 0), self.dtype)

    def _linop_inverse(self) -> LinearOperator:
        return self

    def _linop_cholesky(self) -> LinearOperator:
        return self


class LinearOperatorZeros(LinearOperator):
    """Matrices of zeros."""

    def __init__(
        self,
        num_rows: Any,
        num_columns: Any = None,
        batch_shape: Any = None,
        dtype: Any = None,
        is_non_singular: Hint = False,
        is_self_adjoint: Hint = True,
        is_positive_definite: Hint = False,
        is_square: Hint = True,
        assert_proper_shapes: bool = False,
        name: str = "LinearOperatorZeros",
    ) -> None:
        given = arguments(locals())
        if is_non_singular or is_positive_definite:
            raise ValueError("A zero operator is always singular, and never positive definite.")
        self._num_rows = _sizes(num_rows, "num_rows", 0)
        self._num_columns = _sizes(num_rows if num_columns is None else num_columns, "num_columns", 0)
        self._batch = _sizes([] if batch_shape is None else batch_shape, "batch_shape", 1)
        super().__init__(
            dtype or tf.float32, None, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name, given
        )
        if is_square and self.is_square is False:
            raise ValueError(f"Shape {self.shape} is not square. Pass `is_square=False` and `is_self_adjoint=False`.")

    def _shape(self) -> TensorShape:
        return TensorShape(_static(self._batch) + _static(self._num_rows) + _static(self._num_columns))

    def _shape_tensor(self) -> Tensor:
        return tf.concat([self._batch, [self._num_rows, self._num_columns]], 0)

    def _to_dense(self) -> Tensor:
        return tf.zeros(self._shape_tensor(), self.dtype)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        shape = tf.shape(x)
        zeros = tf.zeros([self._num_columns if adjoint else self._num_rows, shape[-2 if adjoint_arg else -1]], x.dtype)
        return with_batch(zeros, tf.broadcast_dynamic_shape(self._batch, shape[:-2]))


def _sizes(value: Any, name: str, rank: int) -> Tensor:
    sizes = tf.convert_to_tensor(value, dtype_hint=tf.int32)
    if not sizes.dtype.is_integer:
        raise TypeError(f"Argument {name} must be of an integer type, but is {sizes.dtype.name}.")
    if sizes.shape.rank != rank:
        raise ValueError(f"Argument {name} must be a {rank}-D tensor, but has shape {sizes.shape}.")
    if any(size is not None and size < 0 for size in _static(sizes)):
        raise ValueError(f"Argument {name} must be non-negative, but is {value}.")
    return tf.cast(sizes, tf.int32)


def _static(sizes: Tensor) -> list[int | None]:
    known = tf.get_static_value(sizes)
    return [None] * (sizes.shape.num_elements() or 0) if known is None else known.ravel().tolist()
