"""Lookup tables. A handle is a variant here, whether TensorFlow's is a resource or a string."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tenfold._src.core import errors, shapes
from tenfold._src.core.context import graph_scope
from tenfold._src.core.conversion import from_array
from tenfold._src.core.dispatch import apply, apply_many
from tenfold._src.core.dtypes import DType
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.resource import tables
from tenfold._src.state.table_initializers import TableImportFile
from tenfold._src.tf_ops.table import NotKnown, entry


def _maker(is_mutable: bool, is_anonymous: bool) -> Callable[..., Tensor]:
    def make(*reserved: Tensor, key_dtype: DType, value_dtype: DType, value_shape: Shape = ()) -> Tensor:
        if any(key.dims for key in reserved):
            raise errors.UnimplementedError(None, None, "A dense hash table supports only scalar keys.")
        if not shapes.is_static(value_shape):
            raise errors.invalid(f"The shape of a table's values must be known, but is {shapes.show(value_shape)}.")
        kind = {"key_dtype": key_dtype, "value_dtype": value_dtype, "value_shape": value_shape}
        if is_anonymous:
            return apply(tables.NewTable, *reserved, is_mutable=is_mutable, **kind)
        if any(key.operand.value is None for key in reserved):
            raise NotKnown
        # A named table outlives the call that makes it.
        with graph_scope(None):
            keys = [from_array(key.operand.value, key.dtype) for key in reserved]
            return apply(tables.NewTable, *keys, is_mutable=is_mutable, **kind)

    return make


_MUTABLE = ("MutableHashTable", "MutableHashTableOfTensors", "MutableDenseHashTable")
entry("HashTable", "HashTableV2")(_maker(is_mutable=False, is_anonymous=False))
entry("AnonymousHashTable")(_maker(is_mutable=False, is_anonymous=True))
entry(*_MUTABLE, *(f"{name}V2" for name in _MUTABLE))(_maker(is_mutable=True, is_anonymous=False))
entry(*(f"Anonymous{name}" for name in _MUTABLE))(_maker(is_mutable=True, is_anonymous=True))


def _value_shape(table: Tensor) -> Shape:
    entries = tables.known_entries(table)
    return entries.kind.value_shape if entries and entries.kind else None


@entry("InitializeTable", "InitializeTableV2", "LookupTableImport", "LookupTableImportV2")
def _import(table: Tensor, keys: Tensor, values: Tensor) -> None:
    apply_many(tables.TableImport, table, keys, values)


@entry("InitializeTableFromTextFile", "InitializeTableFromTextFileV2")
def _import_file(
    table: Tensor, filename: Tensor, *, key_index: int, value_index: int, vocab_size: int, delimiter: str, offset: int
) -> None:
    layout = {"key_index": key_index, "value_index": value_index, "delimiter": delimiter, "value_index_offset": offset}
    apply_many(TableImportFile, table, filename, vocab_size=None if vocab_size == -1 else vocab_size, **layout)


@entry("LookupTableFind", "LookupTableFindV2")
def _find(table: Tensor, keys: Tensor, default: Tensor) -> Tensor:
    value_shape = () if default.dims == () else _value_shape(table)
    return tables.MutableTableFind.expand(table, keys, default, value_shape=value_shape)[0]


@entry("LookupTableInsert", "LookupTableInsertV2")
def _insert(table: Tensor, keys: Tensor, values: Tensor) -> None:
    apply_many(tables.TableInsert, table, keys, values, value_shape=_value_shape(table))


@entry("LookupTableRemoveV2")
def _remove(table: Tensor, keys: Tensor) -> None:
    apply_many(tables.TableRemove, table, keys)


@entry("LookupTableSize", "LookupTableSizeV2")
def _size(table: Tensor) -> Tensor:
    return tables.MutableTableSize.expand(table)[0]


@entry("LookupTableExport", "LookupTableExportV2")
def _export(table: Tensor, *, Tkeys: DType, Tvalues: DType) -> Sequence[Tensor]:
    kind = {"key_dtype": Tkeys, "value_dtype": Tvalues, "value_shape": _value_shape(table)}
    return apply_many(tables.MutableTableExport, table, **kind)
