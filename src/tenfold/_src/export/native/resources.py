"""What graphs and objects hold from outside: constants, variables, tables, datasets, random streams and files."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np

from tenfold._src.checkpoint.bundle_reader import CheckpointReader
from tenfold._src.checkpoint.object_graph import UNATTACHED
from tenfold._src.core import dtypes, shapes
from tenfold._src.core.dispatch import apply
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.data.host_ops import MakeDataset
from tenfold._src.data.resuming import Cursor
from tenfold._src.data.stage import Stage
from tenfold._src.export.native import datasets, stages, values
from tenfold._src.export.native.graphs import GraphReader, GraphWriter
from tenfold._src.export.native.values import NotSavable, UnknownPart, checked, entry
from tenfold._src.ir.editing import contents_key
from tenfold._src.ops.random import forking
from tenfold._src.ops.resource.entries import Entries, Kind, SourceFile
from tenfold._src.ops.resource.variables import VariableStorage
from tenfold._src.ops.rules import Array
from tenfold._src.state.asset import Asset, names_asset
from tenfold._src.state.variable import Variable, VariableAggregation, VariableSynchronization, variable_of
from tenfold._src.wire.paths import locate


class ResourceWriter:
    """Numbers each resource once. `keys` says where the checkpoint of the object tree already has a variable."""

    def __init__(self, keys: dict[VariableStorage, dict[str, Any]]) -> None:
        self.entries: list[dict[str, Any]] = []
        # The paths of the files to copy. Their entries refer to them by position.
        self.assets: list[str] = []
        self.graphs = GraphWriter(self.add)
        self._keys = keys
        self._numbers: dict[Hashable, int] = {}
        self._arrays: dict[str, Array | VariableStorage] = {}
        # So that no identity is used twice.
        self._held: list[Tensor] = []

    def tensors(self) -> Iterator[tuple[str, Tensor]]:
        """What must be added to the checkpoint."""
        return (
            (key, variable_of(each)._snapshot() if isinstance(each, VariableStorage) else _as_tensor(each))
            for key, each in self._arrays.items()
        )

    def add(self, tensor: Tensor) -> int:
        key = _identity(tensor)
        if key not in self._numbers:
            self._held.append(tensor)
            self.entries.append(self._describe(tensor))
            self._numbers[key] = len(self.entries) - 1
        return self._numbers[key]

    def row_count(self, key: str) -> int:
        """That of the sharded variable with this key."""
        return int(max(place["rows"][1] for place in self._keys.values() if place["key"] == key))

    def _stored(self, value: Array | VariableStorage) -> str:
        key = f"{UNATTACHED}{len(self._arrays)}/.ATTRIBUTES/VARIABLE_VALUE"
        self._arrays[key] = value
        return key

    def _describe(self, tensor: Tensor) -> dict[str, Any]:
        array = tensor.array
        if isinstance(array, VariableStorage):
            return self._stream(array) or self._variable(array)
        if names_asset(tensor):
            self.assets.append(os.fsdecode(array.item()))
            return {"kind": "asset", "file": len(self.assets) - 1}
        if tensor.dtype.is_numpy_compatible:
            return {"kind": "constant", "key": self._stored(np.asarray(array))}
        contents = array.item() if np.shape(array) == () else array
        if isinstance(contents, Stage):
            return self._dataset(contents)
        if isinstance(contents, Cursor):
            raise NotSavable("an iterator that was made outside it")
        if not isinstance(contents, Entries):
            raise NotSavable(f"an object of type {type(contents).__name__.lstrip('_')}")
        keys, found = contents.contents()
        return {
            "kind": "table",
            "keys": self._stored(_as_array(keys)),
            "values": self._stored(found),
            "reserved": values.encode(contents.reserved),
            "declared": values.encode(contents.kind and tuple(contents.kind)),
        } | self._vocabulary(contents)

    def _vocabulary(self, entries: Entries) -> dict[str, int]:
        """The file from which a table was filled, if that still has what the table has."""
        source = entries.source
        return {"source": self.add(Asset(source.path).asset_path)} if source and source.is_unchanged() else {}

    def _dataset(self, stage: Stage) -> dict[str, Any]:
        kind = self.graphs.dataset_attribute(type(stage))
        arguments, inputs = datasets.recipe_of(stage)
        attrs = {"stage": kind, "arguments": self.graphs.dataset_attribute(arguments)}
        attrs["element"] = values.encode(stage.element)
        return {"kind": "dataset", "attrs": attrs, "inputs": [self.add(tensor) for tensor in inputs]}

    @staticmethod
    def _stream(storage: VariableStorage) -> dict[str, Any] | None:
        described = forking.describe_state(storage)
        return described and {"kind": "random", "role": described[0], "state": described[1]}

    def _variable(self, storage: VariableStorage) -> dict[str, Any]:
        variable = variable_of(storage)
        return {
            "kind": "variable",
            "name": storage.name.removesuffix(":0"),
            "dtype": storage.dtype.name,
            "shape": storage.shape,
            "trainable": bool(storage.trainable),
            "synchronization": variable.synchronization.name,
            "aggregation": variable.aggregation.name,
            # One that a function makes from its arguments has no value before the first call.
            **(self._keys.get(storage) or {"key": self._stored(storage) if storage.has_value() else None}),
        }


def _as_tensor(array: Array) -> Tensor:
    return EagerTensor(array, dtypes.BY_NUMPY[array.dtype])


def _identity(tensor: Tensor) -> Hashable:
    array = tensor.array
    if isinstance(array, VariableStorage):
        return id(array)
    if names_asset(tensor):
        return "asset", locate(array.item()).absolute()
    if not tensor.dtype.is_numpy_compatible:
        return id(array.item() if np.shape(array) == () else array)
    if tensor.dtype is dtypes.string:
        return contents_key(array)
    return (
        tensor.dtype,
        array.shape,
        hashlib.sha256(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data).digest(),
    )


def _as_array(keys: list[Any]) -> Array:
    """A table holds its keys as Python values, so any dtype that gives the same ones back will do."""
    return np.array(keys, object if keys and isinstance(keys[0], bytes) else np.int64)


class ResourceReader:
    """Makes each resource once, on first use."""

    def __init__(self, entries: list[Any], reader: CheckpointReader, assets: list[str], lines: list[Any]) -> None:
        self.graphs = GraphReader(self.get, lines)
        self._entries, self._reader, self._assets = checked(entries, list), reader, assets
        self._made: dict[int, Any] = {}
        # By key: the tensors of which several shards each take some rows.
        self._tables: dict[str, EagerTensor] = {}

    def get(self, number: int) -> Any:
        """A tensor, a variable or an asset."""
        data = entry(self._entries, number)
        if number not in self._made:
            self._made[number] = self._make(data)
        return self._made[number]

    def adopt(self, number: int, take: Callable[[EagerTensor | None], Any]) -> None:
        """Have `take`, which is given a variable's value, supply that variable."""
        self._made[number] = take(self._value(entry(self._entries, number)))

    def _value(self, data: dict[str, Any]) -> EagerTensor | None:
        if data["key"] is None:
            return None
        return self._rows(data["key"], *data["rows"]) if "rows" in data else self._tensor(data["key"])

    def variables(self) -> list[Any]:
        """Those made so far, but for the scratch variables of functions."""
        kept = [number for number in sorted(self._made) if self._entries[number]["kind"] == "variable"]
        return [self._made[number] for number in kept if self._entries[number]["key"] is not None]

    def _tensor(self, key: str) -> EagerTensor:
        return EagerTensor(self._reader.read(checked(key, str)), self._reader.dtype_of(key))

    def _rows(self, key: str, start: int, stop: int) -> EagerTensor:
        if key not in self._tables:
            self._tables[key] = self._tensor(key)
        table = self._tables[key]
        return EagerTensor(table.array[checked(start, int) : checked(stop, int)], table.dtype)

    def _make(self, data: dict[str, Any]) -> Any:
        match data["kind"]:
            case "constant":
                return self._tensor(data["key"])
            case "asset":
                return Asset(entry(self._assets, data["file"]))
            case "random":
                return forking.state_handle(checked(data["role"], str), data["state"])
            case "variable":
                return self._variable(data)
            case "table":
                declared = values.decode(data["declared"]) if "declared" in data else None
                entries = Entries(values.decode(data["reserved"]), declared and Kind(*declared))
                entries.fill(self._tensor(data["keys"]).array.tolist(), self._tensor(data["values"]).array)
                if "source" in data:
                    asset = checked(self.get(data["source"]), Asset)
                    entries.source = SourceFile.at(os.fsdecode(asset.asset_path.array.item()))
                return EagerTensor(entries.boxed(), dtypes.variant)
            case "dataset":
                attrs = {name: self.graphs.attribute(data["attrs"][name]) for name in ("stage", "arguments")}
                attrs["element"] = values.decode(data["attrs"].get("element"))
                if attrs["stage"] not in stages.STAGES.values():
                    raise ValueError("a dataset has no stage")
                return apply(MakeDataset, *(as_input(self.get(number)) for number in data["inputs"]), **attrs)
        raise UnknownPart("kind of resource", checked(data["kind"], str))

    def _variable(self, data: dict[str, Any]) -> Any:
        name, trainable = checked(data["name"], str), checked(data["trainable"], bool)
        dtype, shape = values.decode_dtype(data["dtype"]), values.decode_shape(data["shape"])
        if (value := self._value(data)) is None:
            return restored_variable(None, dtype, shape, name, trainable)
        modes = VariableSynchronization[data["synchronization"]], VariableAggregation[data["aggregation"]]
        return restored_variable(value, dtype, shape, name, trainable, *modes)


