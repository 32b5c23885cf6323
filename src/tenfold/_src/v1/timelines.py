"""The time that a run takes. It is one program, whose ops are fused, so they have no times of their own."""

from __future__ import annotations

import contextlib
import json
import time
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def timed(run_metadata: Any) -> Iterator[None]:
    """A scope whose duration becomes the `step_stats` of `run_metadata`."""
    start, clock = time.time_ns() // 1000, time.perf_counter_ns()
    yield
    micros = (time.perf_counter_ns() - clock) // 1000
    run_metadata.Clear()
    run_metadata.step_stats.dev_stats.add(device="/job:localhost/replica:0/task:0/device:CPU:0").node_stats.add(
        node_name="Session.run", all_start_micros=start, op_end_rel_micros=micros, all_end_rel_micros=micros
    )


class Timeline:
    """The `step_stats` of a `RunMetadata`, for a viewer of traces."""

    def __init__(self, step_stats: Any, graph: Any = None) -> None:
        self._step_stats = step_stats

    def generate_chrome_trace_format(
        self, show_dataflow: bool = True, show_memory: bool = False, op_time: str = "schedule"
    ) -> str:
        """JSON, with a span for each entry. There are no tensors between them, and no figures for memory."""
        events: list[dict[str, Any]] = []
        for process, device in enumerate(self._step_stats.dev_stats):
            events.append({"name": "process_name", "ph": "M", "pid": process, "args": {"name": device.device}})
            for node in device.node_stats:
                span = {"ts": node.all_start_micros, "dur": node.all_end_rel_micros, "args": {"name": node.node_name}}
                events.append({"name": node.node_name, "cat": "Op", "ph": "X", "pid": process, "tid": 0, **span})
        return json.dumps({"traceEvents": events}, indent=4)
