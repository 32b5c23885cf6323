"""Trains a Keras 2 model on feature columns, and loads it from each kind of file."""

import numpy as np
import tensorflow as tf
import tf_keras as keras

fc = tf.feature_column
FEATURES = {"age": np.float32([10, 30, 50, 70]), "pet": np.array(["cat", "dog", "yak", "cat"])}
BATCHES = tf.data.Dataset.from_tensor_slices((FEATURES, np.float32([0, 1, 1, 0]))).batch(2)
age = fc.bucketized_column(fc.numeric_column("age"), [20, 60])
pet = fc.categorical_column_with_vocabulary_list("pet", ["cat", "dog"], num_oov_buckets=1)
ones = tf.compat.v1.ones_initializer()
COLUMNS = [age, fc.embedding_column(pet, 2, initializer=ones), fc.indicator_column(fc.crossed_column([age, pet], 5))]


def head():
    return keras.layers.Dense(1, kernel_initializer="ones")


def functional():
    inputs = {"age": keras.Input(1, name="age"), "pet": keras.Input(1, name="pet", dtype=tf.string)}
    return keras.Model(inputs, head()(keras.layers.DenseFeatures(COLUMNS)(inputs)))


def sequential():
    return keras.Sequential([keras.layers.DenseFeatures(COLUMNS), head()])


for make in (sequential, functional):
    model = make()
    model.compile(keras.optimizers.SGD(0.05), "mse")
    losses = model.fit(BATCHES, epochs=2, verbose=0).history["loss"]
    print(np.round(losses, 2))
    expected = model.predict(BATCHES, verbose=0)
    for path in ("model", "model.h5", "model.keras") if make is functional else ("sequential",):
        model.save(path)
        np.testing.assert_allclose(keras.models.load_model(path).predict(BATCHES, verbose=0), expected, 1e-6)
    print(next(name for name, _ in tf.train.list_variables(tf.train.Checkpoint(model).save("run")) if "pet" in name))

if __name__ == "__main__":  # TensorFlow has shared embeddings only in graphs.
    pair = fc.shared_embeddings([fc.categorical_column_with_identity(key, 3) for key in "ab"], 1, initializer=ones)
    model = keras.Sequential([keras.layers.DenseFeatures(pair), keras.layers.Lambda(lambda x: x[:, :1])])
    model.compile(keras.optimizers.SGD(0.25), "mse")
    model.fit({"a": np.array([2]), "b": np.array([0])}, np.zeros(1), verbose=0)
    print([weights.ravel().tolist() for weights in model.get_weights()])
