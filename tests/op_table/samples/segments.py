import numpy as np
from op_table.sample import Sample, floats, ints, normal

INVALID = "InvalidArgumentError"
HIGHEST = np.finfo("float32").max
DATA, IDS = floats([1, 2, 3, 4]), ints([2, -1, 0, 2])
KINDS = "sum prod max min mean"


def unsorted(kinds, count):
    return lambda tf, x, ids: [getattr(tf.math, f"unsorted_segment_{kind}")(x, ids, count) for kind in kinds.split()]


def in_order(kinds):
    return lambda tf, x, ids: [getattr(tf.math, f"segment_{kind}")(x, ids) for kind in kinds.split()]


SAMPLES = [
    Sample(
        "unsorted",
        unsorted("sum prod mean sqrt_n", 3),
        [DATA, IDS],
        [[3, 0, 5], [3, 1, 4], [3, 0, 2.5], [3, 0, 5 / 2**0.5]],
    ),
    Sample(
        "unsorted_extremes",
        unsorted("max min", 3),
        [floats([4, 9, 3, 4]), IDS],
        [[3, -HIGHEST, 4], [3, HIGHEST, 4]],
        smooth=False,
    ),
    Sample("unsorted_rows", unsorted(KINDS, 2), [normal(2, 2, 3), ints([[1, 0], [1, -1]], "int64")]),
    Sample("unsorted_integers", unsorted("sum max", 2), [ints([1, 2]), ints([0, 0])], [[3, 0], [2, -(2**31)]]),
    Sample("narrow_ids", unsorted("sum", 2), [ints([1, 2]), ints([0, 0], "int16")], [3, 0]),
    Sample(
        "unsorted_zeros", unsorted("prod", 2), [floats([0, 2, 3, 0, 0]), ints([0, 0, 0, 1, 1])], [0, 0], smooth=False
    ),
    Sample("id_too_large", unsorted("sum", 2), [DATA, IDS], raises=INVALID),
    Sample("too_few_ids", unsorted("sum", 3), [DATA, IDS[:3]], raises=INVALID),
    Sample(
        "sorted",
        in_order(KINDS),
        [DATA, ints([0, 0, 2, 2])],
        [[3, 0, 7], [2, 1, 12], [2, 0, 4], [1, 0, 3], [1.5, 0, 3.5]],
        compiles=False,
    ),
    Sample("sorted_integer_mean", in_order("mean"), [ints([-1, -2]), ints([0, 0])], [-1], compiles=False),
    Sample("sorted_infinity", in_order("min"), [floats([np.inf]), ints([0])], [np.inf], smooth=False, compiles=False),
    Sample("not_sorted", in_order("sum"), [DATA, ints([0, 1, 0, 1])], raises=INVALID),
    Sample("bincount", lambda tf, x: tf.math.bincount(x), [ints([[1, 1], [3, 0]])], [1, 2, 0, 1], compiles=False),
    Sample(
        "bincount_of_rows",
        lambda tf, x, w: [tf.math.bincount(x, w, 3, 3, axis=-1), tf.math.bincount(x, None, 2, 2, binary_output=True)],
        [ints([[1, 1], [3, 0]]), DATA.reshape(2, 2)],
        [[[0, 3, 0], [4, 0, 0]], [1, 1]],
    ),
    Sample("bincount_of_negatives", lambda tf, x: tf.math.bincount(x, None, 2, 2), [ints([1, -1])], raises=INVALID),
    Sample(
        "confusion_matrix",
        lambda tf, a, b: tf.math.confusion_matrix(a, b),
        [ints([[0], [1], [1]]), ints([1, 1, 1])],
        [[0, 1], [0, 2]],
        compiles=False,
    ),
    Sample(
        "weighted_confusion_matrix",
        lambda tf, a, b, w: tf.math.confusion_matrix(a, b, 2, w, w.dtype),
        [ints([0, 1, 1, 0]), ints([1, 1, 1, 0]), DATA],
        [[4, 1], [0, 5]],
    ),
    Sample(
        "class_out_of_range", lambda tf, a, b: tf.math.confusion_matrix(a, b, 2), [ints([0]), ints([2])], raises=INVALID
    ),
    Sample(
        "histogram",
        lambda tf, x: [tf.histogram_fixed_width(x, [0.0, 5.0], 5), tf.histogram_fixed_width_bins(x, [0.0, 5.0], 5)],
        [floats([-1, 0.5, 1.5, 2.5, 15])],
        [[2, 1, 1, 0, 1], [0, 0, 1, 2, 4]],
    ),
    Sample(
        "count_nonzero",
        lambda tf, x: [tf.math.count_nonzero(x, 1), tf.math.zero_fraction(x)],
        [ints([[0, 2], [3, 4]])],
        [[1, 2], 0.25],
    ),
]
