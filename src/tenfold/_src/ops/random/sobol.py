"""Sobol's sequence, whose points fill the unit cube more evenly than random ones do."""

from __future__ import annotations

import warnings
from typing import Any

from tenfold._src.core import dtypes
from tenfold._src.core.conversion import convert_to_tensor, static_attribute
from tenfold._src.core.errors import invalid
from tenfold._src.core.tensor import Tensor

_MOST_AXES, _BITS = 21200, 31


def sobol_sample(
    dim: Any, num_results: Any, skip: Any = 0, dtype: Any = dtypes.float32, name: str | None = None
) -> Tensor:
    """`num_results` points of `dim` coordinates, after the first `skip`. The three must be known while tracing."""
    from scipy.stats import qmc

    dim, count, skip = static_attribute([dim, num_results, skip], "dim`, `num_results` and `skip")
    if not 0 < dim <= _MOST_AXES or count < 1 or not 0 <= skip < 2**_BITS - 1 - count:
        raise invalid(
            f"Sobol's sequence has fewer than 2**{_BITS} - 1 points, with 1 to {_MOST_AXES} coordinates, "
            f"but got `dim={dim}`, `num_results={count}` and `skip={skip}`."
        )
    # The sequence starts with the origin, which is left out. SciPy warns of counts that are no power of two.
    with warnings.catch_warnings(action="ignore"):
        points = qmc.Sobol(dim, scramble=False, bits=_BITS).fast_forward(skip + 1).random(count)
    return convert_to_tensor(points, dtype)
