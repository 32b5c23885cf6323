"""A compiled loop that runs long is handed to Python, where Ctrl-C is noticed, and gives the same results."""

import sys

import numpy as np
import pytest
from processes import output_of, python

import tenfold as tf
from tenfold._src.runtime import costs
from tenfold._src.runtime.loops import driver, time_limit


@pytest.fixture
def driven(monkeypatch):
    """Caps loops at some tens of turns, and lists the loops that Python drives."""
    monkeypatch.setattr(time_limit, "LONGEST_LOOP", 4000)
    seen, real = [], driver.LoopDriver.__call__
    monkeypatch.setattr(driver.LoopDriver, "__call__", lambda *args: seen.append(1) or real(*args))
    return seen


def hailstones(n):
    steps = 0
    while n != 1:
        n, steps = n // 2 if n % 2 == 0 else 3 * n + 1, steps + 1
    return steps


@pytest.mark.parametrize("size", [1, 2**19])
def test_a_call_that_reaches_the_cap_writes_each_variable_once(size, driven):
    before, during, after = tf.Variable(tf.zeros([size])), tf.Variable(0), tf.Variable(0)

    @tf.function(jit_compile=True)
    def count(n):
        before.assign_add(tf.ones([size]))
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            during.assign_add(1)
        return after.assign_add(1)

    assert count(tf.constant(4)) == 1
    assert bool(driven) == (size > 1)
    assert [int(count(tf.constant(n))) for n in (27, 4)] == [2, 3]
    assert driven and during == 2 + 111 + 2 and (before.numpy() == 3).all()


def test_an_inner_loop_that_reaches_the_cap_is_driven_too(driven, monkeypatch):
    monkeypatch.setattr(costs, "compiling", lambda graph: 0)
    monkeypatch.setattr(time_limit, "LONGEST_LOOP", 12_000)
    turns = tf.Variable(0)

    @tf.function(jit_compile=True)
    def total(limit):
        steps = 0
        for start in tf.range(1, limit):
            turns.assign_add(1)
            steps += hailstones(start)
        return steps

    assert total(tf.constant(32)) == sum(map(hailstones, range(1, 32)))
    assert turns == 31 and len(driven) > 1


@pytest.mark.parametrize("as_tensor", [False, True])
def test_a_long_counted_loop_draws_the_random_numbers_that_eager_code_draws(as_tensor, driven):
    def walk(generator, steps):
        place = generator.normal([])
        for _ in tf.range(steps):
            place += generator.normal([])
        return place

    steps = tf.constant(300) if as_tensor else 300
    found = tf.function(walk, jit_compile=True)(tf.random.Generator.from_seed(1), steps)
    np.testing.assert_allclose(found, walk(tf.random.Generator.from_seed(1), steps), rtol=1e-4)
    assert driven


def test_one_row_that_reaches_the_cap_spoils_no_other(driven):
    staged = tf.function(lambda starts: tf.vectorized_map(hailstones, starts), jit_compile=True)
    assert staged(tf.constant([1, 2, 4])).numpy().tolist() == [0, 1, 2] and not driven
    assert staged(tf.constant([1, 27, 4])).numpy().tolist() == [0, 111, 2] and driven


def test_a_real_error_in_a_capped_loop_keeps_the_writes_before_it():
    turns = tf.Variable(0)

    @tf.function(jit_compile=True)
    def find(values):
        place = tf.constant(0)
        while values[place] > 0:
            place = turns.assign_add(1)
        return place

    with pytest.raises(tf.errors.InvalidArgumentError, match="Index 3 is out of bounds"):
        find(tf.ones([3]))
    assert turns == 3


ENDLESS = """
import signal, tenfold as tf

turns = tf.Variable(0, dtype=tf.int64)

@tf.function(jit_compile=True)
def spin(x, bound):
    for _ in tf.range(2):
        while x < bound:
            x = tf.sin(x)
            turns.assign_add(1)

spin(tf.constant(1.0), tf.constant(0.0))
# The timer repeats, and the handler waits for the loop to be split and to have got somewhere.
is_under_way = lambda: tf.executing_eagerly() and turns > 10**5
signal.signal(signal.SIGPROF, lambda *args: is_under_way() and signal.default_int_handler(*args))
signal.setitimer(signal.ITIMER_PROF, 0.1, 0.1)
try:
    spin(tf.constant(1.0), tf.constant(2.0))
except KeyboardInterrupt:
    signal.setitimer(signal.ITIMER_PROF, 0)
    print(int(turns))
"""


def test_an_endless_loop_in_a_function_that_was_compiled_whole_can_be_interrupted():
    assert 10**5 < int(output_of(python("-c", ENDLESS))) < 2**30


def test_a_signal_handler_may_read_a_variable_at_any_line_of_an_interpreted_update():
    turns, seen = tf.Variable(0), set()
    step = tf.function(lambda: turns.assign_add(1))
    step()

    def handler(frame, event, argument):
        seen.add(int(turns))
        return handler

    before = sys.gettrace()
    sys.settrace(handler)
    try:
        step()
    finally:
        sys.settrace(before)
    assert seen == {1, 2}


def test_short_loops_nested_deeply_are_compiled_whole(driven, monkeypatch):
    """A cap for each loop by itself would have to assume that the loops inside it are long."""
    monkeypatch.setattr(time_limit, "LONGEST_LOOP", 1e6)

    @tf.function(jit_compile=True)
    def count(n):
        total = 0
        for _ in tf.range(20):
            for i in tf.range(n):
                for j in tf.range(i):
                    if j > 0:
                        total += hailstones(j)
        return total

    expected = [20 * sum(hailstones(j) for i in range(n) for j in range(1, i)) for n in (5, 12)]
    assert count(tf.constant(5)) == expected[0] and not driven
    assert count(tf.constant(12)) == expected[1] and driven
