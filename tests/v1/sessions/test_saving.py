"""Checkpoints by name, meta graphs, saved models and frozen graphs, made from sessions."""

import functools

import numpy as np
import pytest

import tenfold.compat.v1 as tf
from tenfold._src.v1.saving.freeze_graph import freeze_graph

X = np.float32([[1, 2], [3, -1]])


@pytest.fixture
def session():
    with tf.Graph().as_default(), tf.Session() as opened:
        yield opened


def build(use_resource=False):
    x, words = tf.placeholder(tf.float32, [None, 2], "x"), tf.placeholder_with_default(["b"], [1], "words")
    weight = tf.get_variable("w", initializer=[[1.0], [2.0]], use_resource=use_resource)
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "b"], [0, 1]), -1)
    hidden = tf.matmul(x, weight, name="hidden")
    scaled = tf.cond(table.lookup(words)[0] > 0, lambda: hidden * weight[1], lambda: tf.nn.dropout(hidden, rate=0.5))
    loss = tf.reduce_sum(tf.identity(scaled, "y"), name="loss")
    tf.train.GradientDescentOptimizer(0.125).minimize(loss, tf.train.get_or_create_global_step(), name="train")
    tf.global_variables_initializer().run()
    return x, scaled


@pytest.mark.parametrize("use_resource", [False, True])
def test_training_goes_on_from_a_meta_graph(session, tmp_path, use_resource):
    build(use_resource)
    tf.add_to_collection("sizes", 3)
    prefix = tf.train.Saver().save(session, tmp_path / "model")
    with tf.Graph().as_default() as graph, tf.Session() as other:
        tf.train.import_meta_graph(f"{prefix}.meta", import_scope="old").restore(other, prefix)
        tf.tables_initializer().run()
        (weight,) = tf.trainable_variables()
        loss, hidden = graph.get_tensor_by_name("old/loss:0"), graph.get_tensor_by_name("old/hidden:0")
        slopes = other.run(tf.gradients(tf.reduce_sum(hidden**2), [weight, hidden]), {"old/x:0": X})
        assert [each.ravel().tolist() for each in slopes] == [[16, 18], [10, 2]]
        assert other.run([loss, tf.get_collection("train_op")], {"old/x:0": X}) == [12, [None]]
        assert (weight.name, weight.eval().tolist(), tf.get_collection("sizes")) == ("old/w:0", [[0], [1]], [3])
        assert tf.train.get_global_step().eval() == 1


@pytest.mark.parametrize("in_branch", [False, True])
def test_a_gradient_through_an_imported_draw_uses_the_same_numbers(session, in_branch):
    with tf.Graph().as_default() as source:
        x = tf.placeholder(tf.float32, [64], "x")
        dropped = functools.partial(tf.nn.dropout, x, rate=0.5)
        tf.identity(tf.cond(x[0] > 0, dropped, lambda: x) if in_branch else dropped(), "y")
    (y,) = tf.import_graph_def(source.as_graph_def(), {"x": (x := tf.ones(64))}, ["y:0"])
    value, (slope,) = session.run([y, tf.gradients(y, x)])
    assert set(value) == {0, 2}
    np.testing.assert_array_equal(slope, value)


def test_only_the_last_checkpoints_are_kept(session, tmp_path):
    tf.Variable(1.0, name="v").initializer.run()
    saver = tf.train.Saver(max_to_keep=2)
    prefixes = [saver.save(session, tmp_path / "m", step) for step in range(3)]
    assert saver.last_checkpoints == list(tf.train.get_checkpoint_state(tmp_path).all_model_checkpoint_paths)
    assert (saver.last_checkpoints, tf.train.latest_checkpoint(tmp_path)) == (prefixes[1:], prefixes[2])
    assert (list(tmp_path.glob("m-0*")), tf.train.list_variables(tmp_path)) == ([], [("v", [])])


def test_a_checkpoint_that_does_not_fit_changes_nothing(session, tmp_path):
    a, b, wide = tf.Variable(1.0), tf.Variable(2.0), tf.Variable([3.0, 4.0])
    tf.global_variables_initializer().run()
    prefix = tf.train.Saver({"a": a, "b": b}).save(session, tmp_path / "m")
    with pytest.raises(tf.errors.InvalidArgumentError, match="does not match the graph"):
        tf.train.Saver({"a": b, "b": wide}).restore(session, prefix)
    with pytest.raises(tf.errors.NotFoundError, match="missing"):
        tf.train.Saver({"a": b, "missing": a}).restore(session, prefix)
    with pytest.raises(ValueError, match="not a valid checkpoint"):
        tf.train.Saver().restore(session, tmp_path / "none")
    assert b.eval() == 2


