"""Models that TensorFlow wrote, with `write_tensorflow_models.py`. The expected values are TensorFlow's."""

import copy
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import tenfold as tf
from tenfold._src.wire.model_protos import SavedModel
from tenfold.cli import show

MODELS = Path(__file__).parent / "from_tensorflow"
MISSING = "KmeansPlusPlusInitialization, NearestNeighbors"


def load(name, *arguments, **options):
    return tf.saved_model.load(MODELS / name, *arguments, options=tf.saved_model.LoadOptions(**options))


def listed(value):
    return tf.nest.map_structure(lambda leaf: None if leaf is None else np.asarray(leaf).tolist(), value)


def saved_again(model, folder):
    tf.saved_model.save(model, folder)
    return tf.saved_model.load(folder)


@pytest.fixture
def functions():
    return load("functions")


@pytest.fixture(params=["as loaded", "deep copy", "pickle", "saved again"])
def passed_on(request, tmp_path):
    """Each way in which a loaded model is passed on."""
    return {
        "as loaded": lambda model: model,
        "deep copy": copy.deepcopy,
        "pickle": lambda model: pickle.loads(pickle.dumps(model)),
        "saved again": lambda model: saved_again(model, tmp_path / "again"),
    }[request.param]


@pytest.mark.filterwarnings("ignore:The model is saved without")
def test_functions_take_their_structured_arguments(functions, passed_on):
    model = passed_on(functions)
    assert listed([model([[1.0, 1.0]]), model([[1.0, 1.0]], training=True), model.calls]) == [[[11, 22]], [[12, 24]], 2]
    assert listed(model.keywords(1.0, z=2.0)) == {"sum": 1, "ordered": [2, 3], "none": None}
    assert listed(model.keywords(1.0, 2.0, z=3.0, b=4.0, m=5.0, a0=6.0))["ordered"] == [3, 4, 6, 5]
    point = model.structures((5.0, 1.0), {"a": [1.0], "b": 4.0})
    assert (type(point).__name__, float(point.y), float(point.x)) == ("Point", 4, 3)
    assert listed([model.double(["a"]), model.double(3), model.scaled([1.0, 2.0])]) == [[b"aa"], 6, {"y": [5, 20]}]
    assert listed([model.concrete(tf.ones([1])), model.concrete(numbers=tf.ones([1]))]) == [[2], [2]]
    model.increase(total := tf.Variable(1.0), 2.0)
    assert float(total) == 3
    assert float(model.subtract(total, tf.Variable(1.0))) == 2
    assert int(functions.calls) == (2 if model is functions else 0)


def test_arguments_that_no_trace_takes_are_explained(functions):
    with pytest.raises(ValueError, match=r"`training` must be False, but is None"):
        functions([[1.0, 1.0]], training=None)
    with pytest.raises(ValueError, match="without having been traced"):
        functions.never_traced(1.0)


def test_ragged_sparse_and_extension_types_pass_through(functions):
    sparse = tf.SparseTensor([[0, 1]], [5.0], [1, 3])
    found = functions.composites(tf.ragged.constant([[1.0], [2.0, 3.0]]), sparse)
    assert found["ragged"].to_list() == [[2], [4, 6]]
    assert listed(tf.sparse.to_dense(found["sparse"])) == [[0, 6, 0]]
    parts = dict(zip(["sparse", "sparse_1", "sparse_2"], tf.nest.flatten(sparse, True), strict=True))
    served = functions.signatures["composites"](ragged=[1.0], ragged_1=[0, 0, 1], **parts)
    assert served["ragged"].to_list() == [[], [2]]
    native = tf.function(lambda x: x * 2).get_concrete_function(tf.RaggedTensorSpec([None, None]))
    for concrete in functions.signatures["composites"], native:  # Both give the ragged tensor first.
        assert {*map(id, concrete.outputs[:2])} <= {*map(id, concrete.graph.outputs)}
    anonymous = functions.masked.input_signature[0].value_type
    assert listed(functions.masked(anonymous([1.0], [True])).mask) == [False]

    class Masked(tf.experimental.ExtensionType):
        __name__ = "tests.Masked"
        values: tf.Tensor
        mask: tf.Tensor

    assert load("functions").masked(Masked([1.0], [True])) == Masked([2.0], [False])


