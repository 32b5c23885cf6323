"""Bijectors from vectors to triangular matrices, such as the Cholesky factors of covariances."""

from __future__ import annotations

import math
from typing import Any

import tenfold as tf
from tenfold.probability import _shapes
from tenfold.probability._parameters import arguments, require
from tenfold.probability._shapes import Sizes
from tenfold.probability.bijectors._affine import Shift
from tenfold.probability.bijectors._bijector import Bijector
from tenfold.probability.bijectors._composition import Chain
from tenfold.probability.bijectors._elementwise import Softplus
from tenfold.probability.bijectors._vectors import Rearranging


class FillTriangular(Rearranging):
    """Lays a vector of `n * (n + 1) / 2` numbers out as a triangular matrix, in a spiral."""

    def __init__(self, upper: bool = False, validate_args: bool = False, name: str = "fill_triangular") -> None:
        self._upper = upper
        super().__init__(None, True, validate_args, None, 1, 2, parameters=arguments(locals()), name=name)

    def _resized(self, event: Sizes, is_forward: bool) -> Sizes:
        size = event[-1]
        if size is None:
            return (None, None) if is_forward else (None,)
        if not is_forward:
            if type(size) is type(event[0]) is int and size != event[0]:
                raise ValueError(f"A square matrix is needed, but got the shape {list(event)}.")
            return (size * (size + 1) // 2,)
        if not _shapes.is_known(size):
            return (tf.cast(tf.sqrt(tf.cast(2 * size, tf.float64)), tf.int32),) * 2
        side = math.isqrt(2 * size)
        if side * (side + 1) != 2 * size:
            raise ValueError(f"{size} numbers do not fill a triangle. That takes 1, 3, 6, 10 or n * (n + 1) / 2.")
        return side, side

    def _triangle(self, matrix: tf.Tensor) -> tf.Tensor:
        return tf.linalg.band_part(matrix, 0, -1) if self._upper else tf.linalg.band_part(matrix, -1, 0)

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        sizes = self._whole(_shapes.sizes_of(x), True)
        rest = x[..., sizes[-1] :]
        joined = tf.concat([x, rest[..., ::-1]] if self._upper else [rest, x[..., ::-1]], -1)
        return self._triangle(_shapes.reshaped(joined, sizes))

    def _inverse(self, y: tf.Tensor) -> tf.Tensor:
        sizes, side, triangle = self._whole(_shapes.sizes_of(y), False), _shapes.sizes_of(y)[-1], self._triangle(y)
        if self._validate_args:
            require(tf.equal(y, triangle), "The input of FillTriangular's inverse must be triangular.")
        # Apart from its full row, the triangle and its half turn fit together into a rectangle.
        full, rest = (y[..., 0, :], triangle[..., 1:, :]) if self._upper else (y[..., -1, ::-1], triangle[..., :-1, :])
        flat = _shapes.reshaped(rest + rest[..., ::-1, ::-1], (*sizes[:-1], side * (side - 1)))
        return tf.concat([full, flat[..., : sizes[-1] - side]], -1)


class TransformDiagonal(Bijector):
    """Applies `diag_bijector` to the diagonal of a matrix."""

    def __init__(self, diag_bijector: Bijector, validate_args: bool = False, name: str = "transform_diagonal") -> None:
        self._diag_bijector = diag_bijector
        given, is_linear = arguments(locals()), diag_bijector.is_constant_jacobian
        super().__init__(None, is_linear, validate_args, diag_bijector.dtype, 2, parameters=given, name=name)

    diag_bijector = property(lambda self: self._diag_bijector)

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        return tf.linalg.set_diag(x, self._diag_bijector.forward(tf.linalg.diag_part(x)))

    def _inverse(self, y: tf.Tensor) -> tf.Tensor:
        return tf.linalg.set_diag(y, self._diag_bijector.inverse(tf.linalg.diag_part(y)))

    def _forward_log_det_jacobian(self, x: tf.Tensor) -> tf.Tensor:
        return self._diag_bijector.forward_log_det_jacobian(tf.linalg.diag_part(x), 1)

    def _inverse_log_det_jacobian(self, y: tf.Tensor) -> tf.Tensor:
        return self._diag_bijector.inverse_log_det_jacobian(tf.linalg.diag_part(y), 1)


class FillScaleTriL(Chain):
    """From a vector to a lower triangle whose diagonal is `diag_shift + diag_bijector(x)`, by default with softplus."""

    def __init__(
        self,
        diag_bijector: Any = None,
        diag_shift: Any = 1e-5,
        validate_args: bool = False,
        name: str = "fill_scale_tril",
    ) -> None:
        given = arguments(locals())
        diagonal = Softplus(validate_args=validate_args) if diag_bijector is None else diag_bijector
        diagonal = diagonal if diag_shift is None else Chain([Shift(diag_shift), diagonal])
        steps = [TransformDiagonal(diagonal), FillTriangular(validate_args=validate_args)]
        super().__init__(steps, validate_args, parameters=given, name=name)
