"""`tf.compat.v1` gives TensorFlow's recorded results."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from v1.spelled import layer_cases, op_cases, record

import tenfold.compat.v1 as tf

RECORDED = json.loads(record.RECORDED.read_text())
CASES = {name: case for name, case in record.cases().items() if name not in layer_cases.CASES}


def assert_as_recorded(name, found):
    assert [each[:2] for each in found] == [each[:2] for each in RECORDED[name]]
    for (dtype, _, got), (_, _, wanted) in zip(found, RECORDED[name], strict=True):
        if dtype == "text":
            assert got == wanted
        else:
            np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", CASES, ids=lambda name: name[:60])
def test_a_case_gives_what_tensorflow_gave(name):
    assert_as_recorded(name, record.plain(tf, CASES[name](tf)))


@pytest.mark.sampled(4)
@pytest.mark.parametrize("name", op_cases.CASES, ids=lambda name: name[:60])
def test_a_call_gives_the_same_in_a_graph(name):
    assert_as_recorded(name, record.plain(tf, tf.wrap_function(lambda: CASES[name](tf), [])()))


@pytest.mark.slow
def test_the_layers_and_cells_of_keras_2_train_as_in_tensorflow():
    program = """
import json, tenfold.compat.v1 as tf
from v1.spelled import layer_cases, record
tf.keras.layers
print(json.dumps({name: record.plain(tf, case(tf)) for name, case in layer_cases.CASES.items()}))
"""
    environment = {**os.environ, "TF_USE_LEGACY_KERAS": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    for name in layer_cases.CASES:
        assert_as_recorded(name, found[name])
