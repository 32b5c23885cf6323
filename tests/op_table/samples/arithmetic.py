import numpy as np
from op_table.sample import Sample, floats, ints, normal, uniform

INVALID = "InvalidArgumentError"
X, ROW, POSITIVE = normal(2, 3), normal(3), uniform(0.5, 2, 2, 1)
Z, W = normal(2, 3, dtype="complex64"), normal(3, dtype="complex64")
WORDS = np.array([b"a", b"b\0"], object)
inf, nan = np.inf, np.nan


def four(tf, x, y):
    return [tf.add(x, y), tf.subtract(x, y), tf.multiply(x, y), tf.divide(x, y), tf.negative(x)]


def four_in_numpy(x, y):
    return [x + y, x - y, x * y, x / y, -x]


def quotients(tf, x, y):
    return [x // y, x % y, tf.truncatediv(x, y), tf.truncatemod(x, y)]


SAMPLES = [
    Sample("broadcast", four, [X, ROW], four_in_numpy),
    Sample("complex", four, [Z, W], four_in_numpy),
    Sample("half", four, [X.astype("float16"), POSITIVE.astype("float16")], four_in_numpy),
    Sample("bfloat16", four, [normal(3, dtype="bfloat16"), normal(dtype="bfloat16")], four_in_numpy),
    Sample("integers", four, [ints([7, -7]), ints(2)], [[9, -5], [5, -9], [14, -14], [3.5, -3.5], [-7, 7]]),
    Sample("small_integers", lambda tf, x: [x + x, x / 8], [ints([100], "int8")], [[-56], [12.5]]),
    Sample("add_n", lambda tf, x, y: [tf.add_n([x, y, x]), tf.math.accumulate_n([x, y])], [X, X * 2], [X * 4, X * 3]),
    Sample("join_strings", lambda tf, x: ["<" + x, tf.add(x, x)], [WORDS], [b"<" + WORDS, WORDS * 2], compiles=False),
    Sample(
        "integer_quotients",
        quotients,
        [ints([-7, 7, -7, 6]), ints([2, -2, -2, 3])],
        [[-4, -4, 3, 2], [1, -1, -1, 0], [-3, -3, 3, 2], [-1, 1, -1, 0]],
    ),
    Sample("float_quotients", quotients, [floats([-7.5, 7.5]), floats(2)], [[-4, 3], [0.5, 1.5], [-3, 3], [-1.5, 1.5]]),
    Sample("float_remainder", lambda tf, x, y: x % y, [X * 5, POSITIVE], lambda x, y: x % y),
    Sample("power", lambda tf, x, y: [x**y, y**2, 2**y], [POSITIVE, ROW], lambda x, y: [x**y, y**2, 2**y]),
    Sample("complex_power", lambda tf, x, y: tf.pow(x, y), [Z, W], np.power),
    Sample("integer_power", lambda tf, x, y: x**y, [ints([2, -3, 0]), ints([10, 3, 0])], [1024, -27, 1]),
    Sample("power_edges", lambda tf, x, y: x**y, [floats([-2, 0, 0]), floats([2, 0, 3])], [4, 1, 0], smooth=False),
    Sample("log", lambda tf, x, z: [tf.math.log(x), tf.math.log(z)], [POSITIVE, W], [np.log(POSITIVE), np.log(W)]),
    Sample("no_warnings", lambda tf, x: [tf.math.log(x), 1 / x], [floats(0)], [-inf, inf], smooth=False),
    Sample(
        "abs_and_sign", lambda tf, x: [abs(x), tf.sign(x)], [floats([-2, 0, 3])], [[2, 0, 3], [-1, 0, 1]], smooth=False
    ),
    Sample("complex_abs_and_sign", lambda tf, z: [tf.abs(z), tf.sign(z)], [Z], [abs(Z), Z / abs(Z)]),
    Sample("extremes", lambda tf, x, y: [tf.maximum(x, y), tf.minimum(x, y) ** 2], [X, ROW]),
    Sample(
        "extremes_of_ties_and_nan",
        lambda tf, x, y: [tf.maximum(x, y), tf.minimum(x, y)],
        [floats([1, 0, nan]), floats(0)],
        [[1, 0, nan], [0, 0, nan]],
        smooth=False,
    ),
    Sample("squared_difference", lambda tf, x, y: tf.math.squared_difference(x, y), [X, ROW], (X - ROW) ** 2),
    Sample(
        "squared_distance", lambda tf, x, y: tf.math.real(tf.math.squared_difference(x, y)), [Z, W], abs(Z - W) ** 2
    ),
    Sample("polyval", lambda tf, x, c: tf.math.polyval([2.0, c, -1.0], x), [X, ROW], 2 * X**2 + ROW * X - 1),
    Sample("scalar_mul", lambda tf, c, x: tf.scalar_mul(c, x), [floats(3), X], 3 * X),
    Sample(
        "python_operands",
        lambda tf, x: [1 + x, tf.multiply(2, x), tf.maximum(0, x), tf.divide(1, 2), tf.divide(3, x)],
        [floats(2)],
        [3, 4, 2, 0.5, 1.5],
    ),
    Sample("numpy_operands", lambda tf, x: [x + np.array([1.5]), np.array([2.5]) * x], [ints([1])], [[2], [2]]),
    Sample(
        "product_of_booleans", lambda tf, p, n: [p * p, n * p, p * 2], [np.array([True, False]), ints(3)], [[1, 0]] * 3
    ),
    Sample(
        "builtin_round",
        lambda tf, x: [round(x), round(x, 1)],
        [floats([2.5, 1.26])],
        [[2, 1], [2.5, 1.3]],
        smooth=False,
    ),
    Sample("mixed_dtypes", lambda tf, x, y: x + y, [X, ints(1)], raises=INVALID),
    Sample("python_int_added_first", lambda tf, x: tf.add(1, x), [X], raises=INVALID),
    Sample("float_plus_integers", lambda tf, x: x + 1.5, [ints(1)], raises=INVALID),
    Sample("float_times_integers", lambda tf, x: x * 1.5, [ints(1)], raises="TypeError"),
    Sample("none_operand", lambda tf, x: x - None, [X], raises="ValueError"),
    Sample("sum_of_booleans", lambda tf, x: x + x, [np.array(True)], raises=INVALID),
    Sample("quotient_of_booleans", lambda tf, x: x / x, [np.array(True)], raises="TypeError"),
    Sample("shape_mismatch", lambda tf, x, y: x * y, [X, normal(2)], raises=INVALID),
    Sample("add_n_does_not_broadcast", lambda tf, x, y: tf.add_n([x, y]), [X, ROW], raises=INVALID),
    Sample("integer_division_by_zero", lambda tf, x, y: x // y, [ints(1), ints([1, 0])], raises=INVALID),
    Sample("integer_remainder_by_zero", lambda tf, x, y: x % y, [ints(1), ints(0)], raises=INVALID),
    Sample("negative_integer_power", lambda tf, x, y: x**y, [ints(2), ints(-1)], raises=INVALID),
]
