"""The guard against a variable being frozen or unfrozen, which changes what tapes watch and what modules list."""

from __future__ import annotations

from tenfold._src.ir.graph import Graph
from tenfold._src.ops.resource.variables import TRAINABILITY_CHANGED, VariableStorage, storage_of
from tenfold._src.staging.journal.guards import Guards


def guard_trainability(guards: Guards, graph: Graph) -> None:
    found = [storage_of(tensor) for tensor in graph.captured if tensor.dtype.element]
    storages = [each for each in found if isinstance(each, VariableStorage) and each not in graph.created]
    flags = [each.trainable for each in storages]
    if storages:
        is_as_traced = guards.constant(lambda: [each.trainable for each in storages] == flags)
        condition = f"not {guards.constant(TRAINABILITY_CHANGED)} or {is_as_traced}()"
        guards.require(condition, "a variable was frozen or unfrozen")
