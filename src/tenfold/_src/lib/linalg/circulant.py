"""Circular convolutions in one to three dimensions, given by the Fourier transforms of their kernels."""

from __future__ import annotations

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
    log_abs_product,
    parameter,
    spread,
    true_if,
)
from tenfold._src.lib.linalg.dense import product_hints
from tenfold._src.lib.linalg.operator import LinearOperator
from tenfold._src.lib.linalg.specs import make_composite_tensor


def as_complex(x: Any) -> Tensor:
    return tf.cast(x, tf.complex128 if x.dtype.real_dtype == tf.float64 else tf.complex64)


class _Circulant(LinearOperator):
    _composite_tensor_fields = ("spectrum", "input_output_dtype")
    # The number of axes that the convolution runs over.
    block_depth: ClassVar[int]

    def __init__(
        self,
        spectrum: Any,
        input_output_dtype: Any = dtypes.complex64,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = True,
        name: str | None = None,
    ) -> None:
        given = arguments(locals())
        self._spectrum = parameter(spectrum, "spectrum", self.block_depth)
        is_self_adjoint = true_if(not self._spectrum.dtype.is_complex, is_self_adjoint, "self-adjoint")
        is_square = certain(is_square, "square")
        hints = is_non_singular, is_self_adjoint, is_positive_definite, is_square
        super().__init__(input_output_dtype, None, *hints, name, given)

    @property
    def spectrum(self) -> Any:
        """The eigenvalues, in the shape `batch_shape + block_shape`."""
        return self._spectrum

    @property
    def block_shape(self) -> TensorShape:
        """The shape of the grid on which it convolves."""
        return self._spectrum.shape[-self.block_depth :]

    def block_shape_tensor(self) -> Tensor:
        """`block_shape`, as a tensor."""
        return tf.shape(self._spectrum)[-self.block_depth :]

    def convolution_kernel(self, name: str = "convolution_kernel") -> Tensor:
        """The inverse Fourier transform of the spectrum."""
        return tf.cast(self._transform(as_complex(self._spectrum), inverse=True), self.dtype)

    def assert_hermitian_spectrum(self, name: str = "assert_hermitian_spectrum") -> Any:
        """Fails unless the kernel is real, to working precision."""
        imaginary = tf.abs(tf.math.imag(self._transform(as_complex(self._spectrum), inverse=True)))
        limit = tf.cast(self.domain_dimension_tensor(), imaginary.dtype) * float(
            np.finfo(self.dtype.real_dtype.numpy).eps
        )
        return tf.debugging.assert_less(imaginary, limit, "Spectrum was not Hermitian.")

    @property
    def _experimental_parameter_ndims_to_matrix_ndims(self) -> Any:
        return {"spectrum": self.block_depth}

    @property
    def _input_output_dtype(self) -> Any:
        return self.dtype

    def _transform(self, x: Tensor, inverse: bool = False) -> Tensor:
        signal = tf.signal
        choices = (signal.ifft, signal.ifft2d, signal.ifft3d) if inverse else (signal.fft, signal.fft2d, signal.fft3d)
        return choices[self.block_depth - 1](x)

    def _shape(self) -> TensorShape:
        return self._spectrum.shape[: -self.block_depth].concatenate([self.block_shape.num_elements()] * 2)

    def _shape_tensor(self) -> Tensor:
        size = tf.reduce_prod(self.block_shape_tensor())
        return tf.concat([tf.shape(self._spectrum)[: -self.block_depth], [size, size]], 0)

    def _filtered(self, scale: Callable[[Tensor, Tensor], Tensor], x: Tensor, adjoint: bool) -> Tensor:
        """`x` with the Fourier transform of each column scaled by the spectrum."""
        rows = as_complex(tf.linalg.matrix_transpose(x))
        spectrum = tf.expand_dims(tf.cast(self._spectrum, rows.dtype), -self.block_depth - 1)
        grids = tf.reshape(rows, tf.concat([tf.shape(rows)[:-1], self.block_shape_tensor()], 0))
        grids = self._transform(scale(self._transform(grids), tf.math.conj(spectrum) if adjoint else spectrum), True)
        return tf.linalg.matrix_transpose(tf.cast(self._flattened(grids), self.dtype))

    def _flattened(self, grids: Any) -> Tensor:
        return tf.reshape(grids, tf.concat([tf.shape(grids)[: -self.block_depth], [self.domain_dimension_tensor()]], 0))

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._filtered(tf.multiply, adjoint_if(adjoint_arg, x), adjoint)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._filtered(tf.divide, adjoint_if(adjoint_arg, rhs), adjoint)

    def _eigvals(self) -> Tensor:
        return self._flattened(self._spectrum)

    def _determinant(self) -> Tensor:
        return tf.cast(tf.reduce_prod(self._eigvals(), -1), self.dtype)

    def _log_abs_determinant(self) -> Tensor:
        return log_abs_product(self._eigvals(), self.dtype)

    def _diag_part(self) -> Tensor:
        mean = tf.cast(tf.reduce_mean(self._eigvals(), -1, keepdims=True), self.dtype)
        return tf.broadcast_to(mean, self.shape_tensor()[:-1])

    def _cond(self) -> Tensor:
        return spread(self._eigvals())

    def _assert_non_singular(self) -> Any:
        return tf.debugging.assert_positive(tf.abs(self._spectrum), "Singular operator: its spectrum has a zero.")

    def _assert_positive_definite(self) -> Any:
        message = "The operator is not positive definite: its spectrum has a non-positive real part."
        return tf.debugging.assert_positive(tf.math.real(self._spectrum), message)

    def _assert_self_adjoint(self) -> Any:
        imaginary = tf.math.imag(self._spectrum)
        message = "The operator is not self-adjoint: its spectrum has an imaginary part."
        return tf.debugging.assert_equal(imaginary, tf.zeros_like(imaginary), message)

    def _with_spectrum(self, spectrum: Tensor, hints: Sequence[Hint]) -> LinearOperator:
        kind = (LinearOperatorCirculant, LinearOperatorCirculant2D, LinearOperatorCirculant3D)[self.block_depth - 1]
        return kind(spectrum, self.dtype, hints[0], hints[1], hints[2])

    def _linop_adjoint(self) -> LinearOperator:
        return self._with_spectrum(tf.math.conj(tf.convert_to_tensor(self._spectrum)), self._hints)

    def _linop_inverse(self) -> LinearOperator:
        return self._with_spectrum(1 / tf.convert_to_tensor(self._spectrum), self._hints)

    def _is_alike(self, other: Any) -> bool:
        if not isinstance(other, _Circulant) or (self.dtype, self.spectrum.dtype) != (
            other.dtype,
            other.spectrum.dtype,
        ):
            return False
        return self.block_depth == other.block_depth and self.block_shape.is_compatible_with(other.block_shape)

    def _linop_matmul(self, left_operator: Any, right_operator: Any) -> LinearOperator:
        if not self._is_alike(right_operator):
            return super()._linop_matmul(left_operator, right_operator)
        product = tf.multiply(self._spectrum, right_operator.spectrum)
        return self._with_spectrum(product, product_hints(self, right_operator))

    def _linop_solve(self, left_operator: Any, right_operator: Any) -> LinearOperator:
        if not self._is_alike(right_operator):
            return super()._linop_solve(left_operator, right_operator)
        return self.inverse().matmul(right_operator)


@make_composite_tensor
class LinearOperatorCirculant(_Circulant):
    """The matrices whose first column is `ifft(spectrum)`, and whose others are that column rolled downwards.

    With a real `input_output_dtype`, imaginary parts are dropped, so the spectrum should be Hermitian.
    """

    block_depth = 1


@make_composite_tensor
class LinearOperatorCirculant2D(_Circulant):
    """The convolutions of a flattened grid with `ifft2d(spectrum)`, which wrap around at its edges."""

    block_depth = 2


@make_composite_tensor
class LinearOperatorCirculant3D(_Circulant):
    """The convolutions of a flattened grid with `ifft3d(spectrum)`, which wrap around at its edges."""

    block_depth = 3
