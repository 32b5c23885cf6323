"""Replicas on several GPUs keep their values there, and add them up with one collective."""

import collections
import json
import os

import numpy as np
import pytest
from distribute import training
from processes import ROOT, output_of, tenfold_run

import tenfold as tf
from tenfold._src.backends import devices, hardware
from tenfold._src.backends.xla.collectives import DeviceGroup
from tenfold._src.backends.xla.gpu import GpuBackend
from tenfold._src.backends.xla.gpu_executable import GpuExecutable

keras = tf.keras
# In bytes: more than the losses and counters of a few steps, and less than any weight or activation below.
FEW = 256
modes = pytest.mark.parametrize("mode", [lambda f: f, tf.function(strict=True)], ids=["eager", "staged"])


@pytest.fixture
def strategy(two_gpus):
    return tf.distribute.MirroredStrategy()


def traffic_of(work):
    """What `work` moves, for each GPU."""
    counts = [devices.backend_for(device).traffic for device in devices.devices_of("GPU")]
    for each in counts:
        each.clear()
    work()
    return list(map(collections.Counter, counts))


def assert_nothing_large_leaves_a_gpu(traffic):
    assert all(each["to_host"] + each["between_devices"] < FEW for each in traffic), traffic


def assert_each_copy_is_on_its_own_gpu(variable):
    homes = [{hardware.jax_device(device)} for device in devices.devices_of("GPU")]
    assert [each.handle.buffer.value.data.devices() for each in variable.values] == homes


def numbered(strategy, value):
    """`value` on the first replica, twice that on the second, and so on, in the memory of their GPUs."""
    factors = strategy.experimental_distribute_values_from_function(
        lambda context: tf.constant(np.full_like(value, context.replica_id_in_sync_group + 1))
    )
    return strategy.run(lambda factor: factor * value, (factors,))


def all_reduce(op, value):
    return tf.distribute.get_replica_context().all_reduce(op, value)


@modes
def test_values_of_all_shapes_and_dtypes_are_added_up_in_one_collective(strategy, gpus, mode, monkeypatch):
    values = [np.arange(600.0).reshape(2, 300), np.float32(3), np.zeros((0, 2), "float16"), np.array([2**40, -1])]
    parts, found, launches = [numbered(strategy, value) for value in values], [], []
    add_up = DeviceGroup.sum
    monkeypatch.setattr(DeviceGroup, "sum", lambda *arguments: launches.append(1) or add_up(*arguments))
    step = mode(lambda: strategy.run(all_reduce, ("SUM", parts)))
    assert_nothing_large_leaves_a_gpu(traffic_of(lambda: found.extend(step())))
    assert len(launches) == 1
    for total, value in zip(found, values, strict=True):
        assert [each.backing_device for each in total.values] == gpus
        for each in total.values:
            np.testing.assert_array_equal(each.numpy(), value * sum(range(len(gpus) + 1)), strict=True)


