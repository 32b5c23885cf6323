"""The lookup tables of a SavedModel, as objects of tenfold's classes."""

from __future__ import annotations

from typing import Any

from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.resource.tables import known_entries
from tenfold._src.state import tables


def table_of(handle: Tensor, default: Tensor | None = None) -> Any:
    """The table behind `handle`, or `None` if it is something else. A model does not record a table's default."""
    entries = known_entries(handle)
    if entries is None or entries.kind is None:
        return None
    kind = entries.kind
    mutable = tables.DenseHashTable if entries.reserved else tables.MutableHashTable
    table = object.__new__(mutable if kind.is_mutable else tables.StaticHashTable)
    vars(table).update(
        _key_dtype=kind.key_dtype,
        _value_dtype=kind.value_dtype,
        _value_shape=kind.value_shape,
        _reserved=list(entries.reserved),
        _default_value=default,
        _name=None,
        _self_handle=handle,
    )
    return table
