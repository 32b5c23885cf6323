import numpy as np
from op_table.sample import Sample, floats, ints, normal

INVALID = "InvalidArgumentError"
CUBE, ROWS = normal(2, 3, 2), normal(4, 2)
MASK = np.array([[True, False, True], [False, False, True]])
KEYS, WORDS = ints([7, 3, 7, 5, 7]), np.array([b"b", b"a", b"b"], object)

SAMPLES = [
    Sample("where_chooses", lambda tf, m, x: tf.where(m, x, 0), [MASK, normal(3)], lambda m, x: np.where(m, x, 0)),
    Sample("where_lists", lambda tf, m: tf.where(m), [MASK], [[0, 0], [0, 2], [1, 2]], compiles=False),
    Sample("where_of_constant", lambda tf, x: tf.gather_nd(x, tf.where(MASK * 0.5)), [CUBE], CUBE[MASK]),
    Sample("where_with_one_choice", lambda tf, m: tf.where(m, 1), [MASK], raises="ValueError"),
    Sample("mask", lambda tf, x, m: tf.boolean_mask(x, m) ** 2, [CUBE, MASK], CUBE[MASK] ** 2, compiles=False),
    Sample("constant_mask_on_axis", lambda tf, x: tf.boolean_mask(x, MASK[0], axis=-2), [CUBE], CUBE[:, MASK[0]]),
    Sample("mask_of_nothing", lambda tf, x, m: x[m], [ROWS, np.zeros(4, bool)], ROWS[:0], compiles=False),
    Sample(
        "mask_of_other_shape",
        lambda tf, x, m: tf.boolean_mask(x, m),
        [ROWS, MASK[0]],
        raises="ValueError",
        any_size=False,
    ),
    Sample(
        "unique_in_order_of_appearance",
        lambda tf, x: tf.unique_with_counts(x, tf.int64),
        [KEYS],
        [[7, 3, 5], [0, 1, 0, 2, 0], [3, 1, 1]],
        compiles=False,
    ),
    Sample(
        "unique_nan_and_zeros",
        lambda tf: tf.unique([np.nan, 0.0, np.nan, -0.0]),
        expected=[[np.nan, 0, np.nan], [0, 1, 2, 1]],
    ),
    Sample("unique_strings", lambda tf, x: tf.unique(x), [WORDS], [[b"b", b"a"], [0, 1, 0]], compiles=False),
    Sample("unique_of_matrix", lambda tf, x: tf.unique(x), [ROWS], raises=INVALID),
    Sample(
        "partition",
        lambda tf, x, p: [part**2 for part in tf.dynamic_partition(x, p, 3)],
        [ROWS, ints([2, 0, 2, 0])],
        [ROWS[1::2] ** 2, ROWS[:0], ROWS[::2] ** 2],
        compiles=False,
    ),
    Sample(
        "partition_by_constant",
        lambda tf, x: tf.dynamic_partition(x, MASK.astype("int32"), 2),
        [CUBE],
        [CUBE[~MASK], CUBE[MASK]],
    ),
    Sample(
        "no_such_partition", lambda tf, x, p: tf.dynamic_partition(x, p, 2), [floats([1]), ints([2])], raises=INVALID
    ),
    Sample("no_such_constant_partition", lambda tf, x: tf.dynamic_partition(x, [-1], 2), [floats([1])], raises=INVALID),
    Sample(
        "stitch_with_gap_and_duplicate",
        lambda tf, a, b: tf.dynamic_stitch([[[0, 3]], 0], [a, b]),
        [floats([[[1, 2], [3, 4]]]), floats([5, 6])],
        [[5, 6], [0, 0], [0, 0], [3, 4]],
    ),
    Sample(
        "stitch_undoes_partition",
        lambda tf, x, p: tf.dynamic_stitch(tf.dynamic_partition(tf.range(4), p, 2), tf.dynamic_partition(x, p, 2)),
        [ROWS, ints([1, 0, 0, 1])],
        ROWS,
        compiles=False,
    ),
    Sample("stitch_negative", lambda tf, i, x: tf.dynamic_stitch([i], [x]), [ints([-1]), floats([1])], raises=INVALID),
]
