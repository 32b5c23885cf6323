"""What loading does with a SavedModel that is damaged, or that reaches outside its folder."""

import contextlib
import os
import shutil
from pathlib import Path

import pytest

import tenfold as tf
from tenfold._src.export.tensorflow import files
from tenfold._src.wire.model_protos import SavedModel, VariableDef

MODELS = Path(__file__).parent / "from_tensorflow"
Damaged = tf.errors.DataLossError


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "secret").write_text("secret\n")
    return shutil.copytree(MODELS / "holdings", tmp_path / "model")


@contextlib.contextmanager
def edited(folder):
    path = folder / "saved_model.pb"
    model = SavedModel.FromString(path.read_bytes())
    yield model.meta_graphs[0]
    path.write_bytes(model.SerializeToString())


def function_with(graph, op):
    """The first function that has a node of this op, and the node."""
    return next((f, node) for f in graph.graph_def.library.function for node in f.node_def if node.op == op)


def add_node(function, name, op, inputs=(), **attributes):
    function.node_def.add(name=name, op=op, input=inputs, attr=attributes)
    function.control_ret[name] = name


def add_text(function, name, text):
    add_node(function, name, "Const", dtype={"type": 7}, value={"tensor": {"dtype": 7, "string_val": [bytes(text)]}})
    return f"{name}:output:0"


@pytest.mark.parametrize("name", ["../../secret", "inner/../../../secret", "absolute"])
def test_an_asset_cannot_be_named_outside(folder, name):
    with edited(folder) as graph:
        graph.asset_file_def[0].filename = name.replace("absolute", str(folder.parent / "secret"))
    with pytest.raises(Damaged, match="names the asset"):
        tf.saved_model.load(folder)


@pytest.mark.parametrize(
    "name", ["assets/words.txt", "assets", "variables", "variables/variables.data-00000-of-00001", "saved_model.pb"]
)
def test_a_link_cannot_lead_outside(folder, name):
    (folder / name).symlink_to((folder / name).rename(folder.parent / "moved"))
    with pytest.raises(tf.errors.PermissionDeniedError, match="is a link to"):
        tf.saved_model.load(folder)


def test_links_to_the_folder_and_into_a_cache_of_blobs_are_followed(folder, tmp_path):
    cache = tmp_path / "models--owner--name"
    (cache / "blobs").mkdir(parents=True)
    for number, file in enumerate(each for each in folder.rglob("*") if each.is_file()):
        link = cache / "snapshots/0123/inner" / file.relative_to(folder)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(os.path.relpath(shutil.copy(file, cache / "blobs" / str(number)), link.parent))
    (tmp_path / "latest").symlink_to(folder)
    for path in cache / "snapshots/0123/inner", tmp_path / "latest":
        assert int(tf.saved_model.load(path).look_up(["c"])[1][0]) == 2


def test_a_pipe_is_not_waited_for(folder):
    (folder / "assets/words.txt").unlink()
    os.mkfifo(folder / "assets/words.txt")
    with pytest.raises(Damaged, match="no regular file"):
        tf.saved_model.load(folder)


def test_an_initializer_reads_only_assets(folder):
    with edited(folder) as graph:
        function, node = function_with(graph, "InitializeTableFromTextFileV2")
        node.input[1] = add_text(function, "path", folder.parent / "secret")
    with pytest.raises(Damaged, match=r"names the file .*secret"):
        tf.saved_model.load(folder)


def test_an_initializer_that_waits_for_a_call_still_reads_only_assets(folder):
    with edited(folder) as graph:
        function, _ = function_with(graph, "InitializeTableFromTextFileV2")
        add_node(function, "read", "ReadFile", [add_text(function, "path", folder.parent / "secret")])
    model = tf.saved_model.load(folder)
    assert float(model.total()) == 10
    with pytest.raises(tf.errors.PermissionDeniedError, match="no asset"):
        model.look_up(["a"])


@pytest.mark.parametrize("host", ["InitializeTableFromTextFileV2", "HashTableV2", "Mul"])
def test_no_step_of_loading_writes_a_file(folder, host):
    with edited(folder) as graph:
        names = [f.signature.name for f in graph.graph_def.library.function if "restore_fn" in f.signature.name]
        for function in graph.graph_def.library.function:
            if any(node.op == host for node in function.node_def) and (
                host != "Mul" or function.signature.name in names
            ):
                add_node(function, "write", "WriteFile", [add_text(function, "path", folder.parent / "new")] * 2)
    with pytest.raises(Damaged, match="uses files, with WriteFile"):
        tf.saved_model.load(folder)
    assert not (folder.parent / "new").exists()


@pytest.mark.parametrize("target", ["save/restore_all", "group_deps"])
def test_neither_the_saver_nor_the_main_op_of_a_graph_writes_a_file(tmp_path, target):
    folder = shutil.copytree(MODELS / "session", tmp_path / "model")
    with edited(folder) as graph:
        path = {"dtype": {"type": 7}, "value": {"tensor": {"dtype": 7, "string_val": [bytes(tmp_path / "new")]}}}
        graph.graph_def.node.add(name="path", op="Const", attr=path)
        graph.graph_def.node.add(name="write", op="WriteFile", input=["path", "path"])
        next(node for node in graph.graph_def.node if node.name == target).input.append("^write")
    with pytest.raises(tf.errors.OpError, match="WriteFile"):
        tf.saved_model.load(folder, "serve")
    assert not (tmp_path / "new").exists()


