"""`tf.experimental`."""

from tenfold.data._optional import Optional
from tenfold.ops.ragged.partition import RowPartition

__all__ = ["Optional", "RowPartition"]
