"""Random numbers for stages. Each stage has a stream of its own, so that the timing of threads cannot affect it."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from tenfold.core import dtypes
from tenfold.core.conversion import convert_to_tensor, get_static_value
from tenfold.core.tensor import Tensor
from tenfold.ops import stacking
from tenfold.ops.random import philox, streams
from tenfold.ops.rules import Array

_FIRST_BLOCKS, _MOST_BLOCKS = 64, 4096


def stream_for(seed: Any) -> Tensor:
    """Where a stage's numbers come from, given the global seed and its own `seed`, which may be `None`."""
    is_tensor = hasattr(type(seed), "__tf_tensor__")
    if is_tensor and get_static_value(tensor := convert_to_tensor(seed, dtypes.int64)) is None:
        fixed = stream_for(0)
        return stacking.stack([fixed[0], tensor, fixed[2]])
    return streams.stateful_source(seed)("dataset", lambda: convert_to_tensor(0), 0)


def _words(high: int, key: int) -> Iterator[int]:
    def chunks() -> Iterator[list[int]]:
        start, blocks = 0, _FIRST_BLOCKS
        while True:
            stream = np.array([start, high, key], np.int64)
            yield philox.words(np, stream, 4 * blocks, 1)[0].tolist()
            start, blocks = start + blocks, min(4 * blocks, _MOST_BLOCKS)

    return itertools.chain.from_iterable(chunks())


class Seeds:
    """Gives each pass over a stage its random 32-bit words."""

    def __init__(self, stream: Array, renewed: bool = True) -> None:
        self._high, self._key = stream.tolist()[1:3]
        self._passes = _words(self._high, self._key) if renewed else None

    def next_pass(self) -> Iterator[int]:
        if self._passes is None:
            return _words(self._high, self._key)
        key, high = next(self._passes), next(self._passes)
        return _words(high, key)
