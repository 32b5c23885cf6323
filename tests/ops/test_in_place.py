"""Reads and writes of part of a buffer, on which variables and loops rely to avoid copies."""

import numpy as np
import pytest

import tenfold as tf
from tenfold._src.ops.array import scatter

SCATTERS = [
    scatter.ScatterUpdate,
    scatter.ScatterAdd,
    scatter.ScatterSubtract,
    scatter.ScatterMultiply,
    scatter.ScatterDivide,
    scatter.ScatterMin,
    scatter.ScatterMax,
]


@pytest.mark.parametrize("op", SCATTERS)
def test_a_scatter_that_fails_writes_nothing(op):
    target = np.array([4, 4, 4])
    with pytest.raises(tf.errors.InvalidArgumentError, match="Index 3 is out of range"):
        op.update(target, np.array([2, 8, 2]), np.array([[0], [1], [3]]))
    assert target.tolist() == [4, 4, 4]


def test_a_scatter_updates_its_target_without_a_copy():
    target = np.zeros((2, 2))
    assert scatter.ScatterAdd.update(target, np.ones((2, 2)), np.array([[1], [1]])) is target
    assert target.tolist() == [[0, 0], [2, 2]]


def test_a_scatter_reaches_a_target_in_column_order():
    updated = scatter.ScatterAdd.update(np.zeros((2, 2), order="F"), np.ones(1), np.array([[0, 1]]))
    assert updated.tolist() == [[0, 1], [0, 0]]


@pytest.mark.parametrize("jit_compile", [None, True])
def test_integer_scatter_division_truncates_at_each_step(jit_compile):
    variable = tf.Variable([[-7, 100], [5, 5]], dtype=tf.int8)

    def divide(divisors):
        variable.scatter_div(tf.IndexedSlices(divisors, tf.constant([0, 0])))

    run = tf.function(divide, jit_compile=True) if jit_compile else divide
    run(tf.constant([[2, 16], [1, 16]], tf.int8))
    with pytest.raises(tf.errors.InvalidArgumentError, match="division by zero"):
        run(tf.constant([[2, 2], [0, 2]], tf.int8))
    assert variable.numpy().tolist() == [[-3, 0], [5, 5]]


@pytest.mark.parametrize(
    "read",
    [
        lambda x: tf.gather(x, 1),
        lambda x: tf.gather(tf.transpose(x), 1),
        lambda x: tf.gather_nd(x, [1]),
        lambda x: tf.slice(x, [1, 0], [1, 2]),
    ],
)
def test_a_part_does_not_hold_on_to_its_buffer(read):
    buffer = tf.constant(np.ones((3, 2)))
    assert not np.shares_memory(read(buffer), buffer)


def test_a_strided_slice_of_a_variable_can_be_assigned():
    variable = tf.Variable([1, 2, 3])
    tf.strided_slice(variable, [0], [3], [2], var=variable).assign([7, 9])
    assert variable.numpy().tolist() == [7, 2, 9]


def test_a_long_scatter_applies_every_update():
    indices, updates = np.arange(1000) % 7, np.arange(100_000).reshape(1000, 100)
    expected = [updates[row::7].sum(0) for row in range(7)]
    np.testing.assert_array_equal(tf.scatter_nd(indices[:, None], updates, [7, 100]), expected)
