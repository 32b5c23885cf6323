"""The table of Kullback-Leibler divergences that have a closed form."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import tenfold as tf
from tenfold.probability._parameters import require

F = TypeVar("F", bound=Callable[..., Any])

_FORMULAS: dict[tuple[type, type], Callable[..., Any]] = {}


class RegisterKL:
    """Decorates `function(a, b, name=None)` as the divergence between two classes of distribution."""

    def __init__(self, dist_cls_a: type, dist_cls_b: type) -> None:
        self._pair = dist_cls_a, dist_cls_b

    def __call__(self, kl_fn: F) -> F:
        if not callable(kl_fn):
            raise TypeError(f"`kl_fn` must be callable, but got {kl_fn!r}.")
        if self._pair in _FORMULAS:
            raise ValueError(f"KL({self._pair[0].__name__} || {self._pair[1].__name__}) is registered already.")
        _FORMULAS[self._pair] = kl_fn
        return kl_fn


def kl_divergence(
    distribution_a: Any, distribution_b: Any, allow_nan_stats: bool = True, name: str | None = None
) -> tf.Tensor:
    """KL(a || b) for each member of the broadcast batches, by the formula of the nearest pair of base classes."""
    first, second = type(distribution_a), type(distribution_b)
    pairs = [(a, b) for a in first.__mro__ for b in second.__mro__ if (a, b) in _FORMULAS]
    if not pairs:
        raise NotImplementedError(
            f"No formula for KL({first.__name__} || {second.__name__}) is registered. Add one with `RegisterKL`, or "
            "estimate it as the mean of `a.log_prob(x) - b.log_prob(x)` over samples `x` of `a`."
        )
    distances = [first.__mro__.index(a) + second.__mro__.index(b) for a, b in pairs]
    result = _FORMULAS[pairs[distances.index(min(distances))]](distribution_a, distribution_b, name=name)
    if not allow_nan_stats:
        require(~tf.math.is_nan(result), "The KL divergence is NaN, and `allow_nan_stats` is false.")
    return result
