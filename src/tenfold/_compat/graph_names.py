"""The private paths from which programs import the messages of graphs and models, and the freezing of functions."""

from __future__ import annotations

from typing import Any

from tenfold._src.wire import graph_protos, model_protos, protos

_MESSAGES = {
    "framework.attr_value": "AttrValue NameAttrList",
    "framework.full_type": "FullTypeDef",
    "framework.function": "FunctionDef FunctionDefLibrary GradientDef RegisteredGradient",
    "framework.graph": "GraphDef",
    "framework.node_def": "NodeDef",
    "framework.op_def": "OpDef OpDeprecation OpList",
    "framework.tensor": "TensorProto",
    "framework.tensor_shape": "TensorShapeProto",
    "framework.versions": "VersionDef",
    "protobuf.meta_graph": "AssetFileDef CollectionDef MetaGraphDef SignatureDef TensorInfo",
    "protobuf.saved_model": "SavedModel",
    "protobuf.saved_object_graph": "SavedObject SavedObjectGraph",
    "protobuf.saver": "SaverDef",
    "protobuf.struct": "StructuredValue",
}
_CLASSES = {**vars(protos), **vars(graph_protos), **vars(model_protos)}
_DATA_TYPES = protos.TensorProto.DESCRIPTOR.fields_by_name["dtype"].enum_type


def convert_variables_to_constants_v2(
    func: Any, lower_control_flow: bool = True, aggressive_inlining: bool = False
) -> Any:
    """A function like the concrete function `func`, in which the variables are constants with their present values.

    It takes and gives flat lists of tensors. Calls are always put in line, and control flow always stays in functions.
    """
    from tenfold._src.v1.freezing import frozen

    return frozen(func)


def convert_variables_to_constants_v2_as_graph(
    func: Any, lower_control_flow: bool = True, aggressive_inlining: bool = False
) -> tuple[Any, Any]:
    """The frozen function, and its `GraphDef`."""
    function = convert_variables_to_constants_v2(func)
    return function, function.graph.as_graph_def()


# By namespace.
GRAPH_NAMES: dict[str, dict[str, Any]] = {
    **{f"tf.core.{path}_pb2": {name: _CLASSES[name] for name in names.split()} for path, names in _MESSAGES.items()},
    "tf.core.framework.types_pb2": {each.name: each.number for each in _DATA_TYPES.values},
    "tf.python.framework.convert_to_constants": {
        each.__name__: each for each in (convert_variables_to_constants_v2, convert_variables_to_constants_v2_as_graph)
    },
}
