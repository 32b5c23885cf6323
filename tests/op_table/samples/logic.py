import numpy as np
from op_table.sample import Sample, floats, ints, normal

P, Q = np.array([True, True, False, False]), np.array([True, False, True, False])
WORDS = np.array([b"a", b"a\0"], object)


def comparisons(tf, x, y):
    return [x == y, x != y, x < y, x <= y, x > y, x >= y]


def on_bits(tf, x, y):
    return [x & y, x | y, x ^ y, ~x]


def shifts(tf, x, y):
    return [tf.bitwise.left_shift(x, y), tf.bitwise.right_shift(x, y)]


SAMPLES = [
    Sample(
        "comparisons",
        comparisons,
        [floats([1, 2, 3, np.nan]), floats([[2]])],
        lambda x, y: comparisons(np, x, y),
        smooth=False,
    ),
    Sample("booleans", on_bits, [P, Q], on_bits(np, P, Q)),
    Sample("bits", on_bits, [ints([12, -1], "int8"), ints(10, "int8")], [[8, 10], [14, -1], [6, -11], [-13, 0]]),
    Sample("shifts", shifts, [ints([-8, 1, 8]), ints([1, 40, -1])], [[-16, -(2**31), 8], [-4, 0, 8]]),
    Sample("unsigned_shifts", shifts, [ints([200], "uint8"), ints(1, "uint8")], [[144], [100]]),
    Sample("strings", lambda tf, x: [x == "a", tf.not_equal(x, x)], [WORDS], [[1, 0], [0, 0]], compiles=False),
    Sample(
        "incomparable_shapes",
        lambda tf, x, y: [x == y, x != y],
        [ints([1, 2]), ints([1, 2, 3])],
        [0, 1],
        any_size=False,
    ),
    Sample(
        "select", lambda tf, x, y: tf.where(P, x, y) ** 2, [normal(2, 4), normal()], lambda x, y: np.where(P, x, y) ** 2
    ),
    Sample(
        "equal_needs_broadcasting",
        lambda tf, x, y: tf.equal(x, y),
        [ints([1, 2]), ints([1, 2, 3])],
        raises="InvalidArgumentError",
    ),
    Sample("equal_needs_one_dtype", lambda tf, x, y: x == y, [ints(1), floats(1)], raises="InvalidArgumentError"),
    Sample("bits_of_floats", lambda tf, x: tf.bitwise.invert(x), [floats(1)], raises="InvalidArgumentError"),
]
