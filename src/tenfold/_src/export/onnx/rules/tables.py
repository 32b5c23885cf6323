"""Lookups in a table whose contents are fixed."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._src.core.context import graph_scope
from tenfold._src.core.dispatch import apply_many
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.export.onnx.graphs import node, shortcut
from tenfold._src.ops.resource.tables import TableExport
from tenfold._src.tf_ops.exporting.table import NoForm
from tenfold._src.tf_ops.table import known

# What `LabelEncoder` holds in place of each dtype, and its name for that.
_HELD = {
    tf.string: (tf.string, "string"),
    tf.int32: (tf.int64, "int64"),
    tf.int64: (tf.int64, "int64"),
    tf.float32: (tf.float32, "float"),
}


@shortcut("TableFind")
def find(table: Tensor, keys: Tensor, default: Tensor, *, value_shape: Any) -> Tensor:
    if not isinstance(table, EagerTensor) or value_shape or default.ndim or {keys.dtype, default.dtype} - _HELD.keys():
        raise NoForm("on anything but a fixed table of strings, integers or float32 scalars")
    (key_type, key_name), (value_type, value_name) = _HELD[keys.dtype], _HELD[default.dtype]
    with graph_scope(None):
        held = apply_many(TableExport, table, key_dtype=keys.dtype, value_dtype=default.dtype, value_shape=())
    if not held[0].dims[0]:
        return tf.fill(tf.shape(keys), default)
    values = {
        f"keys_{key_name}s": held[0].array.tolist(),
        f"values_{value_name}s": held[1].array.tolist(),
        f"default_{value_name}": known(default),
    }
    return tf.cast(node("LabelEncoder", tf.cast(keys, key_type), gives=value_type, **values), default.dtype)
