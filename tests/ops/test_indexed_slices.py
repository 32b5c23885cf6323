import numpy as np
import pytest

import tenfold as tf

TABLE = np.arange(6, dtype="float32").reshape(3, 2)
MODES = {
    "eager": lambda function: function,
    "staged": lambda function: tf.function(function),
    "compiled": lambda function: tf.function(function, jit_compile=True),
}
in_every_mode = pytest.mark.parametrize("mode", MODES.values(), ids=MODES)


def gradient_of(function, source):
    with tf.GradientTape() as tape:
        tape.watch(source)
        target = function(source)
    return tape.gradient(target, source)


def parts_of(slices):
    assert isinstance(slices, tf.IndexedSlices)
    return [part.numpy().tolist() for part in (slices.values, slices.indices, slices.dense_shape)]


@in_every_mode
@pytest.mark.parametrize("make", [tf.constant, tf.Variable])
def test_gradient_of_gather_keeps_duplicates_unsummed(mode, make):
    table, weights = make(TABLE), tf.constant([[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]])
    found = mode(lambda ids: gradient_of(lambda x: tf.gather(x, ids) * weights, table))(tf.constant([[2, 0, 2]]))
    assert parts_of(found) == [[[1, 2], [3, 4], [5, 6]], [2, 0, 2], [3, 2]]
    assert found.shape == [3, 2]
    assert tf.convert_to_tensor(found).numpy().tolist() == [[3, 4], [0, 0], [6, 8]]


def test_gradient_through_a_staged_gather_is_indexed_slices():
    table = tf.Variable(TABLE)
    look_up = tf.function(lambda ids: tf.gather(table, ids))
    found = gradient_of(lambda _: look_up(tf.constant([1, 1])), table)
    assert parts_of(found) == [[[1, 1], [1, 1]], [1, 1], [3, 2]]


def test_gradients_of_two_gathers_are_joined():
    found = gradient_of(lambda x: tf.gather(x, [1]) + tf.gather_nd(x, tf.constant([[1]], tf.int64)), tf.constant(TABLE))
    assert parts_of(found) == [[[1, 1], [1, 1]], [1, 1], [3, 2]]
    assert found.indices.dtype == tf.int64


@in_every_mode
@pytest.mark.parametrize(
    ("function", "expected"),
    [
        pytest.param(lambda x: tf.gather(x, [1]) + tf.reduce_sum(x, 0), [[1, 1], [2, 2], [1, 1]], id="dense term"),
        pytest.param(lambda x: tf.gather(x, [1]) + x[0], [[1, 1], [1, 1], [0, 0]], id="sliced term"),
        pytest.param(lambda x: tf.gather(x * 2, [1, 1]), [[0, 0], [4, 4], [0, 0]], id="computed source"),
        pytest.param(lambda x: tf.gather(x, [1, 1], axis=1), [[0, 2], [0, 2], [0, 2]], id="other axis"),
    ],
)
def test_other_gradients_of_gather_are_dense(mode, function, expected):
    found = mode(lambda x: gradient_of(function, x))(tf.constant(TABLE))
    assert isinstance(found, tf.Tensor)
    assert found.numpy().tolist() == expected


def slices(dense_shape=(3, 2)):
    return tf.IndexedSlices(tf.constant(TABLE[:2]), tf.constant([2, 2]), dense_shape and tf.constant(dense_shape))


def test_indexed_slices_are_operands_of_dense_ops():
    assert tf.is_tensor(slices())
    assert (tf.ones([3, 2]) + slices()).numpy().tolist() == [[1, 1], [1, 1], [3, 5]]


def test_identity_and_negation_keep_the_form():
    assert parts_of(-tf.identity(slices())) == [[[0, -1], [-2, -3]], [2, 2], [3, 2]]


def test_the_dense_form_needs_a_dense_shape_that_holds_every_index():
    with pytest.raises(ValueError, match="dense_shape"):
        tf.convert_to_tensor(slices(None))
    with pytest.raises(tf.errors.InvalidArgumentError, match="Index 2 is out of range"):
        tf.convert_to_tensor(slices((2, 2)))


def test_spec_describes_the_parts():
    spec = tf.type_spec_from_value(slices())
    assert spec == tf.IndexedSlicesSpec([3, 2], tf.float32, tf.int32, tf.int32, [2])
    assert tf.nest.flatten(spec, expand_composites=True) == [
        tf.TensorSpec([2, 2]),
        tf.TensorSpec([2], tf.int32),
        tf.TensorSpec([2], tf.int32),
    ]
    assert tf.type_spec_from_value(slices(None)) == tf.IndexedSlicesSpec([None, 2], tf.float32, tf.int32, None, [2])
    assert not tf.IndexedSlicesSpec([None, 2], indices_dtype=tf.int32).is_compatible_with(slices())


@pytest.mark.parametrize("jit_compile", [False, True])
def test_an_argument_keeps_its_dense_shape_while_tracing(jit_compile):
    @tf.function(jit_compile=jit_compile)
    def densify(given):
        dense = tf.convert_to_tensor(given)
        assert given.shape == dense.shape == [3, 2]
        return dense

    assert densify(slices()).numpy().tolist() == [[0, 0], [0, 0], [2, 4]]
