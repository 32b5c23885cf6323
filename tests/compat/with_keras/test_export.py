"""`model.export`, `ExportArchive`, `TFSMLayer`, and `tf.saved_model.save` of a model."""

from pathlib import Path

import numpy as np
import pytest
from export.description import parts_of

import tenfold as tf

keras = tf.keras
layers = keras.layers
X = np.random.default_rng(0).normal(size=(32, 3)).astype("float32")


@pytest.fixture(autouse=True)
def strict(monkeypatch):
    monkeypatch.setenv("TENFOLD_STRICT", "1")


def test_an_export_keeps_its_vocabulary_and_named_inputs(tmp_path):
    inputs = {"word": keras.Input((1,), dtype="string", name="word"), "size": keras.Input((1,), name="size")}
    ids = layers.StringLookup(vocabulary=["ash", "elm"])(inputs["word"])
    model = keras.Model(inputs, {"score": keras.ops.cast(ids, "float32") * inputs["size"]})
    model.export(tmp_path, verbose=False)
    serve = tf.saved_model.load(tmp_path).signatures["serving_default"]
    assert serve(word=[["elm"], ["oak"]], size=[[3.0], [5.0]])["score"].numpy().tolist() == [[6], [0]]


def test_a_model_saved_directly_can_be_called_and_keeps_none_of_the_bookkeeping_of_keras(tmp_path):
    dense = layers.Dense(1, kernel_initializer="ones", activity_regularizer="l2")
    model = keras.Sequential([keras.Input((3,)), dense, layers.Dropout(0.5)])
    tf.saved_model.save(model, tmp_path)
    loaded = tf.saved_model.load(tmp_path)
    for found in (loaded(X), loaded.signatures["serving_default"](inputs=X)["output_0"]):
        np.testing.assert_allclose(found, X.sum(1, keepdims=True), atol=1e-6)
    assert parts_of(tmp_path)[0]["model"]["slots"] == []


def test_an_archive_is_fine_tuned_as_a_layer_and_exported_again(tmp_path):
    keras.utils.set_random_seed(0)
    base = keras.Sequential([keras.Input((3,)), layers.BatchNormalization(), layers.Dense(1)])
    archive = keras.export.ExportArchive()
    archive.track(base)
    archive.add_endpoint("train", lambda x: base(x, training=True), [tf.TensorSpec([None, 3])])
    archive.add_endpoint("serve", lambda x: base(x), [tf.TensorSpec([None, 3])])
    archive.write_out(tmp_path / "base", verbose=False)
    layer = layers.TFSMLayer(tmp_path / "base", call_training_endpoint="train")
    model = keras.Sequential([keras.Input((3,)), layer])
    model.compile(keras.optimizers.SGD(0.1), "mse")
    losses = model.fit(X + 5, X[:, 0], epochs=15, verbose=0).history["loss"]
    assert losses[-1] < losses[0] / 10
    moving_mean = layer.non_trainable_weights[0].numpy()
    np.testing.assert_allclose(moving_mean, (X.mean(0) + 5) * (1 - 0.99**15), rtol=1e-4)
    model.export(tmp_path / "tuned", verbose=False)
    np.testing.assert_allclose(tf.saved_model.load(tmp_path / "tuned").serve(X), model(X), atol=1e-5)


def test_a_model_saved_directly_takes_training(tmp_path):
    model = keras.Sequential([keras.Input((3,)), layers.BatchNormalization(momentum=0.0, epsilon=1e-9)])
    tf.saved_model.save(model, tmp_path)
    loaded, standardised = tf.saved_model.load(tmp_path), (X - X.mean(0)) / X.std(0)
    for found in (loaded(X), loaded(X, training=None), loaded(X, False)):
        np.testing.assert_allclose(found, X, atol=1e-5)
    for found in (loaded(X, training=True), loaded(X, training=False)):
        np.testing.assert_allclose(found, standardised, atol=1e-4)
    np.testing.assert_allclose(model(X), X, atol=1e-5)


def test_a_model_that_trains_with_python_is_saved_for_inference(tmp_path):
    class Noisy(layers.Layer):
        def call(self, x, training=None):
            return tf.numpy_function(np.negative, [x], tf.float32) if training else x

    with pytest.warns(UserWarning, match="without a trace for `training=True`"):
        tf.saved_model.save(keras.Sequential([keras.Input((3,)), Noisy()]), tmp_path)
    np.testing.assert_array_equal(tf.saved_model.load(tmp_path)(X, training=False), X)


def test_endpoints_that_share_a_tensor_need_one_call_and_say_so(tmp_path):
    class Centring(layers.Layer):
        def remove(self, x):
            self.mean = tf.reduce_mean(x)
            return x - self.mean

        def restore(self, y):
            return y + self.mean

    layer, archive = Centring(), keras.export.ExportArchive()
    for name in ("remove", "restore"):
        archive.add_endpoint(name, getattr(layer, name), [tf.TensorSpec([None])])
    with pytest.raises(AttributeError, match=r"`remove` keeps a tensor in `mean`.*Call it once"):
        archive.write_out(tmp_path, verbose=False)
    layer.remove(tf.zeros([1]))
    archive.write_out(tmp_path, verbose=False)
    loaded = tf.saved_model.load(tmp_path)
    assert loaded.restore(loaded.remove([1.0, 5.0])).numpy().tolist() == [1, 5]


def test_keras_trains_a_model_of_tensorflow_as_a_layer():
    folder = Path(__file__).parents[2] / "export/from_tensorflow/keras_2"
    layer = keras.layers.TFSMLayer(str(folder), call_endpoint="serving_default")
    inputs = keras.Input([2])
    model = keras.Model(inputs, layer(inputs)["dense"])
    model.compile(keras.optimizers.SGD(0.125), "mse")
    assert model.train_on_batch(np.ones((1, 2), "float32"), np.float32([[0.75]])) == 4
    assert [each.tolist() for each in layer.get_weights()] == [[[0.5], [1.5]], [-0.75]]
