"""What the op table cannot say about linear algebra. The literals are TensorFlow's results, or closed forms."""

import numpy as np
import pytest

import tenfold as tf

SINGULAR = [[1.0, 2.0], [2.0, 4.0]]
REGULAR = [[2.0, 1.0], [1.0, 3.0]]


@pytest.fixture(params=["eager", "compiled"])
def run(request):
    def call(function, *values):
        staged = tf.function(function, jit_compile=True) if request.param == "compiled" else function
        return tf.nest.map_structure(np.asarray, staged(*map(tf.constant, values)))

    return call


def gradient_of(function):
    def gradient(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(x)
        return tape.gradient(y, x)

    return gradient


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("size", [2, 5])
def test_cholesky_gives_nan_only_for_the_matrix_that_is_not_positive_definite(run, size):
    bad = np.diag([4.0] * (size - 1) + [-1.0])
    good, failed = run(tf.linalg.cholesky, np.stack([4 * np.eye(size), bad]))
    assert_close(good, 2 * np.eye(size))
    assert np.isnan(failed[np.tril_indices(size)]).all()


@pytest.mark.parametrize("size", [2, 5])
def test_the_unused_triangle_may_hold_anything(run, size):
    x = 4 * np.eye(size) + np.triu(np.full((size, size), np.nan), 1)
    assert_close(run(tf.linalg.cholesky, x), 2 * np.eye(size))
    assert_close(run(tf.linalg.triangular_solve, x, np.eye(size)), np.eye(size) / 4)
    assert_close(run(tf.linalg.eigvalsh, x), [4] * size)


def test_the_cholesky_gradient_is_symmetric(run):
    assert_close(run(gradient_of(tf.linalg.cholesky), REGULAR), [[0.255834, 0.195440], [0.195440, 0.316228]])


def test_a_singular_triangular_system_gives_infinity(run):
    assert_close(run(tf.linalg.triangular_solve, [[0.0]], [[2.0]]), [[np.inf]])


def test_a_matrix_is_singular_even_if_its_multiplier_is_not_exact(run):
    with pytest.raises(tf.errors.InvalidArgumentError, match="not invertible"):
        run(tf.linalg.inv, [[3.0, 6.0], [1.0, 2.0]])


def test_determinants_have_finite_gradients_at_a_singular_matrix(run):
    def by_rows(function):
        return lambda batch: tf.vectorized_map(gradient_of(function), batch)

    assert_close(run(by_rows(tf.linalg.det), [SINGULAR, REGULAR]), [[[4, -2], [-2, 1]], [[3, -1], [-1, 2]]])
    expected = [[[0.04, 0.08], [0.08, 0.16]], [[0.6, -0.2], [-0.2, 0.4]]]
    assert_close(run(by_rows(tf.linalg.logdet), [SINGULAR, REGULAR]), expected)


def test_equal_eigenvalues_have_finite_gradients(run):
    assert_close(run(gradient_of(tf.linalg.eigh), np.eye(2)), np.eye(2))
    assert_close(run(gradient_of(tf.linalg.svd), np.eye(2)), np.eye(2))


def test_the_norm_has_zero_gradients_at_the_origin(run):
    assert_close(run(gradient_of(tf.norm), [0.0, 0.0]), [0, 0])
    assert_close(run(gradient_of(gradient_of(tf.norm)), [0.0, 0.0]), [0, 0])


def test_svd_gives_the_values_first_and_reduced_vectors(run):
    x = np.arange(8.0).reshape(4, 2)
    s, u, v = run(tf.linalg.svd, x)
    assert (s.shape, u.shape, v.shape) == ((2,), (4, 2), (2, 2))
    assert_close(u * s @ v.T, x)


def test_svd_gives_nan_only_for_the_matrix_that_is_not_finite(run):
    s, _, _ = run(tf.linalg.svd, [[[1.0, 0.0], [np.inf, 1.0]], SINGULAR])
    assert_close(s, [[np.nan, np.nan], [5, 0]])


def test_compiling_keeps_the_signs_of_eigenvectors_and_singular_vectors():
    def vectors(x):
        return tf.linalg.eigh(x)[1], *tf.linalg.svd(x)[1:], tf.linalg.eig(x)[1]

    x = tf.constant(np.random.default_rng(0).normal(size=(30, 6, 6)), tf.float32)
    for compiled, eager in zip(tf.function(vectors, jit_compile=True)(x), vectors(x), strict=True):
        np.testing.assert_allclose(compiled, eager, atol=1e-3)


def test_the_exponential_of_a_stiff_system_is_finite(run):
    assert_close(run(tf.linalg.expm, np.diag([-1e7, -1.0])), np.diag([0, np.exp(-1)]))


def test_a_band_may_reach_outside_a_small_matrix(run):
    assert_close(run(lambda x: tf.linalg.diag(x, k=(-1, 1)), [[1.0], [2.0], [3.0]]), [[2]])


def test_empty_matrices_have_empty_factors_and_a_determinant_of_one(run):
    def everything(x):
        return tf.linalg.det(x), [tf.linalg.inv(x), tf.linalg.cholesky(x), tf.linalg.qr(x).q, tf.linalg.svd(x)[1]]

    determinant, factors = run(everything, np.zeros((0, 0)))
    assert determinant == 1
    assert [factor.shape for factor in factors] == [(0, 0)] * 4


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: tf.einsum("...ij,...jk->...ik", x, x), [[6, 7], [7, 8]]),
        (lambda x: tf.tensordot(x, x, 1), [[6, 7], [7, 8]]),
        (lambda x: x @ x, [[6, 7], [7, 8]]),
        (tf.linalg.trace, np.eye(2)),
        (tf.linalg.det, [[3, -1], [-1, 2]]),
        (tf.linalg.cholesky, [[0.255834, 0.195440], [0.195440, 0.316228]]),
    ],
)
def test_gradients_need_no_known_rank(function, expected):
    staged = tf.function(gradient_of(function)).get_concrete_function(tf.TensorSpec(None))
    assert_close(staged(tf.constant(REGULAR)), expected)


def test_results_have_tensorflows_field_names():
    assert tf.linalg.qr(REGULAR)._fields == ("q", "r")
    assert tf.linalg.lu(REGULAR)._fields == ("lu", "p")
    assert tf.linalg.slogdet(REGULAR)._fields == ("sign", "log_abs_determinant")


def test_einsum_rejects_unknown_keywords():
    with pytest.raises(TypeError, match="optimise"):
        tf.einsum("ii", REGULAR, optimise="greedy")


def test_a_staged_einsum_pairs_a_known_size_with_an_unknown_one():
    staged = tf.function(lambda x: tf.einsum("ij,bj->bi", tf.ones([2, 5]), x), [tf.TensorSpec([None, None])])
    assert staged(tf.ones([1, 5])).numpy().tolist() == [[5, 5]]
