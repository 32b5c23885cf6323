"""How Keras is reached, and what it reaches."""

import copy
import pickle

import numpy as np
import pytest
from processes import output_of, python

import tenfold as tf

keras = tf.keras
K = keras.backend


def test_keras_is_imported_at_its_first_use_and_under_every_name():
    code = """
import sys, tenfold as tf
print("keras" in sys.modules, "tensorflow" in sys.modules)
adam = tf.optimizers.Adam
import keras, tensorflow.keras.backend as K
from tensorflow.keras.layers import Dense
from tensorflow.keras.preprocessing.sequence import pad_sequences
print(adam is keras.optimizers.Adam, Dense is keras.layers.Dense, K is tf.keras.backend, K.backend())
print(tf.losses.Huber is keras.losses.Huber, tf.metrics.AUC is keras.metrics.AUC, tf.initializers.Ones.__name__)
"""
    assert output_of(python("-c", code)) == "False False\nTrue True True tensorflow\nTrue True Ones\n"


def test_keras_explains_why_it_cannot_run_beside_another_tensorflow():
    code = "import sys, types, tenfold; sys.modules['tensorflow'] = types.ModuleType('tensorflow'); tenfold.keras"
    assert "`tf.keras` needs Keras to find tenfold" in python("-c", code).stderr


def test_private_modules_give_the_names_that_are_public_too():
    from tensorflow.python.ops import math_ops, summary_ops_v2
    from tensorflow.python.util import nest

    assert (math_ops.cast, summary_ops_v2.write, nest.flatten) == (tf.cast, tf.summary.write, tf.nest.flatten)
    with pytest.raises(AttributeError, match="private to TensorFlow"):
        _ = summary_ops_v2.scalar  # It takes other arguments than `tf.summary.scalar`.


def test_the_private_namespaces_hold_little_else():
    with pytest.raises(ImportError, match="private to TensorFlow"):
        from tensorflow.python.ops import gen_tpu_ops  # noqa: F401
    with pytest.raises(NotImplementedError, match="TPUs are out of scope"):
        tf.distribute.TPUStrategy()
    with pytest.raises(RuntimeError, match="not compatible with eager execution"):
        tf.compat.v1.placeholder(tf.float32)


def test_disguised_classes_can_still_be_pickled():
    for kind in (tf.Tensor, tf.SparseTensor, tf.RaggedTensor):
        assert pickle.loads(pickle.dumps(kind)) is kind
    assert copy.deepcopy(keras.optimizers.SGD())._distribution_strategy is tf.distribute.get_strategy()


def test_the_older_backend_functions_work():
    x = tf.constant([[1.0, 3.0], [4.0, 0.0]])
    assert K.var(x, axis=1).numpy().tolist() == [1.0, 4.0]
    assert K.in_top_k(x, [1, 1], 1).numpy().tolist() == [True, False]
    assert K.get_value(K.update_add(K.variable(1.0), 2.0)) == 3.0
    assert K.conv1d(x[..., None], tf.ones((2, 1, 1))).numpy().tolist() == [[[4.0]], [[4.0]]]
    mask = tf.constant([[True, True], [False, True]])
    last = K.rnn(lambda x, states: (x + states[0], [x + states[0]]), x[..., None], [tf.zeros((2, 1))], mask=mask)[0]
    assert last.numpy().tolist() == [[4.0], [0.0]]


def test_the_ops_that_keras_builds_on_raw_ops_work():
    ops, rows = keras.ops, np.array([[1, 0], [0, 1], [1, 0]], "float32")
    assert ops.slice_update(tf.zeros(4), [3], tf.ones(2)).numpy().tolist() == [0, 0, 1, 1]
    assert ops.digitize([0.0, 1.0, 2.5], [1.0, 2.0]).numpy().tolist() == [0, 1, 2]
    assert ops.select([rows[:, 0] > 0, rows[:, 0] >= 0], [rows[:, 0], -rows[:, 1]]).numpy().tolist() == [1, -1, 1]
    found = ops.unique(rows, axis=0, return_inverse=True, return_counts=True)
    for ours, numpys in zip(found, np.unique(rows, axis=0, return_inverse=True, return_counts=True), strict=True):
        np.testing.assert_array_equal(ours, numpys)
    product = ops.matmul(tf.sparse.from_dense(rows), tf.sparse.from_dense(rows.T))
    np.testing.assert_array_equal(tf.sparse.to_dense(product), rows @ rows.T)


@pytest.mark.parametrize("kind", [keras.layers.LSTM, keras.layers.GRU])
@pytest.mark.cpu_only
def test_a_recurrent_layer_gives_the_same_where_a_gpu_is_listed_but_cannot_be_used(kind, request):
    layer, steps = kind(2), tf.random.normal([2, 3, 2])
    expected = layer(steps)
    request.getfixturevalue("made_up_gpus")
    np.testing.assert_allclose(tf.function(layer, strict=True)(steps), expected, atol=1e-6)
