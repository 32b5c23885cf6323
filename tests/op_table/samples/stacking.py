import numpy as np
from op_table.sample import Sample, floats, ints, normal

INVALID = "InvalidArgumentError"
A, B, WIDE = normal(2, 3), normal(2, 3, seed=1), normal(2, 4)

SAMPLES = [
    Sample(
        "stack",
        lambda tf, a, b: (tf.stack([a, b]), tf.stack([a, b], -1)),
        [A, B],
        [np.stack([A, B]), np.stack([A, B], -1)],
    ),
    Sample("stack_with_python_numbers", lambda tf, x: tf.stack([1, x, 3]), [floats(2.5)], [1, 2.5, 3]),
    Sample("stack_other_shapes", lambda tf, a, b: tf.stack([a, b]), [A, WIDE], raises=INVALID),
    Sample("stack_other_dtypes", lambda tf, a, b: tf.stack([a, b], 1), [floats([1]), ints([1])], raises=INVALID),
    Sample("stack_past_the_last_axis", lambda tf, a: tf.stack([a, a], 3), [A], raises="ValueError"),
    Sample("unstack_and_use_some", lambda tf, x: tf.unstack(x, 3, axis=1)[1:], [A], list(A.T[1:])),
    Sample("unstack_other_count", lambda tf, x: tf.unstack(x, 1), [A], raises=INVALID),
    Sample(
        "concat",
        lambda tf, a, b: tf.concat([a, b, a[:, :0], a], -1),
        [A, WIDE],
        np.concatenate([A, WIDE, A], 1),
    ),
    Sample("concat_other_shapes", lambda tf, a, b: tf.concat([a, b], 0), [A, WIDE], raises=INVALID),
    Sample("concat_scalars", lambda tf, x: tf.concat([x, x], 0), [floats(1)], raises=INVALID),
    Sample("concat_without_axis", lambda tf, a: tf.concat([a, a], None), [A], raises="ValueError"),
    Sample("split_evenly", lambda tf, x: tf.split(x, 2, -1), [WIDE], np.split(WIDE, 2, 1)),
    Sample("split_by_sizes", lambda tf, x: tf.split(x, [1, -1, 0], 1), [WIDE], np.split(WIDE, [1, 4], 1)),
    Sample(
        "split_by_data",
        lambda tf, x, sizes: tf.split(x, sizes, 1, num=2),
        [WIDE, ints([3, 1])],
        np.split(WIDE, [3], 1),
        compiles=False,
    ),
    Sample("split_unevenly", lambda tf, x: tf.split(x, 3, 1), [WIDE], raises=INVALID),
    Sample("split_leaving_some", lambda tf, x: tf.split(x, [1, 2], 1), [WIDE], raises=INVALID),
]
