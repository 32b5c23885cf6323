"""Choosing the device for each call of a staged function, where there is more than one."""

from __future__ import annotations

from collections.abc import Sequence

from tenfold._src.backends import devices
from tenfold._src.backends.async_dispatch import RunAheadPolicy
from tenfold._src.core.backend import routing
from tenfold._src.core.buffers import Value, is_resident
from tenfold._src.core.context import context
from tenfold._src.core.op import Effect
from tenfold._src.core.placement import HOST, Device
from tenfold._src.core.shapes import is_static
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.editing import copy_graph
from tenfold._src.ir.graph import Graph
from tenfold._src.ops.array.gather import Gather, GatherNd
from tenfold._src.runtime import costs, multi_device
from tenfold._src.runtime.eager import accelerator_of, buffers_of
from tenfold._src.runtime.program import Program


class PlacedCalls:
    """Runs a graph on the device of the scope, else on that of its arguments or variables, else on the default one.

    As with an eager op, a call that is small throughout and needs nothing from an accelerator stays on the host.
    """

    def __init__(self, graph: Graph, jit_compile: bool) -> None:
        self._graph, self._jit_compile = graph, jit_compile
        self.programs: dict[Device, Program] = {}
        self._run_ahead = RunAheadPolicy()
        self._plain = [position for position, each in enumerate(graph.parameters) if not each.dtype.element]
        self._handles = [position for position, each in enumerate(graph.parameters) if each.dtype.element]
        has_known_sizes = all(is_static(each.dims) for each in graph.parameters)
        needs_one = multi_device.uses_accelerator(graph) or costs.is_worth_an_accelerator(graph)
        self._is_small = not self._handles and has_known_sizes and not needs_one
        self._output_devices = [output.node and output.node.device for output in graph.outputs]

    def __call__(self, tensors: Sequence[Tensor]) -> list[Value]:
        scope = context.device
        device = scope or self._device_for(tensors)
        if device.is_accelerator:
            buffers_of([tensors[position] for position in self._plain])
        values = [tensor.buffer for tensor in tensors]
        program = self.programs.get(device) or self._make_program(device, values)
        results = self._run_ahead.run(program.run, values)
        return [
            routing.router.move(value, placed or scope) if placed or scope else value  # type: ignore[arg-type]
            for value, placed in zip(results, self._output_devices, strict=True)
        ]

    def _device_for(self, tensors: Sequence[Tensor]) -> Device:
        values = [tensors[position].buffer for position in self._plain]
        if self._is_small and not any(map(is_resident, values)):
            return HOST
        homes = [*(tensors[position].buffer.device for position in self._handles[:1]), *map(accelerator_of, values)]
        return next((home for home in homes if home and home.is_accelerator), None) or devices.default_device()

    def _make_program(self, device: Device, values: Sequence[Value]) -> Program:
        graph = self._graph
        if device.is_accelerator:
            homes = {position: values[position].device for position in self._handles}
            on_host = {position: home for position, home in homes.items() if home and not home.is_accelerator}
            graph = _with_host_variables(graph, on_host) if on_host else graph
        program = self.programs[device] = Program(graph, device, self._jit_compile)
        return program


def _with_host_variables(graph: Graph, homes: dict[int, Device]) -> Graph:
    """A copy in which variables that live on a CPU are updated there, and send only the rows that are gathered."""
    graph = copy_graph(graph)
    home_of = {id(graph.inputs[position]): home for position, home in homes.items()}
    for node in graph.nodes:
        is_access = node.op.effect in (Effect.READ, Effect.WRITE) or node.op in (Gather, GatherNd)
        if is_access and node.device is None and id(node.inputs[0]) in home_of:
            node.device = home_of[id(node.inputs[0])]
            if node.op.effect is Effect.READ:
                home_of[id(node.outputs[0])] = node.device
    return graph
