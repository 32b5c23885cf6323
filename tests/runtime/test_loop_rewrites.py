"""Loops that the runtime rearranges give what plain NumPy gives."""

import numpy as np
import pytest

import tenfold as tf
from tenfold._src.autodiff import loop_gradient
from tenfold._src.runtime import costs
from tenfold._src.runtime.loops import chunks, hoisting

rng = np.random.default_rng(0)
X, W = rng.normal(size=(7, 24)), rng.normal(size=(24, 24)) / 5


@pytest.fixture
def hoisted(monkeypatch):
    seen, real = [], hoisting._Hoisting._over_all_iterations
    monkeypatch.setattr(hoisting._Hoisting, "_over_all_iterations", lambda *args: seen.append(1) or real(*args))
    return seen


@pytest.mark.parametrize("together", [2**24, 0])
def test_the_gradient_of_a_weight_that_rows_share_is_one_product(together, hoisted, monkeypatch):
    monkeypatch.setattr(loop_gradient, "MAX_VECTORISED_ELEMENTS", together)
    w = tf.Variable(W)

    def row(x):
        return tf.reduce_sum(tf.sin(x[None] @ w) + tf.sin(tf.einsum("ij,j->i", w, x))) + tf.reduce_sum(w * w)

    @tf.function(jit_compile=True)
    def slope(x):
        with tf.GradientTape() as tape:
            y = tf.vectorized_map(row, x)
        return tape.gradient(y, w)

    np.testing.assert_allclose(slope(X), X.T @ np.cos(X @ W) + np.cos(W @ X.T) @ X + 14 * W)
    assert len(hoisted) == 2


def test_a_sum_is_hoisted_only_if_the_loop_does_not_look_at_it(hoisted):
    @tf.function(jit_compile=True)
    def sums(xs, start):
        unseen, seen, traces = start, start, tf.constant(0, tf.float64)
        for x in xs:
            unseen += x[:, None] @ tf.tanh(x)[None]
            seen += x[:, None] @ x[None]
            traces += tf.linalg.trace(seen)
        return unseen, seen, traces

    expected = W + X.T @ np.tanh(X), W + X.T @ X, (np.trace(W) + (X * X).sum(1).cumsum()).sum()
    for found, wanted in zip(sums(X, W), expected, strict=True):
        np.testing.assert_allclose(found, wanted)
    assert len(hoisted) == 1


@pytest.fixture
def chunk_lengths(monkeypatch):
    """Makes compiling cheap, and lists how many iterations each compiled chunk takes."""
    monkeypatch.setattr(costs, "compiling", lambda graph: 1e6)
    taken, real = [], chunks.Chunk.__call__
    monkeypatch.setattr(chunks.Chunk, "__call__", lambda *args: taken.append(real(*args)) or taken[-1])
    return lambda: [each[0] for each in taken]


def test_a_growing_array_is_filled_by_compiled_code_between_its_growths(chunk_lengths):
    calls = tf.Variable(0)

    @tf.function
    def powers(x, n):
        with tf.GradientTape() as tape:
            tape.watch(x)
            found, y = tf.TensorArray(tf.float64, 0, dynamic_size=True), x
            while found.size() < n:
                calls.assign_add(1)
                found, y = found.write(found.size(), y), y * x
            found = found.stack()
        return found, tape.gradient(found, x)

    found, slope = powers(tf.constant([0.99], tf.float64), tf.constant(150))
    exponents = np.arange(1, 151)
    np.testing.assert_allclose(found[:, 0], 0.99**exponents)
    np.testing.assert_allclose(slope, [(exponents * 0.99 ** (exponents - 1)).sum()])
    assert int(calls) == 150 and sum(chunk_lengths()) > 40


def test_a_counted_loop_that_skips_slots_grows_its_array_in_time(chunk_lengths):
    @tf.function
    def spread(values):
        found = tf.TensorArray(tf.float32, 1, dynamic_size=True)
        for i in tf.range(tf.size(values)):
            found = found.write(3 * i + i // 1000, values[i])
        return found.stack()

    expected = np.zeros(3 * 199 + 1)
    expected[::3] = range(200)
    np.testing.assert_array_equal(spread(tf.range(200.0)), expected)
    assert sum(chunk_lengths()) > 40


def test_a_loop_that_only_its_maximum_ends_is_compiled_whole_with_its_gradient():
    @tf.function(jit_compile=True)
    def slopes(starts):
        def power(x):
            return tf.while_loop(lambda y: True, lambda y: [y * x], [x], maximum_iterations=3)[0]

        with tf.GradientTape() as tape:
            tape.watch(starts)
            powers = tf.vectorized_map(power, starts)
        return tape.gradient(powers, starts)

    assert slopes(tf.constant([1.0, 2.0])).numpy().tolist() == [4, 32]
    assert "host" not in str(tf.explain(slopes))
