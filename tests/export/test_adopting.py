import numpy as np
import pytest

import tenfold as tf
from tenfold._src.export.loading import load_into


@pytest.fixture
def path(tmp_path):
    root = tf.Module()
    root.parts = {"a.b": tf.Module()}
    root.parts["a.b"].gain = gain = tf.Variable([2.0, 3.0])
    root.scale = tf.function(lambda x: x * gain, input_signature=[tf.TensorSpec([2])])
    tf.saved_model.save(root, tmp_path)
    return tmp_path


def test_loaded_functions_use_a_given_variable(path):
    given = tf.Variable([0.0, 0.0])
    root = load_into(path, {"root": None, "root.parts.a.b.gain": (given, setattr)})["root"]
    np.testing.assert_array_equal(given, [2, 3])
    given.assign([4.0, 5.0])
    np.testing.assert_array_equal(root.scale([1.0, 2.0]), [4, 10])


def test_a_given_object_gets_its_children_through_its_setter(path):
    children = {}
    load_into(path, {"root.parts.a.b": (tf.Module(), lambda parent, name, child: children.update({name: child}))})
    np.testing.assert_array_equal(children["gain"], [2, 3])


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        (["root.missing"], "no object at 'root.missing'"),
        (["parts"], "begins with 'root'"),
        ({"root.parts.a.b.gain": (tf.Variable(0.0), setattr)}, "Build it as the saved model did"),
    ],
)
def test_objects_that_do_not_fit_are_no_damage_to_the_file(path, filters, message):
    with pytest.raises(ValueError, match=message):
        load_into(path, filters)
