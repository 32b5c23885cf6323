"""The object tree of a saved model: what each node records, and what it becomes when it is loaded."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any

from tenfold._src.checkpoint.object_graph import breadth_first, resolved
from tenfold._src.core.containers import field_names
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.data.dataset import Dataset
from tenfold._src.data.stage import Stage
from tenfold._src.export.native import outlines, values
from tenfold._src.export.native.bodies import LoadedSlot
from tenfold._src.export.native.copying import LoadedDataset
from tenfold._src.export.native.resources import ResourceReader, ResourceWriter
from tenfold._src.export.native.signatures import SignatureMap
from tenfold._src.export.native.values import checked
from tenfold._src.state import tables
from tenfold._src.state.asset import Asset
from tenfold._src.state.module import Module
from tenfold._src.state.random_generator import Generator
from tenfold._src.state.revived import identifier_of
from tenfold._src.state.sharded_variable import ShardedVariable
from tenfold._src.state.trackable import ContainerView, SavedFunction, Trackable, children_of
from tenfold._src.state.variable import Variable

# Each object, with its path and the positions of its children.
Tree = list[tuple[Any, str, dict[str, int]]]
# So that a list whose last item is numbered in the billions is not allocated.
MAX_LIST_LENGTH = 1 << 20

_TABLE = {"key_dtype": "_key_dtype", "value_dtype": "_value_dtype", "name": "_name", "contents": "resource_handle"}
_MUTABLE = _TABLE | {"default": "_default_value", "value_shape": "_value_shape"}
# The classes that come back as themselves: each with its name in the file, and its attributes by theirs.
_REVIVED: dict[str, tuple[type, dict[str, str]]] = {
    "DenseHashTable": (tables.DenseHashTable, _MUTABLE | {"reserved": "_reserved"}),
    "MutableHashTable": (tables.MutableHashTable, _MUTABLE),
    "StaticHashTable": (tables.StaticHashTable, _TABLE | {"default": "_default_value"}),
    "StaticVocabularyTable": (tables.StaticVocabularyTable, _TABLE | {"buckets": "_num_oov_buckets"}),
    "Generator": (Generator, {"algorithm": "_alg"}),
}


def saved_children(value: Any, cache: dict[Any, Any]) -> dict[str, Any]:
    """The children that a saved model keeps. In `cache`, objects keep those that they make for one save."""
    if isinstance(value, SavedFunction | Variable | ShardedVariable | SignatureMap):
        return {}
    children = {name: resolved(child) for name, child in children_of(value, "savedmodel", cache=cache).items()}
    if fields := field_names(value):
        children = {str(fields.index(name)): child for name, child in children.items()}
    if isinstance(value, LoadedObject) and isinstance(vars(value).get("signatures"), SignatureMap):
        children["signatures"] = vars(value)["signatures"]  # even if it has none
    return {name: child for name, child in children.items() if child is not None}


def walk(root: Any, cache: dict[Any, Any], left_out: Collection[int] = ()) -> Tree:
    """Each object, breadth first, with its path and the positions of its children. `left_out` has identities."""

    def children(parent: Any) -> dict[str, Any]:
        found = {name: child for name, child in saved_children(parent, cache).items() if id(child) not in left_out}
        if parent is root:  # Its signatures are the model's.
            found.pop("signatures", None)
        return found

    return breadth_first([root], children, lambda path, name: f"{path or ''}.{name}".removeprefix("."))


def describe(value: Any, resources: ResourceWriter) -> dict[str, Any]:
    """The node for anything but a function, without its children."""
    if isinstance(value, Variable | Asset):
        tensor = value.handle if isinstance(value, Variable) else value.asset_path
        return {"kind": "resource", "resource": resources.add(tensor)}
    if isinstance(value, ShardedVariable):
        return {"kind": "sharded", "name": value.name, "shards": [resources.add(shard.handle) for shard in value]}
    if isinstance(value, Dataset):
        spec = values.encode(value._structure)
        return {"kind": "dataset", "resource": resources.add(value._variant_tensor), "element_spec": spec}
    if is_container(value):
        names = getattr(value, "_fields", None) or getattr(value, "_self_fields", None)
        return {"kind": "dict" if isinstance(value, Mapping) else "list"} | ({"fields": list(names)} if names else {})
    for name, (kind, attributes) in _REVIVED.items():
        if isinstance(value, kind):
            store = lambda tensor: {"tensor": resources.add(tensor)}  # noqa: E731
            fields = {field: values.encode(getattr(value, attribute), store) for field, attribute in attributes.items()}
            return {"kind": name, "fields": fields}
    name = vars(value).get("_self_class_name", type(value).__name__)
    node = {"kind": "object", "class": name}
    identifier = identifier_of(value)
    return node if identifier == Trackable._object_identifier else node | {"identifier": identifier}


def is_container(value: Any) -> bool:
    return isinstance(value, ContainerView) or not isinstance(value, Trackable)


class _UnlessSaved:
    """A property of modules, which gives way to a saved attribute of its name."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._property = vars(Module)[name]

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else self._property.__get__(instance)


