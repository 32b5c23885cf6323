import contextlib

import numpy as np
import pytest

import tenfold as tf


class Counting(tf.Module):
    def __init__(self):
        self.weight = tf.Variable(3.0)
        on_read = tf.VariableSynchronization.ON_READ
        self.seen = tf.Variable(0.0, aggregation=tf.VariableAggregation.SUM, synchronization=on_read)

    @tf.function(input_signature=[tf.TensorSpec([])])
    def __call__(self, x):
        self.seen.assign_add(1.0)
        return self.weight * x

    @tf.function(input_signature=[])
    def count(self):
        return self.seen * 1


@pytest.mark.parametrize(("saved_on", "loaded_on", "in_scope"), [(2, 0, False), (0, 2, False), (4, 2, True)])
def test_a_saved_model_loads_under_any_strategy_or_none(mirrored, tmp_path, saved_on, loaded_on, in_scope):
    before, after = (mirrored(count) if count else tf.distribute.get_strategy() for count in (saved_on, loaded_on))
    with before.scope():
        model = Counting()
    before.run(model, (1.0,))
    with before.scope() if in_scope else contextlib.nullcontext():
        tf.saved_model.save(model, tmp_path)
    with after.scope():
        loaded = tf.saved_model.load(tmp_path)
    assert sorted(vars(loaded).keys() & {"_captured_variables", "seen"}) == ["seen"]

    def gradient():
        with tf.GradientTape() as tape:
            y = loaded(tf.cast(tf.distribute.get_replica_context().replica_id_in_sync_group + 1, tf.float32))
        return y, tape.gradient(y, loaded.weight)

    found = after.experimental_local_results(tf.function(lambda: after.run(gradient))())
    assert np.array(found).tolist() == [[3, 1], [6, 2]][: after.num_replicas_in_sync]
    assert loaded.seen.numpy() == before.num_replicas_in_sync + after.num_replicas_in_sync


def test_a_keras_model_trained_on_replicas_is_exported_and_saved_whole(two, tmp_path):
    keras, x = tf.keras, np.arange(8, dtype="float32").reshape(4, 2)
    with two.scope():
        model = keras.Sequential([keras.Input((2,)), keras.layers.Dropout(0.5), keras.layers.Dense(1)])
        model.compile("adam", "mse")
    model.fit(x, x[:, 0], verbose=0)
    model.export(str(tmp_path / "exported"), verbose=False)
    model.save(tmp_path / "model.keras")
    with two.scope():
        again = keras.models.load_model(tmp_path / "model.keras")
    for found in (tf.saved_model.load(tmp_path / "exported").serve(x), again.predict(x, verbose=0)):
        np.testing.assert_allclose(found, x @ model.get_weights()[0] + model.get_weights()[1], rtol=1e-5)


def test_a_function_that_runs_replicas_cannot_be_saved(two, tmp_path):
    model = tf.Module()
    model.step = tf.function(lambda: two.reduce("SUM", two.run(tf.ones, ([],)), None), [])
    with pytest.raises(ValueError, match="the function that each replica runs"):
        tf.saved_model.save(model, tmp_path)
