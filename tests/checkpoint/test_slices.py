from pathlib import Path

import numpy as np
import pytest
from checkpoint import interchange

import tenfold as tf
from tenfold._src.checkpoint import slices
from tenfold._src.checkpoint.messages import BundleEntry
from tenfold._src.wire import sorted_table

FROM_TENSORFLOW = Path(__file__).with_name("from_tensorflow")
KEY = "v/.ATTRIBUTES/VARIABLE_VALUE"
TABLE = np.arange(14, dtype="float32").reshape(7, 2)


def table(values, counts):
    parts = [tf.Variable(part) for part in tf.split(values, counts or 1)]
    return tf.distribute.ShardedVariable(parts) if counts else parts[0]


def index_of(prefix):
    return sorted_table.decode(Path(f"{prefix}.index").read_bytes())


@pytest.mark.parametrize("saved", [None, [7], [3, 4], [0, 1, 0, 6]])
@pytest.mark.parametrize("restored", [None, [3, 4], [2, 2, 0, 3]])
def test_any_sharding_restores_into_any_other(tmp_path, saved, restored):
    prefix = tf.train.Checkpoint(v=table(TABLE, saved)).write(tmp_path / "ckpt")
    target = table(TABLE * 0, restored)
    tf.train.Checkpoint(v=target).read(prefix).assert_consumed()
    np.testing.assert_array_equal(target.numpy(), TABLE)
    assert tf.train.list_variables(prefix)[1:] == [(KEY, [7, 2])]


def test_a_sharded_variable_made_after_the_restore_gets_its_value(tmp_path):
    prefix = tf.train.Checkpoint(v=table(TABLE, [3, 4]), more=[table(-TABLE, None)]).write(tmp_path / "ckpt")
    later = tf.train.Checkpoint(more=[])
    later.read(prefix)
    later.v = table(TABLE * 0, [5, 2])
    later.more.append(table(TABLE * 0, [1, 6]))
    assert tf.gather(later.v, 6).numpy().tolist() == [12, 13]
    assert tf.gather(later.more[0], 6).numpy().tolist() == [-12, -13]


def test_the_slices_that_tensorflow_wrote_are_read_and_ours_have_the_same_keys(tmp_path):
    tf.install()
    interchange.check_sharded(tf, FROM_TENSORFLOW)
    interchange.write_sharded(tf, tmp_path)
    ours, theirs = index_of(tmp_path / "sharded/ckpt"), index_of(FROM_TENSORFLOW / "sharded/ckpt")
    assert ours.keys() == theirs.keys()
    whole = b"numbers/.ATTRIBUTES/VARIABLE_VALUE"
    assert ours[whole] == theirs[whole]


def test_a_slice_that_spans_a_whole_axis_has_the_length_minus_one():
    assert slices.key_of("w", [(0, -1), (64, 8192)]) == b"\0w\0\1\1\2\x80\x7f\xc0\x40\xe0\x20\x00"
    assert slices.subscript([(0, -1), (1, 2)], (5, 3)) == (slice(0, 5), slice(1, 3))


@pytest.mark.parametrize(
    ("rows", "starts", "reason"),
    [
        (6, [0, 0], "overlap"),
        (6, [0], "do not add up"),
        (6, [0, 2], "is missing"),
        (6, [0, 4], "lies outside"),
        (1 << 50, [0, 3], "do not add up"),
        (3000, [0] * 1000, "cannot hold"),
    ],
)
def test_slices_that_do_not_make_up_their_tensor_are_refused(tmp_path, rows, starts, reason):
    prefix = tf.train.Checkpoint(v=table(TABLE[:6], [3, 3])).write(tmp_path / "ckpt")
    listed = [{"extent": [{"start": start, "length": 3}, {"length": 2}]} for start in starts]
    entry = BundleEntry(dtype=1, shape={"dim": [{"size": rows}, {"size": 2}]}, slices=listed)
    altered = sorted_table.encode(index_of(prefix) | {KEY.encode(): entry.SerializeToString()})
    Path(f"{prefix}.index").write_bytes(altered)
    with pytest.raises(tf.errors.DataLossError, match=reason):
        tf.train.load_variable(prefix, KEY)


def test_an_altered_slice_changes_no_shard(tmp_path):
    prefix = tf.train.Checkpoint(v=table(TABLE, [3, 4])).write(tmp_path / "ckpt")
    data = Path(f"{prefix}.data-00000-of-00001")
    data.write_bytes(data.read_bytes().replace(TABLE[6].tobytes(), TABLE[5].tobytes()))
    target = table(TABLE * 0, [3, 4])
    with pytest.raises(tf.errors.DataLossError, match="checksum"):
        tf.train.Checkpoint(v=target).read(prefix)
    assert not target.numpy().any()


def test_a_saved_model_keeps_its_shards_and_stores_them_once(tmp_path):
    module = tf.Module()
    module.v = v = table(TABLE, [3, 4])
    module.look_up = tf.function(lambda ids: tf.gather(v, ids), [tf.TensorSpec([None], tf.int32)])
    tf.saved_model.save(module, tmp_path)
    assert tf.train.list_variables(tmp_path / "variables/variables")[1:] == [(KEY, [7, 2])]
    with tf.variable_creator_scope(tf.distribute.sharding_creator(lambda shape, dtype: [2, 1])):
        loaded = tf.saved_model.load(tmp_path)
    assert [shard.shape[0] for shard in loaded.variables] == [3, 4]
    with tf.GradientTape() as tape:
        rows = loaded.look_up([6, 0])
    loaded.v.scatter_sub(tape.gradient(rows, loaded.v))
    assert loaded.look_up([6, 1]).numpy().tolist() == [[11, 12], [2, 3]]
    giving_tensors = tf.variable_creator_scope(lambda make, **request: request["initial_value"])
    with giving_tensors, pytest.raises(NotImplementedError, match="outside that creator's scope"):
        tf.saved_model.load(tmp_path)
