"""Lowering a loop of known length to `lax.scan`."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import jax
import numpy as np
from jax.typing import ArrayLike

from tenfold._src.backends.xla.error_flag import ErrorFlag
from tenfold._src.ops import jax_settings
from tenfold._src.ops.overriding import overridable

Arrays: TypeAlias = list[jax.Array]


class Effects(NamedTuple):
    """The state that a branch or a loop may change, as `lax` carries it."""

    variables: Arrays
    flag: ErrorFlag | None


# From an index, the state and a slice of each row, to `proceed`, the state and the values to stack.
LoopBody: TypeAlias = Callable[[ArrayLike, Arrays, Arrays, Effects], tuple[jax.Array, Arrays, Arrays, Effects]]
_Carry: TypeAlias = tuple[jax.Array, Arrays, Effects]


@overridable
def scan(
    body: LoopBody, count: int, initial: Arrays, rows: Arrays, effects: Effects, reverse: bool, batch_size: int
) -> tuple[Arrays, Arrays, Effects]:
    """The final state, the stacked values and the effects. The loop may be under a `vmap` of `batch_size` rows."""

    def step(carry: _Carry, slices: Arrays) -> tuple[_Carry, Arrays]:
        index, state, effects = carry
        _, state, stacked, effects = body(index, state, slices, effects)
        return (index + (-1 if reverse else 1), state, effects), stacked

    start = (np.int32(count - 1 if reverse else 0), initial, effects)
    (_, state, effects), stacked = jax_settings.scan(step, start, rows, length=count, reverse=reverse)
    return state, stacked, effects
