"""Square linear operators whose matrices follow from a few vectors."""

from __future__ import annotations

from typing import Any

import numpy as np

import tenfold as tf
from tenfold._src.core import dtypes
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.tensor import Tensor
from tenfold._src.lib.linalg.operator import Hint, LinearOperator, arguments, certain, parameter, with_batch
from tenfold._src.ops.math.matmul import exact_matmul


class _OfVectors(LinearOperator):
    """Each of `_vectors` has the shape `[..., N]`. Their batch shapes broadcast."""

    _vectors: tuple[Any, ...]

    def _shape(self) -> TensorShape:
        shape = tf.broadcast_static_shape(self._vectors[0].shape, self._vectors[-1].shape)
        return shape.concatenate(shape[-1:])

    def _shape_tensor(self) -> Tensor:
        shape = tf.broadcast_dynamic_shape(tf.shape(self._vectors[0]), tf.shape(self._vectors[-1]))
        return tf.concat([shape, shape[-1:]], 0)


class LinearOperatorPermutation(_OfVectors):
    """Row `i` of its product with `x` is row `perm[i]` of `x`."""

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
        self._vectors = (parameter(perm, "perm", 1),)
        if not self.perm.dtype.is_integer:
            raise TypeError(f"Argument perm must hold integers, but is {self.perm.dtype.name}.")
        known = tf.get_static_value(self.perm)
        if known is not None and (np.sort(known) != np.arange(known.shape[-1])).any():
            raise ValueError(f"Argument perm must hold each of 0 to {known.shape[-1] - 1} once, but is {known}.")
        is_non_singular, is_square = certain(is_non_singular, "non-singular"), certain(is_square, "square")
        super().__init__(dtype, None, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name, given)

    @property
    def perm(self) -> Any:
        """The permutations."""
        return self._vectors[0]

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        x = tf.linalg.adjoint(x) if adjoint_arg else x
        order = tf.argsort(self.perm) if adjoint else tf.convert_to_tensor(self.perm)
        batch = tf.broadcast_dynamic_shape(tf.shape(order)[:-1], tf.shape(x)[:-2])
        return tf.gather(with_batch(x, batch), with_batch(order[..., None], batch)[..., 0], axis=-2, batch_dims=-1)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._matmul(rhs, not adjoint, adjoint_arg)

    def _log_abs_determinant(self) -> Tensor:
        return tf.zeros(self.batch_shape_tensor(), self.dtype)


class LinearOperatorHouseholder(_OfVectors):
    """The reflection in the plane that is orthogonal to `reflection_axis`."""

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
        self._vectors = (parameter(reflection_axis, "reflection_axis", 1),)
        if is_positive_definite:
            raise ValueError("A reflection is never positive definite.")
        hints = certain(is_non_singular, "non-singular"), certain(is_self_adjoint, "self-adjoint"), False
        super().__init__(self.reflection_axis.dtype, None, *hints, certain(is_square, "square"), name, given)

    @property
    def reflection_axis(self) -> Any:
        """The vectors that it turns into their negatives."""
        return self._vectors[0]

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        x = tf.linalg.adjoint(x) if adjoint_arg else x
        axis = tf.convert_to_tensor(self.reflection_axis)[..., None]
        return x - 2 * axis * tf.matmul(axis, x, adjoint_a=True) / tf.matmul(axis, axis, adjoint_a=True)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._matmul(rhs, adjoint, adjoint_arg)

    def _determinant(self) -> Tensor:
        return -tf.ones(self.batch_shape_tensor(), self.dtype)

    def _log_abs_determinant(self) -> Tensor:
        return tf.zeros(self.batch_shape_tensor(), self.dtype)


class LinearOperatorToeplitz(_OfVectors):
    """Constant along each diagonal, with the first column `col` and the first row `row`, whose first entry is ignored.

    The dense matrix is formed for each use.
    """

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
        self._vectors = parameter(col, "col", 1), parameter(row, "row", 1)
        if not self.col.shape[-1:].is_compatible_with(self.row.shape[-1:]):
            raise ValueError(
                f"`col` and `row` must be equally long, but have shapes {self.col.shape} and {self.row.shape}."
            )
        hints = is_non_singular, is_self_adjoint, is_positive_definite, certain(is_square, "square")
        super().__init__(self.col.dtype, None, *hints, name, given)

    @property
    def col(self) -> Any:
        """The first columns."""
        return self._vectors[0]

    @property
    def row(self) -> Any:
        """The first rows."""
        return self._vectors[1]

    def _to_dense(self) -> Tensor:
        places = tf.range(self.domain_dimension_tensor())
        below = places[:, None] - places
        lower, upper = (tf.gather(each, tf.abs(below), axis=-1) for each in self._vectors)
        return tf.where(below >= 0, lower, upper)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return exact_matmul(self._to_dense(), x, adjoint, adjoint_arg)
