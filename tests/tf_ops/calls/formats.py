import gzip

import numpy as np
from tf_ops.call import Call
from tf_ops.calls.strings import texts


def field(number, data):
    assert len(data) < 128
    return bytes([number << 3 | 2, len(data)]) + data


def feature(values):
    if isinstance(values[0], float):
        return field(2, field(1, np.float32(values).tobytes()))
    if isinstance(values[0], int):
        return field(3, field(1, bytes(values)))
    return field(1, b"".join(field(1, each) for each in values))


def mapping(values):
    return b"".join(field(1, field(1, key.encode()) + field(2, data)) for key, data in values.items())


def example(**features):
    return field(1, mapping({key: feature(values) for key, values in features.items()}))


def lists(**steps):
    return field(2, mapping({key: b"".join(field(1, feature(x)) for x in each) for key, each in steps.items()}))


def strings(*values):
    return lambda tf: tf.constant(values, tf.string)


def first(batch):
    return np.array(batch[0], object)


def serialized_rows(tf):
    return tf.io.serialize_many_sparse(tf.SparseTensor([[0, 1], [3, 0], [3, 2]], [1.0, 2.0, 3.0], [4, 3]))


EXAMPLES = texts(example(x=[1.0, 2.0], n=[1, 2, 3, 4], s=[b"a"], r=[5, 6]), example(n=[7, 8], s=[b"b", b"c"]), b"")
SEQUENCES = texts(
    example(x=[1.0, 2.0], s=[b"a"], r=[3]) + lists(d=[[1, 2], [3, 4]], v=[[1.0], [2.0, 3.0]], w=[[b"p", b"q"], [b"r"]]),
    example(s=[b"b", b"c"]) + lists(v=[[4.0]]),
)
NONE = strings()
DEFAULTS = [np.float32([8, 9]), np.array(-1, np.int64)]
FEATURES = {"sparse_types": ["string"], "dense_shapes": [[2], [None, 2]]}
RAGGED = {"num_sparse": 1, "ragged_value_types": ["int64"], "ragged_split_types": ["int32"]}
KEYS = strings("s"), strings("x", "n"), strings("r")
LISTS = {
    "context_sparse_types": ["string"],
    "context_dense_shapes": [[2]],
    "feature_list_dense_types": ["int64"],
    "feature_list_dense_shapes": [[2]],
    "feature_list_sparse_types": ["float32"],
}
COUNTS = {"Ncontext_sparse": 1, "Nfeature_list_sparse": 1, "Nfeature_list_dense": 1}
RAGGED_LISTS = {
    "context_ragged_value_types": ["int64"],
    "context_ragged_split_types": ["int64"],
    "feature_list_ragged_value_types": ["string"],
    "feature_list_ragged_split_types": ["int32"],
}
LIST_KEYS = [strings(key) for key in "sxrvdw"]
SPARSE = np.int64([[0, 1], [2, 0]]), np.int32([4, 5]), np.int64([3, 2])

CALLS = [
    Call("ParseExampleV2", EXAMPLES, NONE, *KEYS, DEFAULTS, **FEATURES, **RAGGED),
    # Without a batch, TensorFlow leaves the row splits between examples unset.
    Call("ParseExampleV2", first(EXAMPLES), NONE, *KEYS, DEFAULTS, **FEATURES, **RAGGED).where(outputs=range(6)),
    Call("ParseExampleV2", texts(), NONE, *KEYS, DEFAULTS, **FEATURES, **RAGGED),
    Call("ParseExampleV2", EXAMPLES, NONE, *KEYS, [np.float32([]), DEFAULTS[1]], **FEATURES, **RAGGED).where(
        raises=True
    ),
    Call("ParseExample", EXAMPLES, texts("a", "b", "c"), ["s"], ["x", "n"], DEFAULTS, **FEATURES),
    Call(
        "ParseSingleExample",
        first(EXAMPLES),
        DEFAULTS,
        num_sparse=1,
        sparse_keys=["s"],
        dense_keys=["x", "n"],
        **FEATURES,
    ),
    *[
        Call(
            "ParseSequenceExampleV2",
            given,
            NONE,
            *LIST_KEYS,
            np.array([optional]),
            DEFAULTS[:1],
            **LISTS,
            **COUNTS,
            **RAGGED_LISTS,
        ).where(raises=not optional, outputs=None if given.ndim else [*range(5), *range(6, 12), 13])
        for given, optional in [(SEQUENCES, True), (first(SEQUENCES), True), (SEQUENCES, False)]
    ],
    Call(
        "ParseSequenceExample",
        SEQUENCES,
        NONE,
        DEFAULTS[:1],
        feature_list_dense_missing_assumed_empty=["d"],
        context_sparse_keys=["s"],
        context_dense_keys=["x"],
        feature_list_sparse_keys=["v"],
        feature_list_dense_keys=["d"],
        Ncontext_dense=1,
        **LISTS,
        **COUNTS,
    ),
    Call("ParseSingleSequenceExample", first(SEQUENCES), NONE, ["s"], ["x"], ["v"], ["d"], DEFAULTS[:1], "", **LISTS),
    Call("DecodeRaw", texts(b"\1\2\3\4", b"\5\6\7\x08"), out_type="int16", little_endian=False),
    Call("DecodePaddedRaw", texts(b"\1\2", b"\5\6\7\x08\1\2"), 4, out_type="uint16"),
    Call(
        "DecodeCSV",
        texts('1;"a;b";2.5', "?;c;"),
        [np.int32([7]), np.float32([0.5])],
        field_delim=";",
        na_value="?",
        select_cols=[0, 2],
    ),
    Call("DecodeCSV", texts('"a,3'), [NONE, np.int64([])], use_quote_delim=False),
    Call("EncodeBase64", texts(b"\xff\xfe", b""), pad=True),
    Call("DecodeBase64", texts("__4=", "YQ")),
    Call("DecodeCompressed", texts(gzip.compress(b"text", mtime=0)), compression_type="GZIP"),
    Call("DecodeJSONExample", texts('{"features": {"feature": {"a": {"bytesList": {"value": ["YQ=="]}}}}}')),
    Call(
        "DecodeProtoV2",
        texts(field(1, b"\1\2"), b""),
        message_type="tensorflow.Int64List",
        field_names=["value"],
        output_types=["int64"],
    ),
    Call("SerializeTensor", np.int32([[1, 2]])),
    Call("ParseTensor", lambda tf: tf.io.serialize_tensor([[1.5], [2.5]]), out_type="float32"),
    Call("SerializeSparse", *SPARSE),
    Call("SerializeManySparse", *SPARSE),
    Call("DeserializeManySparse", serialized_rows, dtype="float32"),
    Call("DeserializeSparse", lambda tf: tf.reshape(serialized_rows(tf), [2, 2, 3]), dtype="float32"),
    Call("DeserializeSparse", lambda tf: serialized_rows(tf)[3], dtype="float32"),
    Call("ReadFile", __file__).where(then=lambda tf, text: tf.strings.substr(text, 0, 6)),
    Call("ReadFile", f"{__file__}.absent").where(raises=True),
    Call("MatchingFiles", f"{__file__[:-1]}?").where(then=lambda tf, paths: paths == __file__),
    Call("WriteFile", texts("a", "b"), "text").where(raises=True),
]
