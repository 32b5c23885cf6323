"""`tf.summary`: logs that TensorBoard reads."""

from tenfold._src.lib.summary.graphs import (
    graph as graph,
    trace_export as trace_export,
    trace_off as trace_off,
    trace_on as trace_on,
)
from tenfold._src.lib.summary.settings import record_if as record_if, should_record_summaries as should_record_summaries
from tenfold._src.lib.summary.writers import (
    SummaryWriter as SummaryWriter,
    create_file_writer as create_file_writer,
    create_noop_writer as create_noop_writer,
    flush as flush,
)
from tenfold._src.lib.summary.writing import (
    audio as audio,
    histogram as histogram,
    image as image,
    scalar as scalar,
    text as text,
    write as write,
)
from tenfold.summary import experimental as experimental