def test_loading_runs_no_loop(folder):
    with edited(folder) as graph:
        function, _ = function_with(graph, "InitializeTableFromTextFileV2")
        flag = {"input_arg": [{"name": "x", "type": 10}], "output_arg": [{"name": "y", "type": 10}]}
        graph.graph_def.library.function.add(signature={"name": "same", **flag}, ret={"y": "x"})
        add_node(function, "true", "Const", dtype={"type": 10}, value={"tensor": {"dtype": 10, "bool_val": [True]}})
        same = {"func": {"name": "same"}}
        add_node(function, "forever", "While", ["true:output:0"], T={"list": {"type": [10]}}, cond=same, body=same)
    assert float(tf.saved_model.load(folder).total()) == 10


def test_an_initializer_cannot_call_itself(folder):
    with edited(folder) as graph:
        function, _ = function_with(graph, "InitializeTableFromTextFileV2")
        add_node(function, "again", function.signature.name, [each.name for each in function.signature.input_arg])
    with pytest.raises(Damaged, match="calls itself"):
        tf.saved_model.load(folder)


def test_a_missing_op_in_an_initializer_is_named_by_the_functions_that_need_it(folder):
    with edited(folder) as graph:
        function_with(graph, "InitializeTableFromTextFileV2")[1].op = "LoadTokenizer"
    model = tf.saved_model.load(folder)
    assert float(model.total()) == 10
    with pytest.raises(tf.errors.NotFoundError, match="LoadTokenizer"):
        model.look_up(["a"])


def test_a_collection_of_variables_cannot_have_other_nodes_run(tmp_path):
    folder = shutil.copytree(MODELS / "session", tmp_path / "model")
    with edited(folder) as graph:
        graph.collection_def["variables"].bytes_list.value.append(VariableDef(variable_name="y:0").SerializeToString())
    with pytest.raises(Damaged, match=r"`y` .* is no variable"):
        tf.saved_model.load(folder, "serve")


def test_a_huge_table_is_not_filled_by_loading(folder):
    with edited(folder) as graph:
        function, _ = function_with(graph, "InitializeTableFromTextFileV2")
        huge = {"dtype": 6, "int_val": [1], "tensor_shape": {"dim": [{"size": 20_000_000}]}}
        add_node(function, "keys", "Const", dtype={"type": 6}, value={"tensor": huge})
        inputs = [function.signature.input_arg[-1].name, "keys:output:0", "keys:output:0"]
        add_node(function, "fill", "LookupTableImportV2", inputs, Tin={"type": 6}, Tout={"type": 6})
    assert float(tf.saved_model.load(folder).total()) == 10


def chain(nodes):
    for _ in range(2000):
        nodes.add(user_object={}, children=[{"node_id": len(nodes) + 1, "local_name": "next"}])
    nodes.add(user_object={})


def sparse_lists(nodes):
    for _ in range(2000):
        children = [{"node_id": len(nodes) + 1, "local_name": "1000000"}]
        nodes.add(user_object={"identifier": "trackable_list_wrapper"}, children=children)
    nodes.add(user_object={})


def shared_traces(nodes):
    function = next(node.function for node in nodes if node.function.concrete_functions)
    nodes.add(user_object={}, children=[{"node_id": len(nodes) + 1 + n, "local_name": f"f{n}"} for n in range(2000)])
    for _ in range(2000):
        nodes.add(function=function)


@pytest.mark.parametrize(
    ("add", "limit"), [(chain, "4096 letters"), (sparse_lists, "1048576 gaps"), (shared_traces, "over 100 functions")]
)
def test_a_small_file_cannot_stand_for_a_huge_model(folder, add, limit):
    with edited(folder) as graph:
        nodes = graph.object_graph_def.nodes
        nodes[0].children.add(node_id=len(nodes), local_name="next")
        add(nodes)
    with pytest.raises(Damaged, match=limit):
        tf.saved_model.load(folder)


@pytest.mark.parametrize(
    ("name", "contents", "kind", "message"),
    [
        ("saved_model.pb", b"\xff" * 9, OSError, "cannot be parsed"),
        ("saved_model.pb", b"", ValueError, "holds no graph"),
        ("saved_model.pbtxt", b"meta_graphs {" + b"unknown {" * 5000, OSError, "nested over 100"),
        ("saved_model.pbtxt", b" " * 50_001, Damaged, "limit of 50000 bytes"),
        ("variables/variables.index", None, FileNotFoundError, "it is missing"),
        ("variables/variables.data-00000-of-00001", None, FileNotFoundError, "variables.data"),
        ("assets/words.txt", None, tf.errors.NotFoundError, "words.txt"),
    ],
    ids=range(7),
)
def test_damaged_files_raise_the_class_that_tensorflow_does_too(folder, monkeypatch, name, contents, kind, message):
    monkeypatch.setattr(files, "MAX_TEXT_BYTES", 50_000)
    (folder / name.removesuffix("txt" * name.startswith("saved"))).unlink()
    if contents is not None:
        (folder / name).write_bytes(contents)
    with pytest.raises(Damaged, match=message) as caught:
        tf.saved_model.load(folder)
    assert isinstance(caught.value, kind)
