"""`tf.summary.experimental`."""

from tenfold.summary._settings import get_step, set_step
from tenfold.summary._writing import summary_scope, write_raw_pb

__all__ = ["get_step", "set_step", "summary_scope", "write_raw_pb"]
