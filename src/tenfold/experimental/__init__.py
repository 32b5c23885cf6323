"""`tf.experimental`."""

import typing as _typing

from tenfold._src.core.dtypes import float8_e4m3fn as float8_e4m3fn, float8_e5m2 as float8_e5m2
from tenfold._src.data.optional import Optional as Optional
from tenfold._src.lib.extension_types.dispatch import (
    dispatch_for_api as dispatch_for_api,
    dispatch_for_binary_elementwise_apis as dispatch_for_binary_elementwise_apis,
    dispatch_for_unary_elementwise_apis as dispatch_for_unary_elementwise_apis,
    unregister_dispatch_for as unregister_dispatch_for,
)
from tenfold._src.lib.extension_types.extension_type import (
    BatchableExtensionType as BatchableExtensionType,
    ExtensionType as ExtensionType,
    ExtensionTypeSpec as ExtensionTypeSpec,
)
from tenfold._src.ops.ragged.dynamic_shape import DynamicRaggedShape as DynamicRaggedShape
from tenfold._src.ops.ragged.partition import RowPartition as RowPartition
from tenfold._src.state.scopes import async_scope as async_scope
from tenfold.experimental import dlpack as dlpack, extension_type as extension_type

if _typing.TYPE_CHECKING:
    from tenfold.experimental import numpy as numpy
