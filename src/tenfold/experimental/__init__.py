"""`tf.experimental`."""

import typing as _typing

from tenfold._src.core.dtypes import float8_e4m3fn, float8_e5m2
from tenfold._src.data.optional import Optional
from tenfold._src.lib.extension_types.dispatch import (
    dispatch_for_api,
    dispatch_for_binary_elementwise_apis,
    dispatch_for_unary_elementwise_apis,
    unregister_dispatch_for,
)
from tenfold._src.lib.extension_types.extension_type import BatchableExtensionType, ExtensionType, ExtensionTypeSpec
from tenfold._src.ops.ragged.dynamic_shape import DynamicRaggedShape
from tenfold._src.ops.ragged.partition import RowPartition
from tenfold._src.state.scopes import async_scope
from tenfold.experimental import dlpack, extension_type

if _typing.TYPE_CHECKING:
    from tenfold.experimental import numpy  # noqa: F401

__all__ = [
    "BatchableExtensionType",
    "DynamicRaggedShape",
    "ExtensionType",
    "ExtensionTypeSpec",
    "Optional",
    "RowPartition",
    "async_scope",
    "dispatch_for_api",
    "dispatch_for_binary_elementwise_apis",
    "dispatch_for_unary_elementwise_apis",
    "dlpack",
    "extension_type",
    "float8_e4m3fn",
    "float8_e5m2",
    "unregister_dispatch_for",
]