_KERAS_METHODS = ("compile", "evaluate", "fit", "predict", "summary")
_NOT_KERAS = (
    " `tf.saved_model.load` gives no Keras model. Call one of its `signatures`, which `tenfold show` lists, or wrap "
    "the folder in `keras.layers.TFSMLayer`."
)


class LoadedObject(Module):
    """Stands for an object of any class, with the variables, functions and further objects that were its attributes."""

    name, name_scope, submodules = _UnlessSaved(), _UnlessSaved(), _UnlessSaved()
    variables, trainable_variables, non_trainable_variables = _UnlessSaved(), _UnlessSaved(), _UnlessSaved()

    def __init__(self, class_name: str) -> None:
        super().__init__(class_name.lower() if class_name.isascii() and class_name.isidentifier() else None)
        self._self_class_name = class_name

    def __getattr__(self, name: str) -> Any:
        """A value that the functions keep here for one another."""
        if name in kept_by(self):
            slot = kept_by(self)[name]
            case, tensors = slot.read()
            if case in slot.lone:
                return tensors[0]
            if case in slot.forms:
                return outlines.filled(slot.form(case), iter(tensors))
        advice = _NOT_KERAS if name in _KERAS_METHODS else ""
        raise AttributeError(f"The loaded object has no attribute {name!r}.{advice}", name=name, obj=self)

    def __setattr__(self, name: str, value: object) -> None:
        if not self.__tf_intercept_store__(name, value):
            super().__setattr__(name, value)

    def __tf_intercept_store__(self, name: str, value: object) -> bool:
        """Send an assignment to the slot of that name, if there is one. A trace calls this too."""
        if is_kept := name in kept_by(self) and name not in vars(self):
            kept_by(self)[name].assign(value)
        return is_kept

    def __repr__(self) -> str:
        return f"<loaded {self._self_class_name} at {id(self):#x}>"


def kept_by(value: Any) -> dict[str, LoadedSlot]:
    """The slots of a loaded object, by the names of the attributes that they were."""
    return vars(value).get("_self_kept", {})


class CallableLoadedObject(LoadedObject):
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return vars(self)["__call__"](*args, **kwargs)


class NamedList(list[Any]):
    """What a named tuple becomes. A tuple could not hold an object that in turn holds it."""

    def __init__(self, fields: list[str]) -> None:
        self._self_fields = fields

    def __getattr__(self, name: str) -> Any:
        fields = vars(self).get("_self_fields", [])[: len(self)]
        if name not in fields:
            raise AttributeError(f"The loaded tuple has no field {name!r}.", name=name, obj=self)
        return self[fields.index(name)]


def revive(node: dict[str, Any], resources: ResourceReader, function: Callable[[dict[str, Any]], Any]) -> Any:
    """The object for a node, as yet without its children."""
    match node["kind"]:
        case "resource":
            return resources.get(node["resource"])
        case "dataset":
            variant = checked(resources.get(node["resource"]), EagerTensor)
            if not isinstance(variant.array.item(), Stage):
                raise ValueError("a dataset has no stage")
            return LoadedDataset(variant, values.decode(node["element_spec"]))
        case "sharded":
            return ShardedVariable([resources.get(number) for number in node["shards"]], checked(node["name"], str))
        case "function" | "concrete_function":
            return function(node)
        case "dict":
            return {}
        case "list":
            return NamedList([checked(name, str) for name in node["fields"]]) if "fields" in node else []
        case "object":
            kind = CallableLoadedObject if "__call__" in node.get("children", ()) else LoadedObject
            return kind(checked(node["class"], str))
    revived, attributes = values.known(_REVIVED, node["kind"], "kind of object")
    made: Any = object.__new__(revived)
    for field, attribute in attributes.items():
        value = values.decode(node["fields"][field], lambda kind, number: resources.get(number))
        vars(made)["_self_handle" if isinstance(value, Tensor) and field == "contents" else attribute] = value
    return made


def attach(parent: Any, children: dict[str, Any]) -> None:
    if isinstance(parent, list):
        items = {int(name): child for name, child in children.items()}
        if not all(0 <= position < MAX_LIST_LENGTH for position in items):
            raise ValueError(f"a list is longer than the limit of {MAX_LIST_LENGTH}")
        parent += map(items.get, range(max(items, default=-1) + 1))
    else:
        (parent if type(parent) is dict else vars(parent)).update(children)
