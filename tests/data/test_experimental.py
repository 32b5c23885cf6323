"""Resampling, and the rest of `tf.data.experimental`."""

import numpy as np
import pytest

import tenfold as tf

Dataset, experimental = tf.data.Dataset, tf.data.experimental


@pytest.fixture(autouse=True)
def strict(monkeypatch):
    monkeypatch.setenv("TENFOLD_STRICT", "1")


def listed(dataset):
    return list(dataset.as_numpy_iterator())


@pytest.mark.parametrize("initial", [None, [0.8, 0.2]])
def test_resampling_balances_the_classes(initial):
    labels = (np.arange(1500) % 5 == 0).astype("int32")
    dataset = Dataset.from_tensor_slices((np.arange(1500), labels))
    kept = listed(dataset.rejection_resample(lambda n, label: label, [0.5, 0.5], initial, seed=0))
    assert all(label == own == labels[n] for label, (n, own) in kept)
    assert sum(label for label, _ in kept) >= 290 and 540 < len(kept) < 700


def test_sparse_batches_keep_zeros_and_refuse_long_rows():
    rows = Dataset.range(1, 4).map(lambda n: tf.fill([n], n - 1))
    batches = rows.apply(experimental.dense_to_sparse_batch(2, [4]))
    assert batches.element_spec == tf.SparseTensorSpec([None, 4], tf.int64)
    first = next(iter(batches))
    parts = [part.numpy().tolist() for part in (first.indices, first.values, first.dense_shape)]
    assert parts == [[[0, 0], [1, 0], [1, 1]], [0, 1, 1], [2, 4]]
    with pytest.raises(tf.errors.DataLossError, match="row_shape"):
        list(rows.sparse_batch(2, [1]))


def test_a_reducer_gives_a_result_for_each_key():
    mean = experimental.Reducer(lambda key: (0.0, 0.0), lambda s, x: (s[0] + x, s[1] + 1), lambda total, n: total / n)
    grouping = experimental.group_by_reducer(lambda x: tf.cast(x, tf.int64), mean)
    assert listed(Dataset.from_tensor_slices([5.0, 2.0, 5.5, 1.0]).apply(grouping)) == [1, 2, 5.25]


def test_padding_to_a_cardinality_marks_the_real_elements():
    dataset = Dataset.from_tensor_slices({"n": [7], "word": ["x"]})
    padded = dataset.apply(experimental.pad_to_cardinality(2))
    assert len(padded) == 2
    assert listed(padded) == [{"n": 7, "word": b"x", "valid": True}, {"n": 0, "word": b"", "valid": False}]
    with pytest.raises(ValueError, match="this has 3"):
        dataset.repeat(3).apply(experimental.pad_to_cardinality(2))


def test_written_examples_are_read_as_batches_of_features(tmp_path):
    def example(n):
        numbers = {name: tf.train.Feature(int64_list=tf.train.Int64List(value=[v])) for name, v in n.items()}
        return tf.train.Example(features=tf.train.Features(feature=numbers)).SerializeToString()

    records = Dataset.from_tensor_slices([example({"x": n, "y": -n}) for n in range(3)])
    experimental.TFRecordWriter(str(tmp_path / "part"), "GZIP").write(records)
    features = dict.fromkeys("xy", tf.io.FixedLenFeature([], tf.int64))
    batches = experimental.make_batched_features_dataset(
        str(tmp_path / "p*"), 2, features, label_key="y", reader_args=["GZIP"], num_epochs=1, shuffle=False
    )
    found = [(list(x), x["x"].tolist(), y.tolist()) for x, y in listed(batches)]
    assert found == [(["x"], [0, 1], [0, -1]), (["x"], [2], [-2])]


def test_tables_are_filled_from_datasets():
    words, keys = Dataset.from_tensor_slices(["a", "b"]), tf.constant(["b", "z"])
    assert experimental.index_table_from_dataset(words, 2).lookup(keys).numpy().tolist() == [1, 3]
    assert experimental.index_table_from_dataset(words, vocab_size=1).lookup(keys).numpy().tolist() == [-1, -1]
    names = experimental.table_from_dataset(words.enumerate(), default_value="?", key_dtype=tf.int64)
    assert names.lookup(tf.constant([1, 2], tf.int64)).numpy().tolist() == [b"b", b"?"]
    with pytest.raises(tf.errors.FailedPreconditionError):
        experimental.index_table_from_dataset(words, vocab_size=3)


def test_a_random_dataset_gives_tensorflows_numbers_on_each_pass():
    numbers = experimental.RandomDataset(seed=1).take(3)
    assert listed(numbers) == listed(numbers) == [2870909127, 3455438759, 4052121393]
    assert numbers.element_spec == tf.TensorSpec([], tf.int64)


def test_a_copy_to_a_device_keeps_the_elements():
    copied = Dataset.range(3).batch(2).apply(experimental.copy_to_device("/cpu:0")).prefetch(1)
    assert [each.tolist() for each in listed(copied)] == [[0, 1], [2]] and len(copied) == 2


@pytest.mark.parametrize(("drops", "last"), [(False, [[5]]), (True, [])])
def test_rebatching_cycles_through_a_list_of_sizes(drops, last):
    pairs = Dataset.zip(Dataset.range(6), Dataset.range(6)).batch(5).rebatch([1, 3], drops)
    assert [first.tolist() for first, _ in listed(pairs)] == [[0], [1, 2, 3], [4], *last]
