"""`LinearOperator`: a batch of matrices that knows its own structure."""

from __future__ import annotations

from typing import Any

import numpy as np

import tenfold as tf
from tenfold._src.core.dtypes import DType
from tenfold._src.core.overloads import overload
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.math.matmul import matmul
from tenfold._src.state.module import Module
from tenfold._src.state.variable import Variable

Hint = bool | None


def parameter(value: Any, name: str, min_rank: int, dtype: Any = None) -> Any:
    """`value` as a tensor, unless it is a variable or stands for one: those are read at each use, for tapes to see."""
    if not isinstance(value, Variable | Module):
        value = tf.convert_to_tensor(value, dtype_hint=dtype)
    if value.shape.rank is not None and value.shape.rank < min_rank:
        raise ValueError(f"Argument {name} must have at least {min_rank} dimensions, but has shape {value.shape}.")
    return value


def arguments(local_names: dict[str, Any]) -> dict[str, Any]:
    """A constructor's arguments, from its `locals()`."""
    return {name: value for name, value in local_names.items() if name not in ("self", "__class__")}


def certain(hint: Hint, what: str) -> bool:
    """True, for a property that an operator always has."""
    if hint is False:
        raise ValueError(f"This operator is always {what}.")
    return True


class LinearOperator(Module):
    """A batch of matrices, of shape `batch_shape + [M, N]`, that can be used without being formed.

    A subclass defines `_shape` and `_matmul`, and any other private method that it can do faster than the dense
    matrix can. The `is_*` arguments are promises, which are not checked.
    """

    _TF_MODULE_IGNORED_PROPERTIES = Module._TF_MODULE_IGNORED_PROPERTIES | {"_parameters"}
    # NumPy defers to this object in `array @ operator`.
    __array_ufunc__ = None

    def __init__(
        self,
        dtype: Any,
        graph_parents: Any = None,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str | None = None,
        parameters: dict[str, Any] | None = None,
    ) -> None:
        super().__init__()
        if is_positive_definite:
            if is_non_singular is False:
                raise ValueError("A positive definite matrix is always non-singular.")
            is_non_singular = True
        if is_non_singular or is_self_adjoint:
            if is_square is False:
                raise ValueError("A non-singular or self-adjoint matrix is always square.")
            is_square = True
        self._name = name or type(self).__name__
        self._dtype = tf.as_dtype(dtype)
        self._hints = (is_non_singular, is_self_adjoint, is_positive_definite, is_square)
        self._parameters = parameters

    def _shape(self) -> TensorShape:
        raise NotImplementedError(f"{type(self).__name__} must define `_shape`.")

    def _shape_tensor(self) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define `_shape_tensor`, as its shape is not static.")

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define `_matmul`.")

    def _to_dense(self) -> Tensor:
        identity = tf.eye(self.domain_dimension_tensor(), batch_shape=self.batch_shape_tensor(), dtype=self.dtype)
        return self._matmul(identity)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        matrix, rhs = self._to_dense(), tf.linalg.adjoint(rhs) if adjoint_arg else rhs
        if self.is_self_adjoint and self.is_positive_definite:
            return tf.linalg.cholesky_solve(tf.linalg.cholesky(matrix), rhs)
        batch = tf.broadcast_dynamic_shape(tf.shape(matrix)[:-2], tf.shape(rhs)[:-2])
        return tf.linalg.solve(with_batch(matrix, batch), with_batch(rhs, batch), adjoint)

    def _determinant(self) -> Tensor:
        return tf.linalg.det(self._to_dense())

    def _log_abs_determinant(self) -> Tensor:
        return tf.linalg.slogdet(self._to_dense())[1]

    def _diag_part(self) -> Tensor:
        return tf.linalg.diag_part(self._to_dense())

    def _linop_adjoint(self) -> LinearOperator:
        return tf.linalg.LinearOperatorAdjoint(self)

    def _linop_inverse(self) -> LinearOperator:
        return tf.linalg.LinearOperatorInversion(self)

    def _linop_cholesky(self) -> LinearOperator:
        return tf.linalg.LinearOperatorLowerTriangular(tf.linalg.cholesky(self._to_dense()), is_non_singular=True)

    @property
    def dtype(self) -> DType:
        """The dtype of the elements."""
        return self._dtype

    @property
    def parameters(self) -> dict[str, Any]:
        """The arguments that it was made with."""
        return dict(self._parameters or {})

    @property
    def is_non_singular(self) -> Hint:
        """Whether it is known to have an inverse."""
        return self._hints[0]

    @property
    def is_self_adjoint(self) -> Hint:
        """Whether it is known to equal its adjoint."""
        return self._hints[1]

    @property
    def is_positive_definite(self) -> Hint:
        """Whether the real part of `adjoint(x) @ self @ x` is known to be positive."""
        return self._hints[2]

    @property
    def is_square(self) -> Hint:
        """Whether it has as many rows as columns, if that is known."""
        rows, columns = self.range_dimension, self.domain_dimension
        return self._hints[3] if rows is None or columns is None else rows == columns

    @property
    def shape(self) -> TensorShape:
        """`batch_shape + [M, N]`, as far as it is known."""
        return TensorShape(self._shape())

    @property
    def batch_shape(self) -> TensorShape:
        """The shape without its last two axes."""
        return self.shape[:-2]

    @property
    def tensor_rank(self) -> int | None:
        """The rank of the dense form."""
        return self.shape.rank

    @property
    def range_dimension(self) -> int | None:
        """The number of rows."""
        return self.shape[-2]

    @property
    def domain_dimension(self) -> int | None:
        """The number of columns."""
        return self.shape[-1]

    def shape_tensor(self, name: str = "shape_tensor") -> Tensor:
        """The shape, as a tensor."""
        shape = self.shape
        return tf.constant(shape.as_list(), tf.int32) if shape.is_fully_defined() else self._shape_tensor()

    def batch_shape_tensor(self, name: str = "batch_shape_tensor") -> Tensor:
        """The batch shape, as a tensor."""
        return self.shape_tensor()[:-2]

    def tensor_rank_tensor(self, name: str = "tensor_rank_tensor") -> Tensor:
        """The rank of the dense form, as a tensor."""
        return tf.size(self.shape_tensor())

    def range_dimension_tensor(self, name: str = "range_dimension_tensor") -> Tensor:
        """The number of rows, as a tensor."""
        return self.shape_tensor()[-2]

    def domain_dimension_tensor(self, name: str = "domain_dimension_tensor") -> Tensor:
        """The number of columns, as a tensor."""
        return self.shape_tensor()[-1]

    def to_dense(self, name: str = "to_dense") -> Tensor:
        """The matrices themselves."""
        return self._to_dense()

    def matmul(self, x: Any, adjoint: bool = False, adjoint_arg: bool = False, name: str = "matmul") -> Any:
        """`self @ x`, with either replaced by its adjoint. If `x` is an operator, so is the result."""
        if isinstance(x, LinearOperator):
            factors = [self.adjoint() if adjoint else self, x.adjoint() if adjoint_arg else x]
            return tf.linalg.LinearOperatorComposition(factors)
        x = self._operand(x, -2 if adjoint else -1, -1 if adjoint_arg else -2)
        return self._matmul(x, adjoint=adjoint, adjoint_arg=adjoint_arg)

    def matvec(self, x: Any, adjoint: bool = False, name: str = "matvec") -> Tensor:
        """The product with the vectors in the last axis of `x`."""
        x = self._operand(x, -2 if adjoint else -1, -1)
        return tf.squeeze(self._matmul(tf.expand_dims(x, -1), adjoint=adjoint), -1)

    def solve(self, rhs: Any, adjoint: bool = False, adjoint_arg: bool = False, name: str = "solve") -> Any:
        """The `x` with `self @ x == rhs`, with either given matrix replaced by its adjoint."""
        self._require_invertible()
        if isinstance(rhs, LinearOperator):
            return self.inverse().matmul(rhs, adjoint, adjoint_arg)
        return self._solve(self._operand(rhs, -1, -1 if adjoint_arg else -2), adjoint=adjoint, adjoint_arg=adjoint_arg)

    def solvevec(self, rhs: Any, adjoint: bool = False, name: str = "solve") -> Tensor:
        """`solve`, for the vectors in the last axis of `rhs`."""
        self._require_invertible()
        return tf.squeeze(self._solve(tf.expand_dims(self._operand(rhs, -1, -1), -1), adjoint=adjoint), -1)

    def determinant(self, name: str = "det") -> Tensor:
        """The determinant of each matrix."""
        self._require_square("A determinant")
        return self._determinant()

    def log_abs_determinant(self, name: str = "log_abs_det") -> Tensor:
        """The logarithm of the size of each determinant."""
        self._require_square("A determinant")
        return self._log_abs_determinant()

    def diag_part(self, name: str = "diag_part") -> Tensor:
        """The main diagonal of each matrix."""
        return self._diag_part()

    def trace(self, name: str = "trace") -> Tensor:
        """The sum of each main diagonal."""
        return tf.reduce_sum(self._diag_part(), -1)

    def add_to_tensor(self, x: Any, name: str = "add_to_tensor") -> Tensor:
        """`self + x`, as a tensor."""
        return self._to_dense() + x

    def adjoint(self, name: str = "adjoint") -> LinearOperator:
        """The conjugate transpose, as an operator."""
        return self if self.is_self_adjoint else self._linop_adjoint()

    @property
    def H(self) -> LinearOperator:
        """The same as `adjoint()`."""
        return self.adjoint()

    def inverse(self, name: str = "inverse") -> LinearOperator:
        """The inverse, as an operator."""
        if self.is_square is False or self.is_non_singular is False:
            raise ValueError(f"Cannot take the inverse of {self.name}: it is singular or not square.")
        return self._linop_inverse()

    def cholesky(self, name: str = "cholesky") -> LinearOperator:
        """The lower triangular `L` with `L @ L.H == self`, as an operator."""
        if not (self.is_self_adjoint and self.is_positive_definite):
            raise ValueError("A Cholesky factor needs `is_self_adjoint=True` and `is_positive_definite=True`.")
        return self._linop_cholesky()

    def eigvals(self, name: str = "eigvals") -> Tensor:
        """The eigenvalues of a self-adjoint operator."""
        if not self.is_self_adjoint:
            raise NotImplementedError("Only an operator with `is_self_adjoint=True` has `eigvals`.")
        return tf.linalg.eigvalsh(self._to_dense())

    def cond(self, name: str = "cond") -> Tensor:
        """The condition number: the greatest singular value over the least."""
        values = tf.linalg.svd(self._to_dense(), compute_uv=False)
        return tf.reduce_max(values, -1) / tf.reduce_min(values, -1)

    def assert_non_singular(self, name: str = "assert_non_singular") -> None:
        """Fails if a matrix is singular to working precision."""
        cond = self.cond()
        limit = 1 / (max(100, self.domain_dimension or 0) * float(np.finfo(cond.dtype.as_numpy_dtype).eps))
        tf.debugging.assert_less(cond, tf.cast(limit, cond.dtype), "Singular matrix up to precision epsilon.")

    def assert_positive_definite(self, name: str = "assert_positive_definite") -> None:
        """Fails unless every matrix is positive definite."""
        dense = self._to_dense()
        values = tf.math.real(tf.linalg.eigvalsh(dense + tf.linalg.adjoint(dense)))
        tf.debugging.assert_positive(values, "Matrix was not positive definite.")

    def assert_self_adjoint(self, name: str = "assert_self_adjoint") -> None:
        """Fails unless every matrix equals its adjoint."""
        dense = self._to_dense()
        tf.debugging.assert_equal(dense, tf.linalg.adjoint(dense), "Matrix was not equal to its adjoint.")

    def __matmul__(self, other: Any) -> Any:
        return self.matmul(other)

    def __repr__(self) -> str:
        return f"<tf.linalg.{type(self).__name__} shape={self.shape} dtype={self.dtype.name}>"

    def _operand(self, x: Any, own_axis: int, axis: int) -> Tensor:
        x = tf.convert_to_tensor(x, dtype_hint=self.dtype)
        if x.dtype != self.dtype:
            raise TypeError(f"{self.name} has dtype {self.dtype.name}, but its argument has {x.dtype.name}.")
        if x.shape.rank is not None:
            size = self.shape[own_axis]
            if x.shape.rank < -axis or (None not in (size, x.shape[axis]) and size != x.shape[axis]):
                raise ValueError(f"{self.name} of shape {self.shape} is not compatible with shape {x.shape}.")
        return x

    def _require_square(self, what: str) -> None:
        if self.is_square is False:
            raise NotImplementedError(f"{what} needs a square operator, but {self.name} has shape {self.shape}.")

    def _require_invertible(self) -> None:
        self._require_square("An exact solution")
        if self.is_non_singular is False:
            raise NotImplementedError(f"An exact solution needs a non-singular operator, which {self.name} is not.")


def with_batch(matrices: Tensor, batch: Any) -> Tensor:
    """`matrices`, broadcast to the batch shape `batch`."""
    return tf.broadcast_to(matrices, tf.concat([batch, tf.shape(matrices)[-2:]], 0))


@overload(matmul, LinearOperator)
def _product(a: Any, b: Any, transpose_a: bool, transpose_b: bool, adjoint_a: bool, adjoint_b: bool, *_: Any) -> Any:
    if (transpose_a or transpose_b) and (a if isinstance(a, LinearOperator) else b).dtype.is_complex:
        raise ValueError("A complex operator has an adjoint but no transpose. Use `adjoint_a` or `adjoint_b`.")
    adjoint_a, adjoint_b = adjoint_a or transpose_a, adjoint_b or transpose_b
    if isinstance(a, LinearOperator):
        return a.matmul(b, adjoint_a, adjoint_b)
    return tf.linalg.adjoint(b.matmul(a, not adjoint_b, not adjoint_a))
