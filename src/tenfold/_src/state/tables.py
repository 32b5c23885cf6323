"""Lookup tables."""

from __future__ import annotations

import contextlib
import copy
import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from tenfold._src.core import dtypes, errors, shapes
from tenfold._src.core.context import context
from tenfold._src.core.conversion import convert_like, convert_to_tensor, static_attribute
from tenfold._src.core.dispatch import apply, apply_many
from tenfold._src.core.dtypes import DType, as_dtype
from tenfold._src.core.errors import invalid
from tenfold._src.core.op import Op
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.ir.graph import current_named_graph
from tenfold._src.ops.array.rows import blank
from tenfold._src.ops.resource import tables
from tenfold._src.ops.resource.entries import Entries, Kind
from tenfold._src.ops.strings import hashing
from tenfold._src.ops.strings.elements import map_values
from tenfold._src.state.resource import TrackableResource
from tenfold._src.state.scopes import eager_scope, no_op
from tenfold._src.state.table_initializers import settled

_KEY_DTYPES = dtypes.INDEX | {dtypes.string}


class Table(TrackableResource):
    """A mapping from keys of one dtype to values of another."""

    def __init__(self, key_dtype: Any, value_dtype: Any, name: str | None) -> None:
        self._key_dtype, self._value_dtype, self._name = as_dtype(key_dtype), as_dtype(value_dtype), name
        if self._key_dtype not in _KEY_DTYPES:
            message = f"A table's keys must be strings, int32 or int64, but got {self._key_dtype.name}."
            raise errors.NotFoundError(None, None, message)

    @property
    def key_dtype(self) -> DType:
        return self._key_dtype

    @property
    def value_dtype(self) -> DType:
        return self._value_dtype

    @property
    def name(self) -> str | None:
        return self._name

    def lookup(self, keys: Any) -> Any:
        raise NotImplementedError

    def __getitem__(self, keys: Any) -> Any:
        return self.lookup(keys)

    def _create_resource(self) -> Tensor:
        return EagerTensor(Entries(kind=Kind(self._key_dtype, self._value_dtype)).boxed(), dtypes.variant)

    def _join_graph(self, is_saved: bool = False) -> bool:
        """Gives whether a session's graph is being built, in which the table lasts from run to run."""
        named = current_named_graph()
        if named is None or named.building_function:
            return False
        if type(self.resource_handle) is EagerTensor:
            named.add_table(self, is_saved)
        elif hasattr(self, "initializer"):
            self.initializer = no_op()
        return True

    def _as_keys(self, keys: Any) -> Tensor:
        keys = convert_like(keys, self._key_dtype)
        if keys.dtype is not self._key_dtype:
            raise TypeError(f"This table's keys are {self._key_dtype.name}, but got {keys.dtype.name}.")
        return keys

    def _default(self) -> Tensor:
        default: Tensor | None = vars(self)["_default_value"]
        if default is None:
            message = "The model that TensorFlow saved does not record this table's default. Call one of its functions."
            raise errors.FailedPreconditionError(None, None, message)
        return default

    def _export(self, op: type[Op], value_shape: tuple[int, ...]) -> tuple[Tensor, Tensor]:
        kinds = {"key_dtype": self._key_dtype, "value_dtype": self._value_dtype}
        keys, values = apply_many(op, self.resource_handle, value_shape=value_shape, **kinds)
        return keys, values


class StaticHashTable(Table):
    """A table that `initializer` fills once. A key that it lacks gives `default_value`."""

    # In a session's graph, the operation that TensorFlow needs to fill it.
    initializer: Any = None

    def __init__(
        self, initializer: Any, default_value: Any, name: str | None = None, experimental_is_anonymous: bool = False
    ) -> None:
        super().__init__(initializer.key_dtype, initializer.value_dtype, name)
        self._default_value = settled(convert_to_tensor(default_value, self._value_dtype))
        if not shapes.compatible(self._default_value.dims, ()):
            raise ValueError(f"`default_value` must be a scalar, but has shape {self._default_value.shape}.")
        self._initializer = initializer
        self._initialize()
        self._join_graph()

    def _initialize(self) -> None:
        self._initializer.initialize(self)

    def _fill(self, keys: Tensor, values: Tensor) -> None:
        # Known contents are hashed once, and not at each call of the function being traced.
        known = type(keys) is EagerTensor and type(values) is EagerTensor
        with eager_scope() if known else contextlib.nullcontext():
            self._self_handle = apply(tables.TableFrom, keys, values)

    @property
    def default_value(self) -> Tensor:
        return self._default_value

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        """The value of each key, in the structure of `keys`, which may be dense, ragged or sparse."""
        return map_values(self._find, keys)

    def _find(self, keys: Any) -> Tensor:
        return apply(tables.TableFind, self.resource_handle, self._as_keys(keys), self._default(), value_shape=())

    def size(self, name: str | None = None) -> Tensor:
        """The number of keys."""
        return apply(tables.TableSize, self.resource_handle)

    def export(self, name: str | None = None) -> tuple[Tensor, Tensor]:
        """All the keys, and their values."""
        return self._export(tables.TableExport, ())


