"""`tf.experimental`."""

from tenfold.core.dtypes import float8_e4m3fn, float8_e5m2
from tenfold.data._optional import Optional
from tenfold.experimental import dlpack
from tenfold.ops.ragged.partition import RowPartition
from tenfold.state.scopes import async_scope

__all__ = ["Optional", "RowPartition", "async_scope", "dlpack", "float8_e4m3fn", "float8_e5m2"]
