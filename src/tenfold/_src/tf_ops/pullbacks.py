"""Gradients by a tape, for the ops of gradients that have no single counterpart."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core.tensor import Tensor


def pulled_back(forward: Callable[..., Any], inputs: Sequence[Tensor], upstream: Any) -> list[Tensor]:
    """The gradient for each of `inputs`, given those for the results of `forward`, which runs again."""
    # An input that is given twice has two gradients.
    sources = [tf.identity(each) for each in inputs]
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(sources)
        results = forward(*sources)
    return [tf.convert_to_tensor(each) for each in tape.gradient(results, sources, upstream, "zero")]
