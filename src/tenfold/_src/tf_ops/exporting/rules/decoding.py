"""Files, and the formats that strings hold: raw numbers, CSV, base64, messages and tensors."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import tenfold as tf
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.tf_ops.exporting.table import raw, rule, written_as
from tenfold._src.tf_ops.exporting.translating import current

written_as(
    DecodeBase64="DecodeBase64",
    DecodeJsonExample="DecodeJSONExample",
    SerializeManySparse="SerializeManySparse",
    SerializeTensor="SerializeTensor",
    WriteFile="WriteFile",
)

# Those that TensorFlow's `DecodePaddedRaw` gives.
_PADDED = {tf.bfloat16, tf.float32, tf.float64, tf.int8, tf.int16, tf.int32, tf.int64, tf.uint8, tf.uint16}


def _looked_at(op: Callable[[Tensor], Tensor], path: Tensor) -> Tensor:
    """TensorFlow takes these ops to be pure. It would run one only once for a constant path, and in any order."""
    found = op(raw.SelectV2(raw.Timestamp() >= 0, path, ""))
    graph = current()
    graph.stateful[graph.nodes[-1]] = False
    return found


rule("ReadFile")(functools.partial(_looked_at, raw.ReadFile))
rule("MatchingFiles")(functools.partial(_looked_at, raw.MatchingFiles))


@rule("DecodeRaw")
def decode_raw(x: Tensor, *fixed: Tensor, dtype: DType, little_endian: bool) -> Any:
    if dtype.is_bool:
        return tf.not_equal(decode_raw(x, *fixed, dtype=tf.uint8, little_endian=True), 0)
    if dtype in (tf.uint32, tf.uint64):
        signed = tf.as_dtype(dtype.name.removeprefix("u"))
        return tf.bitcast(decode_raw(x, *fixed, dtype=signed, little_endian=little_endian), dtype)
    if not fixed:
        return raw.DecodeRaw(x, out_type=dtype, little_endian=little_endian)
    if dtype in _PADDED:
        return raw.DecodePaddedRaw(x, *fixed, out_type=dtype, little_endian=little_endian)
    zeros = tf.strings.reduce_join(tf.fill([fixed[0]], "\0"))
    return raw.DecodeRaw(tf.strings.substr(x + zeros, 0, fixed[0]), out_type=dtype, little_endian=little_endian)


@rule("EncodeBase64")
def encode_base64(x: Tensor, *, pad: bool) -> Any:
    return raw.EncodeBase64(x, pad=pad)


@rule("DecodeCompressed")
def decode_compressed(x: Tensor, *, compression_type: str) -> Any:
    return raw.DecodeCompressed(x, compression_type=compression_type)


@rule("DecodeCsv")
def decode_csv(records: Tensor, *defaults: Tensor, delimiter: str, quoted: bool, missing: str, columns: Any) -> Any:
    attrs = {"field_delim": delimiter, "use_quote_delim": quoted, "na_value": missing, "select_cols": columns or ()}
    return raw.DecodeCSV(records, defaults, **attrs)


@rule("DecodeProto")
def decode_proto(x: Tensor, *, message: Any, names: tuple[str, ...], types: tuple[DType, ...], is_text: bool) -> Any:
    message_type, descriptors = message
    sizes, values = raw.DecodeProtoV2(
        x,
        message_type=message_type,
        field_names=names,
        output_types=types,
        descriptor_source=b"local://" if descriptors is None else b"bytes://" + descriptors,
        message_format="text" if is_text else "binary",
    )
    return sizes, *values


@rule("ParseTensor")
def parse_tensor(x: Tensor, *, dtype: DType) -> Any:
    return raw.ParseTensor(x, out_type=dtype)


@rule("DeserializeManySparse")
def deserialize_many_sparse(x: Tensor, *, dtype: DType, rank: int | None) -> Any:
    indices, values, shape = raw.DeserializeManySparse(x, dtype=dtype)
    return indices, values, shape if rank is None else tf.ensure_shape(shape, [rank])
