"""What someone who is new to tenfold is told."""

import os
import re
import shutil

import pytest
from processes import ROOT, python, tenfold_run

import tenfold as tf
from tenfold.cli import main

MODEL = ROOT / "examples/data/printed_digits"


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["train.py", "--name", "a b"], "Did you mean `tenfold run train.py --name 'a b'`?"),
        (["-m", "pytest"], "Did you mean `tenfold run -m pytest`?"),
        (["chekc", "."], "Did you mean `tenfold check .`?"),
        (["help", "run"], "Did you mean `tenfold run --help`?"),
        (["frobnicate"], "invalid choice"),
        (["run", "python3", "train.py"], "leave out `python3`: `tenfold run train.py`"),
        (["run", "analysis.ipynb"], "write `%load_ext tenfold` in its first cell"),
        (["run", "env", "lab"], f"`tenfold run {shutil.which('env')} lab`"),
    ],
)
def test_a_wrong_command_is_answered_with_the_right_one(arguments, advice, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delattr(os, "execve")
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert advice in capsys.readouterr().err


def test_a_library_that_imports_tensorflow_without_the_alias_is_told_how_to_set_it():
    program = "import importlib.util, tenfold; assert not importlib.util.find_spec('tensorflow'); import keras"
    error = python("-c", program).stderr.splitlines()[-1]
    assert error.startswith("ModuleNotFoundError: No module named 'tensorflow'.")
    assert "`tenfold.install()`" in error


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("tf.keras.optimizers.Adam(lr=0.1)", "Run it with `tenfold run --keras 2`"),
        pytest.param("tf.keras.layers.LocallyConnected1D", "`tenfold run --keras 2`", marks=pytest.mark.slow),
        pytest.param("from keras.utils.np_utils import to_categorical", "`tf_keras`", marks=pytest.mark.slow),
        pytest.param("tf.keras.layers.Dense(-1)", None, marks=pytest.mark.slow),
    ],
)
def test_keras_2_code_that_keras_3_stops_is_told_how_to_run(line, hint, tmp_path):
    (tmp_path / "train.py").write_text(f"import tensorflow as tf\n{line}\n")
    done = tenfold_run("train.py", cwd=tmp_path)
    hints = re.findall(r"^tenfold: .*train.py:2: .*", done.stderr, re.MULTILINE)
    assert done.returncode == 1
    assert [hint in each for each in hints] == ([True] if hint else [])


def test_a_folder_of_versions_is_answered_with_the_latest(tmp_path, capsys):
    for version in ("9", "10"):
        shutil.copytree(MODEL, tmp_path / version)
    (tmp_path / "11").mkdir()
    advice = f"The latest is {tmp_path / '10'}."
    with pytest.raises(OSError, match=re.escape(advice)):
        tf.saved_model.load(tmp_path)
    assert main(["show", str(tmp_path)]) == 1
    assert advice in capsys.readouterr().err


def test_a_loaded_model_says_that_it_is_no_keras_model():
    with pytest.raises(AttributeError, match=r"no attribute 'predict'.*Call one of its `signatures`"):
        tf.saved_model.load(MODEL).predict(tf.zeros([1, 16, 16, 1]))


def test_the_last_releases_probability_names_its_successor():
    error = python("-c", "import tenfold.probability").stderr
    assert "Import `tensorflow_probability`" in error


def test_explain_names_loaded_and_mapped_functions_as_the_user_knows_them():
    program = f"""
import tensorflow as tf
def blank(number):
    return tf.zeros([1, 16, 16, 1])
for images in tf.data.Dataset.range(1).map(blank):
    tf.saved_model.load({str(MODEL)!r}).serve(images)
"""
    titles = re.findall(r"^(\S.*): \d+ trace", tenfold_run("--explain", "-c", program).stderr, re.MULTILINE)
    assert "blank" in titles
    assert not [title for title in titles if "Body" in title or "ElementFunction" in title]
