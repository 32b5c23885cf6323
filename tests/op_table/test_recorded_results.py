"""Without these, a sample that states no result could be wrong in the same way in every mode."""

import pytest
from op_table import recorded
from op_table.sample import all_samples, as_arrays, assert_same, results_of

import tenfold as tf

SAMPLES, RESULTS = all_samples(), recorded.read()


def test_every_sample_has_a_result_from_outside():
    assert sorted(RESULTS) == sorted(name for name, sample in SAMPLES.items() if recorded.states_no_result(sample))


@pytest.mark.parametrize("name", RESULTS)
def test_eager_results_are_those_that_tensorflow_gave(name):
    sample = SAMPLES[name]
    found = as_arrays(results_of(tf, sample, [tf.constant(array) for array in sample.inputs]))
    assert_same(found, RESULTS[name], sample.tolerance)
