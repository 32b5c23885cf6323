"""What a sample was before a bijector such as `Tanh` rounded it onto the edge of its range, while the sample lives."""

from __future__ import annotations

import weakref
from typing import Any

import tenfold as tf

# By the sample's identity: weak references to the bijector and the preimage, and what keeps the preimage alive.
_PREIMAGES: dict[int, tuple[Any, Any, Any]] = {}


def remember(bijector: Any, x: tf.Tensor, y: tf.Tensor) -> None:
    # A traced tensor is kept by its graph, which a strong reference from here would keep for ever.
    _PREIMAGES[id(y)] = weakref.ref(bijector), weakref.ref(x), x if tf.executing_eagerly() else None
    weakref.finalize(y, _PREIMAGES.pop, id(y), None)


def recall(bijector: Any, y: tf.Tensor) -> tf.Tensor | None:
    found = _PREIMAGES.get(id(y))
    return found[1]() if found is not None and found[0]() is bijector else None
