"""The objects of a model that TensorFlow 2 saved."""

from __future__ import annotations

import functools
from typing import Any

from tenfold._src.checkpoint.object_graph import CAPTURED, has_state
from tenfold._src.core import nest
from tenfold._src.export.native import objects, outlines
from tenfold._src.export.native.adopting import Adoption, restored
from tenfold._src.export.native.objects import CallableLoadedObject, LoadedObject
from tenfold._src.export.native.options import LoadOptions
from tenfold._src.export.native.resources import restored_variable
from tenfold._src.export.native.signatures import SignatureMap
from tenfold._src.export.native.values import entry
from tenfold._src.export.tensorflow import holders, structures
from tenfold._src.export.tensorflow.files import Folder, damaged
from tenfold._src.export.tensorflow.functions import FunctionReader
from tenfold._src.export.tensorflow.routines import ModelGraph
from tenfold._src.export.tensorflow.screening import Screening
from tenfold._src.export.tensorflow.stored import Stored
from tenfold._src.export.tensorflow.traces import ImportedTrace, Resource
from tenfold._src.state.asset import Asset
from tenfold._src.state.tables import Table
from tenfold._src.state.trackable import PRIVATE_PREFIX
from tenfold._src.state.variable import Variable, VariableAggregation, VariableSynchronization
from tenfold._src.tf_ops.attributes import read_dtype, read_shape
from tenfold._src.tf_ops.importing.gradients import InFunction, SavedGradient
from tenfold._src.tf_ops.importing.nodes import port_of

_CONTAINERS: dict[str, type] = {
    "trackable_list_wrapper": list,
    "trackable_tuple_wrapper": list,
    "trackable_dict_wrapper": dict,
}
MAX_OBJECTS, MAX_PATH_LENGTH = 500_000, 4096
_OWN_NAMES = frozenset(dir(LoadedObject))
_CAPTURABLE = ("variable", "constant", "asset")
# Loading runs these, and they are not kept.
_RESOURCE_STEPS = ("_create_resource", "_initialize", "_destroy_resource")


def _is_reserved(name: str) -> bool:
    """Whether a child of this name would hide something that a loaded object needs."""
    return name.startswith(PRIVATE_PREFIX) or (name.startswith("_") and name in _OWN_NAMES)


