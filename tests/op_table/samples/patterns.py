import numpy as np
import scipy.linalg
from op_table.sample import Sample, floats, ints, normal

IMAGES = np.arange(1, 71, dtype="float32").reshape(2, 5, 7, 1)
XLA_ONLY = "TensorFlow has this op only in compiled functions."


def glimpse(centered, normalized):
    offsets = [[0.5, 0.5], [-0.6, 0.9]]
    return lambda tf, x: tf.image.extract_glimpse(x, [1, 3], offsets, centered, normalized, "zero")[:, 0, :, 0]


def noisy_glimpse(noise):
    def call(tf, x):
        found = tf.image.extract_glimpse(x, [3, 3], [[9.0, 9.0]] * 2, noise=noise)
        low, high = tf.reduce_min(found, [1, 2, 3]), tf.reduce_max(found, [1, 2, 3])
        return (low >= tf.reduce_min(x, [1, 2, 3])) & (low < high) & (high <= tf.reduce_max(x, [1, 2, 3]))

    return call


def uses(operator, x):
    return operator.matmul(x), operator.matmul(x, adjoint=True), operator.solve(x), operator.determinant()


def of_dense(matrix, x):
    return [matrix @ x, matrix.T @ x, np.linalg.solve(matrix, x), np.linalg.det(matrix)]


def cubes(x):
    return np.lib.stride_tricks.sliding_window_view(x, (2, 1, 2), (1, 2, 3)).transpose(0, 1, 2, 3, 5, 6, 7, 4)


SAMPLES = [
    Sample("glimpse", glimpse(True, True), [IMAGES], [[25, 26, 27], [41, 42, 0]]),
    Sample("glimpse_from_centre", glimpse(True, False), [IMAGES], [[26, 27, 28], [47, 48, 49]]),
    Sample("glimpse_from_corner", glimpse(False, True), [IMAGES], [[18, 19, 20], [0, 0, 0]]),
    *(Sample(f"glimpse_{noise}", noisy_glimpse(noise), [IMAGES], [True, True]) for noise in ("uniform", "gaussian")),
    Sample(
        "volume_patches",
        lambda tf, x: tf.extract_volume_patches(x, [1, 2, 1, 2, 1], [1, 1, 1, 2, 1], "VALID"),
        [normal(1, 3, 2, 4, 2)],
        lambda x: cubes(x)[:, :, :, ::2].reshape(1, 2, 2, 2, 8),
    ),
    Sample(
        "approx_min_k",
        lambda tf, x: tf.math.approx_min_k(x, 1, 0),
        [floats([[1, 5, 3], [4, 2, 9]])],
        lambda x: [floats([[1, 2, 3]]), ints([[0, 1, 0]])],
        differs=XLA_ONLY,
    ),
    Sample("approx_max_k", lambda tf, x: tf.nn.approx_max_k(x, 2)[0], [floats([1, 5, 3])], [5, 3], differs=XLA_ONLY),
    Sample("guarantee_const", lambda tf, x: tf.guarantee_const(x), [ints([1, 2])], [1, 2]),
    Sample(
        "gcd", lambda tf, x, y: tf.experimental.numpy.gcd(x, y), [ints([[0], [-12], [21]]), ints([0, 18, -14])], np.gcd
    ),
    Sample(
        "lcm", lambda tf, x, y: tf.experimental.numpy.lcm(x, y), [ints([[0], [-12], [21]]), ints([0, 18, -14])], np.lcm
    ),
    Sample("sobol", lambda tf: tf.math.sobol_sample(3, 2, 2), [], [[0.25, 0.75, 0.75], [0.375, 0.375, 0.625]]),
    Sample(
        "logm",
        lambda tf, x: tf.linalg.logm(tf.cast(tf.stop_gradient(x), tf.complex64)),
        [floats([[1, 2], [0, 1]])],
        [[0, 2], [0, 0]],
        smooth=False,
        compiles=False,
    ),
    Sample(
        "permutation_operator",
        lambda tf, x: uses(tf.linalg.LinearOperatorPermutation([1, 2, 0], x.dtype), x),
        [normal(2, 3, 2)],
        lambda x: of_dense(np.eye(3)[[1, 2, 0]], x),
    ),
    Sample(
        "householder_operator",
        lambda tf, v, x: uses(tf.linalg.LinearOperatorHouseholder(v), x),
        [normal(3), normal(3, 2)],
        lambda v, x: of_dense(np.eye(3) - 2 * np.outer(v, v) / (v @ v), x),
    ),
    Sample(
        "toeplitz_operator",
        lambda tf, col, row, x: uses(tf.linalg.LinearOperatorToeplitz(col, row), x),
        [floats([3, 1, 0.5]), floats([9, -1, 2]), normal(3, 2)],
        lambda col, row, x: of_dense(scipy.linalg.toeplitz(col, row), x),
    ),
]
