"""The back end of a logical CPU. Its values are NumPy arrays, and its calls have finished when they return."""

from __future__ import annotations

from collections.abc import Collection

from tenfold.core.backend import Costs, Runner
from tenfold.core.placement import Device
from tenfold.graph.graph import Graph


class HostBackend:
    costs = Costs(per_node=20, speed=1)

    def __init__(self, device: Device) -> None:
        self.device = device

    def compile(self, graph: Graph, fallback: Runner, restored: Collection[int] = ()) -> Runner:
        from tenfold.backends.xla.host_executable import HostExecutable

        return HostExecutable(graph, self.device, fallback, restored)
