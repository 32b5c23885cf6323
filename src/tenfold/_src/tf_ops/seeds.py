"""The attributes `seed` and `seed2` of TensorFlow's stateful random ops."""

from __future__ import annotations

from collections.abc import Hashable

from tenfold._src.core.tensor import EagerTensor
from tenfold._src.ops.random.streams import KeyedSeed


class NodeSeed(int):
    """The `seed2` of a node in a graph, with that node's own state. Two nodes with equal seeds draw equal numbers."""

    def __init__(self, value: int) -> None:
        self.streams: dict[Hashable, EagerTensor] = {}


def op_seed(seed: int, seed2: int) -> KeyedSeed | None:
    """What tenfold's random functions take as `seed`."""
    return KeyedSeed(seed, int(seed2), getattr(seed2, "streams", None)) if seed or seed2 else None
