import numpy as np
from op_table.sample import floats, ints, on_host

INVALID = "InvalidArgumentError"


def texts(values):
    return np.vectorize(lambda text: text.encode() if isinstance(text, str) else text, [object])(
        np.array(values, object)
    )


def parts(*ragged):
    return [part for each in ragged for part in (each.flat_values, *each.nested_row_splits)]


def static_table(tf, keys):
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], [7]), -1)
    return table.lookup(keys), table.size(), *table.export()


def vocabulary_table(tf, keys):
    initializer = tf.lookup.KeyValueTensorInitializer(["b"], [0], value_dtype=tf.int64)
    return tf.lookup.StaticVocabularyTable(initializer, 1).lookup(keys)


def mutable_table(tf, keys):
    table = tf.lookup.experimental.MutableHashTable(tf.string, tf.int32, [0, 1])
    before = table.lookup(keys)
    table.insert(["a", "b"], [[2, 3], [4, 5]])
    table.remove(tf.constant(["b"]))
    return before, table.lookup(keys), table.size(), *table.export()


GRID = texts([["a", "b"], ["c", "d"]])
MALFORMED = texts([b"a\xff\xe2\x82b\x01\xc3\xa9"])
LARGEST = 2**63 - 1
EVERY_LENGTH = texts([b"a\xff\0" * count for count in (0, 1, 4, 9, 20, 100)])

