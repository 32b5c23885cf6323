"""Dropout, with random numbers from the global state, from a seed, or from the caller's own sampler."""

from __future__ import annotations

import functools
import numbers
from collections.abc import Callable
from typing import Any

from tenfold._src.core.conversion import convert_to_tensor, is_tensor
from tenfold._src.core.overloads import overloadable
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import shaping
from tenfold._src.ops.array.identity import ensure_shape
from tenfold._src.ops.array.stacking import size_along
from tenfold._src.ops.math import logic
from tenfold._src.ops.random import uniform


def _noise_sizes(x: Tensor, noise_shape: Any) -> Any:
    """The shape of the mask. A `None` in `noise_shape` stands for the size of that axis of `x`."""
    if noise_shape is None:
        return shaping.shape(x)
    if not isinstance(noise_shape, list | tuple | TensorShape):
        return noise_shape
    axes = range(-len(noise_shape), 0)
    return [size_along(x, axis) if size is None else size for axis, size in zip(axes, noise_shape, strict=True)]


@overloadable
def general_dropout(
    x: Any, rate: Any, uniform_sampler: Callable[..., Any], noise_shape: Any = None, name: str | None = None
) -> Tensor:
    """`dropout` whose random numbers, from 0 up to 1, come from `uniform_sampler(shape=..., dtype=...)`."""
    values = convert_to_tensor(x)
    if not values.dtype.is_floating:
        raise ValueError(f"Dropout scales its input, so it needs floats, but got {values.dtype.name}.")
    if is_tensor(rate):
        rate = convert_to_tensor(rate)
        if rate.dtype is not values.dtype or rate.ndim:
            found = f"{rate.dtype.name} of shape {rate.shape}"
            raise ValueError(f"`rate` must be a scalar of the input's dtype, {values.dtype.name}, but is {found}.")
        rate = ensure_shape(rate, []) if rate.ndim is None else rate
        scaled = values / (1 - rate)
    elif not isinstance(rate, numbers.Real) or not 0 <= float(rate) < 1:
        raise ValueError(f"`rate` must be a scalar tensor, or a number in the range [0, 1), but got {rate!r}.")
    elif rate == 0:
        return values
    else:
        scaled = values * (1 / (1 - float(rate)))
    noise = uniform_sampler(shape=_noise_sizes(values, noise_shape), dtype=values.dtype)
    return logic.select(noise >= rate, scaled, 0)


def dropout(x: Any, rate: Any, noise_shape: Any = None, seed: Any = None, name: str | None = None) -> Tensor:
    """Zero each element with probability `rate`, and scale the others to keep the expected value.

    Elements along an axis for which `noise_shape` has size 1 are kept or dropped together.
    """
    if seed is None and isinstance(rate, numbers.Real) and rate == 0:
        # Take a draw all the same, so that later random numbers do not depend on the rate.
        uniform.uniform([])
    return general_dropout(x, rate, functools.partial(uniform.uniform, seed=seed), noise_shape)


def stateless_dropout(
    x: Any, rate: Any, seed: Any, rng_alg: Any = None, noise_shape: Any = None, name: str | None = None
) -> Tensor:
    """`dropout` that always drops the same elements for the same `seed`, a pair of integers."""
    sampler = functools.partial(uniform.stateless_uniform, seed=seed, alg="auto_select" if rng_alg is None else rng_alg)
    return general_dropout(x, rate, sampler, noise_shape)
