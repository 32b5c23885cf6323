import numpy as np
from op_table.sample import Sample, floats, ints, normal, uniform

X, TABLE = normal(2, 3, 4), normal(5, 2)
PIXELS = np.arange(8, dtype="float32").reshape(1, 2, 4, 1)
INVALID = "InvalidArgumentError"


def moments_from_sums(tf, x):
    return tf.nn.normalize_moments(*tf.nn.sufficient_statistics(x, [0, 1], tf.constant(0.5, x.dtype)))


def stateless_dropout(tf, x, rate, **options):
    return tf.nn.experimental.stateless_dropout(x, rate, [1, 2], **options)


SAMPLES = [
    Sample("bias", lambda tf, x, b: tf.nn.bias_add(x, b), [X, normal(4)], np.add),
    Sample("bias_first", lambda tf, x, b: tf.nn.bias_add(x, b, "NCW"), [X, normal(3)], lambda x, b: x + b[:, None]),
    Sample("bias_does_not_broadcast", lambda tf, x, b: tf.nn.bias_add(x, b), [X, normal(1)], raises=INVALID),
    Sample("moments", lambda tf, x: tf.nn.moments(x, [0, -1]), [X], (X.mean((0, 2)), X.var((0, 2)))),
    Sample(
        "moments_kept",
        lambda tf, x: tf.nn.moments(x, 1, keepdims=True),
        [floats([[300, -300, 0, 0]], "float16")],
        ([[0]], [[45000]]),
        smooth=False,
    ),
    Sample(
        "weighted_moments",
        lambda tf, x, w: tf.nn.weighted_moments(x, [0], w),
        [floats([[0, 1], [3, 7]]), floats([[1], [2]])],
        ([2, 5], [2, 8]),
    ),
    Sample("moments_from_sums", moments_from_sums, [X], (X.mean((0, 1)), X.var((0, 1)))),
    Sample(
        "batch_normalization",
        lambda tf, *inputs: tf.nn.batch_normalization(*inputs, 0.5),
        [X, normal(4), uniform(1, 2, 4), normal(4, seed=1), normal(4, seed=2)],
        lambda x, mean, variance, offset, scale: (x - mean) / np.sqrt(variance + 0.5) * scale + offset,
    ),
    Sample(
        "batch_normalization_of_halves",
        lambda tf, *inputs: tf.nn.batch_normalization(*inputs, None, None, 1.0),
        [floats([3, 5], "float16"), floats(1), floats(3)],
        [1, 2],
        smooth=False,
    ),
    Sample(
        "local_response",
        lambda tf, x: tf.nn.lrn(x, 1, 2.0, 0.5, 0.75),
        [floats([[[[0, 1, 2, 3]]]])],
        np.array([[[[0, 1, 2, 3]]]]) / (2 + 0.5 * np.array([1, 5, 14, 13])) ** 0.75,
    ),
    Sample(
        "local_response_of_known_channels",
        lambda tf, x: tf.nn.lrn(tf.ensure_shape(x, [None, None, None, 4]), 1, 2.0, 0.5, 0.75),
        [floats([[[[0, 1, 2, 3]]]])],
        np.array([[[[0, 1, 2, 3]]]]) / (2 + 0.5 * np.array([1, 5, 14, 13])) ** 0.75,
    ),
    Sample("dropout", lambda tf, x: stateless_dropout(tf, x, 0.5), [floats([1, 2, 3, 4])], [2, 0, 6, 0], smooth=False),
    Sample(
        "dropout_of_rows",
        lambda tf, x, rate: stateless_dropout(tf, x, rate, noise_shape=[None, 1]),
        [floats([[1, 2], [3, 4]]), floats(0.75)],
        [[4, 8], [0, 0]],
        smooth=False,
    ),
    Sample("no_dropout", lambda tf, x: stateless_dropout(tf, x, 0), [X], X),
    Sample("rate_of_one", lambda tf, x: tf.nn.dropout(x, 1.0), [X], raises="ValueError"),
    Sample("dropout_of_integers", lambda tf, x: tf.nn.dropout(x, 0.5), [ints([1])], raises="ValueError"),
    Sample("lookup", lambda tf, x, ids: tf.nn.embedding_lookup(x, ids), [TABLE, ints([[4, 0, 4]])], TABLE[[[4, 0, 4]]]),
    Sample(
        "lookup_max_norm",
        lambda tf, x, ids: tf.nn.embedding_lookup(x, ids, 2.5),
        [floats([[1, 2], [3, 4]]), ints([1, 0])],
        [[1.5, 2], [1, 2]],
    ),
    Sample(
        "lookup_in_shards",
        lambda tf, a, b, ids: tf.nn.embedding_lookup([a, b], ids),
        [TABLE[:3], TABLE[3:], ints([[4, 0], [3, 2]])],
        TABLE[[[4, 0], [3, 2]]],
        compiles=False,
    ),
    Sample(
        "lookup_past_the_end", lambda tf, x, ids: tf.nn.embedding_lookup(x, ids), [TABLE, ints([5])], raises=INVALID
    ),
    Sample("space_to_depth", lambda tf, x: tf.nn.space_to_depth(x, 2), [PIXELS], [[[[0, 1, 4, 5], [2, 3, 6, 7]]]]),
    Sample(
        "depth_to_space",
        lambda tf, x: tf.nn.depth_to_space(x, 2),
        [PIXELS.reshape(1, 1, 1, 8)],
        PIXELS.reshape(1, 2, 2, 2),
    ),
    Sample(
        "depth_to_space_first",
        lambda tf, x: tf.nn.depth_to_space(x, 2, "NCHW"),
        [PIXELS.reshape(1, 8, 1, 1)],
        [[[[0, 2], [4, 6]], [[1, 3], [5, 7]]]],
        differs="TensorFlow has no CPU kernel for this layout",
    ),
    Sample("uneven_blocks", lambda tf, x: tf.nn.space_to_depth(x, 3), [PIXELS], raises=INVALID),
]
