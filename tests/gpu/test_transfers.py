"""Warm work moves no weights or activations between the host and the GPU."""

import numpy as np
import pytest

import tenfold as tf

tf.install()
import keras  # noqa: E402

rng = np.random.default_rng(0)


def normal(*shape):
    return (rng.normal(size=shape) / 16).astype(np.float32)


def moved(traffic):
    return traffic["to_host"], traffic["to_device"], traffic["between_devices"]


@pytest.fixture(autouse=True)
def exact_products():
    tf.config.experimental.enable_tensor_float_32_execution(False)
    yield
    tf.config.experimental.enable_tensor_float_32_execution(True)


def test_a_chain_of_staged_calls_stays_on_the_gpu_and_never_waits(traffic):
    diffuse = tf.function(lambda u: (u + tf.roll(u, 1, 0)) / 2)
    start = normal(256, 256)
    u = diffuse(tf.constant(start) * 1)
    traffic.clear()
    for _ in range(20):
        u = diffuse(u)
    assert not traffic
    for _ in range(21):
        start = (start + np.roll(start, 1, 0)) / 2
    np.testing.assert_allclose(u, start, atol=1e-6)


def test_a_tensor_is_sent_once_however_often_it_is_used(traffic):
    data = tf.constant(normal(1000, 64))
    total = tf.function(lambda data: tf.reduce_sum(data), jit_compile=True)
    captured = tf.function(lambda: tf.reduce_max(data), jit_compile=True)
    for _ in range(3):
        total(data), captured(), data * data
    assert traffic["to_device"] == 1000 * 64 * 4


@pytest.mark.parametrize("stage", [lambda function: function, tf.function], ids=["eager", "staged under the tape"])
def test_training_under_an_eager_tape_stays_on_the_gpu(traffic, stage):
    start, batch = normal(256, 256), normal(256, 256)
    weight, x = tf.Variable(start), tf.constant(batch) * 1
    loss_of = stage(lambda x: tf.reduce_sum(tf.tanh(x @ weight)))

    def step():
        with tf.GradientTape() as tape:
            loss = loss_of(x)
        weight.assign_sub(0.01 * tape.gradient(loss, weight))

    step(), step()
    traffic.clear()
    step()
    assert moved(traffic) == (0, pytest.approx(0, abs=64), 0) and not traffic["waits"]
    for _ in range(3):
        start = start - 0.01 * batch.T @ (1 - np.tanh(batch @ start) ** 2)
    np.testing.assert_allclose(weight, start, atol=1e-5)


def test_a_warm_keras_step_takes_only_its_batch_and_gives_only_its_logs(traffic):
    layers = keras.layers
    stack = [layers.Dense(128, "relu"), layers.BatchNormalization(), layers.Dropout(0.1), layers.Dense(10)]
    model = keras.Sequential([keras.Input((256,)), *stack])
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True), metrics=["accuracy"])
    x, y = normal(640, 256), rng.integers(10, size=640, dtype=np.int32)
    first = model.fit(x, y, batch_size=64, epochs=2, verbose=0).history["loss"][0]
    traffic.clear()
    assert model.fit(x, y, batch_size=64, verbose=0).history["loss"][0] < first
    assert moved(traffic) == (pytest.approx(0, abs=10 * 64), pytest.approx(x.nbytes + y.nbytes, abs=64), 0)


def test_a_variable_is_updated_in_its_own_memory_unless_a_tensor_shares_that(traffic):
    v = tf.Variable(tf.zeros([256, 256]))
    step = tf.function(lambda: v.assign_add(tf.ones_like(v), read_value=False))
    step()
    traffic.clear()
    v.read_value() + 1
    step()
    assert traffic["between_devices"] == 0
    kept, twin = v.read_value(), tf.Variable(v)
    step(), step()
    assert traffic["between_devices"] == 256 * 256 * 4
    assert [each.numpy().max() for each in (kept, twin, v)] == [2, 2, 4]


def test_values_pass_a_host_op_and_a_loop_of_unknown_length_without_leaving_the_gpu(traffic, capsys):
    @tf.function(jit_compile=True)
    def halve(x):
        x = x * 8
        while tf.reduce_max(x) > 1:
            tf.print(tf.reduce_max(x))
            x = x / 2
        return x - 1

    found = halve(tf.ones([256, 256]))
    assert capsys.readouterr().err.split() == ["8", "4", "2"]
    assert traffic["to_host"] < 256 and not found.numpy().any()


