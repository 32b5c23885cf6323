"""Faults that Keras's own tests found."""

import h5py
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


def test_a_weights_file_has_the_paths_that_it_has_on_tensorflow(tmp_path):
    class Holder(keras.Model):
        def __init__(self):
            super().__init__()
            self._tower = keras.layers.Dense(2, use_bias=False)

        def call(self, x):
            return self._tower(x)

    model, paths = Holder(), []
    model(tf.ones([1, 3]))
    model.save_weights(tmp_path / "model.weights.h5")
    with h5py.File(tmp_path / "model.weights.h5") as file:
        file.visit(paths.append)
    assert paths == ["layers", "layers/dense", "layers/dense/vars", "layers/dense/vars/0", "vars"]


def test_a_model_that_a_batch_built_is_served_for_batches_of_other_sizes(tmp_path):
    model = keras.Sequential([keras.layers.Dense(1, kernel_initializer="ones")])
    model(tf.ones([32, 3]))
    tf.saved_model.save(model, tmp_path)
    serve = tf.saved_model.load(tmp_path).signatures["serving_default"]
    assert serve(tf.ones([2, 3]))["output_0"].numpy().tolist() == [[3], [3]]


def test_a_model_that_needs_its_batch_size_is_served_for_that(tmp_path):
    class Halves(keras.Model):
        def call(self, x):
            first, second = tf.unstack(x)
            return first - second

    model = Halves()
    model(tf.ones([2, 1]))
    tf.saved_model.save(model, tmp_path)
    serve = tf.saved_model.load(tmp_path).signatures["serving_default"]
    assert serve(tf.constant([[5.0], [2.0]]))["output_0"].numpy().tolist() == [3]


def test_a_model_that_takes_any_number_of_inputs_is_saved(tmp_path):
    class Total(keras.Model):
        def build(self, *shapes):
            pass

        @tf.function
        def call(self, *inputs):
            return sum(inputs)

    model, inputs = Total(), [tf.constant([1.0]), tf.constant([2.0])]
    model(*inputs)
    tf.saved_model.save(model, tmp_path)
    assert tf.saved_model.load(tmp_path).call(*inputs) == 3


def test_a_range_of_short_integers_takes_the_way_round_that_keras_has_for_it():
    found = keras.ops.arange(1, 6, 2, dtype="int16")
    assert (found.dtype, found.numpy().tolist()) == (tf.int16, [1, 3, 5])


def test_a_scan_may_be_unrolled_whole():
    total, _ = keras.ops.scan(lambda total, x: (total + x, total), 0.0, tf.constant([1.0, 2.0, 3.0]), unroll=True)
    assert total == 6


@pytest.mark.parametrize("reduce", [tf.sparse.reduce_sum, tf.sparse.reduce_max])
def test_a_sparse_reduction_over_no_axes_changes_nothing(reduce):
    assert reduce(tf.sparse.from_dense([[1.0, 0], [2, 3]]), axis=[]).numpy().tolist() == [[1, 0], [2, 3]]
