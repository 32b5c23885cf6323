"""A strategy is one more creator on the stack, so others can go on either side of it."""

import contextlib

import numpy as np
import pytest

import tenfold as tf

rng = np.random.default_rng(0)
IDS, Y = rng.integers(0, 7, size=(8, 2)), rng.normal(size=(8, 1)).astype("float32")
SIDES = pytest.mark.parametrize("side", ["inside", "outside"])


@contextlib.contextmanager
def beside(strategy, side, creator):
    scopes = [strategy.scope(), tf.variable_creator_scope(creator)]
    with scopes[side == "outside"], scopes[side == "inside"]:
        yield


def in_three():
    return tf.distribute.sharding_creator(tf.distribute.experimental.partitioners.FixedShardsPartitioner(3))


@SIDES
def test_a_recorder_sees_the_mirrored_variable_from_inside_and_its_copies_from_outside(two, side):
    made = []
    with beside(two, side, lambda make, **request: made.append(make(**request)) or made[-1]):
        v = tf.Variable(1.0)
    expected = [v] if side == "inside" else two.experimental_local_results(v)
    assert list(map(id, made)) == list(map(id, expected))


@SIDES
def test_a_creator_that_gives_a_tensor_or_an_existing_variable_is_not_mirrored(two, side):
    for given in (tf.ones([]), tf.Variable(1.0)):
        with beside(two, side, lambda make, given=given, **request: given):
            assert tf.Variable(0.0) is given


def test_a_variable_made_on_replicas_passes_once_through_the_creators_around_run(two, mode):
    made, module = [], tf.Module()

    def on_replica():
        if not hasattr(module, "v"):
            module.v = tf.Variable(tf.range(3.0))
        return module.v * 2

    with beside(two, "inside", lambda make, **request: made.append(make(**request)) or made[-1]):
        for _ in range(2):
            total = mode(lambda: two.reduce("SUM", two.run(on_replica), None))()
    assert total.numpy().tolist() == [0, 4, 8]
    assert list(map(id, made)) == [id(module.v)]
    assert len(two.experimental_local_results(module.v)) == 2


@SIDES
def test_replicas_update_a_sharded_variable_as_they_would_a_plain_one(two, mode, side):
    with beside(two, side, in_three()):
        table = tf.Variable(tf.zeros([7, 1]), aggregation=tf.VariableAggregation.MEAN)

    def on_replica():
        row = 6 * tf.distribute.get_replica_context().replica_id_in_sync_group
        with tf.GradientTape() as tape:
            found = tf.nn.embedding_lookup(table, [row, 3])
        table.scatter_add(tape.gradient(found, table))
        table.assign_add(tf.ones([7, 1]))

    mode(lambda: two.run(on_replica))()
    assert table.numpy().ravel().tolist() == [1.5, 1, 1, 2, 1, 1, 1.5]
    assert [len(two.experimental_local_results(shard)) for shard in table] == [2] * 3


@SIDES
def test_keras_trains_sharded_mirrored_variables_to_the_weights_of_plain_ones(two, side, monkeypatch, tmp_path):
    monkeypatch.setenv("TENFOLD_STRICT", "1")
    keras = tf.keras

    def build():
        keras.utils.set_random_seed(0)
        stack = [keras.layers.Embedding(7, 3), keras.layers.Flatten(), keras.layers.Dense(1)]
        model = keras.Sequential([keras.Input((2,), dtype="int64"), *stack])
        model.compile(keras.optimizers.SGD(0.1, momentum=0.5), "mse")
        return model

    plain, restored = build(), build()
    plain.fit(IDS, Y, batch_size=4, shuffle=False, verbose=0)
    with beside(two, side, in_three()):
        model = build()
        model.fit(IDS, Y, batch_size=4, shuffle=False, verbose=0)
    tf.train.Checkpoint(restored).read(tf.train.Checkpoint(model).write(tmp_path / "ckpt")).expect_partial()
    for ours, theirs in zip(restored.get_weights(), plain.get_weights(), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)
