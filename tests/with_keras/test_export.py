"""`model.export`, `ExportArchive`, `TFSMLayer`, and `tf.saved_model.save` of a model."""

import json

import numpy as np
import pytest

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
    assert json.loads((tmp_path / "model.json").read_text())["model"]["slots"] == []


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
