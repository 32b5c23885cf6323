"""A graph compiled by XLA, with its variables' buffers donated to it. Subclasses call it on a CPU or a GPU."""

from __future__ import annotations

import collections
import functools
import sys
from collections.abc import Collection, Iterator, Sequence
from typing import TypeAlias

import jax
import jax.numpy as jnp

from tenfold._src.backends import hardware
from tenfold._src.backends.settings import Numerics, Target
from tenfold._src.backends.xla import compiler
from tenfold._src.backends.xla.error_flag import Check, NeedsMoreDetails
from tenfold._src.backends.xla.lowering import Lowered, Lowering, Ref
from tenfold._src.core.backend import HostArray, Runner
from tenfold._src.core.collector import gc_paused
from tenfold._src.core.placement import Device
from tenfold._src.ir.graph import Graph
from tenfold._src.ops import jax_settings
from tenfold._src.ops.resource.variables import CALL_IN_PROGRESS, USE_OBSERVERS, WRITE_LOCK, VariableStorage, report_use

Argument: TypeAlias = jax.Array | HostArray


class _NewValues(collections.deque[jax.Array]):
    """Where JAX puts the new values of a program's variables, without running any Python. It needs `WRITE_LOCK`.

    A call gives up the old buffers. So if Ctrl-C comes before it has returned, the new ones must not be lost with it.
    To JAX this is a container among the results, which it rebuilds by pushing the contents into the very same object.
    """

    __hash__ = object.__hash__  # type: ignore[assignment]
    __eq__ = object.__eq__

    def __repr__(self) -> str:
        return f"new_values({self.maxlen})"


jax.tree_util.register_pytree_node(_NewValues, lambda mailbox: (list(mailbox), mailbox), _NewValues.__iadd__)


@functools.cache
def _new_values_for(size: int) -> _NewValues:
    """Equal programs share an executable, and so they must share this."""
    return _NewValues(maxlen=size)


class Executable:
    """A graph in which every node can be compiled. `fallback` takes the calls that break its assumptions.

    The program takes the values of the written variables, then those of the others, and then the plain inputs. It
    gives a container with the new values of the written variables, then the graph's outputs, then the error flag
    if there are checks.
    """

    def __init__(self, graph: Graph, device: Device, fallback: Runner | None, restored: Collection[int] = ()) -> None:
        """`restored` has the positions of the variables that must be as they were after an `Overrun`."""
        self._graph, self._device, self._fallback, self._restored = graph, device, fallback, restored
        used = {id(tensor) for node in graph.nodes for tensor in node.inputs} | set(map(id, graph.outputs))
        written = {id(handle) for node in graph.nodes for handle in node.written_handles()}
        inputs = [(position, tensor) for position, tensor in enumerate(graph.inputs) if id(tensor) in used]
        self._written = [position for position, tensor in inputs if id(tensor) in written]
        read = [position for position, tensor in inputs if tensor.dtype.element and id(tensor) not in written]
        self._handles = self._written + read
        self._plain = [position for position, tensor in inputs if not tensor.dtype.element]
        self._checks: list[Check] = []
        self._new_values = _new_values_for(len(self._written))
        self._programs: dict[Numerics, jax.stages.Compiled] = {}
        # Whether the latest program has been called. The first call runs Python inside JAX.
        self._warm = False

    def trace(self, target: Target) -> jax.stages.Traced:
        """JAX's trace of the program, which can be lowered for any platform."""
        taken = [self._graph.inputs[position] for position in self._handles + self._plain]
        specs = [jax.ShapeDtypeStruct(each.dims, (each.dtype.element or each.dtype).numpy) for each in taken]

        def program(*values: jax.Array) -> list[_NewValues | jax.Array]:
            return self._lower(target, values)

        with WRITE_LOCK, jax_settings.for_tracing():
            self._new_values.clear()
            # With `keep_unused`, JAX 0.12 would hold on to the program for good.
            traced = jax.jit(program, donate_argnums=tuple(range(len(self._written)))).trace(*specs)
            self._new_values.clear()
        return traced

    def _compile(self, numerics: Numerics) -> jax.stages.Compiled:
        target, device = Target(self._device.kind, numerics), hardware.jax_device(self._device)
        with jax.default_device(device), gc_paused():
            with WRITE_LOCK, jax_settings.for_tracing():
                traced = self.trace(target)
                lowered = traced.lower()
                self._new_values.clear()
            with jax_settings.for_tracing():
                program = compiler.compiled(lowered, traced.jaxpr, device, target, self._graph)
        self._programs[numerics], self._warm = program, False
        return program

    def _lower(self, target: Target, values: tuple[jax.Array, ...]) -> list[_NewValues | jax.Array]:
        details = 1
        while True:
            refs = list(map(Ref, values[: len(self._handles)]))
            given: dict[int, Lowered] = dict(zip(self._handles, refs, strict=True))
            given.update(zip(self._plain, values[len(refs) :], strict=True))
            lowering = Lowering(target, details)
            try:
                outputs = lowering.run(self._graph, list(map(given.get, range(len(self._graph.inputs)))))
            except NeedsMoreDetails as more:
                (details,) = more.args
                continue
            self._checks = lowering.checks.found
            for position, ref, before in zip(self._written, refs, values, strict=False):
                is_restored = position in self._restored and self._checks
                self._new_values.append(
                    jnp.where(lowering.checks.has_overrun(), before, ref.value) if is_restored else ref.value
                )
            # Each result costs some microseconds, so the flag's two parts are joined.
            return [self._new_values, *outputs, *([jnp.append(*lowering.checks.ensure_flag())] if self._checks else [])]

    def _call_and_store(
        self, program: jax.stages.Compiled, arguments: Sequence[Argument], stores: Iterator[object]
    ) -> list[jax.Array]:
        """Call `program`, and exhaust `stores`, which gives each written variable its entry of `_new_values`.

        A step of `stores` must run no Python, so that Ctrl-C cannot come between a variable and its new value.
        """
        self._new_values.clear()
        try:
            CALL_IN_PROGRESS[:] = self._new_values, stores
            results: list[jax.Array] = program(*arguments)
        finally:
            collections.deque(stores, 0)
            CALL_IN_PROGRESS.clear()
            self._new_values.clear()
        return results

    def _must_fall_back(self, storages: list[VariableStorage]) -> bool:
        if USE_OBSERVERS:  # A restore may be waiting for one of them, and the call reads their values directly.
            for storage in storages:
                if storage.on_first_use:
                    storage.note_use()
            report_use()
        if self._written and len(set(storages)) < len(storages):
            return True  # one variable under two handles
        # A branch that was not taken would have made a variable that has no value, so it may go unused.
        return not self._warm and not all(storage.value is not None or storage.has_value() for storage in storages)

    def _error_of(self, flag: HostArray) -> Exception | None:
        return self._checks[int(flag[0]) - 1].error(flag[1:]) if flag.item(0) else None

    def _log_placement(self) -> None:
        where = f"{self._device.name} (JAX's {hardware.jax_device(self._device)})"
        print(f"Executing {self._graph.name} in device {where}", file=sys.stderr)
