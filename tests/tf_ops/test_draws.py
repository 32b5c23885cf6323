"""Random draws in graphs of TensorFlow's ops: those that tenfold writes, and those that it reads."""

import numpy as np
import pytest
from export.description import leave_only_tensorflows_part

import tenfold as tf
from tenfold._src.wire import model_protos

SEED = tf.TensorSpec([2], tf.int32)


def saved(path, function, *specs):
    """The ops of the file that holds `function`, of which only TensorFlow's graph is left."""
    module = tf.Module()
    module.run = tf.function(function, specs)
    tf.saved_model.save(module, path, signatures={})
    leave_only_tensorflows_part(path)
    graph = model_protos.SavedModel.FromString((path / "saved_model.pb").read_bytes()).meta_graphs[0].graph_def
    return {node.op for nodes in (graph.node, *(f.node_def for f in graph.library.function)) for node in nodes}


def test_draws_from_the_global_seed_are_plain_ops_without_state(tmp_path):
    def draws():
        classes = tf.random.categorical([[0.0] * 9], 20)
        return tf.random.uniform([20]), tf.random.uniform([20]), tf.random.normal([20]), classes

    ops = saved(tmp_path, draws)
    assert ops >= {"RandomUniform", "RandomStandardNormal", "Multinomial"}
    assert not ops & {"VarHandleOp", "RandomUniformInt"}
    found = [each.numpy().tobytes() for _ in range(2) for each in tf.saved_model.load(tmp_path).run()]
    assert len(set(found)) == 8


def test_each_iteration_of_a_loop_draws_afresh(tmp_path):
    ops = saved(tmp_path, lambda x: tf.map_fn(lambda row: tf.random.shuffle(row), x), tf.TensorSpec([None, 12]))
    rows = tf.saved_model.load(tmp_path).run(tf.tile([tf.range(12.0)], [3, 1])).numpy()
    assert "AssignAddVariableOp" not in ops
    assert len({*map(tuple, rows)}) == 3
    np.testing.assert_array_equal(np.sort(rows), [range(12)] * 3)


def test_a_gradient_has_the_mask_that_its_dropout_drew(tmp_path):
    def with_gradient(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.nn.dropout(x, 0.5)
        return y, tape.gradient(y, x)

    saved(tmp_path, with_gradient, tf.TensorSpec([None]))
    y, gradient = tf.saved_model.load(tmp_path).run(tf.ones([64]))
    assert {*y.numpy()} == {0, 2}
    np.testing.assert_array_equal(gradient, y)


def test_draws_follow_a_global_seed_that_another_function_of_the_model_sets(tmp_path):
    module = tf.Module()
    module.restart = tf.function(lambda: tf.random.set_seed(1234), [])
    module.draw = tf.function(lambda: tf.random.uniform([]), [])
    tf.saved_model.save(module, tmp_path, signatures={})
    leave_only_tensorflows_part(tmp_path)
    loaded = tf.saved_model.load(tmp_path)
    loaded.restart()
    np.testing.assert_allclose([loaded.draw(), loaded.draw()], [0.5380393, 0.3253647], rtol=1e-6)


def test_a_generator_moves_on_in_one_op_and_carries_into_the_high_half_of_its_counter(tmp_path):
    generator, twin = (tf.random.Generator.from_state([-300, 0, 7], "philox") for _ in range(2))

    def draws(source, count):
        return tf.map_fn(lambda _: source.normal([3]), tf.zeros([count])), source.skip(2), source.state + 0

    assert "RngReadAndSkip" in saved(tmp_path, lambda count: draws(generator, count), tf.TensorSpec([], tf.int32))
    found = tf.saved_model.load(tmp_path).run(2)
    np.testing.assert_allclose(found[0], draws(twin, 2)[0], rtol=1e-6)
    assert [each.numpy().tolist() for each in found[1:]] == [[1236, 1, 7], [1748, 1, 7]]


@pytest.mark.parametrize(
    "sample",
    [
        lambda seed, x: tf.random.stateless_gamma([4, 3], seed, x),
        lambda seed, x: tf.random.stateless_poisson([4, 3], seed, x),
        lambda seed, x: tf.random.stateless_binomial([4, 3], seed, tf.math.ceil(x), 0.6),
        lambda seed, x: tf.random.stateless_parameterized_truncated_normal([4, 3], seed, 0.0, 1.0, x, 2 * x),
    ],
    ids=["gamma", "poisson", "binomial", "bounded_normal"],
)
def test_a_sampler_whose_method_tensorflow_lacks_gives_the_same_numbers_in_its_ops(tmp_path, sample):
    seed, x = tf.constant([1, 2]), tf.constant([0.5, 4.0, 60.0])
    saved(tmp_path, sample, SEED, tf.TensorSpec([None]))
    np.testing.assert_allclose(tf.saved_model.load(tmp_path).run(seed, x), sample(seed, x), rtol=1e-6)


def uniform(**seeds):
    return tf.raw_ops.RandomUniform(shape=[], dtype=tf.float32, **seeds)


# TensorFlow's first two draws for `seed=1234` and `seed2=1`.
FIRST, SECOND = 0.1689806, 0.7539084


@pytest.mark.parametrize("stage", [lambda function: function, tf.function])
def test_calls_with_equal_seeds_go_on_from_one_another(stage):
    tf.random.set_seed(None)
    found = stage(lambda: [uniform(seed=1234, seed2=1) for _ in range(2)])()
    np.testing.assert_allclose(found, [FIRST, SECOND], rtol=1e-6)


def test_imported_nodes_with_equal_seeds_draw_equal_numbers_and_go_on_with_new_shapes(tmp_path):
    saved(tmp_path, lambda x: [tf.random.uniform([]) + x for _ in range(2)], tf.TensorSpec(None))
    file = tmp_path / "saved_model.pb"
    message = model_protos.SavedModel.FromString(file.read_bytes())
    for function in message.meta_graphs[0].graph_def.library.function:
        for node in function.node_def:
            if node.op == "RandomUniform":
                node.attr["seed"].i, node.attr["seed2"].i = 1234, 1
    file.write_bytes(message.SerializeToString())
    loaded = tf.saved_model.load(tmp_path)
    np.testing.assert_allclose(loaded.run(tf.zeros([])), [FIRST, FIRST], rtol=1e-6)
    np.testing.assert_allclose(loaded.run(tf.zeros([1])), [[SECOND], [SECOND]], rtol=1e-6)
