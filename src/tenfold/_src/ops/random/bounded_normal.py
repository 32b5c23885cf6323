"""Normal samples between any two bounds, by inverting the distribution function."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, shapes
from tenfold._src.core.checks import require
from tenfold._src.core.conversion import convert_together
from tenfold._src.core.dispatch import apply
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array.shaping import sum_to_shape_of
from tenfold._src.ops.math import casting, elementary
from tenfold._src.ops.random.sampler import require_suffix
from tenfold._src.ops.random.uniform import stateless_uniform
from tenfold._src.ops.rules import Array, Gradients, Namespace, scipy_for

# Below this, the exponential of a log-probability is close to underflowing.
_FAR_TAIL = -600


def _standard_quantile(xp: Namespace, level: Array, low: Array, high: Array) -> Array:
    """The quantile of a standard normal between bounds whose middle is not positive, so that nothing cancels."""
    special = scipy_for(xp, "special")
    log_cdf = xp.logaddexp(xp.log1p(-level) + special.log_ndtr(low), xp.log(level) + special.log_ndtr(high))
    far = xp.minimum(log_cdf, _FAR_TAIL)
    z = -xp.sqrt(-2 * far)
    for _ in range(3):
        # Newton's method, with the slope that `log_ndtr` has far out.
        z = z + (special.log_ndtr(z) - far) / (z + 1 / z)
    return xp.where(log_cdf > _FAR_TAIL, special.ndtri(xp.exp(log_cdf)), z)


class BoundedNormalQuantile(Op, name="BoundedNormalQuantile"):
    """The quantiles at `level`, a float64 in [0, 1), of normal distributions cut off at `low` and `high`."""

    dtypes = dtypes.FLOATING
    same_dtype = slice(4)
    checks = True

    @staticmethod
    def kernel(xp: Namespace, mean: Array, stddev: Array, low: Array, high: Array, level: Array) -> Array:
        dtype = mean.dtype
        mean, stddev, low, high = (xp.asarray(each, np.float64) for each in (mean, stddev, low, high))
        require(stddev > 0, "`stddevs` must be positive, but one is {}.", stddev)
        require(low < high, "`minvals` must be less than `maxvals`, but one pair is {} and {}.", low, high)
        level, start, end = level + 2.0**-53, (low - mean) / stddev, (high - mean) / stddev
        mirror = start > -end
        mirrored = [xp.where(mirror, *pair) for pair in ((1 - level, level), (-end, start), (-start, end))]
        z = _standard_quantile(xp, *mirrored)
        return xp.clip(mean + stddev * xp.where(mirror, -z, z), low, high).astype(dtype)

    @staticmethod
    def shape(*operands: Operand) -> Shape:
        *parameters, level = operands
        require_suffix(level.shape, shapes.broadcast(*[each.shape for each in parameters]))
        return level.shape

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, *inputs: Tensor) -> Gradients:
        mean, stddev, low, high, level = inputs
        z = (result - mean) / stddev

        def by_bound(bound: Tensor, share: Tensor) -> Tensor:
            edge = (bound - mean) / stddev
            density_ratio = elementary.exp((z - edge) * (z + edge) / 2)
            return sum_to_shape_of(bound, upstream * casting.cast(share, z.dtype) * density_ratio)

        # As in TensorFlow, the rules for `mean` and `stddev` hold the bounds fixed in standard units.
        return (
            lambda: sum_to_shape_of(mean, upstream),
            lambda: sum_to_shape_of(stddev, upstream * z),
            lambda: by_bound(low, 1 - level),
            lambda: by_bound(high, level),
        )

    @staticmethod
    def work(inputs: Any, outputs: Any, /, **attrs: Any) -> float:
        return 50_000 + 250 * math.prod(outputs[0])


def stateless_parameterized_truncated_normal(
    shape: Any,
    seed: Any,
    means: Any = 0.0,
    stddevs: Any = 1.0,
    minvals: Any = -2.0,
    maxvals: Any = 2.0,
    name: str | None = None,
) -> Tensor:
    """Normal samples restricted to `[minvals, maxvals]`, as a pure function of `seed`, a pair of integers.

    `shape` must end with the shape to which the four parameters broadcast. The bounds may be infinite.
    """
    parameters = convert_together(means, stddevs, minvals, maxvals)
    return apply(BoundedNormalQuantile, *parameters, stateless_uniform(shape, seed, dtype=dtypes.float64))
