"""`tf.io`: reading and writing files, and decoding what they hold."""

from tenfold.io import gfile
from tenfold.io._features import FixedLenFeature, FixedLenSequenceFeature, RaggedFeature, SparseFeature, VarLenFeature
from tenfold.io._parsing import (
    parse_example,
    parse_sequence_example,
    parse_single_example,
    parse_single_sequence_example,
)
from tenfold.io._sparse import deserialize_many_sparse, serialize_many_sparse, serialize_sparse
from tenfold.ops.image.decoding import (
    decode_and_crop_jpeg,
    decode_bmp,
    decode_gif,
    decode_image,
    decode_jpeg,
    decode_png,
    decode_webp,
    extract_jpeg_shape,
    is_jpeg,
)
from tenfold.ops.image.encoding import encode_jpeg, encode_png
from tenfold.ops.io.any_proto import decode_proto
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
    "decode_and_crop_jpeg",
    "decode_base64",
    "decode_bmp",
    "decode_compressed",
    "decode_csv",
    "decode_gif",
    "decode_image",
    "decode_jpeg",
    "decode_json_example",
    "decode_png",
    "decode_proto",
    "decode_raw",
    "decode_webp",
    "deserialize_many_sparse",
    "encode_base64",
    "encode_jpeg",
    "encode_png",
    "extract_jpeg_shape",
    "gfile",
    "is_jpeg",
    "matching_files",
    "parse_example",
    "parse_sequence_example",
    "parse_single_example",
    "parse_single_sequence_example",
    "parse_tensor",
    "read_file",
    "serialize_many_sparse",
    "serialize_sparse",
    "serialize_tensor",
    "write_file",
]
