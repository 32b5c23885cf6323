"""The messages of a SavedModel. This loads `protobuf`, so import it only where it is used."""

from tenfold._src.wire import graph_protos  # noqa: F401 (it declares the messages that these hold)
from tenfold._src.wire.schema import declare

_MESSAGES = {
    "Any": ["1 type_url string", "2 value bytes"],
    "AssetFileDef": ["1 tensor_info TensorInfo", "2 filename string"],
    "BoundedTensorSpecProto": [
        "1 name string",
        "2 shape TensorShapeProto",
        "3 dtype DataType",
        "4 minimum TensorProto",
        "5 maximum TensorProto",
    ],
    "CapturedTensor": ["1 name string", "2 concrete_function string"],
    "CollectionDef": [
        "1 node_list CollectionDef.NodeList kind",
        "2 bytes_list CollectionDef.BytesList kind",
        "3 int64_list CollectionDef.Int64List kind",
        "4 float_list CollectionDef.FloatList kind",
        "5 any_list CollectionDef.AnyList kind",
    ],
    "CollectionDef.AnyList": ["1 value Any[]"],
    "CollectionDef.BytesList": ["1 value bytes[]"],
    "CollectionDef.FloatList": ["1 value float[]"],
    "CollectionDef.Int64List": ["1 value int64[]"],
    "CollectionDef.NodeList": ["1 value string[]"],
    "DictValue": ["1 fields StructuredValue{}"],
    "FunctionSpec": [
        "1 fullargspec StructuredValue",
        "2 is_method bool",
        "5 input_signature StructuredValue",
        "6 jit_compile FunctionSpec.JitCompile",
    ],
    "ListValue": ["1 values StructuredValue[]"],
    "MetaGraphDef": [
        "1 meta_info_def MetaGraphDef.MetaInfoDef",
        "2 graph_def GraphDef",
        "3 saver_def SaverDef",
        "4 collection_def CollectionDef{}",
        "5 signature_def SignatureDef{}",
        "6 asset_file_def AssetFileDef[]",
        "7 object_graph_def SavedObjectGraph",
    ],
    "MetaGraphDef.MetaInfoDef": [
        "1 meta_graph_version string",
        "2 stripped_op_list OpList",
        "3 any_info Any",
        "4 tags string[]",
        "5 tensorflow_version string",
        "6 tensorflow_git_version string",
        "7 stripped_default_attrs bool",
        "8 function_aliases string{}",
    ],
    "NamedTupleValue": ["1 name string", "2 values PairValue[]"],
    "NoneValue": [],
    "PairValue": ["1 key string", "2 value StructuredValue"],
    "SaveableObject": ["2 save_function int32", "3 restore_function int32"],
    "SavedAsset": ["1 asset_file_def_index int32"],
    "SavedBareConcreteFunction": [
        "1 concrete_function_name string",
        "2 argument_keywords string[]",
        "3 allowed_positional_arguments int64",
        "4 function_spec FunctionSpec",
    ],
    "SavedConcreteFunction": [
        "2 bound_inputs int32[]",
        "3 canonicalized_input_signature StructuredValue",
        "4 output_signature StructuredValue",
    ],
    "SavedConstant": ["1 operation string"],
    "SavedFunction": ["1 concrete_functions string[]", "2 function_spec FunctionSpec"],
    "SavedModel": ["1 saved_model_schema_version int64", "2 meta_graphs MetaGraphDef[]"],
    "SavedObject": [
        "1 children SavedObject.ObjectReference[]",
        "15 dependencies SavedObject.ObjectReference[]",
        "3 slot_variables SavedObject.SlotVariableReference[]",
        "4 user_object SavedUserObject kind",
        "5 asset SavedAsset kind",
        "6 function SavedFunction kind",
        "7 variable SavedVariable kind",
        "8 bare_concrete_function SavedBareConcreteFunction kind",
        "9 constant SavedConstant kind",
        "10 resource SavedResource kind",
        "12 captured_tensor CapturedTensor kind",
        "11 saveable_objects SaveableObject{}",
        "13 registered_name string",
        "14 serialized_user_proto Any",
        "16 registered_saver string",
    ],
    "SavedObject.ObjectReference": ["1 node_id int32", "2 local_name string"],
    "SavedObject.SlotVariableReference": [
        "1 original_variable_node_id int32",
        "2 slot_name string",
        "3 slot_variable_node_id int32",
    ],
    "SavedObjectGraph": ["1 nodes SavedObject[]", "2 concrete_functions SavedConcreteFunction{}"],
    "SavedResource": ["1 device string"],
    "SavedUserObject": ["1 identifier string", "2 version VersionDef", "3 metadata string"],
    "SavedVariable": [
        "1 dtype DataType",
        "2 shape TensorShapeProto",
        "3 trainable bool",
        "4 synchronization VariableSynchronization",
        "5 aggregation VariableAggregation",
        "6 name string",
        "7 device string",
        "8 experimental_distributed_variable_components SavedVariable[]",
    ],
    "SaverDef": [
        "1 filename_tensor_name string",
        "2 save_tensor_name string",
        "3 restore_op_name string",
        "4 max_to_keep int32",
        "5 sharded bool",
        "6 keep_checkpoint_every_n_hours float",
        "7 version SaverDef.CheckpointFormatVersion",
    ],
    "SignatureDef": [
        "1 inputs TensorInfo{}",
        "2 outputs TensorInfo{}",
        "3 method_name string",
        "4 defaults TensorProto{}",
    ],
    "StructuredValue": [
        "1 none_value NoneValue kind",
        "11 float64_value double kind",
        "12 int64_value sint64 kind",
        "13 string_value string kind",
        "14 bool_value bool kind",
        "31 tensor_shape_value TensorShapeProto kind",
        "32 tensor_dtype_value DataType kind",
        "33 tensor_spec_value TensorSpecProto kind",
        "34 type_spec_value TypeSpecProto kind",
        "35 bounded_tensor_spec_value BoundedTensorSpecProto kind",
        "51 list_value ListValue kind",
        "52 tuple_value TupleValue kind",
        "53 dict_value DictValue kind",
        "54 named_tuple_value NamedTupleValue kind",
        "55 tensor_value TensorProto kind",
        "56 numpy_value TensorProto kind",
    ],
    "TensorInfo": [
        "1 name string encoding",
        "4 coo_sparse TensorInfo.CooSparse encoding",
        "5 composite_tensor TensorInfo.CompositeTensor encoding",
        "2 dtype DataType",
        "3 tensor_shape TensorShapeProto",
    ],
    "TensorInfo.CompositeTensor": ["1 type_spec TypeSpecProto", "2 components TensorInfo[]"],
    "TensorInfo.CooSparse": [
        "1 values_tensor_name string",
        "2 indices_tensor_name string",
        "3 dense_shape_tensor_name string",
    ],
    "TensorSpecProto": ["1 name string", "2 shape TensorShapeProto", "3 dtype DataType"],
    "TupleValue": ["1 values StructuredValue[]"],
    "VariableDef": [
        "1 variable_name string",
        "2 initializer_name string",
        "3 snapshot_name string",
        "4 save_slice_info_def SaveSliceInfoDef",
        "5 is_resource bool",
        "6 initial_value_name string",
        "7 trainable bool",
        "8 synchronization VariableSynchronization",
        "9 aggregation VariableAggregation",
    ],
    "SaveSliceInfoDef": ["1 full_name string", "2 full_shape int64[]", "3 var_offset int64[]", "4 var_shape int64[]"],
    "TypeSpecProto": [
        "1 type_spec_class TypeSpecProto.TypeSpecClass",
        "2 type_state StructuredValue",
        "3 type_spec_class_name string",
        "4 num_flat_components int32",
    ],
}
_ENUMS = {
    "SaverDef.CheckpointFormatVersion": {"LEGACY": 0, "V1": 1, "V2": 2},
    "TypeSpecProto.TypeSpecClass": {
        "UNKNOWN": 0,
        "SPARSE_TENSOR_SPEC": 1,
        "INDEXED_SLICES_SPEC": 2,
        "RAGGED_TENSOR_SPEC": 3,
        "TENSOR_ARRAY_SPEC": 4,
        "DATA_DATASET_SPEC": 5,
        "DATA_ITERATOR_SPEC": 6,
        "OPTIONAL_SPEC": 7,
        "PER_REPLICA_SPEC": 8,
        "VARIABLE_SPEC": 9,
        "ROW_PARTITION_SPEC": 10,
        "REGISTERED_TYPE_SPEC": 12,
        "EXTENSION_TYPE_SPEC": 13,
    },
    "FunctionSpec.JitCompile": {"DEFAULT": 0, "ON": 1, "OFF": 2},
    "VariableSynchronization": {
        "VARIABLE_SYNCHRONIZATION_AUTO": 0,
        "VARIABLE_SYNCHRONIZATION_NONE": 1,
        "VARIABLE_SYNCHRONIZATION_ON_WRITE": 2,
        "VARIABLE_SYNCHRONIZATION_ON_READ": 3,
    },
    "VariableAggregation": {
        "VARIABLE_AGGREGATION_NONE": 0,
        "VARIABLE_AGGREGATION_SUM": 1,
        "VARIABLE_AGGREGATION_MEAN": 2,
        "VARIABLE_AGGREGATION_ONLY_FIRST_REPLICA": 3,
    },
}