def restored_variable(
    value: EagerTensor | None,
    dtype: dtypes.DType,
    shape: shapes.Shape,
    name: str,
    trainable: bool,
    synchronization: VariableSynchronization = VariableSynchronization.AUTO,
    aggregation: VariableAggregation = VariableAggregation.NONE,
) -> Any:
    """One that has a value is made as any other is, through the active creators."""
    if value is None:
        return variable_of(VariableStorage(dtype, shape, None, f"{name}:0", trainable))
    if value.dtype is not dtype or not shapes.compatible(shape, value.dims):
        raise ValueError(f"the value of the variable {name!r} does not fit it")
    variable = Variable(
        value,
        trainable,
        name=name,
        shape=None if shape == value.dims else shapes.TensorShape(shape),
        synchronization=synchronization,
        aggregation=aggregation,
        skip_sharding_creator=True,
    )
    if not isinstance(getattr(variable, "handle", None), Tensor):
        raise NotImplementedError(
            f"A loaded function needs a variable for {name!r}, but a variable creator gave {variable!r:.200}. "
            "Load the model outside that creator's scope."
        )
    if synchronization is VariableSynchronization.ON_READ and isinstance(variable, Variable):
        # Under a strategy each copy has started from the value, which is that of them all together.
        variable.assign(value)
    return variable


def as_input(resource: Any) -> Tensor:
    """What a graph takes for a resource."""
    if isinstance(resource, Tensor):
        return resource
    return resource.asset_path if isinstance(resource, Asset) else resource.handle
