"""`tf.summary.experimental`."""

from tenfold._src.lib.summary.settings import get_step as get_step, set_step as set_step
from tenfold._src.lib.summary.writing import summary_scope as summary_scope, write_raw_pb as write_raw_pb
