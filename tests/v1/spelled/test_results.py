"""`tf.compat.v1` gives TensorFlow's recorded results."""

import json

import numpy as np
import pytest
from v1.spelled import op_cases, record

import tenfold.compat.v1 as tf

RECORDED = json.loads(record.RECORDED.read_text())
CASES = record.cases()


def assert_as_recorded(name, result):
    found = record.plain(tf, result)
    assert [each[:2] for each in found] == [each[:2] for each in RECORDED[name]]
    for (dtype, _, got), (_, _, wanted) in zip(found, RECORDED[name], strict=True):
        if dtype == "text":
            assert got == wanted
        else:
            np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", CASES, ids=lambda name: name[:60])
def test_a_case_gives_what_tensorflow_gave(name):
    assert_as_recorded(name, CASES[name](tf))


@pytest.mark.sampled(4)
@pytest.mark.parametrize("name", op_cases.CASES, ids=lambda name: name[:60])
def test_a_call_gives_the_same_in_a_graph(name):
    assert_as_recorded(name, tf.wrap_function(lambda: CASES[name](tf), [])())
