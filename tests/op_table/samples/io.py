import atexit
import gzip
import tempfile

import numpy as np
from op_table.sample import Sample, floats, ints, on_host

IAE = "InvalidArgumentError"
FOLDER = tempfile.TemporaryDirectory()
atexit.register(FOLDER.cleanup)


def strings(values):
    return np.array(values, object)


def files(tf, contents):
    tf.io.write_file(f"{FOLDER.name}/new/file", contents)
    return tf.io.read_file(tf.io.matching_files(f"{FOLDER.name}/*/fil?")[0])


def rewritten(tf, first, second):
    path, found = f"{FOLDER.name}/rewritten", []
    for contents in (first, second):
        tf.io.write_file(path, contents)
        found.append(tf.io.read_file(path))
    return found


def lists(values):
    return {"int64_list": {"value": values}}


def examples(tf, *rows):
    messages = [tf.train.Example(features={"feature": {key: lists(row[key]) for key in row}}) for row in rows]
    return [message.SerializeToString() for message in messages]


def parsing(name, rows, features, expected=None, single=False, **options):
    def function(tf):
        serialized, schema = examples(tf, *rows), {"a": features(tf.io, tf.int64)}
        parsed = (
            tf.io.parse_single_example(serialized[0], schema) if single else tf.io.parse_example(serialized, schema)
        )
        return tf.nest.flatten(parsed, expand_composites=True)

    return on_host(name, function, [], expected, **options)


def partitioned(kind, source):
    return lambda io, dtype: io.RaggedFeature(dtype, partitions=[getattr(io.RaggedFeature, kind)(source)])


def sequences(tf, single=False):
    def message(*steps):
        listed = {"s": [lists([step[0]] * 2) for step in steps], "v": [lists(step) for step in steps]}
        listed["w"] = listed["v"]
        return tf.train.SequenceExample(
            context={"feature": {"n": lists([len(steps)])}},
            feature_lists={"feature_list": {key: {"feature": value} for key, value in listed.items()}},
        ).SerializeToString()

    context = {"n": tf.io.FixedLenFeature([], tf.int64)}
    listed = {
        "r": tf.io.RaggedFeature(tf.int64, "w"),
        "s": tf.io.FixedLenSequenceFeature([2], tf.int64),
        "v": tf.io.VarLenFeature(tf.int64),
    }
    if single:
        parsed = tf.io.parse_single_sequence_example(message([1], [2, 3]), context, listed)
    else:
        parsed = tf.io.parse_sequence_example([message([1], [2, 3]), message([4])], context, listed)
    return tf.nest.flatten(parsed, expand_composites=True)


def sparse_strings(tf):
    sparse = tf.SparseTensor([[0, 1], [2, 0]], [5, 6], [3, 2])
    rows = tf.io.serialize_many_sparse(sparse)
    return tf.sparse.to_dense(tf.io.deserialize_many_sparse(rows, tf.int32, 2)), rows, tf.io.serialize_sparse(sparse)


def summaries(tf, step):
    with tf.init_scope():
        writer = tf.summary.create_file_writer(f"{FOLDER.name}/log")
    tf.summary.experimental.set_step(step)
    with writer.as_default():
        wrote = [tf.summary.write("x", 1.0), tf.summary.experimental.write_raw_pb(b"")]
        with tf.summary.record_if(step < 0):
            wrote.append(tf.summary.should_record_summaries())
    found = tf.summary.experimental.get_step()
    tf.summary.experimental.set_step(None)
    return *wrote, found


