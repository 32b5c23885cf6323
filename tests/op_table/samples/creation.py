import numpy as np
from op_table.sample import Sample, floats, ints, normal

INVALID = "InvalidArgumentError"
MATRIX = normal(2, 3)

SAMPLES = [
    Sample(
        "constant_with_shape",
        lambda tf: (tf.constant(7, shape=[2, 1]), tf.constant([1, 2, 3, 4], "float64", [2, 2])),
        expected=[[[7], [7]], [[1, 2], [3, 4]]],
    ),
    Sample("constant_of_other_count", lambda tf: tf.constant([1, 2], shape=[2, 2]), raises="TypeError"),
    Sample(
        "zeros_and_ones",
        lambda tf: (tf.zeros(2), tf.ones([1, 2], "bool"), tf.ones((), tf.complex64), tf.zeros([0, 2], tf.uint8)),
        expected=[[0, 0], [[True, True]], 1, np.zeros((0, 2))],
    ),
    Sample("empty_strings", lambda tf: tf.zeros([2], tf.string), expected=[b"", b""], compiles=False),
    Sample(
        "zeros_and_ones_like",
        lambda tf, x: (tf.zeros_like(x), tf.ones_like(x, tf.int8)),
        [MATRIX],
        [np.zeros((2, 3)), np.ones((2, 3))],
    ),
    Sample("negative_size", lambda tf: tf.zeros([-1]), raises=INVALID),
    Sample("matrix_as_shape", lambda tf: tf.ones([[2, 1]]), raises=INVALID),
    Sample("fill", lambda tf, x: tf.fill([2, 2], x), [floats(1.5)], np.full((2, 2), 1.5)),
    Sample("fill_with_vector", lambda tf, x: tf.fill([2], x), [floats([1, 2])], raises=INVALID),
    Sample(
        "range",
        lambda tf, x: (tf.range(tf.shape(x)[1]), tf.range(5, 0, -2, "int64"), tf.range(0, 1, 0.3), tf.range(2, 2)),
        [MATRIX],
        [[0, 1, 2], [5, 3, 1], [0, 0.3, 0.6, 0.9], []],
    ),
    Sample("range_of_narrow_integer", lambda tf, n: tf.range(n), [ints([2], "int8")], [0, 1], compiles=False),
    Sample(
        "range_has_no_gradient",
        lambda tf, start: tf.range(start, 3),
        [floats(0.5)],
        [0.5, 1.5, 2.5],
        smooth=False,
        compiles=False,
    ),
    Sample("range_backwards", lambda tf, n: tf.range(5, n), [ints(0)], raises=INVALID),
    Sample("range_without_step", lambda tf: tf.range(0, 5, 0), raises=INVALID),
    Sample("endless_range", lambda tf: tf.range(np.inf), raises=INVALID),
    Sample("linspace", lambda tf, a, b: tf.linspace(a, b, 4), [floats(1), floats(2.5)], [1, 1.5, 2, 2.5]),
    Sample(
        "linspace_broadcasts",
        lambda tf, a, b: tf.linspace(a, b, 3, axis=1),
        [floats([0, 1]), floats([[2], [3]])],
        lambda a, b: np.linspace(a, b, 3, axis=1),
    ),
    Sample(
        "linspace_edges",
        lambda tf: (tf.linspace(0, 5, 3), tf.linspace(2.0, 9, 1), tf.linspace(2.0, 9, 0), tf.linspace(0.0, np.inf, 2)),
        expected=[[0, 2.5, 5], [2], [], [0, np.inf]],
    ),
    Sample("linspace_of_negative_count", lambda tf: tf.linspace(0.0, 1.0, -1), raises=INVALID),
    Sample("meshgrid", lambda tf, *v: tf.meshgrid(*v), [normal(2), normal(3), normal(1)], np.meshgrid),
    Sample(
        "meshgrid_ij",
        lambda tf, *v: tf.meshgrid(*v, indexing="ij"),
        [ints([1, 2]), ints([3, 4, 5])],
        lambda *v: np.meshgrid(*v, indexing="ij"),
    ),
    Sample("meshgrid_unknown_indexing", lambda tf: tf.meshgrid([1], indexing="yx"), raises="ValueError"),
    Sample("one_hot", lambda tf, i: tf.one_hot(i, 3), [ints([2, -1, 3])], [[0, 0, 1], [0, 0, 0], [0, 0, 0]]),
    Sample(
        "one_hot_values_and_axis",
        lambda tf, i: tf.one_hot(i, 3, 5, -1, axis=0),
        [ints([0, 2], "uint8")],
        [[5, -1], [-1, -1], [-1, 5]],
    ),
    Sample("one_hot_of_floats", lambda tf, x: tf.one_hot(x, 3), [floats([1])], raises=INVALID),
    Sample("one_hot_of_mixed_values", lambda tf: tf.one_hot([0], 2, 5, 1.0), raises="TypeError"),
    Sample("one_hot_of_negative_depth", lambda tf: tf.one_hot([0], -1), raises=INVALID),
    Sample(
        "sequence_mask",
        lambda tf, n: tf.sequence_mask(n, 3, tf.float32),
        [ints([[0, 2, 5]], "int64")],
        [[[0, 0, 0], [1, 1, 0], [1, 1, 1]]],
    ),
    Sample(
        "sequence_mask_of_longest", lambda tf, n: tf.sequence_mask(n), [ints([1, 2])], [[1, 0], [1, 1]], compiles=False
    ),
]
