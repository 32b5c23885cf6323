import threading
from pathlib import Path

import numpy as np
import pytest
from ops.io import interchange

import tenfold as tf
from tenfold._src.wire import graph_protos, protos
from tenfold._src.wire.records import read_records

MODES = pytest.mark.parametrize(
    "stage",
    [lambda f: f, lambda f: tf.function(f, strict=True), lambda f: tf.function(f, strict=True, jit_compile=True)],
    ids=["eager", "staged", "compiled"],
)


def values_in(folder):
    events = [protos.Event.FromString(record) for path in Path(folder).iterdir() for record in read_records(path)]
    return [(event.step, value) for event in events for value in event.summary.value]


def logged(folder):
    return [(step, tf.make_ndarray(value.tensor).tolist()) for step, value in values_in(folder)]


@pytest.fixture
def writer(tmp_path):
    yield tf.summary.create_file_writer(tmp_path)
    tf.summary.experimental.set_step(None)


def test_a_log_holds_what_tensorflows_does(tmp_path):
    interchange.write_log(tf, tmp_path)
    ours, theirs = (
        [interchange.described(v.tag, step, v.metadata, tf.make_ndarray(v.tensor)) for step, v in values_in(log)]
        for log in (tmp_path / "log", Path(__file__).parents[1] / "ops/io/from_tensorflow/log")
    )
    assert len(theirs) == 8
    assert ours == theirs


@MODES
def test_each_call_obeys_the_settings_around_it(tmp_path, stage):
    log = stage(lambda x: tf.summary.scalar("x", x))
    first, second = (tf.summary.create_file_writer(tmp_path / name) for name in "ab")
    assert not log(tf.constant(0.0))
    with first.as_default(1):
        assert log(tf.constant(1.0))
        with tf.summary.record_if(lambda: False):
            assert not log(tf.constant(2.0))
        with second.as_default(tf.constant(2, tf.int64)):
            log(tf.constant(3.0))
    assert (logged(tmp_path / "a"), logged(tmp_path / "b")) == ([(1, 1.0)], [(2, 3.0)])


@MODES
def test_a_variable_step_and_condition_see_earlier_updates(tmp_path, writer, stage):
    step = tf.Variable(0, dtype=tf.int64)

    @stage
    def train(count):
        for i in tf.range(count):
            step.assign_add(1)
            tf.summary.scalar("i", i)

    with writer.as_default(step), tf.summary.record_if(lambda: step % 2 == 0):
        train(tf.constant(3))
        train(tf.constant(3))
    assert logged(tmp_path) == [(2, 1.0), (4, 0.0), (6, 2.0)]


@MODES
def test_scopes_inside_a_function_reach_those_that_it_calls(tmp_path, writer, stage):
    inner = stage(lambda x: tf.summary.scalar("x", x))

    @stage
    def outer(step):
        with writer.as_default(step), tf.summary.record_if(step > 1):
            inner(step * 10)

    assert not inner(tf.constant(0))
    for step in range(4):
        outer(tf.constant(step))
    assert not inner(tf.constant(0))
    assert logged(tmp_path) == [(2, 20.0), (3, 30.0)]


@MODES
def test_a_step_set_inside_a_function_outlasts_the_call(tmp_path, writer, stage):
    @stage
    def advance():
        tf.summary.experimental.set_step(tf.summary.experimental.get_step() + 1)
        tf.summary.scalar("x", 0.5)

    tf.summary.experimental.set_step(5)
    with writer.as_default():
        advance()
        advance()
        tf.summary.scalar("x", 1.5)
    assert logged(tmp_path) == [(6, 0.5), (7, 0.5), (7, 1.5)]


@MODES
def test_a_lazy_value_is_computed_only_when_recorded(tmp_path, writer, stage):
    count = tf.Variable(0)
    log = stage(lambda: tf.summary.write("x", lambda: count.assign_add(1), step=0))
    log()
    with writer.as_default():
        log()
    assert logged(tmp_path) == [(0, 1)]


@MODES
def test_a_summary_does_not_disturb_gradients(tmp_path, writer, stage):
    @stage
    def square(x):
        tf.summary.scalar("x", x * x, step=0)
        return x * x

    x = tf.Variable(3.0)
    with writer.as_default(), tf.GradientTape() as tape:
        y = square(x)
    assert (tape.gradient(y, x).numpy(), logged(tmp_path)) == (6.0, [(0, 9.0)])


@MODES
def test_a_recorded_summary_needs_a_step(writer, stage):
    with writer.as_default(), pytest.raises(ValueError, match="no step"):
        stage(lambda: tf.summary.scalar("x", 1.0))()


def test_the_default_writer_belongs_to_one_thread(tmp_path, writer):
    with writer.as_default(0):
        thread = threading.Thread(target=tf.summary.scalar, args=("x", 1.0, 0))
        thread.start()
        thread.join()
    assert logged(tmp_path) == []


def test_a_histogram_leaves_out_what_is_not_finite(tmp_path, writer):
    with writer.as_default(0):
        tf.summary.histogram("x", [0.0, np.nan, 2.0, np.inf], buckets=2)
    assert logged(tmp_path) == [(0, [[0, 1, 1], [1, 2, 1]])]


def test_a_closed_writer_is_refused(writer):
    writer.close()
    with pytest.raises(RuntimeError, match="closed"), writer.as_default():
        pass


def test_an_exported_trace_holds_the_graph_with_its_branches(tmp_path, writer):
    @tf.function
    def function(x):
        return tf.tanh(x) if x > 0 else x

    with writer.as_default():
        tf.summary.trace_on()
        function(tf.constant(1.0))
        tf.summary.trace_export("trace", step=0)
        with pytest.raises(ValueError, match="trace_on"):
            tf.summary.trace_export("trace", step=0)
        tf.summary.trace_on()
        with pytest.warns(UserWarning, match="No function was traced"):
            tf.summary.trace_export("trace", step=1)
    ((_, run),) = logged(tmp_path)
    nodes = graph_protos.RunMetadata.FromString(run).function_graphs[0].pre_optimization_graph.node
    assert {"Branch", "Tanh"} <= {node.op for node in nodes}
    assert {source.partition(":")[0] for node in nodes for source in node.input} <= {node.name for node in nodes}


@MODES
def test_a_python_step_may_change_on_every_call(tmp_path, writer, stage):
    log = stage(lambda step: tf.summary.scalar("x", step * 0.5, step=step))
    with writer.as_default():
        for step in range(8):
            log(step)
    assert logged(tmp_path) == [(step, step * 0.5) for step in range(8)]


def test_a_profile_with_no_folder_is_left_out_and_tracing_goes_on():
    with pytest.warns(UserWarning, match="no profile is taken"):
        tf.summary.trace_on(profiler=True)
    with pytest.warns(UserWarning, match="No function was traced"):
        tf.summary.trace_export("nothing", 0)


def test_an_event_file_cannot_have_the_name_of_one_that_tensorflow_writes_in_this_process(tmp_path):
    tf.summary.create_file_writer(tmp_path).close()
    (file,) = tmp_path.glob("events.out.tfevents.*.v2")
    assert not file.name.split(".")[-2].isdigit()
