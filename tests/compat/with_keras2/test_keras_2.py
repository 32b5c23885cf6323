"""Keras 2 runs in a process of its own, since it opens every op to its symbolic tensors."""

import json
from pathlib import Path

import pytest
from processes import output_of, tenfold_run

HERE = Path(__file__).parent
RECORDED = json.loads((HERE / "recorded.json").read_text())
QUICK = ["layers_in_containers", "op_layers", "restore_waits_for_an_optimiser_that_builds_in_a_branch"]
QUICK += ["layers_first_called_in_branches_and_loops"]


def leaves(value, path=""):
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {at: leaf for key, item in items for at, leaf in leaves(item, f"{path}/{key}").items()}
    return {path: value}


def nearly(value):
    return pytest.approx(value, rel=2e-3, abs=1e-4) if isinstance(value, float) else value


@pytest.mark.parametrize(
    "names",
    [QUICK, pytest.param([name for name in RECORDED if name not in QUICK], marks=pytest.mark.slow)],
    ids=["quick", "others"],
)
def test_programs_give_tensorflows_numbers_and_names_and_stage_whole(names):
    results = json.loads(output_of(tenfold_run("--keras", "2", HERE / "scenarios.py", *names, TENFOLD_STRICT="1")))
    expected = leaves({name: RECORDED[name] for name in names})
    assert leaves(results) == {path: nearly(value) for path, value in expected.items()}


@pytest.mark.slow
@pytest.mark.parametrize(("version", "package"), [("2", "tf_keras"), ("3", "keras")])
def test_the_option_chooses_tf_keras_and_both_versions_work_together(version, package):
    program = """
import numpy as np, tensorflow as tf, keras, tf_keras
from tensorflow.keras.optimizers.schedules import CosineDecay
print(*{each.__module__.partition(".")[0] for each in (tf.keras.Model, tf.optimizers.SGD, CosineDecay)})
for library in (keras, tf_keras):
    model = library.Sequential([library.layers.Dense(1, kernel_initializer="zeros")])
    model.compile("sgd", "mse")
    print(model.fit(np.ones((2, 1)), np.full(2, 3.0), verbose=0).history["loss"][0])
"""
    process = tenfold_run("--keras", version, "-c", program, TF_USE_LEGACY_KERAS=str(int(version == "3")))
    assert output_of(process).split() == [package, "9.0", "9.0"]


@pytest.mark.slow
def test_two_workers_train_save_and_resume_as_tensorflow_does_on_one(tmp_path):
    program = HERE / "on_each_worker.py"
    process = tenfold_run("--workers", 2, program, tmp_path, TENFOLD_STRICT="1", TENFOLD_START_TIMEOUT="200")
    expected = leaves(json.loads((HERE / "on_one_worker.json").read_text()))
    found = [leaves(json.loads(line)) for line in output_of(process).splitlines() if line.startswith("{")]
    assert found == [{path: nearly(value) for path, value in expected.items()}] * 2
    assert {path.name for path in tmp_path.iterdir()} == {"best", "backup"}
    assert (tmp_path / "best" / "keras_metadata.pb").is_file()


def test_the_switch_without_keras_2_gives_the_command_that_installs_it():
    program = "import sys; sys.modules['tf_keras'] = None; import tensorflow as tf; tf.keras"
    error = tenfold_run("-c", program, TF_USE_LEGACY_KERAS="1").stderr.splitlines()[-1]
    assert error.startswith("ImportError: `tf.keras` is Keras 2, since TF_USE_LEGACY_KERAS is set")
    assert 'pip install --no-deps "tf_keras==2.22.*"' in error
