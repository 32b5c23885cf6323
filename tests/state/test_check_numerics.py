"""`tf.debugging.enable_check_numerics`."""

import numpy as np
import pytest

import tenfold as tf

InvalidArgumentError = tf.errors.InvalidArgumentError


@pytest.fixture(autouse=True)
def checking():
    tf.debugging.enable_check_numerics()
    yield
    tf.debugging.disable_check_numerics()


def summed_roots(x):
    total = 0.0
    for each in x:
        total += tf.sqrt(each) * 2
    return total


STAGINGS = [lambda f: f, tf.function, tf.function(jit_compile=True)]


@pytest.mark.parametrize("stage", STAGINGS)
def test_the_first_op_to_give_nan_raises_only_while_the_check_is_on(stage):
    function, bad = stage(summed_roots), tf.constant([4.0, -1.0])
    assert function(tf.constant([4.0, 9.0])) == 10
    with pytest.raises(InvalidArgumentError, match=r'(?s)Infinity or NaN in output 0 of the op "Sqrt".*sqrt\(each\)'):
        function(bad)
    tf.debugging.disable_check_numerics()
    assert np.isnan(function(bad))


@pytest.mark.parametrize("stage", STAGINGS)
def test_gradients_are_checked(stage):
    x = tf.Variable([4.0, 0.0])
    with tf.GradientTape() as tape:
        y = stage(summed_roots)(x)
    with pytest.raises(InvalidArgumentError, match="holds inf"):
        tape.gradient(y, x)


@pytest.mark.parametrize("stage", STAGINGS)
def test_an_infinite_bound_is_no_error(stage):
    assert stage(lambda x: tf.clip_by_value(x, 0.0, tf.fill([], np.inf)))(tf.constant(3.0)) == 3


def test_a_saved_model_holds_no_checks(tmp_path):
    module = tf.Module()
    module.log = tf.function(tf.math.log, [tf.TensorSpec([])])
    tf.saved_model.save(module, tmp_path)
    tf.debugging.disable_check_numerics()
    assert tf.saved_model.load(tmp_path).log(0.0) == -np.inf
