"""`Benchmark`: the base of the timing classes that test files keep beside their tests."""

from __future__ import annotations

import statistics
import time
from collections.abc import Mapping, Sequence
from typing import Any

from absl import logging

import tenfold as tf


class Benchmark:
    """A class whose methods time something and report it. Reports go to the log."""

    @classmethod
    def is_abstract(cls) -> bool:
        """Whether this is the base class itself."""
        return cls is Benchmark

    def evaluate(self, tensors: Any) -> Any:
        """The values of `tensors`, from the default session or else from a new one."""
        return (tf.compat.v1.get_default_session() or tf.compat.v1.Session()).run(tensors)

    def report_benchmark(
        self,
        iters: int | None = None,
        cpu_time: float | None = None,
        wall_time: float | None = None,
        throughput: float | None = None,
        extras: Mapping[str, Any] | None = None,
        name: str | None = None,
        metrics: Sequence[Mapping[str, Any]] | None = None,
    ) -> None:
        """Log the figures that are given. Times are in seconds."""
        figures = {"iters": iters, "cpu_time": cpu_time, "wall_time": wall_time, "throughput": throughput}
        figures |= {**(extras or {}), **{each["name"]: each["value"] for each in metrics or ()}}
        shown = ", ".join(f"{label}: {value}" for label, value in figures.items() if value is not None)
        logging.info("Benchmark [%s] %s", name or type(self).__name__, shown)

    def run_op_benchmark(
        self,
        sess: Any,
        op_or_tensor: Any,
        feed_dict: Any = None,
        burn_iters: int = 2,
        min_iters: int = 10,
        store_trace: bool = False,
        store_memory_usage: bool = True,
        name: str | None = None,
        extras: Mapping[str, Any] | None = None,
        mbs: float = 0,
    ) -> dict[str, Any]:
        """Report and return the median time of a session's run. `mbs` is how many megabytes one run handles."""
        if store_trace:
            raise NotImplementedError("A benchmark cannot store a trace. Use `tf.profiler.experimental` for one.")
        times = []
        for _ in range(burn_iters + min_iters):
            start = time.perf_counter()
            sess.run(op_or_tensor, feed_dict)
            times.append(time.perf_counter() - start)
        timed = times[burn_iters:]
        median = statistics.median(timed)
        spread = {"wall_time_mean": statistics.mean(timed), "wall_time_stdev": statistics.pstdev(timed)}
        report: dict[str, Any] = {"iters": min_iters, "wall_time": median, "throughput": mbs / median, "name": name}
        report["extras"] = {**(extras or {}), **spread}
        self.report_benchmark(**report)
        return report


def benchmark_config() -> Any:
    """The session options to time a graph with."""
    return tf.compat.v1.ConfigProto()
