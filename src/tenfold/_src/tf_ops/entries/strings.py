"""Joining, splitting, matching, hashing and converting strings."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core.dispatch import apply_many
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.control.failing import fail_unless
from tenfold._src.ops.strings.joining import RaggedNGrams
from tenfold._src.ops.strings.splitting import BytesSplit, StringSplit
from tenfold._src.tf_ops.attributes import as_bytes
from tenfold._src.tf_ops.table import entry, known, same_as

same_as(
    RegexFullMatch=tf.strings.regex_full_match,
    StringStrip=tf.strings.strip,
    UnicodeScript=tf.strings.unicode_script,
)


@entry("StringJoin")
def string_join(parts: list[Tensor], *, separator: str) -> Any:
    return tf.strings.join(parts, as_bytes(separator))


@entry("ReduceJoin")
def reduce_join(x: Tensor, axes: Tensor, *, keep_dims: bool, separator: str) -> Any:
    return tf.strings.reduce_join(x, known(axes), keep_dims, as_bytes(separator))


@entry("UnsortedSegmentJoin")
def segment_join(x: Tensor, ids: Tensor, count: Tensor, *, separator: str) -> Any:
    return tf.strings.unsorted_segment_join(x, ids, count, as_bytes(separator))


@entry("ShardedFilename")
def sharded_filename(base: Tensor, shard: Tensor, count: Tensor) -> Any:
    number, total = (tf.strings.as_string(each, width=5, fill="0") for each in (shard, count))
    return tf.strings.join([base, number, "of", total], "-")


def _checked_splits(values: Tensor, splits: Tensor) -> Tensor:
    splits = tf.cast(tf.ensure_shape(splits, [None]), tf.int64)
    is_whole = tf.equal(splits[0], 0) & tf.equal(splits[-1], tf.size(tf.ensure_shape(values, [None]), tf.int64))
    message = "Row splits must rise from 0 to the number of values."
    fail_unless(is_whole & tf.reduce_all(splits[1:] >= splits[:-1]), tf.errors.InvalidArgumentError, message)
    return splits


@entry("StringNGrams")
def ngrams(
    values: Tensor,
    splits: Tensor,
    *,
    separator: str,
    ngram_widths: tuple[int, ...],
    left_pad: str,
    right_pad: str,
    pad_width: int,
    preserve_short_sequences: bool,
) -> Any:
    if any(width < 1 for width in ngram_widths):
        raise tf.errors.InvalidArgumentError(None, None, f"`ngram_widths` must be positive, but are {ngram_widths}.")
    found, rows = apply_many(
        RaggedNGrams,
        values,
        _checked_splits(values, splits),
        widths=ngram_widths,
        separator=as_bytes(separator),
        pads=(as_bytes(left_pad), as_bytes(right_pad)),
        padding=pad_width,
        keep_short=preserve_short_sequences,
    )
    return found, tf.cast(rows, splits.dtype)


def _as_sparse(values: Tensor, splits: Tensor) -> Sequence[Tensor]:
    lengths = splits[1:] - splits[:-1]
    count = tf.size(lengths, tf.int64)
    rows = tf.repeat(tf.range(count), lengths, axis=0)
    columns = tf.range(splits[-1]) - tf.gather(splits, rows)
    return tf.stack([rows, columns], 1), values, tf.stack([count, tf.maximum(tf.reduce_max(lengths), 0)])


@entry("StringSplitV2")
def split(x: Tensor, separator: Tensor, *, maxsplit: int) -> Any:
    return _as_sparse(*apply_many(StringSplit, tf.ensure_shape(x, [None]), separator, maxsplit=maxsplit))


@entry("StringSplit")
def split_at_any_byte(x: Tensor, delimiter: Tensor, *, skip_empty: bool) -> Any:
    values = x = tf.ensure_shape(x, [None])
    if not (delimiters := known(tf.ensure_shape(delimiter, []))):
        return _as_sparse(*apply_many(BytesSplit, x))
    splits = tf.range(tf.size(x, tf.int64) + 1)
    for byte in sorted(set(delimiters)):
        values, inner = apply_many(StringSplit, values, tf.constant(bytes([byte])), maxsplit=-1)
        splits = tf.gather(inner, splits)
    # An empty string has no pieces, even where empty ones are kept.
    is_kept = tf.not_equal(values, "") if skip_empty else tf.repeat(tf.not_equal(x, ""), splits[1:] - splits[:-1], 0)
    before = tf.pad(tf.cumsum(tf.cast(is_kept, tf.int64)), [[1, 0]])
    return _as_sparse(tf.boolean_mask(values, is_kept), tf.gather(before, splits))


@entry("StringLength")
def length(x: Tensor, *, unit: str) -> Any:
    return tf.strings.length(x, unit)


@entry("StringLower")
def lower(x: Tensor, *, encoding: str) -> Any:
    return tf.strings.lower(x, encoding)


@entry("StringUpper")
def upper(x: Tensor, *, encoding: str) -> Any:
    return tf.strings.upper(x, encoding)


@entry("Substr")
def substr(x: Tensor, positions: Tensor, counts: Tensor, *, unit: str) -> Any:
    return tf.strings.substr(x, positions, counts, unit)


@entry("RegexReplace")
def regex_replace(x: Tensor, pattern: Tensor, rewrite: Tensor, *, replace_global: bool) -> Any:
    return tf.strings.regex_replace(x, pattern, rewrite, replace_global)


@entry("StaticRegexReplace")
def static_regex_replace(x: Tensor, *, pattern: str, rewrite: str, replace_global: bool) -> Any:
    return tf.strings.regex_replace(x, as_bytes(pattern), as_bytes(rewrite), replace_global)


@entry("StaticRegexFullMatch")
def static_regex_full_match(x: Tensor, *, pattern: str) -> Any:
    return tf.strings.regex_full_match(x, as_bytes(pattern))


@entry("StringToHashBucket")
def hash_bucket(x: Tensor, *, num_buckets: int) -> Any:
    return tf.strings.to_hash_bucket(x, num_buckets)


@entry("StringToHashBucketFast")
def hash_bucket_fast(x: Tensor, *, num_buckets: int) -> Any:
    return tf.strings.to_hash_bucket_fast(x, num_buckets)


@entry("StringToHashBucketStrong")
def hash_bucket_strong(x: Tensor, *, num_buckets: int, key: tuple[int, ...]) -> Any:
    return tf.strings.to_hash_bucket_strong(x, num_buckets, key)


@entry("Fingerprint")
def fingerprint(x: Tensor, method: Tensor) -> Any:
    return tf.fingerprint(x, known(method))


@entry("AsString")
def as_string(x: Tensor, *, precision: int, scientific: bool, shortest: bool, width: int, fill: str) -> Any:
    return tf.strings.as_string(x, precision, scientific, shortest, width, fill)


@entry("StringToNumber")
def to_number(x: Tensor, *, out_type: DType) -> Any:
    return tf.strings.to_number(x, out_type)


@entry("StringFormat")
def string_format(inputs: list[Tensor], *, template: str, placeholder: str, summarize: int) -> Any:
    return tf.strings.format(as_bytes(template), inputs, as_bytes(placeholder), summarize)


@entry("UnicodeDecodeWithOffsets")
def unicode_decode_with_offsets(
    x: Tensor,
    *,
    input_encoding: str,
    errors: str,
    replacement_char: int,
    replace_control_characters: bool,
    Tsplits: DType,
) -> Any:
    settings = input_encoding, errors, replacement_char, replace_control_characters
    codes, offsets = tf.strings.unicode_decode_with_offsets(tf.reshape(x, [-1]), *settings)
    return tf.cast(codes.row_splits, Tsplits), codes.values, offsets.values


@entry("UnicodeDecode")
def unicode_decode(
    x: Tensor,
    *,
    input_encoding: str,
    errors: str,
    replacement_char: int,
    replace_control_characters: bool,
    Tsplits: DType,
) -> Any:
    settings = input_encoding, errors, replacement_char, replace_control_characters
    codes = tf.strings.unicode_decode(tf.reshape(x, [-1]), *settings)
    return tf.cast(codes.row_splits, Tsplits), codes.values


@entry("UnicodeEncode")
def unicode_encode(codes: Tensor, splits: Tensor, *, output_encoding: str, errors: str, replacement_char: int) -> Any:
    splits = _checked_splits(codes, splits)
    rows = tf.RaggedTensor.from_row_splits(tf.reshape(codes, [-1]), splits, validate=False)
    return tf.strings.unicode_encode(rows, output_encoding, errors, replacement_char)


@entry("UnicodeTranscode")
def unicode_transcode(
    x: Tensor,
    *,
    input_encoding: str,
    output_encoding: str,
    errors: str,
    replacement_char: int,
    replace_control_characters: bool,
) -> Any:
    settings = errors, replacement_char, replace_control_characters
    return tf.strings.unicode_transcode(x, input_encoding, output_encoding, *settings)
