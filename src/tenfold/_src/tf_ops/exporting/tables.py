"""Lookup tables as TensorFlow holds them.

Its kernels exist for few pairs of dtypes, and for values that are scalars or vectors. So keys are strings or int64
there, narrow values are widened, and each value that is not a scalar is flattened.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

import tenfold as tf
from tenfold._src.core import dtypes
from tenfold._src.core.conversion import from_array
from tenfold._src.core.dispatch import apply_many
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.graph import Graph, Node
from tenfold._src.ops.resource import tables
from tenfold._src.ops.resource.entries import Entries, Kind
from tenfold._src.tf_ops.exporting.table import NoForm, raw
from tenfold._src.tf_ops.exporting.translating import current


def stored_dtype(value_dtype: DType) -> DType:
    if value_dtype is dtypes.string:
        return value_dtype
    if value_dtype.is_floating:
        return dtypes.float64 if value_dtype is dtypes.float64 else dtypes.float32
    if value_dtype.is_integer or value_dtype is dtypes.bool:
        return dtypes.int64 if value_dtype.size > 4 or value_dtype is dtypes.uint32 else dtypes.int32
    raise NoForm(f"with values of dtype {value_dtype.name}")


def stored_key_dtype(key_dtype: DType) -> DType:
    return dtypes.int64 if key_dtype.is_integer else key_dtype


def cast(tensor: Tensor, dtype: DType) -> Tensor:
    return tensor if tensor.dtype is dtype else raw.Cast(tensor, DstT=dtype)


def stored_keys(keys: Tensor) -> Tensor:
    return cast(keys, stored_key_dtype(keys.dtype))


def stored_values(values: Tensor, value_shape: tuple[int, ...]) -> Tensor:
    """A row for each key."""
    rows = raw.Reshape(values, [-1, math.prod(value_shape)] if value_shape else [-1])
    return cast(rows, stored_dtype(values.dtype))


def flat(tensor: Tensor) -> Tensor:
    return raw.Reshape(tensor, [-1])


def new_table(kind: Kind, shared_name: str | None = None) -> Tensor:
    """Without a name, it is a new table at each run."""
    attributes: dict[str, Any] = {
        "key_dtype": stored_key_dtype(kind.key_dtype),
        "value_dtype": stored_dtype(kind.value_dtype),
    }
    name = "MutableHashTable" if kind.is_mutable else "HashTable"
    if kind.is_mutable and kind.key_dtype is kind.value_dtype is dtypes.string:
        raise NoForm("on a mutable table from strings to strings")
    if kind.value_shape:
        name, attributes["value_shape"] = "MutableHashTableOfTensors", (math.prod(kind.value_shape),)
    if shared_name is None:
        handle: Tensor = getattr(raw, f"Anonymous{name}")(**attributes)
    else:
        handle = getattr(raw, f"{name}V2")(shared_name=shared_name, **attributes)
    handle.set_shape(())
    return handle


def import_pairs(resource: Tensor, keys: Tensor, values: Tensor, value_shape: tuple[int, ...] = ()) -> None:
    raw.LookupTableImportV2(resource, stored_keys(flat(keys)), stored_values(values, value_shape))
    # Whatever uses the table next has to wait for this, even if the op being translated has no effect.
    current().stateful[current().nodes[-1]] = True


def exported_pairs(resource: Tensor, kind: Kind) -> tuple[Tensor, Tensor]:
    held = {"Tkeys": stored_key_dtype(kind.key_dtype), "Tvalues": stored_dtype(kind.value_dtype)}
    keys, values = raw.LookupTableExportV2(resource, **held)
    return cast(keys, kind.key_dtype), cast(raw.Reshape(values, [-1, *kind.value_shape]), kind.value_dtype)


class Table(NamedTuple):
    """A table that graphs capture. The methods that take or give a resource work in a translated graph."""

    entries: Entries
    key_dtype: DType
    value_dtype: DType
    value_shape: tuple[int, ...]
    is_mutable: bool

    def contents(self) -> tuple[Tensor, Tensor]:
        """Its keys and values now, as eager tensors."""
        keys, values = tables.TableExport.kernel(
            np,
            self.entries.boxed(),
            key_dtype=self.key_dtype,
            value_dtype=self.value_dtype,
            value_shape=self.value_shape,
        )
        return from_array(keys, self.key_dtype), from_array(values.astype(self.value_dtype.numpy), self.value_dtype)

    def create(self, shared_name: str) -> Tensor:
        # TensorFlow's static table cannot be empty.
        is_empty = not self.entries.size() and not self.entries.awaits_contents
        return new_table(Kind(*self[1:4], is_mutable=self.is_mutable or is_empty), shared_name)

    def fill(self, resource: Tensor) -> None:
        """Give it the present contents, as constants."""
        if not self.entries.awaits_contents:
            import_pairs(resource, *self.contents(), self.value_shape)

    def export(self, resource: Tensor) -> tuple[Tensor, Tensor]:
        return exported_pairs(resource, Kind(*self[1:]))

    def restore(self, resource: Tensor, keys: Tensor, values: Tensor) -> None:
        """From what `export` gave or a checkpoint has, which for a dense table is a row for each bucket."""
        import_pairs(resource, keys, values, self.value_shape)
        if self.entries.reserved:
            apply_many(tables.TableRemove, resource, tf.constant(self.entries.reserved, self.key_dtype))


def described(handle: Tensor, graphs: Iterable[Graph] = ()) -> Table:
    """`graphs` matter only to a table from a model of format 1, whose kind only its uses tell."""
    entries: Entries = handle.array.item()
    if entries.kind is None:
        uses = [
            node
            for graph in graphs
            for each in graph.parameters
            if each.origin is not None and tables.known_entries(each.origin) is entries
            for node in _uses(graph, each)
        ]
        return Table(entries, *_kind_from(entries, uses))
    return Table(entries, *entries.kind)


def _uses(graph: Graph, handle: Tensor) -> Iterator[Node]:
    for node in graph.nodes:
        if node.inputs and node.inputs[0] is handle:
            yield node
        for inner in node.subgraphs:
            for given, parameter in zip(reversed(node.inputs), reversed(inner.parameters), strict=False):
                if given is handle:
                    yield from _uses(inner, parameter)


def _kind_from(entries: Entries, uses: Sequence[Node]) -> Kind:
    keys, values = entries.contents()
    key_dtype = dtypes.string if keys and isinstance(keys[0], bytes) else dtypes.int64
    value_dtype, value_shape = dtypes.BY_NUMPY[values.dtype], values.shape[1:]
    for node in uses:
        if issubclass(node.op, tables.TableExport):
            key_dtype, value_dtype = node.attrs["key_dtype"], node.attrs["value_dtype"]
        elif issubclass(node.op, tables.TableFind | tables.TableInsert):
            key_dtype, value_dtype = node.inputs[1].dtype, node.inputs[2].dtype
        elif node.op is tables.VocabularyFind:
            key_dtype, value_dtype = node.inputs[1].dtype, dtypes.int64
        value_shape = node.attrs.get("value_shape", value_shape)
    is_mutable = bool(value_shape) or any(node.op.effect for node in uses)
    return Kind(key_dtype, value_dtype, value_shape, is_mutable)
