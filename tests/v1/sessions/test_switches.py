"""The switches to TensorFlow 1's behaviour. They last, so each program has a process of its own."""

import json
import os
import subprocess
import sys

import pytest

import tenfold.compat.v1 as tf
from tenfold._src.runtime import tiers
from tenfold._src.state.moving_average import assign_moving_average
from tenfold._src.v1.timelines import Timeline


def test_a_program_of_tensorflow_1_builds_the_default_graph_in_every_thread():
    program = """
import threading, tenfold.compat.v1 as tf
tf.disable_v2_behavior()
tf.placeholder(tf.float32, name="x")
tf.reset_default_graph()
x, step, found = tf.placeholder(tf.float32, [None, 4], "x"), tf.Variable(0), []
assert (x.name, x.shape[0].value, x.shape[1].value) == ("x:0", None, 4) and not tf.executing_eagerly_outside_functions()
thread = threading.Thread(target=lambda: found.append(tf.reshape(x, [-1, x.shape[1] // 2])))
thread.start(), thread.join()
session = tf.InteractiveSession()
step.initializer.run()
assert session.run([step.assign_add(1).op, step])[1] == 1
rows = tf.data.Dataset.range(4).map(lambda i: tf.py_function(lambda i: i * 2, [i], tf.int64), 2).prefetch(1).skip(1)
assert found[0].eval({x: [[1, 2, 3, 4]]}).shape == (2, 2) and rows.make_one_shot_iterator().get_next().eval() == 2
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_constant_whose_value_decided_the_graph_cannot_be_fed():
    with tf.Graph().as_default(), tf.Session() as session:
        rate = tf.constant(0.5)
        assert tf.get_static_value(rate) == 0.5
        with pytest.raises(ValueError, match="may not be fed"):
            session.run(rate, {rate: 1})


def test_weights_of_unknown_rank_apply_to_rows():
    with tf.Graph().as_default(), tf.Session():
        losses, weights, factor = (tf.placeholder(tf.float32) for _ in range(3))
        mean = tf.scalar_mul(factor, tf.nn.compute_average_loss(losses, weights, 4))
        assert mean.eval({losses: [[1, 2], [3, 4]], weights: [1, 2], factor: 2}) == 8.5


def test_a_variable_starts_from_the_end_of_a_long_chain():
    with tf.Graph().as_default(), tf.Session():
        last = tf.Variable(sum([1] * 1200, tf.Variable(0)))
        tf.global_variables_initializer().run()
        assert last.eval() == 1200


def test_part_of_a_variable_is_assigned_when_that_is_run():
    with tf.Graph().as_default(), tf.Session():
        variable = tf.Variable([1, 2])
        write = variable[1].assign(5)
        variable.initializer.run()
        assert (variable.eval().tolist(), write.eval().tolist()) == ([1, 2], [1, 5])


@pytest.mark.slow
def test_a_keras_2_model_trains_and_is_saved_in_a_graph(tmp_path):
    program = """
import sys, numpy as np, tenfold
tenfold.install()
import tensorflow.compat.v1 as tf
tf.disable_v2_behavior()
def model():
    made = tf.keras.Sequential([tf.keras.layers.Dense(1, kernel_initializer="zeros", input_shape=[1])])
    made.compile(tf.keras.optimizers.SGD(0.25), "mse")
    return made
first, second, x = model(), model(), np.ones([2, 1])
assert first.fit(x, 2 * x, epochs=2, verbose=0).history["loss"] == [4, 0]
first.save_weights(sys.argv[1])
second.load_weights(sys.argv[1])
assert second.predict(x).tolist() == [[2], [2]]
"""
    environment = {**os.environ, "TF_USE_LEGACY_KERAS": "1"}
    subprocess.run([sys.executable, "-c", program, tmp_path / "weights"], check=True, env=environment)


def test_an_initializer_that_has_been_compiled_serves_a_new_session(monkeypatch):
    monkeypatch.setattr(tiers.TierPolicy, "should_compile", lambda *args, **kwargs: True)
    with tf.Graph().as_default():
        variable = tf.Variable(tf.exp(tf.zeros([512, 512])))
        total = tf.reduce_sum(tf.tanh(variable - 1) + 1)
        for session in (tf.Session(), tf.Session()):
            with pytest.raises(tf.errors.FailedPreconditionError, match="uninitialized value Variable"):
                session.run(total)
            for _ in range(3):
                assert session.run(variable.initializer) is None
                assert session.run(total) == 512 * 512


@pytest.mark.parametrize("use", ["bound", "condition", "attribute"])
def test_an_integer_that_was_built_in_cannot_be_fed(use):
    with tf.Graph().as_default(), tf.Session() as session:
        count = tf.constant(2)
        if use == "bound":
            result = tf.while_loop(lambda i: i < count, lambda i: i + 1, [0])
        elif use == "condition":
            result = tf.map_fn(lambda x: tf.cond(count > 1, lambda: x, lambda: -x), tf.ones(2))
        else:
            result = tf.reduce_sum(tf.ones([2, 3]), count - 1)
        with pytest.raises(ValueError, match="may not be fed"):
            session.run(result, {count: 1})


def test_without_tensor_equality_programs_compare_identities():
    x, variable = tf.constant([1, 2]), tf.Variable(1)
    tf.disable_tensor_equality()
    try:
        assert (x == x, x == tf.constant([1, 2]), x != 1, {variable: 3}[variable]) == (True, False, True, 3)
        assert tf.function(lambda x: tf.constant(1) if x == 1 else tf.constant(2))(tf.constant(1)).numpy() == 2
        assert tf.math.count_nonzero(x - 1).numpy() == 1
    finally:
        tf.enable_tensor_equality()
    assert (x == 1).numpy().tolist() == [True, False]


def test_an_average_without_debiasing_makes_no_variables():
    with tf.Graph().as_default(), tf.Session():
        updated = assign_moving_average(mean := tf.Variable(1.0), 3.0, 0.75, zero_debias=False)
        mean.initializer.run()
        assert (updated.eval(), tf.global_variables()) == (1.5, [mean])


def test_a_traced_run_is_one_span_of_a_timeline():
    with tf.Graph().as_default(), tf.Session() as session:
        options, metadata = tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE), tf.RunMetadata()
        assert session.run(tf.constant(1) + 1, options=options, run_metadata=metadata) == 2
    events = json.loads(Timeline(metadata.step_stats).generate_chrome_trace_format())["traceEvents"]
    assert [each["name"] for each in events if each["ph"] == "X"] == ["Session.run"]


def test_a_comparison_of_known_sizes_is_known_and_a_feed_for_it_is_never_ignored():
    with tf.Graph().as_default(), tf.Session() as session:
        is_wide, is_tall = (tf.shape(tf.ones([2, 3]))[axis] > 2 for axis in (1, 0))
        assert tf.get_static_value(is_wide)
        assert session.run(tf.where(is_tall, 1, 2) + 1, {is_tall: True}) == 2
        chosen = tf.cond(is_wide, lambda: tf.ones([]), lambda: tf.zeros([]))
        with pytest.raises(ValueError, match="may not be fed"):
            session.run(chosen, {is_wide: False})
