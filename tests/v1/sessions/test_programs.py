"""Sessions give what TensorFlow's gave."""

import json

import pytest
from v1.sessions.record import PROGRAMS, RECORDED, result_of

import tenfold as tf

EXPECTED = json.loads(RECORDED.read_text())


@pytest.mark.parametrize("name", PROGRAMS)
def test_as_in_tensorflow(name):
    found = result_of(name, tf.compat.v1)
    tf.nest.assert_same_structure(found, EXPECTED[name])
    wanted = [pytest.approx(x, rel=1e-4, abs=1e-6) if type(x) is float else x for x in tf.nest.flatten(EXPECTED[name])]
    assert tf.nest.flatten(found) == wanted
