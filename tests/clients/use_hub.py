"""Loads local models with TensorFlow Hub, and fine-tunes one inside a Keras 2 model."""

import os
import tempfile

os.environ["TF_USE_LEGACY_KERAS"] = "1"

import numpy as np
import tensorflow as tf
import tensorflow_hub as hub
from recorded import check, finish, set_weights, timed

layers = tf.keras.layers
generator = np.random.default_rng(0)
images, labels = generator.normal(size=(256, 16, 16, 3)).astype("float32"), generator.integers(0, 3, 256)


class Words(tf.Module):
    def __init__(self):
        self.table = tf.Variable(tf.zeros([32, 4]))

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
    def __call__(self, sentences):
        ids = tf.strings.to_hash_bucket_fast(tf.strings.split(sentences), 32)
        return tf.reduce_mean(tf.gather(self.table, ids), axis=1)


with tempfile.TemporaryDirectory() as folder:
    words = Words()
    set_weights(words.variables)
    tf.saved_model.save(words, f"{folder}/words", signatures=words.__call__)
    sentences = tf.constant(["the quick fox", "a dog"])
    check("load", hub.load(f"{folder}/words")(sentences))
    by_signature = hub.KerasLayer(f"{folder}/words", signature="serving_default", output_key="output_0")
    check("signature", by_signature(sentences))
    text_model = tf.keras.Sequential([hub.KerasLayer(f"{folder}/words", input_shape=[], dtype=tf.string)])
    check("text", text_model.predict(sentences, verbose=0))

    convolution = layers.Conv2D(8, 3, use_bias=False, kernel_regularizer="l2", input_shape=(16, 16, 3))
    base = tf.keras.Sequential([convolution, layers.BatchNormalization(), layers.ReLU(), layers.GlobalMaxPool2D()])
    set_weights(base.trainable_weights)
    tf.saved_model.save(base, f"{folder}/features")
    check("features", hub.load(f"{folder}/features")(images[:2]))

    for trainable in (False, True):
        features = hub.KerasLayer(f"{folder}/features", trainable=trainable)
        model = tf.keras.Sequential([layers.InputLayer((16, 16, 3)), features, layers.Dense(3)])
        set_weights(model.layers[-1].weights)
        model.compile(tf.keras.optimizers.SGD(0.1), tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True))
        check(f"{trainable=}: counts", [len(model.trainable_weights), len(model.weights), len(model.losses)])
        for name, epochs in [("first epoch", 1), ("next 10", 10), ("10 more", 10)]:
            with timed(f"{trainable=}: {name}"):
                history = model.fit(images, labels, epochs=epochs, shuffle=False, verbose=0).history
            check(f"{trainable=}: {name}", history["loss"], tolerance=2e-3)
        check(f"{trainable=}: moving mean", features.weights[-2], tolerance=2e-3)

    for name in ("tuned.h5", "tuned"):
        model.save(f"{folder}/{name}")
        loaded = tf.keras.models.load_model(f"{folder}/{name}", custom_objects={"KerasLayer": hub.KerasLayer})
        np.testing.assert_allclose(loaded(images[:2]), model(images[:2]), atol=1e-5)
finish()
