"""The traces of a SavedModel's functions, and the resources that must be set up before those run."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from tenfold._src.core import errors, shapes
from tenfold._src.core.context import graph_scope
from tenfold._src.core.specs import TensorSpec
from tenfold._src.core.tensor import Tensor
from tenfold._src.export.native import outlines
from tenfold._src.export.native.bodies import Trace
from tenfold._src.export.native.copying import copied
from tenfold._src.export.native.resources import as_input
from tenfold._src.export.tensorflow.routines import Routine, all_nodes
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.ops.resource.variables import WRITE_LOCK
from tenfold._src.staging.journal.journal import journalling
from tenfold._src.state.variable import variable_behind
from tenfold._src.tf_ops.importing.library import missing_ops_error
from tenfold._src.tf_ops.importing.resources import VARIABLE_OPS, is_source
from tenfold._src.wire.paths import confined_to


@dataclasses.dataclass(eq=False)
class ImportedTrace(Trace):
    """Nothing of its routine is read until it is first run."""

    routine: Routine
    # The resources that no function captures, whose initializers fill the tables that nodes name.
    setups: Sequence[Resource] = ()
    # Where each argument of the routine is among the tensors that are given, if that is not in order.
    order: Sequence[int] | None = None

    @property
    def name(self) -> str:
        return self.routine.name

    def own_missing_ops(self) -> set[str]:
        return set(self.routine.graph.library.survey(self.routine.nodes()).missing)

    def missing_ops(self) -> set[str]:
        missing, needed = self.own_missing_ops(), [each for each in self.captures if isinstance(each, Resource)]
        if any(each.missing_ops for each in self.setups) and self._names_state():
            needed += self.setups
        return missing.union(*(each.missing_ops for each in needed))

    def _names_state(self) -> bool:
        """Whether a node stands for a table, or for a variable that has no value yet."""
        library = self.routine.graph.library
        for node in all_nodes(self.routine):
            if node.op in VARIABLE_OPS:
                if library.resources.state_of(node, (), library.attributes_of(node))._storage.value is None:
                    return True
            elif library.is_known(node.op) and is_source(library.signature_of(node.op)):
                return True
        return False

    def fault(self) -> Exception | None:
        try:
            missing = self.missing_ops()
        except errors.OpError as error:
            return error
        return missing_ops_error(missing, f"The loaded function `{self.name}`") if missing else None

    def run(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        if fault := self.fault():
            raise fault
        for each in self.setups:
            if not each.missing_ops:
                each.set_up()
        given = tensors if self.order is None else [tensors[place] for place in self.order]
        outputs, specs = self.routine([*given, *map(as_input, self.captures)]), outlines.specs_of(self.result)
        if len(outputs) != len(specs) or not _fit_composites(self.result, iter(outputs)):
            raise errors.DataLossError(None, None, f"The results of the loaded function `{self.name}` do not fit it.")
        for output, spec in zip(outputs, specs, strict=True):
            _take_shape(output, spec.shape._dims)
        return outputs

    def __deepcopy__(self, memo: dict[int, Any]) -> ImportedTrace:
        twin = memo[id(self)] = copy.copy(self)
        twin.captures = [copied(each, memo) for each in self.captures]
        twin.routine, twin.setups = copy.deepcopy((self.routine, self.setups), memo)
        return twin


def _fit_composites(result: Any, outputs: Iterator[Tensor]) -> bool:
    """A lone tensor may differ from its spec, which a signature that was written by hand often misstates."""
    leaves: list[Any] = []
    outlines.mapped(leaves.append, result)
    parts = [(leaf, spec, next(outputs)) for leaf in leaves for spec in outlines.specs_of(leaf)]
    return all(isinstance(leaf, TensorSpec) or spec.is_compatible_with(output) for leaf, spec, output in parts)


def _take_shape(output: Tensor, saved: shapes.Shape) -> None:
    """TensorFlow may have known more of a result's shape than tracing finds."""
    is_computed = isinstance(output, SymbolicTensor) and output.node is not None and output.dtype.is_numpy_compatible
    if is_computed and shapes.compatible(output.dims, saved) and shapes.widen(output.dims, saved) != saved:
        output.set_shape(saved)


@dataclasses.dataclass
class UnloadableTrace(Trace):
    """That of a function whose arguments or results tenfold has no kind of value for."""

    label: str
    reason: str

    @property
    def name(self) -> str:
        return self.label

    def fault(self) -> Exception:
        return errors.UnimplementedError(None, None, f"The loaded function `{self.label}` cannot run: {self.reason}.")

    def run(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        raise self.fault()


class Resource:
    """State that the model's own graph makes and fills. Those steps can read only the files in `assets`."""

    def __init__(self, assets: Collection[str]) -> None:
        self.assets = assets
        # The steps that are still to be run. The creator gives the handle.
        self.creator: ImportedTrace | None = None
        self.pending: list[ImportedTrace] = []
        self.missing_ops: set[str] = set()
        # A variable, or the handle of other state.
        self._state: Any = None
        self._is_busy = False

    @property
    def is_ready(self) -> bool:
        return self.creator is None and not self.pending

    @property
    def handle(self) -> Tensor:
        if self.missing_ops:
            raise missing_ops_error(self.missing_ops, "A resource of the loaded model")
        self.set_up()
        if self._state is None:
            raise errors.DataLossError(None, None, "The loaded model uses a resource that it does not make.")
        return as_input(self._state)

    def create(self) -> Tensor | None:
        if self.creator is not None:
            # A vocabulary table that has only buckets gives no handle.
            handle = next(iter(self._run(self.creator)), None)
            self._state = variable_behind(handle) if handle is not None and handle.dtype.element else handle
            self.creator = None
        return None if self._state is None else as_input(self._state)

    def set_up(self) -> None:
        if self.is_ready:
            return
        with WRITE_LOCK:
            if not self._is_busy:
                self.create()
                while self.pending:
                    self._run(self.pending[0])
                    del self.pending[0]

    def _run(self, step: ImportedTrace) -> list[Tensor]:
        self._is_busy = True
        try:
            with graph_scope(None), journalling(None), confined_to(self.assets):
                return step.run([])
        finally:
            self._is_busy = False

    def __deepcopy__(self, memo: dict[int, Any]) -> Resource:
        twin = memo[id(self)] = copy.copy(self)
        twin.creator, twin.pending = copy.deepcopy((self.creator, self.pending), memo)
        twin._state = copied(self._state, memo)
        return twin