ROWS = [{"a": [1, 2, 3, 4], "i": [3, 0, 2, 1], "lengths": [1, 0, 3], "splits": [0, 1, 1, 4], "ids": [0, 2, 2, 2]}, {}]
CUT = [[1, 2, 3, 4], [0, 3, 3], [0, 1, 1, 4]]
SAMPLES = [
    on_host("files", files, [strings(b"a\0")], strings(b"a\0")),
    on_host("rewritten", rewritten, [strings(b"a"), strings(b"b")], [strings(b"a"), strings(b"b")]),
    on_host("no_file", lambda tf, path: tf.io.read_file(path), [strings(b"/no/such/file")], raises="NotFoundError"),
    on_host("serialize", lambda tf, x: tf.io.serialize_tensor(x), [ints(1)], strings(b'\x08\x03\x12\x00"\x04\1\0\0\0')),
    on_host("parse", lambda tf, x: tf.io.parse_tensor(tf.io.serialize_tensor(x), x.dtype), [strings([[b"a", b""]])]),
    on_host("parse_other", lambda tf, x: tf.io.parse_tensor(tf.io.serialize_tensor(x), "bool"), [ints(1)], raises=IAE),
    on_host(
        "summary_message",
        lambda tf, x: tf.raw_ops.MergeSummary(inputs=[tf.raw_ops.ScalarSummary(tags="a", values=x)]),
        [ints(2)],
        strings(b"\n\x08\n\x01a\x15\x00\x00\x00@"),
    ),
    on_host("raw", lambda tf, x: tf.io.decode_raw(x, tf.int16), [strings([b"\1\0\0\1"])], [[1, 256]]),
    on_host("raw_fixed", lambda tf, x: tf.io.decode_raw(x, tf.int16, False, 2), [strings([b"\1", b"\0\1\2"])]),
    on_host("raw_uneven", lambda tf, x: tf.io.decode_raw(x, tf.uint8), [strings([b"a", b"bc"])], raises=IAE),
    on_host("encode_base64", lambda tf, x: tf.io.encode_base64(x), [strings([b"\xfb\xff"])], strings([b"-_8"])),
    on_host("decode_base64", lambda tf, x: tf.io.decode_base64(x), [strings([b"YQ", b"YQ==", b""])]),
    on_host("other_base64", lambda tf, x: tf.io.decode_base64(x), [strings(b"+/8=")], raises=IAE),
    on_host("gzip", lambda tf, x: tf.io.decode_compressed(x, "GZIP"), [strings(gzip.compress(b"a"))], strings(b"a")),
    on_host("json", lambda tf, x: tf.io.decode_json_example(x), [strings(b'{"features": {}}')], strings(b"\n\0")),
    on_host(
        "csv",
        lambda tf, x: tf.io.decode_csv(x, [7, [], "-"], na_value="NA"),
        [strings([b'1, 2.5 ,"a,""b""\n"', b"NA,inf,"])],
        [ints([1, 7]), floats([2.5, np.inf]), strings([b'a,"b"\n', b"-"])],
    ),
    on_host("csv_columns", lambda tf, x: tf.io.decode_csv(x, [""], "|", False, "", [1]), [strings(b'1|a"|3')]),
    on_host("csv_required", lambda tf, x: tf.io.decode_csv(x, [0, []]), [strings(b"1,")], raises=IAE),
    parsing("fixed", ROWS, lambda io, t: io.FixedLenFeature([4], t, [0, 0, 0, 9]), [[1, 2, 3, 4], [0, 0, 0, 9]]),
    parsing("required", ROWS, lambda io, t: io.FixedLenFeature([4], t), raises=IAE),
    parsing("wrong_count", ROWS, lambda io, t: io.FixedLenFeature([], t, 0), raises=IAE),
    parsing("wrong_kind", ROWS, lambda io, t: io.VarLenFeature("float32"), raises=IAE),
    parsing("padded", ROWS, lambda io, t: io.FixedLenSequenceFeature([2], t, True, 9)),
    parsing("listed", [{}, {"a": [7, 8]}], lambda io, t: io.VarLenFeature(t), [[[1, 0], [1, 1]], [7, 8], [2, 2]]),
    parsing("indexed", ROWS, lambda io, t: io.SparseFeature("i", "a", t, 5), single=True),
    parsing("row_lengths", ROWS, partitioned("RowLengths", "lengths"), CUT),
    parsing("row_starts", [{"a": [1, 2, 3, 4], "i": [0, 1, 1]}, {}], partitioned("RowStarts", "i"), CUT),
    parsing("row_limits", [{"a": [1, 2, 3, 4], "i": [1, 1, 4]}, {}], partitioned("RowLimits", "i"), CUT),
    parsing("row_splits", ROWS[:1], partitioned("RowSplits", "splits"), single=True),
    parsing("row_ids", ROWS[:1], partitioned("ValueRowIds", "ids")),
    parsing("uniform_rows", ROWS, partitioned("UniformRowLength", 2), [[[1, 2], [3, 4]], [0, 2, 2]]),
    on_host("sequences", sequences, []),
    on_host("one_sequence", lambda tf: sequences(tf, single=True), []),
    on_host("sparse_strings", sparse_strings, []),
    Sample("summaries", summaries, [ints(4, "int64")], [True, True, False, 4], compiles=False, saves=False),
]
