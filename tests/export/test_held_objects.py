"""Datasets, vocabulary files, untracked variables and loaded models, as parts of a saved model."""

import numpy as np
import pytest

import tenfold as tf

Dataset = tf.data.Dataset


def holding(**attributes):
    module = tf.Module()
    vars(module).update(attributes)
    return module


def listed(dataset):
    return [element.tolist() for element in dataset.as_numpy_iterator()]


def test_a_function_uses_a_dataset_that_reads_a_variable(reloaded):
    gain = tf.Variable(2)
    scaled = Dataset.from_tensor_slices([1, 2, 3]).map(lambda n: n * gain).cache().batch(2).prefetch(1)
    total = tf.function(lambda: scaled.reduce(0, lambda total, batch: total + tf.reduce_sum(batch)), [])
    assert int(total()) == 12
    loaded = reloaded(reloaded(holding(gain=gain, total=total)))
    loaded.gain.assign(10)
    assert int(loaded.total()) == 60


def test_dataset_attributes_come_back(reloaded):
    words = Dataset.from_tensor_slices(tf.ragged.constant([["a"], ["b", "c"]])).map(tf.strings.reduce_join)
    windows = Dataset.range(4).window(2).flat_map(lambda window: window.batch(2))
    noisy = Dataset.range(5).shuffle(5, seed=1).map(lambda n: n + tf.random.uniform([], 0, 100, tf.int64))
    loaded = reloaded(holding(words=words, splits={"train": [windows.concatenate(windows)]}, noisy=noisy))
    assert list(loaded.words.as_numpy_iterator()) == [b"a", b"bc"]
    assert listed(loaded.splits["train"][0]) == [[0, 1], [2, 3]] * 2
    assert loaded.splits["train"][0].element_spec == tf.TensorSpec([None], tf.int64)
    assert [listed(loaded.noisy) for _ in range(2)] == [listed(noisy) for _ in range(2)]


def test_a_function_reads_an_asset_as_a_dataset(tmp_path, reloaded):
    (tmp_path / "lines").write_text("a\nb\n")
    asset = tf.saved_model.Asset(tmp_path / "lines")
    loaded = reloaded(holding(read=tf.function(lambda: tf.data.TextLineDataset(asset).reduce("", tf.add), [])))
    (tmp_path / "lines").unlink()
    assert loaded.read() == b"ab"


def test_a_dataset_of_a_generator_is_left_out_unless_a_function_needs_it(reloaded):
    numbers = Dataset.from_generator(lambda: [1], tf.int32).batch(1)
    with pytest.warns(UserWarning, match="`numbers` is left out.*generator"):
        assert not hasattr(reloaded(holding(numbers=numbers)), "numbers")
    with pytest.raises(ValueError, match=r"(?s)Python generator.*numbers.cardinality"):
        reloaded(holding(count=tf.function(lambda: numbers.cardinality(), [])))


@pytest.mark.parametrize("is_changed", [False, True])
def test_a_vocabulary_file_goes_with_the_model(tmp_path, is_changed):
    path, moved = tmp_path / "trees.txt", tmp_path / "moved"
    path.write_text("ash\nelm\n")
    table = tf.lookup.StaticVocabularyTable(tf.lookup.TextFileInitializer(path, tf.string, -2, tf.int64, -1), 1)
    if is_changed:
        path.write_text("oak\nyew\n")
    tf.saved_model.save(holding(find=tf.function(table.lookup, [tf.TensorSpec([None], tf.string)])), tmp_path / "model")
    path.unlink()
    (tmp_path / "model").rename(moved)
    loaded = tf.saved_model.load(moved)
    for _ in range(2):
        tf.saved_model.save(loaded, moved)
    assert tf.saved_model.load(moved).find(["elm", "oak"]).numpy().tolist() == [1, 2]
    copies = {each.name: each.read_text() for each in moved.glob("assets/*")}
    assert copies == ({} if is_changed else {"trees.txt": "ash\nelm\n"})


def test_a_loaded_model_consumes_the_checkpoint_of_its_original(tmp_path, reloaded):
    untracked = tf.Variable(3.0)
    model = holding(weight=tf.Variable(1.0), get=tf.function(lambda: untracked * model.weight, []))
    loaded = reloaded(model)
    model.weight.assign(2.0)
    prefix = tf.train.Checkpoint(model=model).write(tmp_path / "state")
    tf.train.Checkpoint(model=loaded).read(prefix).assert_consumed()
    assert loaded.get() == 6
    loaded.extra = tf.Variable(0.0)
    with pytest.raises(AssertionError, match="model/extra"):
        tf.train.Checkpoint(model=loaded).read(prefix).assert_consumed()


def test_a_nested_model_keeps_its_signatures(reloaded):
    gain = tf.Variable(2.0)
    scale = tf.function(lambda x: {"y": x * gain}, [tf.TensorSpec([None])])
    inner = reloaded(holding(gain=gain), signatures={"scale": scale})
    outer = reloaded(reloaded(holding(inner=inner, bare=reloaded(holding()))))
    outer.inner.gain.assign(5.0)
    np.testing.assert_array_equal(outer.inner.signatures["scale"](x=[1.0, 2.0])["y"], [5, 10])
    assert list(outer.signatures) == list(outer.bare.signatures) == []
