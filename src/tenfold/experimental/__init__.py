"""`tf.experimental`."""

from tenfold.core.dtypes import float8_e4m3fn, float8_e5m2
from tenfold.data._optional import Optional
from tenfold.ops.ragged.partition import RowPartition

__all__ = ["Optional", "RowPartition", "float8_e4m3fn", "float8_e5m2"]
