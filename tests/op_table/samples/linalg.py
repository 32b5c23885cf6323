import numpy as np
from op_table.sample import Sample, floats, ints, normal

IAE = "InvalidArgumentError"
SINGULAR = floats([[1, 2], [2, 4]])
NOT_FINITE = floats([[1, np.nan], [np.nan, 1]])


def regular(*shape, dtype="float32"):
    """Well conditioned, and in need of row swaps."""
    return normal(*shape, dtype=dtype) / 2 + 3 * np.roll(np.eye(shape[-1], dtype=dtype), 1, 0)


def triangles(*shape, dtype="float32"):
    return normal(*shape, dtype=dtype) / 2 + 3 * np.eye(shape[-1], dtype=dtype)


def adjoint(x):
    return x.mT.conj()


def cholesky(name, x):
    # The gradient is that for Hermitian matrices, so finite differences must stay among them.
    return Sample(
        name,
        lambda tf, x: tf.linalg.cholesky(tf.matmul(x, x, adjoint_b=True)),
        [x],
        np.linalg.cholesky(x @ adjoint(x)),
    )


def projectors(tf, vectors):
    """Each column times its adjoint, which does not depend on its arbitrary sign or phase."""
    return vectors[..., None, :] * tf.math.conj(vectors[..., None, :, :])


def singular_parts(tf, x, **options):
    s, u, v = tf.linalg.svd(x, **options)
    count = tf.shape(s)[-1]
    return s, projectors(tf, u), u[..., None, :count] * tf.math.conj(v[..., None, :, :count])


def hermitian_parts(tf, x):
    values, vectors = tf.linalg.eigh(x)
    return values, projectors(tf, vectors)


def eigen_moments(tf, x):
    """Sums over the eigenpairs, which do not depend on their order."""
    values, vectors = tf.linalg.eig(x)
    return tf.reduce_sum(projectors(tf, vectors) * values, -1), tf.reduce_sum(tf.linalg.eigvals(x) ** 2, -1)


def factorisation(name, function, x, expected=None, **options):
    return Sample(name, function, [x], expected, tolerance=2e-4, **options)


