"""Why a compiled loop returns to Python before it has finished. Each reason is a `Pause`."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tenfold._src.core.buffers import Value
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.control.loop import UNLIMITED

# A chunk has room for about this many elements of rows and stacked values.
CHUNK_ELEMENTS = 2**18
# One that is often cut short has less, since it pays for its room however few iterations it takes.
SHORT_CHUNK_ELEMENTS = 2**13


class Pause:
    """A condition for stopping, which is compiled with the loop, and what the host does before the loop goes on."""

    # The loop stops after this many iterations in any case.
    limit = UNLIMITED

    def should_stop(self, next_inputs: Sequence[Tensor], extra_outputs: Sequence[Tensor] | None) -> Tensor | None:
        """A scalar bool, or `None` if only `limit` counts.

        It is given the body's inputs for the next iteration, and what the last one gave besides the body's own
        results. Before the first iteration, the latter is `None`.
        """
        return None

    def resume(self, extra_outputs: Sequence[Value], captured: Sequence[Value]) -> bool:
        """Called if `should_stop` was true. It says whether the next iteration has to run outside the chunk."""
        return False


class FullBuffers(Pause):
    """Rows and stacked values pass through buffers of a fixed size, so that one program serves any length."""

    def __init__(self, per_iteration: Sequence[Operand], copied: Sequence[Operand], is_often_cut_short: bool) -> None:
        # Each chunk copies the state in and out, so it must be long enough to pay for that.
        room = max(SHORT_CHUNK_ELEMENTS if is_often_cut_short else CHUNK_ELEMENTS, _elements(copied))
        if per_iteration:
            self.limit = room // _elements(per_iteration)


def _elements(operands: Sequence[Operand]) -> int:
    return sum(math.prod(size or 1 for size in operand.shape or ()) for operand in operands)
