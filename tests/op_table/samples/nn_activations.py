import numpy as np
from op_table.sample import Sample, floats, ints, normal

X = normal(2, 3) * 4
KINKS = floats([-1, 0, 1, 6, 7, np.nan])

SAMPLES = [
    Sample("relu", lambda tf, x: tf.nn.relu(x) ** 2, [X], np.maximum(X, 0) ** 2),
    Sample("relu_kinks", lambda tf, x: tf.nn.relu(x), [KINKS], [0, 0, 1, 6, 7, np.nan], smooth=False),
    Sample("relu6_kinks", lambda tf, x: tf.nn.relu6(x), [KINKS], [0, 0, 1, 6, 6, np.nan], smooth=False),
    Sample("relu6", lambda tf, x: tf.nn.relu6(x) ** 2, [floats([-1, 2, 7])], [0, 4, 36]),
    Sample(
        "rectified_integers",
        lambda tf, x: (tf.nn.relu(x), tf.nn.relu6(x), tf.nn.leaky_relu(x)),
        [ints([-5, 9])],
        ([0, 9], [0, 6], [-1, 9]),
    ),
    Sample("leaky_kinks", lambda tf, x: tf.nn.leaky_relu(x), [KINKS], [-0.2, 0, 1, 6, 7, np.nan], smooth=False),
    Sample("steep_leak", lambda tf, x: tf.nn.leaky_relu(x, 2.0) ** 2, [floats([-1, 3])], [4, 9]),
    Sample("leak_is_a_number", lambda tf, x: tf.nn.leaky_relu(x, tf.constant(0.5)), [X], raises="TypeError"),
    Sample("crelu", lambda tf, x: tf.nn.crelu(x), [floats([[-1, 2]])], [[0, 2, 1, 0]]),
    Sample("elu", lambda tf, x: tf.nn.elu(x), [X], np.where(X > 0, X, np.expm1(X))),
    Sample("selu", lambda tf, x: tf.nn.selu(x), [floats([-1, 2])], [-1.1113307, 2.101402]),
    Sample("elu_extremes", lambda tf, x: (tf.nn.elu(x), tf.nn.selu(x)), [floats([-np.inf, 0, 200])], smooth=False),
    Sample("elu_of_integers", lambda tf, x: tf.nn.elu(x), [ints([1])], raises="InvalidArgumentError"),
    Sample("gelu_is_exact", lambda tf, x: tf.nn.gelu(x), [floats([-3, 0, 1])], [-0.00404969, 0, 0.8413447]),
    Sample("gelu_by_tanh", lambda tf, x: tf.nn.gelu(x, True), [floats([-3, 0, 1])], [-0.00363739, 0, 0.841192]),
    Sample("gelu_of_integers", lambda tf, x: tf.nn.gelu(x), [ints([1])], raises="ValueError"),
    Sample(
        "silu",
        lambda tf, x, beta: (tf.nn.silu(x), tf.nn.swish(x, beta)),
        [X, floats(2)],
        (X / (1 + np.exp(-X)), X / (1 + np.exp(-2 * X))),
    ),
    Sample(
        "half_precision",
        lambda tf, x: [f(x) for f in (tf.nn.relu, tf.nn.leaky_relu, tf.nn.selu, tf.nn.gelu, tf.nn.softmax)],
        [normal(4, dtype="bfloat16")],
        smooth=False,
    ),
]
