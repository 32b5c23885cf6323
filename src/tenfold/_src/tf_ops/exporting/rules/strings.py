"""Joining, splitting, matching, hashing and converting strings."""

from __future__ import annotations

import itertools
import re
from typing import Any

import tenfold as tf
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.tf_ops.exporting.table import raw, rule, written_as
from tenfold._src.tf_ops.table import known

written_as(StringStrip="StringStrip", UnicodeScript="UnicodeScript")

_LAYOUT = re.compile(r"%([ 0+#-]?)(\d*)(?:\.(\d+))?([bdefg])")


def _flat(x: Tensor) -> Tensor:
    return x if x.ndim == 1 else tf.reshape(x, [-1])


@rule("StringJoin")
def string_join(*parts: Tensor, separator: bytes) -> Any:
    return raw.StringJoin(parts, separator=separator)


@rule("ReduceJoin")
def reduce_join(x: Tensor, *, axes: tuple[int, ...] | None, keepdims: bool, separator: bytes) -> Any:
    order = tf.range(tf.rank(x) - 1, -1, -1) if axes is None else tf.constant(axes, tf.int32)
    return raw.ReduceJoin(x, order, keep_dims=keepdims, separator=separator)


@rule("SegmentJoin")
def segment_join(x: Tensor, ids: Tensor, count: Tensor, *, separator: bytes) -> Any:
    return raw.UnsortedSegmentJoin(x, tf.cast(ids, tf.int64), tf.cast(count, tf.int64), separator=separator)


@rule("RaggedNGrams")
def ragged_ngrams(
    values: Tensor, splits: Tensor, *, widths: Any, separator: bytes, pads: Any, padding: int, keep_short: bool
) -> Any:
    pad = {"left_pad": pads[0], "right_pad": pads[1], "pad_width": padding}
    return raw.StringNGrams(
        values, splits, separator=separator, ngram_widths=widths, preserve_short_sequences=keep_short, **pad
    )


@rule("NGrams")
def ngrams(x: Tensor, **attrs: Any) -> Any:
    sizes = tf.shape(x, tf.int64)
    found, _ = ragged_ngrams(_flat(x), tf.range(tf.reduce_prod(sizes[:-1]) + 1) * sizes[-1], **attrs)
    # There may be no row to tell the width.
    one_row, _ = ragged_ngrams(tf.fill(sizes[-1:], ""), tf.range(2, dtype=tf.int64) * sizes[-1], **attrs)
    return tf.reshape(found, tf.concat([sizes[:-1], [tf.size(one_row, tf.int64)]], 0))


def _as_ragged(indices: Tensor, values: Tensor, shape: Tensor) -> Any:
    indices.set_shape([None, 2])
    shape.set_shape([2])
    return values, tf.searchsorted(indices[:, 0], tf.range(shape[0] + 1), out_type=tf.int64)


@rule("StringSplit")
def split(x: Tensor, separator: Tensor, *, maxsplit: int) -> Any:
    return _as_ragged(*raw.StringSplitV2(_flat(x), separator, maxsplit=maxsplit))


@rule("BytesSplit")
def bytes_split(x: Tensor) -> Any:
    return _as_ragged(*raw.StringSplit(_flat(x), "", skip_empty=False))


@rule("StringLength")
def length(x: Tensor, *, unit: str) -> Any:
    return raw.StringLength(x, unit=unit)


@rule("StringCase")
def change_case(x: Tensor, *, upper: bool, encoding: str) -> Any:
    return (raw.StringUpper if upper else raw.StringLower)(x, encoding=encoding)


@rule("Substr")
def substr(x: Tensor, positions: Tensor, counts: Tensor, *, unit: str) -> Any:
    if positions.dtype is not counts.dtype or positions.dtype is not tf.int32:
        positions, counts = tf.cast(positions, tf.int64), tf.cast(counts, tf.int64)
    if positions.ndim == 0:
        return raw.Substr(x, positions, counts, unit=unit)
    # TensorFlow broadcasts over two axes at most.
    shape = tf.broadcast_dynamic_shape(tf.shape(x), tf.shape(positions))
    flat = [_flat(tf.broadcast_to(each, shape)) for each in (x, positions, counts)]
    return tf.reshape(raw.Substr(*flat, unit=unit), shape)


