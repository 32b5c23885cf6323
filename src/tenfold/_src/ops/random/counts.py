"""Poisson and binomial samples: by inversion if the mean is small, and otherwise by Hörmann's methods (1993)."""

from __future__ import annotations

from typing import Any

import numpy as np

from tenfold._src.core import dtypes
from tenfold._src.core.conversion import convert_index, convert_to_tensor
from tenfold._src.core.dispatch import apply
from tenfold._src.core.dtypes import DType
from tenfold._src.core.errors import invalid
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import shaping
from tenfold._src.ops.math import casting, reduction
from tenfold._src.ops.random.sampler import (
    Sampler,
    by_rejection,
    draw,
    followed_by,
    open_uniforms,
    own_offsets,
    repeat_while,
)
from tenfold._src.ops.random.streams import BLOCKS_PER_ELEMENT, Source, stateful_source, stateless_source
from tenfold._src.ops.rules import Array, Namespace, scipy_for

# The rejection methods hold from this mean on.
_LARGE_MEAN = 10


def _by_inversion(xp: Namespace, stream: Array, wanted: Array, first: Array, rate: Array, decay: Array) -> Array:
    """Counts for which 0 has probability `first`, and `k + 1` has `(rate - decay * k) / (k + 1)` times that of `k`."""

    def beyond(state: Any) -> Array:
        _, left, probability, _ = state
        # Rounding can leave something over when the probabilities have run out.
        return (left > probability) & (probability > 1e-18)

    def step(state: Any) -> Any:
        k, left, probability, found = state
        going = beyond(state)
        following = probability * (rate - decay * k) / (k + 1)
        going &= following > 0
        return k + 1, left - probability, xp.where(going, following, 0), found + going

    def invert(offsets: Array, first: Array) -> Array:
        start = np.float64(0), open_uniforms(xp, stream, offsets)[0], first, xp.zeros(first.size, np.float64)
        return repeat_while(xp, lambda state: beyond(state).any(), step, start)[3]

    if xp is not np:
        return invert(own_offsets(xp, wanted.size), xp.where(wanted, first, 0))
    counts, (places,) = np.zeros(len(wanted)), wanted.nonzero()
    if len(places):
        rate, decay = (each[places] if np.ndim(each) else each for each in (rate, decay))
        counts[places] = invert(own_offsets(np, len(wanted))[places], first[places])
    return counts


def _hat_proposals(xp: Namespace, stream: Array, offsets: Array, a: Array, b: Array, centre: Array) -> Any:
    """Counts from Hörmann's hat function, each with a uniform height under it, up to the hat's scale."""
    across, up = open_uniforms(xp, stream, offsets)
    across = across - 0.5
    edge = 0.5 - xp.abs(across)
    return xp.floor((2 * a / edge + b) * across + centre), up / (a / (edge * edge) + b)


class _Counts(Sampler):
    result_dtypes = dtypes.FLOATING | dtypes.INDEX
    cost = 250

    @classmethod
    def kernel(cls, xp: Namespace, stream: Array, sizes: Array, *parameters: Array, dtype: DType) -> Array:
        found = super().kernel(xp, stream, sizes, *parameters, dtype=dtypes.float64)
        return casting.Cast.kernel(xp, found, dtype=dtype)

    @classmethod
    def dtype(cls, *inputs: Any, dtype: DType) -> DType:
        for parameter in inputs[2:]:
            if parameter.dtype not in dtypes.REAL:
                raise invalid(f"The parameters of {cls.name} must be real numbers, not {parameter.dtype.name}.")
        return super().dtype(dtype=dtype)


class RandomPoisson(_Counts, name="RandomPoisson"):
    @staticmethod
    def sample(xp: Namespace, stream: Array, count: int, rate: Array, *, dtype: DType) -> Array:
        def propose(offsets: Array, rate: Array) -> tuple[Array, Array]:
            b = 0.931 + 2.53 * xp.sqrt(rate)
            k, height = _hat_proposals(xp, stream, offsets, -0.059 + 0.02483 * b, b, rate + 0.43)
            return k, (k >= 0) & (xp.log(height * (1.1239 + 1.1328 / (b - 3.4))) <= _log_poisson(xp, k, rate))

        rate = xp.broadcast_to(xp.asarray(rate, np.float64), (count,))
        small, finite = rate < _LARGE_MEAN, xp.isfinite(rate)
        few = _by_inversion(xp, stream, small, xp.exp(-rate), rate, 0)
        return xp.where(small, few, xp.where(finite, by_rejection(xp, propose, ~small & finite, [rate]), rate))


