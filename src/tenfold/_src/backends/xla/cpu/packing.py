"""A loop of known length whose small stacked values are packed into one buffer."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np

from tenfold._src.backends.xla import scanning
from tenfold._src.ops.rules import Array

# For its gradient, a loop stacks many values. If they are small and the loop is long, then on several cores it takes
# nearly twice as long with a buffer for each as with one for all. Packing takes longer to compile, so others skip it.
_FEW_STACKS, _SMALL_ELEMENTS, _LONG_ITERATIONS = 3, 128, 512


def scan(
    iteration: Callable[..., Any], count: int, initial: object, rows: object, carried: object, reverse: bool, lanes: int
) -> tuple[Sequence[Array], Sequence[Array], object]:
    groups: dict[str | int, dict[int, tuple[int, ...]]] = {}

    def packing_iteration(*arguments: object) -> tuple[Array, Sequence[Array], Sequence[Array], object]:
        proceed, state, stacked, carried = iteration(*arguments)
        groups.clear()
        for position, x in enumerate(stacked):
            shares = count >= _LONG_ITERATIONS and len(stacked) > _FEW_STACKS and x.size * lanes <= _SMALL_ELEMENTS
            groups.setdefault(x.dtype.name if shares else position, {})[position] = x.shape
        packed = [_packed([stacked[position] for position in group]) for group in groups.values()]
        return proceed, state, packed, carried

    state, packed, carried = inspect.unwrap(scanning.scan)(
        packing_iteration, count, initial, rows, carried, reverse, lanes
    )
    stacked: dict[int, Array] = {}
    for group, whole in zip(groups.values(), packed, strict=True):
        edges = np.cumsum([math.prod(shape) for shape in group.values()])[:-1]
        pieces = jnp.split(whole, edges, 1) if len(group) > 1 else [whole]
        stacked |= {i: x.reshape(count, *shape) for (i, shape), x in zip(group.items(), pieces, strict=True)}
    return state, [stacked[position] for position in sorted(stacked)], carried


def _packed(values: Sequence[Array]) -> Array:
    return values[0] if len(values) == 1 else jnp.concatenate([x.reshape(-1) for x in values])
