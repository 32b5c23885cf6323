"""`tf.summary`: logs that TensorBoard reads."""

from tenfold._src.lib.summary.graphs import graph, trace_export, trace_off, trace_on
from tenfold._src.lib.summary.settings import record_if, should_record_summaries
from tenfold._src.lib.summary.writers import SummaryWriter, create_file_writer, create_noop_writer, flush
from tenfold._src.lib.summary.writing import audio, histogram, image, scalar, text, write
from tenfold.summary import experimental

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
