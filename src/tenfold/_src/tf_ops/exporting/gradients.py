"""Rules that differentiate what they compute."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.control.replay import trace
from tenfold._src.tf_ops.exporting.translating import translate


def traced_first(function: Callable[..., Sequence[Tensor]], *inputs: Tensor) -> list[Tensor]:
    """Call a function that uses a tape. That needs tenfold's own ops, so they are translated only afterwards."""
    return translate(trace("gradient", function, [Operand(x.dtype, x.dims) for x in inputs]), inputs)
