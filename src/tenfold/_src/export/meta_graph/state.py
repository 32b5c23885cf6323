"""What functions capture, as TensorFlow holds it: variables, assets, and resources that the model fills itself."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from tenfold._src.core import dtypes
from tenfold._src.core.dtypes import DType
from tenfold._src.core.shapes import Shape, least
from tenfold._src.core.tensor import EagerTensor, Operand, Tensor
from tenfold._src.export.native.resources import ResourceWriter
from tenfold._src.export.native.tracing import Outcome, Slot
from tenfold._src.ops.array.creation import zeros
from tenfold._src.ops.resource import variables
from tenfold._src.tf_ops.exporting import tables
from tenfold._src.tf_ops.exporting.fresh_draws import sets_seed
from tenfold._src.tf_ops.exporting.table import NoForm, raw
from tenfold._src.tf_ops.exporting.translating import function_of


def new_variable(operand: Operand, name: str) -> Any:
    handle = raw.VarHandleOp(dtype=operand.dtype.element, shape=operand.shape, shared_name=name, notes={"name": name})
    handle.operand, handle.dtype = operand, operand.dtype
    return handle


@dataclasses.dataclass(eq=False)
class Held:
    """`operand` is what a function takes for it."""

    operand: Operand
    # Its key in the checkpoint, or how a table's keys begin, if it is there.
    key: str | None = dataclasses.field(default=None, kw_only=True)


@dataclasses.dataclass(eq=False)
class HeldAsset(Held):
    position: int


@dataclasses.dataclass(eq=False)
class HeldVariable(Held):
    """One that is in the checkpoint. `entry` describes it, as `ResourceWriter` does."""

    entry: dict[str, Any]


@dataclasses.dataclass(eq=False)
class HeldResource(Held):
    """`create` takes a name for it and gives its handle, and `fill` takes the handle."""

    create: Callable[[str], Tensor]
    fill: Callable[[Tensor], None]


@dataclasses.dataclass(eq=False)
class HeldTable(HeldResource):
    table: tables.Table

    def __post_init__(self) -> None:
        # Any `NoForm` is then that of the function that uses it.
        function_of("trial", lambda: [self.create("trial")], [])


def _scratch_variable(dtype: DType, shape: Shape, value: Callable[[], Tensor] | None) -> HeldResource:
    def fill(handle: Tensor) -> None:
        if value is not None:
            variables.assign(handle, value())

    operand = Operand(dtypes.handle_of(dtype), shape)
    return HeldResource(operand, functools.partial(new_variable, operand), fill)


class State:
    """Makes each once. Iterating over `held` gives them in that order."""

    def __init__(self, resources: ResourceWriter, traces: Sequence[Outcome], table_keys: dict[int, str]) -> None:
        self.held: dict[Hashable, Held] = {}
        # Those that a function takes.
        self.used: set[Held] = set()
        self._resources, self._graphs, self._table_keys = resources, [each.graph for each in traces], table_keys
        self.sets_seed = any(sets_seed(each.graph, each.captured) for each in traces)

    def to_write(self) -> list[Held]:
        """All that is held, but for the scratch variables that no function takes."""
        return [each for each in self.held.values() if type(each) is not HeldResource or each in self.used]

    def entry_of(self, tensor: Tensor) -> dict[str, Any]:
        return self._resources.entries[self._resources.add(tensor)]

    def of(self, tensor: Tensor) -> Held:
        """For a variable's or a table's handle, an asset's path, or a constant. A shard gives its whole variable."""
        entry = self.entry_of(tensor)
        key = entry["key"] if "rows" in entry else id(entry)
        if key not in self.held:
            self.held[key] = self._new(tensor, entry)
        return self.held[key]

    def _new(self, tensor: Tensor, entry: dict[str, Any]) -> Held:
        if entry["kind"] == "asset":
            return HeldAsset(Operand(dtypes.string, ()), entry["file"])
        if entry["kind"] == "table":
            table = tables.described(tensor, self._graphs)
            key = self._table_keys.get(id(table.entries))
            return HeldTable(
                Operand(dtypes.resource, ()), table.create, (lambda _: None) if key else table.fill, table, key=key
            )
        if entry["kind"] == "constant":
            fields = {"synchronization": "AUTO", "aggregation": "NONE", "trainable": False, "name": "constant"}
            operand = Operand(dtypes.handle_of(tensor.dtype), tensor.dims)
            return HeldVariable(operand, {"dtype": tensor.dtype.name, **fields}, key=entry["key"])
        storage = tensor.array
        if entry["kind"] == "random":
            value = EagerTensor(storage.read().copy(), storage.dtype)
            return _scratch_variable(storage.dtype, storage.shape, lambda: value)
        if entry["key"] is None:
            return _scratch_variable(storage.dtype, storage.shape, None)
        shape = storage.shape
        if "rows" in entry:
            shape = (self._resources.row_count(entry["key"]), *storage.shape[1:])
        return HeldVariable(Operand(tensor.dtype, shape), entry, key=entry["key"])

    def case_of(self, slot: Slot) -> Held:
        """The variable that says which of its cases a slot is in."""
        return self.held.setdefault(slot, _scratch_variable(dtypes.int32, (), lambda: zeros([], dtypes.int32)))

    def tensors_of(self, slot: Slot, case: int) -> list[Held]:
        """The variables that hold a slot's tensors while it is in this case."""
        found = []
        for position, (leaf, shape) in enumerate(
            zip(slot.cases[case].treedef.leaves(), slot.cases[case].shapes, strict=True)
        ):
            if not leaf.dtype.is_numpy_compatible:
                raise NoForm(f"the object that is kept in `{slot.label}`")
            blank = functools.partial(zeros, least(shape), leaf.dtype)
            value = blank if case else functools.partial(slot.tensors.__getitem__, position)
            found.append(self.held.setdefault((slot, case, position), _scratch_variable(leaf.dtype, shape, value)))
        return found
