"""Keras 2 runs in a process of its own, since it opens every op to its symbolic tensors."""

import json
import re
from pathlib import Path

import pytest
from processes import output_of, tenfold_run

HERE = Path(__file__).parent
BEHAVIOURS = re.findall(r"(?m)^def (\w+)\(\):", (HERE / "behaviours.py").read_text())
QUICK = ["kept_statistics", "masks_leave_a_nested_model", "adapted_layers_save_without_warnings", "lambdas_of_ops"]
QUICK += ["lambdas_of_tensorflows_generated_functions", "op_layers_of_early_releases", "weights_from_a_folder"]


@pytest.mark.parametrize(
    "names", [["subclassed", "text"], pytest.param(["registered", "legacy_optimiser"], marks=pytest.mark.slow)]
)
def test_tensorflows_files_predict_and_train_as_they_do_there(names):
    output = output_of(tenfold_run(HERE / "crossing.py", "read", HERE / "from_tensorflow", *names))
    assert output.splitlines() == [f"read {name}: passed" for name in names]


@pytest.mark.parametrize(
    "names", [QUICK, pytest.param([name for name in BEHAVIOURS if name not in QUICK], marks=pytest.mark.slow)]
)
def test_ways_of_saving(names, tmp_path):
    errors = json.loads(output_of(tenfold_run(HERE / "behaviours.py", tmp_path, *names)).splitlines()[-1])
    assert errors == dict.fromkeys(names), "\n".join(filter(None, errors.values()))


@pytest.mark.slow
def test_each_format_gives_back_the_models_predictions(tmp_path):
    output = output_of(tenfold_run(HERE / "crossing.py", "write", tmp_path, "convolutional", "subclassed"))
    assert output.count(": passed") == 2
