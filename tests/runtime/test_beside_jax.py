"""A process that has JAX code of its own."""

import jax
import numpy as np
import pytest

import tenfold as tf


def two_compiled_steps():
    total = tf.Variable([[0.0, 0.0]])

    @tf.function(jit_compile=True)
    def step(row):
        total.assign_add(tf.ones([1, 2]) + row)
        return tf.math.log(row - 2)

    for _ in range(2):
        np.testing.assert_array_equal(step(tf.constant([1.0, 2.0])), [np.nan, -np.inf])
    assert total.numpy().tolist() == [[4, 6]]
    return total


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("numpy_rank_promotion", "raise"),
        ("numpy_dtype_promotion", "strict"),
        ("disable_jit", True),
        ("debug_nans", True),
        ("debug_infs", True),
        ("enable_x64", False),
    ],
)
def test_a_setting_of_jax_neither_reaches_compiled_code_nor_is_changed_by_it(setting, value):
    with getattr(jax, setting)(value):
        two_compiled_steps()
        assert getattr(jax.config, f"jax_{setting}") == value


def test_compiled_code_runs_while_jax_traces_a_function():
    assert jax.jit(lambda x: x + two_compiled_steps().numpy())(1.0).tolist() == [[5, 7]]
