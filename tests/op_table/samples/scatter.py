import numpy as np
from op_table.sample import Sample, floats, ints

INVALID = "InvalidArgumentError"
TARGET, ROWS = floats([[1, 2], [3, 4], [5, 6]]), ints([[2], [0], [2]])
UPDATES = floats([[7, 0], [-1, 9], [8, -2]])
WORDS = np.array([b"a", b"b"], object)


def scattering(name):
    return lambda tf, x, i, updates: getattr(tf, f"tensor_scatter_nd_{name}")(x, i, updates)


SAMPLES = [
    Sample(
        "sums_duplicates",
        lambda tf, i, updates: tf.scatter_nd(i, updates, [2, 2]),
        [ints([[[0, 1], [1, 0]], [[0, 1], [0, 0]]]), floats([[1, 2], [3, 4]])],
        [[4, 4], [2, 0]],
    ),
    Sample(
        "booleans",
        lambda tf, i, updates: tf.scatter_nd(i, updates, [3]),
        [ROWS, np.array([True, False, True])],
        [False, False, True],
    ),
    Sample(
        "ignoring_bad_indices",
        lambda tf, i, updates: tf.scatter_nd(i, updates, [2, 2], bad_indices_policy="IGNORE"),
        [ints([[0, 2], [1, 1], [-1, 0]]), floats([1, 2, 3])],
        [[0, 0], [0, 2]],
    ),
    Sample("update", scattering("update"), [TARGET, ints([[2, 0], [0, 1]]), floats([8, 9])], [[1, 9], [3, 4], [8, 6]]),
    Sample(
        "last_update_stands", scattering("update"), [TARGET, ROWS, UPDATES], [[-1, 9], [3, 4], [8, -2]], smooth=False
    ),
    Sample("update_strings", scattering("update"), [WORDS, ints([[1]]), WORDS[:1]], [b"a", b"a"], compiles=False),
    Sample("add", scattering("add"), [TARGET, ROWS.astype("int64"), UPDATES], [[0, 11], [3, 4], [20, 4]]),
    Sample("add_nothing", scattering("add"), [TARGET, ROWS[:0], UPDATES[:0]], TARGET),
    Sample("sub", scattering("sub"), [TARGET, ROWS, UPDATES], [[2, -7], [3, 4], [-10, 8]]),
    Sample("min", scattering("min"), [TARGET, ROWS, UPDATES], [[-1, 2], [3, 4], [5, -2]]),
    Sample("max", scattering("max"), [TARGET, ROWS, UPDATES], [[1, 9], [3, 4], [8, 6]]),
    Sample("max_ties", scattering("max"), [floats([1, 2, 3]), ROWS, floats([5, 1, 5])], [1, 2, 5], smooth=False),
    Sample(
        "max_passes_over_nan",
        scattering("max"),
        [floats([0, 2, 3]), ROWS, floats([np.nan, 1, 4])],
        [1, 2, 4],
        smooth=False,
    ),
    Sample("past_the_end", scattering("add"), [TARGET, ROWS + 1, UPDATES], raises=INVALID),
    Sample("minus_one", scattering("update"), [TARGET, ROWS - 1, UPDATES], raises=INVALID),
    Sample("updates_do_not_broadcast", scattering("add"), [TARGET, ROWS, UPDATES[:, :1]], raises=INVALID),
    Sample("updates_of_other_dtype", scattering("add"), [TARGET, ROWS, UPDATES.astype("int32")], raises=INVALID),
]
