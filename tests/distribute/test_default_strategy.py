import pytest

import tenfold as tf

without_gpus = pytest.mark.skipif(bool(tf.config.list_physical_devices("GPU")), reason="there is a GPU")


def test_the_default_strategy_has_one_replica_and_plain_values():
    strategy, x = tf.distribute.get_strategy(), tf.constant([1.0, 3.0])
    with strategy.scope():
        assert not tf.distribute.has_strategy()
    assert strategy.num_replicas_in_sync == 1
    assert strategy.experimental_local_results(strategy.run(lambda x, by: x * by, (2,), {"by": 3})) == (6,)
    assert strategy.unwrap(6) == (6,)
    assert strategy.reduce("SUM", x, axis=None) is x
    assert float(strategy.reduce(tf.distribute.ReduceOp.MEAN, x, axis=0)) == 2.0
    assert strategy.distribute_datasets_from_function(lambda context: context.get_per_replica_batch_size(8)) == 8
    with pytest.raises(ValueError, match="list or a tuple"):
        strategy.run(abs, x)


def test_a_merge_call_runs_across_replicas():
    replica = tf.distribute.get_replica_context()
    assert int(replica.replica_id_in_sync_group) == 0
    assert replica.merge_call(lambda strategy: tf.distribute.in_cross_replica_context())
    assert not tf.distribute.in_cross_replica_context()
    with pytest.raises(RuntimeError, match="across replicas already"):
        replica.merge_call(lambda strategy: replica.merge_call(print))


def test_a_function_that_a_strategy_runs_is_converted():
    def magnitude(x):
        return x if x > 0 else -x

    staged = tf.function(lambda x: tf.distribute.get_strategy().run(magnitude, (x,)), strict=True)
    assert [int(staged(tf.constant(x))) for x in (-2, 3)] == [2, 3]


@without_gpus
def test_the_cpu_is_the_only_device():
    assert tf.config.list_physical_devices() == [("/physical_device:CPU:0", "CPU")]
    assert tf.config.list_logical_devices("CPU") == [("/device:CPU:0", "CPU")]
    tf.config.set_visible_devices([], "GPU")
    assert tf.config.get_visible_devices("GPU") == []
    with pytest.raises(ValueError, match="cannot be hidden"):
        tf.config.set_visible_devices([])


@pytest.mark.parametrize("name", [None, "", "cpu", "CPU:0", "/gpu:1", "/job:localhost/replica:0/task:0/device:CPU:0"])
@without_gpus
def test_ops_placed_anywhere_run_on_the_cpu(name):
    with tf.device(name):
        assert tf.ones(1).device.endswith("CPU:0")


@without_gpus
def test_a_bad_or_strictly_placed_device_is_an_error():
    with pytest.raises(ValueError, match="not the name of a device"):
        tf.device("graphics card")
    tf.config.set_soft_device_placement(False)
    try:
        with pytest.raises(tf.errors.InvalidArgumentError, match="soft placement is off"):
            tf.device("/GPU:0")
    finally:
        tf.config.set_soft_device_placement(True)
