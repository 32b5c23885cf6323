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


def test_a_vector_of_sizes_gives_what_is_known_of_a_shape():
    found = []

    @tf.function(input_signature=[tf.TensorSpec([None, 3]), tf.TensorSpec([2], tf.int32)])
    def note(x, sizes):
        found.extend(internals.constant_value_as_shape(each).as_list() for each in (tf.shape(x), sizes, [4, -1]))

    note.get_concrete_function()(tf.ones([1, 3]), tf.constant([1, 2]))
    assert found[1:] == [[None, None], [4, None]] and found[0][1] == 3


def test_a_case_does_not_call_what_a_known_predicate_rules_out():
    pairs = [(False, pytest.fail), (tf.constant(False), lambda: 1), (True, lambda: 2), (True, pytest.fail)]
    assert internals.case_helper(tf.cond, pairs, pytest.fail, False, "case") == 2


def test_truncated_normal_samples_keep_to_the_bounds_of_their_row():
    rows = internals.parameterized_truncated_normal([2, 50], minvals=[0.0, -3.0], maxvals=[1.0, -2.0]).numpy()
    assert 0 <= rows[0].min() < rows[0].max() <= 1 and -3 <= rows[1].min() < rows[1].max() <= -2


@pytest.mark.slow
def test_names_that_it_only_imports_explain_themselves():
    code = """
import tensorflow as tf
from tensorflow.python.autograph.pyct import parser
from tensorflow.python.autograph.pyct import transformer
for use in (transformer.Base, lambda: parser.parse_entity):
    try:
        use()
    except (AttributeError, NotImplementedError) as error:
        print("is private to TensorFlow" in str(error))
"""
    assert output_of(tenfold_run("-c", code)).split() == ["True", "True"]
