"""A counted loop loses the checks that cannot fail, and no others."""

import numpy as np
import pytest

import tenfold as tf
from tenfold._src.backends.xla import error_flag

VALUES = np.arange(10, 22)


@pytest.fixture
def checks(monkeypatch):
    seen, real = [], error_flag.Checks.add
    monkeypatch.setattr(error_flag.Checks, "add", lambda *args: seen.append(1) or real(*args))
    return seen


def total_at(place, values=VALUES):
    """Sums `values[place(i, j, k)]`, for two loop variables and a counter that the loop carries."""
    values, total = tf.constant(values), tf.constant(0, tf.int64)
    for i in tf.range(3):
        k = tf.constant(7)
        for j in tf.range(1, 8, 2):
            total += values[place(i, j, k)]
            k -= 2
    return total


@pytest.mark.parametrize(
    ("place", "is_safe"),
    [
        (lambda i, j, k: 2 * i + j, True),
        (lambda i, j, k: 2 * i + j + 1, False),
        (lambda i, j, k: j + k + 3, True),
        (lambda i, j, k: k - 13, True),
        (lambda i, j, k: k - 14, False),
        (lambda i, j, k: (i * 100 + j) % 12, True),
        (lambda i, j, k: 11 // (j + i), True),
        (lambda i, j, k: 11 // (j - i), False),
        (lambda i, j, k: tf.minimum(j * 2**30, 5), False),
    ],
)
def test_an_index_is_checked_exactly_if_some_turn_fails(place, is_safe, checks):
    staged = tf.function(total_at, jit_compile=True)
    if is_safe:
        turns = [(i, j, 8 - j) for i in range(3) for j in range(1, 8, 2)]
        assert staged(place) == sum(VALUES[place(*turn)] for turn in turns) and not checks
    else:
        for function in total_at, staged:
            with pytest.raises(tf.errors.InvalidArgumentError, match=r"out of bounds|division by zero"):
                function(place)


def test_a_recurrence_and_its_gradient_have_no_checks_left(checks):
    @tf.function(jit_compile=True)
    def slope(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            sums, total = tf.TensorArray(tf.float32, size=4), tf.constant(0.0)
            for t in tf.range(4):
                total += x[t]
                sums = sums.write(t, total)
            y = tf.reduce_sum(sums.stack())
        return tape.gradient(y, x)

    assert slope(tf.ones([4])).numpy().tolist() == [4, 3, 2, 1] and not checks


def test_an_index_that_depends_on_the_data_keeps_its_check():
    @tf.function(jit_compile=True)
    def follow(links):
        place = tf.constant(0)
        for _ in tf.range(3):
            place = links[place]
        return place

    assert follow(tf.constant([1, 2, 0])) == 0
    with pytest.raises(tf.errors.InvalidArgumentError, match="Index 5"):
        follow(tf.constant([1, 5, 0]))
