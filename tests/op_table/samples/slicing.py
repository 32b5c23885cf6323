from op_table.sample import Sample, ints, normal

INVALID = "InvalidArgumentError"
CUBE = normal(3, 4, 5)

SAMPLES = [
    Sample("slice", lambda tf, x: tf.slice(x, [1, 0, 2], [2, 1, -1]), [CUBE], CUBE[1:, :1, 2:]),
    Sample("run_time_begin", lambda tf, x, i: tf.slice(x, [1, i, 0], [-1, 2, -1]), [CUBE, ints(2)], CUBE[1:, 2:]),
    Sample(
        "run_time_begin_and_size_from_shape",
        lambda tf, x, i: tf.slice(x, [i, 0, 1], [1, tf.shape(x)[0], -1]),
        [CUBE, ints(2)],
        CUBE[2:, :3, 1:],
    ),
    Sample(
        "run_time_rest",
        lambda tf, x, begin: tf.slice(x, begin, [1, -1, 0]),
        [CUBE, ints([0, 1, 5])],
        CUBE[:1, 1:, 5:],
        compiles=False,
    ),
    Sample("past_the_end", lambda tf, x, i: tf.slice(x, [i, 0, 0], [2, 1, 1]), [CUBE, ints(2)], raises=INVALID),
    Sample("larger_than_the_tensor", lambda tf, x: tf.slice(x, [0, 0, 0], [4, 1, 1]), [CUBE], raises=INVALID),
    Sample("negative_begin", lambda tf, x: tf.slice(x, [-1, 0, 0], [1, 1, 1]), [CUBE], raises=INVALID),
    Sample("too_few_offsets", lambda tf, x: tf.slice(x, [0], [1]), [CUBE], raises=INVALID),
    Sample("strided", lambda tf, x: tf.strided_slice(x, [0, 3], [9, 0], [2, -1]), [CUBE], CUBE[::2, 3:0:-1]),
    Sample(
        "strided_with_masks",
        lambda tf, x, i: tf.strided_slice(x, [i, 0, 0, 0], [i + 1, 0, 0, 0], [1, 1, 1, -2], 8, 8, 4, 2, 1),
        [CUBE, ints(1)],
        CUBE[1, None, ..., ::-2],
    ),
    Sample("strided_with_unequal_vectors", lambda tf, x: tf.strided_slice(x, [0], [1, 1]), [CUBE], raises=INVALID),
]
