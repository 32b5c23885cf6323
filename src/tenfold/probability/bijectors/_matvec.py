"""Bijectors that multiply vectors by a matrix."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold.probability import _shapes
from tenfold.probability._parameters import INVERTIBLE_TRIANGLE, NON_ZERO, Parameter, arguments
from tenfold.probability._special import solve_triangular
from tenfold.probability.bijectors._bijector import Bijector


class Matvec(Bijector):
    """Multiplies vectors by a matrix, or with `adjoint` by its transpose."""

    def __init__(self, **given: Any) -> None:
        self._adjoint = given["adjoint"]
        dtype = given["scale"].dtype if "scale" in given else self._keep(given, given["dtype"] or tf.float32)
        super().__init__(None, True, given["validate_args"], dtype, 1, parameters=given, name=given["name"])
        if self._validate_args:
            self._values()

    adjoint = property(lambda self: self._adjoint)

    def _inverse_log_det_jacobian(self, y: tf.Tensor) -> tf.Tensor:
        return -self._forward_log_det_jacobian(y)


class ScaleMatvecDiag(Matvec):
    """`y = scale_diag * x`, for vectors."""

    scale_diag = Parameter(NON_ZERO, rank=1)

    def __init__(
        self,
        scale_diag: Any,
        adjoint: bool = False,
        validate_args: bool = False,
        name: str = "scale_matvec_diag",
        dtype: Any = None,
    ) -> None:
        super().__init__(**arguments(locals()))

    scale = property(lambda self: tf.linalg.LinearOperatorDiag(self.scale_diag, is_non_singular=True))

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        return x * self._values()[0]

    def _inverse(self, y: tf.Tensor) -> tf.Tensor:
        return y / self._values()[0]

    def _forward_log_det_jacobian(self, x: tf.Tensor) -> tf.Tensor:
        terms = tf.math.log(tf.abs(self._values()[0]))
        sizes = _shapes.broadcast(_shapes.sizes_of(terms), _shapes.sizes_of(x)[-1:])
        return tf.reduce_sum(_shapes.spread(terms, sizes), -1)


class ScaleMatvecTriL(Matvec):
    """`y = scale_tril @ x`. The upper triangle of `scale_tril` is ignored."""

    scale_tril = Parameter(INVERTIBLE_TRIANGLE, rank=2)

    def __init__(
        self,
        scale_tril: Any,
        adjoint: bool = False,
        validate_args: bool = False,
        name: str = "scale_matvec_tril",
        dtype: Any = None,
    ) -> None:
        super().__init__(**arguments(locals()))

    scale = property(lambda self: tf.linalg.LinearOperatorLowerTriangular(self.scale_tril, is_non_singular=True))

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        equation = "...ji,...j->...i" if self._adjoint else "...ij,...j->...i"
        return tf.einsum(equation, tf.linalg.band_part(self._values()[0], -1, 0), x)

    def _inverse(self, y: tf.Tensor) -> tf.Tensor:
        return solve_triangular(self._values()[0], y, self._adjoint)

    def _forward_log_det_jacobian(self, x: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(tf.math.log(tf.abs(tf.linalg.diag_part(self._values()[0]))), -1)


class ScaleMatvecLinearOperator(Matvec):
    """`y = scale @ x`, for a `LinearOperator`."""

    def __init__(
        self,
        scale: Any,
        adjoint: bool = False,
        validate_args: bool = False,
        parameters: Any = None,
        name: str = "scale_matvec_linear_operator",
    ) -> None:
        if not hasattr(scale, "matvec"):
            raise TypeError(f"`scale` must be a `tf.linalg.LinearOperator`, but got {scale!r}.")
        self._scale = scale
        super().__init__(scale=scale, adjoint=adjoint, validate_args=validate_args, name=name)
        self._parameters = parameters or self._parameters

    scale = property(lambda self: self._scale)

    def _batched_parameters(self) -> list[tuple[str, Any, int]]:
        return [("scale", self._scale, 0)]

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        return self._scale.matvec(x, adjoint=self._adjoint)

    def _inverse(self, y: tf.Tensor) -> tf.Tensor:
        return self._scale.solvevec(y, adjoint=self._adjoint)

    def _forward_log_det_jacobian(self, x: tf.Tensor) -> tf.Tensor:
        return self._scale.log_abs_determinant()
