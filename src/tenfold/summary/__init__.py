"""`tf.summary`: logs that TensorBoard reads."""

from tenfold.summary import experimental
from tenfold.summary._graphs import graph, trace_export, trace_off, trace_on
from tenfold.summary._settings import record_if, should_record_summaries
from tenfold.summary._writers import SummaryWriter, create_file_writer, create_noop_writer, flush
from tenfold.summary._writing import audio, histogram, image, scalar, text, write

__all__ = [
    "SummaryWriter",
    "audio",
    "create_file_writer",
    "create_noop_writer",
    "experimental",
    "flush",
    "graph",
    "histogram",
    "image",
    "record_if",
    "scalar",
    "should_record_summaries",
    "text",
    "trace_export",
    "trace_off",
    "trace_on",
    "write",
]
