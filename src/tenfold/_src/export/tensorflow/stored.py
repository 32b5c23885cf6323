"""The values that a SavedModel's checkpoint has for its objects."""

from __future__ import annotations

import bisect
import functools
import itertools
from collections.abc import Callable
from typing import Any

from tenfold._src.checkpoint.bundle_reader import CheckpointReader
from tenfold._src.checkpoint.object_graph import read_nodes
from tenfold._src.core.tensor import EagerTensor


class Stored:
    """The checkpoint describes the objects again, with numbers of its own. It is opened when first needed."""

    def __init__(self, objects: Any, opener: Callable[[], CheckpointReader]) -> None:
        self._objects, self._opener = objects, opener
        self._taken: set[str] = set()

    @functools.cached_property
    def reader(self) -> CheckpointReader:
        return self._opener()

    @functools.cached_property
    def _matches(self) -> dict[int, Any]:
        """By the number of an object, the node in the checkpoint that the same names lead to."""
        nodes, numbers, queue = read_nodes(self.reader), {0: 0}, [0]
        children = functools.cache(lambda at: {each.local_name: each.node_id for each in nodes[at].children})
        for number in queue:
            for edge in self._objects[number].children:
                if edge.node_id not in numbers and edge.local_name in children(numbers[number]):
                    numbers[edge.node_id] = children(numbers[number])[edge.local_name]
                    queue.append(edge.node_id)
        slots = {
            (at, each.original_variable_node_id, each.slot_name): each.slot_variable_node_id
            for at, node in enumerate(nodes)
            for each in node.slot_variables
        }
        for number in queue:
            for each in self._objects[number].slot_variables:
                key = numbers[number], numbers.get(each.original_variable_node_id, -1), each.slot_name
                if key in slots:
                    numbers[each.slot_variable_node_id] = slots[key]
        return {number: nodes[at] for number, at in numbers.items()}

    def keys_of(self, number: int) -> dict[str, str]:
        """By the name of each of an object's attributes, its key or the start of its keys."""
        node = self._matches.get(number)
        return {} if node is None else {each.name: each.checkpoint_key for each in node.attributes}

    def parts_of(self, start: str) -> dict[str, str]:
        """The keys that begin so, by what follows."""
        keys = self._sorted_keys
        found = itertools.takewhile(
            lambda at: keys[at].startswith(start), range(bisect.bisect_left(keys, start), len(keys))
        )
        return {keys[at].removeprefix(start): keys[at] for at in found}

    @functools.cached_property
    def _sorted_keys(self) -> list[str]:
        return sorted(self.reader.get_variable_to_shape_map())

    def take(self, key: str) -> EagerTensor:
        """No tensor is read twice, so the objects take no more memory than the files do."""
        if key in self._taken:
            raise ValueError(f"two objects have the value {key!r:.200}")
        self._taken.add(key)
        return EagerTensor(self.reader.read(key), self.reader.dtype_of(key))
