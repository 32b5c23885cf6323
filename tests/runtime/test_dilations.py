import numpy as np
import pytest
from op_table.sample import normal

import tenfold as tf
from tenfold._src.ops.control.replay import trace
from tenfold._src.runtime.dilations import fuse_dilations
from tenfold._src.runtime.passes import simplified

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
    assert fuse_dilations(graph) == is_fused
    names = [node.op.name for node in simplified(graph).nodes if node.op.name != "Const"]
    assert names == (["Convolution"] if is_fused else ["SpaceToBatch", "Convolution", "BatchToSpace"])
    np.testing.assert_allclose(tf.function(convolve, jit_compile=True)(IMAGES), convolve(IMAGES), atol=1e-5)
