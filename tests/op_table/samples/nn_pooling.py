import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from op_table.sample import Sample, floats, ints, normal

IMAGES = normal(2, 4, 5, 2)
ROW = floats([-1, -5, -2, -3, -4]).reshape(1, 5, 1)
INVALID = "InvalidArgumentError"


def pooled(reduce, x, window, strides, padding=((0, 0), (0, 0))):
    x = np.pad(x, [(0, 0), *padding, (0, 0)], constant_values=np.nan)
    return reduce(sliding_window_view(x, window, (1, 2))[:, :: strides[0], :: strides[1]], (-2, -1))


def gradient_of_max_pool(tf, x, *arguments, power=1):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.nn.max_pool(x, *arguments) ** power
    return tape.gradient(y, x)


SAMPLES = [
    Sample(
        "max",
        lambda tf, x: tf.nn.max_pool2d(x, 2, 2, "VALID") ** 2,
        [IMAGES],
        pooled(np.max, IMAGES, (2, 2), (2, 2)) ** 2,
    ),
    Sample(
        "max_overlapping",
        lambda tf, x: tf.nn.max_pool(x, [3, 2], [2, 1], "SAME"),
        [IMAGES],
        pooled(np.nanmax, IMAGES, (3, 2), (2, 1), ((0, 1), (0, 1))),
    ),
    Sample(
        "max_explicit_padding",
        lambda tf, x: tf.nn.max_pool2d(x, 3, 2, [[0, 0], [2, 0], [1, 2], [0, 0]]),
        [IMAGES],
        pooled(np.nanmax, IMAGES, (3, 3), (2, 2), ((2, 0), (1, 2))),
    ),
    Sample(
        "max_of_many_taps",
        lambda tf, x: tf.nn.max_pool2d(x, 12, 2, "VALID"),
        [normal(1, 14, 13, 1)],
        lambda x: pooled(np.max, x, (12, 12), (2, 2)),
    ),
    Sample(
        "padding_takes_no_part",
        lambda tf, x: [pool(x, 3, 2, "SAME")[0, :, 0] for pool in (tf.nn.max_pool1d, tf.nn.avg_pool1d)],
        [ROW],
        ([-1, -2, -3], [-3, -10 / 3, -3.5]),
    ),
    Sample(
        "ties_go_to_the_first",
        lambda tf, x: gradient_of_max_pool(tf, x, 2, 1, "VALID")[0, :, :, 0],
        [floats([[0, 1, 1], [1, 1, 1]]).reshape(1, 2, 3, 1)],
        [[0, 2, 0], [0, 0, 0]],
        smooth=False,
    ),
    Sample(
        "padding_never_wins",
        lambda tf, x: gradient_of_max_pool(tf, x, 3, 2, "SAME")[0, :, 0],
        [np.full((1, 3, 1), -np.inf, "float32")],
        [1, 1, 0],
        smooth=False,
        differs="TensorFlow's oneDNN kernel starts from the lowest finite number",
    ),
    Sample(
        "second_gradient",
        lambda tf, x: gradient_of_max_pool(tf, x, 2, 2, "SAME", power=2),
        [ROW],
        [[[-2], [0], [-4], [0], [-8]]],
    ),
    Sample(
        "max_of_integers", lambda tf, x: tf.nn.max_pool(x, 2, 2, "SAME"), [ints([[[-3], [-1], [-7]]])], [[[-1], [-7]]]
    ),
    Sample(
        "max_over_channels",
        lambda tf, x: tf.nn.max_pool(x, [1, 1, 1, 2], [1, 1, 1, 2], "VALID"),
        [IMAGES],
        IMAGES.max(-1, keepdims=True),
        differs="TensorFlow has no working gradient for this",
    ),
    Sample(
        "average",
        lambda tf, x: tf.nn.avg_pool2d(x, [1, 3, 2, 1], [1, 1, 3, 1], "SAME") ** 2,
        [IMAGES],
        pooled(np.nanmean, IMAGES, (3, 2), (1, 3), ((1, 1), (0, 0))) ** 2,
    ),
    Sample(
        "channels_first",
        lambda tf, x: [pool(x, 2, 2, "VALID", "NCHW") for pool in (tf.nn.max_pool, tf.nn.avg_pool)],
        [IMAGES.transpose(0, 3, 1, 2)],
        [pooled(reduce, IMAGES, (2, 2), (2, 2)).transpose(0, 3, 1, 2) for reduce in (np.max, np.mean)],
        differs="TensorFlow's CPU kernels refuse this layout",
    ),
    Sample(
        "volumes",
        lambda tf, x: [pool(x, 2, 2, "VALID") for pool in (tf.nn.max_pool3d, tf.nn.avg_pool3d)],
        [normal(1, 2, 2, 2, 3)],
        lambda x: [reduce(x, (1, 2, 3), keepdims=True) for reduce in (np.max, np.mean)],
    ),
    Sample(
        "dilated",
        lambda tf, x: [tf.nn.pool(x, [2], kind, dilations=[2])[0, :, 0] for kind in ("MAX", "AVG")],
        [ROW],
        ([-1, -3, -2], [-1.5, -4, -3]),
    ),
    Sample(
        "half",
        lambda tf, x: [pool(x, 2, 1, "SAME") for pool in (tf.nn.max_pool, tf.nn.avg_pool)],
        [normal(1, 2, 2, 1, dtype="bfloat16")],
        smooth=False,
    ),
    Sample(
        "empty_batch",
        lambda tf, x: [pool(x, 2, 2, "VALID") for pool in (tf.nn.max_pool, tf.nn.avg_pool)],
        [IMAGES[:0]],
        [np.zeros((0, 2, 2, 2))] * 2,
    ),
    Sample(
        "argmax",
        lambda tf, x: (
            tf.nn.max_pool_with_argmax(x, 2, 2, "SAME").argmax,
            *tf.nn.max_pool_with_argmax(x, 2, 2, "SAME", output_dtype=tf.int32, include_batch_in_index=True),
        ),
        [floats([1, 2, 0, 5, 4, 3]).reshape(2, 1, 3, 1)],
        np.reshape([[1, 2, 0, 2], [2, 0, 5, 3], [1, 2, 3, 5]], (3, 2, 1, 2, 1)),
    ),
    Sample("window_too_large", lambda tf, x: tf.nn.max_pool(x, 5, 1, "VALID"), [IMAGES], raises=INVALID),
    Sample("empty_window", lambda tf, x: tf.nn.max_pool(x, 0, 1, "VALID"), [IMAGES], raises=INVALID),
    Sample("wrong_rank", lambda tf, x: tf.nn.max_pool2d(x, 1, 1, "VALID"), [ROW], raises=INVALID),
    Sample("average_of_integers", lambda tf, x: tf.nn.avg_pool(x, 1, 1, "VALID"), [ints([[[1]]])], raises=INVALID),
    Sample("unknown_kind", lambda tf, x: tf.nn.pool(x, [2], "SUM"), [ROW], raises="ValueError"),
]