def test_a_mutable_table_is_saved(session, tmp_path):
    table = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, -1, name="ids")
    table.insert("a", 7).run()
    prefix = (saver := tf.train.Saver()).save(session, tmp_path / "m")
    saver.restore(other := tf.Session(), prefix)
    assert other.run(table.lookup("a")) == 7


def test_variables_start_from_a_checkpoint_and_load_eagerly(tmp_path):
    prefix = tf.train.Saver({"old/w": tf.Variable(5.0)}).save(None, tmp_path / "m")
    tf.train.Saver({"old/w": (eager := tf.Variable(0.0))}).restore(None, prefix)
    with tf.Graph().as_default(), tf.Session(), tf.variable_scope("new"):
        weight = tf.get_variable("w", [])
        tf.train.init_from_checkpoint(tmp_path, {"old/": "new/"})
        tf.global_variables_initializer().run()
        assert weight.eval() == 5
    assert eager.numpy() == 5


def test_a_checkpoint_of_objects_takes_a_sessions_values(session, tmp_path):
    saved, fresh = tf.Variable(1.0), tf.Variable(4.0)
    saved.load(2)
    checkpoint = tf.train.Checkpoint(v=saved)
    checkpoint.restore(checkpoint.save(tmp_path / "c")).initialize_or_restore(other := tf.Session())
    assert other.run([saved, fresh]) == [2, 4]


def test_a_saved_model_is_loaded_into_a_session_or_as_an_object(tmp_path):
    with tf.Graph().as_default(), tf.Session() as session:
        x, y = build()
        tf.saved_model.simple_save(session, tmp_path, {"x": x}, {"y": y})
        with pytest.raises(AssertionError, match="isn't empty"):
            tf.saved_model.Builder(tmp_path)
    with tf.Session(graph=tf.Graph()) as session:
        signature = tf.saved_model.loader.load(session, ["serve"], tmp_path).signature_def["serving_default"]
        assert session.run(signature.outputs["y"].name, {signature.inputs["x"].name: X}).tolist() == [[10], [2]]
    served = tf.saved_model.load_v2(tmp_path).signatures["serving_default"]
    assert served(x=X)["y"].numpy().tolist() == [[10], [2]]


@pytest.mark.parametrize("use_resource", [False, True])
def test_a_frozen_graph_has_no_variables(session, use_resource):
    build(use_resource)
    frozen = tf.graph_util.convert_variables_to_constants(session, session.graph_def, ["y", "hash_table/init"])
    assert not any("Var" in node.op for node in frozen.node)
    with tf.Graph().as_default(), tf.Session():
        fill, y = tf.import_graph_def(frozen, {"x": X}, ["hash_table/init", "y:0"])
        fill.run()
        assert y.eval().tolist() == [[10], [2]]


@pytest.mark.parametrize("source", ["graph", "meta graph", "saved model"])
def test_the_tool_freezes_a_graph_from_files(session, tmp_path, source):
    x = tf.placeholder(tf.float32, [None, 2], "x")
    y = tf.matmul(tf.identity(x, "passed"), tf.Variable([[1.0], [2.0]]), name="y")
    tf.global_variables_initializer().run()
    prefix, model = tf.train.Saver().save(session, tmp_path / "m"), tmp_path / "model"
    tf.saved_model.simple_save(session, model, {"x": x}, {"y": y})
    text = tf.train.write_graph(session.graph, tmp_path, "graph.pbtxt") if source == "graph" else ""
    others = {"meta graph": {"input_meta_graph": f"{prefix}.meta"}, "saved model": {"input_saved_model_dir": model}}
    freeze_graph(text, "", False, prefix, "y", "", "", tmp_path / "frozen.pb", True, "", **others.get(source, {}))
    frozen = tf.graph_util.remove_training_nodes(tf.GraphDef.FromString((tmp_path / "frozen.pb").read_bytes()), ["y"])
    assert not any("Var" in node.op or node.name == "passed" for node in frozen.node)
    assert tf.import_graph_def(frozen, {"x": X}, ["y:0"])[0].eval().tolist() == [[5], [1]]


def test_a_supervisors_threads_write_and_its_block_raises_its_errors(tmp_path):
    with tf.Graph().as_default():
        tf.summary.scalar("step", tf.train.create_global_step())
        supervisor = tf.train.Supervisor(logdir=tmp_path)
    with pytest.raises(KeyError), supervisor.managed_session():
        while not tf.train.latest_checkpoint(tmp_path) and not supervisor.should_stop():
            supervisor.wait_for_stop(0.01)
        raise KeyError
    assert tf.train.load_variable(tmp_path, "global_step") == 0
