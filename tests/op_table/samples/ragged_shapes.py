from op_table.sample import Sample, floats, normal


def shape_of(tf, *lengths):
    return tf.experimental.DynamicRaggedShape.from_lengths(list(lengths))


def parts(x):
    return x.flat_values, x.row_splits


def sliced(tf):
    shape = shape_of(tf, 2, (1, 2), (2, 0, 1), 4)
    return [part.inner_shape for part in (shape[:1], shape[:2], shape[:3], shape[:])]


SAMPLES = [
    Sample(
        "reshape",
        lambda tf, x: parts(tf.reshape(x, shape_of(tf, 2, (1, 2), 2))),
        [floats([[1, 2, 3], [4, 5, 6]])],
        expected=[[[1, 2], [3, 4], [5, 6]], [0, 1, 3]],
    ),
    Sample("flatten", lambda tf, x: tf.reshape(tf.RaggedTensor.from_row_splits(x, [0, 1, 4]), [2, 2]), [normal(4)]),
    Sample(
        "fill", lambda tf, x: parts(tf.fill(shape_of(tf, 2, (2, 1)), x)), [floats(7)], expected=[[7] * 3, [0, 2, 3]]
    ),
    Sample("ones", lambda tf: parts(tf.ones(shape_of(tf, 2, (0, 1), 2))), expected=[[[1, 1]], [0, 0, 1]]),
    Sample(
        "broadcast_to",
        lambda tf, x: parts(tf.broadcast_to(x, shape_of(tf, 2, (2, 1)))),
        [floats([[1], [2]])],
        expected=[[1, 1, 2], [0, 2, 3]],
    ),
    Sample(
        "broadcast_shapes",
        lambda tf: tf.broadcast_dynamic_shape(shape_of(tf, 2, (2, 1), 1), shape_of(tf, 5)).inner_shape,
        expected=[3, 5],
    ),
    Sample("slices", sliced, expected=[[2], [3], [3], [3, 4]]),
    Sample("too_few_lengths", lambda tf: shape_of(tf, 3, (1, 2)), raises="ValueError"),
]
