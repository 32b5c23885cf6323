"""`tf.compat.v1.summary`: ops that give serialized summaries, and a writer for what a session returns."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Self

import tenfold as tf
from tenfold._src.core.context import graph_scope
from tenfold._src.core.tensor import Tensor
from tenfold._src.lib.summary.writing import WriteRawSummary, WriteSummary, plugin_metadata
from tenfold._src.v1.default import default_graph
from tenfold._src.v1.keys import GraphKeys
from tenfold._src.v1.operations import BuiltOperation
from tenfold._src.wire import protos


def _summary(name: str, family: str | None, collections: Any, make: Callable[[str], Tensor]) -> Tensor:
    """`make` takes the tag, which is also the op's name unless there is a family."""
    name, family = (re.sub(r"[^-/\w.]", "_", each).lstrip("/") for each in (name, family or ""))
    with tf.name_scope(f"{family}/{name}" if family else name) as scope:
        summary = make(f"{family}/{scope}"[:-1] if family else scope[:-1])
        return _collected(tf.identity(summary, scope), [GraphKeys.SUMMARIES] if collections is None else collections)


def _collected(summary: Tensor, collections: Iterable[str]) -> Tensor:
    if not tf.executing_eagerly():
        tf.compat.v1.add_to_collections(list(collections), summary)
    return summary


def scalar(name: str, tensor: Any, collections: Any = None, family: str | None = None) -> Tensor:
    """A summary of one number."""
    return _summary(name, family, collections, lambda tag: tf.raw_ops.ScalarSummary(tags=tag, values=tensor))


def histogram(name: str, values: Any, collections: Any = None, family: str | None = None) -> Tensor:
    """A summary of how the elements of `values`, which must be finite, are spread."""
    return _summary(name, family, collections, lambda tag: tf.raw_ops.HistogramSummary(tag=tag, values=values))


def image(name: str, tensor: Any, max_outputs: int = 3, collections: Any = None, family: str | None = None) -> Tensor:
    """A summary of the first images of a batch. Each image of floats is scaled to fill the range of a byte."""
    return _summary(
        name, family, collections, lambda tag: tf.raw_ops.ImageSummary(tag=tag, tensor=tensor, max_images=max_outputs)
    )


def audio(
    name: str, tensor: Any, sample_rate: Any, max_outputs: int = 3, collections: Any = None, family: str | None = None
) -> Tensor:
    """A summary of the first clips of a batch, whose samples lie in [-1, 1]."""
    clips = {"tensor": tensor, "sample_rate": tf.cast(sample_rate, tf.float32), "max_outputs": max_outputs}
    return _summary(name, family, collections, lambda tag: tf.raw_ops.AudioSummaryV2(tag=tag, **clips))


def tensor_summary(
    name: str,
    tensor: Any,
    summary_description: str | None = None,
    collections: Any = None,
    summary_metadata: Any = None,
    family: str | None = None,
    display_name: str | None = None,
) -> Tensor:
    """A summary of any tensor, for the plugin that `summary_metadata` names."""
    metadata = protos.SummaryMetadata.FromString(summary_metadata.SerializeToString() if summary_metadata else b"")
    metadata.MergeFrom(protos.SummaryMetadata(summary_description=summary_description, display_name=display_name))
    given = {"tensor": tensor, "serialized_summary_metadata": metadata.SerializeToString()}
    return _summary(name, family, collections, lambda tag: tf.raw_ops.TensorSummaryV2(tag=tag, **given))


def text(name: str, tensor: Any, collections: Any = None) -> Tensor:
    """A summary of Markdown. A vector or matrix of strings is shown as a table."""
    if (tensor := tf.convert_to_tensor(tensor)).dtype != tf.string:
        raise ValueError(f"The summary {name!r} takes strings, but got {tensor.dtype.name}.")
    return tensor_summary(name, tensor, None, collections, protos.SummaryMetadata.FromString(plugin_metadata("text")))


def merge(inputs: Iterable[Any], collections: Any = None, name: str | None = None) -> Tensor:
    """One summary with the values of all these, whose tags must differ."""
    _require_a_graph("merge")
    summaries = [tf.convert_to_tensor(each, tf.string) for each in inputs]
    with tf.name_scope(name or "Merge"):
        return _collected(tf.raw_ops.MergeSummary(inputs=summaries), collections or [])


def merge_all(key: str = GraphKeys.SUMMARIES, scope: str | None = None, name: str | None = None) -> Tensor | None:
    """One summary with the values of all that the graph has collected, or `None` if there is none."""
    _require_a_graph("merge_all")
    summaries = tf.compat.v1.get_collection(key, scope)
    return merge(summaries, name=name) if summaries else None


