"""The forms that compiled code chooses by shape give what the NumPy kernels give, and so do their gradients."""

import numpy as np
import pytest

import tenfold as tf


def normal(*shape, dtype="float32"):
    return tf.constant(np.random.default_rng(shape).normal(size=shape).astype(dtype))


def check(function, *inputs, tolerance=2e-5):
    def with_gradients(*inputs):
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            result = function(*inputs)
        return [result, *tape.gradient(result, inputs, normal(*result.shape, dtype=result.dtype.name))]

    compiled = tf.function(with_gradients, jit_compile=True)(*inputs)
    for found, expected in zip(compiled, with_gradients(*inputs), strict=True):
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * np.abs(expected).max())


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((600, 40), None),
        ((600, 40), 0),
        ((40, 600), -1),
        ((12, 50, 40), 1),
        ((12, 1, 50, 40), (0, 1, 2)),
        ((16, 9, 10, 16), (3, 0)),
        ((9, 16, 10, 16), (1, 3)),
        ((20011,), 0),
        ((20011, 1), 1),
        ((200, 100), ()),
    ],
)
def test_large_sums(shape, axes):
    check(lambda x: tf.reduce_sum(x + 1, axes), normal(*shape))


def test_a_long_sum_keeps_its_precision():
    mean = tf.function(lambda x: (tf.reduce_mean(x), tf.reduce_mean(x, 0)), jit_compile=True)
    for found in mean(tf.fill([2**20, 2], 0.1)):
        np.testing.assert_allclose(found, 0.1, rtol=1e-5)


@pytest.mark.parametrize("classes", [64, 8 * 37, 2048])
def test_a_softmax_of_long_rows_finds_a_huge_logit_anywhere(classes):
    logits = 1000 * np.eye(300, classes, dtype="float32")[:classes, ::-1].repeat(1 + 256 // classes, 0)
    np.testing.assert_array_equal(tf.function(tf.nn.softmax, jit_compile=True)(logits), logits / 1000)


def test_softmax_and_normalisation():
    def block(x, scale):
        mean, variance = tf.nn.moments(x, [0, 1])
        return tf.nn.log_softmax(tf.nn.batch_normalization(x, mean, variance, None, scale, 1e-3), 1) * tf.nn.softmax(x)

    check(block, normal(8, 48, 48), normal(48))


@pytest.mark.parametrize(
    ("equation", "a", "b"),
    [
        ("abc,cd->abd", (20, 30, 40), (40, 8)),
        ("abcd,cde->abe", (20, 30, 4, 10), (4, 10, 8)),
        ("abc,abd->dc", (20, 30, 40), (20, 30, 8)),
        ("abc,bad->cd", (5, 5, 4), (5, 5, 3)),
        ("...b,...b->...", (3, 1, 4), (5, 4)),
        ("aab,bc->ac", (3, 3, 4), (4, 5)),
        ("abc,bd->acd", (3, 4, 5), (4, 2)),
        ("aecd,abcd->acbe", (8, 32, 4, 8), (8, 32, 4, 8)),
        ("abc,acd->ad", (8, 64, 64), (8, 64, 4)),
        ("...bc,...cd->...bd", (8, 64, 64), (1, 64, 4)),
    ],
)
def test_contractions(equation, a, b):
    check(lambda a, b: tf.einsum(equation, a, b), normal(*a), normal(*b))


def test_a_product_with_a_tall_transposed_operand():
    check(lambda a, b: tf.matmul(a, b, transpose_a=True, transpose_b=True), normal(600, 40), normal(9, 600))


@pytest.mark.parametrize(
    ("images", "filters", "strides", "padding", "dilations"),
    [
        ((6, 20, 21, 1), (3, 3, 1, 16), 1, "VALID", 1),
        ((2, 11, 12, 3), (5, 5, 3, 32), 2, "SAME", 1),
        ((2, 11, 12, 2), (2, 3, 2, 8), (3, 2), "VALID", 1),
        ((2, 11, 12, 2), (3, 2, 2, 8), 1, "SAME", (2, 3)),
        ((2, 9, 10, 8), (1, 1, 8, 5), 2, "SAME", 1),
        ((8, 17, 16, 8), (3, 3, 1, 8), 1, "SAME", 1),
        ((3, 11, 12, 5), (3, 2, 1, 10), 2, "SAME", 1),
        ((2, 3, 2, 5), (5, 5, 1, 5), 3, "SAME", 1),
        ((2, 11, 6), (4, 1, 6), 3, "VALID", 1),
        ((2, 5, 6, 7, 1), (2, 3, 2, 1, 8), 2, "SAME", 1),
        ((8, 17, 16, 8), (3, 3, 4, 6), 2, "SAME", 1),
        ((3, 12, 13, 6), (3, 2, 6, 5), (2, 3), "VALID", 1),
        ((1, 12, 13, 6), (3, 2, 6, 5), 2, "SAME", 1),
        ((3, 12, 13, 6), (3, 2, 6, 5), 1, "SAME", (2, 3)),
    ],
)
def test_convolutions(images, filters, strides, padding, dilations):
    check(
        lambda x, w: tf.nn.convolution(x, w, strides, padding, dilations=dilations), normal(*images), normal(*filters)
    )


@pytest.mark.parametrize("channels", [1, 6])
def test_a_convolution_with_more_padding_than_taps(channels):
    padding = [[0, 0], [4, 0], [1, 5], [0, 0]]
    check(lambda x, w: tf.nn.conv2d(x, w, 2, padding), normal(2, 5, 6, channels), normal(2, 2, channels, 4))


@pytest.mark.parametrize(
    ("shape", "window", "strides", "padding", "dtype"),
    [
        ((4, 33, 32, 8), 2, 2, "VALID", "float32"),
        ((2, 7, 9, 3), 2, 2, "SAME", "float64"),
        ((2, 7, 9, 3), 3, 3, "SAME", "float32"),
        ((2, 7, 9, 3), (1, 4), (1, 4), "VALID", "float16"),
        ((4, 33, 32, 8), 3, 2, "SAME", "float32"),
        ((2, 15, 14, 3), 7, 7, "VALID", "float32"),
    ],
)
def test_max_pooling_with_ties(shape, window, strides, padding, dtype):
    check(lambda x: tf.nn.max_pool2d(x, window, strides, padding), tf.round(normal(*shape, dtype=dtype)))


def test_an_infinite_gradient_reaches_only_the_winner_of_its_window():
    @tf.function(jit_compile=True)
    def slope(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            pooled = tf.nn.max_pool1d(x, 2, 2, "VALID")
        return tape.gradient(pooled, x, tf.constant([[[np.inf], [-1.0]]]))

    assert slope(tf.constant([[[1.0], [2], [4], [3], [9]]])).numpy().ravel().tolist() == [0, np.inf, -1, 0, 0]


def test_a_dropout_mask_is_shared_with_the_backward_pass():
    check(lambda x: tf.nn.experimental.stateless_dropout(x, 0.3, [1, 2]), normal(200, 100))


def test_large_forms_hold_inside_vectorised_rows_and_loops():
    def row(x):
        return tf.reduce_sum(tf.nn.softmax(x), 0)

    check(lambda x: tf.vectorized_map(row, x) * tf.map_fn(row, x * 2), normal(2, 200, 100))
