"""The modules that pickles from the first release name, so that those still load."""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

from tenfold._compat.namespaces import ExistingModule

# For each module, by its old name below `tenfold`: where it is below `tenfold._src`, and the names that pickles use.
_MOVED = {
    "core.dtypes": ("core.dtypes", "as_dtype"),
    "core.shapes": ("core.shapes", "TensorShape"),
    "core.specs": ("core.specs", "TensorSpec"),
    "core.tensor": ("core.tensor", "EagerTensor Reference"),
    "data._dataset": ("data.dataset", "DatasetSpec"),
    "data._iterator": ("data.iterator", "IteratorSpec"),
    "data._optional": ("data.optional", "OptionalSpec"),
    "data._structure": ("data.structure", "NoneTensorSpec Structure"),
    "ops.indexed_slices": ("ops.array.indexed_slices", "IndexedSlices IndexedSlicesSpec"),
    "ops.ragged.partition": ("ops.ragged.partition", "RowPartition"),
    "ops.ragged.ragged_tensor": ("ops.ragged.ragged_tensor", "RaggedTensor"),
    "ops.ragged.spec": ("ops.ragged.spec", "RaggedTensorSpec"),
    "ops.sparse.sparse_tensor": ("ops.sparse.sparse_tensor", "SparseTensor SparseTensorSpec"),
    "state.module": ("state.module", "Module"),
    "state.random_generator": ("state.random_generator", "Generator"),
    "state.scopes": ("state.scopes", "name_scope"),
    "state.sharded_variable": ("state.sharded_variable", "ShardedVariable"),
    "state.variable": ("state.variable", "Variable VariableAggregation VariableSynchronization _restore"),
    "transforms.tensor_array": ("ops.control.tensor_array", "TensorArraySpec"),
    "core.errors": ("core.errors", "NotFoundError _restore"),
}


class PickledModuleFinder:
    def find_spec(
        self, fullname: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package, _, old = fullname.partition(".")
        if package != "tenfold" or not any(f"{known}.".startswith(f"{old}.") for known in _MOVED):
            return None
        module = ModuleType(fullname)
        module.__path__ = []
        if old in _MOVED:
            place, names = _MOVED[old]
            home = importlib.import_module(f"tenfold._src.{place}")
            vars(module).update({name: getattr(home, name) for name in names.split()})
        return ModuleSpec(fullname, ExistingModule(module), is_package=True)  # type: ignore[arg-type]
