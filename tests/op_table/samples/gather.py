import numpy as np
from op_table.sample import Sample, floats, ints, normal

INVALID = "InvalidArgumentError"
CUBE, VECTOR, PICKS = normal(2, 3, 4), floats([1, 2, 3]), ints([[1, 1, 0], [0, 1, 1]])
WORDS = np.array([b"a", b"b"], object)

SAMPLES = [
    Sample("rows", lambda tf, x, i: tf.gather(x, i) ** 2, [CUBE, PICKS], CUBE[PICKS] ** 2),
    Sample("one_row", lambda tf, x, i: tf.gather(x, i), [CUBE, ints(1, "int16")], CUBE[1]),
    Sample("no_rows", lambda tf, x, i: tf.gather(x[:0], i), [CUBE, ints([])], CUBE[:0]),
    Sample("axis", lambda tf, x, i: tf.gather(x, i, axis=-2) ** 2, [CUBE, PICKS.astype("int64")], CUBE[:, PICKS] ** 2),
    Sample(
        "batch_dims",
        lambda tf, x, i: (tf.gather(x, i, batch_dims=1), tf.gather(x, i, axis=2, batch_dims=-1)),
        [CUBE, PICKS],
        [np.take_along_axis(CUBE, PICKS[:, :, None], 1), np.take_along_axis(CUBE, PICKS[:, None], 2)],
    ),
    Sample("strings", lambda tf, x, i: tf.gather(x, i), [WORDS, ints([1, 1])], [b"b", b"b"], compiles=False),
    Sample("past_the_end", lambda tf, x, i: tf.gather(x, i), [VECTOR, ints([0, 3])], raises=INVALID),
    Sample("minus_one", lambda tf, x, i: tf.gather(x, i), [VECTOR, ints(-1)], raises=INVALID),
    Sample("constant_past_the_end", lambda tf, x: tf.gather(x, [3]), [VECTOR], raises=INVALID),
    Sample("from_nothing", lambda tf, x, i: tf.gather(x, i), [floats([]), ints([0])], raises=INVALID),
    Sample("float_indices", lambda tf, x: tf.gather(x, x), [VECTOR], raises=INVALID),
    Sample("other_batch", lambda tf, x, i: tf.gather(x, i, batch_dims=1), [CUBE, ints([0, 1, 1])], raises=INVALID),
    Sample(
        "nd",
        lambda tf, x, i: tf.gather_nd(x, i) ** 2,
        [CUBE, ints([[1, 2], [0, 1], [1, 2]])],
        CUBE[[1, 0, 1], [2, 1, 2]] ** 2,
    ),
    Sample(
        "nd_rows_and_element",
        lambda tf, x: (tf.gather_nd(x, [[1], [1]]), tf.gather_nd(x, [1, 2, 3])),
        [CUBE],
        [CUBE[[1, 1]], CUBE[1, 2, 3]],
    ),
    Sample(
        "nd_batch_dims",
        lambda tf, x, i: tf.gather_nd(x, i[..., None], batch_dims=1),
        [CUBE, PICKS],
        np.take_along_axis(CUBE, PICKS[:, :, None], 1),
    ),
    Sample(
        "nd_ignoring_bad_indices",
        lambda tf, x, i: tf.gather_nd(x, i, bad_indices_policy="IGNORE"),
        [VECTOR, ints([[1], [3], [-1]])],
        [2, 0, 0],
    ),
    Sample("nd_past_the_end_of_a_row", lambda tf, x, i: tf.gather_nd(x, i), [CUBE, ints([[0, 3]])], raises=INVALID),
    Sample("nd_too_deep", lambda tf, x, i: tf.gather_nd(x, i), [VECTOR, ints([[0, 0]])], raises=INVALID),
    Sample(
        "indexed_slices_made_dense",
        lambda tf, values, i: tf.convert_to_tensor(-tf.IndexedSlices(values, i, tf.constant([3]))),
        [VECTOR, ints([2, -1, 2])],
        [0, 0, -4],
    ),
]
