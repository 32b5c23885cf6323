import abc
import threading

import pytest

import tenfold as tf


def handing_back_the_request():
    return tf.variable_creator_scope(lambda next_creator, **request: request)


def test_creators_run_innermost_first_and_end_with_their_scope():
    def changing(change):
        return tf.variable_creator_scope(lambda make, initial_value, **rest: make(initial_value=change(initial_value)))

    with changing(lambda value: value * 10), changing(lambda value: value + 1):
        assert int(tf.Variable(2)) == 30
    assert int(tf.Variable(2)) == 2


def test_the_request_is_what_was_passed_with_the_defaults():
    with handing_back_the_request():
        request = tf.Variable(print, name="w", novel=1)
    assert request == {
        "initial_value": print,
        "trainable": None,
        "validate_shape": True,
        "caching_device": None,
        "name": "w",
        "variable_def": None,
        "dtype": None,
        "import_scope": None,
        "constraint": None,
        "synchronization": tf.VariableSynchronization.AUTO,
        "aggregation": tf.VariableAggregation.NONE,
        "shape": None,
        "experimental_enable_variable_lifting": True,
        "novel": 1,
    }


def test_a_creator_can_return_a_subclass():
    class Doubled(tf.Variable, abc.ABC):
        def __init__(self, initial_value, **rest):
            super().__init__(initial_value * 2, **rest)

    with tf.variable_creator_scope(lambda make, **request: Doubled(**request)):
        v = tf.Variable(2)
    assert (type(v), int(v)) == (Doubled, 4)


def test_other_threads_do_not_see_a_creator():
    made = []
    with handing_back_the_request():
        thread = threading.Thread(target=lambda: made.append(tf.Variable(1)))
        thread.start()
        thread.join()
    assert isinstance(made[0], tf.Variable)


def test_an_exception_ends_the_scope():
    with pytest.raises(KeyError), handing_back_the_request():
        raise KeyError
    assert isinstance(tf.Variable(1), tf.Variable)


def test_a_name_is_no_creator():
    with pytest.raises(TypeError, match=r"'encoder'.*name_scope"), tf.variable_creator_scope("encoder"):
        pass
