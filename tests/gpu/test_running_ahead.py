"""When a call waits for the GPU, and what becomes of the errors of one that does not."""

import concurrent.futures

import numpy as np
import pytest
from processes import python

import tenfold as tf
from tenfold._src.backends import async_dispatch
from tenfold._src.backends.settings import settings
from tenfold._src.runtime.loops import time_limit

GOOD, BAD = tf.constant([1, 2]), tf.constant([1, 77])
OUT_OF_RANGE = r'Index 77 is out of range(.|\n)*test_running_ahead.py", line \d+, in step\n +found = tf.gather'


@pytest.fixture
def step():
    table, total = tf.Variable(tf.ones([10])), tf.Variable(0.0)

    @tf.function(jit_compile=True)
    def step(rows):
        found = tf.gather(table, rows)
        return total.assign_add(tf.reduce_sum(found)) + 0

    step.total = total
    return step


def warm_up(step):
    for _ in range(async_dispatch.UNREAD_CALLS + 1):
        step(GOOD)
    return 2 * (async_dispatch.UNREAD_CALLS + 1)


def test_a_loop_that_reads_nothing_stops_waiting(step, traffic):
    warm_up(step)
    traffic.clear()
    for _ in range(async_dispatch.MOST_PENDING - 1):
        step(GOOD)
    assert traffic["waits"] == 0


def test_a_late_error_comes_with_the_next_read_and_names_its_line(step):
    before = warm_up(step)
    failed, later = step(BAD), step(GOOD)
    with pytest.raises(tf.errors.InvalidArgumentError, match=OUT_OF_RANGE):
        float(later)
    assert step.total.numpy() == before + 2
    with pytest.raises(tf.errors.InvalidArgumentError, match=OUT_OF_RANGE):
        failed.numpy()


def test_a_late_error_comes_within_a_few_calls_or_when_devices_are_synchronised(step):
    warm_up(step)
    step(BAD)
    with pytest.raises(tf.errors.InvalidArgumentError, match=OUT_OF_RANGE):
        for _ in range(async_dispatch.MOST_PENDING):
            step(GOOD)
    step(BAD)
    with pytest.raises(tf.errors.InvalidArgumentError, match=OUT_OF_RANGE):
        tf.test.experimental.sync_devices()


def test_a_late_error_is_not_raised_in_a_thread_that_has_no_part_in_it(step):
    warm_up(step)
    other, failed = tf.ones([256, 256]), step(BAD)
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        assert pool.submit(other.numpy).result().all()
        assert "Index 77" in str(pool.submit(failed.numpy).exception())
    with pytest.raises(tf.errors.InvalidArgumentError):
        tf.test.experimental.sync_devices()


def test_a_caller_that_reads_each_result_gets_the_error_from_the_call(step):
    """Keras reads each loss, and would swallow an error that came from the read."""
    for _ in range(3 * async_dispatch.UNREAD_CALLS):
        float(step(GOOD))
    with pytest.raises(tf.errors.InvalidArgumentError, match=OUT_OF_RANGE):
        step(BAD)


def test_synchronous_execution_brings_the_error_back_to_the_call(step, monkeypatch):
    monkeypatch.setattr(settings, "synchronous", None)
    warm_up(step)
    assert not tf.config.experimental.get_synchronous_execution()
    tf.config.experimental.set_synchronous_execution(True)
    with pytest.raises(tf.errors.InvalidArgumentError, match=OUT_OF_RANGE):
        step(BAD)


def test_an_assertion_and_an_eager_op_always_raise_at_once():
    checked = tf.function(lambda x: tf.debugging.check_numerics(tf.sqrt(x), "root"), jit_compile=True)
    ones, rows = tf.ones([256, 256]), tf.cast(tf.ones([256, 256]), tf.int32)
    for _ in range(3 * async_dispatch.UNREAD_CALLS):
        checked(ones), tf.gather(ones[0], rows)
    with pytest.raises(tf.errors.InvalidArgumentError, match="root : Tensor had NaN"):
        checked(-ones)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"Index 300 (.|\n)*tf.gather\(ones\[0\], rows \* 300"):
        tf.gather(ones[0], rows * 300)


def test_an_error_that_nothing_has_read_is_shown_at_exit():
    program = """
import tenfold as tf
table = tf.Variable([1.0])
step = tf.function(lambda row: tf.gather(table, row), jit_compile=True)
for row in [0] * 20 + [5]:
    step(tf.constant(row))
"""
    assert "Index 5 is out of range" in python("-c", program).stderr


def test_a_branch_on_a_value_from_the_gpu_takes_the_right_side():
    x = tf.ones([256, 256])
    assert [bool(tf.reduce_sum(x) > limit) for limit in (0, 1e6)] == [True, False]
    np.testing.assert_array_equal(tf.cond(tf.reduce_all(x > 0), lambda: x * 2, lambda: x), np.full((256, 256), 2))


def test_loops_that_reach_their_caps_on_two_gpus_go_on_in_chunks(two_gpus, monkeypatch):
    monkeypatch.setattr(time_limit, "LONGEST_LOOP", 1e5)

    @tf.function(jit_compile=True)
    def doublings(x):
        counts = []
        for name in two_gpus:
            with tf.device(name):
                counts.append(tf.while_loop(lambda y, n: y < 1e30, lambda y, n: (y * 2, n + 1), (x, 0))[1])
        return counts

    assert [int(count) for count in doublings(tf.constant(1.0))] == [100, 100]
