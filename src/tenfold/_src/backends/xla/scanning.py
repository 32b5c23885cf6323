"""Lowering a loop of known length to `lax.scan`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tenfold._src.ops import jax_settings
from tenfold._src.ops.overriding import overridable


@overridable
def scan(
    iteration: Callable[..., Any], count: int, initial: Any, rows: Any, carried: Any, reverse: bool, lanes: int
) -> Any:
    """The final state, the stacked values and what is carried. `lanes` rows of outer loops run this one together."""

    def step(loop: Any, slices: Any) -> Any:
        index, state, carried = loop
        _, state, stacked, carried = iteration(index, state, slices, carried)
        return (index + (-1 if reverse else 1), state, carried), stacked

    start = (np.int32(count - 1 if reverse else 0), initial, carried)
    (_, state, carried), stacked = jax_settings.scan(step, start, rows, length=count, reverse=reverse)
    return state, stacked, carried
