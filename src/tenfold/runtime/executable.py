"""The second tier: a graph compiled by XLA, with its variables' buffers donated to it."""

from __future__ import annotations

import collections
import functools
import itertools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from tenfold.graph.graph import Graph
from tenfold.ops.loop import Loop
from tenfold.ops.variables import WRITE_LOCK, Cell
from tenfold.runtime.devices import on_present_device
from tenfold.runtime.interpreter import Runner
from tenfold.runtime.lowering import Check, Lowering, NeedsMoreDetails, Slot

# Without this, XLA copies the whole of a loop's buffer on each turn that both reads and writes a slot of it.
_IN_PLACE_LOOPS = ("xla_cpu_copy_insertion_use_region_analysis", True)
# These fusions lose NaN in large reductions, and make the gradients of convolutions several times slower.
_NO_LIBRARY_FUSIONS = ("xla_cpu_experimental_ynn_fusion_type", "")
# These rewrites change results by more than rounding: `log(exp(x))` would be `x`, and `0 * inf` could be 0.
_NO_ALGEBRA = ("xla_disable_hlo_passes", "algsimp")


@functools.cache
def _is_supported(option: str, value: Any) -> bool:
    try:
        jax.jit(lambda: 0).lower().compile({option: value})
    except (ValueError, RuntimeError):
        return False
    return True


def _compiler_options(graph: Graph) -> dict[str, Any]:
    updates_in_loop = any(inner.op.update for node in graph.walk() if node.op is Loop for inner in node.walk())
    wanted = [_NO_LIBRARY_FUSIONS, _NO_ALGEBRA, *([_IN_PLACE_LOOPS] if updates_in_loop else [])]
    return {option: value for option, value in wanted if _is_supported(option, value)}


class Executable:
    """Runs a graph in which every node can be compiled. `fallback` takes the calls that break its assumptions."""

    def __init__(self, graph: Graph, fallback: Runner) -> None:
        self._graph, self._fallback = graph, fallback
        used = {id(tensor) for node in graph.nodes for tensor in node.inputs} | set(map(id, graph.outputs))
        written = {id(handle) for node in graph.nodes for handle in node.written_handles()}
        inputs = [(position, tensor) for position, tensor in enumerate(graph.inputs) if id(tensor) in used]
        self._written = [position for position, tensor in inputs if id(tensor) in written]
        read = [position for position, tensor in inputs if tensor.dtype.element and id(tensor) not in written]
        self._handles = self._written + read
        self._plain = [position for position, tensor in inputs if not tensor.dtype.element]
        self._checks: list[Check] = []
        self._compiled = jax.jit(
            self._lower,
            donate_argnums=tuple(range(len(self._written))),
            compiler_options=_compiler_options(graph) or None,
        )
        self._warm = False

    def _lower(self, *values: Any) -> list[Any]:
        """The new values of the written variables, then the graph's outputs, then the alarm if there are checks."""
        details = 1
        while True:
            arguments: list[Any] = [None] * len(self._graph.inputs)
            for order, (position, value) in enumerate(zip(self._handles + self._plain, values, strict=True)):
                arguments[position] = Slot(value) if order < len(self._handles) else value
            lowering = Lowering(details)
            try:
                outputs = lowering.run(self._graph, arguments)
            except NeedsMoreDetails as more:
                (details,) = more.args
                continue
            self._checks = lowering.checks
            alarm = lowering.alarm if lowering.checks else ()
            return [*(arguments[position].value for position in self._written), *outputs, *alarm]

    def __call__(self, arguments: list[Any]) -> list[Any]:
        cells: list[Cell] = [arguments[position] for position in self._handles]
        if self._written and len(set(cells)) < len(cells):
            return self._fallback(arguments)  # one variable under two handles
        plain = [arguments[position] for position in self._plain]
        arguments.clear()
        with jax.enable_x64(True), on_present_device(self._graph.name):
            results = self._run_on_variables(cells, plain) if cells else self._compiled(*plain)
        if self._checks:
            *results, code, details = results
            if number := np.asarray(code).item():
                raise self._checks[number - 1].error(np.asarray(details))
        return list(map(np.asarray, results))

    def _run_on_variables(self, cells: Sequence[Cell], plain: Sequence[Any]) -> list[Any]:
        written = len(self._written)
        with WRITE_LOCK:
            values = [cell.value for cell in cells]
            if not self._warm or any(type(value) is np.ndarray or value is None for value in values):
                values = [self._prepare(cell, order < written) for order, cell in enumerate(cells)]
            # The call gives up the old buffers. Chained like this, no Python runs between it and the storing of
            # the new ones, so Ctrl-C cannot come between them.
            results = itertools.chain.from_iterable(itertools.starmap(self._compiled, [(*values, *plain)]))
            collections.deque(map(setattr, cells[:written], itertools.repeat("value"), results), 0)
            self._warm = True
            return list(results)

    def _prepare(self, cell: Cell, written: bool) -> Any:
        """The argument for a variable that is not on the device yet, or for any variable on the first call."""
        if not written:
            if not isinstance(cell.value, jax.Array):
                cell.value = jax.device_put(cell.read())
            return cell.value
        # The first call compiles, and can be interrupted, so it gets copies.
        return cell.value if self._warm and isinstance(cell.value, jax.Array) else jax.device_put(np.array(cell.read()))
