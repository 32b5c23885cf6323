import numpy as np
from tf_ops.call import Call


def texts(*values):
    return np.array([each.encode() if isinstance(each, str) else each for each in values], object)


WORDS = texts("Héllo", "", " a b ", "ÀB", "x,y;;z", "12")
GRID = WORDS.reshape(2, 3)
BROKEN = texts(b"a\xffb\x01", "é€😀", "")
NUMBERS = np.float32([1.5, -0.25, 1e10, np.inf])
NGRAMS = {"separator": "|", "left_pad": "<", "right_pad": ">", "preserve_short_sequences": False}

CALLS = [
    Call("StringJoin", [WORDS, "-", WORDS], separator=b"\xff"),
    Call("ReduceJoin", GRID, [1, 0], separator="-"),
    Call("ReduceJoin", GRID, -1, keep_dims=True),
    Call("ReduceJoin", GRID, np.int32([0])),
    Call("ReduceJoin", GRID, np.int32([])),
    Call("UnsortedSegmentJoin", WORDS, np.int32([1, 0, 0, 1, 3, 1]), 4, separator="+"),
    Call("ShardedFilename", "model", np.array(3, np.int32), 12),
    Call("StringNGrams", WORDS, np.int32([0, 1, 1, 6]), ngram_widths=[1, 3], pad_width=-1, **NGRAMS),
    Call(
        "StringNGrams",
        WORDS,
        np.int64([0, 1, 6]),
        ngram_widths=[4],
        pad_width=1,
        **NGRAMS | {"preserve_short_sequences": True},
    ),
    Call("StringNGrams", texts(), np.int64([0, 0, 0]), ngram_widths=[2], pad_width=-1, **NGRAMS),
    Call("StringNGrams", WORDS, np.int64([0, 9, 6]), ngram_widths=[2], pad_width=0, **NGRAMS).where(raises=True),
    Call("StringSplitV2", WORDS, ""),
    Call("StringSplitV2", WORDS, ";", maxsplit=1),
    Call("StringSplitV2", texts(), " "),
    Call("StringSplitV2", GRID, " ").where(raises=True),
    Call("StringSplit", WORDS, " "),
    Call("StringSplit", WORDS, ";, ", skip_empty=False),
    Call("StringSplit", WORDS, np.array(b"\xc3;", object)),
    Call("StringSplit", WORDS, ""),
    Call("StringStrip", GRID),
    Call("StringLength", GRID),
    Call("StringLength", GRID, unit="UTF8_CHAR"),
    Call("StringLower", GRID),
    Call("StringLower", GRID, encoding="utf-8"),
    Call("StringUpper", GRID, encoding="utf-8"),
    Call("Substr", WORDS, 0, 2, unit="UTF8_CHAR"),
    Call("Substr", texts("hello", "world"), np.int64([1, -3]), np.int64([2, 9])),
    Call("Substr", WORDS, 3, 1).where(raises=True),
    Call("RegexReplace", WORDS, np.array(b"([a-z])", object), r"<\1>", replace_global=False),
    Call("StaticRegexReplace", GRID, pattern="[^a-z]+", rewrite="é"),
    Call("RegexFullMatch", WORDS, np.array(rb"\d+", object)),
    Call("StaticRegexFullMatch", GRID, pattern=".*é.*"),
    Call("StaticRegexFullMatch", GRID, pattern="(").where(raises=True),
    Call("StringToHashBucket", GRID, num_buckets=1000),
    Call("StringToHashBucketFast", GRID, num_buckets=2**40),
    Call("StringToHashBucketStrong", GRID, num_buckets=1000, key=[-5, 7]),
    Call("Fingerprint", GRID, "farmhash64"),
    Call("Fingerprint", NUMBERS.reshape(2, 2), "farmhash64"),
    Call("AsString", NUMBERS),
    Call("AsString", NUMBERS, precision=2, scientific=True, width=12, fill="0"),
    Call("AsString", NUMBERS, shortest=True, fill="+"),
    Call("AsString", np.int64([5, -12]), width=4),
    Call("AsString", np.array([True, False])),
    Call("StringToNumber", texts("1.5", "-inf", " 2e3")),
    Call("StringToNumber", texts("7", "-9000000000"), out_type="int64"),
    Call("StringToNumber", WORDS).where(raises=True),
    Call("StringFormat", [np.arange(12, dtype=np.int32), GRID], template="%s and %s", summarize=2),
    Call("UnicodeScript", np.int32([[65, 0x4E2D], [-1, 0x3B1]])),
    Call("UnicodeDecode", GRID, input_encoding="UTF-8", Tsplits="int64"),
    Call("UnicodeDecode", BROKEN, input_encoding="UTF-8", replacement_char=63, replace_control_characters=True),
    Call("UnicodeDecode", BROKEN, input_encoding="UTF-8", errors="strict").where(raises=True),
    Call("UnicodeDecodeWithOffsets", BROKEN, input_encoding="UTF-8"),
    Call("UnicodeEncode", np.int32([72, 233, 0xD800, 0x1F600]), np.int32([0, 2, 2, 4]), output_encoding="UTF-16-BE"),
    Call("UnicodeEncode", np.int32([72]), np.int64([0, 2]), output_encoding="UTF-8").where(raises=True),
    Call("UnicodeTranscode", BROKEN, input_encoding="UTF-8", output_encoding="UTF-32-BE", errors="ignore"),
]
