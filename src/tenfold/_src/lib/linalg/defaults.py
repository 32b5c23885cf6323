"""The private methods of a linear operator, which subclasses replace, as they follow from `_shape` and `_matmul`."""

from __future__ import annotations

from typing import Any

import numpy as np

import tenfold as tf
from tenfold._src.core.context import call_followed
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.tensor import Tensor
from tenfold._src.lib.linalg.arguments import adjoint_if, log_abs_product, solve_dense, spread


class DenseDefaults:
    """Most of these form the matrix."""

    def _shape(self) -> TensorShape:
        raise NotImplementedError(f"{type(self).__name__} must define `_shape`.")

    def _shape_tensor(self) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define `_shape_tensor`, as its shape is not static.")

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define `_matmul`.")

    def _part_of_shape(self: Any, key: int | slice, shape: Any) -> Tensor:
        known = self.shape[key]
        if known is not None and (isinstance(known, int) or known.is_fully_defined()):
            return tf.constant(known if isinstance(known, int) else known.as_list(), tf.int32)
        return (self.shape_tensor() if shape is None else shape)[key]

    def _batch_shape_tensor(self, shape: Any = None) -> Tensor:
        return self._part_of_shape(slice(None, -2), shape)

    def _range_dimension_tensor(self, shape: Any = None) -> Tensor:
        return self._part_of_shape(-2, shape)

    def _domain_dimension_tensor(self, shape: Any = None) -> Tensor:
        return self._part_of_shape(-1, shape)

    def _tensor_rank_tensor(self: Any, shape: Any = None) -> Tensor:
        return tf.size(self.shape_tensor() if shape is None else shape)

    def _matvec(self: Any, x: Tensor, adjoint: bool = False) -> Tensor:
        return tf.squeeze(self.matmul(tf.expand_dims(x, -1), adjoint=adjoint), -1)

    def _solvevec(self: Any, rhs: Tensor, adjoint: bool = False) -> Tensor:
        return tf.squeeze(self.solve(tf.expand_dims(rhs, -1), adjoint=adjoint), -1)

    def _to_dense(self: Any) -> Tensor:
        identity = tf.eye(self.domain_dimension_tensor(), batch_shape=self.batch_shape_tensor(), dtype=self.dtype)
        return self.matmul(identity)

    def _can_use_cholesky(self: Any) -> bool:
        return bool(self.is_self_adjoint and self.is_positive_definite)

    def _dense_solve(self: Any, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        matrix, rhs = self.to_dense(), adjoint_if(adjoint_arg, rhs)
        if self._can_use_cholesky():
            return tf.linalg.cholesky_solve(tf.linalg.cholesky(matrix), rhs)
        return solve_dense(matrix, rhs, adjoint)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._dense_solve(rhs, adjoint, adjoint_arg)

    def _determinant(self: Any) -> Tensor:
        return tf.exp(self.log_abs_determinant()) if self._can_use_cholesky() else tf.linalg.det(self.to_dense())

    def _log_abs_determinant(self: Any) -> Tensor:
        if self._can_use_cholesky():
            return 2 * log_abs_product(tf.linalg.diag_part(tf.linalg.cholesky(self.to_dense())), self.dtype)
        return tf.linalg.slogdet(self.to_dense())[1]

    def _diag_part(self: Any) -> Tensor:
        return tf.linalg.diag_part(self.to_dense())

    def _trace(self: Any) -> Tensor:
        return tf.reduce_sum(self.diag_part(), -1)

    def _add_to_tensor(self: Any, x: Tensor) -> Tensor:
        return self.to_dense() + x

    def _eigvals(self: Any) -> Tensor:
        return tf.linalg.eigvalsh(self.to_dense())

    def _cond(self: Any) -> Tensor:
        return spread(
            call_followed(self._eigvals) if self.is_self_adjoint else tf.linalg.svd(self.to_dense(), compute_uv=False)
        )

    def _max_condition_number_to_be_non_singular(self: Any) -> Tensor:
        real = self.dtype.real_dtype
        size = tf.maximum(100, tf.maximum(self.range_dimension_tensor(), self.domain_dimension_tensor()))
        return 1 / (tf.cast(size, real) * float(np.finfo(real.as_numpy_dtype).eps))

    def _assert_non_singular(self: Any) -> Any:
        if self._can_use_cholesky():
            return self.assert_positive_definite()
        cond = spread(tf.linalg.svd(self.to_dense(), compute_uv=False))
        limit = self._max_condition_number_to_be_non_singular()
        return tf.debugging.assert_less(cond, limit, "Singular matrix up to precision epsilon.")

    def _assert_positive_definite(self: Any) -> Any:
        dense = self.to_dense()
        values = tf.math.real(tf.linalg.eigvalsh(dense + tf.linalg.adjoint(dense)))
        return tf.debugging.assert_positive(values, "Matrix was not positive definite.")

    def _assert_self_adjoint(self: Any) -> Any:
        dense = self.to_dense()
        return tf.debugging.assert_equal(dense, tf.linalg.adjoint(dense), "Matrix was not equal to its adjoint.")

    def _check_input_dtype(self: Any, arg: Any) -> None:
        if arg.dtype != self.dtype:
            raise TypeError(f"Expected argument to have dtype {self.dtype.name}, as {self.name} has, not {arg.dtype}.")

    def _linop_adjoint(self: Any) -> Any:
        return tf.linalg.LinearOperatorAdjoint(self)

    def _linop_inverse(self: Any) -> Any:
        return tf.linalg.LinearOperatorInversion(self)

    def _linop_cholesky(self: Any) -> Any:
        return tf.linalg.LinearOperatorLowerTriangular(tf.linalg.cholesky(self.to_dense()), True, False)

    def _linop_matmul(self, left_operator: Any, right_operator: Any) -> Any:
        if right_operator._changes_nothing_of(left_operator):
            return left_operator
        if isinstance(right_operator, tf.linalg.LinearOperatorZeros):
            return right_operator._linop_matmul(left_operator, right_operator)
        return tf.linalg.LinearOperatorComposition([left_operator, right_operator])

    def _linop_solve(self, left_operator: Any, right_operator: Any) -> Any:
        if right_operator._changes_nothing_of(left_operator):
            return left_operator.inverse()
        return tf.linalg.LinearOperatorComposition([tf.linalg.LinearOperatorInversion(left_operator), right_operator])

    def _changes_nothing_of(self, other: Any) -> bool:
        """Whether the product with `other` is known to be `other`."""
        return False