SAMPLES = [
    cholesky("cholesky_small", regular(2, 3, 3, dtype="complex64")),
    cholesky("cholesky_large", regular(5, 5)),
    Sample(
        "cholesky_reads_the_lower_triangle",
        lambda tf, x: tf.linalg.cholesky(x),
        [floats([[4, 99], [2, 10]])],
        [[2, 0], [1, 3]],
        smooth=False,
    ),
    Sample("cholesky_not_square", lambda tf, x: tf.linalg.cholesky(x), [normal(2, 3)], raises=IAE),
    Sample("cholesky_of_integers", lambda tf, x: tf.linalg.cholesky(x), [ints([[1]])], raises=IAE),
    Sample(
        "triangular_solve_broadcasts",
        lambda tf, a, b: tf.linalg.triangular_solve(a, b),
        [triangles(3, 1, 2, 2), normal(2, 2, 3)],
        lambda a, b: np.linalg.solve(np.tril(a), b),
    ),
    Sample(
        "triangular_solve_upper_adjoint",
        lambda tf, a, b: tf.linalg.triangular_solve(a, b, lower=False, adjoint=True),
        [triangles(2, 5, 5, dtype="complex64"), normal(5, 2, dtype="complex64")],
        lambda a, b: np.linalg.solve(adjoint(np.triu(a)), b),
    ),
    Sample(
        "triangular_solve_of_a_vector",
        lambda tf, a, b: tf.linalg.triangular_solve(a, b),
        [triangles(2, 2), normal(2)],
        raises=IAE,
    ),
    Sample(
        "cholesky_solve",
        lambda tf, a, b: tf.linalg.cholesky_solve(a, b),
        [triangles(3, 3), normal(3, 2)],
        lambda a, b: np.linalg.solve(np.tril(a) @ np.tril(a).T, b),
    ),
    Sample("solve", lambda tf, a, b: tf.linalg.solve(a, b), [regular(2, 3, 3), normal(2, 3, 2)], np.linalg.solve),
    Sample(
        "solve_adjoint",
        lambda tf, a, b: tf.linalg.solve(a, b, adjoint=True),
        [regular(5, 5, dtype="complex64"), normal(5, 1, dtype="complex64")],
        lambda a, b: np.linalg.solve(adjoint(a), b),
    ),
    Sample("solve_singular", lambda tf, a: tf.linalg.solve(a, a), [SINGULAR], raises=IAE),
    Sample("solve_does_not_broadcast", lambda tf, a: tf.linalg.solve(a[0], a), [regular(2, 2, 2)], raises=IAE),
    Sample(
        "inv",
        lambda tf, a: tf.linalg.inv(a, adjoint=True),
        [regular(2, 2, 2, dtype="complex64")],
        lambda a: np.linalg.inv(adjoint(a)),
    ),
    Sample("inv_singular", lambda tf, a: tf.linalg.inv(a), [SINGULAR], raises=IAE),
    factorisation("det", lambda tf, a: tf.linalg.det(a), regular(2, 2, 2, dtype="complex64"), np.linalg.det),
    factorisation("det_singular", lambda tf, a: tf.linalg.det(a), SINGULAR, 0, smooth=False),
    Sample("slogdet", lambda tf, a: tf.linalg.slogdet(a), [regular(2, 4, 4)], np.linalg.slogdet),
    Sample("logdet_singular", lambda tf, a: tf.linalg.logdet(a), [SINGULAR], -np.inf, smooth=False),
    Sample(
        "lu",
        lambda tf, a: tf.linalg.lu(a, tf.int64),
        [floats([[[1, 2, 0], [2, 1, 1], [4, 4, 4]]])],
        [[[[4, 4, 4], [0.5, -1, -1], [0.25, -1, -2]]], [[2, 1, 0]]],
        smooth=False,
    ),
    Sample("lu_singular", lambda tf, a: tf.linalg.lu(a), [SINGULAR], raises=IAE),
    factorisation("qr_tall", lambda tf, a: tf.linalg.qr(a), normal(2, 4, 2, dtype="complex64"), np.linalg.qr),
    factorisation("qr_wide", lambda tf, a: tf.linalg.qr(a), normal(2, 3), np.linalg.qr),
    factorisation("qr_full", lambda tf, a: tf.linalg.qr(a, True), normal(3, 2), lambda a: np.linalg.qr(a, "complete")),
    factorisation("svd_values", lambda tf, a: tf.linalg.svd(a, compute_uv=False), normal(2, 3, 2), np.linalg.svdvals),
    factorisation("svd_wide", singular_parts, normal(2, 4, dtype="complex64")),
    factorisation("svd_full", lambda tf, a: singular_parts(tf, a, full_matrices=True), normal(3, 2)),
    factorisation("eigvalsh", lambda tf, a: tf.linalg.eigvalsh(a), normal(2, 3, 3), np.linalg.eigvalsh),
    factorisation("eigh", hermitian_parts, normal(3, 3, dtype="complex64")),
    factorisation("eig", eigen_moments, regular(3, 3)),
    Sample("eigh_not_finite", lambda tf, a: tf.linalg.eigh(a), [NOT_FINITE], raises=IAE),
    Sample("eig_not_finite", lambda tf, a: tf.linalg.eig(a), [NOT_FINITE], raises=IAE),
    Sample("eig_of_integers", lambda tf, a: tf.linalg.eig(a), [ints([[1]])], raises="ValueError"),
    factorisation("pinv", lambda tf, a: tf.linalg.pinv(a), normal(2, 3, 2), np.linalg.pinv),
    factorisation("pinv_singular", lambda tf, a: tf.linalg.pinv(a), SINGULAR, SINGULAR / 25, smooth=False),
    Sample(
        "matrix_rank",
        lambda tf, a: (tf.linalg.matrix_rank(a), tf.linalg.matrix_rank(a, tol=2.0)),
        [floats([SINGULAR, np.eye(2)])],
        [[1, 2], [1, 0]],
    ),
    Sample(
        "lstsq_regularised",
        lambda tf, a, b: tf.linalg.lstsq(a, b, 0.5),
        [normal(2, 3), normal(2, 1)],
        lambda a, b: np.linalg.solve(a.T @ a + 0.5 * np.eye(3), a.T @ b),
    ),
    Sample(
        "lstsq_singular",
        lambda tf, a, b: tf.linalg.lstsq(a, b, fast=False),
        [SINGULAR, floats([[2], [1]])],
        [[0.16], [0.32]],
        smooth=False,
    ),
    factorisation(
        "expm",
        lambda tf, a: tf.linalg.expm(a),
        floats([[[0, -1], [1, 0]]]),
        [[[np.cos(1), -np.sin(1)], [np.sin(1), np.cos(1)]]],
    ),
]
