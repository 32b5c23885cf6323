"""Top-level names for files, messages and summaries."""

from tenfold import io, summary
from tenfold.ops.io.tensor_protos import make_ndarray, make_tensor_proto
