import inspect

import pytest
from processes import output_of, tenfold_run

import tenfold as tf
from tenfold._src.core import fallbacks
from tenfold._src.core.interception import intercept


def scaler(factor):
    def scale(x, shift=0, *, power=1):
        return (x * factor + shift) ** power

    return scale


def test_an_intercepted_function_keeps_its_identity_signature_closure_and_defaults():
    function = scaler(2)
    imported_earlier, signature = function, inspect.signature(function)
    intercept(function, lambda original, args, kwargs: original(*args, **kwargs) + 100)
    intercept(function, lambda original, args, kwargs: -original(*args, **kwargs))
    assert [imported_earlier(1), imported_earlier(1, 1, power=2), scaler(2)(1)] == [-102, -109, 2]
    assert inspect.signature(function) == signature


def test_a_fallback_answers_only_the_failed_calls_of_its_types():
    double = fallbacks.with_fallbacks(lambda x: x + 1)
    fallbacks.for_types(double, str)(lambda x: "text")
    assert [double(1), double("a"), double(["a"])] == [2, "text", "text"]
    with pytest.raises(TypeError, match="NoneType"):
        double(None)


def test_a_function_intercepted_only_in_graphs_is_left_alone_eagerly():
    function = scaler(2)
    intercept(function, lambda original, args, kwargs: -original(*args, **kwargs), only_in_graphs=True)
    with tf.Graph().as_default():
        assert function(1) == -2
    assert function(1) == 2


def test_importing_keras_2_wraps_no_op_until_it_makes_a_layer():
    program = """
import tensorflow as tf
plain = tf.tanh.__code__
import tf_keras
print(tf.tanh.__code__ is plain, tf.tanh(tf_keras.Input(3)).node.layer.name)
"""
    assert output_of(tenfold_run("-c", program)).startswith("True tf.math.tanh")