class StaticVocabularyTable(Table):
    """A table of ids. A key that `initializer` lacks is hashed to one of `num_oov_buckets` further ids."""

    def __init__(
        self,
        initializer: Any,
        num_oov_buckets: int,
        lookup_key_dtype: Any = None,
        name: str | None = None,
        experimental_is_anonymous: bool = False,
    ) -> None:
        if num_oov_buckets <= 0:
            raise ValueError("`num_oov_buckets` must be positive. For a table with none, use `StaticHashTable`.")
        stored = dtypes.string if initializer is None else as_dtype(initializer.key_dtype)
        key_dtype = as_dtype(lookup_key_dtype or stored)
        if initializer is not None:
            if stored not in (dtypes.int64, dtypes.string) or initializer.value_dtype != dtypes.int64:
                raise TypeError(
                    "A vocabulary maps strings or int64 keys to int64 ids. Give its initializer those dtypes."
                )
            if key_dtype.is_integer != stored.is_integer:
                raise TypeError(
                    f"Keys of dtype {key_dtype.name} cannot be looked up among keys of dtype {stored.name}."
                )
        if key_dtype not in _KEY_DTYPES:
            raise TypeError(f"`lookup_key_dtype` must be string, int32 or int64, but got {key_dtype.name}.")
        super().__init__(key_dtype, dtypes.int64, name)
        self._num_oov_buckets = num_oov_buckets
        self._table = None if initializer is None else self._track_trackable(StaticHashTable(initializer, -1), "_table")

    @property
    def initializer(self) -> Any:
        """In a session's graph, the operation that TensorFlow needs to fill it."""
        return no_op() if self._table is None else self._table.initializer

    def _create_resource(self) -> Tensor:
        return super()._create_resource() if self._table is None else self._table.resource_handle

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        """The id of each key, in the structure of `keys`, which may be dense, ragged or sparse."""
        return map_values(self._find, keys)

    def _find(self, keys: Any) -> Tensor:
        buckets = int(self._num_oov_buckets)
        return apply(tables.VocabularyFind, self.resource_handle, self._as_keys(keys), buckets=buckets)

    def size(self, name: str | None = None) -> Tensor:
        """The number of ids, buckets included."""
        return apply(tables.TableSize, self.resource_handle) + self._num_oov_buckets


