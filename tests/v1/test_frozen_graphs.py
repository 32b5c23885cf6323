"""Importing, pruning and writing graphs, and freezing functions, as TensorFlow's guides do."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from google.protobuf import text_format

import tenfold as tf
from tenfold._compat.copied.freezing import convert_variables_to_constants_v2

v1 = tf.compat.v1
RECORDED = dict(np.load(Path(__file__).parents[1] / "tf_ops/frozen/graphs.npz"))
T = 'attr { key: "T" value { type: DT_FLOAT } }'
TEXT = f"""
node {{ name: "x" op: "Placeholder" attr {{ key: "dtype" value {{ type: DT_FLOAT }} }}
       attr {{ key: "shape" value {{ shape {{ dim {{ size: 1 }} dim {{ size: 2 }} }} }} }} }}
node {{ name: "block/relu" op: "Relu" input: "x" {T} }}
node {{ name: "y" op: "Square" input: "block/relu" {T} }}
node {{ name: "custom" op: "SomeoneElsesOp" input: "x" }}
"""
X = [[-1.0, 3.0]]


def small():
    return text_format.Parse(TEXT, v1.GraphDef())


def recorded(name):
    return v1.GraphDef.FromString(RECORDED[f"{name}/graph"].tobytes())


def wrapped(graph_def, name=""):
    return v1.wrap_function(lambda: tf.import_graph_def(graph_def, name=name), [])


def listed(tensor):
    return tensor.numpy().tolist()


def test_any_part_of_an_imported_graph_can_be_a_function():
    whole = wrapped(small(), name=None)
    element = whole.graph.as_graph_element
    function = whole.prune(element("import/x:0"), {"y": element("import/y:0"), "op": "import/block/relu"})
    found = function(tf.constant(X))
    assert (listed(found["y"]), found["op"], whole()) == ([[0, 9]], None, None)
    assert listed(function(import_x=tf.constant(X * 2))["y"]) == [[0, 9]] * 2
    tail = whole.prune("import/block/relu:0", ["import/y:0"])
    assert listed(tail(tf.constant(X))[0]) == [[1, 9]]
    assert [(op.name, op.type) for op in tail.graph.get_operations()] == [
        ("import/block/relu", "Placeholder"),
        ("import/y", "Square"),
    ]
    assert [(each.name, each.shape) for each in tail.inputs + tail.outputs] == [
        ("import/block/relu:0", (1, 2)),
        ("import/y:0", (1, 2)),
    ]


def test_operations_can_be_inspected():
    graph = wrapped(small(), "m").graph
    x, relu, y, custom = graph.get_operations()
    assert y is graph.get_operation_by_name("m/y")
    assert y.inputs[0] is relu.outputs[0] is graph.get_tensor_by_name("m/block/relu:0")
    assert (y.get_attr("T"), y.node_def.input, x.outputs[0].consumers()) == (
        tf.float32,
        ["m/block/relu"],
        [relu, custom],
    )
    assert [node.name for node in graph.as_graph_def().node] == ["m/x", "m/block/relu", "m/y", "m/custom"]


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (lambda f: f.prune([], "y:0"), ValueError, "placeholder `x:0`"),
        (lambda f: f.prune("x", "y:0"), ValueError, "Only tensors"),
        (lambda f: f.prune("x:0", "z:0"), KeyError, "no operation 'z'"),
        (lambda f: f.prune("x:0", "y:1"), KeyError, "1 outputs"),
        (lambda f: f.prune("x:0", "custom"), tf.errors.NotFoundError, "SomeoneElsesOp"),
        (lambda f: f.prune("x:0", "custom:0"), tf.errors.NotFoundError, "SomeoneElsesOp"),
        (lambda f: f.prune("x:0", "y:0")(tf.constant([[1, 2]])), tf.errors.InvalidArgumentError, "float32"),
        (lambda f: f.prune("x:0", "y:0")(z=tf.constant(X)), TypeError, r"\['x'\]"),
        (lambda f: f.graph.get_tensor_by_name("y"), ValueError, "not a tensor"),
        (lambda f: tf.import_graph_def(b""), TypeError, "GraphDef"),
        (lambda f: tf.import_graph_def(small(), {"z:0": X}), ValueError, "'z:0'"),
        (lambda f: tf.import_graph_def(small(), {"x:0": tf.constant(1)}), ValueError, "int32"),
        (lambda f: tf.import_graph_def(small(), return_elements=["z"]), ValueError, "'z'"),
        (lambda f: tf.import_graph_def(v1.GraphDef(node=small().node[1:])), ValueError, "no such node"),
    ],
)
def test_mistakes_are_explained(action, error, message):
    with pytest.raises(error, match=message):
        action(wrapped(small()))


def test_a_later_change_to_the_graph_def_has_no_effect():
    graph_def = small()
    whole = wrapped(graph_def)
    graph_def.node[2].op = "Neg"
    graph_def.node[0].attr["dtype"].type = tf.int32.as_datatype_enum
    assert listed(whole.prune("x:0", "y:0")(X)) == [[0, 9]]


def test_a_graph_is_imported_into_a_staged_function_and_differentiated():
    graph_def = recorded("recurrent_1")

    @tf.function
    def function(x):
        return tf.graph_util.import_graph_def(graph_def, {"x": x, "n:0": 3}, ["y:0"])[0]

    with tf.GradientTape() as tape:
        tape.watch(x := tf.constant(RECORDED["x0"]))
        loss = tf.sin(function(x))
    np.testing.assert_allclose(tape.gradient(loss, x), RECORDED["recurrent_1/dx0"], rtol=1e-4, atol=1e-6)


def test_imported_graphs_mix_with_other_ops_and_variables():
    def build(x, scale):
        weight = tf.Variable(tf.ones(2) * scale)
        (first,) = tf.import_graph_def(small(), {"x:0": x * weight}, ["y:0"])
        (second,) = tf.import_graph_def(small(), {"x:0": first - 1}, ["y:0"])
        return second + v1.wrap_function(lambda: 1.0, [])()

    function = v1.wrap_function(build, [tf.TensorSpec([1, 2], name="input"), 2.0])
    assert listed(function(input=tf.constant(X))) == [[1, 35**2 + 1]]
    function.variables[0].assign([-1, 1])
    assert listed(function.prune("input:0", ["import/y:0", "import_1/y:0"])(X)[1]) == [[0, 64]]
    assert listed(function.prune("import/y:0", "import_1/y:0")(X)) == [[0, 4]]
    assert "Square" in {node.op for node in function.graph.as_graph_def().node}


def test_the_functions_of_one_graph_share_its_variables():
    whole = wrapped(recorded("training"))
    whole.prune([], "init")()
    train = whole.prune(["x:0", "n:0"], "train")
    for number in range(3):
        train(RECORDED[f"x{number}"], int(RECORDED[f"n{number}"]))
    np.testing.assert_allclose(whole.prune([], "w_now:0")(), RECORDED["training/w_now"], rtol=1e-4)


def test_a_pruned_function_is_saved(tmp_path):
    module = tf.Module()
    module.function = wrapped(recorded("cond_in_loop_1")).prune(["x:0", "n:0"], "y:0")
    tf.saved_model.save(module, tmp_path, signatures=module.function)
    found = tf.saved_model.load(tmp_path).signatures["serving_default"](x=RECORDED["x0"], n=3)
    np.testing.assert_allclose(found["output_0"], RECORDED["cond_in_loop_1/y0"], rtol=1e-4)


@pytest.mark.parametrize("as_text", [False, True])
def test_a_frozen_function_keeps_the_values_that_its_variables_had(tmp_path, as_text):
    weight = tf.Variable([2.0, 3.0])

    @tf.function
    def power(x, options):
        for _ in tf.range(options["times"]):
            x = x * weight if x[0, 0] < 0 else x
        return {"y": x, "count": options["times"]}

    specs = tf.TensorSpec([None, 2], name="in/x"), {"times": tf.TensorSpec([], tf.int32)}
    frozen = convert_variables_to_constants_v2(power.get_concrete_function(*specs))
    weight.assign([0, 0])
    assert list(map(listed, frozen(tf.constant(X), options=tf.constant(2)))) == [2, [[-4, 27]]]
    assert [each.name for each in frozen.inputs + frozen.outputs] == [
        "in/x:0",
        "options:0",
        "Identity:0",
        "Identity_1:0",
    ]
    assert not frozen.variables

    data = Path(tf.io.write_graph(frozen.graph, tmp_path / "new", "frozen", as_text)).read_bytes()
    graph_def = text_format.Parse(data, v1.GraphDef()) if as_text else v1.GraphDef.FromString(data)
    assert listed(wrapped(graph_def).prune(["in/x:0", "options:0"], "Identity_1:0")(X, 1)) == [[-2, 9]]


def test_a_function_that_writes_a_variable_is_not_frozen():
    total = tf.Variable(0.0)
    with pytest.raises(ValueError, match="changes a variable"):
        convert_variables_to_constants_v2(tf.function(lambda: total.assign_add(1.0)).get_concrete_function())


def test_a_concrete_function_gives_a_graph_def_whose_variables_are_inputs():
    weight, offset = tf.Variable(2.0), tf.constant([1.0, 2.0])
    graph_def = tf.function(lambda x: x * weight + offset).get_concrete_function(offset).graph.as_graph_def()
    (found,) = tf.import_graph_def(graph_def, {"x": [1, 3], "resource": weight.handle}, ["Identity:0"])
    assert listed(found) == [3, 8]


@pytest.mark.parametrize("shape", [[None, 2], [None, None], [1, 2], None])
def test_a_graph_def_has_every_part_of_a_sparse_result(shape):
    concrete = tf.function(lambda x: tf.sparse.from_dense(x)).get_concrete_function(tf.TensorSpec(shape))
    names = ["Identity:0", "Identity_1:0", "Identity_2:0"]
    found = tf.import_graph_def(concrete.graph.as_graph_def(), {"x": [[0.0, 3.0]]}, names)
    assert list(map(listed, found)) == [[[0, 1]], [3], [1, 2]]


def test_a_graph_that_tensorflow_cannot_run_can_still_be_drawn():
    concrete = tf.function(lambda x: tf.numpy_function(np.sin, [x], tf.float32)).get_concrete_function(tf.ones(2))
    with pytest.warns(UserWarning, match="can only be drawn"):
        assert len(concrete.graph.as_graph_def().node) == 3


def test_a_sub_graph_has_what_its_nodes_need():
    assert [node.name for node in v1.graph_util.extract_sub_graph(small(), ["block/relu"]).node] == ["x", "block/relu"]


def test_the_messages_have_their_usual_paths():
    program = """
import sys, tenfold
assert "google.protobuf" not in sys.modules
tenfold.install()
import tensorflow.compat.v1 as v1
from tensorflow.core.framework import graph_pb2, types_pb2
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
assert type(SavedModel().meta_graphs.add().graph_def) is graph_pb2.GraphDef is v1.GraphDef and types_pb2.DT_INT32 == 3
"""
    subprocess.run([sys.executable, "-c", program], check=True)
