"""Forms that rely on a CPU doing one thing after another."""

from __future__ import annotations

from typing import Any

import jax.numpy as jnp
from jax import lax

from tenfold._src.ops import jax_settings
from tenfold._src.ops.rules import Array


def every_update(numbers: Array) -> Array:
    """A scatter writes its updates in order, so the last for each row stands without any help."""
    return numbers


def shuffled_order(places: Array, partners: Array) -> Array:
    def swap(state: Any, pair: Any) -> Any:
        # Reading only after the write lets XLA update `order` in place. Both values that this step moves
        # were read by the one before.
        (order, at_place, _), (partner, following, next_partner) = state, pair
        order = lax.dynamic_update_index_in_dim(order, at_place, partner, 0)
        return (order, order[following], order[next_partner]), state[2]

    steps = partners, jnp.roll(places, -1), jnp.roll(partners, -1)
    return jax_settings.scan(swap, (places, places[0], partners[0]), steps)[1]
