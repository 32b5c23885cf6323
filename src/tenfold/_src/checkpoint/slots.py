"""Slots: the variables that an older optimiser keeps for each one that it trains, such as its momentum.

No object has a slot as its child. A checkpoint holds one only if it holds both the optimiser and the variable.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tenfold._src.checkpoint.bundle_reader import CheckpointReader
from tenfold._src.state.trackable import Trackable


def has_slots(value: Any) -> bool:
    return isinstance(value, Trackable) and hasattr(type(value), "get_slot_names") and hasattr(type(value), "get_slot")


def _slot_of(optimizer: Any, variable: Any, name: str) -> Any:
    with contextlib.suppress(KeyError, AttributeError):
        return optimizer.get_slot(variable, name)
    return None


def slots_among(optimizer: Any, variables: Mapping[int, Any]) -> Iterator[tuple[int, str, Any]]:
    """Each slot that `optimizer` has for one of `variables`, with that variable's key and the slot's name."""
    for name in optimizer.get_slot_names():
        for key, variable in variables.items():
            if (slot := _slot_of(optimizer, variable, name)) is not None:
                yield key, name, slot


def matching_slots(
    reader: CheckpointReader, nodes: Sequence[Any], at: int, optimizer: Any, variables: Mapping[int, Any], wanted: Any
) -> Iterator[tuple[int, Any]]:
    """The `wanted` nodes of the slots of the optimiser at node `at`, each with its slot, which is made if need be."""
    for each in nodes[at].slot_variables:
        variable = variables.get(each.original_variable_node_id)
        if variable is None or each.slot_variable_node_id not in wanted:
            continue
        slot = _slot_of(optimizer, variable, each.slot_name)
        if slot is None and hasattr(type(optimizer), "add_slot"):
            shape = reader.shape_of(nodes[each.slot_variable_node_id].attributes[0].checkpoint_key)
            slot = optimizer.add_slot(variable, each.slot_name, shape=shape)
        if slot is not None:
            yield each.slot_variable_node_id, slot
