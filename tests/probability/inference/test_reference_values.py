"""Programs give the dtypes, shapes and values that TensorFlow Probability 0.25 gave for them."""

import json

import pytest
from probability.inference.conformance import RECORDED, check
from probability.inference.programs import PROGRAMS


@pytest.mark.parametrize("name", PROGRAMS)
def test_program_gives_the_recorded_results(name):
    check(name, json.loads(RECORDED.read_text())[name])
