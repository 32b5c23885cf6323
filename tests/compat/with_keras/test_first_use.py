"""Layers and optimisers that are first used, and so built, inside a tensor branch or loop."""

import types

import numpy as np
import pytest

import tenfold as tf

ROWS = tf.reshape(tf.range(6.0), [3, 1, 2])


def in_a_branch(step, rows):
    return step(rows[0]) if tf.shape(rows)[0] > 0 else tf.zeros([1, 2])


def in_a_loop(step, rows):
    total = tf.zeros([1, 2])
    for row in rows:
        total += step(row)
    return total


def in_a_map(step, rows):
    return tf.map_fn(step, rows)


def in_a_reverse_scan(step, rows):
    return tf.scan(lambda total, row: total / 2 + step(row), rows, tf.zeros([1, 2]), reverse=True)


def training():
    weight, optimizer = tf.keras.Variable(1.0), tf.keras.optimizers.Adam(0.1)
    notes = types.SimpleNamespace(has_stepped=False, log=[])

    def step(row):
        optimizer.apply_gradients([(tf.reduce_sum(row), weight)])
        notes.has_stepped = True
        notes.log.append(1)
        return row * weight

    return step, lambda: (notes.has_stepped, notes.log, int(optimizer.iterations))


def regularised():
    dense = tf.keras.layers.Dense(2, kernel_initializer="ones", activity_regularizer="l2")
    return lambda row: dense(row) + tf.add_n(dense.losses), lambda: [round(float(x), 3) for x in dense.losses]


def normalised():
    given, adapted = tf.keras.layers.Normalization(mean=1.0, variance=4.0), tf.keras.layers.Normalization()
    return lambda row: adapted(given(row)), lambda: None


@pytest.mark.parametrize("make", [training, regularised, normalised])
@pytest.mark.parametrize("program", [in_a_branch, in_a_loop, in_a_map, in_a_reverse_scan])
def test_the_first_use_may_be_under_tensor_control_flow(make, program):
    (step, state), (eager_step, eager_state) = make(), make()
    staged = tf.function(lambda length: program(step, ROWS[:length]), strict=True)
    for length in (0, 3, 0, 1):
        found = staged(tf.constant(length))
        if length:
            np.testing.assert_allclose(found, program(eager_step, ROWS[:length]), rtol=1e-5)
        assert state() == eager_state()


@pytest.mark.parametrize("program", [in_a_loop, in_a_map])
def test_a_seeded_layer_starts_from_the_weights_that_it_gets_eagerly(program):
    def result(mode):
        tf.keras.utils.set_random_seed(0)
        model = tf.keras.layers.Dense(2)
        later = []

        def step(row):
            if not later:
                later.append(tf.keras.layers.Dense(2))
            return later[0](model(row))

        return mode(lambda rows: program(step, rows))(ROWS)

    np.testing.assert_allclose(result(lambda f: tf.function(f, strict=True)), result(lambda f: f), rtol=1e-5)
