"""A counted loop gives a growing array its room beforehand, with the results of plain Python."""

import numpy as np
import pytest

import tenfold as tf
from tenfold._src.runtime import program

PLACES = {
    "in order": lambda t, n, array: t,
    "appended": lambda t, n, array: array.size(),
    "spaced": lambda t, n, array: 2 * t + 1,
    "backwards": lambda t, n, array: n - 1 - t,
    "one place": lambda t, n, array: 3,
    "squares": lambda t, n, array: t * t,
}


class Slots(dict):
    def size(self):
        return max(self, default=-1) + 1


def filled(x, first, place):
    with tf.GradientTape() as tape:
        tape.watch([x, first])
        array, n = tf.TensorArray(tf.float32, 0, dynamic_size=True).write(0, first), tf.shape(x)[0]
        for t in tf.range(n):
            array = array.write(place(t, n, array), x[t] ** 2)
        rows = array.stack()
    return rows, array.size(), *tape.gradient(rows, [x, first], unconnected_gradients="zero")


@pytest.mark.parametrize("length", [0, 5])
@pytest.mark.parametrize("known", [False, True])
@pytest.mark.parametrize("name", PLACES)
def test_the_rows_and_their_gradients_are_those_that_were_written_last(name, known, length, monkeypatch):
    if length and name != "squares":
        monkeypatch.setattr(program, "LoopDriver", None)
    x, slots = np.arange(1, 1 + 2 * length, dtype="float32").reshape(-1, 2), Slots({0: None})
    for t in range(length):
        slots[PLACES[name](t, length, slots)] = t
    rows, slope = np.zeros((slots.size(), 2)), np.zeros_like(x)
    for place, t in slots.items():
        rows[place] = 7 if t is None else x[t] ** 2
        if t is not None:
            slope[t] = 2 * x[t]

    signature = [tf.TensorSpec([length if known else None, 2]), tf.TensorSpec([2])]
    staged = tf.function(lambda x, first: filled(x, first, PLACES[name]), signature, jit_compile=True)
    expected = rows, len(rows), slope, [slots[0] is None] * 2
    for found, wanted in zip(staged(x, [7.0, 7.0]), expected, strict=True):
        np.testing.assert_array_equal(found, wanted)


def test_an_array_that_nested_loops_append_to_keeps_its_order():
    @tf.function
    def triangle(n):
        array = tf.TensorArray(tf.int32, 0, dynamic_size=True)
        for row in tf.range(n):
            for column in tf.range(row):
                array = array.write(array.size(), 10 * row + column)
        return array.stack()

    assert triangle(tf.constant(5)).numpy().tolist() == [10 * row + each for row in range(5) for each in range(row)]


def test_a_negative_place_is_still_an_error():
    @tf.function
    def down(n):
        array = tf.TensorArray(tf.int32, 0, dynamic_size=True)
        for t in tf.range(n):
            array = array.write(1 - t, t)
        return array.stack()

    assert down(tf.constant(2)).numpy().tolist() == [1, 0]
    with pytest.raises(Exception, match="Index -1 is out of range"):
        down(tf.constant(3))
