"""Graphs for TensorBoard to draw."""

from __future__ import annotations

import warnings
from typing import Any

from tenfold._src.core.context import context
from tenfold._src.ir.graph import Graph
from tenfold._src.lib.summary.settings import is_recording, settings
from tenfold._src.lib.summary.writing import plugin_metadata, write
from tenfold._src.staging.recording import GRAPH_OBSERVERS


def _drawn(traced: Graph) -> Any:
    """A trace is drawn in tenfold's own ops, since TensorFlow has no form for some."""
    from tenfold._src.ir.graph_defs import as_graph_def  # which loads `protobuf`

    return as_graph_def(traced) if type(traced) is Graph else traced.as_graph_def()


def graph(graph_data: Any) -> bool:
    """Writes a concrete function's `graph`, or a `GraphDef`, as the graph of this run."""
    if context.graph is not None:
        raise ValueError("A graph cannot be written from inside a staged function.")
    if not is_recording(settings.running):
        return False
    if not isinstance(graph_data, Graph) and not hasattr(graph_data, "SerializeToString"):
        raise ValueError(f"`graph_data` must be a concrete function's `graph` or a GraphDef, but got {graph_data!r}.")
    drawn = _drawn(graph_data) if isinstance(graph_data, Graph) else graph_data
    settings.running["writer"]._add(graph_def=drawn.SerializeToString())
    return True


class _Tracing:
    # The graphs that were traced since `trace_on`. It is `None` while tracing is off.
    graphs: list[Graph] | None = None


def _note(traced: Graph) -> None:
    if _Tracing.graphs is not None:
        _Tracing.graphs.append(traced)


def trace_on(graph: bool = True, profiler: bool = False, profiler_outdir: str | None = None) -> None:
    """Starts to note the graphs of the functions that are traced, for `trace_export`."""
    if profiler and profiler_outdir is not None:
        raise NotImplementedError("`trace_on` takes no profile. Use `tf.profiler.experimental.start` and `stop`.")
    if profiler:
        warnings.warn("As in TensorFlow, no profile is taken without `profiler_outdir`.", stacklevel=2)
    if _Tracing.graphs is None:
        _Tracing.graphs = []
        if graph:
            GRAPH_OBSERVERS.append(_note)


def trace_off() -> None:
    """Ends what `trace_on` began, and writes nothing."""
    _Tracing.graphs = None
    if _note in GRAPH_OBSERVERS:
        GRAPH_OBSERVERS.remove(_note)


def trace_export(name: str, step: Any = None, profiler_outdir: str | None = None) -> None:
    """Writes the graphs of the functions that were traced since `trace_on`, and ends that."""
    from tenfold._src.wire import graph_protos

    traced, is_wanted = _Tracing.graphs, _note in GRAPH_OBSERVERS
    if traced is None:
        raise ValueError("Call `tf.summary.trace_on` before `trace_export`.")
    trace_off()
    if not is_wanted:
        return
    graphs = [{"pre_optimization_graph": _drawn(each)} for each in traced]
    if not graphs:
        warnings.warn(
            "No function was traced since `trace_on`, so there is no graph to write. For one that was traced "
            "earlier, use `tf.summary.graph(function.get_concrete_function(...).graph)`.",
            stacklevel=2,
        )
        return
    run = graph_protos.RunMetadata(function_graphs=graphs).SerializeToString()
    write(name, run, step, plugin_metadata("graph_run_metadata_graph", None, b"1"))