class MutableHashTable(Table):
    """A table that can change. Its values have the shape of `default_value`, which a missing key gives."""

    _reserved: Sequence[Any] = ()
    _tensor_group = "table"

    def __init__(
        self,
        key_dtype: Any,
        value_dtype: Any,
        default_value: Any,
        name: str = "MutableHashTable",
        checkpoint: bool = True,
        experimental_is_anonymous: bool = False,
    ) -> None:
        super().__init__(key_dtype, value_dtype, name)
        self._default_value = settled(convert_to_tensor(default_value, self._value_dtype))
        self._value_shape = self._default_value.dims
        if not shapes.is_static(self._value_shape):
            raise ValueError(f"The shape of `default_value` must be known, but is {self._default_value.shape}.")
        self._checkpoint = checkpoint
        kind = Kind(self._key_dtype, self._value_dtype, self._value_shape, is_mutable=True)
        self._self_handle = EagerTensor(Entries(self._reserved, kind).boxed(), dtypes.variant)
        if context.graph is not None and not self._join_graph(checkpoint):
            # Each call of a function that makes a table starts with an empty one, as it does eagerly.
            self._clear()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        entries = copy.deepcopy(self.resource_handle.array.item(), memo)
        vars(twin).update(copy.deepcopy(vars(self), memo), _self_handle=EagerTensor(entries.boxed(), dtypes.variant))
        return twin

    def _clear(self) -> None:
        self.remove(self._export(tables.MutableTableExport, self._value_shape)[0])

    def lookup(self, keys: Any, dynamic_default_values: Any = None, name: str | None = None) -> Any:
        """The value of each key. `dynamic_default_values` is another default, or one for each key."""
        default = self._default() if dynamic_default_values is None else dynamic_default_values
        return apply(
            tables.MutableTableFind,
            self.resource_handle,
            convert_to_tensor(keys, self._key_dtype),
            convert_to_tensor(default, self._value_dtype),
            value_shape=self._value_shape,
        )

    def insert(self, keys: Any, values: Any, name: str | None = None) -> None:
        """Give each key its value, in place of any that it had."""
        pairs = convert_to_tensor(keys, self._key_dtype), convert_to_tensor(values, self._value_dtype)
        apply_many(tables.TableInsert, self.resource_handle, *pairs, value_shape=self._value_shape)

    def remove(self, keys: Any, name: str | None = None) -> None:
        """Remove those of `keys` that are present."""
        apply_many(tables.TableRemove, self.resource_handle, self._as_keys(keys))

    def size(self, name: str | None = None) -> Tensor:
        """The number of keys."""
        return apply(tables.MutableTableSize, self.resource_handle)

    def export(self, name: str | None = None) -> tuple[Tensor, Tensor]:
        """All the keys, and their values."""
        return self._export(tables.MutableTableExport, self._value_shape)

    def _serialize_to_tensors(self) -> dict[str, Any]:
        return dict(zip(("-keys", "-values"), self.export(), strict=True))

    def _restore_from_tensors(self, restored_tensors: Mapping[str, Any]) -> None:
        keys, values = restored_tensors["-keys"], restored_tensors["-values"]
        if (keys.dtype, values.dtype) != (self._key_dtype, self._value_dtype):
            raise invalid(
                f"This table maps {self._key_dtype.name} to {self._value_dtype.name}, "
                f"but the saved one maps {keys.dtype.name} to {values.dtype.name}."
            )
        self._clear()
        self.insert(*self._saved_pairs(keys, values))

    def _saved_pairs(self, keys: Tensor, values: Tensor) -> tuple[Any, Any]:
        return keys, values


class DenseHashTable(MutableHashTable):
    """A mutable table of scalar keys, in which `empty_key` and `deleted_key` cannot be used."""

    def __init__(
        self,
        key_dtype: Any,
        value_dtype: Any,
        default_value: Any,
        empty_key: Any,
        deleted_key: Any,
        initial_num_buckets: int | None = None,
        name: str = "MutableDenseHashTable",
        checkpoint: bool = True,
        experimental_is_anonymous: bool = False,
    ) -> None:
        self._reserved = [
            static_attribute(convert_to_tensor(key, key_dtype), "empty_key") for key in (empty_key, deleted_key)
        ]
        if any(isinstance(key, tuple) for key in self._reserved):
            raise errors.UnimplementedError(None, None, "`DenseHashTable` supports only scalar keys.")
        if self._reserved[0] == self._reserved[1]:
            raise invalid("`empty_key` and `deleted_key` must differ.")
        super().__init__(key_dtype, value_dtype, default_value, name, checkpoint)

    def lookup(self, keys: Any, name: str | None = None) -> Any:  # type: ignore[override]
        """The value of each key."""
        return super().lookup(keys)

    def _serialize_to_tensors(self) -> dict[str, Any]:
        """A row for each bucket. TensorFlow adopts them as they are, so each key lies where it will look."""
        keys, values = self.export()
        count = 4 << len(keys.array).bit_length()
        hashes = hashing.to_hash_bucket(keys, count) if keys.dtype is dtypes.string else keys
        rows: dict[int, int] = {}
        for row, start in enumerate(hashes.array.tolist()):
            bucket, step = start % count, 0
            while bucket in rows:
                step += 1
                bucket = (bucket + step) % count
            rows[bucket] = row
        all_keys = np.full(count, np.array(self._reserved[0], keys.array.dtype))
        all_values = blank(np, (count, *values.array.shape[1:]), values.array.dtype)
        all_keys[list(rows)], all_values[list(rows)] = keys.array, values.array
        return {
            "-keys": EagerTensor(all_keys.reshape(count, 1), keys.dtype),
            "-values": EagerTensor(all_values.reshape(count, -1), values.dtype),
        }

    def _saved_pairs(self, keys: Tensor, values: Tensor) -> tuple[Any, Any]:
        flat = keys.array.ravel()
        if values.array.size != len(flat) * math.prod(self._value_shape):
            raise invalid(
                f"This table's values have shape {shapes.show(self._value_shape)}, "
                f"but the saved one has values of shape {values.shape} for {len(flat)} keys."
            )
        used = np.array([key not in self._reserved for key in flat.tolist()], bool)
        return flat[used], values.array.reshape(len(flat), *self._value_shape)[used]

    insert_or_assign = MutableHashTable.insert
    erase = MutableHashTable.remove
