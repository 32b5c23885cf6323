"""Forms that rely on the CPU back end running updates sequentially."""

from __future__ import annotations

import jax.numpy as jnp
from jax import lax

from tenfold._src.ops import jax_settings
from tenfold._src.ops.rules import Array


def every_update(numbers: Array) -> Array:
    """A scatter writes its updates in order, so the last for each row wins and duplicates need no masking."""
    return numbers


def shuffled_order(places: Array, partners: Array) -> Array:
    def swap(state: tuple[Array, ...], pair: tuple[Array, ...]) -> tuple[tuple[Array, ...], Array]:
        # Reading only after the write lets XLA update `order` in place. Both values that this step moves
        # were read by the one before.
        (order, at_place, _), (partner, following, next_partner) = state, pair
        order = lax.dynamic_update_index_in_dim(order, at_place, partner, 0)
        return (order, order[following], order[next_partner]), state[2]

    steps = partners, jnp.roll(places, -1), jnp.roll(partners, -1)
    return jax_settings.scan(swap, (places, places[0], partners[0]), steps)[1]
