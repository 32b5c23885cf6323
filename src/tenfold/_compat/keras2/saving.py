"""The names through which Keras 2 saves and loads."""

from __future__ import annotations

import abc
import contextlib
import types
from collections.abc import Callable, Sequence
from typing import Any

import tenfold as tf
from tenfold._src.checkpoint import folder, view
from tenfold._src.checkpoint.object_graph import has_state
from tenfold._src.export import loading, saving
from tenfold._src.export.native import values
from tenfold._src.export.tensorflow import holders, structures
from tenfold._src.export.tensorflow.files import Folder
from tenfold._src.lib.extension_types.extension_type import ExtensionType, ExtensionTypeSpec
from tenfold._src.staging.function import Function
from tenfold._src.state import revived, tables, trackable
from tenfold._src.wire.paths import as_path


class NamedFunction(abc.ABC):  # noqa: B024
    """Every staged function is an instance. Its constructor takes a name second."""

    def __new__(cls, python_function: Callable[..., Any], name: str, input_signature: Any = None) -> Any:
        function = Function(python_function, input_signature)
        function.name = name
        return function


NamedFunction.register(Function)


class ObjectGraphView(view.TrackableView):
    def breadth_first_traversal(self) -> tuple[list[Any], view.Routes]:
        tree = self.tree()
        objects = [trackable.as_trackable(value) for value, _, _ in tree]
        return objects, view.Routes(objects, [edges for _, _, edges in tree])


def save_and_return_nodes(obj: Any, export_dir: Any, signatures: Any = None, options: Any = None) -> Any:
    tree = saving.save_tree(obj, export_dir, signatures, options)
    # Keras adds a file of its own, also on a worker that has left the model to the chief.
    tf.io.gfile.makedirs(export_dir)
    objects = [value for value, _, _ in tree]
    return objects, view.Routes(objects, [edges for _, _, edges in tree])


def parse_saved_model(export_dir: Any) -> Any:
    loading.require_model(path := as_path(export_dir))
    return types.SimpleNamespace(meta_graphs=Folder(path).meta_graphs())


def get_setter(proto: Any) -> Any:
    revival = revived.revival_of(proto.identifier)
    return revival and revival.setter


def update_checkpoint_state(save_dir: str, model_checkpoint_path: str, **options: Any) -> None:
    folder.record(save_dir, model_checkpoint_path)


def saveable_objects_from_trackable(obj: Any) -> dict[str, Callable[[], Any]]:
    """An object's own tensors as one saveable, which is read when it is called."""

    def saveable() -> Any:
        tensors = obj._serialize_to_tensors()

        def restore(restored: Sequence[Any], shapes: Any) -> None:
            given = [tf.convert_to_tensor(new, old.dtype) for new, old in zip(restored, tensors.values(), strict=True)]
            obj._restore_from_tensors(dict(zip(tensors, given, strict=True)))

        return types.SimpleNamespace(specs=[types.SimpleNamespace(tensor=t) for t in tensors.values()], restore=restore)

    return {"": saveable} if has_state(obj) else {}


def _specs_by_name() -> dict[str, type]:
    kinds: list[Any] = [ExtensionType]
    for kind in kinds:
        kinds += kind.__subclasses__()
    named = {f"{values.extension_name(kind)}.Spec": kind.Spec for kind in kinds[1:] if "__name__" in vars(kind)}
    plain = "TensorSpec RaggedTensorSpec SparseTensorSpec IndexedSlicesSpec TensorArraySpec OptionalSpec"
    return {f"tf.{name}": getattr(tf, name) for name in plain.split()} | named


def name_of_spec(kind: type) -> str:
    for name, known in _specs_by_name().items():
        if known is kind:
            return name
    advice = " Give its extension type a `__name__`." if issubclass(kind, ExtensionTypeSpec) else ""
    raise ValueError(f"The spec {kind.__qualname__} has no name under which it can be saved.{advice}")


def spec_called(name: str) -> type:
    if name not in (known := _specs_by_name()):
        raise ValueError(f"No TypeSpec has been registered with the name {name!r}. Import its extension type first.")
    return known[name]


NAMES: dict[str, dict[str, Any]] = {
    "tf.__internal__": {"load_context": contextlib.nullcontext},
    "tf.__internal__.function": {"Function": NamedFunction},
    "tf.__internal__.saved_model": {
        "decode_proto": structures.decode,
        "load_partial": loading.load_into,
        "parse_saved_model": parse_saved_model,
    },
    "tf.__internal__.saved_model.load": {
        "VersionedTypeRegistration": revived.Revival,
        "get_setter": get_setter,
        "register_revived_type": revived.register,
        "registered_identifiers": revived.identifiers,
    },
    "tf.__internal__.tracking": {
        "ObjectGraphView": ObjectGraphView,
        "saveable_objects_from_trackable": saveable_objects_from_trackable,
        "wrap": trackable.as_trackable,
    },
    "tf.__internal__.train": {"update_checkpoint_state": update_checkpoint_state},
    "tf.python.framework.type_spec_registry": {"get_name": name_of_spec, "lookup": spec_called},
    "tf.python.ops.lookup_ops": {"LookupInterface": tables.Table},
    "tf.python.saved_model.save": {"save_and_return_nodes": save_and_return_nodes},
    "tf.python.trackable.resource": {"RestoredResource": holders.LoadedResource},
}
