"""The messages of TensorFlow's file formats. This loads `protobuf`, so import it only where it is used."""

from tenfold._src.core import dtypes
from tenfold._src.wire.schema import declare

_OLD_DTYPE_NAMES = {"float16": "half", "float32": "float", "float64": "double"}
_DATA_TYPES = {"DT_INVALID": 0} | {
    f"DT_{_OLD_DTYPE_NAMES.get(dtype.name, dtype.name).upper()}": dtype.as_datatype_enum
    for dtype in sorted(
        {*dtypes.COMPILABLE, dtypes.string, dtypes.resource, dtypes.variant}, key=lambda each: each.as_datatype_enum
    )
}
_DATA_CLASSES = {
    f"DATA_CLASS_{name}": number for number, name in enumerate(["UNKNOWN", "SCALAR", "TENSOR", "BLOB_SEQUENCE"])
}

_EXAMPLES = {
    "BytesList": ["1 value bytes[]"],
    "FloatList": ["1 value float[]"],
    "Int64List": ["1 value int64[]"],
    "Feature": ["1 bytes_list BytesList kind", "2 float_list FloatList kind", "3 int64_list Int64List kind"],
    "Features": ["1 feature Feature{}"],
    "FeatureList": ["1 feature Feature[]"],
    "FeatureLists": ["1 feature_list FeatureList{}"],
    "Example": ["1 features Features"],
    "SequenceExample": ["1 context Features", "2 feature_lists FeatureLists"],
}
_TENSORS = {
    "TensorShapeProto": ["2 dim TensorShapeProto.Dim[]", "3 unknown_rank bool"],
    "TensorShapeProto.Dim": ["1 size int64", "2 name string"],
    "TensorProto": [
        "1 dtype DataType",
        "2 tensor_shape TensorShapeProto",
        "3 version_number int32",
        "4 tensor_content bytes",
        "5 float_val float[]",
        "6 double_val double[]",
        "7 int_val int32[]",
        "8 string_val bytes[]",
        "9 scomplex_val float[]",
        "10 int64_val int64[]",
        "11 bool_val bool[]",
        "12 dcomplex_val double[]",
        "13 half_val int32[]",
        "16 uint32_val uint32[]",
        "17 uint64_val uint64[]",
        "18 float8_val bytes",
    ],
}
_SUMMARIES = {
    "SummaryMetadata": [
        "1 plugin_data SummaryMetadata.PluginData",
        "2 display_name string",
        "3 summary_description string",
        "4 data_class DataClass",
    ],
    "SummaryMetadata.PluginData": ["1 plugin_name string", "2 content bytes"],
    "HistogramProto": [
        "1 min double",
        "2 max double",
        "3 num double",
        "4 sum double",
        "5 sum_squares double",
        "6 bucket_limit double[]",
        "7 bucket double[]",
    ],
    "Summary": ["1 value Summary.Value[]"],
    "Summary.Image": ["1 height int32", "2 width int32", "3 colorspace int32", "4 encoded_image_string bytes"],
    "Summary.Audio": [
        "1 sample_rate float",
        "2 num_channels int64",
        "3 length_frames int64",
        "4 encoded_audio_string bytes",
        "5 content_type string",
    ],
    "Summary.Value": [
        "1 tag string",
        "2 simple_value float value",
        "4 image Summary.Image value",
        "5 histo HistogramProto value",
        "6 audio Summary.Audio value",
        "8 tensor TensorProto value",
        "7 node_name string",
        "9 metadata SummaryMetadata",
    ],
    "Event": [
        "1 wall_time double",
        "2 step int64",
        "3 file_version string what",
        "4 graph_def bytes what",
        "5 summary Summary what",
        "6 log_message LogMessage what",
        "7 session_log SessionLog what",
        "8 tagged_run_metadata TaggedRunMetadata what",
        "9 meta_graph_def bytes what",
        "10 source_metadata SourceMetadata",
    ],
    "LogMessage": ["1 level LogMessage.Level", "2 message string"],
    "SessionLog": ["1 status SessionLog.SessionStatus", "2 checkpoint_path string", "3 msg string"],
    "SourceMetadata": ["1 writer string"],
    "SummaryDescription": ["1 type_hint string"],
    "TaggedRunMetadata": ["1 tag string", "2 run_metadata bytes"],
}
_ENUMS = {
    "DataType": _DATA_TYPES,
    "DataClass": _DATA_CLASSES,
    "LogMessage.Level": {"UNKNOWN": 0, "DEBUGGING": 10, "INFO": 20, "WARN": 30, "ERROR": 40, "FATAL": 50},
    "SessionLog.SessionStatus": {"STATUS_UNSPECIFIED": 0, "START": 1, "STOP": 2, "CHECKPOINT": 3},
}

_classes = declare(__name__, _EXAMPLES | _TENSORS | _SUMMARIES, _ENUMS)

for _name, _fields in _EXAMPLES.items():
    _classes[_name].__doc__ = f"A protocol buffer message. It has {', '.join(f'`{f.split()[1]}`' for f in _fields)}."

BytesList = _classes["BytesList"]
Event = _classes["Event"]
Example = _classes["Example"]
Feature = _classes["Feature"]
FeatureList = _classes["FeatureList"]
FeatureLists = _classes["FeatureLists"]
Features = _classes["Features"]
FloatList = _classes["FloatList"]
HistogramProto = _classes["HistogramProto"]
Int64List = _classes["Int64List"]
LogMessage = _classes["LogMessage"]
SequenceExample = _classes["SequenceExample"]
SessionLog = _classes["SessionLog"]
SourceMetadata = _classes["SourceMetadata"]
Summary = _classes["Summary"]
SummaryDescription = _classes["SummaryDescription"]
SummaryMetadata = _classes["SummaryMetadata"]
TaggedRunMetadata = _classes["TaggedRunMetadata"]
TensorProto = _classes["TensorProto"]
TensorProto.__module__ = "tenfold.pickled.protos"
TensorShapeProto = _classes["TensorShapeProto"]
