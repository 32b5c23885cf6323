"""The objects of a model that TensorFlow 2 saved."""

from __future__ import annotations

from typing import Any

from tenfold._src.checkpoint.object_graph import CAPTURED, walk
from tenfold._src.export.native import objects
from tenfold._src.export.native.objects import CallableLoadedObject, LoadedObject
from tenfold._src.export.native.options import LoadOptions
from tenfold._src.export.native.resources import restored_variable
from tenfold._src.export.native.signatures import SignatureMap
from tenfold._src.export.native.values import entry
from tenfold._src.export.tensorflow.files import Folder, damaged
from tenfold._src.export.tensorflow.functions import FunctionReader
from tenfold._src.export.tensorflow.routines import ModelGraph
from tenfold._src.export.tensorflow.stored import Stored
from tenfold._src.export.tensorflow.tables import table_of
from tenfold._src.export.tensorflow.traces import Resource, Screening
from tenfold._src.state.asset import Asset
from tenfold._src.state.trackable import PRIVATE_PREFIX
from tenfold._src.state.variable import Variable, VariableAggregation, VariableSynchronization
from tenfold._src.tf_ops.attributes import read_dtype, read_shape

_CONTAINERS: dict[str, type] = {
    "trackable_list_wrapper": list,
    "trackable_tuple_wrapper": list,
    "trackable_dict_wrapper": dict,
}
_CAPTURABLE = ("variable", "constant", "asset")
# Loading runs these, and they are not kept.
_RESOURCE_STEPS = ("_create_resource", "_initialize", "_destroy_resource")


class ObjectReader:
    def __init__(self, folder: Folder, meta_graph: Any, assets: list[str], options: LoadOptions) -> None:
        self._folder, self._meta_graph, self._assets, self._options = folder, meta_graph, assets, options
        self._nodes = list(meta_graph.object_graph_def.nodes)
        self._kinds = [node.WhichOneof("kind") for node in self._nodes]
        self._children = [{each.local_name: each.node_id for each in node.children} for node in self._nodes]
        if not all(0 <= child < len(self._nodes) for children in self._children for child in children.values()):
            raise ValueError("it refers to an object that it does not describe")
        self._graph = ModelGraph(meta_graph.graph_def)
        self._functions = FunctionReader(self._graph, meta_graph.object_graph_def.concrete_functions, self._captured)
        self._stored = Stored(self._nodes, folder.checkpoint)
        self._resources = {at: Resource(assets) for at, kind in enumerate(self._kinds) if kind == "resource"}
        self._made: dict[int, Any] = {}

    def root(self) -> Any:
        for number, kind in enumerate(self._kinds):
            if kind == "variable":
                self._made[number] = self._variable(number)
        self._set_up_resources()
        root, parents = self._object(0, ""), [0]
        seen = set(parents)
        for number in parents:
            children = self._kept_children(number)
            if children:
                objects.attach(self._made[number], {name: self._object(at, name) for name, at in children.items()})
            parents += [at for at in dict.fromkeys(children.values()) if at not in seen]
            seen.update(children.values())
        if not isinstance(root, LoadedObject):
            return root
        attached = {id(value) for value, _, _ in walk(root)}
        if others := [each for each in self._made.values() if isinstance(each, Variable) and id(each) not in attached]:
            vars(root)[CAPTURED] = others
        vars(root).setdefault("signatures", SignatureMap({}))
        return root

    def _kept_children(self, number: int) -> dict[str, int]:
        made, children = self._made[number], self._children[number]
        if type(made) is list:
            return {name: at for name, at in children.items() if name.isdecimal()}
        if not isinstance(made, LoadedObject):
            return children if type(made) is dict else {}
        left_out = _RESOURCE_STEPS if number in self._resources else ()
        return {k: at for k, at in children.items() if not k.startswith(PRIVATE_PREFIX) and k not in left_out}

    def _object(self, number: int, name: str) -> Any:
        if number not in self._made:
            self._made[number] = self._make(number, name)
        return self._made[number]

    def _captured(self, number: int) -> Any:
        if number in self._resources:
            return self._resources[number]
        if entry(self._kinds, number) not in _CAPTURABLE:
            raise ValueError(f"a function captures object {number}, which is no tensor")
        return self._object(number, "")

    def _make(self, number: int, name: str) -> Any:
        node, children = self._nodes[number], self._children[number]
        match self._kinds[number]:
            case "function":
                return self._functions.function(node.function, name)
            case "bare_concrete_function":
                return self._functions.concrete(node.bare_concrete_function, name)
            case "asset":
                return Asset(entry(self._assets, node.asset.asset_file_def_index))
            case "constant":
                constant = self._graph.nodes[node.constant.operation]
                if constant.op != "Const":
                    raise ValueError(f"the {constant} is no constant")
                return self._graph.library.attributes_of(constant)["value"]
        identifier = node.user_object.identifier
        if identifier == "signature_map":
            saved = {key: self._nodes[at].bare_concrete_function for key, at in children.items()}
            return SignatureMap({key: self._functions.signature(each, key) for key, each in saved.items()})
        if identifier in _CONTAINERS:
            return _CONTAINERS[identifier]()
        return (CallableLoadedObject if "__call__" in children else LoadedObject)("UserObject")

    def _keys_of(self, number: int, label: str) -> dict[str, str]:
        """It is empty for an object that is to be left without a value."""
        if self._options.experimental_skip_checkpoint:
            return {}
        keys = self._stored.keys_of(number)
        if not keys and not self._options.allow_partial_checkpoint:
            reason = f"it has no value for {label}. To load the rest, pass `LoadOptions(allow_partial_checkpoint=True)`"
            raise damaged(self._stored.reader.index_path, reason, AssertionError)
        return keys

    def _variable(self, number: int) -> Any:
        saved = self._nodes[number].variable
        name = saved.name or "Variable"
        keys = self._keys_of(number, f"the variable {name!r:.200}")
        value = self._stored.take(keys["VARIABLE_VALUE"]) if keys else None
        modes = VariableSynchronization(saved.synchronization), VariableAggregation(saved.aggregation)
        return restored_variable(value, read_dtype(saved.dtype), read_shape(saved.shape), name, saved.trainable, *modes)

    def _set_up_resources(self) -> None:
        screening, saved = Screening(), self._meta_graph.object_graph_def.concrete_functions
        own = set[str]()
        for number, resource in self._resources.items():
            creator, initializer = (self._children[number].get(name) for name in _RESOURCE_STEPS[:2])
            resource.creator = None if creator is None else self._functions.step(self._nodes[creator])
            resource.initializer = None if initializer is None else self._functions.step(self._nodes[initializer])
            own.update(each.name for each in resource.steps())
        for number, resource in self._resources.items():
            if screening.admits(resource, resource.creator) and (handle := resource.create()) is not None:
                self._revive_table(number, handle)
        for resource in self._resources.values():
            if screening.admits(resource, resource.initializer) and resource.creator is None:
                resource.set_up()
        captured = {number for name in saved if name not in own for number in saved[name].bound_inputs}
        self._functions.setups += [each for at, each in self._resources.items() if at not in captured and each.steps()]

    def _revive_table(self, number: int, handle: Any) -> None:
        if (table := table_of(handle)) is None:
            return
        self._made[number] = table
        if self._nodes[number].saveable_objects and (keys := self._keys_of(number, "a table")):
            (start,) = {key.removesuffix("-keys").removesuffix("-values") for key in keys.values()}
            table._restore_from_tensors({part: self._stored.take(start + part) for part in ("-keys", "-values")})
