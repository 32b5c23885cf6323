"""`tf.compat.v1.summary`: summaries that a session gives, and their writer."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.v1.training.summaries import (
    FileWriter as FileWriter,
    FileWriterCache as FileWriterCache,
    all_v2_summary_ops as all_v2_summary_ops,
    audio as audio,
    histogram as histogram,
    image as image,
    merge as merge,
    merge_all as merge_all,
    scalar as scalar,
    tensor_summary as tensor_summary,
    text as text,
)
from tenfold._src.wire.protos import SummaryDescription as SummaryDescription, TaggedRunMetadata as TaggedRunMetadata

_publish(__name__)
