"""The ops of lookup tables. A table's handle is a scalar variant that holds its `Entries`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, errors
from tenfold._src.core.dispatch import apply_many
from tenfold._src.core.dtypes import DType
from tenfold._src.core.errors import invalid
from tenfold._src.core.op import Effect, Op
from tenfold._src.core.shapes import Shape, show
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.resource.entries import LOCK, Entries, Kind
from tenfold._src.ops.resource.variables import USE_OBSERVERS, report_use
from tenfold._src.ops.rules import Array, Namespace, always, no_results, scalar_shape
from tenfold._src.ops.strings import hashing, numbers
from tenfold._src.ops.strings.packed import Packed


def _entries(table: Array) -> Entries:
    if USE_OBSERVERS:
        report_use()
    entries: Entries = table.item()
    if entries.awaits_contents:
        raise errors.FailedPreconditionError(None, None, "The table is not initialized. Run its initializer first.")
    return entries


def _changeable(table: Array) -> Entries:
    if (kind := table.item().kind) and not kind.is_mutable:
        raise errors.UnimplementedError(None, None, "A static table cannot change. Use a `MutableHashTable`.")
    return _entries(table)


def _values_for(keys: Array, values: Array, value_shape: tuple[int, ...]) -> Array:
    if values.shape != keys.shape + value_shape:
        raise invalid(
            f"Keys of shape {show(keys.shape)} need values of shape {show(keys.shape + value_shape)}, "
            f"but got {show(values.shape)}."
        )
    return np.asarray(values).reshape(keys.size, *value_shape)


def _find(entries: Entries, keys: Array, default: Array, value_shape: tuple[int, ...]) -> Array:
    default = np.asarray(default)
    defaults = None if default.shape == value_shape else _values_for(keys, default, value_shape)
    found, missing = entries.find(keys, value_shape, default.dtype)
    if len(missing):
        found[missing] = default if defaults is None else defaults[missing]
    return found.reshape(keys.shape + value_shape)


def _fill_static(entries: Entries, keys: Array, values: Array) -> None:
    values, listed = _values_for(keys, values, ()), keys.ravel().tolist()
    entries.fill(listed, values)
    if entries.size() < len(listed):
        given, kept = values.tolist(), entries.find(keys, (), values.dtype)[0].tolist()
        for key, value, other in zip(listed, given, kept, strict=True):
            if value != other and (value == value or other == other):
                message = f"The key {key!r} is given two values, {value!r} and {other!r}. Remove one of them."
                raise errors.FailedPreconditionError(None, None, message)


def _value_shape(entries: Entries, stated: Shape, keys: Array, values: Array) -> Any:
    """A graph from TensorFlow states neither the shape nor the dtypes of a table that it is passed."""
    if (kind := entries.kind) is None:
        return stated
    given = dtypes.string if type(keys) is Packed else dtypes.BY_NUMPY[keys.dtype]
    found = dtypes.string if type(values) is Packed else dtypes.BY_NUMPY[values.dtype]
    if given.is_integer != kind.key_dtype.is_integer or found is not kind.value_dtype:
        raise invalid(
            f"This table maps {kind.key_dtype.name} to {kind.value_dtype.name}, not {given.name} to {found.name}."
        )
    return kind.value_shape


def known_entries(table: Tensor) -> Entries | None:
    """The table behind a handle, unless only the run can tell."""
    value = table.operand.value
    return value.item() if isinstance(value, np.ndarray) and isinstance(value.item(), Entries) else None


def _is_settled(table: Tensor) -> bool:
    entries = known_entries(table)
    return bool(entries and entries.kind and not entries.kind.is_mutable and not entries.awaits_contents)


class _TableOp(Op):
    host_only = any_rank = True


class TableFrom(_TableOp, name="TableFrom"):
    """A table that never changes. Reading one has no effect, so it can be moved, merged or dropped."""

    dtype = staticmethod(always(dtypes.variant))
    shape = staticmethod(scalar_shape)

    @staticmethod
    def kernel(xp: Namespace, keys: Array, values: Array) -> Array:
        entries = Entries(kind=Kind(dtypes.BY_NUMPY[keys.dtype], dtypes.BY_NUMPY[values.dtype]))
        _fill_static(entries, keys, values)
        return entries.boxed()


class TableFind(_TableOp, name="TableFind"):
    """`default` is one value, or one for each key."""

    takes_packed = True

    @staticmethod
    def kernel(xp: Namespace, table: Array, keys: Array, default: Array, *, value_shape: Shape) -> Array:
        entries = _entries(table)
        return _find(entries, keys, default, _value_shape(entries, value_shape, keys, default))

    @staticmethod
    def dtype(table: Operand, keys: Operand, default: Operand, **attrs: Any) -> DType:
        return default.dtype

    @staticmethod
    def shape(table: Operand, keys: Operand, default: Operand, *, value_shape: Shape) -> Shape:
        return None if keys.shape is None or value_shape is None else keys.shape + value_shape


class VocabularyFind(_TableOp, name="VocabularyFind"):
    """A key that the table lacks is hashed, as text, to one of `buckets` ids that follow the table's."""

    takes_packed = True
    dtype = staticmethod(always(dtypes.int64))

    @staticmethod
    def kernel(xp: Namespace, table: Array, keys: Array, *, buckets: int) -> Array:
        entries = _entries(table)
        ids, missing = entries.find(keys, (), np.int64)
        if len(missing):
            if type(keys) is Packed:
                # Hashing them all costs less than picking some out.
                codes = hashing.hashes(keys).take(missing)
            elif keys.dtype == object:
                codes = hashing.hashes(keys.take(missing))
            else:
                codes = hashing.hashes(numbers.AsString.kernel(xp, keys.take(missing), layout=b"%d"))
            ids[missing] = hashing.into_buckets(codes, buckets) + entries.size()
        return ids.reshape(keys.shape)

    @staticmethod
    def shape(table: Operand, keys: Operand, *, buckets: int) -> Shape:
        return keys.shape