@modes
def test_a_mean_stays_on_every_gpu_and_has_a_gradient(strategy, gpus, mode):
    def step(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            mean = all_reduce("MEAN", x * x)
        return mean, tape.gradient(mean, x)

    x, found, run = numbered(strategy, np.ones(500, "float32")), [], mode(lambda x: strategy.run(step, (x,)))
    assert_nothing_large_leaves_a_gpu(traffic_of(lambda: found.extend(run(x))))
    numbers = np.arange(1, len(gpus) + 1)
    for number, mean, gradient in zip(numbers, found[0].values, found[1].values, strict=True):
        np.testing.assert_allclose(mean, np.mean(numbers**2), rtol=1e-6)
        np.testing.assert_allclose(gradient, 2 * number, rtol=1e-6)


@modes
def test_a_reduction_across_replicas_has_a_gradient_for_each_part(strategy, gpus, mode):
    def gradients(x, counts):
        with tf.GradientTape() as tape:
            tape.watch([x.values, counts.values])
            mean, _ = strategy.reduce("MEAN", [x, counts], axis=None)
            loss = 3 * mean
        return tape.gradient(loss, [x.values, counts.values])

    used, unused = mode(gradients)(numbered(strategy, np.float32(1)), numbered(strategy, np.float32(2)))
    np.testing.assert_allclose(used, [3 / len(gpus)] * len(gpus), rtol=1e-6)
    assert unused == (None,) * len(gpus)


def test_the_mean_of_integers_is_not_rounded(strategy, gpus):
    mean = strategy.reduce("MEAN", numbered(strategy, np.int32(1)), axis=None)
    assert (mean.dtype, float(mean)) == (tf.float64, (len(gpus) + 1) / 2)


def test_a_total_outlives_the_updates_of_a_variable_that_was_given_it(strategy, gpus):
    total = strategy.reduce("MEAN", numbered(strategy, np.full(500, 2, "float32")), axis=None)
    with strategy.scope():
        variable = tf.Variable(tf.zeros(500))
    step = tf.function(lambda: variable.assign_add(tf.ones(500), read_value=False))
    for _ in range(3):
        variable.assign(total)
        step()
    assert [float(each[0]) for each in variable.values] == [len(gpus) + 2] * len(gpus)


def test_logical_gpus_that_share_one_are_added_up_too(two_gpus, monkeypatch):
    monkeypatch.setattr(devices, "layout", devices.Layout(frozenset(range(2, 64)), {("GPU", 0): 2}))
    monkeypatch.setattr(devices, "_backends", dict(devices._backends))
    strategy = tf.distribute.MirroredStrategy()
    totals = strategy.run(all_reduce, ("SUM", numbered(strategy, np.ones(500, "float32"))))
    assert [(each.device[-5:], float(each[0])) for each in totals.values] == [("GPU:0", 6), ("GPU:1", 6), ("GPU:2", 6)]


def test_replicas_train_as_one_would(strategy):
    # The last batch leaves a replica with no rows.
    np.testing.assert_allclose(training.by_hand(strategy, 17), training.descended(17), rtol=1e-2, atol=1e-3)


def test_warm_steps_move_only_the_batches_and_each_straight_to_its_gpu(strategy, gpus):
    rng = np.random.default_rng(0)
    x, y = (rng.normal(size=(32 * len(gpus), size)).astype("float32") for size in (128, 1))
    start, batches = [rng.normal(size=(128, 1)) / 10], tf.data.Dataset.from_tensor_slices((x, y)).batch(len(x) // 2)
    with strategy.scope():
        model = keras.Sequential([keras.Input((128,)), keras.layers.Dense(1, use_bias=False)])
        model.compile(keras.optimizers.SGD(0.01, momentum=0.5), "mse")
    model.set_weights(start)

    def on_replica(x, y):
        with tf.GradientTape() as tape:
            loss = tf.nn.compute_average_loss(tf.square(model(x) - y))
        model.optimizer.apply(tape.gradient(loss, model.trainable_variables))
        return loss

    step, distributed = tf.function(strategy.run), strategy.experimental_distribute_dataset(batches)
    for epoch in (
        lambda: model.fit(batches, shuffle=False, verbose=0),
        lambda: [step(on_replica, batch) for batch in distributed],
    ):
        epoch()
        traffic = traffic_of(epoch)
        assert_nothing_large_leaves_a_gpu(traffic)
        assert all(0 <= each["to_device"] - (x.nbytes + y.nbytes) / len(gpus) < FEW for each in traffic), traffic
        for variable in (*model.variables, *model.optimizer.momentums):
            assert_each_copy_is_on_its_own_gpu(variable.value)

    weight, speed = start[0], 0
    for rows in [slice(len(x) // 2), slice(len(x) // 2, None)] * 4:
        speed = 0.5 * speed - 0.01 * 4 * x[rows].T @ (x[rows] @ weight - y[rows]) / len(x)
        weight = weight + speed
    for each in model.variables[0].value.values:
        np.testing.assert_allclose(each, weight, atol=1e-3)
    batch = next(iter(distributed))
    assert [each.device for each in batch[0].values] == [each.device for each in step(on_replica, batch).values] == gpus


def test_every_replica_is_launched_before_any_is_waited_for(strategy, gpus, monkeypatch):
    def checked(x):
        return tf.debugging.check_numerics(x * x, "square")

    step, x, events = tf.function(lambda x: strategy.run(checked, (x,))), numbered(strategy, np.ones(500)), []
    step(x)
    launch, read = GpuExecutable.__call__, GpuBackend.read
    monkeypatch.setattr(GpuExecutable, "__call__", lambda *given: events.append("launch") or launch(*given))
    monkeypatch.setattr(GpuBackend, "read", lambda *given: events.append("wait") or read(*given))
    step(x)
    assert events == ["launch"] * len(gpus) + ["wait"] * len(gpus)


@pytest.mark.skipif(not os.environ.get("TENFOLD_STAND_IN_GPUS"), reason="each worker would need GPUs of its own")
def test_sums_between_workers_stay_on_their_gpus(two_gpus, tmp_path):
    program = ROOT / "tests/distribute/on_each_worker.py"
    output_of(tenfold_run("--workers", 2, program, "on_gpus", tmp_path, TENFOLD_STAND_IN_GPUS="2"))
    for index in range(2):
        found = json.loads((tmp_path / f"{index}.json").read_text())
        assert found == {"means": [7.5, 7.5], "gradients": [4 * index + 2, 4 * index + 4], "moved": 0}
