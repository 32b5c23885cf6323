"""The messages of TensorFlow's graphs. This loads `protobuf`, so import it only where it is used."""

from tenfold._src.wire import protos  # noqa: F401 (it declares the messages that these hold)
from tenfold._src.wire.schema import declare

_MESSAGES = {
    "AttrValue": [
        "2 s bytes value",
        "3 i int64 value",
        "4 f float value",
        "5 b bool value",
        "6 type DataType value",
        "7 shape TensorShapeProto value",
        "8 tensor TensorProto value",
        "1 list AttrValue.ListValue value",
        "10 func NameAttrList value",
        "9 placeholder string value",
    ],
    "AttrValue.ListValue": [
        "2 s bytes[]",
        "3 i int64[]",
        "4 f float[]",
        "5 b bool[]",
        "6 type DataType[]",
        "7 shape TensorShapeProto[]",
        "8 tensor TensorProto[]",
        "9 func NameAttrList[]",
    ],
    "FullTypeDef": ["1 type_id FullTypeId", "2 args FullTypeDef[]", "3 s string attr", "4 i int64 attr"],
    "FunctionDef": [
        "1 signature OpDef",
        "5 attr AttrValue{}",
        "7 arg_attr FunctionDef.ArgAttrs{uint32}",
        "8 resource_arg_unique_id uint32{uint32}",
        "3 node_def NodeDef[]",
        "4 ret string{}",
        "6 control_ret string{}",
    ],
    "FunctionDef.ArgAttrs": ["1 attr AttrValue{}"],
    "FunctionDefLibrary": [
        "1 function FunctionDef[]",
        "2 gradient GradientDef[]",
        "3 registered_gradients RegisteredGradient[]",
    ],
    "GradientDef": ["1 function_name string", "2 gradient_func string"],
    "GraphDebugInfo": [
        "1 files string[]",
        "4 frames_by_id GraphDebugInfo.FileLineCol{fixed64}",
        "6 traces_by_id GraphDebugInfo.StackTrace{fixed64}",
        "2 traces GraphDebugInfo.StackTrace{}",
        "5 name_to_trace_id fixed64{}",
    ],
    "GraphDebugInfo.FileLineCol": [
        "1 file_index int32",
        "2 line int32",
        "3 col int32",
        "4 func string",
        "5 code string",
    ],
    "GraphDebugInfo.StackTrace": ["1 file_line_cols GraphDebugInfo.FileLineCol[]", "2 frame_id fixed64[]"],
    "GraphDef": [
        "1 node NodeDef[]",
        "4 versions VersionDef",
        "3 version int32",
        "2 library FunctionDefLibrary",
        "5 debug_info GraphDebugInfo",
    ],
    "NameAttrList": ["1 name string", "2 attr AttrValue{}"],
    "NodeDef": [
        "1 name string",
        "2 op string",
        "3 input string[]",
        "4 device string",
        "5 attr AttrValue{}",
        "6 experimental_debug_info NodeDef.ExperimentalDebugInfo",
        "7 experimental_type FullTypeDef",
    ],
    "NodeDef.ExperimentalDebugInfo": ["1 original_node_names string[]", "2 original_func_names string[]"],
    "OpDef": [
        "1 name string",
        "2 input_arg OpDef.ArgDef[]",
        "3 output_arg OpDef.ArgDef[]",
        "20 control_output string[]",
        "4 attr OpDef.AttrDef[]",
        "8 deprecation OpDeprecation",
        "5 summary string",
        "6 description string",
        "18 is_commutative bool",
        "16 is_aggregate bool",
        "17 is_stateful bool",
        "19 allows_uninitialized_input bool",
        "21 is_distributed_communication bool",
    ],
    "OpDef.ArgDef": [
        "1 name string",
        "2 description string",
        "3 type DataType",
        "4 type_attr string",
        "5 number_attr string",
        "6 type_list_attr string",
        "7 handle_data OpDef.DtypeAndShape[]",
        "16 is_ref bool",
        "17 experimental_full_type FullTypeDef",
    ],
    "OpDef.AttrDef": [
        "1 name string",
        "2 type string",
        "3 default_value AttrValue",
        "4 description string",
        "5 has_minimum bool",
        "6 minimum int64",
        "7 allowed_values AttrValue",
    ],
    "OpDef.DtypeAndShape": ["1 dtype DataType", "2 shape TensorShapeProto"],
    "OpDeprecation": ["1 version int32", "2 explanation string"],
    "OpList": ["1 op OpDef[]"],
    "RegisteredGradient": ["1 gradient_func string", "2 registered_op_type string"],
    "VersionDef": ["1 producer int32", "2 min_consumer int32", "3 bad_consumers int32[]"],
    "NodeExecStats": [
        "1 node_name string",
        "2 all_start_micros int64",
        "3 op_start_rel_micros int64",
        "4 op_end_rel_micros int64",
        "5 all_end_rel_micros int64",
        "8 timeline_label string",
    ],
    "DeviceStepStats": ["1 device string", "2 node_stats NodeExecStats[]"],
    "StepStats": ["1 dev_stats DeviceStepStats[]"],
    "RunMetadata": ["1 step_stats StepStats", "4 function_graphs RunMetadata.FunctionGraphs[]"],
    "RunMetadata.FunctionGraphs": ["2 pre_optimization_graph GraphDef"],
}
_ENUMS = {
    "FullTypeId": {
        "TFT_UNSET": 0,
        "TFT_VAR": 1,
        "TFT_ANY": 2,
        "TFT_PRODUCT": 3,
        "TFT_NAMED": 4,
        "TFT_FOR_EACH": 20,
        "TFT_CALLABLE": 100,
        "TFT_TENSOR": 1000,
        "TFT_ARRAY": 1001,
        "TFT_OPTIONAL": 1002,
        "TFT_LITERAL": 1003,
        "TFT_ENCODED": 1004,
        "TFT_SHAPE_TENSOR": 1005,
        "TFT_BOOL": 200,
        "TFT_UINT8": 201,
        "TFT_UINT16": 202,
        "TFT_UINT32": 203,
        "TFT_UINT64": 204,
        "TFT_INT8": 205,
        "TFT_INT16": 206,
        "TFT_INT32": 207,
        "TFT_INT64": 208,
        "TFT_HALF": 209,
        "TFT_FLOAT": 210,
        "TFT_DOUBLE": 211,
        "TFT_BFLOAT16": 215,
        "TFT_COMPLEX64": 212,
        "TFT_COMPLEX128": 213,
        "TFT_STRING": 214,
        "TFT_DATASET": 10102,
        "TFT_RAGGED": 10103,
        "TFT_ITERATOR": 10104,
        "TFT_MUTEX_LOCK": 10202,
        "TFT_LEGACY_VARIANT": 10203,
    },
}

_classes = declare(__name__, _MESSAGES, _ENUMS)

AttrValue = _classes["AttrValue"]
FullTypeDef = _classes["FullTypeDef"]
FunctionDef = _classes["FunctionDef"]
FunctionDefLibrary = _classes["FunctionDefLibrary"]
GradientDef = _classes["GradientDef"]
GraphDebugInfo = _classes["GraphDebugInfo"]
GraphDef = _classes["GraphDef"]
NameAttrList = _classes["NameAttrList"]
NodeDef = _classes["NodeDef"]
OpDef = _classes["OpDef"]
OpDeprecation = _classes["OpDeprecation"]
OpList = _classes["OpList"]
RegisteredGradient = _classes["RegisteredGradient"]
RunMetadata = _classes["RunMetadata"]
VersionDef = _classes["VersionDef"]
