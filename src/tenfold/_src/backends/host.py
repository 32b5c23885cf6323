"""The back end of a logical CPU. Its values are NumPy arrays, and its calls have finished when they return."""

from __future__ import annotations

from collections.abc import Collection

from tenfold._src.core.backend import Costs, Runner
from tenfold._src.core.placement import Device
from tenfold._src.ir.graph import Graph


class HostBackend:
    costs = Costs(per_node=20, speed=1)

    def __init__(self, device: Device) -> None:
        self.device = device

    def compile(self, graph: Graph, fallback: Runner | None = None, restored: Collection[int] = ()) -> Runner:
        from tenfold._src.backends.xla.host_executable import HostExecutable

        return HostExecutable(graph, self.device, fallback, restored)
