"""The messages under `tensorflow.core`, and the few other private names that programs import."""

from __future__ import annotations

from typing import Any

from tenfold._compat import synonyms
from tenfold._compat.copied import freezing, helpers
from tenfold._src.core.tensor import EagerTensor
from tenfold._src.lib.config import devices, environment, messages
from tenfold._src.lib.numpy import behaviour
from tenfold._src.v1 import timelines
from tenfold._src.v1.saving import freeze_graph, graph_tools
from tenfold._src.v1.spelling import initializers
from tenfold._src.wire import config_protos, graph_protos, model_protos, protos
from tenfold._src.wire.schema import enum_members

# By module under `tensorflow.core`, less its `_pb2`.
_MESSAGES = {
    "example.example": (protos, "Example SequenceExample"),
    "example.feature": (protos, "BytesList Feature FeatureList FeatureLists Features FloatList Int64List"),
    "framework.attr_value": (graph_protos, "AttrValue NameAttrList"),
    "framework.device_attributes": (config_protos, "DeviceAttributes DeviceLocality"),
    "framework.full_type": (graph_protos, "FullTypeDef"),
    "framework.function": (graph_protos, "FunctionDef FunctionDefLibrary GradientDef RegisteredGradient"),
    "framework.graph": (graph_protos, "GraphDef"),
    "framework.node_def": (graph_protos, "NodeDef"),
    "framework.op_def": (graph_protos, "OpDef OpDeprecation OpList"),
    "framework.summary": (protos, "HistogramProto Summary SummaryDescription SummaryMetadata"),
    "framework.tensor": (protos, "TensorProto"),
    "framework.tensor_shape": (protos, "TensorShapeProto"),
    "framework.types": (protos, ""),
    "framework.variable": (model_protos, "VariableDef"),
    "framework.versions": (graph_protos, "VersionDef"),
    "protobuf.config": (
        config_protos,
        "CallableOptions ConfigProto GPUOptions GraphOptions OptimizerOptions RunOptions",
    ),
    "protobuf.meta_graph": (model_protos, "AssetFileDef CollectionDef MetaGraphDef SignatureDef TensorInfo"),
    "protobuf.rewriter_config": (config_protos, "RewriterConfig"),
    "protobuf.saved_model": (model_protos, "SavedModel"),
    "protobuf.saved_object_graph": (model_protos, "SavedObject SavedObjectGraph"),
    "protobuf.saver": (model_protos, "SaverDef"),
    "protobuf.struct": (model_protos, "StructuredValue TensorSpecProto TypeSpecProto"),
    "util.event": (protos, "Event LogMessage SessionLog SourceMetadata TaggedRunMetadata"),
}


def _by_name(*members: Any) -> dict[str, Any]:
    return {member.__name__: member for member in members}


# By namespace. Those that are empty hold only synonyms.
NAMES: dict[str, dict[str, Any]] = {path: {} for path in synonyms.modules()} | {
    **{
        f"tf.core.{path}_pb2": {name: getattr(module, name) for name in names.split()}
        for path, (module, names) in _MESSAGES.items()
    },
    "tf.python.client.device_lib": {"list_local_devices": messages.list_local_devices},
    "tf.python.client.timeline": _by_name(timelines.Timeline),
    "tf.python.eager.context": {"num_gpus": lambda: len(devices.list_logical_devices("GPU"))},
    "tf.python.framework.convert_to_constants": _by_name(
        freezing.convert_variables_to_constants_v2, freezing.convert_variables_to_constants_v2_as_graph
    ),
    "tf.python.framework.graph_util": _by_name(graph_tools.convert_variables_to_constants),
    "tf.python.lib.io.file_io": _by_name(helpers.read_file_to_string, helpers.write_string_to_file)
    | {"atomic_write_string_to_file": helpers.write_string_to_file},
    "tf.python.ops.control_flow_ops": _by_name(helpers.with_dependencies),
    "tf.python.ops.init_ops": _by_name(initializers.Initializer),
    "tf.python.tools.freeze_graph": _by_name(freeze_graph.freeze_graph, freeze_graph.freeze_graph_with_def_protos),
    "tf.python.tools.inspect_checkpoint": _by_name(helpers.print_tensors_in_checkpoint_file),
    # Programs only set a flag in this, to silence TensorFlow's warnings.
    "tf.python.util.module_wrapper": {},
    "tf.python.framework.ops": {"EagerTensor": EagerTensor},
    "tf.python.ops.numpy_ops.np_config": {"enable_numpy_behavior": behaviour.experimental_enable_numpy_behavior},
    "tf.python.platform.build_info": {"build_info": environment.get_build_info()},
}
NAMES["tf.core.framework.summary_pb2"] |= enum_members("DataClass")
NAMES["tf.core.framework.types_pb2"] |= enum_members("DataType")
NAMES["tf.core.protobuf.config_pb2"]["RunMetadata"] = graph_protos.RunMetadata
