"""The second tier: a graph compiled by XLA, with its variables' buffers donated to it."""

from __future__ import annotations

import collections
import functools
import itertools
from collections.abc import Collection, Hashable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tenfold.core.context import context
from tenfold.graph.graph import Graph
from tenfold.ops import jax_settings
from tenfold.ops.devices import on_present_device
from tenfold.ops.loop import Loop
from tenfold.ops.variables import CALL_IN_PROGRESS, WRITE_LOCK, Cell, catch_up
from tenfold.runtime import compiler
from tenfold.runtime.interpreter import Runner
from tenfold.runtime.lowering import Check, Lowering, NeedsMoreDetails, Slot


class _Mailbox(collections.deque[Any]):
    """Where JAX puts the new values of a program's variables, without running any Python. It needs `WRITE_LOCK`.

    A call gives up the old buffers. So if Ctrl-C comes before it has returned, the new ones must not be lost with it.
    To JAX this is a container among the results, which it rebuilds by pushing the contents into the very same object.
    """

    __hash__ = object.__hash__  # type: ignore[assignment]
    __eq__ = object.__eq__

    def __repr__(self) -> str:
        return f"mailbox({self.maxlen})"


jax.tree_util.register_pytree_node(_Mailbox, lambda mailbox: (list(mailbox), mailbox), _Mailbox.__iadd__)


@functools.cache
def _mailbox(size: int) -> _Mailbox:
    """Equal programs share an executable, and so they must share this."""
    return _Mailbox(maxlen=size)


class Executable:
    """Runs a graph in which every node can be compiled. `fallback` takes the calls that break its assumptions."""

    def __init__(self, graph: Graph, fallback: Runner, restored: Collection[int] = ()) -> None:
        """`restored` has the positions of the variables that must be as they were after `watchdog.Overrun`."""
        self._graph, self._fallback, self._restored = graph, fallback, restored
        used = {id(tensor) for node in graph.nodes for tensor in node.inputs} | set(map(id, graph.outputs))
        written = {id(handle) for node in graph.nodes for handle in node.written_handles()}
        inputs = [(position, tensor) for position, tensor in enumerate(graph.inputs) if id(tensor) in used]
        self._written = [position for position, tensor in inputs if id(tensor) in written]
        read = [position for position, tensor in inputs if tensor.dtype.element and id(tensor) not in written]
        self._handles = self._written + read
        self._plain = [position for position, tensor in inputs if not tensor.dtype.element]
        self._checks: list[Check] = []
        self._mailbox = _mailbox(len(self._written))
        self._programs: dict[Hashable, Any] = {}
        self._warm = False

    def _compile(self) -> Any:
        """The program for the present device."""
        taken = [self._graph.inputs[position] for position in self._handles + self._plain]
        specs = [jax.ShapeDtypeStruct(each.dims, (each.dtype.element or each.dtype).numpy) for each in taken]
        loops = [node for node in self._graph.walk() if node.op is Loop]
        with WRITE_LOCK, jax_settings.for_tracing():
            donated = tuple(range(len(self._written)))
            # With `keep_unused`, JAX 0.12 would hold on to the program for good.
            traced = jax.jit(self._lower, donate_argnums=donated).trace(*specs)
            lowered = traced.lower()
            self._mailbox.clear()
        program = compiler.compiled(
            lowered, traced.jaxpr, any(inner.op.update for loop in loops for inner in loop.walk())
        )
        self._programs[context.device], self._warm = program, False
        return program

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
            for position, before in zip(self._written, values, strict=False):
                if position in self._restored and lowering.checks:
                    arguments[position].value = jnp.where(lowering.has_overrun(), before, arguments[position].value)
            # Each result costs some microseconds, so the alarm's two parts are one.
            alarm = [jnp.append(*lowering.alarm)] if lowering.checks else []
            self._mailbox.extend(arguments[position].value for position in self._written)
            return [self._mailbox, *outputs, *alarm]

    def __call__(self, arguments: list[Any]) -> list[Any]:
        cells: list[Cell] = [arguments[position] for position in self._handles]
        if self._written and len(set(cells)) < len(cells):
            return self._fallback(arguments)  # one variable under two handles
        if not self._warm and not all(cell.value is not None or cell.has_value() for cell in cells):
            return self._fallback(arguments)  # a branch that was not taken would have made one, so it may go unused
        plain = [arguments[position] for position in self._plain]
        arguments.clear()
        had_64_bits = jax_settings.has_64_bits()
        try:
            with jax_settings.for_running(), on_present_device(self._graph.name):
                program = self._programs.get(context.device) or self._compile()
                _, *results = self._run_on_variables(program, cells, plain) if cells else program(*plain)
                arrays = list(map(np.asarray, results))
        except BaseException:
            jax_settings.mend_width(had_64_bits)
            raise
        if self._checks and (alarm := arrays.pop()).item(0):
            raise self._checks[int(alarm[0]) - 1].error(alarm[1:])
        return arrays

    def _run_on_variables(self, program: Any, cells: Sequence[Cell], plain: Sequence[Any]) -> list[Any]:
        written = len(self._written)
        with WRITE_LOCK:
            catch_up()
            values = [cell.value for cell in cells]
            if not self._warm or any(type(value) is np.ndarray or value is None for value in values):
                values = [self._prepare(cell, order < written) for order, cell in enumerate(cells)]
            self._mailbox.clear()
            stores = map(setattr, cells, itertools.repeat("value"), itertools.chain(self._mailbox))
            try:
                CALL_IN_PROGRESS[:] = self._mailbox, stores
                results: list[Any] = program(*values, *plain)
            finally:
                collections.deque(stores, 0)
                CALL_IN_PROGRESS.clear()
                self._mailbox.clear()
            self._warm = True
            return results

    def _prepare(self, cell: Cell, written: bool) -> Any:
        """The argument for a variable that is not on the device yet, or for any variable on the first call."""
        if not written:
            if not isinstance(cell.value, jax.Array):
                cell.value = jax_settings.on_device(cell.read())
            return cell.value
        # The first call runs Python inside JAX, and can be interrupted there, so it gets copies.
        if self._warm and isinstance(cell.value, jax.Array):
            return cell.value
        return jax_settings.on_device(np.array(cell.read()))
