"""The top-level initialiser classes. Literal values are TensorFlow's."""

import numpy as np
import pytest

import tenfold as tf


@pytest.mark.parametrize(
    ("initializer", "dtype", "expected"),
    [
        (tf.zeros_initializer(), "bool", [False, False]),
        (tf.ones_initializer(), "float32", [1, 1]),
        (tf.constant_initializer(3), "float64", [3, 3]),
        (tf.constant_initializer([[1], [2]]), "int32", [1, 2]),
        (tf.random_uniform_initializer(seed=1), "float32", [0.0378488, -0.004002]),
        (tf.random_normal_initializer(seed=1), "float32", [0.00633252, -0.02465083]),
    ],
)
def test_every_call_and_every_rebuilt_copy_gives_the_same_value(initializer, dtype, expected):
    rebuilt = type(initializer).from_config({**initializer.get_config(), "dtype": dtype})
    for each in (initializer, initializer, rebuilt):
        np.testing.assert_allclose(each([2], dtype).numpy(), np.array(expected, dtype), atol=1e-7, strict=True)


def test_without_a_seed_the_global_sequence_is_used():
    tf.random.set_seed(1234)
    initializer = tf.random_uniform_initializer(0, 1)
    np.testing.assert_allclose([initializer([]), initializer([])], [0.5380393, 0.3253647], atol=1e-7)


@pytest.mark.parametrize("kind", [tf.ones_initializer, tf.random_normal_initializer])
def test_a_partition_gets_its_own_shape(kind):
    assert kind()([4, 3], partition_shape=[2, 3], partition_offset=[2, 0]).shape == (2, 3)


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda: tf.zeros_initializer()([2], tf.string)),
        (ValueError, lambda: tf.random_normal_initializer()([2], tf.int32)),
        (ValueError, lambda: tf.constant_initializer(1)([2], partition_shape=[1])),
        (TypeError, lambda: tf.constant_initializer([1, 2, 3])([2, 2])),
        (TypeError, lambda: tf.constant_initializer(tf.constant(1))),
        (TypeError, lambda: tf.ones_initializer()([2], colour="red")),
    ],
)
def test_bad_arguments_raise(error, call):
    with pytest.raises(error):
        call()
