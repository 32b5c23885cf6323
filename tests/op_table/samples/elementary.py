import numpy as np
from op_table.sample import Sample, floats, ints, normal, uniform

inf, nan = np.inf, np.nan
X, UNIT, Z = normal(2, 3), uniform(0.1, 0.9, 4), normal(3, dtype="complex64") / 2
FORMULAS = {
    "rsqrt": lambda x: x**-0.5,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "softplus": lambda x: np.log1p(np.exp(x)),
    "softsign": lambda x: x / (1 + abs(x)),
    "log_sigmoid": lambda x: -np.log1p(np.exp(-x)),
}
ANALYTIC = "exp expm1 log1p square sqrt rsqrt reciprocal tanh sigmoid"
CIRCULAR = "sin cos tan asin acos atan sinh cosh asinh atanh"
GUARDED = "multiply_no_nan divide_no_nan xdivy xlogy xlog1py"


def several(name, functions, inputs, expected=None, **options):
    names = functions.split()
    return Sample(
        name,
        lambda tf, *operands: [getattr(tf.math, each)(*operands) for each in names],
        inputs,
        expected or (lambda *arrays: [(FORMULAS.get(each) or getattr(np, each))(*arrays) for each in names]),
        **options,
    )


SAMPLES = [
    several("real", ANALYTIC, [UNIT]),
    several("complex", ANALYTIC, [Z]),
    several("half", ANALYTIC, [UNIT.astype("float16")]),
    several("bfloat16", "exp tanh sigmoid softplus square", [normal(3, dtype="bfloat16")]),
    several("activations", "softplus softsign log_sigmoid", [X]),
    several(
        "far_out", "sigmoid softplus log_sigmoid tanh", [floats([-200, 200])], [[0, 1], [0, 200], [-200, 0], [-1, 1]]
    ),
    several("circular", CIRCULAR, [UNIT]),
    several("complex_circular", CIRCULAR, [Z]),
    Sample("acosh", lambda tf, x: tf.acosh(x), [UNIT + 1.1], np.acosh),
    Sample("atan2", lambda tf, y, x: tf.atan2(y, x), [X, normal(3)], np.atan2),
    several("rounding", "floor ceil round rint", [floats([-1.5, 0.5, 2.5, 2.7])], smooth=False),
    several("of_integers", "round square", [ints([-3, 2])]),
    several(
        "classes", "is_nan is_inf is_finite", [floats([1, -inf, nan])], [[0, 0, 1], [0, 1, 0], [1, 0, 0]], smooth=False
    ),
    Sample("nextafter", lambda tf, x, y: tf.math.nextafter(x, y), [X, floats(9)], np.nextafter, tolerance=0),
    Sample("sqrt_at_zero", lambda tf, x: tf.sqrt(x), [floats([0, 4])], [0, 2], smooth=False),
    Sample("masked_sqrt", lambda tf, x: tf.where(x > 0, tf.sqrt(x), 0), [floats([0, 4, -1])], [0, 2, 0], smooth=False),
    Sample("masked_log", lambda tf, x: tf.where(x > 0, tf.math.log(x), 0), [floats([0, 1])], [0, 0], smooth=False),
    Sample("sqrt_of_integers", lambda tf, x: tf.sqrt(x), [ints(4)], raises="InvalidArgumentError"),
    several("guarded", GUARDED, [X, UNIT[:3]], lambda x, y: [x * y, x / y, x / y, x * np.log(y), x * np.log1p(y)]),
    several(
        "complex_guarded",
        GUARDED,
        [Z, Z[::-1] + 1],
        lambda x, y: [x * y, x / y, x / y, x * np.log(y), x * np.log1p(y)],
        differs="TensorFlow leaves the conjugate out of these gradients.",
    ),
    several(
        "zero_second", "multiply_no_nan divide_no_nan", [floats([inf, 0, 2]), floats(0)], [[0] * 3] * 2, smooth=False
    ),
    several("zero_first", "xdivy xlogy xlog1py", [floats([0, 0]), floats([0, 2])], [[0] * 2] * 3, smooth=False),
    Sample("divide_no_nan_of_integers", lambda tf, x: tf.math.divide_no_nan(3, x), [ints([2, 0])], [1.5, 0]),
    Sample("reciprocal_no_nan", lambda tf, x: tf.math.reciprocal_no_nan(x), [floats([4, 0])], [0.25, 0], smooth=False),
]
