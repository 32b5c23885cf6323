"""Square linear operators whose matrices follow from a few vectors."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

import tenfold as tf
from tenfold._src.core import dtypes
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.tensor import Tensor
from tenfold._src.lib.linalg.arguments import (
    Hint,
    adjoint_if,
    arguments,
    certain,
    parameter,
    with_batch,
)
from tenfold._src.lib.linalg.circulant import LinearOperatorCirculant, as_complex
from tenfold._src.lib.linalg.operator import LinearOperator
from tenfold._src.lib.linalg.specs import make_composite_tensor
from tenfold._src.ops.linalg.tridiagonal import three_diagonals
from tenfold._src.ops.math.matmul import exact_matmul

# Up to this size, a Toeplitz matrix is faster to form than to apply by Fourier transforms.
_MAX_FORMED_ROWS = 256


class _OfVectors(LinearOperator):
    def _vectors(self) -> Sequence[Any]:
        """Each has the shape `[..., N]`. Their batch shapes broadcast."""
        return [getattr(self, name) for name in self._experimental_parameter_ndims_to_matrix_ndims]

    def _shape(self) -> TensorShape:
        shape = functools.reduce(tf.broadcast_static_shape, [each.shape for each in self._vectors()])
        return shape.concatenate(shape[-1:])

    def _shape_tensor(self) -> Tensor:
        shape = functools.reduce(tf.broadcast_dynamic_shape, map(tf.shape, self._vectors()))
        return tf.concat([shape, shape[-1:]], 0)


class _Unitary(_OfVectors):
    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._matmul(rhs, not adjoint, adjoint_arg)

    def _log_abs_determinant(self) -> Tensor:
        return tf.zeros(self.batch_shape_tensor(), self.dtype)

    def _cond(self) -> Tensor:
        return tf.ones(self.batch_shape_tensor(), self.dtype)

    def _assert_non_singular(self) -> Any:
        return tf.no_op()


@make_composite_tensor
class LinearOperatorPermutation(_Unitary):
    """Row `i` of its product with `x` is row `perm[i]` of `x`."""

    _composite_tensor_fields = ("perm", "dtype")
    _experimental_parameter_ndims_to_matrix_ndims: ClassVar[Any] = {"perm": 1}

    def __init__(
        self,
        perm: Any,
        dtype: Any = dtypes.float32,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorPermutation",
    ) -> None:
        given = arguments(locals())
        self._perm = parameter(perm, "perm", 1)
        if not self._perm.dtype.is_integer:
            raise TypeError(f"Argument perm must hold integers, but is {self._perm.dtype.name}.")
        known = tf.get_static_value(self._perm)
        if known is not None and (np.sort(known) != np.arange(known.shape[-1])).any():
            raise ValueError(f"Argument perm must hold each of 0 to {known.shape[-1] - 1} once, but is {known}.")
        certain(is_non_singular, "non-singular")
        is_square = certain(is_square, "square")
        super().__init__(dtype, None, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name, given)

    @property
    def perm(self) -> Any:
        """The permutations."""
        return self._perm

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        x = adjoint_if(adjoint_arg, x)
        order = tf.argsort(self._perm) if adjoint else tf.convert_to_tensor(self._perm)
        if order.shape.rank == 1:
            return tf.gather(x, order, axis=-2)
        batch = tf.broadcast_dynamic_shape(tf.shape(order)[:-1], tf.shape(x)[:-2])
        return tf.gather(with_batch(x, batch), with_batch(order, batch, 1), axis=-2, batch_dims=-1)

    def _diag_part(self) -> Tensor:
        return tf.cast(tf.range(self.domain_dimension_tensor()) == tf.cast(self._perm, tf.int32), self.dtype)


@make_composite_tensor
class LinearOperatorHouseholder(_Unitary):
    """The reflection in the plane that is orthogonal to `reflection_axis`."""

    _composite_tensor_fields = ("reflection_axis",)
    _experimental_parameter_ndims_to_matrix_ndims: ClassVar[Any] = {"reflection_axis": 1}

    def __init__(
        self,
        reflection_axis: Any,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorHouseholder",
    ) -> None:
        given = arguments(locals())
        self._reflection_axis = parameter(reflection_axis, "reflection_axis", 1)
        if is_positive_definite:
            raise ValueError("A reflection is never positive definite.")
        certain(is_non_singular, "non-singular")
        hints = is_non_singular, certain(is_self_adjoint, "self-adjoint"), False, certain(is_square, "square")
        super().__init__(self._reflection_axis.dtype, None, *hints, name, given)

    @property
    def reflection_axis(self) -> Any:
        """The vectors that it turns into their negatives."""
        return self._reflection_axis

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        x, axis = adjoint_if(adjoint_arg, x), tf.expand_dims(self._reflection_axis, -1)
        return x - 2 * axis * tf.matmul(axis, x, adjoint_a=True) / tf.matmul(axis, axis, adjoint_a=True)

    def _diag_part(self) -> Tensor:
        axis = tf.convert_to_tensor(self._reflection_axis)
        squares = axis * tf.math.conj(axis)
        return 1 - 2 * squares / tf.reduce_sum(squares, -1, keepdims=True)

    def _determinant(self) -> Tensor:
        return -tf.ones(self.batch_shape_tensor(), self.dtype)

    def _eigvals(self) -> Tensor:
        ones = tf.ones_like(self._reflection_axis)
        return tf.concat([-ones[..., :1], ones[..., 1:]], -1)

    def _assert_self_adjoint(self) -> Any:
        return tf.no_op()

    def _linop_inverse(self) -> LinearOperator:
        return self


@make_composite_tensor
class LinearOperatorToeplitz(_OfVectors):
    """Constant along each diagonal, with the first column `col` and the first row `row`. `row[0]` is ignored."""

    _composite_tensor_fields = ("col", "row")
    _experimental_parameter_ndims_to_matrix_ndims: ClassVar[Any] = {"col": 1, "row": 1}

    def __init__(
        self,
        col: Any,
        row: Any,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorToeplitz",
    ) -> None:
        given = arguments(locals())
        self._row, self._col = parameter(row, "row", 1), parameter(col, "col", 1)
        if not self._col.shape[-1:].is_compatible_with(self._row.shape[-1:]):
            shapes = f"{self._col.shape} and {self._row.shape}"
            raise ValueError(f"`col` and `row` must be equally long, but have shapes {shapes}.")
        is_square = certain(is_square, "square")
        hints = is_non_singular, is_self_adjoint, is_positive_definite, is_square
        super().__init__(self._col.dtype, None, *hints, name, given)

    @property
    def col(self) -> Any:
        """The first columns."""
        return self._col

    @property
    def row(self) -> Any:
        """The first rows."""
        return self._row

    def _to_dense(self) -> Tensor:
        places = tf.range(self.domain_dimension_tensor())
        below = places[:, None] - places
        lower, upper = (tf.gather(each, tf.abs(below), axis=-1) for each in (self._col, self._row))
        return tf.where(below >= 0, lower, upper)

    def _diag_part(self) -> Tensor:
        return tf.broadcast_to(tf.convert_to_tensor(self._col)[..., :1], self.shape_tensor()[:-1])

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        size = self.shape[-1]
        if size is not None and size <= _MAX_FORMED_ROWS:
            return exact_matmul(self._to_dense(), x, adjoint, adjoint_arg)
        # The matrix is the upper left quarter of a circulant one.
        col, row = (tf.broadcast_to(each, self.shape_tensor()[:-1]) for each in (self._col, self._row))
        kernel = tf.concat([col, tf.zeros_like(row[..., :1]), row[..., :0:-1]], -1)
        circulant = LinearOperatorCirculant(tf.signal.fft(as_complex(kernel)), self.dtype)
        x = adjoint_if(adjoint_arg, x)
        return circulant.matmul(tf.concat([x, tf.zeros_like(x)], -2), adjoint)[..., : tf.shape(x)[-2], :]


@make_composite_tensor
class LinearOperatorTridiag(_OfVectors):
    """Tridiagonal matrices, from `diagonals` in one of the formats that `tf.linalg.tridiagonal_solve` takes."""

    _composite_tensor_fields = ("diagonals", "diagonals_format")

    def __init__(
        self,
        diagonals: Any,
        diagonals_format: str = "compact",
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorTridiag",
    ) -> None:
        given = arguments(locals())
        if diagonals_format not in ("compact", "matrix", "sequence"):
            raise ValueError(f'`diagonals_format` must be "compact", "sequence" or "matrix", not {diagonals_format!r}.')
        self._diagonals_format = diagonals_format
        self._diagonals: Any
        if diagonals_format == "sequence":
            self._diagonals = [parameter(each, "diagonals", 1) for each in diagonals]
        else:
            self._diagonals = parameter(diagonals, "diagonals", 2)
        dtype, is_square = tf.nest.flatten(self._diagonals)[0].dtype, certain(is_square, "square")
        super().__init__(dtype, None, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name, given)

    @property
    def diagonals(self) -> Any:
        """The diagonals as they were given."""
        return self._diagonals

    @property
    def diagonals_format(self) -> str:
        """How `diagonals` holds them."""
        return self._diagonals_format

    @property
    def _experimental_parameter_ndims_to_matrix_ndims(self) -> Any:
        return {"diagonals": [1, 1, 1] if self._diagonals_format == "sequence" else 2}

    def _shape(self) -> TensorShape:
        if self._diagonals_format != "sequence":
            return self._diagonals.shape[:-2].concatenate([self._diagonals.shape[-1]] * 2)
        batch = functools.reduce(tf.broadcast_static_shape, [each.shape[:-1] for each in self._diagonals])
        return batch.concatenate([self._diagonals[1].shape[-1]] * 2)

    def _vectors(self) -> Sequence[Tensor]:
        return three_diagonals(self._diagonals, self._diagonals_format)

    def _applied(self, function: Callable[..., Tensor], x: Tensor, adjoint: bool) -> Tensor:
        upper, main, lower = self._vectors()
        if adjoint:
            upper, main, lower = map(tf.math.conj, (tf.roll(lower, -1, -1), main, tf.roll(upper, 1, -1)))
        batch = tf.broadcast_dynamic_shape(self.batch_shape_tensor(), tf.shape(x)[:-2])
        return function([with_batch(each, batch, 1) for each in (upper, main, lower)], with_batch(x, batch), "sequence")

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._applied(tf.linalg.tridiagonal_matmul, adjoint_if(adjoint_arg, x), adjoint)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._applied(tf.linalg.tridiagonal_solve, adjoint_if(adjoint_arg, rhs), adjoint)

    def _diag_part(self) -> Tensor:
        return with_batch(self._vectors()[1], self.batch_shape_tensor(), 1)