def _log_poisson(xp: Namespace, k: Array, mean: Array) -> Array:
    """The logarithm of a Poisson probability, by Stirling's series where the plain formula would cancel."""
    plain = k * xp.log(mean) - mean - scipy_for(xp, "special").gammaln(k + 1)
    stirling = k - mean - k * xp.log1p((k - mean) / mean) - xp.log(2 * np.pi * k) / 2 - 1 / (12 * k)
    return xp.where(k < 1e4, plain, stirling)


class RandomBinomial(_Counts, name="RandomBinomial"):
    @staticmethod
    def sample(xp: Namespace, stream: Array, count: int, trials: Array, chance: Array, *, dtype: DType) -> Array:
        def propose(offsets: Array, n: Array, p: Array) -> tuple[Array, Array]:
            def log_weight(k: Array) -> Array:
                # Up to a constant, a binomial probability is the product of two Poisson ones.
                return _log_poisson(xp, k, n * p) + _log_poisson(xp, n - k, n * (1 - p))

            spread = xp.sqrt(n * p * (1 - p))
            b = 1.15 + 2.53 * spread
            k, height = _hat_proposals(xp, stream, offsets, -0.0873 + 0.0248 * b + 0.01 * p, b, n * p + 0.5)
            under = xp.log(height * (2.83 + 5.1 / b) * spread) <= log_weight(k) - log_weight(xp.floor((n + 1) * p))
            return k, (k >= 0) & (k <= n) & under

        n, chance = (xp.broadcast_to(xp.asarray(each, np.float64), (count,)) for each in (trials, chance))
        # Count whichever outcome is the rarer.
        n, p = xp.maximum(n, 0), xp.maximum(xp.minimum(chance, 1 - chance), 0)
        mean, odds = n * p, p / (1 - p)
        small, finite = mean < _LARGE_MEAN, xp.isfinite(mean)
        few = _by_inversion(xp, stream, small, xp.exp(n * xp.log1p(-p)), n * odds, odds)
        rarer = xp.where(small, few, xp.where(finite, by_rejection(xp, propose, ~small & finite, [n, p]), mean))
        return xp.where(chance > 0.5, n - rarer, rarer)


def poisson(shape: Any, lam: Any, dtype: Any = dtypes.float32, seed: Any = None, name: str | None = None) -> Tensor:
    """`shape` samples from the Poisson distribution of each mean in `lam`, whose axes come last."""
    rate = convert_to_tensor(lam)
    return draw(RandomPoisson, stateful_source(seed), followed_by(shape, rate), dtypes.as_dtype(dtype), rate)


def stateless_poisson(shape: Any, seed: Any, lam: Any, dtype: Any = dtypes.int32, name: str | None = None) -> Tensor:
    """`poisson` as a pure function of `seed`. Here `shape` is the whole shape, and ends with that of `lam`."""
    return draw(RandomPoisson, stateless_source(seed), shape, dtypes.as_dtype(dtype), convert_to_tensor(lam))


def draw_binomial(source: Source, shape: Any, counts: Any, probs: Any, dtype: Any) -> Tensor:
    chance = convert_to_tensor(probs, dtype_hint=dtypes.float32)
    trials, sizes = convert_to_tensor(counts, dtype_hint=chance.dtype), convert_index(shape, "A shape")

    def extent() -> Tensor:
        # A generator moves on as far as TensorFlow's does, so that its later draws are the same.
        batch = shaping.shape(casting.cast(trials, chance.dtype) + chance, sizes.dtype)
        return reduction.reduce_prod(sizes) + 3 * reduction.reduce_prod(batch)

    stream = source(RandomBinomial, extent, 50 * BLOCKS_PER_ELEMENT)
    return apply(RandomBinomial, stream, sizes, trials, chance, dtype=dtypes.as_dtype(dtype))


def stateless_binomial(
    shape: Any, seed: Any, counts: Any, probs: Any, output_dtype: Any = dtypes.int32, name: str | None = None
) -> Tensor:
    """The number of successes in `counts` trials that each have the chance `probs`, as a pure function of `seed`.

    `shape` must end with the shape to which `counts` and `probs` broadcast.
    """
    return draw_binomial(stateless_source(seed), shape, counts, probs, output_dtype)
