"""Lookup tables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core import dtypes
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.resource.entries import Kind
from tenfold._src.tf_ops.exporting.table import NoForm, raw, rule, written_as
from tenfold._src.tf_ops.exporting.tables import (
    cast,
    exported_pairs,
    flat,
    import_pairs,
    new_table,
    stored_dtype,
    stored_keys,
    stored_values,
)

written_as(TableSize="LookupTableSizeV2", MutableTableSize="LookupTableSizeV2")


@rule("TableFrom")
def _table_from(keys: Tensor, values: Tensor) -> Tensor:
    table = new_table(Kind(keys.dtype, values.dtype))
    import_pairs(table, keys, values)
    return table


@rule("NewTable")
def _new_table(*reserved: Tensor, **kind: Any) -> Tensor:
    if reserved:
        raise NoForm("for a dense hash table that is made anew by each call")
    return new_table(Kind(**kind))


@rule("TableFind", "MutableTableFind")
def _find(table: Tensor, keys: Tensor, default: Tensor, *, value_shape: Any) -> Tensor:
    held = cast(default, stored_dtype(default.dtype))
    if not value_shape:
        return cast(raw.LookupTableFindV2(table, stored_keys(keys), held), default.dtype)
    is_shared = default.dims is not None and len(default.dims) == len(value_shape)
    shape = raw.ConcatV2([raw.Shape(keys), tf.constant(value_shape)], 0)
    held = flat(held) if is_shared else stored_values(raw.BroadcastTo(held, shape), value_shape)
    return cast(raw.Reshape(raw.LookupTableFindV2(table, stored_keys(flat(keys)), held), shape), default.dtype)


@rule("VocabularyFind")
def _find_or_hash(table: Tensor, keys: Tensor, *, buckets: int) -> Tensor:
    # An id may be any number, so two defaults that differ tell which keys are missing.
    found, again = (raw.LookupTableFindV2(table, stored_keys(keys), tf.constant(i, dtypes.int64)) for i in (-1, -2))
    text = keys if keys.dtype is dtypes.string else raw.AsString(keys)
    hashed = raw.AddV2(raw.StringToHashBucketFast(text, num_buckets=buckets), raw.LookupTableSizeV2(table))
    return raw.SelectV2(raw.Equal(found, again), found, hashed)


@rule("TableExport", "MutableTableExport")
def _export(table: Tensor, *, key_dtype: DType, value_dtype: DType, value_shape: Any) -> Sequence[Tensor]:
    if value_shape is None:
        raise NoForm("on a table whose shape of values only the run can tell")
    return exported_pairs(table, Kind(key_dtype, value_dtype, value_shape))


@rule("TableInsert")
def _insert(table: Tensor, keys: Tensor, values: Tensor, *, value_shape: Any) -> None:
    if value_shape:
        keys, values = flat(keys), stored_values(values, value_shape)
    raw.LookupTableInsertV2(table, stored_keys(keys), cast(values, stored_dtype(values.dtype)))


@rule("TableRemove")
def _remove(table: Tensor, keys: Tensor) -> None:
    raw.LookupTableRemoveV2(table, stored_keys(keys))


@rule("TableImport")
def _import(table: Tensor, keys: Tensor, values: Tensor) -> None:
    raw.LookupTableImportV2(table, stored_keys(keys), cast(values, stored_dtype(values.dtype)))


@rule("TableImportFile")
def _import_file(
    table: Tensor, filename: Tensor, *, vocab_size: int | None, value_index_offset: int, **columns: Any
) -> None:
    raw.InitializeTableFromTextFileV2(
        table, filename, vocab_size=vocab_size or -1, offset=value_index_offset, **columns
    )
