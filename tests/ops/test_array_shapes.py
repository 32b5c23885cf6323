"""What the array ops know of shapes while tracing, and what they accept as one."""

import numpy as np
import pytest

import tenfold as tf

# For an input of shape [None, 3]. TensorFlow infers these too, or less.
INFERRED = {
    "concat_of_sizes": (lambda x: tf.reshape(x, tf.concat([tf.shape(x)[:1], [3, 1]], 0)), [None, 3, 1]),
    "list_of_sizes": (lambda x: tf.reshape(x, [-1, tf.shape(x)[1]]), [None, 3]),
    "size_and_rank": (lambda x: tf.zeros([tf.size(x), tf.rank(x)]), [None, 2]),
    "gathered_sizes": (lambda x: tf.zeros(tf.gather(tf.shape(x), [1, 0])), [3, None]),
    "reversed_sizes": (lambda x: tf.zeros(tf.reverse(tf.shape(x), [0])), [3, None]),
    "padded_sizes": (lambda x: tf.zeros(tf.pad(tf.shape(x), [[0, 1]], constant_values=2)), [None, 3, 2]),
    "sliced_sizes": (lambda x: tf.zeros(tf.slice(tf.shape(x), [1], [-1])), [3]),
    "updated_sizes": (lambda x: tf.zeros(tf.tensor_scatter_nd_update(tf.shape(x), [[1]], [5])), [None, 5]),
    "tile": (lambda x: tf.tile(x, [tf.shape(x)[0], 2]), [None, 6]),
    "pad": (lambda x: tf.pad(x, [[0, tf.shape(x)[0]], [1, 1]]), [None, 5]),
    "repeat": (lambda x: tf.repeat(x, 2, 1), [None, 6]),
    "rest_of_slice": (lambda x: tf.slice(x, [tf.shape(x)[0] - 1, 1], [1, -1]), [1, 2]),
    "rest_of_split": (lambda x: tf.split(x, [1, -1], 1)[1], [None, 2]),
    "squeeze_all": (lambda x: tf.squeeze(x), None),
    "mask": (lambda x: tf.boolean_mask(x, x[:, 0] > 0), [None, 3]),
    "where": (lambda x: tf.where(x), [None, 2]),
    "batch_gather": (lambda x: tf.gather(x, tf.zeros([5, 2], tf.int32), batch_dims=1), [5, 2]),
    "linspace": (lambda x: tf.linspace(x, 1.0, 4), [4, None, 3]),
    "meshgrid": (lambda x: tf.meshgrid(x, [1.0, 2.0])[0], [2, None]),
    "space_to_batch": (lambda x: tf.space_to_batch(x, [2], [[0, 1]]), [None, 2]),
}

# Each with the shape that is inferred for an input of unknown rank.
ANY_RANK = {
    "rank": (lambda x: tf.fill([tf.rank(x), tf.size(x)], x[0, 0]), [None, None]),
    "transpose": (lambda x: tf.transpose(x, [1, 0]), [None, None]),
    "expand_and_squeeze": (lambda x: tf.squeeze(tf.expand_dims(x, -1), -1), None),
    "tile": (lambda x: tf.tile(x, [1, 2]), [None, None]),
    "repeat": (lambda x: tf.repeat(x, 2, -1), None),
    "pad": (lambda x: tf.pad(x, [[0, 1], [1, 1]]), [None, None]),
    "reflect": (lambda x: tf.pad(x, [[0, 1], [1, 1]], "REFLECT"), [None, None]),
    "slice": (lambda x: tf.slice(x, [0, 1], [1, -1]), [1, None]),
    "split": (lambda x: tf.split(x, [1, -1], -1)[1], None),
    "gather": (lambda x: tf.gather(tf.gather(x, [[1, 1]]), [2, 0], axis=-1), None),
    "mask": (lambda x: tf.boolean_mask(x, x > 2), None),
    "linspace": (lambda x: tf.linspace(x, 1.0, 4), None),
}


@pytest.mark.parametrize(("function", "expected"), INFERRED.values(), ids=INFERRED)
def test_partly_known_shapes_are_inferred(function, expected):
    staged = tf.function(function, autograph=False).get_concrete_function(tf.TensorSpec([None, 3]))
    assert staged.structured_outputs.shape == tf.TensorShape(expected)


@pytest.mark.parametrize(("function", "expected"), ANY_RANK.values(), ids=ANY_RANK)
def test_values_and_gradients_need_no_rank(function, expected):
    def with_gradient(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            result = function(x)
            squares = result * result
        return result, tf.convert_to_tensor(tape.gradient(squares, x))

    x = tf.constant([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])
    staged = tf.function(with_gradient, autograph=False).get_concrete_function(tf.TensorSpec(None))
    assert staged.structured_outputs[0].shape == tf.TensorShape(expected)
    for found, eager in zip(staged(x), with_gradient(x), strict=True):
        np.testing.assert_allclose(found.numpy(), eager.numpy(), rtol=1e-6, strict=True)


@pytest.mark.parametrize(
    "shape",
    [
        (2, 1),
        tf.TensorShape([2, 1]),
        np.array([2, 1], "uint8"),
        np.array([2.0, 1.0]),
        [np.int64(2), 1],
        [tf.constant(2), tf.constant(1, tf.int64)],
        tf.Variable([2, 1]),
    ],
)
def test_a_shape_may_take_many_forms(shape):
    assert tf.zeros(shape).shape == tf.reshape([1, 2], shape).shape == [2, 1]


def test_sizes_are_int32_and_coordinates_int64():
    x = tf.constant([True, False])
    found = [tf.shape(x), tf.size(x), tf.rank(x), tf.range(3), tf.unique(x).idx, tf.where(x)]
    assert [each.dtype for each in found] == [tf.int32] * 5 + [tf.int64]


def test_static_shapes_broadcast():
    assert tf.broadcast_static_shape(tf.TensorShape([None, 1, None]), tf.TensorShape([3, None, 1])) == [3, None, None]
    assert tf.broadcast_static_shape(tf.TensorShape(None), tf.TensorShape([3])).rank is None
    with pytest.raises(ValueError, match="do not broadcast"):
        tf.broadcast_static_shape(tf.TensorShape([2]), tf.TensorShape([3]))


def test_a_layout_is_refused():
    with pytest.raises(NotImplementedError, match="DTensor"):
        tf.zeros_like([1], layout=object())


def test_a_shape_may_list_floating_point_tensors():
    assert tf.reshape(tf.range(6), (tf.constant(3.0), 2)).shape == (3, 2)
