"""Making complex numbers, and taking them apart."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tenfold._src.core import dtypes
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.dispatch import apply
from tenfold._src.core.dtypes import DType
from tenfold._src.core.op import Elementwise
from tenfold._src.core.overloads import elementwise
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import creation, shaping
from tenfold._src.ops.math import casting, elementary, logic
from tenfold._src.ops.pointwise import Named
from tenfold._src.ops.rules import Array, Gradients, Namespace

_COMPLEX_OF = {dtypes.float32: dtypes.complex64, dtypes.float64: dtypes.complex128}


class Complex(Elementwise, name="Complex"):
    @staticmethod
    def kernel(xp: Namespace, re: Array, im: Array) -> Array:
        # `re + 1j * im` would make the real part NaN where `im` is infinite.
        joined = np.empty(np.broadcast_shapes(re.shape, im.shape), np.result_type(re, np.complex64))
        joined.real, joined.imag = re, im
        return joined

    @staticmethod
    def xla_kernel(re: Array, im: Array) -> Array:
        import jax

        return jax.lax.complex(*jax.numpy.broadcast_arrays(re, im))

    @staticmethod
    def dtype(re: Operand, im: Operand) -> DType:
        return _COMPLEX_OF[re.dtype]

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, re: Tensor, im: Tensor) -> Gradients:
        return lambda: shaping.sum_to_shape_of(re, real(upstream)), lambda: shaping.sum_to_shape_of(im, imag(upstream))


class _RealValued(Named):
    dtypes = dtypes.COMPLEX

    @staticmethod
    def dtype(z: Operand) -> DType:
        return z.dtype.real_dtype


class Real(_RealValued, name="Real"):
    function = "real"

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, z: Tensor) -> Gradients:
        return (lambda: casting.cast(upstream, z.dtype),)


class Imag(_RealValued, name="Imag"):
    function = "imag"

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, z: Tensor) -> Gradients:
        return (lambda: complex_(creation.zero(upstream.dtype), upstream),)


class Angle(_RealValued, name="Angle"):
    function = "angle"

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, z: Tensor) -> Gradients:
        return (lambda: -casting.cast(upstream, z.dtype) * elementary.reciprocal(complex_(imag(z), real(z))),)


@elementwise("real", "imag")
def complex_(real: Any, imag: Any, name: str | None = None) -> Tensor:
    """The complex numbers with these parts, which are both float32 or both float64."""
    re, im = convert_to_tensor(real), convert_to_tensor(imag)
    if re.dtype is not im.dtype or re.dtype not in _COMPLEX_OF:
        raise TypeError(f"The parts must both be float32 or both float64, not {re.dtype.name} and {im.dtype.name}.")
    return apply(Complex, re, im)


@elementwise("input")
def real(input: Any, name: str | None = None) -> Tensor:
    """The real part. A real tensor is returned as it is."""
    z = convert_to_tensor(input)
    if not z.dtype.is_numeric:
        raise TypeError(f"`real` needs numbers, but got {z.dtype.name}.")
    return apply(Real, z) if z.dtype.is_complex else z


@elementwise("input")
def imag(input: Any, name: str | None = None) -> Tensor:
    """The imaginary part, which for a real tensor is zeros."""
    z = convert_to_tensor(input)
    return apply(Imag, z) if z.dtype.is_complex else creation.zeros_like(z)


@elementwise("input")
def angle(input: Any, name: str | None = None) -> Tensor:
    """The argument of a complex number, in radians. That of a real one is 0 or pi."""
    z = convert_to_tensor(input)
    return apply(Angle, z) if z.dtype.is_complex else logic.select(z < 0, math.pi, creation.zero(z.dtype))
