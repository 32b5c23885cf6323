"""Work overlaps, errors cross threads, and no thread outlives its iterator."""

import threading

import numpy as np
import pytest

import tenfold as tf

numbers = tf.data.Dataset.range


def workers():
    return {thread for thread in threading.enumerate() if thread.name == "tenfold-data"}


def test_prefetch_works_ahead_but_no_further_than_its_buffer():
    produced, is_ahead = [], threading.Event()

    def count():
        for number in range(100):
            produced.append(number)
            if number == 2:
                is_ahead.set()
            yield number

    iterator = iter(tf.data.Dataset.from_generator(count, tf.int32).prefetch(2))
    assert next(iterator) == 0
    assert is_ahead.wait(30)
    del iterator
    assert produced == [0, 1, 2]


def test_parallel_calls_run_at_the_same_time_and_keep_their_order():
    together = threading.Barrier(3, timeout=30)

    def meet(x):
        together.wait()
        return x

    mapped = numbers(6).map(lambda x: tf.numpy_function(meet, [x], tf.int64), num_parallel_calls=3)
    assert list(mapped.as_numpy_iterator()) == list(range(6))


def test_an_error_in_a_worker_arrives_as_itself_in_its_turn():
    def fail_on_one(x):
        if x == 1:
            raise KeyError("one")
        return x

    iterator = iter(numbers(3).map(lambda x: tf.numpy_function(fail_on_one, [x], tf.int64), 2).prefetch(2))
    assert next(iterator) == 0
    with pytest.raises(KeyError, match="one"):
        next(iterator)
    assert next(iterator) == 2


def test_an_abandoned_iterator_leaves_no_thread():
    before = workers()
    endless = numbers(3).repeat().interleave(lambda x: numbers(x + 5), 2, num_parallel_calls=2)
    for _ in endless.map(lambda x: tf.numpy_function(np.copy, [x], tf.int64), 2).prefetch(3):
        assert workers() - before
        break
    assert not workers() - before