SAMPLES = [
    on_host(
        "length",
        lambda tf, x: (tf.strings.length(x), tf.strings.length(x, "UTF8_CHAR")),
        [texts(["é\0", ""])],
        [[3, 0], [2, 0]],
    ),
    on_host(
        "case",
        lambda tf, x: (tf.strings.lower(x), tf.strings.upper(x, "utf-8")),
        [texts("ÀBß")],
        ["Àbß".encode(), "ÀBSS".encode()],
    ),
    on_host("strip", lambda tf, x: tf.strings.strip(x), [texts([b"\x0b a\x1c\0 "])], [b"a\x1c\0"]),
    on_host(
        "substr",
        lambda tf, x: (tf.strings.substr(x, [1, -2], [2, -1]), tf.strings.substr(x, 1, 2, "UTF8_CHAR")),
        [texts("héllo")],
        [["é".encode(), b"lo"], "él".encode()],
    ),
    on_host("substr_past_the_end", lambda tf, x: tf.strings.substr(x, 2, 1), [GRID], raises=INVALID),
    on_host("join", lambda tf, x: tf.strings.join([x[0], "c"], "-"), [GRID], [b"a-c", b"b-c"]),
    on_host("join_other_shapes", lambda tf, x: tf.strings.join([x, x[0]]), [GRID], raises=INVALID),
    on_host(
        "reduce_join",
        lambda tf, x: [tf.strings.reduce_join(x, axis) for axis in (None, [0, 1], -2)],
        [GRID],
        [b"abcd", b"acbd", [b"ac", b"bd"]],
    ),
    on_host(
        "segment_join",
        lambda tf, x: tf.strings.unsorted_segment_join(x, [1, 1], 2, "-"),
        [GRID],
        [[b"", b""], [b"a-c", b"b-d"]],
    ),
    on_host(
        "ngrams",
        lambda tf, x: tf.strings.ngrams(x, [1, 2], pad_values=("<", ">"))[0],
        [GRID],
        [b"a", b"b", b"< a", b"a b", b"b >"],
    ),
    on_host(
        "ngrams_of_no_tokens",
        lambda tf, x: tf.strings.ngrams(tf.strings.split(x), 2, pad_values="_").row_splits,
        [np.array([b"", b" "], object)],
        [0, 0, 0],
    ),
    on_host(
        "ngrams_of_short_rows",
        lambda tf, x: parts(tf.strings.ngrams(tf.strings.split(x), 2, preserve_short_sequences=True)),
        [texts(["a b c", "", "d"])],
        [[b"a b", b"b c", b"d"], [0, 2, 2, 3]],
    ),
    on_host(
        "split",
        lambda tf, x: parts(tf.strings.split(x, ","), tf.strings.split(x, maxsplit=1)),
        [texts(["a,,b ", ""])],
        [[b"a", b"", b"b ", b""], [0, 3, 4], [b"a,,b", b""], [0, 2, 2]],
    ),
    on_host(
        "bytes_split_of_matrix",
        lambda tf, x: parts(tf.strings.bytes_split(x)),
        [texts([["é"], [""]])],
        [[b"\xc3", b"\xa9"], [0, 1, 2], [0, 2, 2]],
    ),
    on_host(
        "regex_replace",
        lambda tf, x: [
            tf.strings.regex_replace(x, *pair) for pair in [("a*", "-"), ("(a)(x)?", r"\0\1\2"), ("[^a]+", "_")]
        ],
        [texts(["baac", "é"])],
        [[b"-b-c-", "-é-".encode()], [b"baaaac", "é".encode()], [b"_aa_", b"_"]],
    ),
    on_host(
        "regex_full_match", lambda tf, x: tf.strings.regex_full_match(x, r"\pL+"), [texts(["é", "a\n"])], [True, False]
    ),
    on_host("regex_look_ahead", lambda tf, x: tf.strings.regex_replace(x, "(?=a)", ""), [GRID], raises=INVALID),
    on_host("to_number", lambda tf, x: tf.strings.to_number(x), [texts([" 1 ", "0x10", "1e99"])], [1, 16, np.inf]),
    on_host(
        "to_number_overflows", lambda tf, x: tf.strings.to_number(x, tf.int32), [texts("3000000000")], raises=INVALID
    ),
    on_host("to_number_with_separator", lambda tf, x: tf.strings.to_number(x), [texts("1_0")], raises=INVALID),
    on_host(
        "as_string",
        lambda tf, x, n: (tf.as_string(x, 2, True, width=9, fill="0"), tf.as_string(n), tf.as_string(n > 0)),
        [floats([1.5, np.inf]), ints(-2)],
        [[b"01.50e+00", b"      inf"], b"-2", b"false"],
    ),
    on_host(
        "format",
        lambda tf, x, s: tf.strings.format("{}: {} {}", (x, s, s[0])),
        [ints(range(8)), texts(["a"])],
        b'[0 1 2 ... 5 6 7]: ["a"] "a"',
    ),
    on_host(
        "hash_fast",
        lambda tf, x: tf.strings.to_hash_bucket_fast(x, LARGEST),
        [EVERY_LENGTH],
        [
            1936946117179621456,
            5674990671542487989,
            1615717679300348719,
            8006044408560157747,
            3125149703256312952,
            7623707679329400314,
        ],
    ),
    on_host(
        "hash_legacy",
        lambda tf, x: tf.strings.to_hash_bucket(x[::5], LARGEST),
        [EVERY_LENGTH],
        [105434511174508092, 7383088677885632968],
    ),
    on_host(
        "hash_strong",
        lambda tf, x: tf.strings.to_hash_bucket_strong(x, LARGEST, [1, 2]),
        [texts(["", "hello world, hello"])],
        [443797209252341628, 6875439855526227753],
    ),
    on_host(
        "fingerprint",
        lambda tf, x, n: (tf.fingerprint(x[:1]), tf.fingerprint(n)),
        [GRID, ints([[1, 2]])],
        [[[122, 64, 59, 169, 136, 60, 55, 83]], [[76, 18, 253, 133, 168, 204, 240, 10]]],
    ),
    on_host(
        "decode_malformed",
        lambda tf, x: [each.values for each in tf.strings.unicode_decode_with_offsets(x, "UTF-8")],
        [MALFORMED],
        [[97, 65533, 65533, 98, 1, 233], [0, 1, 2, 4, 5, 6]],
    ),
    on_host(
        "decode_strictly", lambda tf, x: tf.strings.unicode_decode(x[0], "UTF-8", "strict"), [MALFORMED], raises=INVALID
    ),
    on_host(
        "unicode_script",
        lambda tf, x: tf.strings.unicode_script(tf.RaggedTensor.from_tensor(x)).flat_values,
        [np.array([[65, 0x82B8, 32], [0x431, 0xD800, -1]], "int32")],
        [25, 17, 0, 8, 103, -1],
    ),
    on_host("unicode_split", lambda tf, x: tf.strings.unicode_split(x, "UTF-8"), [texts("aé")], [b"a", "é".encode()]),
    on_host("encode", lambda tf, x: tf.strings.unicode_encode(x, "UTF-8"), [ints([[97, 0xD800]])], [b"a\xef\xbf\xbd"]),
    on_host(
        "transcode",
        lambda tf, x: tf.strings.unicode_transcode(x, "ISO-8859-1", "UTF-16-BE"),
        [texts([b"\xe9"])],
        [b"\0\xe9"],
    ),
    on_host("static_table", static_table, [GRID], [[[7, -1], [-1, -1]], 1, [b"a"], [7]]),
    on_host("vocabulary_table", vocabulary_table, [GRID], [[1, 0], [1, 1]]),
    on_host(
        "table_of_computed_keys",
        lambda tf, x: tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(x, [1, 2]), 0)[x[::-1]],
        [GRID[0]],
        [2, 1],
    ),
    on_host("mutable_table", mutable_table, [GRID[0]], [[[0, 1], [0, 1]], [[2, 3], [0, 1]], 1, [b"a"], [[2, 3]]]),
]
