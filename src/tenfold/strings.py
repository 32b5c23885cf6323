"""`tf.strings`: ops on tensors of byte strings."""

from tenfold._src.ops.strings.hashing import to_hash_bucket, to_hash_bucket_fast, to_hash_bucket_strong
from tenfold._src.ops.strings.joining import join, ngrams, reduce_join, unsorted_segment_join
from tenfold._src.ops.strings.numbers import as_string, format, to_number
from tenfold._src.ops.strings.regex import regex_full_match, regex_replace
from tenfold._src.ops.strings.scripts import unicode_script
from tenfold._src.ops.strings.splitting import bytes_split, split
from tenfold._src.ops.strings.text import length, lower, strip, substr, upper
from tenfold._src.ops.strings.unicode import (
    unicode_decode,
    unicode_decode_with_offsets,
    unicode_encode,
    unicode_split,
    unicode_split_with_offsets,
    unicode_transcode,
)

__all__ = [
    "as_string",
    "bytes_split",
    "format",
    "join",
    "length",
    "lower",
    "ngrams",
    "reduce_join",
    "regex_full_match",
    "regex_replace",
    "split",
    "strip",
    "substr",
    "to_hash_bucket",
    "to_hash_bucket_fast",
    "to_hash_bucket_strong",
    "to_number",
    "unicode_decode",
    "unicode_decode_with_offsets",
    "unicode_encode",
    "unicode_script",
    "unicode_split",
    "unicode_split_with_offsets",
    "unicode_transcode",
    "unsorted_segment_join",
    "upper",
]
