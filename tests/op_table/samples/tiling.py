import numpy as np
from op_table.sample import Sample, floats, ints, normal

INVALID = "InvalidArgumentError"
MATRIX, IMAGE = normal(2, 3), normal(1, 3, 4, 2)
WORDS = np.array([b"a", b"b"], object)
COUNTING = np.arange(1, 7, dtype="float32")

SAMPLES = [
    Sample("tile", lambda tf, x: tf.tile(x, [tf.shape(x)[1], 2]), [MATRIX], np.tile(MATRIX, [3, 2])),
    Sample("tile_no_times", lambda tf, x: tf.tile(x, [0, 1]), [MATRIX], MATRIX[:0]),
    Sample("tile_too_few_axes", lambda tf, x: tf.tile(x, [2]), [MATRIX], raises=INVALID),
    Sample("tile_negative", lambda tf, x: tf.tile(x, [1, -1]), [MATRIX], raises=INVALID),
    Sample(
        "repeat",
        lambda tf, x: (tf.repeat(x, 2, -2), tf.repeat(x, [3])),
        [MATRIX],
        [np.repeat(MATRIX, 2, 0), np.repeat(MATRIX, 3)],
    ),
    Sample("repeat_each", lambda tf, x: tf.repeat(x, [2, 0, 1], 1), [MATRIX], MATRIX[:, [0, 0, 2]]),
    Sample(
        "repeat_by_data", lambda tf, x, n: tf.repeat(x, n, 0), [MATRIX, ints([1, 2])], MATRIX[[0, 1, 1]], compiles=False
    ),
    Sample("repeat_too_few_counts", lambda tf, x: tf.repeat(x, [1, 2], 1), [MATRIX], raises="ValueError"),
    Sample("pad", lambda tf, x: tf.pad(x, [[1, 0], [2, 1]]), [MATRIX], np.pad(MATRIX, [[1, 0], [2, 1]])),
    Sample(
        "pad_value_has_no_gradient",
        lambda tf, x, value: tf.pad(x, [[1, 2]], constant_values=value),
        [floats([1, 2]), floats(9)],
        [9, 1, 2, 9, 9],
        smooth=False,
    ),
    Sample("pad_strings", lambda tf, x: tf.pad(x, [[1, 0]]), [WORDS], [b"", b"a", b"b"], compiles=False),
    *(
        Sample(f"pad_{mode}", lambda tf, x, m=mode, p=pads: tf.pad(x, p, m), [MATRIX], np.pad(MATRIX, pads, mode))
        for mode, pads in [("reflect", [[1, 0], [2, 2]]), ("symmetric", [[0, 2], [3, 1]])]
    ),
    Sample("reflect_too_far", lambda tf, x: tf.pad(x, [[2, 0], [0, 0]], "REFLECT"), [MATRIX], raises=INVALID),
    Sample("pad_negative", lambda tf, x: tf.pad(x, [[-1, 0], [0, 0]]), [MATRIX], raises=INVALID),
    Sample("pad_unknown_mode", lambda tf, x: tf.pad(x, [[1, 0], [0, 0]], "EDGE"), [MATRIX], raises="ValueError"),
    Sample(
        "space_to_batch",
        lambda tf, x: tf.space_to_batch(x, [2], [[1, 0]]),
        [COUNTING.reshape(2, 3)],
        [[0, 2], [0, 5], [1, 3], [4, 6]],
    ),
    Sample(
        "batch_to_space",
        lambda tf, x: tf.batch_to_space(x, [2], [[1, 2]]),
        [COUNTING.reshape(2, 3)],
        [[4, 2, 5]],
    ),
    Sample(
        "blocks_there_and_back",
        lambda tf, x: tf.batch_to_space(tf.space_to_batch_nd(x, [2, 2], [[0, 1], [1, 1]]), 2, [[0, 1], [1, 1]]),
        [IMAGE],
        IMAGE,
    ),
    Sample(
        "required_paddings",
        lambda tf, sizes: tf.required_space_to_batch_paddings(sizes, [2, 3], [[1, 0], [0, 0]]),
        [ints([5, 7])],
        [[[1, 0], [0, 2]], [[0, 0], [0, 2]]],
    ),
    Sample("space_not_in_blocks", lambda tf, x: tf.space_to_batch(x, [2], [[0, 0]]), [MATRIX], raises=INVALID),
    Sample("batch_not_in_blocks", lambda tf, x: tf.batch_to_space(x, [3], [[0, 0]]), [MATRIX], raises=INVALID),
]