def test_signatures_describe_themselves_and_take_each_spelling_of_an_input(functions):
    serve, odd = functions.signatures["serving_default"], functions.signatures["odd"]
    specs = {"scale": tf.TensorSpec([], name="scale"), "x": tf.TensorSpec([None], name="x")}
    assert serve.structured_input_signature == ((), specs)
    assert serve.structured_outputs == {"y": tf.TensorSpec([2], name="y")}
    assert [each.name for each in serve.inputs[:2]] == ["scale:0", "x:0"]
    assert [each.shape for each in serve.outputs] == [[2]]
    assert [each.name for each in serve.variables] == ["weight:0"]
    assert "x: TensorSpec(shape=(None,)" in serve.pretty_printed_signature()
    assert listed([serve(x=[1.0, 2.0], scale=2.0), serve(x=[1.0, 2.0])]) == [{"y": [2, 8]}, {"y": [5, 20]}]
    assert listed(functions.signatures["one"](tf.ones([1]))) == {"output_0": [2]}
    for inputs in {"Left-side": 3.0, "right/side": 1.0}, {"Left_side": 3.0, "right_side": 1.0}:
        assert listed(odd(**inputs)) == {"output_0": 2}
    for args, kwargs in ((3.0, 1.0), {}), ((), {"Left_side": 3.0}), ((), {"Left_side": 3.0, "Left-side": 1.0}):
        with pytest.raises(TypeError, match="The signature 'odd'"):
            odd(*args, **kwargs)


def test_missing_ops_are_all_named_and_spoil_nothing_else(functions, tmp_path):
    staged = tf.function(lambda x: functions.unsupported(x))
    for call in functions.unsupported, functions.signatures["unsupported"], staged, staged.get_concrete_function:
        with pytest.raises(tf.errors.NotFoundError, match=MISSING):
            call(tf.ones([1]))
    assert MISSING in repr(functions.signatures)
    outer = tf.Module()
    outer.inner = functions
    for root, inner in (functions, lambda model: model), (outer, lambda model: model.inner):
        with pytest.warns(UserWarning, match=f"(?s)without the traces that cannot run.*unsupported.*{MISSING}"):
            again = inner(saved_again(root, tmp_path))
        assert not hasattr(again, "unsupported")
        assert sorted(again.signatures) == ["composites", "odd", "one", "serving_default"]


