"""Faults that Keras's own tests found."""

import numpy as np
import pytest

import tenfold as tf

keras = tf.keras


@pytest.fixture(autouse=True)
def strict(monkeypatch):
    monkeypatch.setenv("TENFOLD_STRICT", "1")


@pytest.mark.parametrize("jit_compile", [False, True])
@pytest.mark.parametrize(
    ("name", "rounded"),
    [("float8_e4m3fn", [0.3125, -1.125, 448.0, np.nan]), ("float8_e5m2", [0.3125, -1.0, 448.0, np.inf])],
)
def test_a_cast_through_eight_bit_floats_rounds_and_stops_the_gradient(name, rounded, jit_compile):
    def through(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.cast(tf.cast(x, name), tf.float32)
        return y, tape.gradient(y, x)

    for function in (through, tf.function(through, jit_compile=jit_compile)):
        y, gradient = function(tf.constant([0.3, -1.07, 447.0, 1e6]))
        np.testing.assert_array_equal(y, rounded)
        assert gradient is None


def test_eight_bit_floats_hold_constants_but_have_no_arithmetic():
    x = tf.constant([1.3, 2], tf.dtypes.experimental.float8_e4m3fn)
    assert tf.cast(x, tf.float32).numpy().tolist() == [1.25, 2.0]
    with pytest.raises(tf.errors.InvalidArgumentError):
        x + x


def test_a_model_that_is_built_by_its_first_step_can_update_a_metric_in_compute_loss():
    class Model(keras.Model):
        def __init__(self):
            super().__init__()
            self.scaled = keras.metrics.Mean(name="scaled")
            self.dense = keras.layers.Dense(2, kernel_initializer="zeros")

        def call(self, x):
            return self.dense(x)

        def compute_loss(self, x=None, y=None, y_pred=None, sample_weight=None, training=True):
            loss = super().compute_loss(x, y, y_pred, sample_weight, training)
            self.scaled.update_state(loss * 4)
            return loss

    model = Model()
    model.compile("sgd", "mse")
    assert model.fit(np.ones((32, 4)), np.ones((32, 2)), verbose=0).history == {"loss": [1.0], "scaled": [4.0]}


def test_a_variable_that_is_being_autocast_is_an_argument_of_a_custom_gradient():
    @tf.custom_gradient
    def scaled(x, scale):
        return x * scale, lambda upstream: (upstream, 7 * upstream)

    class Scale(keras.Layer):
        def build(self, shape):
            self.scale = self.add_weight((), "ones")

        def call(self, x):
            return scaled(x, self.scale)

    layer = Scale(dtype="mixed_bfloat16")
    with tf.GradientTape() as tape:
        y = layer(tf.constant(2.0))
    assert tape.gradient(y, layer.scale) == 7


@pytest.mark.parametrize(
    ("pipeline", "size"),
    [
        (lambda rows: rows.batch(4).shuffle(2).cache().repeat().prefetch(1), 4),
        (lambda rows: rows.batch(4, drop_remainder=True).map(abs), 4),
        (lambda rows: rows.batch(4).map(abs), -1),
        (lambda rows: rows.padded_batch(3), 3),
        (lambda rows: tf.data.Dataset.zip(rows.batch(4), rows.batch(4)), 4),
        (lambda rows: tf.data.Dataset.zip(rows.batch(4), rows.batch(3)), -1),
        (lambda rows: rows.map(tf.range), -1),
    ],
)
def test_keras_can_ask_for_the_batch_size_of_a_dataset_that_it_shards(pipeline, size):
    from tensorflow.python.data.experimental.ops import distribute

    assert distribute.compute_batch_size(pipeline(tf.data.Dataset.range(10))) == size
