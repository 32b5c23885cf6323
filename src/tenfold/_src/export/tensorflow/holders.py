"""The objects of a SavedModel that hold more than children: tables, optimisers, and those that save themselves."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from tenfold._src.checkpoint.bundle_reader import CheckpointReader
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.tensor import Tensor
from tenfold._src.export.native import outlines
from tenfold._src.export.native.objects import LoadedObject
from tenfold._src.export.tensorflow.traces import ImportedTrace, Resource
from tenfold._src.ops.resource.tables import known_entries
from tenfold._src.state import tables

# The name of a saveable whose functions are `_serialize_to_tensors` and `_restore_from_tensors`.
BY_NAME = ".TENSORS"


def table_of(handle: Tensor) -> Any:
    """The table behind `handle`, still without a default, or `None` if it is something else."""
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
        _default_value=None,
        _name=None,
        _self_handle=handle,
    )
    return table


def can_hold(table: Any, reader: CheckpointReader, start: str) -> bool:
    """Whether a checkpoint has a mutable table's contents in the dtypes and shapes of that table."""
    keys, values = f"{start}-keys", f"{start}-values"
    is_laid_out = bool(table._reserved) or reader.shape_of(values) == reader.shape_of(keys) + table._value_shape
    return is_laid_out and (reader.dtype_of(keys), reader.dtype_of(values)) == (table.key_dtype, table.value_dtype)


def default_objects(definitions: Mapping[str, Any], saved: Any, table_numbers: Collection[int]) -> dict[int, int]:
    """A model records a table's default only as the object that its lookups capture. This finds it, if they agree."""
    found: dict[int, set[int]] = {}
    for name in saved:
        bound = saved[name].bound_inputs
        if name in definitions and any(number in table_numbers for number in bound):
            parameters = [each.name for each in definitions[name].signature.input_arg]
            captured = dict(zip(parameters[::-1], bound[::-1], strict=False))
            for node in definitions[name].node_def:
                if node.op == "LookupTableFindV2" and {*node.input[:1], *node.input[2:3]} <= captured.keys():
                    found.setdefault(captured[node.input[0]], set()).add(captured[node.input[2]])
    return {table: min(defaults) for table, defaults in found.items() if len(defaults) == 1}


class LoadedOptimizer(LoadedObject):
    """An optimiser of Keras 2, which has slots for the variables that it trained."""

    _self_slots: Sequence[tuple[Any, str, Any]] = ()

    def get_slot_names(self) -> list[str]:
        return list(dict.fromkeys(name for _, name, _ in self._self_slots))

    def get_slot(self, var: Any, slot_name: str) -> Any:
        for variable, name, slot in self._self_slots:
            if variable is var and name == slot_name:
                return slot
        raise KeyError(f"The optimiser has no slot {slot_name!r} for {var.name}. It has {self.get_slot_names()}.")


@dataclasses.dataclass
class Saveable:
    """The two functions with which an object gave its state to checkpoints, and took it back."""

    name: str
    save: ImportedTrace
    restore: ImportedTrace

    def tensors(self) -> dict[str, Any]:
        """By their names or, for an older kind of saveable, by what follows its name in their keys."""
        found = outlines.filled(self.save.result, iter(self.save.run([convert_to_tensor("")] * (self.name != BY_NAME))))
        return found if self.name == BY_NAME else {each["name"].numpy().decode(): each["tensor"] for each in found}

    def restoring(self, tensors: Mapping[str, Tensor]) -> ImportedTrace:
        """The step that restores these. An older saveable takes them in the order in which it names them."""
        order = sorted(tensors)
        if self.name != BY_NAME:
            nodes = self.save.routine.graph.library.definitions[self.save.name].node_def
            texts = [b"".join(node.attr["value"].tensor.string_val) for node in nodes if node.op == "Const"]
            order.sort(key=lambda name: [*texts, name.encode()].index(name.encode()))
        return dataclasses.replace(self.restore, captures=[*map(tensors.get, order), *self.restore.captures])


class LoadedResource(LoadedObject):
    def __init__(self, resource: Resource) -> None:
        super().__init__("Resource")
        self._self_resource = resource

    @property
    def resource_handle(self) -> Tensor:
        """The tensor that ops take."""
        return self._self_resource.handle


class SelfSavingObject(LoadedResource):
    """Checkpoints go through the functions that it was saved with."""

    def __init__(self, saveables: Sequence[Saveable], resource: Resource) -> None:
        super().__init__(resource)
        self._self_saveables = saveables

    @property
    def _tensor_group(self) -> str:  # type: ignore[override]
        names = [each.name for each in self._self_saveables]
        return names[0] if len(names) == 1 and names[0] != BY_NAME else ""

    def _start_of(self, saveable: Saveable) -> str:
        return saveable.name if len(self._self_saveables) > 1 else ""

    def _serialize_to_tensors(self) -> dict[str, Any]:
        self._self_resource.set_up()
        return {self._start_of(each) + k: v for each in self._self_saveables for k, v in each.tensors().items()}

    def _restore_from_tensors(self, restored_tensors: Mapping[str, Any]) -> None:
        self._self_resource.set_up()
        for each in self._self_saveables:
            each.restoring({name: restored_tensors[self._start_of(each) + name] for name in each.tensors()}).run([])
