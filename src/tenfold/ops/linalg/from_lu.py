"""What can be had from the factors that `lu` gives."""

from __future__ import annotations

from typing import Any

from tenfold.core.conversion import convert_to_tensor, convert_together
from tenfold.core.tensor import Tensor
from tenfold.ops import creation, encoding, stacking
from tenfold.ops.linalg.diagonals import set_diag
from tenfold.ops.linalg.matrices import band_part
from tenfold.ops.linalg.triangular import triangular_solve
from tenfold.ops.matmul import matmul
from tenfold.ops.shape_assertions import assert_shapes


def _factors(lower_upper: Any, perm: Any) -> tuple[Tensor, Tensor, Tensor]:
    """`P`, `L` and `U`, where `P @ matrix == L @ U`. Shapes are always checked, as `validate_args` asks."""
    both, perm = convert_to_tensor(lower_upper), convert_to_tensor(perm)
    assert_shapes([(both, (..., "N", "N")), (perm, (..., "N"))], message="These are not the results of `lu`.")
    if both.ndim is not None and perm.ndim not in (None, both.ndim - 1):
        raise ValueError(f"`perm` must have one axis fewer than the factors, but got {perm.shape} and {both.shape}.")
    lower = set_diag(band_part(both, -1, 0), creation.ones_like(both[..., 0]))
    return encoding.one_hot(perm, stacking.size_along(both, -1), dtype=both.dtype), lower, band_part(both, 0, -1)


def lu_reconstruct(lower_upper: Any, perm: Any, validate_args: bool = False, name: str | None = None) -> Tensor:
    """The matrices that have these factors."""
    order, lower, upper = _factors(lower_upper, perm)
    return matmul(order, lower @ upper, transpose_a=True)


def lu_solve(lower_upper: Any, perm: Any, rhs: Any, validate_args: bool = False, name: str | None = None) -> Tensor:
    """The `x` for which `matrix @ x == rhs`, given the factors of the matrix."""
    lower_upper, rhs = convert_together(lower_upper, rhs)
    order, lower, upper = _factors(lower_upper, perm)
    return triangular_solve(upper, triangular_solve(lower, order @ rhs), lower=False)


def lu_matrix_inverse(lower_upper: Any, perm: Any, validate_args: bool = False, name: str | None = None) -> Tensor:
    """The inverses of the matrices that have these factors."""
    order, lower, upper = _factors(lower_upper, perm)
    return triangular_solve(upper, triangular_solve(lower, order), lower=False)
