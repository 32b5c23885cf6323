"""A whole `MetaGraphDef`, from the objects and the traces that are being saved."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from tenfold._src.checkpoint import object_graph
from tenfold._src.checkpoint.snapshot import Snapshot
from tenfold._src.export.meta_graph import session, structures
from tenfold._src.export.meta_graph.functions import Served, Translator
from tenfold._src.export.meta_graph.objects import ObjectTree, user_object
from tenfold._src.export.meta_graph.state import Held, State
from tenfold._src.export.native.exporting import FunctionWriter, sources_of
from tenfold._src.export.native.objects import Tree, is_container
from tenfold._src.export.native.resources import ResourceWriter
from tenfold._src.export.native.signatures import SignatureMap
from tenfold._src.staging.concrete import ConcreteFunction
from tenfold._src.state.asset import Asset
from tenfold._src.state.revived import identifier_of
from tenfold._src.state.sharded_variable import ShardedVariable
from tenfold._src.state.tables import StaticHashTable
from tenfold._src.state.trackable import SavedFunction
from tenfold._src.state.variable import Variable
from tenfold._src.tf_ops.exporting.table import NoForm
from tenfold._src.tf_ops.exporting.writing import GraphDefWriter
from tenfold._src.wire import model_protos
from tenfold._version import TENSORFLOW_VERSION, __version__

# TensorFlow restores only what its objects lead to. So the root has this child, for whatever else its functions use.
_UNATTACHED = "_function_state"


class MetaGraphWriter:
    """`proto` is the result, and `problems` has a message for each function that TensorFlow cannot run."""

    def __init__(
        self,
        tree: Tree,
        signatures: Mapping[str, Any],
        aliases: Mapping[str, int],
        tags: Sequence[str],
        writer: FunctionWriter,
        resources: ResourceWriter,
    ) -> None:
        self.proto = model_protos.MetaGraphDef(
            meta_info_def={
                "tags": tags,
                "tensorflow_version": TENSORFLOW_VERSION,
                "tensorflow_git_version": f"tenfold-{__version__}",
                "stripped_default_attrs": True,
            }
        )
        self._writer, self._state = writer, State(resources, writer.traces(), _table_keys(tree[0][0]))
        self._translator = Translator(writer, self._state)
        graph_writer = GraphDefWriter(self.proto.graph_def)
        self._objects = objects = ObjectTree(self.proto.object_graph_def, graph_writer, len(tree))
        served = self._served(signatures)
        public = {at for _, _, edges in tree for name, at in edges.items() if not _is_private(name)}
        for position, (value, _, edges) in enumerate(tree):
            objects.link(position, edges)
            self._translator.is_private = position not in public and position not in aliases.values()
            self._describe(position, value)
        objects.link(0, {"signatures": (holder := objects.add(user_object("signature_map")))})
        objects.link(holder, objects.signatures(served))
        for alias, position in aliases.items():
            self.proto.meta_info_def.function_aliases.update(dict.fromkeys(objects.functions_of(position), alias))
        for path in resources.assets:
            self._state.of(Asset(path).asset_path)
        objects.finish(self._state.to_write())
        session.write(self.proto, graph_writer, self._state.to_write(), served)
        self.problems = list(self._translator.problems.values())

    def attach_rest(self, snapshot: Snapshot) -> None:
        """Give a path to all that the functions use, and the same one in the checkpoint if it has a value there."""
        objects, pairs = self._objects, [(0, 0)]
        matched = {0}
        for ours, theirs in pairs:
            stored = snapshot.children_of(theirs)
            for name, child in objects.children_of(ours).items():
                if name in stored and child not in matched:
                    matched.add(child)
                    pairs.append((child, stored[name]))
        # Those of the original tree come first, and all have a path.
        unmatched = {at: held.key for held, at in objects.positions.items() if at not in matched}
        if rest := {at: key for at, key in unmatched.items() if key or at >= objects.count}:
            name = _UNATTACHED
            while name in objects.children_of(0) or name in snapshot.children_of(0):
                name += "_"
            objects.link(0, {name: (holder := objects.add(user_object("_generic_user_object")))})
            objects.link(holder, {str(position): position for position in rest})
            snapshot.attach(name, {str(position): key for position, key in rest.items() if key})

    def _served(self, signatures: Mapping[str, Any]) -> dict[str, Served]:
        return {key: self._translator.served(key, *sources_of(function)) for key, function in signatures.items()}

    def _describe(self, position: int, value: Any) -> None:
        objects = self._objects
        if isinstance(value, SignatureMap):
            objects.describe(position, user_object("signature_map"))
            objects.link(position, objects.signatures(self._served(value.runnable())))
        elif isinstance(value, SavedFunction):
            objects.describe(position, self._function(value))
        elif (held := self._held(value)) and held not in objects.positions:
            objects.positions[held] = position
        elif held:
            objects.replace(position, objects.positions[held])
        elif not is_container(value):
            objects.describe(position, user_object(identifier_of(value)))
        else:
            objects.describe(
                position, user_object(f"trackable_{'dict' if isinstance(value, Mapping) else 'list'}_wrapper")
            )

    def _held(self, value: Any) -> Held | None:
        if isinstance(value, Variable | ShardedVariable):
            return self._state.of((value if isinstance(value, Variable) else next(iter(value))).handle)
        if isinstance(value, Asset):
            return self._state.of(value.asset_path)
        try:
            is_table = isinstance(value, StaticHashTable) or getattr(value, "_tensor_group", "") == "table"
            return self._state.of(value.resource_handle) if is_table else None
        except NoForm:
            return None

    def _function(self, staged: Any) -> Any:
        signature = structures.with_storable_defaults(self._writer.signature_of(staged))
        sources = self._writer.saved_sources(staged)
        concretes = [each for source in sources if (each := self._translator.concrete(source, signature))]
        if isinstance(staged, ConcreteFunction) and concretes:
            return self._objects.bare_function(
                concretes[0], structures.function_spec(signature), len(concretes[0].names)
            )
        return self._objects.function(
            concretes, structures.function_spec(signature, getattr(staged, "input_signature", None))
        )


def _is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("__")


def _table_keys(root: Any) -> dict[int, str]:
    """By the identity of their entries: how the keys of the tables in the checkpoint begin."""
    return {
        id(value.resource_handle.array.item()): f"{path}/.ATTRIBUTES/table"
        for value, path, _ in object_graph.walk(root)
        if getattr(value, "_tensor_group", "") == "table"
    }
