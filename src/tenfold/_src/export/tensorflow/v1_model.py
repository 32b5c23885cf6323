"""What a model of TensorFlow 1 is loaded as."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from tenfold._src.checkpoint.bundle_reader import CheckpointReader
from tenfold._src.export.native.objects import LoadedObject
from tenfold._src.export.tensorflow.restoring import Saver
from tenfold._src.export.tensorflow.traces import Resource
from tenfold._src.v1 import wrapping
from tenfold._src.v1.elements import include
from tenfold._src.v1.graph import NamedGraph

# By key: variables, or the names of tensors and operations.
Collections = Mapping[str, Sequence[Any]]


class SessionModel(LoadedObject):
    """It has `signatures`, `variables` and `asset_paths`, and any other part of its `graph` can be pruned out."""

    def __init__(self, saver: Saver, setups: Sequence[Resource], collections: Collections) -> None:
        super().__init__("SessionModel")
        self._self_saver, self._self_setups, self._self_collections = saver, setups, collections

    @property
    def graph(self) -> NamedGraph:
        if "_self_graph" not in vars(self):
            for each in self._self_setups:
                if not each.missing_ops:
                    each.set_up()
            graph = NamedGraph()
            include(graph, self._self_saver.graph, "", {})
            for key, values in self._self_collections.items():
                graph.get_collection_ref(key).extend(
                    graph.as_graph_element(x) if isinstance(x, str) else x for x in values
                )
            self._self_graph = graph
        return self._self_graph

    def prune(self, feeds: Any, fetches: Any, name: str | None = None, input_signature: Any = None) -> Any:
        """A function from `feeds` to `fetches`, which are nests of the graph's tensors or of their names."""
        return wrapping.pruned(self.graph, feeds, fetches, name or "pruned")

    def restore(self, path: Any) -> None:
        """Take the values in a checkpoint that this model's `Saver` wrote."""
        if not self._self_saver.name:
            raise AttributeError("This model has no saver. Read the values with `tf.train.load_checkpoint`.")
        dataclasses.replace(self._self_saver.step(CheckpointReader(path)), setups=self._self_setups).run([])

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_self_graph"}
