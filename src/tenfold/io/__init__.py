"""`tf.io`: reading and writing files, and decoding what they hold."""

from tenfold._src.ops.image.decoding import (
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
from tenfold._src.ops.image.encoding import encode_jpeg, encode_png
from tenfold._src.ops.io.any_proto import decode_proto
from tenfold._src.ops.io.csv import decode_csv
from tenfold._src.ops.io.decoding import (
    decode_base64,
    decode_compressed,
    decode_json_example,
    decode_raw,
    encode_base64,
)
from tenfold._src.ops.io.features import (
    FixedLenFeature,
    FixedLenSequenceFeature,
    RaggedFeature,
    SparseFeature,
    VarLenFeature,
)
from tenfold._src.ops.io.files import matching_files, read_file, write_file
from tenfold._src.ops.io.parsing import (
    parse_example,
    parse_sequence_example,
    parse_single_example,
    parse_single_sequence_example,
)
from tenfold._src.ops.io.record_writer import TFRecordOptions, TFRecordWriter
from tenfold._src.ops.io.sparse_tensors import deserialize_many_sparse, serialize_many_sparse, serialize_sparse
from tenfold._src.ops.io.tensor_protos import parse_tensor, serialize_tensor
from tenfold.io import gfile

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
