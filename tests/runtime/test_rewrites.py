import numpy as np
import pytest
from op_table.sample import normal

import tenfold as tf
from tenfold._src.ops.control.replay import trace
from tenfold._src.runtime.passes import simplified
from tenfold._src.runtime.rewrites.applying import rewrite

IMAGES, FILTERS = tf.constant(normal(2, 7, 6, 2)), tf.constant(normal(2, 3, 2, 3))
PADDINGS = [[1, 2], [3, 3]]


@pytest.mark.parametrize(
    ("crops", "end_block", "strides", "padding", "is_fused"),
    [
        ([[0, 0], [0, 0]], [2, 3], 1, "VALID", True),
        ([[1, 1], [0, 2]], [2, 3], 1, "VALID", True),
        ([[2, 0], [0, 0]], [2, 3], 1, "VALID", False),
        ([[0, 0], [0, 0]], [3, 2], 1, "VALID", False),
        ([[0, 0], [0, 0]], [2, 3], 2, "VALID", False),
        ([[0, 0], [0, 0]], [2, 3], 1, "SAME", False),
    ],
)
def test_a_convolution_between_rearrangements_becomes_a_dilated_one_if_that_is_the_same(
    crops, end_block, strides, padding, is_fused
):
    def convolve(x):
        grids = tf.space_to_batch(x, [2, 3], PADDINGS)
        return tf.batch_to_space(tf.nn.conv2d(grids, FILTERS, strides, padding), end_block, crops)

    graph = trace("convolve", lambda x: [convolve(x)], [IMAGES.operand._replace(value=None)])
    assert rewrite(graph) == is_fused
    names = [node.op.name for node in simplified(graph).nodes if node.op.name != "Const"]
    assert names == (["Convolution"] if is_fused else ["SpaceToBatch", "Convolution", "BatchToSpace"])
    np.testing.assert_allclose(tf.function(convolve, jit_compile=True)(IMAGES), convolve(IMAGES), atol=1e-5)


def rewritten(function):
    """The nodes that remain, as each op's name with the shape of its result."""
    graph = simplified(trace("step", function, [IMAGES.operand._replace(value=None)]))
    rewrite(graph)
    return [(node.op.name, node.outputs[0].dims) for node in simplified(graph).nodes]


def pooled_layer(x, bias, window, strides, padding):
    return tf.nn.max_pool2d(tf.nn.relu(tf.nn.bias_add(x, bias)), window, strides, padding)


WINDOWS = [(2, 2, "VALID"), (3, 2, "SAME"), (2, 1, "VALID")]


@pytest.mark.parametrize("window", WINDOWS)
def test_inference_pools_before_it_adds_a_bias_and_rectifies(window):
    def layer(x):
        return [pooled_layer(x, tf.constant([0.5, -1.0]), *window)]

    (expected,) = layer(IMAGES)
    assert [name for name, dims in rewritten(layer) if len(dims) == 4] == ["MaxPool", "BiasAdd", "Relu"]
    np.testing.assert_array_equal(tf.function(layer, jit_compile=True)(IMAGES)[0], expected)


@pytest.mark.parametrize("window", WINDOWS)
def test_a_pooled_layers_gradients_are_rectified_and_summed_at_the_smaller_size(window):
    def gradients(x):
        x, bias = tf.round(x), tf.constant([0.5, -1.0])  # rounding makes ties
        with tf.GradientTape() as tape:
            tape.watch([x, bias])
            loss = tf.reduce_sum(tf.sin(pooled_layer(x, bias, *window)))
        return tape.gradient(loss, [x, bias])

    nodes = dict(rewritten(gradients))
    assert nodes["RectifierGradient"] == nodes["MaxPool"] != nodes["Unpool"]
    for found, expected in zip(tf.function(gradients, jit_compile=True)(IMAGES), gradients(IMAGES), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_bias_stays_before_pooling_across_channels():
    def layer(x):
        biased = tf.nn.relu(tf.nn.bias_add(x, tf.constant([0.5, -1.0])))
        return [tf.nn.max_pool2d(biased, [1, 1, 1, 2], [1, 1, 1, 2], "VALID")]

    assert [name for name, dims in rewritten(layer) if len(dims) == 4] == ["BiasAdd", "MaxPool", "Relu"]
    np.testing.assert_array_equal(tf.function(layer, jit_compile=True)(IMAGES)[0], layer(IMAGES)[0])
