"""The values of everything that is being saved, all from one moment between the steps of other threads."""

from __future__ import annotations

import collections
import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from tenfold._src.checkpoint.messages import ObjectGraph
from tenfold._src.checkpoint.object_graph import GRAPH_KEY, escaped, has_state, leading_to, walk
from tenfold._src.checkpoint.slots import has_slots, slots_among
from tenfold._src.core import dtypes, errors
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.ops.resource.variables import WRITE_LOCK
from tenfold._src.ops.rules import Array
from tenfold._src.state import steps
from tenfold._src.state.sharded_variable import ShardedVariable
from tenfold._src.state.variable import Variable


def between_steps(*roots: Any) -> contextlib.AbstractContextManager[None]:
    """The scope in which the objects under `roots` are read or restored."""
    return steps.paused(lambda: any(getattr(value, "_is_iterator", False) for value, _, _ in walk(*roots)))


class Snapshot:
    """Every tensor under `roots` by its key, and the description of the objects. It is made within `between_steps`.

    It copies nothing. A variable whose value it holds gets new memory if it is written before the snapshot has been.
    """

    def __init__(self, *roots: Any) -> None:
        self._tensors: collections.deque[tuple[str, Tensor | list[Tensor]]] = collections.deque()
        self._graph = graph = ObjectGraph()
        variables, found = [], walk(*roots)
        for value, path, edges in found:
            node = graph.nodes.add(children=[{"node_id": child, "local_name": name} for name, child in edges.items()])
            if isinstance(value, Variable | ShardedVariable):
                variables.append((value, path, node))
            elif has_state(value):
                self._add_object(value, path, node)
        variables += self._add_slots(found)
        # Variables go last, since the threads of an iterator may write them until it has been saved.
        with WRITE_LOCK:
            for each in variables:
                self._add_object(*each)

    def _add_slots(self, found: list[tuple[Any, str, Any]]) -> Iterator[tuple[Any, str, Any]]:
        """Link each optimiser to its slots. Gives those that had no node, each with its path and its new one."""
        nodes, optimizers = self._graph.nodes, [at for at, (value, _, _) in enumerate(found) if has_slots(value)]
        if not optimizers:
            return
        positions = {id(value): at for at, (value, _, _) in enumerate(found)}
        trained = {at: value for at, (value, _, _) in enumerate(found) if isinstance(value, Variable | ShardedVariable)}
        for owner in optimizers:
            for at, name, slot in slots_among(found[owner][0], trained):
                if (position := positions.get(id(slot))) is None:
                    position = len(nodes)
                    yield slot, f"{found[at][1]}/.OPTIMIZER_SLOT/{found[owner][1]}/{escaped(name)}", nodes.add()
                nodes[owner].slot_variables.add(
                    slot_name=name, original_variable_node_id=at, slot_variable_node_id=position
                )

    def children_of(self, position: int) -> dict[str, int]:
        return {each.local_name: each.node_id for each in self._graph.nodes[position].children}

    def attach(self, name: str, keys: dict[str, str]) -> None:
        """Give the root a child `name`, whose own children hold the values with these keys. A new one is a variable."""
        nodes = self._graph.nodes
        holders = {each.checkpoint_key: position for position, node in enumerate(nodes) for each in node.attributes}
        for key in keys.values():
            if key not in holders:
                holders[key] = len(nodes)
                nodes.add(attributes=[{"name": "VARIABLE_VALUE", "checkpoint_key": key}])
        nodes[0].children.add(node_id=len(nodes), local_name=name)
        nodes.add(children=[{"node_id": holders[key], "local_name": child} for child, key in keys.items()])

    def _add_object(self, value: Any, path: str, node: Any) -> None:
        stem, group = f"{path}/.ATTRIBUTES/", value._tensor_group
        if group:
            node.attributes.add(name=group, checkpoint_key=stem + group)
        for name, tensor in value._serialize_to_tensors().items():
            key = stem + group + escaped(name)
            if not group:
                full_name = value._shared_name if isinstance(value, Variable | ShardedVariable) else ""
                node.attributes.add(name=name, full_name=full_name, checkpoint_key=key)
            self.add(key, tensor)

    def add(self, key: str, value: object) -> None:
        held = [_tensor(key, shard) for shard in value] if isinstance(value, ShardedVariable) else _tensor(key, value)
        self._tensors.append((key, held))

    def arrays(self) -> Iterator[tuple[str, Array | list[Array]]]:
        """The values in the host's memory, each let go of as it is given. A list has the shards of a variable."""
        nodes = self._graph.nodes
        holders = leading_to(nodes, {position for position, node in enumerate(nodes) if node.attributes})
        for position, node in enumerate(nodes):
            node.has_checkpoint_values.value = position in holders
        self._tensors.append((GRAPH_KEY, EagerTensor(np.array(self._graph.SerializeToString(), object), dtypes.string)))
        while self._tensors:
            key, held = self._tensors.popleft()
            yield key, [np.asarray(each.array) for each in held] if isinstance(held, list) else np.asarray(held.array)


def _tensor(key: str, value: object) -> Tensor:
    tensor = convert_to_tensor(value)
    if tensor.dtype not in dtypes.COMPILABLE and tensor.dtype is not dtypes.string:
        raise errors.UnimplementedError(None, None, f"{key} is a {tensor.dtype.name}, which cannot be saved.")
    return tensor