_classes = declare(__name__, _MESSAGES, _ENUMS)

Any = _classes["Any"]
AssetFileDef = _classes["AssetFileDef"]
BoundedTensorSpecProto = _classes["BoundedTensorSpecProto"]
CapturedTensor = _classes["CapturedTensor"]
CollectionDef = _classes["CollectionDef"]
DictValue = _classes["DictValue"]
FunctionSpec = _classes["FunctionSpec"]
ListValue = _classes["ListValue"]
MetaGraphDef = _classes["MetaGraphDef"]
NamedTupleValue = _classes["NamedTupleValue"]
NoneValue = _classes["NoneValue"]
PairValue = _classes["PairValue"]
SaveableObject = _classes["SaveableObject"]
SavedAsset = _classes["SavedAsset"]
SavedBareConcreteFunction = _classes["SavedBareConcreteFunction"]
SavedConcreteFunction = _classes["SavedConcreteFunction"]
SavedConstant = _classes["SavedConstant"]
SavedFunction = _classes["SavedFunction"]
SavedModel = _classes["SavedModel"]
SavedObject = _classes["SavedObject"]
SavedObjectGraph = _classes["SavedObjectGraph"]
SavedResource = _classes["SavedResource"]
SavedUserObject = _classes["SavedUserObject"]
SavedVariable = _classes["SavedVariable"]
SaverDef = _classes["SaverDef"]
SignatureDef = _classes["SignatureDef"]
StructuredValue = _classes["StructuredValue"]
TensorInfo = _classes["TensorInfo"]
TensorSpecProto = _classes["TensorSpecProto"]
TupleValue = _classes["TupleValue"]
TypeSpecProto = _classes["TypeSpecProto"]
VariableDef = _classes["VariableDef"]
