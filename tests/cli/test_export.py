"""`tenfold export`."""

import importlib.util

import numpy as np
import onnxruntime
import pytest
from op_table.sample import normal
from processes import output_of, python, tenfold_run

import tenfold as tf
from tenfold.cli import main

WEIGHTS = normal(300, 2)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    model, path = tf.Module(), tmp_path_factory.mktemp("saved") / "dense"
    model.weights = tf.Variable(WEIGHTS)

    def traced(function, shape):
        return tf.function(function).get_concrete_function(tf.TensorSpec(shape, name="x"))

    signatures = {
        "serving_default": traced(lambda x: {"scores": tf.tanh(x @ model.weights)}, [None, 300]),
        "distinct": traced(lambda x: {"count": tf.size(tf.unique(x)[0])}, [None]),
        "reset": traced(lambda x: {"weights": model.weights.assign(x)}, [300, 2]),
    }
    tf.saved_model.save(model, path, signatures)
    return str(path)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_onnx_keeps_names_and_an_open_batch_size(saved, capsys):
    assert main(["export", saved + "/", "--to", "onnx"]) == 0
    assert (
        capsys.readouterr().out
        == "Wrote dense.onnx\n  input x: float32 (None, 300)\n  output scores: float32 (None, 2)\n"
    )
    for x in (normal(1, 300) / 9, normal(4, 300) / 9):
        (found,) = onnxruntime.InferenceSession("dense.onnx").run(["scores"], {"x": x})
        np.testing.assert_allclose(found, np.tanh(x @ WEIGHTS), atol=1e-5)


@pytest.mark.parametrize("sizes", [["--batch-size", "4"], ["--shape", "x=4,?"]])
def test_stablehlo_holds_the_weights_and_no_source_path(saved, sizes, tmp_path):
    assert main(["export", saved, "--to", "stablehlo", *sizes]) == 0
    module, x = (tmp_path / "dense.mlirbc").read_bytes(), normal(4, 300) / 9
    (found,) = tf.raw_ops.XlaCallModule(args=[x], version=9, module=module, Sout=[(4, 2)], Tout=[tf.float32])
    np.testing.assert_allclose(found, np.tanh(x @ WEIGHTS), atol=1e-5)
    assert b".py" not in module


def test_stablehlo_can_be_text(saved, tmp_path):
    assert main(["export", saved, "--to", "stablehlo", "--batch-size", "4", "-o", "model.mlir"]) == 0
    assert "@main(%arg0: tensor<4x300xf32>)" in (tmp_path / "model.mlir").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("stablehlo", "'x' has the shape (None, 300).\n\nGive `--batch-size N`"),
        ("stablehlo --signature distinct --batch-size 3", "Distinct depends on the data"),
        ("onnx --signature distinct", "has no form in ONNX"),
        ("onnx --signature reset", "changes a variable"),
        ("onnx --signature other", "one of ['distinct', 'reset', 'serving_default']"),
        ("onnx --shape y=1", "no input 'y'"),
        ("onnx --shape x=1,2", "does not fit"),
    ],
)
def test_a_failure_says_why_and_leaves_the_old_file(saved, arguments, message, tmp_path, capsys):
    (tmp_path / "out").write_text("old")
    assert main(["export", saved, "-o", "out", "--to", *arguments.split()]) == 1
    assert message in capsys.readouterr().err
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("out", "old")]


def test_without_onnx_the_error_gives_the_command(saved, monkeypatch, capsys):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert main(["export", saved, "--to", "onnx"]) == 1
    assert "pip install onnx" in capsys.readouterr().err


@pytest.mark.slow
def test_a_keras_file_is_converted(tmp_path):
    layers = "keras.Input([2], name='x'), keras.layers.Dropout(0.5), keras.layers.Dense(1, kernel_initializer='ones')"
    program = f"import keras; keras.Sequential([{layers}]).save('sum.keras')"
    output_of(tenfold_run("-c", program, cwd=tmp_path))
    output_of(python("-m", "tenfold", "export", "sum.keras", "--to", "onnx", cwd=tmp_path))
    assert onnxruntime.InferenceSession("sum.onnx").run(None, {"x": np.float32([[1, 2], [3, 4]])})[0].tolist() == [
        [3],
        [7],
    ]
