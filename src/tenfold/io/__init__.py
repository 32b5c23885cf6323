"""`tf.io`: reading and writing files, and decoding what they hold."""

from tenfold.io import gfile
from tenfold.io._features import FixedLenFeature, FixedLenSequenceFeature, RaggedFeature, SparseFeature, VarLenFeature
from tenfold.ops.io.csv import decode_csv
from tenfold.ops.io.decoding import decode_base64, decode_compressed, decode_json_example, decode_raw, encode_base64
from tenfold.ops.io.files import matching_files, read_file, write_file
from tenfold.ops.io.record_writer import TFRecordOptions, TFRecordWriter
from tenfold.ops.io.tensor_protos import parse_tensor, serialize_tensor

__all__ = [
    "FixedLenFeature",
    "FixedLenSequenceFeature",
    "RaggedFeature",
    "SparseFeature",
    "TFRecordOptions",
    "TFRecordWriter",
    "VarLenFeature",
    "decode_base64",
    "decode_compressed",
    "decode_csv",
    "decode_json_example",
    "decode_raw",
    "encode_base64",
    "gfile",
    "matching_files",
    "parse_tensor",
    "read_file",
    "serialize_tensor",
    "write_file",
]