@pytest.mark.parametrize("jit_compile", [False, True])
def test_a_loaded_function_is_differentiated_and_vectorised(functions, jit_compile):
    @tf.function(jit_compile=jit_compile)
    def gradients(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.vectorized_map(lambda row: functions.scaled(row)["y"], x)
        return tape.gradient(y, [x, functions.weight])

    assert listed(gradients(tf.constant([[1.0, 2.0], [3.0, 4.0]]))) == [[[5, 10], [5, 10]], [20, 30]]


def test_tags_aliases_and_versions(functions):
    assert functions.tensorflow_version.startswith("2.22")
    assert listed(load("functions", "serve", experimental_load_function_aliases=True).function_aliases["twice"](2)) == 4
    assert listed(load("session", ["small", "serve"]).signatures["serving_default"](x=[4.0])) == {"y": [2]}
    assert listed(load("text").signatures["serving_default"](x=[3.0])) == {"y": [9]}
    for name, tags, kind in (
        ("functions", "train", ValueError),
        ("session", None, ValueError),
        ("text", "x", RuntimeError),
    ):
        with pytest.raises(kind, match=r"has the tags \['serve'\]"):
            load(name, tags)


def test_objects_tables_assets_and_generators_come_back(passed_on):
    original = load("holdings")
    model = passed_on(original)
    assert listed(model.items) == [1, {"key": [2, 3], "empty": []}, [b"text", 1]]
    assert model.items[0] is model.items[2][1]
    assert model.inner.outer is model
    assert (model.open.shape, model.sharded.shape) == ([None], [3, 1])
    assert listed([model.total(), model.read(), model.read_cell()]) == [10, b"a\nb\nc\n", 8]
    np.testing.assert_allclose(model.draw(), [0.78749514, 0.3906511])
    model.count(["y"])
    assert listed(model.look_up(["a", "y", "zz"])) == ([-1, 2.5, -1], [0, 3, 3], [7, 1, 0])
    assert listed(model.find(np.int64([5, 1]))) == [[1, 2], [0, 0]]
    assert listed([model.static.lookup(["x", "q"]), model.counts.size()]) == [[1.5, -1], 2]
    assert int(original.counts.size()) == (2 if model is original else 1)


def test_checkpoints_have_the_keys_of_tensorflow(tmp_path):
    model = load("holdings")
    path = tf.train.Checkpoint(model).write(tmp_path / "checkpoint")
    assert tf.train.list_variables(path)[2:4] == tf.train.list_variables(MODELS / "holdings")[2:4]
    assert dict(tf.train.list_variables(path)).keys() == dict(tf.train.list_variables(MODELS / "holdings")).keys()
    for source in path, MODELS / "holdings":
        empty = load("holdings", experimental_skip_checkpoint=True)
        with pytest.raises(tf.errors.FailedPreconditionError):
            empty.total()
        assert listed([empty.read_cell(), empty.counts.size()]) == [0, 0]
        tf.train.Checkpoint(empty).read(source).assert_consumed()
        assert listed([empty.total(), empty.read_cell(), empty.look_up(["a"])[2]]) == [10, 8, [7]]


def test_a_partial_checkpoint_loads_only_on_request(tmp_path):
    shutil.copy(MODELS / "functions/saved_model.pb", tmp_path)
    tf.train.Checkpoint(weight=tf.Variable([3.0, 4.0])).write(tmp_path / "variables/variables")
    with pytest.raises(AssertionError, match=r"no value for the variable 'calls'.*allow_partial_checkpoint"):
        tf.saved_model.load(tmp_path)
    assert listed(load(tmp_path, allow_partial_checkpoint=True).scaled([1.0, 1.0])) == {"y": [15, 20]}


def test_a_model_of_keras_2_is_fine_tuned(passed_on):
    model = passed_on(load("keras_2"))
    assert [each.name for each in model.trainable_variables] == ["dense/kernel:0", "dense/bias:0"]
    assert set(listed(model(tf.ones([64, 2]), training=True)[:, 0])) == {-0.25, 1.75, 3.75, 5.75}
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(model([[1.0, 1.0]])) + tf.add_n([each() for each in model.regularization_losses])
    gradients = tape.gradient(loss, model.trainable_variables)
    assert listed([loss, gradients]) == [5.25, [[[2], [3]], [1]]]
    model.variables[1].assign_sub(gradients[1])
    assert listed(model.signatures["serving_default"](features=[[1.0, 1.0]])) == {"dense": [[1.75]]}


def test_slots_are_matched_by_their_variables_and_names(tmp_path):
    model = load("keras_2")
    slot = model.optimizer.get_slot(model.variables[1], *model.optimizer.get_slot_names())
    for source in tf.train.Checkpoint(model).write(tmp_path / "checkpoint"), MODELS / "keras_2":
        slot.assign([9.0])
        tf.train.Checkpoint(model).read(source).assert_consumed()
        assert listed(slot) == [-0.25]


def test_a_graph_of_tensorflow_1_is_restored_and_initialised(passed_on):
    original = load("session", "serve")
    model = passed_on(original)
    serve = model.signatures
    assert listed(serve["words"](**{"words:0": ["b", "q"]})) == {"ids": [1, -1], "counts": [9, 0]}
    assert listed(serve["state"](x=[[0.0, 0.0]])) == {"rows": [[1], [1], [4]], "local": [6, 6], "step": 4}
    doubled = serve["sparse"](s_indices=[[0, 1]], s_values=[2.0], s_dense_shape=[1, 2])["doubled"]
    assert listed(tf.sparse.to_dense(doubled)) == [[0, 4]]
    names = ["kernel", "bias", "step", "rows/part_0", "rows/part_1", "local"]
    assert [each.name.removesuffix(":0") for each in model.variables] == names
    assert int(original.variables[2]) == (4 if model is original else 3)
    with tf.GradientTape() as tape:
        y = serve["serving_default"](tf.constant([[3.0, 4.0]]))["y"]
    assert listed([y, tape.gradient(y, model.trainable_variables)]) == [[[11.5]], [[[3], [4]], [1], None, None]]
    model.variables[0].assign([[0.0], [1.0]])
    assert listed(serve["serving_default"](x=[[3.0, 4.0]])) == {"y": [[4.5]]}


def test_a_graph_of_tensorflow_1_restores_its_own_checkpoints():
    model = load("session", "serve", experimental_skip_checkpoint=True)
    with pytest.raises(tf.errors.FailedPreconditionError):
        model.signatures["serving_default"](x=[[3.0, 4.0]])
    model.restore(MODELS / "session/variables/variables")
    assert listed(model.signatures["serving_default"](x=[[3.0, 4.0]])) == {"y": [[11.5]]}
    assert tf.train.load_variable(MODELS / "session", "rows").tolist() == [[1], [1], [4]]


def test_any_part_of_a_graph_of_tensorflow_1_is_pruned_out(tmp_path):
    model = load("session", "serve")
    graph, product = model.graph, model.prune("x:0", "product:0")
    rest = model.prune(["product:0"], {"y": graph.get_tensor_by_name("y:0")})
    with tf.GradientTape() as tape:
        y = rest(product(tf.constant([[3.0, 4.0]])))["y"]
    assert listed([y, tape.gradient(y, graph.get_collection("trainable_variables", "ker"))]) == [[[11.5]], [[[3], [4]]]]
    assert [each.type for each in graph.get_collection("saved_model_main_op")] == ["NoOp"]
    twin = copy.deepcopy(model)
    twin.variables[0].assign([[0.0], [1.0]])
    assert listed([each.prune("x:0", "y:0")(tf.ones([1, 2])) for each in (model, twin)]) == [[[3.5]], [[1.5]]]
    model.product = product
    assert listed(saved_again(model, tmp_path).product(tf.ones([1, 2]))) == [[3]]


def test_a_graph_without_tags_or_a_saver_is_restored_by_the_names_of_its_variables(tmp_path):
    path = shutil.copytree(MODELS / "session", tmp_path / "module") / "saved_model.pb"
    saved = SavedModel.FromString(path.read_bytes())
    saved.meta_graphs[0].ClearField("saver_def")
    saved.meta_graphs[0].meta_info_def.ClearField("tags")
    path.write_bytes(saved.SerializeToString())
    state = load(path.parent, []).signatures["state"]
    assert listed(state(x=[[0.0, 0.0]])) == {"rows": [[1], [1], [4]], "local": [6, 6], "step": 4}


def test_a_graph_of_tensorflow_2_is_restored_without_its_objects(tmp_path):
    path = shutil.copytree(MODELS / "keras_2", tmp_path / "model") / "saved_model.pb"
    saved = SavedModel.FromString(path.read_bytes())
    saved.meta_graphs[0].ClearField("object_graph_def")
    path.write_bytes(saved.SerializeToString())
    assert listed(load(path.parent).signatures["serving_default"](features=[[1.0, 1.0]])) == {"dense": [[2.75]]}


def test_a_model_of_tensorflow_1_that_tensorflow_2_saved_again_keeps_its_table():
    model = load("converted")
    assert listed(model.signatures["serving_default"](["b", "z"])) == {"y": [7, 5]}
    assert listed([model.pruned(tf.constant(["a"])), model.pruned(words=tf.constant(["c"]))]) == [[6], [8]]


def test_a_model_outlives_its_folder(tmp_path):
    model = load(shutil.copytree(MODELS / "holdings", tmp_path / "model"))
    shutil.rmtree(tmp_path / "model")
    assert listed([model.look_up(["c"])[1], model.read_cell()]) == [[2], 8]


def test_show_lists_each_graph_and_the_missing_ops(capsys):
    assert show.main([str(MODELS / "functions")]) == show.main([str(MODELS / "session/saved_model.pb")]) == 0
    lines = [line.strip() for line in capsys.readouterr().out.splitlines()]
    assert "__call__(x=float32[?,2], training=True) -> float32[?,2]" in lines
    assert sum(line.startswith("cannot run") and MISSING in line for line in lines) == 2
    assert sum("with the tags" in line for line in lines) == 2
    assert {"input   words:0: string[?]", "variables.0: float32[2,1], trainable", "words.txt: 6 bytes"} <= set(lines)


def test_the_experimental_datasets_run(tmp_path):
    model = load("pipelines")
    assert listed(model.numbers(4)) == [([2, 8], [-2, -8]), [0, 0, 1, 0, 1, 2], [0, 0, 1, 1, 2, 2, 3, 3]]
    records = [
        tf.train.Example(features={"feature": {key: {"int64_list": {"value": x}} for key, x in each.items()}})
        for each in ({"a": [1, 2], "b": [3]}, {"b": [4, 5], "c": [6]})
    ]
    found = model.parsed([each.SerializeToString() for each in records])
    assert listed(found) == ([[1, 2], [0, 0]], [[3, 0], [4, 5]], [7, 6])
    (tmp_path / "rows.csv").write_text("x;y;z\n1;2;a\n3;4;\n")
    assert listed(model.rows([str(tmp_path / "rows.csv")])) == ([1, 3], [b"a", b"none"])


def test_a_file_in_place_of_the_folder_gets_advice():
    with pytest.raises(OSError, match="Give the model's folder"):
        load("functions/saved_model.pb")
