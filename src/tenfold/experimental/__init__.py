"""`tf.experimental`."""

import typing as _typing

from tenfold.core.dtypes import float8_e4m3fn, float8_e5m2
from tenfold.data._optional import Optional
from tenfold.experimental import dlpack, extension_type
from tenfold.experimental._dispatch import (
    dispatch_for_api,
    dispatch_for_binary_elementwise_apis,
    dispatch_for_unary_elementwise_apis,
    unregister_dispatch_for,
)
from tenfold.experimental._extension_type import BatchableExtensionType, ExtensionType, ExtensionTypeSpec
from tenfold.ops.ragged.dynamic_shape import DynamicRaggedShape
from tenfold.ops.ragged.partition import RowPartition
from tenfold.state.scopes import async_scope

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
