"""`tf.summary.experimental`."""

from tenfold._src.lib.summary.settings import get_step, set_step
from tenfold._src.lib.summary.writing import summary_scope, write_raw_pb

__all__ = ["get_step", "set_step", "summary_scope", "write_raw_pb"]