class TableSize(_TableOp, name="TableSize"):
    dtype = staticmethod(always(dtypes.int64))
    shape = staticmethod(scalar_shape)

    @staticmethod
    def kernel(xp: Namespace, table: Array) -> Array:
        return _entries(table).size()


class TableExport(_TableOp, name="TableExport"):
    multiple_results = True

    @staticmethod
    def kernel(
        xp: Namespace, table: Array, *, key_dtype: DType, value_dtype: DType, value_shape: Any
    ) -> Sequence[Array]:
        entries = _entries(table)
        keys, values = entries.contents()
        value_shape = entries.kind.value_shape if entries.kind else value_shape
        return np.fromiter(keys, key_dtype.numpy, len(keys)), values.reshape(len(keys), *value_shape)

    @staticmethod
    def dtype(table: Operand, *, key_dtype: DType, value_dtype: DType, **attrs: Any) -> Sequence[DType]:
        return key_dtype, value_dtype

    @staticmethod
    def shape(table: Operand, *, value_shape: Shape, **attrs: Any) -> Sequence[Shape]:
        return (None,), None if value_shape is None else (None, *value_shape)


class MutableTableFind(TableFind, name="MutableTableFind"):
    effect = Effect.HOST

    @staticmethod
    def kernel(xp: Namespace, table: Array, keys: Array, default: Array, *, value_shape: Shape) -> Array:
        entries = _entries(table)
        with LOCK:
            return _find(entries, keys, default, _value_shape(entries, value_shape, keys, default))

    @classmethod
    def expand(cls, table: Tensor, keys: Tensor, default: Tensor, *, value_shape: Shape) -> list[Tensor]:
        return apply_many(TableFind if _is_settled(table) else cls, table, keys, default, value_shape=value_shape)


class MutableTableSize(TableSize, name="MutableTableSize"):
    effect = Effect.HOST

    @classmethod
    def expand(cls, table: Tensor) -> list[Tensor]:
        return apply_many(TableSize if _is_settled(table) else cls, table)


class MutableTableExport(TableExport, name="MutableTableExport"):
    effect = Effect.HOST


class _TableWrite(_TableOp):
    effect = Effect.HOST
    multiple_results = True

    dtype = shape = staticmethod(no_results)


class TableInsert(_TableWrite, name="TableInsert"):
    takes_packed = True

    @staticmethod
    def kernel(xp: Namespace, table: Array, keys: Array, values: Array, *, value_shape: Shape) -> Sequence[Array]:
        entries = _changeable(table)
        with LOCK:
            entries.insert(keys, _values_for(keys, values, _value_shape(entries, value_shape, keys, values)))
        return ()


class TableRemove(_TableWrite, name="TableRemove"):
    @staticmethod
    def kernel(xp: Namespace, table: Array, keys: Array) -> Sequence[Array]:
        entries = _changeable(table)
        with LOCK:
            entries.remove(keys)
        return ()


class NewTable(_TableOp, name="NewTable"):
    """An empty table, new at each run. A static one cannot be read before `TableImport`."""

    effect = Effect.HOST
    dtype = staticmethod(always(dtypes.variant))
    shape = staticmethod(scalar_shape)

    @staticmethod
    def kernel(
        xp: Namespace, *reserved: Array, key_dtype: DType, value_dtype: DType, value_shape: Any, is_mutable: bool
    ) -> Array:
        entries = Entries([key.item() for key in reserved], Kind(key_dtype, value_dtype, value_shape, is_mutable))
        entries.awaits_contents = not is_mutable
        return entries.boxed()


class TableImport(_TableWrite, name="TableImport"):
    """Replaces what a mutable table has, or fills a static one once. Reserved keys mark unused rows."""

    @staticmethod
    def kernel(xp: Namespace, table: Array, keys: Array, values: Array) -> Sequence[Array]:
        entries: Entries = table.item()
        with LOCK:
            value_shape = _value_shape(entries, (), keys, values)
            if entries.awaits_contents:
                _fill_static(entries, keys, values)
                entries.awaits_contents = False
            elif entries.kind and entries.kind.is_mutable:
                if entries.reserved:
                    used = [key not in entries.reserved for key in keys.ravel().tolist()]
                    keys, values = keys.ravel()[used], values.reshape(keys.size, *value_shape)[used]
                entries.fill(keys.ravel().tolist(), _values_for(keys, values, value_shape))
            elif len({*keys.ravel().tolist()}) != entries.size():
                raise errors.FailedPreconditionError(None, None, "The table is initialized already, with other keys.")
        return ()
