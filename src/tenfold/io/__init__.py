"""`tf.io`: reading and writing files, and decoding what they hold."""

from tenfold._src.ops.image.decoding import (
    decode_and_crop_jpeg as decode_and_crop_jpeg,
    decode_bmp as decode_bmp,
    decode_gif as decode_gif,
    decode_image as decode_image,
    decode_jpeg as decode_jpeg,
    decode_png as decode_png,
    decode_webp as decode_webp,
    extract_jpeg_shape as extract_jpeg_shape,
    is_jpeg as is_jpeg,
)
from tenfold._src.ops.image.encoding import encode_jpeg as encode_jpeg, encode_png as encode_png
from tenfold._src.ops.io.any_proto import decode_proto as decode_proto
from tenfold._src.ops.io.csv import decode_csv as decode_csv
from tenfold._src.ops.io.decoding import (
    decode_base64 as decode_base64,
    decode_compressed as decode_compressed,
    decode_json_example as decode_json_example,
    decode_raw as decode_raw,
    encode_base64 as encode_base64,
)
from tenfold._src.ops.io.features import (
    FixedLenFeature as FixedLenFeature,
    FixedLenSequenceFeature as FixedLenSequenceFeature,
    RaggedFeature as RaggedFeature,
    SparseFeature as SparseFeature,
    VarLenFeature as VarLenFeature,
)
from tenfold._src.ops.io.files import matching_files as matching_files, read_file as read_file, write_file as write_file
from tenfold._src.ops.io.parsing import (
    parse_example as parse_example,
    parse_sequence_example as parse_sequence_example,
    parse_single_example as parse_single_example,
    parse_single_sequence_example as parse_single_sequence_example,
)
from tenfold._src.ops.io.record_writer import TFRecordOptions as TFRecordOptions, TFRecordWriter as TFRecordWriter
from tenfold._src.ops.io.sparse_tensors import (
    deserialize_many_sparse as deserialize_many_sparse,
    serialize_many_sparse as serialize_many_sparse,
    serialize_sparse as serialize_sparse,
)
from tenfold._src.ops.io.tensor_protos import parse_tensor as parse_tensor, serialize_tensor as serialize_tensor
from tenfold._src.v1.functions import write_graph as write_graph
from tenfold.io import gfile as gfile
