"""The part of a saved model that is for TensorFlow. `served.py` has the models, and checks them on TensorFlow."""

import functools
import shutil
from pathlib import Path

import numpy as np
import pytest
from export import served
from export.description import leave_only_tensorflows_part

import tenfold as tf
from tenfold._src.wire import model_protos


def message_in(folder):
    return model_protos.SavedModel.FromString(Path(folder, "saved_model.pb").read_bytes())


@pytest.mark.parametrize("part", ["tenfold's", "TensorFlow's"])
@pytest.mark.parametrize("name", served.CASES)
def test_each_part_of_a_model_does_what_the_original_did(tmp_path, name, part):
    served.CASES[name].save(tf, tmp_path)
    if part == "TensorFlow's":
        leave_only_tensorflows_part(tmp_path)
    served.check_object(tf, served.CASES[name], functools.partial(tf.saved_model.load, tmp_path))


@pytest.mark.parametrize("name", [name for name, case in served.CASES.items() if case.inputs])
def test_the_graph_for_sessions_restores_initialises_and_serves(tmp_path, name):
    served.CASES[name].save(tf, tmp_path / "model")
    message = message_in(tmp_path / "model")
    # A model with no objects is loaded as TensorFlow 1's are, through its saver and its signatures' tensors.
    message.meta_graphs[0].ClearField("object_graph_def")
    (shutil.move(tmp_path / "model", tmp_path / "moved") / "saved_model.pb").write_bytes(message.SerializeToString())
    serve = tf.saved_model.load(tmp_path / "moved").signatures["serving_default"]
    served.check_signature(served.CASES[name], lambda given: serve(**{k: tf.constant(x) for k, x in given.items()}))


def test_an_edited_graph_is_the_one_that_runs(tmp_path):
    module = tf.Module()
    module.combine = tf.function(lambda x, y: x - y, [tf.TensorSpec([]), tf.TensorSpec([])])
    tf.saved_model.save(module, tmp_path)
    message = message_in(tmp_path)
    for function in message.meta_graphs[0].graph_def.library.function:
        for node in function.node_def:
            node.op = "Mul" if node.op == "Sub" else node.op
    (tmp_path / "saved_model.pb").write_bytes(message.SerializeToString())
    assert tf.saved_model.load(tmp_path).combine(5.0, 3.0) == 15


def test_a_loop_that_counts_through_arrays_of_fixed_size_has_no_checks_of_its_own(tmp_path):
    served.save_arrays(tf, tmp_path)
    functions = message_in(tmp_path).meta_graphs[0].graph_def.library.function
    bodies = [{node.op for node in each.node_def} for each in functions if "while_body" in each.signature.name]
    assert any("Mul" in ops for ops in bodies)
    assert not any("Assert" in ops for ops in bodies)


def test_a_function_with_no_form_is_named_with_its_line_and_fails_only_in_tensorflow(tmp_path):
    module = tf.Module()
    module.draw = tf.function(lambda seed: tf.random.uniform([], seed=seed), [tf.TensorSpec([], tf.int32)])
    module.double = tf.function(lambda x: 2 * x, [tf.TensorSpec([])])
    with pytest.warns(UserWarning, match=r'(?s)TensorFlow cannot run `<lambda>`.* the op \w+.*File ".*test_served.py"'):
        tf.saved_model.save(module, tmp_path)
    assert 0 <= tf.saved_model.load(tmp_path).draw(3) < 1
    assert str(Path(__file__).parent).encode() not in (tmp_path / "saved_model.pb").read_bytes()
    leave_only_tensorflows_part(tmp_path)
    loaded = tf.saved_model.load(tmp_path)
    assert loaded.double(2.0) == 4
    with pytest.raises(tf.errors.InvalidArgumentError, match="TensorFlow cannot run `<lambda>`"):
        loaded.draw(3)


def test_the_variables_that_only_functions_use_do_not_keep_a_restore_from_being_complete(tmp_path):
    served.save_linear(tf, tmp_path)
    twin = tf.Module()
    twin.weights = {"kernel": tf.Variable(tf.zeros([2, 2])), "others": [None, (tf.Variable([0.0, 0.0]),)]}
    tf.train.Checkpoint(twin).read(tmp_path / "variables" / "variables").assert_consumed()
    np.testing.assert_array_equal(twin.weights["kernel"], [[1, 2], [3, 4]])
