"""Gradients of what a rule computes."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.tf_ops.pullbacks import pulled_back


def staged_pullback(forward: Callable[..., Any], inputs: Sequence[Tensor], upstream: Any) -> Any:
    """`pulled_back`, for a rule. TensorFlow's ops have no gradients here, so it is traced in tenfold's first."""
    return tf.function(functools.partial(pulled_back, forward), autograph=False)(list(inputs), upstream)
