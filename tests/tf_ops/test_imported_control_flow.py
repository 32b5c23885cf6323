"""Graphs that TensorFlow wrote, in both kinds of control flow, against what its sessions gave."""

from pathlib import Path

import numpy as np
import pytest

import tenfold as tf
from tenfold._src.tf_ops.importing.graphs import ImportedGraph
from tenfold._src.wire.graph_protos import GraphDef

RECORDED = dict(np.load(Path(__file__).parent / "frozen/graphs.npz"))
NAMES = [key.removesuffix("/y0") for key in RECORDED if key.endswith("/y0")]
SPECS = [tf.TensorSpec([None, 3]), tf.TensorSpec([], tf.int32)]


def imported(name):
    return ImportedGraph(GraphDef.FromString(RECORDED[f"{name}/graph"].tobytes()))


def feed(number):
    return tf.constant(RECORDED[f"x{number}"]), tf.constant(RECORDED[f"n{number}"], tf.int32)


def with_saved_gradient(name):
    graph = imported(name)
    return lambda x, n: graph.run({"x": x, "n": n}, ["y", "dx"])


def with_taped_gradient(name):
    graph = imported(name)

    def function(x, n):
        with tf.GradientTape() as tape:
            tape.watch(x)
            (y,) = graph.run({"x": x, "n": n}, ["y"])
            loss = tf.sin(y)
        return y, tf.convert_to_tensor(tape.gradient(loss, x))

    return function


def check(name, function, feeds=range(3)):
    for number in feeds:
        for key, found in zip(("y", "dx"), function(*feed(number)), strict=True):
            np.testing.assert_allclose(found, RECORDED[f"{name}/{key}{number}"], rtol=2e-4, atol=2e-5, strict=True)


@pytest.mark.parametrize("kind", [with_saved_gradient, with_taped_gradient])
@pytest.mark.parametrize("name", NAMES)
class TestAgreementWithSessions:
    def test_eagerly(self, name, kind):
        check(name, kind(name))

    @pytest.mark.sampled(2)
    def test_staged_for_unknown_sizes(self, name, kind):
        check(name, tf.function(kind(name), input_signature=SPECS))

    @pytest.mark.sampled(6)
    def test_compiled(self, name, kind):
        check(name, tf.function(kind(name), input_signature=SPECS, jit_compile=True), [0])


def loops_of(name):
    concrete = tf.function(lambda x, n: imported(name).run({"x": x, "n": n}, ["y"])).get_concrete_function(*SPECS)
    return [node for node in concrete.graph.walk() if node.op.name == "Loop"]


@pytest.mark.parametrize("name", ["counted_1", "counted_2", "recurrent_1", "recurrent_2", "map_rows_1", "map_rows_2"])
def test_a_loop_that_only_counts_has_a_known_length(name):
    (loop,) = loops_of(name)
    assert not loop.attrs["layout"].conditional


@pytest.mark.parametrize("name", ["cond_in_loop_1", "scan_rows_2"])
def test_an_imported_graph_is_vectorised(name):
    function, (x, n) = with_taped_gradient(name), feed(0)
    y, dx = tf.vectorized_map(lambda each: function(each, n), tf.stack([x * 2, x]))
    np.testing.assert_allclose(y[1], RECORDED[f"{name}/y0"], rtol=2e-4, atol=2e-5)
    np.testing.assert_allclose(dx[1], RECORDED[f"{name}/dx0"], rtol=2e-4, atol=2e-5)


def test_a_branch_with_a_constant_predicate_leaves_no_node():
    graph = imported("nested_cond_1")
    concrete = tf.function(lambda x: graph.run({"x": x, "n": tf.constant(3)}, ["y"])).get_concrete_function(SPECS[0])
    assert "Branch" not in {node.op.name for node in concrete.graph.walk()}


@pytest.mark.parametrize("stage", [lambda function: function, tf.function])
def test_fetching_from_the_side_that_is_not_taken_fails(stage):
    graph = imported("nested_cond_1")
    function = stage(lambda x, n: graph.run({"x": x, "n": n}, ["cond/Neg"])[0])
    np.testing.assert_array_equal(function(*feed(1)), -RECORDED["x1"])
    with pytest.raises(tf.errors.InvalidArgumentError, match="not taken"):
        function(*feed(0))


STATE = ["w_now", "table_now", "mean_now", "steps_now"]


def check_state(graph):
    for name, found in zip(STATE, graph.run({}, STATE), strict=True):
        np.testing.assert_allclose(found, RECORDED[f"training/{name}"], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("stage", [lambda function: function, tf.function])
def test_reference_variables_are_trained_saved_and_restored(stage, tmp_path):
    graph = imported("training")
    with pytest.raises(tf.errors.FailedPreconditionError, match="w:0"):
        graph.run({}, ["w_now"])
    assert not graph.run({}, ["has_value"])[0]
    graph.run({}, [], ["init"])
    step = stage(lambda x, n: graph.run({"x": x, "n": n}, [], ["train"]))
    for number in range(3):
        step(*feed(number))
    check_state(graph)

    path, restored = tf.constant(str(tmp_path / "model")), imported("training")
    stage(lambda path: graph.run({"save/Const": path}, ["save/Identity"]))(path)
    assert sorted(each.name for each in tmp_path.iterdir()) == ["model.data-00000-of-00001", "model.index"]
    stage(lambda path: restored.run({"save/Const": path}, [], ["save/restore_all"]))(path)
    check_state(restored)
    assert restored.resources["w"] is restored.resource_of("w") is not graph.resources["w"]


@pytest.mark.parametrize("stage", [lambda function: function, tf.function])
def test_a_use_of_a_reference_variable_sees_the_writes_that_it_waits_for(stage):
    graph = imported("training")
    graph.run({}, [], ["init"])
    assert stage(lambda: graph.run({}, ["seen"])[0])() == RECORDED["training/seen"] == 4 + 3 + 4 + 5
