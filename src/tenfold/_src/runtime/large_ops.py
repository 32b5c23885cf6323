"""Large eager ops on the host that XLA runs several times faster than NumPy does.

An op keeps the tier that it first got for its shapes, so that repeating a call repeats its result exactly.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Hashable, Sequence
from typing import Any

from tenfold._src.core import dispatch, dtypes
from tenfold._src.core.context import graph_scope
from tenfold._src.core.op import Op
from tenfold._src.core.placement import HOST
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.control.replay import trace
from tenfold._src.runtime.program import Program

# In nanoseconds of NumPy's time: the least work that is compiled, and what one compilation costs.
LEAST_WORK, PRICE = 2_000_000, 50_000_000
# Compiling is paid for from a fund that the work itself refills, so shapes that keep changing cannot run up a bill.
FULL_FUND, SHARE_OF_WORK = 64 * PRICE, 0.25
MAX_REMEMBERED = 512


class LargeOps:
    def __init__(self) -> None:
        self._fund: float = FULL_FUND
        # In order of last use.
        self._choices: dict[Hashable, tuple[Program | None, float]] = {}
        self._lock = threading.Lock()
        self._process = os.getpid()

    def __call__(self, op: type[Op], inputs: Sequence[Tensor], attrs: dict[str, Any]) -> Any:
        """The result of `op`, or `None` if it is left to NumPy."""
        # XLA's threads do not survive a fork.
        if inputs[0].dtype not in dtypes.FLOATING or os.getpid() != self._process:
            return None
        arrays, constant = [tensor.array for tensor in inputs], op.constant_inputs(**attrs)
        kinds = [(x.dtype, x.shape, x.tobytes() if i in constant else None) for i, x in enumerate(arrays)]
        key = (op, *kinds, *attrs.items())
        with self._lock:
            choice = self._choices.pop(key) if key in self._choices else self._choose(op, inputs, attrs)
            program, work = self._choices[key] = choice
            self._fund = min(self._fund + SHARE_OF_WORK * work, FULL_FUND)
            if len(self._choices) > MAX_REMEMBERED:
                del self._choices[next(iter(self._choices))]
        return program and program.run(arrays)[0]

    def _choose(self, op: type[Op], inputs: Sequence[Tensor], attrs: dict[str, Any]) -> tuple[Program | None, float]:
        constant = op.constant_inputs(**attrs)
        operands = [Operand(x.dtype, x.dims, x.array if i in constant else None) for i, x in enumerate(inputs)]
        work = op.work([each.shape for each in operands], [op.shape(*operands, **attrs)], **attrs)
        if work < LEAST_WORK or self._fund < PRICE:
            return None, work
        self._fund -= PRICE
        with graph_scope(None):
            graph = trace(op.name, lambda *tensors: [dispatch.apply(op, *tensors, **attrs)], operands)
        return Program(graph, HOST, compile_at_once=True), work
