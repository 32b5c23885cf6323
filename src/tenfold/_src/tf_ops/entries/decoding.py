"""Files, and the formats that strings hold: raw numbers, CSV, base64, messages and tensors."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._src.core.context import context
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.tf_ops.attributes import as_bytes
from tenfold._src.tf_ops.table import NotKnown, entry, same_as

same_as(
    DecodeBase64=tf.io.decode_base64,
    DecodeJSONExample=tf.io.decode_json_example,
    MatchingFiles=tf.io.matching_files,
    ReadFile=tf.io.read_file,
    SerializeTensor=tf.io.serialize_tensor,
    WriteFile=tf.io.write_file,
)


@entry("DecodeRaw", "DecodePaddedRaw")
def decode_raw(x: Tensor, length: Tensor | None = None, *, out_type: DType, little_endian: bool) -> Any:
    return tf.io.decode_raw(x, out_type, little_endian, length)


@entry("EncodeBase64")
def encode_base64(x: Tensor, *, pad: bool) -> Any:
    return tf.io.encode_base64(x, pad)


@entry("DecodeCompressed")
def decode_compressed(x: Tensor, *, compression_type: str) -> Any:
    return tf.io.decode_compressed(x, compression_type)


@entry("DecodeCSV")
def decode_csv(
    records: Tensor,
    defaults: list[Tensor],
    *,
    field_delim: str,
    use_quote_delim: bool,
    na_value: str,
    select_cols: tuple[int, ...],
) -> Any:
    return tf.io.decode_csv(records, defaults, field_delim, use_quote_delim, na_value, select_cols or None)


@entry("DecodeProtoV2")
def decode_proto(
    x: Tensor,
    *,
    message_type: str,
    field_names: tuple[str, ...],
    output_types: tuple[DType, ...],
    descriptor_source: str,
    message_format: str,
) -> Any:
    source = as_bytes(descriptor_source) or b"local://"
    if context.graph is not None and source != b"local://" and not source.startswith(b"bytes://"):
        # The file is read when the op runs, since loading a model reads nothing outside its folder.
        raise NotKnown
    return tf.io.decode_proto(x, message_type, field_names, output_types, source, message_format)


@entry("ParseTensor")
def parse_tensor(x: Tensor, *, out_type: DType) -> Any:
    return tf.io.parse_tensor(x, out_type)
