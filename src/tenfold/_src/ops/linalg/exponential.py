"""The matrix exponential."""

from __future__ import annotations

from typing import Any

import numpy as np

from tenfold._src.core import errors
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.dispatch import apply
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import creation, identity, stacking
from tenfold._src.ops.linalg import matrices
from tenfold._src.ops.math import arithmetic, casting, logic, reduction
from tenfold._src.ops.rules import Array, Gradients, Namespace, scipy_for, widened


class MatrixExponential(matrices.Factorising, name="MatrixExponential"):
    @staticmethod
    def kernel(xp: Namespace, x: Array) -> Array:
        if not x.size:
            return x
        finite = xp.isfinite(x).all((-2, -1), keepdims=True)
        # JAX's default gives NaN once the norm passes about 100,000, which a stiff system's does.
        options = {} if xp is np else {"max_squarings": 64}
        return xp.where(finite, scipy_for(xp, "linalg").expm(xp.where(finite, widened(x), 0), **options), np.nan)

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor) -> Gradients:
        # The derivative of `expm` at `a` in direction `e` is the upper right block of `expm([[a, e], [0, a]])`.
        # That is linear in `e`, which is scaled so that its size does not cost the result any accuracy.
        largest = identity.stop_gradient(reduction.reduce_max(arithmetic.abs_(upstream), (-2, -1), keepdims=True))
        scale = casting.cast(logic.select(largest > 0, largest, 1), x.dtype)
        a, size = matrices.adjoint(x), stacking.size_along(x, -1)
        rows = [stacking.concat(row, -1) for row in ([a, upstream / scale], [creation.zeros_like(a), a])]
        return (lambda: expm(stacking.concat(rows, -2))[..., :size, size:] * scale,)


def expm(input: Any, name: str | None = None) -> Tensor:
    """The matrix exponential: the sum of the powers of each matrix, divided by their factorials."""
    x = convert_to_tensor(input)
    if x.dtype not in MatrixExponential.dtypes:
        message = f"`expm` does not take {x.dtype.name}.\n\nUse `tf.cast(x, tf.float32)`."
        raise errors.also_as(errors.invalid(message), ValueError)
    return apply(MatrixExponential, x)