def _are_constant(*texts: Tensor) -> bool:
    return all(each.ndim == 0 and each.operand.value is not None for each in texts)


@rule("RegexReplace")
def regex_replace(x: Tensor, pattern: Tensor, rewrite: Tensor, *, everywhere: bool) -> Any:
    if _are_constant(pattern, rewrite):
        return raw.StaticRegexReplace(x, pattern=known(pattern), rewrite=known(rewrite), replace_global=everywhere)
    return raw.RegexReplace(x, pattern, rewrite, replace_global=everywhere)


@rule("RegexFullMatch")
def regex_full_match(x: Tensor, pattern: Tensor) -> Any:
    if _are_constant(pattern):
        return raw.StaticRegexFullMatch(x, pattern=known(pattern))
    return raw.RegexFullMatch(x, pattern)


@rule("StringToHashBucket")
def hash_bucket(x: Tensor, *, buckets: int, method: str, key: tuple[int, ...] = ()) -> Any:
    if method == "siphash":
        signed = tuple(half - 2**64 * (half >= 2**63) for half in key)
        return raw.StringToHashBucketStrong(x, num_buckets=buckets, key=signed)
    return (raw.StringToHashBucketFast if method == "farmhash" else raw.StringToHashBucket)(x, num_buckets=buckets)


@rule("Fingerprint")
def fingerprint(x: Tensor) -> Any:
    return raw.Fingerprint(x, "farmhash64")


@rule("AsString")
def as_string(x: Tensor, *, layout: bytes) -> Any:
    parts = _LAYOUT.fullmatch(layout.decode())
    assert parts is not None
    fill, width, precision, kind = parts.groups()
    sizes = {"width": int(width or -1), "precision": int(precision or -1)}
    return raw.AsString(x, fill=fill, scientific=kind == "e", shortest=kind == "g", **sizes)


@rule("StringToNumber")
def to_number(x: Tensor, *, dtype: DType) -> Any:
    return raw.StringToNumber(x, out_type=dtype)


@rule("StringFormat")
def string_format(*inputs: Tensor, pieces: tuple[bytes, ...], summarize: int) -> Any:
    marks = (b"{%d}" % number for number in itertools.count())
    mark = next(each for each in marks if not any(each in piece for piece in pieces))
    return raw.StringFormat(inputs, template=mark.join(pieces), placeholder=mark, summarize=summarize)


def _decoding(*, encoding: str, policy: str, replacement: int, replace_controls: bool) -> dict[str, Any]:
    return {
        "input_encoding": encoding.upper(),
        "errors": policy,
        "replacement_char": replacement,
        "replace_control_characters": replace_controls,
    }


@rule("UnicodeDecode")
def unicode_decode(x: Tensor, *, output: str | None, **attrs: Any) -> Any:
    splits, codes = raw.UnicodeDecode(x, **_decoding(**attrs))
    if output is None:
        return codes, splits
    return raw.UnicodeEncode(codes, tf.range(tf.size(codes, tf.int64) + 1), output_encoding=output), splits


@rule("UnicodeOffsets")
def unicode_offsets(x: Tensor, **attrs: Any) -> Any:
    splits, _, offsets = raw.UnicodeDecodeWithOffsets(x, **_decoding(**attrs))
    return offsets, splits


@rule("UnicodeTranscode")
def unicode_transcode(x: Tensor, *, output: str, **attrs: Any) -> Any:
    return raw.UnicodeTranscode(x, output_encoding=output, **_decoding(**attrs))


@rule("UnicodeEncode")
def unicode_encode(x: Tensor, *rows: Tensor, output: str, policy: str, replacement: int, by_row: bool = False) -> Any:
    splits = rows[0] if by_row else tf.range(tf.size(x, tf.int64) + 1)
    found = raw.UnicodeEncode(_flat(x), splits, output_encoding=output, errors=policy, replacement_char=replacement)
    return found if by_row else tf.reshape(found, tf.shape(x))
