"""`Dataset.save` and `Dataset.load`."""

import collections
import json
import zlib
from pathlib import Path

import pytest
from data import stored_sample

import tenfold as tf
from tenfold._src.data import stored
from tenfold._src.wire.records import frame

Dataset, experimental = tf.data.Dataset, tf.data.experimental


def listed(dataset):
    return list(dataset.as_numpy_iterator())


def serialized(*values):
    return [tf.io.serialize_tensor(value).numpy() for value in values]


@pytest.mark.parametrize("name", ["plain", "compressed"])
def test_the_frozen_samples_of_version_1_load(name):
    loaded = Dataset.load(Path(__file__).parent / "saved/version_1" / name)
    assert loaded.element_spec == stored_sample.dataset().element_spec
    found = [
        (a["pair"].word, a["pair"].rows.to_list(), tf.sparse.to_dense(a["eye"]).numpy().tolist(), b[7][1], c)
        for a, b, c in loaded
    ]
    assert found == [(b"a\0", [[1], []], [1, 0], 1.5, None), ("é".encode(), [[2, 3]], [0, 1], 3.5, None)]


@pytest.mark.parametrize("compression", [None, "GZIP"])
def test_a_saved_dataset_comes_back_with_its_structure(tmp_path, compression):
    pair = collections.namedtuple("Pair", "word rows")(["a\0", "b"], tf.ragged.constant([[[1], []], [[2, 3]]]))
    dataset = Dataset.from_tensor_slices(({"pair": pair, "sparse": tf.sparse.eye(2)}, [0.5, 1.5]))
    dataset.save(tmp_path / "new", compression)
    loaded = Dataset.load(tmp_path / "new", compression=compression)
    assert len(loaded) == 2 and loaded.element_spec == dataset.element_spec
    found = [(x["pair"].word, x["pair"].rows.to_list(), x["sparse"].indices[0, 0], y) for x, y in loaded]
    assert found == [(b"a\0", [[1], []], 0, 0.5), (b"b", [[2, 3]], 1, 1.5)]


def test_a_loaded_dataset_resumes_from_a_checkpoint(tmp_path):
    experimental.save(Dataset.range(3), tmp_path)
    first, second = (iter(experimental.load(tmp_path, tf.TensorSpec([], tf.int64))) for _ in range(2))
    next(first)
    tf.train.Checkpoint(at=second).read(tf.train.Checkpoint(at=first).write(tmp_path / "state"))
    assert list(map(int, second)) == [1, 2]
    with pytest.raises(ValueError, match="`element_spec` is"):
        Dataset.load(tmp_path, tf.TensorSpec([], tf.float32))


def test_a_failed_save_leaves_the_old_dataset_and_a_damaged_one_is_reported(tmp_path):
    Dataset.range(3).save(tmp_path)
    with pytest.raises(tf.errors.InvalidArgumentError):
        Dataset.range(3).map(lambda n: 1 // (n - 2)).save(tmp_path)
    assert listed(Dataset.load(tmp_path)) == [0, 1, 2]
    (path,) = tmp_path.iterdir()
    whole = path.read_bytes()
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(tf.errors.DataLossError, match=r"dataset\.tenfold"):
                listed(Dataset.load(tmp_path))
    with pytest.raises(tf.errors.NotFoundError):
        Dataset.load(tmp_path / "absent")


@pytest.mark.parametrize(
    ("header", "records", "message"),
    [
        ({"version": 2}, [], "Upgrade tenfold"),
        ({"count": 2**40}, serialized(1), "no room"),
        ({"spec": ["ragged", None, "int32", 2**40, "int64"]}, [], "limit of 64"),
        ({"spec": ["ragged", [None, None], "int32", 1, "int32"]}, serialized([1], [0, 9]), "do not make up"),
        ({}, [tf.make_tensor_proto(7, shape=[2**20]).SerializeToString()], "limit of 0"),
        ({"compressed": True}, [zlib.compress(*serialized(1))[:-1]], "cut short"),
    ],
)
def test_a_file_cannot_claim_more_than_it_holds(tmp_path, header, records, message):
    valid = {"format": "tenfold dataset", "version": 1, "spec": ["tensor", None, "int32"], "compressed": False}
    first = json.dumps(valid | {"count": 1} | header).encode()
    (tmp_path / "dataset.tenfold").write_bytes(b"".join(map(frame, [first, *records])))
    with pytest.raises(tf.errors.OpError, match=message):
        list(Dataset.load(tmp_path))


def test_what_could_not_be_loaded_is_not_saved(tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "MAX_NESTING", 1)
    with pytest.raises(ValueError, match=r"cannot be saved.*limit of 1"):
        Dataset.from_tensors({"a": {"b": 1}}).save(tmp_path / "new")
    assert not (tmp_path / "new").exists()
