"""A loop of known length whose small stacked values share a buffer."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np

from tenfold._src.backends.xla import scanning

# For its gradient, a loop stacks many values. If they are small and the loop is long, then on several cores it takes
# nearly twice as long with a buffer for each as with one for all. Packing takes longer to compile, so the others don't.
_FEW_STACKS, _SMALL_ELEMENTS, _LONG_ITERATIONS = 3, 128, 512


def scan(
    iteration: Callable[..., Any], count: int, initial: Any, rows: Any, carried: Any, reverse: bool, lanes: int
) -> Any:
    packs: dict[Any, dict[int, tuple[int, ...]]] = {}

    def packing_iteration(*arguments: Any) -> Any:
        proceed, state, stacked, carried = iteration(*arguments)
        packs.clear()
        for position, x in enumerate(stacked):
            shares = count >= _LONG_ITERATIONS and len(stacked) > _FEW_STACKS and x.size * lanes <= _SMALL_ELEMENTS
            packs.setdefault(x.dtype.name if shares else position, {})[position] = x.shape
        packed = [_packed([stacked[position] for position in pack]) for pack in packs.values()]
        return proceed, state, packed, carried

    state, packed, carried = inspect.unwrap(scanning.scan)(
        packing_iteration, count, initial, rows, carried, reverse, lanes
    )
    stacked: dict[int, Any] = {}
    for pack, whole in zip(packs.values(), packed, strict=True):
        edges = np.cumsum([math.prod(shape) for shape in pack.values()])[:-1]
        pieces = jnp.split(whole, edges, 1) if len(pack) > 1 else [whole]
        stacked |= {i: x.reshape(count, *shape) for (i, shape), x in zip(pack.items(), pieces, strict=True)}
    return state, [stacked[position] for position in sorted(stacked)], carried


def _packed(values: Sequence[Any]) -> Any:
    return values[0] if len(values) == 1 else jnp.concatenate([x.reshape(-1) for x in values])
