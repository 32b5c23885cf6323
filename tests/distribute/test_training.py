"""One model reaches the same weights on any number of replicas. `training.descended` gives them, by NumPy."""

import numpy as np
import pytest
from distribute import training
from processes import output_of, python

import tenfold as tf

keras = tf.keras


@pytest.fixture(autouse=True)
def strict(monkeypatch):
    monkeypatch.setenv("TENFOLD_STRICT", "1")


@pytest.mark.parametrize("replicas", [1, 2, 4])
def test_a_loop_by_hand_trains_as_one_replica_would(mirrored, mode, replicas):
    # The last batch leaves a replica with no rows.
    found = training.by_hand(mirrored(replicas), rows=19, stage=mode)
    np.testing.assert_allclose(found, training.descended(rows=19), rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("replicas", [1, 2, 4])
def test_keras_trains_as_one_replica_would(mirrored, replicas):
    found = training.with_keras(mirrored(replicas), rows=20)
    np.testing.assert_allclose(found, training.descended(rows=20), rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("options", [{"run_eagerly": True}, {"steps_per_execution": 2}], ids=str)
def test_keras_trains_alike_however_it_runs_its_steps(two, options):
    np.testing.assert_allclose(training.with_keras(two, 20, **options), training.descended(20), rtol=1e-4, atol=1e-6)


def test_replicas_that_share_their_variables_train_alike(four_cpus):
    strategy = tf.distribute.experimental.CentralStorageStrategy(["CPU:1", "CPU:2"])
    for train in (training.by_hand, training.with_keras):
        np.testing.assert_allclose(train(strategy, 20), training.descended(20), rtol=1e-4, atol=1e-6)
    with strategy.scope():
        assert [each.device[-5:] for each in tf.Variable(1.0).values] == ["CPU:0"]


OPTIMIZERS = {
    "decay": lambda: keras.optimizers.AdamW(0.05, weight_decay=0.1, use_ema=True, ema_overwrite_frequency=2),
    "loss scale": lambda: keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(0.1)),
}


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_embeddings_synchronised_batches_and_metrics_match_one_replica(two, optimizer):
    rng = np.random.default_rng(1)
    x, y = rng.integers(5, size=(12, 2)), rng.integers(2, size=12)

    def trained(strategy):
        keras.utils.set_random_seed(0)
        with strategy.scope():
            layers = [keras.layers.Embedding(5, 3), keras.layers.Flatten()]
            layers += [keras.layers.BatchNormalization(synchronized=True), keras.layers.Dense(2, "softmax")]
            model = keras.Sequential([keras.Input((2,), dtype="int64"), *layers])
            model.compile(OPTIMIZERS[optimizer](), "sparse_categorical_crossentropy", metrics=["accuracy"])
        history = model.fit(x, y, batch_size=8, shuffle=False, verbose=0).history
        return [*model.get_weights(), *history.values(), model.predict(x[:11], batch_size=8, verbose=0)]

    for found, expected in zip(trained(two), trained(tf.distribute.get_strategy()), strict=True):
        np.testing.assert_allclose(found, expected, rtol=2e-3, atol=1e-5)


def test_each_replica_is_compiled_for_a_jax_device_of_its_own():
    program = """
import tenfold as tf
(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 4)
strategy = tf.distribute.MirroredStrategy()
with strategy.scope():
    weight = tf.Variable(tf.eye(128))
replica = tf.distribute.get_replica_context
work = lambda: weight.assign(replica().all_reduce("MEAN", tf.tanh(weight @ weight)) @ weight)

@tf.function
def steps(count):
    for _ in tf.range(count):
        strategy.run(work)

steps(tf.constant(100))
print([device.id for each in weight.values for device in each.handle.array.value.devices()])
"""
    assert output_of(python("-c", program, TENFOLD_STAND_IN_GPUS="0")) == "[0, 1, 2, 3]\n"
