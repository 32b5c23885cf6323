"""Gradients in rules: of what a rule computes, and in place of TensorFlow's."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core.op import Op
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.control.replay import trace
from tenfold._src.tf_ops.exporting.translating import translate


def traced_first(function: Callable[..., Sequence[Tensor]], *inputs: Tensor) -> list[Tensor]:
    """Call a function that uses a tape. That needs tenfold's own ops, so they are translated only afterwards."""
    return translate(trace("gradient", function, [Operand(x.dtype, x.dims) for x in inputs]), inputs)


def with_own_gradient(op: type[Op], write: Callable[..., Any], x: Tensor, *others: Tensor, **attrs: Any) -> Any:
    """What `write` gives, with tenfold's gradient of `op` for `x` in place of TensorFlow's."""

    def forward(x: Tensor) -> Any:
        found = write(x, *others, **attrs)
        if not op.multiple_results:
            return found, lambda upstream: op.gradient(upstream, found, x, *others, **attrs)[0]()
        for result, shape in zip(found, op.shape(x.operand, **attrs) if x.dims else (), strict=False):
            result.set_shape(shape)
        return found, lambda *upstreams: op.gradient(upstreams, found, x, *others, **attrs)[0]()

    return tf.custom_gradient(forward)(x)
