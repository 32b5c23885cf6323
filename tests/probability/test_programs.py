"""The released TensorFlow Probability gives what it gave on TensorFlow, and stages without falling back."""

import json
from pathlib import Path

import pytest
from processes import output_of, tenfold_run

import tenfold as tf
from tenfold._compat.probability import internals

EXPECTED = json.loads(Path(__file__).with_name("recorded.json").read_text())


def test_eager_and_staged_results_are_as_in_tensorflow():
    found = json.loads(output_of(tenfold_run(Path(__file__).with_name("programs.py"), TENFOLD_STRICT="1")))
    assert found == {name: [pytest.approx(eager, rel=1e-5, abs=1e-6)] * 2 for name, (eager, _) in EXPECTED.items()}


def test_graph_mode_keeps_the_graph_that_is_open_when_it_is_entered():
    mode = internals.graph_mode()
    with tf.Graph().as_default() as graph, mode:
        assert tf.constant(1).graph is graph


@pytest.mark.slow
def test_names_that_it_only_imports_explain_themselves():
    code = """
import tensorflow as tf
from tensorflow.python.autograph.pyct import parser
from tensorflow.python.ops import nn_ops
for use in (nn_ops.Convolution, lambda: parser.parse_entity):
    try:
        use()
    except (AttributeError, NotImplementedError) as error:
        print("is private to TensorFlow" in str(error))
"""
    assert output_of(tenfold_run("-c", code)).split() == ["True", "True"]
