"""Linear operators that are given by their shapes alone."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._src.core import errors
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.tensor import Tensor
from tenfold._src.lib.linalg.arguments import (
    Hint,
    adjoint_if,
    arguments,
    certain,
    sizes,
    static_shape,
    static_size,
    with_batch,
)
from tenfold._src.lib.linalg.diagonal import UniformDiagonal
from tenfold._src.lib.linalg.operator import LinearOperator
from tenfold._src.lib.linalg.slicing import per_axis
from tenfold._src.lib.linalg.specs import make_composite_tensor


class _OfShape(LinearOperator):
    _batch_shape: Tensor
    _num_rows: Tensor
    _num_columns: Tensor

    def _shape(self) -> TensorShape:
        return static_shape(self._batch_shape).concatenate(map(static_size, (self._num_rows, self._num_columns)))

    def _shape_tensor(self) -> Tensor:
        return tf.concat([self._batch_shape, [self._num_rows, self._num_columns]], 0)

    def _broadcast(self, x: Tensor, rank: int = 2) -> Tensor:
        if self.batch_shape.rank == 0:
            return x
        return with_batch(x, tf.broadcast_dynamic_shape(self._batch_shape, tf.shape(x)[:-rank]), rank)

    def __getitem__(self, slices: Any) -> LinearOperator:
        batch = tf.shape(tf.zeros(self._batch_shape, tf.bool)[(*per_axis(self, slices), ...)])
        given: dict[str, Any] = {**self.parameters, "batch_shape": batch}
        return type(self)(**given)


@make_composite_tensor
class LinearOperatorIdentity(_OfShape, UniformDiagonal):
    """Identity matrices."""

    _composite_tensor_fields = ("num_rows", "batch_shape", "dtype", "assert_proper_shapes")
    _composite_tensor_prefer_static_fields = ("num_rows", "batch_shape")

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
        self._num_rows = self._num_columns = sizes(num_rows, "num_rows", 0, assert_proper_shapes)
        self._batch_shape = sizes([] if batch_shape is None else batch_shape, "batch_shape", 1, assert_proper_shapes)
        for hint in (is_non_singular, is_self_adjoint, is_positive_definite, is_square):
            certain(hint, "non-singular, self-adjoint, positive definite and square")
        super().__init__(dtype or tf.float32, None, True, True, True, True, name, given)

    def _scales(self) -> Tensor:
        return tf.ones(tf.concat([self._batch_shape, [1]], 0), self.dtype)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._broadcast(adjoint_if(adjoint_arg, x))

    def _matvec(self, x: Tensor, adjoint: bool = False) -> Tensor:
        return self._broadcast(x, 1)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._matmul(rhs, adjoint, adjoint_arg)

    def _linop_inverse(self) -> LinearOperator:
        return self

    _linop_cholesky = _linop_inverse

    def _linop_matmul(self, left_operator: Any, right_operator: Any) -> LinearOperator:
        if left_operator._changes_nothing_of(right_operator):
            return right_operator
        return super()._linop_matmul(left_operator, right_operator)

    _linop_solve = _linop_matmul

    def _changes_nothing_of(self, other: LinearOperator) -> bool:
        own, theirs = self.batch_shape, other.batch_shape
        return own.rank == 0 or (own.is_fully_defined() and own == theirs[-len(own) :])


@make_composite_tensor
class LinearOperatorZeros(_OfShape):
    """Matrices of zeros."""

    _composite_tensor_fields = ("num_rows", "num_columns", "batch_shape", "dtype", "assert_proper_shapes")
    _composite_tensor_prefer_static_fields = ("num_rows", "num_columns", "batch_shape")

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
        self._num_rows = sizes(num_rows, "num_rows", 0, assert_proper_shapes)
        columns = num_rows if num_columns is None else num_columns
        self._num_columns = sizes(columns, "num_columns", 0, assert_proper_shapes)
        self._batch_shape = sizes([] if batch_shape is None else batch_shape, "batch_shape", 1, assert_proper_shapes)
        # The default promises too much for a rectangle.
        is_self_adjoint = certain(is_self_adjoint, "self-adjoint") if is_square else is_square
        hints = is_non_singular, is_self_adjoint, is_positive_definite, is_square
        super().__init__(dtype or tf.float32, None, *hints, name, given)
        if is_square and self.is_square is False:
            raise ValueError(f"Shape {self.shape} is not square. Pass `is_square=False`.")

    def _to_dense(self) -> Tensor:
        return tf.zeros(self._shape_tensor(), self.dtype)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        shape = tf.shape(x)
        zeros = tf.zeros([self._num_columns if adjoint else self._num_rows, shape[-2 if adjoint_arg else -1]], x.dtype)
        return with_batch(zeros, tf.broadcast_dynamic_shape(self._batch_shape, shape[:-2]))

    def _diag_part(self) -> Tensor:
        return tf.zeros(tf.concat([self._batch_shape, [tf.minimum(self._num_rows, self._num_columns)]], 0), self.dtype)

    _eigvals = _diag_part

    def _determinant(self) -> Tensor:
        return tf.zeros(self._batch_shape, self.dtype)

    def _add_to_tensor(self, x: Tensor) -> Tensor:
        return self._broadcast(x)

    def _assert_non_singular(self) -> Any:
        raise errors.invalid("A zero operator is always singular.")

    def _assert_positive_definite(self) -> Any:
        raise errors.invalid("A zero operator is never positive definite.")

    def _linop_matmul(self, left_operator: Any, right_operator: Any) -> LinearOperator:
        left, right = left_operator, right_operator
        batch = tf.broadcast_dynamic_shape(left.batch_shape_tensor(), right.batch_shape_tensor())
        rows, columns = left.range_dimension_tensor(), right.domain_dimension_tensor()
        is_square = (left.is_square and right.is_square) or None
        return LinearOperatorZeros(rows, columns, batch, self.dtype, is_square=is_square)
