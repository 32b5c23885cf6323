import numpy as np
from op_table.sample import Sample, floats, ints, normal

SEED, OTHER_SEED = ints([1, 2]), ints([3, 4], "int64")
LOGITS = floats([[0, 1, 2], [2, 0, -1]])
INVALID = "InvalidArgumentError"
OWN_METHOD = "The distribution is the same, but the method of sampling is not."
UNIFORMS = {
    "float16": [0.5429688, 0.2353516, 0.0605469, 0.8935547, 0.1435547],
    "bfloat16": [0.34375, 0.8828125, 0.484375, 0.1484375, 0.1484375],
    "float32": [0.8440604, 0.1920453, 0.9962232, 0.1603874, 0.2719902],
    "float64": [0.7524838, 0.9697858, 0.1759223, 0.8555557, 0.5148119],
}


def after_seed(seed, function):
    def seeded(tf, *inputs):
        tf.random.set_seed(seed)
        return function(tf.random, *inputs)

    return seeded


def stateless(name, function, *inputs, seed=SEED, **options):
    return Sample(name, lambda tf, *tensors: function(tf.random, *tensors), [seed, *inputs], **options)


SAMPLES = [
    stateless(
        "uniform",
        lambda r, s: [r.stateless_uniform([5], s, dtype=dtype) for dtype in UNIFORMS],
        expected=list(UNIFORMS.values()),
    ),
    stateless("negative_seed", lambda r, s: r.stateless_uniform([2], s), seed=-SEED, expected=[0.9426836, 0.5212799]),
    stateless(
        "uniform_bounds",
        lambda r, s, low, high: r.stateless_uniform([2, 3], s, low, high, low.dtype),
        floats([-1, 0, 1]),
        floats(4),
    ),
    Sample(
        "shape_of_input",
        lambda tf, s, x: x * tf.random.stateless_normal(tf.shape(x), s, dtype=x.dtype),
        [SEED, normal(2, 3)],
    ),
    stateless("empty", lambda r, s: [r.stateless_normal([0, 2], s), r.stateless_uniform([0], s, 3, 3, "int32")]),
    stateless(
        "integers",
        lambda r, s, high: [
            r.stateless_uniform([4], s, -5, high, "int32"),
            r.stateless_uniform([2], s, -(2**62), 2**63 - 1, "int64"),
        ],
        ints(100),
        expected=[[35, 24, 49, 79], [2853194127853226540, -3020640380669426626]],
    ),
    stateless(
        "whole_range",
        lambda r, s: [r.stateless_uniform([2], s, None, None, dtype) for dtype in ("uint32", "uint64")],
        expected=[[1105988140, 1738052849], [7464880146280614444, 1591045637757961278]],
    ),
    stateless(
        "new_seeds",
        lambda r, s: [r.split(s, 1), r.fold_in(s, 3)],
        expected=[[[1105988140, 1738052849]], [1105988140, 3]],
    ),
    stateless(
        "normal",
        lambda r, s: [r.stateless_normal([3], s, dtype=dtype) for dtype in ("float16", "float32", "float64")],
        expected=[[0.544, 0.2074, 0.07355], [0.5441101, 0.2073803, 0.0735643], [-0.1423118, 0.7406072, -1.4690477]],
    ),
    stateless(
        "normal_parameters",
        lambda r, s, mean, stddev: r.stateless_normal([2, 3], s, mean, stddev, mean.dtype),
        floats([[1], [2]]),
        floats([1, 2, 3]),
    ),
    stateless(
        "truncated_normal",
        lambda r, s: [r.stateless_truncated_normal([6], s, dtype=dtype) for dtype in ("float32", "float64")],
        seed=OTHER_SEED,
        expected=[
            [-0.1739338, 1.6723547, 0.3481702, -1.7038907, 0.638519, -1.3099246],
            [-0.3310846, 0.0278124, -0.3426618, 0.7552056, -0.5822818, -0.4386314],
        ],
    ),
    stateless(
        "categorical",
        lambda r, s, x: [r.stateless_categorical(x, 2, s), r.stateless_categorical(x, 6, s, "int32")],
        LOGITS,
        expected=[[[2, 2], [0, 1]], [[2, 2, 1, 2, 2, 2], [0, 0, 0, 0, 0, 0]]],
    ),
    stateless(
        "logits_not_finite",
        lambda r, s, x: r.stateless_categorical(x, 1, s),
        floats([[-np.inf, -np.inf], [np.inf, 0], [np.nan, 0], [900, -np.inf]]),
        expected=[[2], [1], [1], [0]],
        smooth=False,
    ),
    stateless(
        "shuffle",
        lambda r, s, x: r.experimental.stateless_shuffle(x, s),
        floats(range(8)),
        expected=[4, 2, 1, 7, 3, 6, 0, 5],
    ),
    stateless("shuffle_scalar", lambda r, s, x: r.experimental.stateless_shuffle(x, s), ints(4), expected=4),
    stateless(
        "shuffle_strings",
        lambda r, s, x: r.experimental.stateless_shuffle(x, s),
        np.array([[b"a"], [b"b"], [b"c"]], object),
        compiles=False,
    ),
    stateless(
        "gamma",
        lambda r, s, alpha, beta: r.stateless_gamma([2, 3], s, alpha, beta),
        floats([0.5, 3, 2e5]),
        floats([[1], [2]]),
        smooth=False,
        differs=OWN_METHOD,
    ),
    stateless("poisson", lambda r, s, x: r.stateless_poisson([4, 3], s, x), floats([0, 3, 50]), differs=OWN_METHOD),
    stateless(
        "binomial",
        lambda r, s, n, p: r.stateless_binomial([4, 3], s, n, p),
        floats([8, 8, 200]),
        floats([0.25, 0.75, 0.5]),
        smooth=False,
        differs=OWN_METHOD,
    ),
    stateless(
        "certain_binomial",
        lambda r, s, n, p: r.stateless_binomial([5], s, n, p, "float32"),
        floats([10, 10, 10, 0, 10]),
        floats([0, 1, -0.5, 0.5, np.nan]),
        expected=[0, 10, 0, 0, np.nan],
        smooth=False,
    ),
    stateless(
        "bounded_normal",
        lambda r, s, low, high: r.stateless_parameterized_truncated_normal([2, 3], s, 0.5, 2.0, low, high),
        floats([-1, 3, -4]),
        floats([1, 6, -3]),
        differs=OWN_METHOD,
    ),
    Sample(
        "global_seed",
        after_seed(1234, lambda r: [r.uniform([1]), r.uniform([1]), r.normal([2])]),
        expected=[[0.5380393], [0.3253647], [0.9588323, -0.3325803]],
        differs_in_graphs=True,
    ),
    Sample(
        "op_seed",
        after_seed(
            1234, lambda r: [r.uniform([1], seed=1), r.uniform([1], seed=1), r.normal([1], seed=1), r.uniform([1])]
        ),
        expected=[[0.1689806], [0.7539084], [-0.3236485], [0.5380393]],
        differs_in_graphs=True,
    ),
    Sample(
        "seeds_from_tensors",
        lambda tf, seed, own: after_seed(seed, lambda r: [r.uniform([1], seed=own), r.uniform([1])])(tf),
        [ints(1234), ints(1)],
        expected=[[0.1689806], [0.5380393]],
        compiles=False,
        has_no_form=True,
        differs="TensorFlow takes only Python numbers as seeds.",
    ),
    Sample("both_seeds_zero", after_seed(0, lambda r: r.uniform([1], seed=0)), expected=[0.019757]),
    Sample(
        "op_seed_alone",
        after_seed(None, lambda r: [r.uniform([1], seed=1), r.uniform([1], seed=1)]),
        expected=[[0.2390374], [0.2226712]],
        differs_in_graphs=True,
        compiles=False,
    ),
    Sample(
        "op_seeded_choices",
        after_seed(5, lambda r, x, y: [[r.shuffle(x, seed=2), r.categorical(y, 3, seed=2)] for _ in range(2)]),
        [floats(range(6)), LOGITS],
        [[1, 5, 0, 4, 2, 3], [[1, 1, 1], [0, 0, 0]], [1, 2, 4, 5, 3, 0], [[2, 2, 2], [0, 0, 0]]],
        smooth=False,
        differs_in_graphs=True,
    ),
    Sample(
        "parameter_axes_last",
        after_seed(5, lambda r, x: [r.gamma([2], x, [[1.0], [2.0]]), r.poisson([2], x, "int64")]),
        [floats([1, 2, 3])],
        smooth=False,
        differs=OWN_METHOD,
    ),
    stateless("short_seed", lambda r, s: r.stateless_normal([2], s), seed=ints(1), raises=INVALID),
    stateless("float_seed", lambda r, s: r.stateless_normal([2], s), seed=floats([1, 2]), raises=INVALID),
    stateless("scalar_shape", lambda r, s: r.stateless_normal(2, s), raises=INVALID),
    stateless("negative_size", lambda r, s: r.stateless_normal([-1], s), raises=INVALID),
    stateless("integer_normal", lambda r, s: r.stateless_normal([2], s, 0, 1, "int32"), raises=INVALID),
    stateless("threefry", lambda r, s: r.stateless_normal([2], s, alg="threefry"), raises="UnimplementedError"),
    stateless("no_maxval", lambda r, s: r.uniform([2], dtype="int32"), raises="ValueError"),
    stateless("narrow_integers", lambda r, s: r.uniform([2], 0, 5, "int8"), raises="ValueError"),
    stateless("empty_range", lambda r, s, n: r.stateless_uniform([2], s, 3, n, "int32"), ints(3), raises=INVALID),
    stateless("vector_bound", lambda r, s: r.stateless_uniform([2], s, [0, 1], 3, "int32"), raises=INVALID),
    stateless("vector_logits", lambda r, s, x: r.stateless_categorical(x, 1, s), floats([1, 2]), raises=INVALID),
    stateless("no_classes", lambda r, s, x: r.stateless_categorical(x, 1, s), normal(2, 0), raises=INVALID),
    stateless("negative_samples", lambda r, s, x: r.stateless_categorical(x, -1, s), LOGITS, raises=INVALID),
    stateless("shape_lacks_parameters", lambda r, s, x: r.stateless_gamma([2, 3], s, x), floats([1]), raises=INVALID),
    stateless(
        "crossed_bounds",
        lambda r, s, low: r.stateless_parameterized_truncated_normal([2], s, minvals=low),
        floats(3),
        raises=INVALID,
    ),
]
