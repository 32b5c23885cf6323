"""Datasets in staged functions, and functions in datasets."""

import types

import numpy as np
import pytest

import tenfold as tf
from tenfold._src.staging.failure import StagingError, StagingWarning

numbers = tf.data.Dataset.range


def values(dataset):
    return np.array(list(dataset.as_numpy_iterator())).tolist()


def test_a_fresh_iterator_does_not_retrace():
    @tf.function(strict=True)
    def step(iterator):
        optional = iterator.get_next_as_optional()
        return next(iterator) + optional.get_value()

    assert [int(step(iter(numbers(start, 9)))) for start in range(3)] == [1, 3, 5]
    assert step.experimental_get_tracing_count() == 1
    with pytest.raises(tf.errors.OutOfRangeError):
        step(iter(numbers(1)))


def test_a_staged_loop_builds_its_dataset_from_arguments_and_trains_on_it():
    weight = tf.Variable(0.0)

    @tf.function(strict=True)
    def train(rows, scale):
        for batch in tf.data.Dataset.from_tensor_slices(rows).map(lambda x: x * scale).batch(2):
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(batch * weight)
            weight.assign_add(tape.gradient(loss, weight))

    train(tf.constant([1.0, 2.0, 3.0]), tf.constant(2.0))
    train(tf.constant([1.0, 1.0, 1.0]), tf.constant(3.0))
    assert weight.numpy() == 21.0


def test_names_are_bound_when_map_is_called_and_objects_are_read_in_each_pass():
    settings, dataset = types.SimpleNamespace(offset=0), numbers(2)
    for factor in (2, 3):
        dataset = dataset.map(lambda x: x * factor + settings.offset)  # noqa: B023
    assert values(dataset) == [0, 6]
    settings.offset = 1
    assert values(dataset) == [4, 10]


def test_python_stores_and_variable_updates_happen_for_each_element():
    seen, count = [], tf.Variable(0)

    def note(x):
        seen.append(x)
        return count.assign_add(1)

    assert values(numbers(4).map(note, 4).batch(2)) == [[1, 2], [3, 4]]
    assert list(map(int, seen)) == [0, 1, 2, 3]


def test_a_function_that_cannot_be_staged_runs_eagerly_unless_that_is_forbidden(monkeypatch):
    def digits(x):
        return len(str(x.numpy()))

    monkeypatch.setenv("TENFOLD_STRICT", "0")
    with pytest.warns(StagingWarning, match="digits"):
        assert values(numbers(9, 11).map(digits)) == [1, 2]
    monkeypatch.setenv("TENFOLD_STRICT", "1")
    with pytest.raises(StagingError):
        numbers(2).map(digits)


def test_variables_are_made_under_the_creators_that_were_active_at_map():
    made, state = [], {}

    def creator(next_creator, **request):
        made.append(request["name"])
        return next_creator(**request)

    def scale(x):
        if "factor" not in state:
            state["factor"] = tf.Variable(np.int64(3), name="factor")
        return x * state["factor"]

    with tf.variable_creator_scope(creator):
        dataset = numbers(3).map(scale)
    assert (values(dataset), made) == ([0, 3, 6], ["factor"])


def test_a_seed_repeats_a_run_whatever_the_threads_do():
    def run(parallel):
        tf.random.set_seed(1)
        noise = numbers(8).map(lambda x: tf.numpy_function(np.copy, [tf.random.uniform([])], tf.float32), parallel)
        return [(float(x), float(tf.random.uniform([]))) for _ in range(2) for x in noise.prefetch(2)]

    first = run(None)
    assert run(4) == first
    assert len(set(np.ravel(first))) == 32


def test_a_function_that_edits_its_dict_is_traced_once(capsys):
    def split(row):
        print("traced")
        label = row.pop("y")
        row["x"] = row["x"] * 2
        return row, label

    pairs = tf.data.Dataset.from_tensor_slices({"x": [1, 2], "y": [3, 4]}).map(split)
    assert list(pairs.as_numpy_iterator()) == [({"x": 2}, 3), ({"x": 4}, 4)]
    assert capsys.readouterr().out == "traced\n"
