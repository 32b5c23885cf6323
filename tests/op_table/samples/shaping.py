import numpy as np
from op_table.sample import Sample, floats, ints, normal

INVALID = "InvalidArgumentError"
CUBE, MATRIX = normal(2, 3, 4), normal(2, 3)

SAMPLES = [
    Sample(
        "shape_size_rank",
        lambda tf, x: (tf.shape(x), tf.size(x, tf.int64), tf.rank(x), tf.shape_n([x, x[0]], tf.int64)),
        [CUBE],
        [[2, 3, 4], 24, 3, [2, 3, 4], [3, 4]],
    ),
    Sample("shape_as_floats", lambda tf, x: tf.shape(x, tf.float32), [CUBE], raises=INVALID),
    Sample("reshape", lambda tf, x: tf.reshape(x, [tf.shape(x)[0], -1]), [CUBE], CUBE.reshape(2, 12)),
    Sample("reshape_to_scalar", lambda tf, x: tf.reshape(x, np.array([])), [floats([[7]])], 7),
    Sample("reshape_empty", lambda tf, x: tf.reshape(x, [-1, 0]), [normal(0, 3)], np.zeros((3, 0))),
    Sample("reshape_by_data", lambda tf, x, s: tf.reshape(x, s), [MATRIX, ints([3, 2])], compiles=False),
    Sample("reshape_other_count", lambda tf, x: tf.reshape(x, [-1, 4]), [MATRIX], raises=INVALID),
    Sample("reshape_two_free_sizes", lambda tf, x: tf.reshape(x, [-1, -1]), [MATRIX], raises=INVALID),
    Sample(
        "broadcast_to",
        lambda tf, x: tf.broadcast_to(x, [2, 3, 4]) ** 2,
        [floats([[1], [2], [3]])],
        np.broadcast_to([[1], [4], [9]], (2, 3, 4)),
    ),
    Sample("broadcast_to_lower_rank", lambda tf, x: tf.broadcast_to(x, [2]), [floats([[1]])], raises=INVALID),
    Sample("broadcast_to_other_size", lambda tf, x: tf.broadcast_to(x, [2, 4]), [MATRIX], raises=INVALID),
    Sample(
        "broadcast_dynamic_shape",
        lambda tf, x: tf.broadcast_dynamic_shape(tf.shape(x), [5, 1, 1]),
        [MATRIX],
        [5, 2, 3],
    ),
    Sample("shapes_do_not_broadcast", lambda tf, s: tf.broadcast_dynamic_shape(s, [3]), [ints([2])], raises=INVALID),
    Sample(
        "identities",
        lambda tf, x: (tf.identity(x), tf.ensure_shape(x, [None, 3]), tf.identity_n([x, 1])),
        [MATRIX],
        [MATRIX, MATRIX, MATRIX, 1],
    ),
    Sample("stop_gradient", lambda tf, x: tf.stop_gradient(x), [MATRIX], MATRIX, smooth=False),
    Sample("ensure_other_shape", lambda tf, x: tf.ensure_shape(x, [None, 2]), [MATRIX], raises=INVALID),
]
