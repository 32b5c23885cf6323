import gzip
import pickle
import struct
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from ops.io import interchange

import tenfold as tf
from tenfold._src.wire.checksums import masked_crc32c
from tenfold._src.wire.records import open_compressed, read_records

FROM_TENSORFLOW = Path(__file__).with_name("from_tensorflow")


def test_records_written_by_tensorflow_are_read():
    interchange.check_records(tf, read_records, FROM_TENSORFLOW)


def test_written_records_are_read_back(tmp_path):
    interchange.write_records(tf, tmp_path)
    interchange.check_records(tf, read_records, tmp_path)


def test_records_are_framed_as_tensorflow_frames_them(tmp_path):
    original = FROM_TENSORFLOW / "records.tfrecord"
    with tf.io.TFRecordWriter(tmp_path / "copy", tf.io.TFRecordOptions("GZIP", compression_level=1)) as writer:
        for record in read_records(original):
            writer.write(record)
    assert gzip.decompress((tmp_path / "copy").read_bytes()) == original.read_bytes()


@pytest.mark.parametrize("compression", interchange.COMPRESSIONS)
def test_a_truncated_or_altered_file_is_named_in_the_error(tmp_path, compression):
    whole, path = (FROM_TENSORFLOW / f"records{compression}.tfrecord").read_bytes(), tmp_path / "broken"
    altered = [whole[:i] + bytes([whole[i] ^ 0x55]) + whole[i + 1 :] for i in (0, 20, 40, len(whole) - 1)]
    for data in [whole[:5], whole[:40], whole[:-1], *altered]:
        path.write_bytes(data)
        with pytest.raises(tf.errors.DataLossError, match="broken"):
            list(read_records(path, compression))


@pytest.mark.parametrize(("length", "words"), [(2**60, "the limit is"), (2**30, "Truncated")])
def test_a_claimed_length_takes_no_memory(tmp_path, length, words):
    header = struct.pack("<Q", length)
    (tmp_path / "huge").write_bytes(header + struct.pack("<I", masked_crc32c(header)))
    tracemalloc.start()
    try:
        with pytest.raises(tf.errors.DataLossError, match=words):
            list(read_records(tmp_path / "huge"))
        assert tracemalloc.get_traced_memory()[1] < 2**25
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("compression", ["GZIP", "ZLIB"])
def test_a_forgotten_compression_type_is_suggested(compression):
    with pytest.raises(tf.errors.DataLossError, match=f'compression_type="{compression}"'):
        list(read_records(FROM_TENSORFLOW / f"records{compression}.tfrecord"))


def test_joined_gzip_files_read_as_one(tmp_path):
    (tmp_path / "two").write_bytes(gzip.compress(b"a" * 100_000) + gzip.compress(b"b"))
    with open_compressed(tmp_path / "two", b"GZIP") as file:
        assert file.read() == b"a" * 100_000 + b"b"


def test_a_writer_that_is_dropped_ends_its_file(tmp_path):
    tf.io.TFRecordWriter(tmp_path / "left", "GZIP").write("é")
    assert list(read_records(tmp_path / "left", "GZIP")) == ["é".encode()]


@pytest.mark.parametrize("compression", interchange.COMPRESSIONS)
def test_flushed_records_are_read_while_their_writer_is_open(tmp_path, compression):
    with tf.io.TFRecordWriter(tmp_path / "open", compression) as writer:
        writer.write(b"so far")
        writer.flush()
        assert list(read_records(tmp_path / "open", compression)) == [b"so far"]


def test_a_writer_refuses_what_it_cannot_write(tmp_path):
    with pytest.raises(ValueError, match="GZIP"):
        tf.io.TFRecordWriter(tmp_path / "file", "gzip")
    with tf.io.TFRecordWriter(tmp_path / "file") as writer, pytest.raises(TypeError, match="SerializeToString"):
        writer.write(tf.train.Example())
    with pytest.raises(tf.errors.FailedPreconditionError):
        writer.write(b"late")


def test_messages_can_be_pickled():
    example = tf.train.Example()
    example.features.feature["a"].float_list.value.append(1.5)
    assert pickle.loads(pickle.dumps(example)) == example


def test_importing_tenfold_leaves_protobuf_unloaded():
    code = f"import sys; sys.path[:] = {sys.path}; import tenfold; sys.exit('google.protobuf' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("dtype", ["bool", "bfloat16", "float16", "float64", "complex64", "int8", "uint16", "uint64"])
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_tensor_protos_keep_their_values(dtype, shape):
    array = np.arange(1, np.prod(shape) + 1).reshape(shape).astype(tf.as_dtype(dtype).as_numpy_dtype)
    np.testing.assert_array_equal(tf.make_ndarray(tf.make_tensor_proto(array)), array, strict=True)


@pytest.mark.parametrize(
    ("message", "dtype", "expected"),
    [
        (b"\x08\x18\x12\x04\x12\x02\x08\x03\x92\x01\x02<@", "float8_e5m2", [1, 2, 2]),
        (b"\x08\x07\x12\x04\x12\x02\x08\x02\x22\x05\x01\x02abc", "string", [b"a", b"bc"]),
        (b"\x08\x07\x12\x04\x12\x02\x08\x02\x42\x02a\x00", "string", [b"a\0", b"a\0"]),
    ],
)
def test_the_rarer_encodings_of_a_tensor_are_read_as_tensorflow_reads_them(message, dtype, expected):
    tensor = tf.io.parse_tensor(message, dtype)
    assert tensor.numpy().tolist() == expected
    assert tf.make_ndarray(tf.make_tensor_proto(tensor[-1:], shape=[2])).tolist() == expected[-1:] * 2


def test_the_last_value_of_a_tensor_proto_fills_its_shape():
    proto = tf.make_tensor_proto([1, 2], shape=[4])
    assert (list(proto.int_val), tf.make_ndarray(proto).tolist()) == ([1, 2], [1, 2, 2, 2])
    with pytest.raises(ValueError, match="room for 2"):
        tf.make_tensor_proto([1, 2, 3], shape=[2])


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ("1;2", "semicolon"),
        ('"1,5",2', "decimal comma"),
        ("width,height", "header"),
        ("\ufeff1,2", "byte-order mark"),
        ('"1,2', "unclosed quote"),
        ("1_0,2", "not a valid float32"),
        ("1,3000000000", "not a valid int32"),
    ],
)
def test_a_csv_error_gives_the_likely_cause(record, cause):
    with pytest.raises(tf.errors.InvalidArgumentError, match=cause):
        tf.io.decode_csv(record, [0.0, 0])


def test_a_parsing_error_names_the_example_and_the_feature():
    schema = {"age": tf.io.FixedLenFeature([], tf.int64)}
    with pytest.raises(tf.errors.InvalidArgumentError, match="'age' of example 'ann'"):
        tf.io.parse_example([b""], schema, ["ann"])
    with pytest.raises(tf.errors.InvalidArgumentError, match="Could not parse example 1"):
        tf.io.parse_example([b"", b"\xff"], schema)
