import gc

import pytest

import tenfold as tf
from tenfold._src.backends import devices
from tenfold._src.backends.xla import memory

MB = 2**20


def in_use():
    gc.collect()
    tf.test.experimental.sync_devices()
    return tf.config.experimental.get_memory_info("GPU:0")


def test_memory_is_counted_as_it_is_taken_and_given_back():
    tf.zeros([4 * MB])
    tf.config.experimental.reset_memory_stats("GPU:0")
    before = in_use()["current"]
    x = tf.zeros([4 * MB])
    assert in_use()["current"] - before == pytest.approx(16 * MB, rel=0.1)
    del x
    after = in_use()
    assert after["current"] == before and after["peak"] >= before + 16 * MB
    tf.config.experimental.reset_memory_stats("GPU:0")
    assert in_use()["peak"] == before


def test_steps_do_not_pile_up_memory():
    weight = tf.Variable(tf.zeros([MB]))
    step = tf.function(lambda x: weight.assign_add(x) * 2)
    x = tf.ones([MB])
    step(x)
    before = in_use()["current"]
    for _ in range(20):
        step(x), weight.assign_sub(x / 2)
    assert in_use()["current"] == before


def test_an_op_that_runs_out_of_memory_says_so_at_its_line():
    with pytest.raises(tf.errors.ResourceExhaustedError, match=r"GPU:0 has run out of memory(.|\n)*tf.ones\(\[2\*\*20"):
        tf.ones([2**20, 2**21])


@pytest.mark.parametrize("has_room_for_copies", [True, False])
def test_a_step_that_runs_out_of_memory_leaves_its_variables_as_they_were(has_room_for_copies, monkeypatch):
    monkeypatch.setattr(memory.DeviceMemory, "has_room_for", lambda self, size: has_room_for_copies)
    weight = tf.Variable(tf.ones([256, 256]))

    @tf.function(jit_compile=True)
    def step(rows):
        weight.assign_add(tf.ones_like(weight))
        return tf.broadcast_to(weight, [rows, 256, 256])

    step(1), step(1)
    with pytest.raises(tf.errors.ResourceExhaustedError):
        step(2**25)
    assert step(1).numpy().max() == weight.numpy().min() == 4


def test_a_warm_step_takes_care_only_when_memory_is_tighter_than_it_has_been(traffic, monkeypatch):
    weight = tf.Variable(tf.ones([256, 256]))
    step = tf.function(lambda: tf.broadcast_to(weight.assign_add(weight), [160, 256, 256]), jit_compile=True)
    step()
    device_memory = devices.backend_for(devices.default_device()).memory

    def waits_with(megabytes_in_use):
        monkeypatch.setattr(
            device_memory, "_allocator_usage", lambda: memory.Usage(megabytes_in_use * MB, 0, 1000 * MB)
        )
        traffic.clear()
        step()
        return traffic["waits"] > 0

    assert list(map(waits_with, [500, 930, 930, 931, 950, 940])) == [False, True, False, False, True, False]
    assert weight.numpy().max() == 2**7
