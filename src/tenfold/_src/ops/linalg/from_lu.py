"""What can be had from the factors that `lu` gives."""

from __future__ import annotations

from typing import Any

from tenfold._src.core.conversion import convert_to_tensor, convert_together
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import creation, encoding, gather, shaping, stacking
from tenfold._src.ops.debug.shape_assertions import assert_shapes
from tenfold._src.ops.linalg.diagonals import set_diag
from tenfold._src.ops.linalg.matrices import band_part
from tenfold._src.ops.linalg.triangular import triangular_solve
from tenfold._src.ops.math import reduction, sorting


def _factors(lower_upper: Any, perm: Any) -> tuple[Tensor, Tensor, Tensor]:
    """`perm`, `L` and `U`, where `matrix[perm] == L @ U`. Shapes are always checked, as `validate_args` asks."""
    both, perm = convert_to_tensor(lower_upper), convert_to_tensor(perm)
    assert_shapes([(both, (..., "N", "N")), (perm, (..., "N"))], message="These are not the results of `lu`.")
    if both.ndim is not None and perm.ndim not in (None, both.ndim - 1):
        raise ValueError(f"`perm` must have one axis fewer than the factors, but got {perm.shape} and {both.shape}.")
    lower = set_diag(band_part(both, -1, 0), creation.ones_like(both[..., 0]))
    return perm, lower, band_part(both, 0, -1)


def _permuted(matrices: Tensor, order: Tensor) -> Tensor:
    """The rows in that order, with batches broadcast. A product with a permutation matrix could round them."""
    sizes = shaping.broadcast_dynamic_shape(shaping.shape(matrices)[:-1], shaping.shape(order))
    whole = stacking.concat([sizes, shaping.shape(matrices)[-1:]], 0)
    count = stacking.size_along(order, -1)
    flat = shaping.reshape(shaping.broadcast_to(matrices, whole), [reduction.reduce_prod(sizes[:-1]), count, whole[-1]])
    rows = shaping.reshape(shaping.broadcast_to(order, sizes), shaping.shape(flat)[:2])
    return shaping.reshape(gather.gather(flat, rows, batch_dims=1), whole)


def lu_reconstruct(lower_upper: Any, perm: Any, validate_args: bool = False, name: str | None = None) -> Tensor:
    """The matrices that have these factors."""
    order, lower, upper = _factors(lower_upper, perm)
    return _permuted(lower @ upper, sorting.argsort(order))


def lu_solve(lower_upper: Any, perm: Any, rhs: Any, validate_args: bool = False, name: str | None = None) -> Tensor:
    """The `x` for which `matrix @ x == rhs`, given the factors of the matrix."""
    lower_upper, rhs = convert_together(lower_upper, rhs)
    order, lower, upper = _factors(lower_upper, perm)
    return triangular_solve(upper, triangular_solve(lower, _permuted(rhs, order)), lower=False)


def lu_matrix_inverse(lower_upper: Any, perm: Any, validate_args: bool = False, name: str | None = None) -> Tensor:
    """The inverses of the matrices that have these factors."""
    order, lower, upper = _factors(lower_upper, perm)
    rows = encoding.one_hot(order, stacking.size_along(lower, -1), dtype=lower.dtype)
    return triangular_solve(upper, triangular_solve(lower, rows), lower=False)
