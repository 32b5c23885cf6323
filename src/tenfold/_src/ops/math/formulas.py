"""Short formulas that are made of other ops."""

from __future__ import annotations

from typing import Any

from tenfold._src.core.conversion import convert_like, convert_to_tensor
from tenfold._src.core.overloads import elementwise
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import creation
from tenfold._src.ops.math import arithmetic, casting, clipping, elementary, reduction


@elementwise("x", "y")
def squared_difference(x: Any, y: Any, name: str | None = None) -> Tensor:
    """`(x - y) ** 2`. For complex numbers it is the squared distance."""
    difference = arithmetic.subtract(x, y)
    return difference * casting.conj(difference) if difference.dtype.is_complex else elementary.square(difference)


@elementwise("scalar", "x")
def scalar_mul(scalar: Any, x: Any, name: str | None = None) -> Any:
    """A tensor or `IndexedSlices` multiplied by a scalar."""

    def scale(values: Tensor) -> Tensor:
        factor = convert_to_tensor(scalar, values.dtype)
        if factor.dims not in ((), None):
            raise ValueError(f"`scalar` must have rank 0, but has shape {factor.shape}.")
        return factor * values

    return clipping.map_values(scale, x)


def accumulate_n(inputs: Any, shape: Any = None, tensor_dtype: Any = None, name: str | None = None) -> Tensor:
    """`add_n`, which also checks that the terms have this shape and dtype."""
    terms = [convert_to_tensor(term) for term in inputs] if isinstance(inputs, list | tuple) else []
    if len({term.dtype for term in terms}) != 1:
        raise ValueError("`accumulate_n` needs a list of one or more tensors, all of one dtype.")
    common = TensorShape(shape)
    for term in terms:
        common = common.merge_with(term.shape)
    if tensor_dtype is not None and terms[0].dtype != tensor_dtype:
        raise TypeError(f"`tensor_dtype` is {tensor_dtype!r}, but the terms have dtype {terms[0].dtype.name}.")
    return arithmetic.add_n(terms)


def polyval(coeffs: Any, x: Any, name: str | None = None) -> Tensor:
    """The polynomial in `x` with this list of coefficients, that of the highest power first."""
    if not isinstance(coeffs, list):
        raise ValueError(f"`coeffs` must be a list, but got {type(coeffs).__name__}.")
    point = convert_to_tensor(x)
    if not coeffs:
        return creation.zeros_like(point)
    total = convert_like(coeffs[0], point.dtype)
    for coefficient in coeffs[1:]:
        total = total * point + coefficient
    # A constant polynomial still has the shape of `x`, and a gradient.
    return total if len(coeffs) > 1 else total + point * 0


def l2_normalize(x: Any, axis: Any = None, epsilon: Any = 1e-12, name: str | None = None, dim: Any = None) -> Tensor:
    """`x` over its Euclidean norm along `axis`. The squared norm is taken to be at least `epsilon`."""
    if axis is not None and dim is not None:
        raise ValueError("`dim` is the old name of `axis`. Pass only `axis`.")
    tensor = convert_to_tensor(x)
    squares = reduction.reduce_sum(reduction.squared_magnitude(tensor), dim if axis is None else axis, keepdims=True)
    return tensor * casting.cast(elementary.rsqrt(arithmetic.maximum(squares, epsilon)), tensor.dtype)
