import ml_dtypes
import numpy as np
from op_table.sample import Sample, floats, ints, normal

INVALID = "InvalidArgumentError"
inf, nan = np.inf, np.nan
CUBE, X, Z = normal(2, 3, 2), normal(2, 3), normal(2, 3, dtype="complex64")
FORMULAS = {
    "variance": np.var,
    "logsumexp": lambda x, **options: np.log(np.exp(x).sum(**options)),
    "euclidean_norm": lambda x, **options: np.sqrt((abs(x) ** 2).sum(**options)),
}
ALL = "sum mean prod max min logsumexp variance std euclidean_norm"


def several(name, functions, x, axis=None, keepdims=False, expected=None, **options):
    names = functions.split()
    return Sample(
        name,
        lambda tf, x: [getattr(tf.math, f"reduce_{each}")(x, axis, keepdims) for each in names],
        [x],
        expected or (lambda x: [(FORMULAS.get(n) or getattr(np, n))(x, axis=axis, keepdims=keepdims) for n in names]),
        **options,
    )


def scans(function):
    return lambda tf, x: [getattr(tf.math, function)(x, -1, e, r) for e in (False, True) for r in (False, True)]


SAMPLES = [
    Sample(
        "raw_with_axes_from_the_run",
        lambda tf, x, axes: tf.raw_ops.Prod(input=x, axis=axes),
        [floats([[1, 2, 3], [4, 5, 6]]), ints([1])],
        [6, 120],
        compiles=False,
    ),
    several("everything", ALL, X),
    several("one_axis", ALL, X, -1),
    several("two_axes", ALL, CUBE, (2, 0)),
    several("kept_axes", ALL, CUBE, (1,), True),
    several("no_axes", "sum mean prod max logsumexp", X, ()),
    several("complex", "sum mean prod variance", Z, 0),
    several("half", "sum mean prod max", X.astype("float16"), 1),
    several("booleans", "all any", np.array([[True, False], [True, True]]), 1),
    several("integer_means", "mean max", ints([[1, 2], [-1, -2]]), 1, expected=[[1, -1], [2, -1]]),
    several("small_integers", "sum mean", ints([100, 100], "int8"), expected=[-56, 100]),
    several("empty", "sum mean prod max min", normal(0), expected=[0, nan, 1, -inf, inf], smooth=False),
    several("empty_integers", "max min", ints([]), expected=[-(2**31), 2**31 - 1]),
    several("ties", "max min", floats([[1, 3, 3], [2, 2, 2]]), 1, smooth=False),
    several("nan", "max min", floats([1, nan, 3]), smooth=False),
    several("zeros", "prod sum", floats([[0, 2, 3], [0, 0, 5], [1, 2, 4]]), 1),
    several("far_out", "logsumexp", floats([[1e3, 1e3], [-inf, -inf]]), 1, expected=[1000.6931, -inf], smooth=False),
    Sample(
        "many_bfloat16",
        lambda tf, x: tf.reduce_sum(x, 0, True),
        [np.ones(5000, ml_dtypes.bfloat16)],
        [4992],
        smooth=False,
    ),
    Sample("tensor_axis", lambda tf, x: tf.reduce_sum(x, tf.range(1, len(x.shape))), [CUBE], CUBE.sum((1, 2))),
    Sample("l2_normalize", lambda tf, x: tf.math.l2_normalize(x, 1), [X], X / np.linalg.norm(X, axis=1, keepdims=True)),
    Sample("l2_normalize_complex", lambda tf, z: tf.math.l2_normalize(z), [Z], Z / np.linalg.norm(Z)),
    Sample("axis_out_of_range", lambda tf, x: tf.reduce_mean(x, 2), [X], raises=INVALID),
    Sample("axis_twice", lambda tf, x: tf.reduce_sum(x, [0, -2]), [X], raises=INVALID),
    Sample("sum_of_booleans", lambda tf, x: tf.reduce_sum(x), [np.array([True])], raises=INVALID),
    Sample("std_of_integers", lambda tf, x: tf.math.reduce_std(x), [ints([1, 2])], raises="TypeError"),
    Sample("cumsum", scans("cumsum"), [floats([1, 2, 4])], [[1, 3, 7], [7, 6, 4], [0, 1, 3], [6, 4, 0]]),
    Sample("cumprod", scans("cumprod"), [floats([3, 2, 4])], [[3, 6, 24], [24, 8, 4], [1, 3, 6], [8, 4, 1]]),
    Sample("cumprod_at_zeros", scans("cumprod"), [floats([[3, 0, 4, 2], [2, 0, 5, 0]])], smooth=False),
    Sample(
        "cumsum_takes_the_first_axis",
        lambda tf, x: tf.cumsum(x),
        [ints([[100, 1], [100, 2]], "int8")],
        [[100, 1], [-56, 3]],
    ),
    Sample("cumulative_logsumexp", lambda tf, x: tf.math.cumulative_logsumexp(x, 1), [X], np.log(np.exp(X).cumsum(1))),
    Sample(
        "cumulative_logsumexp_backward", lambda tf, x: tf.math.cumulative_logsumexp(x, 1, True, True)[:, :-1], [X * 50]
    ),
    Sample("cumsum_of_a_scalar", lambda tf, x: tf.cumsum(x), [floats(1)], raises=INVALID),
]