class ObjectReader:
    def __init__(
        self, folder: Folder, meta_graph: Any, assets: list[str], options: LoadOptions, adoption: Adoption
    ) -> None:
        self._folder, self._meta_graph, self._assets, self._options = folder, meta_graph, assets, options
        if len(meta_graph.object_graph_def.nodes) > MAX_OBJECTS:
            raise ValueError(f"it has over {MAX_OBJECTS} objects")
        self._nodes = list(meta_graph.object_graph_def.nodes)
        self._kinds = [node.WhichOneof("kind") for node in self._nodes]
        self._children = [{each.local_name: each.node_id for each in node.children} for node in self._nodes]
        if not all(0 <= child < len(self._nodes) for children in self._children for child in children.values()):
            raise ValueError("it refers to an object that it does not describe")
        self._adoption = adoption
        adoption.locate(self._children)
        self._graph = ModelGraph(meta_graph.graph_def)
        self._functions = FunctionReader(self._graph, meta_graph.object_graph_def.concrete_functions, self._captured)
        self._stored = Stored(self._nodes, folder.checkpoint)
        self._resources = {at: Resource(assets) for at, kind in enumerate(self._kinds) if kind == "resource"}
        self.made: dict[int, Any] = {}

    def root(self) -> Any:
        for number, kind in enumerate(self._kinds):
            if kind == "variable":
                self.made[number] = self._variable(number)
        self._describe_gradients()
        self._set_up_resources()
        for number in self._adoption.given.keys() & self.made.keys() & self._resources.keys():
            self.made[number] = self._adoption.object(number, "", functools.partial(self.made.get, number))
        root, attached = self._object(0, ""), self._attach_children()
        for number in list(attached):
            if isinstance(self.made[number], holders.LoadedOptimizer):
                self._attach_slots(number)
                attached.update(each.slot_variable_node_id for each in self._nodes[number].slot_variables)
        if not isinstance(root, LoadedObject):
            return root
        if others := [each for at, each in self.made.items() if isinstance(each, Variable) and at not in attached]:
            vars(root)[CAPTURED] = others
        if not isinstance(vars(root).setdefault("signatures", SignatureMap({})), SignatureMap):
            raise ValueError("`signatures` is another kind of object")
        return root

    def _attach_children(self) -> set[int]:
        """Make all that can be reached from the root, and give those numbers."""
        queue, path_lengths, gaps = [0], {0: 0}, 0
        for number in queue:
            parent, children = self.made[number], self._kept_children(number)
            if children:
                self._adoption.attach(number, parent, {name: self._object(at, name) for name, at in children.items()})
            for name, at in children.items():
                if at not in path_lengths:
                    path_lengths[at] = path_lengths[number] + len(name) + 1
                    queue.append(at)
            if path_lengths[number] > MAX_PATH_LENGTH:
                raise ValueError(f"an object's path is over {MAX_PATH_LENGTH} letters long")
            gaps += len(parent) - len(children) if type(parent) is list else 0
            if gaps > objects.MAX_LIST_LENGTH:
                raise ValueError(f"its lists have over {objects.MAX_LIST_LENGTH} gaps")
        return set(queue)

    def _attach_slots(self, number: int) -> None:
        slots = [
            (self.made[each.original_variable_node_id], each.slot_name, self.made[each.slot_variable_node_id])
            for each in self._nodes[number].slot_variables
        ]
        if not all(isinstance(variable, Variable) and isinstance(slot, Variable) for variable, _, slot in slots):
            raise ValueError("a slot is no variable")
        vars(self.made[number]).update(_self_slots=slots, _slots=[slot for *_, slot in slots])

    def aliases(self) -> dict[str, Any]:
        """By each name in `function_aliases`, the function that has those traces, or else a list of them."""
        traces: dict[str, set[str]] = {}
        for name, alias in self._meta_graph.meta_info_def.function_aliases.items():
            if name in self._meta_graph.object_graph_def.concrete_functions:
                traces.setdefault(alias, set()).add(name)
        owners = {name: at for at, node in enumerate(self._nodes) for name in node.function.concrete_functions}
        found = {}
        for alias, names in traces.items():
            numbers = [owners[name] for name in sorted(names) if name in owners]
            is_whole = numbers and names >= set(self._nodes[numbers[0]].function.concrete_functions)
            found[alias] = self._object(numbers[0], alias) if is_whole else self._functions.traces_named(names, alias)
        return found

    def _kept_children(self, number: int) -> dict[str, int]:
        made, children = self.made[number], self._children[number]
        if type(made) is list:
            return {name: at for name, at in children.items() if name.isdecimal()}
        if not isinstance(made, LoadedObject) and number not in self._adoption.given:
            return children if type(made) is dict else {}
        left_out = _RESOURCE_STEPS if number in self._resources else ()
        return {k: at for k, at in children.items() if not _is_reserved(k) and k not in left_out}

    def _object(self, number: int, name: str) -> Any:
        if number not in self.made:
            identifier = self._nodes[number].user_object.identifier
            self.made[number] = self._adoption.object(number, identifier, lambda: self._make(number, name))
        return self.made[number]

    def _captured(self, number: int) -> Any:
        if number in self._resources:
            return self._resources[number]
        if entry(self._kinds, number) not in _CAPTURABLE:
            raise ValueError(f"a function captures object {number}, which is no tensor")
        return self._object(number, "")

    def _describe_gradients(self) -> None:
        saved, library = self._meta_graph.object_graph_def.concrete_functions, self._graph.library
        for name in (each.gradient_func for each in library.proto.registered_gradients):
            if name in saved:
                results = nest.flatten(structures.decode(saved[name].output_signature))
                counts = [len(outlines.specs_of(each)) for each in results]
                captures = list(map(self._captured_by_gradient, saved[name].bound_inputs))
                library.gradients.saved[name] = SavedGradient(counts, captures)

    def _captured_by_gradient(self, number: int) -> Any:
        if entry(self._kinds, number) != "captured_tensor":
            return self._captured(number)
        tensor = self._nodes[number].captured_tensor
        return InFunction(tensor.concrete_function, port_of(tensor.name))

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
            served = self._meta_graph.signature_def if self._children[0].get("signatures") == number else {}
            defaults: dict[str, Any] = {key: served[key].defaults if key in served else {} for key in saved}
            return SignatureMap({key: self._functions.signature(saved[key], key, defaults[key]) for key in saved})
        if number in self._resources:
            return holders.LoadedResource(self._resources[number])
        if node.slot_variables:
            return holders.LoadedOptimizer("Optimizer")
        if identifier in _CONTAINERS:
            return _CONTAINERS[identifier]()
        return (CallableLoadedObject if "__call__" in children else LoadedObject)("UserObject")

    def _keys_of(self, number: int, label: str) -> dict[str, str]:
        """It is empty for an object that is left without a value. Only one with a `label` must have one."""
        if self._options.experimental_skip_checkpoint:
            return {}
        keys = self._stored.keys_of(number)
        if label and not keys and not self._options.allow_partial_checkpoint:
            reason = f"it has no value for {label}. To load the rest, pass `LoadOptions(allow_partial_checkpoint=True)`"
            raise damaged(self._stored.reader.index_path, reason, AssertionError)
        return keys

    def _variable(self, number: int) -> Any:
        saved = self._nodes[number].variable
        name = saved.name or "Variable"
        keys = self._keys_of(number, f"the variable {name!r:.200}")
        value = self._stored.take(keys["VARIABLE_VALUE"]) if keys else None
        if number in self._adoption.given:
            return restored(self._adoption.given[number], value)
        modes = VariableSynchronization(saved.synchronization), VariableAggregation(saved.aggregation)
        return restored_variable(value, read_dtype(saved.dtype), read_shape(saved.shape), name, saved.trainable, *modes)

    def _steps(self, number: int, name: str) -> list[ImportedTrace]:
        child = self._children[number].get(name)
        return [] if child is None else [self._functions.step(self._nodes[child])]

    def _set_up_resources(self) -> None:
        """As in TensorFlow, each is made, given the values in the checkpoint, and then initialised."""
        screening, resources = Screening(), dict(self._resources)
        bound = self._functions.captured(by_steps=True)
        for number, resource in resources.items():
            # The resource that initialises a graph of TensorFlow 1 has a creator that cannot run, and needs none.
            if number in bound:
                resource.creator = next(iter(self._steps(number, "_create_resource")), None)
            resource.pending = self._steps(number, "_initialize")
        for number, resource in resources.items():
            if (handle := screening.create(resource)) is not None:
                self._revive_table(number, handle)
        for number, node in enumerate(self._nodes):
            if node.saveable_objects and number not in self.made:
                self._revive_saveable(number, resources.setdefault(number, Resource(self._assets)), screening)
        for resource in resources.values():
            screening.set_up(resource)
        captured = self._functions.captured(by_steps=False)
        self._functions.setups += [each for at, each in resources.items() if at not in captured and not each.is_ready]
        self._find_defaults()

    def _revive_table(self, number: int, handle: Any) -> None:
        table = holders.table_of(handle)
        # Any other static table may be a vocabulary, whose buckets for unknown keys are only in its functions.
        if table is None or not (has_state(table) or self._nodes[number].registered_name == "tf.StaticHashTable"):
            return
        if has_state(table) and (keys := self._keys_of(number, "a table" * bool(self._nodes[number].saveable_objects))):
            (start,) = {key.removesuffix("-keys").removesuffix("-values") for key in keys.values()}
            if not holders.can_hold(table, self._stored.reader, start):
                return  # The model's own function converts them.
            table._restore_from_tensors({part: self._stored.take(start + part) for part in ("-keys", "-values")})
        self.made[number] = table

    def _find_defaults(self) -> None:
        tables = {number for number in self._resources if isinstance(self.made.get(number), Table)}
        saved = self._meta_graph.object_graph_def.concrete_functions
        for table, default in holders.default_objects(self._graph.library.definitions, saved, tables).items():
            if table in tables and entry(self._kinds, default) == "constant":
                self.made[table]._default_value = self._captured(default)

    def _revive_saveable(self, number: int, resource: Resource, screening: Screening) -> None:
        saved, saveables = self._nodes[number].saveable_objects, []
        keys = self._keys_of(number, "")
        for name in sorted(saved):
            numbers = saved[name].save_function, saved[name].restore_function
            saveables.append(holders.Saveable(name, *(self._functions.step(entry(self._nodes, at)) for at in numbers)))
            screening.check(saveables[-1].save)
            screening.check(saveables[-1].restore)
            parts = keys if name == holders.BY_NAME else self._stored.parts_of(keys[name]) if name in keys else {}
            if parts:
                resource.pending.insert(0, saveables[-1].restoring({k: self._stored.take(v) for k, v in parts.items()}))
        self.made[number] = holders.SelfSavingObject(saveables, resource)
