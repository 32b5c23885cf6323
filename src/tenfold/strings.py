"""`tf.strings`: ops on tensors of byte strings."""

from tenfold._src.ops.strings.hashing import (
    to_hash_bucket as to_hash_bucket,
    to_hash_bucket_fast as to_hash_bucket_fast,
    to_hash_bucket_strong as to_hash_bucket_strong,
)
from tenfold._src.ops.strings.joining import (
    join as join,
    ngrams as ngrams,
    reduce_join as reduce_join,
    unsorted_segment_join as unsorted_segment_join,
)
from tenfold._src.ops.strings.numbers import as_string as as_string, format as format, to_number as to_number
from tenfold._src.ops.strings.regex import regex_full_match as regex_full_match, regex_replace as regex_replace
from tenfold._src.ops.strings.scripts import unicode_script as unicode_script
from tenfold._src.ops.strings.splitting import bytes_split as bytes_split, split as split
from tenfold._src.ops.strings.text import (
    length as length,
    lower as lower,
    strip as strip,
    substr as substr,
    upper as upper,
)
from tenfold._src.ops.strings.unicode import (
    unicode_decode as unicode_decode,
    unicode_decode_with_offsets as unicode_decode_with_offsets,
    unicode_encode as unicode_encode,
    unicode_split as unicode_split,
    unicode_split_with_offsets as unicode_split_with_offsets,
    unicode_transcode as unicode_transcode,
)
