import numpy as np
from op_table.sample import Sample, floats, integers, ints, normal

INVALID = "InvalidArgumentError"
nan = np.nan
X, TIED, LONG = normal(3, 4), floats([2, 5, 2, 5, 0]), normal(2, 300)


def both_ways(function, **options):
    return lambda tf, x: [getattr(tf, function)(x, direction=way, **options) for way in ("ASCENDING", "DESCENDING")]


def top(k):
    return lambda x: [-np.sort(-x)[..., :k], np.argsort(-x, stable=True)[..., :k]]


def both_sides(tf, edges, values):
    return [tf.searchsorted(edges, values), tf.searchsorted(edges, values, "right", tf.int64)]


SAMPLES = [
    Sample("argmax", lambda tf, x: [tf.argmax(x), tf.argmin(x, -1, tf.int32)], [X], [X.argmax(0), X.argmin(-1)]),
    Sample("argmax_of_ties", lambda tf, x: [tf.argmax(x), tf.argmax(x > 9)], [TIED], [1, 0], smooth=False),
    Sample("argmax_passes_over_nan", lambda tf, x: [tf.argmax(x), tf.argmin(x)], [floats([1, nan, 3])], [2, 0]),
    Sample("argmax_of_nothing", lambda tf, x: tf.argmax(x), [normal(0)], raises=INVALID),
    Sample(
        "sort", lambda tf, x: [tf.sort(x) ** 2, tf.sort(x, 0, "DESCENDING")], [X], [np.sort(X) ** 2, -np.sort(-X, 0)]
    ),
    Sample("argsort_of_ties", both_ways("argsort"), [TIED], [[4, 0, 2, 1, 3], [1, 3, 0, 2, 4]], smooth=False),
    Sample("sort_unsigned", both_ways("sort"), [ints([3, 0, 255], "uint8")], [[0, 3, 255], [255, 3, 0]]),
    Sample(
        "nan_is_largest",
        lambda tf, x: [tf.sort(x), tf.math.top_k(x, 2).indices],
        [floats([2, nan, 1, 3])],
        [[1, 2, 3, nan], [1, 3]],
        smooth=False,
        differs="TensorFlow sorts with a comparison that NaN breaks, so where NaN lands depends on its C++ library.",
    ),
    Sample("top_k", lambda tf, x: tf.math.top_k(x, 2), [X], top(2)),
    Sample("top_k_of_ties", lambda tf, x: tf.math.top_k(x, 3), [TIED], top(3), smooth=False),
    Sample("top_k_of_long_rows", lambda tf, x: tf.math.top_k(x, 5), [LONG], top(5)),
    Sample("top_k_of_long_tied_rows", lambda tf, x: tf.math.top_k(x, 5), [integers(0, 9, 2, 300)], top(5)),
    Sample("top_k_from_shape", lambda tf, x: tf.math.top_k(x, tf.shape(x)[0], index_type=tf.int64), [X], top(3)),
    Sample("top_k_of_too_few", lambda tf, x: tf.math.top_k(x, 5), [X], raises=INVALID),
    Sample(
        "in_top_k",
        lambda tf, targets, x: tf.math.in_top_k(targets, x, 1),
        [ints([1, 2, 3, 0]), floats([[4, 4, 0], [1, 5, 2], [0, 0, 0], [9, 1, nan]])],
        [1, 0, 0, 0],
        smooth=False,
    ),
    Sample(
        "searchsorted",
        both_sides,
        [ints([[1, 2, 2], [0, 5, 9]]), ints([[2, 0], [9, 6]])],
        [[[1, 0], [2, 2]], [[3, 0], [3, 2]]],
    ),
    Sample("searchsorted_nan", both_sides, [floats([1, 2]), floats([nan, 1.5])], [[0, 1], [2, 1]]),
    Sample("searchsorted_rows_differ", both_sides, [ints([1, 2]), ints([[1], [2]])], raises=INVALID),
    Sample("invert_permutation", lambda tf, x: tf.math.invert_permutation(x), [ints([2, 0, 1])], [1, 2, 0]),
    Sample("not_a_permutation", lambda tf, x: tf.math.invert_permutation(x), [ints([1, 1, 0])], raises=INVALID),
    Sample(
        "monotony",
        lambda tf, x: [tf.math.is_non_decreasing(x), tf.math.is_strictly_increasing(x)],
        [ints([[1, 2], [2, 3]])],
        [1, 0],
    ),
]