def all_v2_summary_ops() -> list[Any] | None:
    """What to run, to write the summaries that TensorFlow 2's `tf.summary` has added to the graph."""
    if tf.executing_eagerly():
        return None
    built = [each for each in default_graph().steps if isinstance(each, BuiltOperation) and each.name]
    writes = WriteSummary, WriteRawSummary
    writing = [each for each in built if any(node.op in writes for top in each.nodes for node in top.walk())]
    return [each.outputs[0] if each.outputs else each for each in writing]


def _require_a_graph(name: str) -> None:
    if tf.executing_eagerly():
        raise RuntimeError(
            f"`tf.compat.v1.summary.{name}` is not compatible with eager execution. Use TensorFlow 2's `tf.summary`."
        )


class FileWriter:
    """Writes summaries, and the `graph` if one is given, to a new event file in `logdir`."""

    def __init__(
        self,
        logdir: Any,
        graph: Any = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        graph_def: Any = None,
        filename_suffix: str | None = None,
        session: Any = None,
    ) -> None:
        _require_a_graph("FileWriter")
        self._logdir, self._settings = os.fspath(logdir), (max_queue, int(flush_secs * 1000), filename_suffix or "")
        self._writer: Any = None
        self.reopen()
        if graph is not None or graph_def is not None:
            self.add_graph(graph, graph_def=graph_def)

    def get_logdir(self) -> str:
        return self._logdir

    def add_event(self, event: Any) -> None:
        """Writes an `Event` message as it is."""
        self._add(**{field.name: value for field, value in protos.Event.FromString(_bytes(event)).ListFields()})

    def add_summary(self, summary: Any, global_step: Any = None) -> None:
        """Writes a `Summary`, or the bytes that a summary's op gave."""
        self._add(global_step, summary=protos.Summary.FromString(_bytes(summary)))

    def add_session_log(self, session_log: Any, global_step: Any = None) -> None:
        self._add(global_step, session_log=protos.SessionLog.FromString(_bytes(session_log)))

    def add_graph(self, graph: Any, global_step: Any = None, graph_def: Any = None) -> None:
        """Writes a graph, or a `GraphDef`, for TensorBoard to draw."""
        if graph is not None and graph_def is not None:
            raise ValueError("Pass only one of `graph` and `graph_def`.")
        graph = graph_def if graph is None else graph
        drawn = graph.as_graph_def(add_shapes=True) if hasattr(graph, "as_graph_def") else graph
        self._add(global_step, graph_def=_bytes(drawn))

    def add_meta_graph(self, meta_graph_def: Any, global_step: Any = None) -> None:
        self._add(global_step, meta_graph_def=_bytes(meta_graph_def))

    def add_run_metadata(self, run_metadata: Any, tag: str, global_step: Any = None) -> None:
        self._add(global_step, tagged_run_metadata={"tag": tag, "run_metadata": _bytes(run_metadata)})

    def _add(self, step: Any = None, **event: Any) -> None:
        if self._writer is None:
            tf.get_logger().warning("An event was dropped, since its FileWriter is closed. Call `reopen()` first.")
        else:
            self._writer._add(**event, **({} if step is None else {"step": int(step)}))

    def flush(self) -> None:
        """Returns once all events so far are in the file."""
        if self._writer is not None:
            self._writer._flush()

    def close(self) -> None:
        if self._writer is not None:
            with graph_scope(None):
                self._writer.close()
        self._writer = None

    def reopen(self) -> None:
        """After `close`, goes on in a new file."""
        self._writer = self._writer or tf.summary.create_file_writer(self._logdir, *self._settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _bytes(message: Any) -> bytes:
    if not isinstance(message, bytes) and not hasattr(message, "SerializeToString"):
        raise TypeError(f"Expected a protocol buffer message or its bytes, but got {message!r}. Run a tensor first.")
    return message if isinstance(message, bytes) else message.SerializeToString()


class FileWriterCache:
    """Keeps one writer for each folder."""

    _writers: ClassVar[dict[str, FileWriter]] = {}
    _lock = threading.Lock()

    @classmethod
    def get(cls, logdir: str) -> FileWriter:
        with cls._lock:
            if logdir not in cls._writers:
                cls._writers[logdir] = FileWriter(logdir, tf.compat.v1.get_default_graph())
            return cls._writers[logdir]

    @classmethod
    def clear(cls) -> None:
        """Closes and forgets them all."""
        with cls._lock:
            while cls._writers:
                cls._writers.popitem()[1].close()