@pytest.mark.parametrize("stage", [lambda function: function, tf.function(jit_compile=True)], ids=["eager", "staged"])
def test_a_table_on_the_cpu_sends_only_the_rows_that_are_used(traffic, stage):
    with tf.device("CPU:0"):
        table = tf.Variable(tf.ones([100_000, 64]))

    @stage
    def step(rows):
        found = tf.gather(table, rows) @ tf.eye(64)
        table.scatter_add(tf.IndexedSlices(found, rows))
        return tf.reduce_sum(found)

    assert [float(step(tf.range(1024))) for _ in range(3)] == [2**16, 2**17, 2**18]
    assert sum(moved(traffic)) < 100_000 * 64 * 4 / 5 and ":CPU:" in table.device


def test_a_pipeline_runs_on_the_host_and_reads_a_variable_without_moving_it(traffic):
    scale = tf.Variable(tf.ones([256, 256]) * 2)
    rows = tf.data.Dataset.from_tensors(normal(256, 256)).repeat(40).map(lambda x: tf.reduce_max(x @ scale * 0 + scale))
    traffic.clear()
    assert list(rows.as_numpy_iterator()) == [2] * 40
    assert moved(traffic) == (256 * 256 * 4, 0, 0) and ":GPU:" in scale.read_value().backing_device


class TestFeeding:
    BATCHES = np.arange(12, dtype=np.float32)[:, None, None] * np.ones((256, 256), np.float32)

    def test_batches_are_on_the_gpu_before_they_are_asked_for(self, gpus):
        places, sums = [], []
        for batch, name in tf.data.Dataset.from_tensor_slices((self.BATCHES, ["a"] * 12)).map(lambda x, n: (x + 1, n)):
            places.append((batch.backing_device == gpus[0], name.backing_device == gpus[0]))
            sums.append(float(tf.reduce_max(batch)))
        assert places == [(False, False)] + [(True, False)] * 11
        assert sums == list(range(1, 13))

    def test_a_checkpoint_holds_the_batches_that_were_made_early(self, tmp_path):
        dataset = tf.data.Dataset.from_tensor_slices(self.BATCHES)
        iterator, resumed = iter(dataset), iter(dataset)
        assert [float(tf.reduce_max(next(iterator))) for _ in range(3)] == [0, 1, 2]
        tf.train.Checkpoint(it=resumed).restore(tf.train.Checkpoint(it=iterator).save(tmp_path / "first"))
        assert [float(tf.reduce_max(next(resumed))) for _ in range(3)] == [3, 4, 5]
        tf.train.Checkpoint(it=iterator).restore(tf.train.Checkpoint(it=resumed).save(tmp_path / "second"))
        assert [float(tf.reduce_max(batch)) for batch in iterator] == list(range(6, 12))

    @pytest.mark.parametrize("source", ["variable", "generator", "python"])
    def test_a_pipeline_that_depends_on_the_program_is_not_read_early(self, source):
        seen = tf.Variable(0.0)
        zeros = tf.data.Dataset.from_tensor_slices(self.BATCHES * 0)
        dataset = {
            "variable": lambda: zeros.map(lambda x: x + seen),
            "python": lambda: zeros.map(lambda x: x + tf.numpy_function(seen.numpy, [], tf.float32)),
            "generator": lambda: tf.data.Dataset.from_generator(
                lambda: (x + float(seen) for x in self.BATCHES * 0), output_signature=tf.TensorSpec([256, 256])
            ),
        }[source]()
        for batch in dataset:
            seen.assign(float(tf.reduce_max(batch)) + 1)
        assert seen == 12

    def test_an_error_comes_with_its_own_element(self):
        checked = tf.data.Dataset.from_tensor_slices(self.BATCHES).map(
            lambda x: tf.debugging.check_numerics(x / (x - 4), "")
        )
        iterator = iter(checked)
        assert [float(tf.reduce_max(next(iterator))) for _ in range(4)] == pytest.approx([0, -1 / 3, -1, -3])
        with pytest.raises(tf.errors.InvalidArgumentError, match="Inf"):
            next(iterator)
        assert tf.reduce_max(next(iterator)) == 5
