"""What the samples and the recorded calls do not reach of the entries and rules for `tf.math`."""

import numpy as np
import pytest
from export.description import leave_only_tensorflows_part

import tenfold as tf


def through_tensorflows_ops(path, function, *arrays):
    """The result, with inputs of unknown rank."""
    module = tf.Module()
    module.run = tf.function(function, [tf.TensorSpec(None, each.dtype) for each in arrays])
    tf.saved_model.save(module, path, signatures={})
    leave_only_tensorflows_part(path)
    return tf.saved_model.load(path).run(*map(tf.constant, arrays)).numpy()


@pytest.mark.parametrize(
    "values",
    [np.float32([[np.nan, 1], [np.inf, -0.0], [-2, 0]]), np.uint8([[255, 3], [0, 3], [7, 1]]), np.int8([[5], [-128]])],
    ids=["nan", "unsigned", "lowest"],
)
def test_a_sort_of_unknown_rank_is_stable_and_keeps_the_ends_of_its_dtype_in_order(tmp_path, values):
    found = through_tensorflows_ops(tmp_path, lambda x: tf.argsort(x, axis=0), values)
    np.testing.assert_array_equal(found, np.argsort(values, 0, kind="stable"))


def test_the_maximum_of_a_segment_tells_the_lowest_number_from_infinity_and_from_nothing(tmp_path):
    lowest = np.finfo(np.float32).min
    found = through_tensorflows_ops(tmp_path, tf.math.segment_max, np.float32([-np.inf, lowest]), np.int32([0, 2]))
    np.testing.assert_array_equal(found, [-np.inf, 0, lowest])


def test_the_sum_that_older_models_hold_adds_its_terms():
    assert tf.raw_ops.AccumulateNV2(inputs=[[1, 2], [3, 4]], shape=[2]).numpy().tolist() == [4, 6]
