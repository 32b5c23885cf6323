"""No damage to its input makes a parser crash, hang or allocate without bound."""

import gzip
import sys

import numpy as np
import pytest
from processes import ROOT, output_of, python

import tenfold as tf
from tenfold._src.checkpoint import bundle
from tenfold._src.ops.io import decoding
from tenfold._src.wire import sorted_table, text

Invalid = tf.errors.InvalidArgumentError


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
def test_seeded_damage_is_refused_or_harmless():
    lines = output_of(python("-m", "fuzzing.run", "--cases", 150, path=[ROOT / "tests"])).splitlines()
    assert len(lines) == 16
    for line in lines:
        # Some cases get through, so the damage reaches past the first check.
        assert 40 < int(line.split()[3]) < 150, line


def test_a_few_bytes_cannot_stand_for_a_huge_tensor():
    def parse(shape):
        return tf.io.parse_tensor(tf.make_tensor_proto(7, shape=shape).SerializeToString(), tf.int32)

    assert parse([2]).numpy().tolist() == [7, 7]
    with pytest.raises(Invalid, match="over the limit"):
        parse([2**20, 2**20])


@pytest.mark.parametrize(
    ("kind", "numbers", "message"),
    [("ValueRowIds", [0, 2**40], "the limit"), ("RowLengths", [2**63 - 1, 2**63 - 1, 4], "does not fit")],
)
def test_a_partition_cannot_claim_more_than_its_values(kind, numbers, message):
    features = {name: {"int64_list": {"value": values}} for name, values in {"v": [1, 2], "p": numbers}.items()}
    spec = tf.io.RaggedFeature(tf.int64, partitions=[getattr(tf.io.RaggedFeature, kind)("p")])
    with pytest.raises(Invalid, match=message):
        tf.io.parse_single_example(tf.train.Example(features={"feature": features}).SerializeToString(), {"v": spec})


def test_what_is_unpacked_has_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_DECOMPRESSED_BYTES", 100)
    monkeypatch.setattr(text, "MAX_LINE_LENGTH", 100)
    assert tf.io.decode_compressed(gzip.compress(b"x" * 100), "GZIP") == b"x" * 100
    with pytest.raises(Invalid, match="limit of 100"):
        tf.io.decode_compressed(gzip.compress(b"x" * 101), "GZIP")
    (tmp_path / "text").write_bytes(gzip.compress(b"short\n" + b"x" * 101))
    with pytest.raises(Invalid, match=r"line 2: .* limit of 100"):
        list(tf.data.TextLineDataset(tmp_path / "text", "GZIP"))


def test_tensors_cannot_share_their_bytes(tmp_path):
    bundle.write(f"{tmp_path}/c", [("v", np.zeros(9))])
    pairs = sorted_table.decode((tmp_path / "c.index").read_bytes())
    (tmp_path / "c.index").write_bytes(sorted_table.encode(pairs | {b"w": pairs[b"v"]}))
    with pytest.raises(tf.errors.DataLossError, match="more room"):
        tf.train.list_variables(tmp_path / "c")


def test_a_table_refuses_saved_values_of_another_shape(tmp_path):
    def holding(default):
        return tf.train.Checkpoint(table=tf.lookup.experimental.DenseHashTable(tf.int64, tf.int64, default, -1, -2))

    with pytest.raises(Invalid, match="values have shape"):
        holding([0, 0]).read(holding(0).write(tmp_path / "c"))
