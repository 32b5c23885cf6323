"""Each linear operator acts as the dense matrix that NumPy builds from the same numbers."""

import pickle

import numpy as np
import pytest
import scipy.linalg

import tenfold as tf
from tenfold import linalg

rng = np.random.default_rng(0)
A, B, WIDE = rng.normal(size=(2, 3, 3)), rng.normal(size=(2, 2)), rng.normal(size=(2, 3))
D, U = rng.normal(size=3), rng.normal(size=(3, 2))
full, diag = linalg.LinearOperatorFullMatrix, linalg.LinearOperatorDiag
C = rng.normal(size=(2, 3, 3)) + 1j * rng.normal(size=(2, 3, 3))
KERNEL, LONG = rng.normal(size=(2, 3)), rng.normal(size=(2, 300)) + 40 * np.eye(1, 300)
POSITIVE = A @ A.mT + np.eye(3)
HINTS = {"is_self_adjoint": True, "is_positive_definite": True}


def two_level_circulant(kernel):
    return np.array([np.roll(kernel, index, (0, 1)).ravel() for index in np.ndindex(kernel.shape)]).T


OPERATORS = {
    "full": (lambda: full(A), A),
    "wide": (lambda: full(WIDE), WIDE),
    "diag": (lambda: diag(D), np.diag(D)),
    "complex diag": (lambda: diag(D + 1j), np.diag(D + 1j)),
    "triangular": (lambda: linalg.LinearOperatorLowerTriangular(A), np.tril(A)),
    "identity": (lambda: linalg.LinearOperatorIdentity(3, [2], tf.float64), np.stack([np.eye(3)] * 2)),
    "scaled": (lambda: linalg.LinearOperatorScaledIdentity(2, D), D[:, None, None] * np.eye(2)),
    "zeros": (lambda: linalg.LinearOperatorZeros(2, dtype=tf.float64), np.zeros((2, 2))),
    "blocks": (
        lambda: linalg.LinearOperatorBlockDiag([full(A), full(B)]),
        np.stack([scipy.linalg.block_diag(a, B) for a in A]),
    ),
    "wide blocks": (lambda: linalg.LinearOperatorBlockDiag([full(WIDE), full(B)]), scipy.linalg.block_diag(WIDE, B)),
    "composition": (lambda: full(A) @ diag(D), A * D),
    "kronecker": (lambda: linalg.LinearOperatorKronecker([full(A), full(B)]), np.stack([np.kron(a, B) for a in A])),
    "wide kronecker": (lambda: linalg.LinearOperatorKronecker([full(B), full(WIDE)]), np.kron(B, WIDE)),
    "adjoint": (lambda: full(WIDE).H, WIDE.T),
    "inverse": (lambda: full(A).inverse(), np.linalg.inv(A)),
    "update": (lambda: linalg.LinearOperatorLowRankUpdate(full(A), U, D[:2]), A + U * D[:2] @ U.T),
    "complex update": (
        lambda: linalg.LinearOperatorLowRankUpdate(diag(D + 1j), C[..., :2], C[0, 0, :2], C[1, :, 1:]),
        np.diag(D + 1j) + C[..., :2] * C[0, 0, :2] @ C[1, :, 1:].conj().T,
    ),
    "positive": (lambda: full(POSITIVE, **HINTS), POSITIVE),
    "cholesky": (
        lambda: (lambda x: x @ x.H)(linalg.LinearOperatorLowerTriangular(A, True)).cholesky(),
        np.linalg.cholesky(np.tril(A) @ np.tril(A).mT),
    ),
    "permutation": (
        lambda: linalg.LinearOperatorPermutation([[1, 2, 0], [0, 2, 1]], tf.float64),
        np.eye(3)[[[1, 2, 0], [0, 2, 1]]],
    ),
    "householder": (lambda: linalg.LinearOperatorHouseholder(D), np.eye(3) - 2 * np.outer(D, D) / (D @ D)),
    "toeplitz": (lambda: linalg.LinearOperatorToeplitz(WIDE, D), np.stack([scipy.linalg.toeplitz(c, D) for c in WIDE])),
    "long toeplitz": (lambda: linalg.LinearOperatorToeplitz(*LONG), scipy.linalg.toeplitz(*LONG)),
    "tridiagonal": (lambda: linalg.LinearOperatorTridiag(C, "matrix"), np.triu(np.tril(C, 1), -1)),
    "three diagonals": (
        lambda: linalg.LinearOperatorTridiag([D, WIDE, 2 * D], "sequence"),
        np.diag(D[:-1], 1) + WIDE[..., None] * np.eye(3) + np.diag(2 * D[1:], -1),
    ),
    "circulant": (
        lambda: linalg.LinearOperatorCirculant(np.fft.fft(C[:, 0]), tf.complex128),
        np.stack([scipy.linalg.circulant(c) for c in C[:, 0]]),
    ),
    "circulant 2d": (
        lambda: linalg.LinearOperatorCirculant2D(np.fft.fft2(KERNEL), tf.float64),
        two_level_circulant(KERNEL),
    ),
    "circulant 3d": (
        lambda: linalg.LinearOperatorCirculant3D(np.fft.fft2(KERNEL)[:, None], tf.float64),
        two_level_circulant(KERNEL),
    ),
    "lower blocks": (
        lambda: linalg.LinearOperatorBlockLowerTriangular([[full(A)], [full(WIDE), full(B)]]),
        np.stack([np.block([[a, np.zeros((3, 2))], [WIDE, B]]) for a in A]),
    ),
}


def results_and_expected(operator, dense):
    adjoint, own = dense.conj().mT, np.random.default_rng(1)
    x, y = (own.normal(size=(size, 4)).astype(dense.dtype) for size in dense.shape[:-3:-1])
    pairs = [
        (operator.shape_tensor(), np.array(dense.shape)),
        (operator.to_dense(), dense),
        (operator.adjoint().to_dense(), adjoint),
        (tf.matmul(operator, x), dense @ x),
        (tf.matmul(y.T, operator), y.T @ dense),
        (operator.matmul(y.T, adjoint=True, adjoint_arg=True), adjoint @ y),
        (operator.matvec(x[:, 0]), dense @ x[:, 0]),
        (operator.diag_part(), np.diagonal(dense, 0, -2, -1)),
        (operator.add_to_tensor(dense), 2 * dense),
    ]
    if dense.shape[-1] == dense.shape[-2] and dense.any():
        pairs += [
            (operator.solve(x), np.linalg.inv(dense) @ x),
            (operator.solvevec(x[:, 0], adjoint=True), np.linalg.inv(adjoint) @ x[:, 0]),
            (operator.inverse().to_dense(), np.linalg.inv(dense)),
            (operator.log_abs_determinant(), np.linalg.slogdet(dense)[1]),
            (operator.cond(), np.linalg.cond(dense)),
        ]
        pairs += [(operator.determinant(), np.linalg.det(dense))] if len(x) < 100 else []
    if dense.ndim > 2:
        pairs += [(operator[1].to_dense(), dense[1]), (operator[None, ::-1].to_dense(), dense[None, ::-1])]
    return pairs


def assert_all_close(pairs):
    for got, want in pairs:
        assert got.shape == want.shape
        np.testing.assert_allclose(got, want, atol=1e-9)


@pytest.mark.parametrize("name", OPERATORS)
def test_an_operator_acts_as_its_dense_matrix(name):
    make, dense = OPERATORS[name]
    assert make().shape == dense.shape == tuple(make()._shape_tensor().numpy())
    assert_all_close(results_and_expected(make(), dense))


@pytest.mark.parametrize("name", OPERATORS)
def test_an_operator_is_an_argument_whose_sizes_may_be_unknown(name):
    make, dense = OPERATORS[name]
    expected = [want for _, want in results_and_expected(make(), dense)]
    results = tf.autograph.experimental.do_not_convert(lambda x: [got for got, _ in results_and_expected(x, dense)])
    staged = tf.function(results, input_signature=[make()._type_spec._with_tensor_ranks_only()])
    assert_all_close(zip(staged(make()), expected, strict=True))


def test_products_and_solutions_keep_the_structure_that_they_can():
    scaled, lower = linalg.LinearOperatorScaledIdentity(3, D[:2]), linalg.LinearOperatorLowerTriangular(A)
    blocks, circulant = linalg.LinearOperatorBlockDiag([diag(D), diag(D)]), OPERATORS["circulant"][0]()
    eye, eyes = (linalg.LinearOperatorIdentity(3, batch, tf.float64) for batch in ([], [2]))
    for a, b, kind in [
        (diag(D), diag(D), diag),
        (scaled, diag(D), diag),
        (diag(D), scaled, diag),
        (scaled, scaled, type(scaled)),
        (diag(D), lower, type(lower)),
        (eye, full(A), full),
        (eyes, diag(D), diag),
        (blocks, blocks, type(blocks)),
        (circulant, circulant, type(circulant)),
        (full(A), lower, linalg.LinearOperatorComposition),
    ]:
        assert type(a @ b) is type(a.solve(b)) is kind
        left, right = a.to_dense().numpy(), b.to_dense().numpy()
        assert_all_close([((a @ b).to_dense(), left @ right), (a.solve(b).to_dense(), np.linalg.inv(left) @ right)])


@pytest.mark.parametrize("name", ["blocks", "lower blocks"])
@pytest.mark.parametrize("adjoint", [False, True])
def test_an_operator_of_blocks_takes_and_gives_a_piece_for_each(name, adjoint):
    make, dense = OPERATORS[name]
    dense, x = dense.mT if adjoint else dense, rng.normal(size=(2, 5))
    pieces = [x[:, :3], x[:, 3:]]
    assert_all_close(
        [
            (tf.concat(make().matvec(pieces, adjoint), -1), np.matvec(dense, x)),
            (tf.concat(make().solvevec(pieces, adjoint), -1), np.matvec(np.linalg.inv(dense), x)),
            (make().matvec(x.tolist(), adjoint), np.matvec(dense, x)),
        ]
    )


def test_the_functions_of_linalg_take_operators():
    operator = full(POSITIVE, **HINTS)
    assert_all_close(
        [
            (linalg.inv(operator).to_dense(), np.linalg.inv(POSITIVE)),
            (linalg.cholesky(operator).to_dense(), np.linalg.cholesky(POSITIVE)),
            (linalg.adjoint(full(A)).to_dense(), A.mT),
            (linalg.solve(operator, A), np.linalg.solve(POSITIVE, A)),
            (linalg.logdet(operator), np.log(np.linalg.det(POSITIVE))),
            (linalg.det(operator), np.linalg.det(POSITIVE)),
            (linalg.trace(operator), np.linalg.trace(POSITIVE)),
            (linalg.diag_part(operator), np.linalg.diagonal(POSITIVE)),
        ]
    )


@pytest.mark.parametrize("stage", [lambda function: function, tf.function])
def test_conjugate_gradients_solve_each_system_of_a_batch(stage):
    rhs, guess = np.stack([D, 0 * D]), diag(1 / np.linalg.diagonal(POSITIVE))
    solve = stage(lambda operator: linalg.experimental.conjugate_gradient(operator, rhs, guess, tol=1e-10))
    state = solve(full(POSITIVE, **HINTS))
    assert state.i == 3
    assert_all_close([(state.x, np.matvec(np.linalg.inv(POSITIVE), rhs))])


def test_the_eigenvectors_of_a_tridiagonal_matrix_can_be_chosen_by_their_values():
    alpha, beta = np.array([1, 2, 5], complex), np.array([1j, 2])
    matrix = np.diag(alpha) + np.diag(beta, 1) + np.diag(beta.conj(), -1)
    values, vectors = linalg.eigh_tridiagonal(alpha, beta, False, "v", (1, 100))
    assert_all_close([(values, np.linalg.eigvalsh(matrix)[1:]), (vectors * values.numpy(), matrix @ vectors.numpy())])


def test_a_staged_call_follows_what_a_subclass_reads():
    class Scaling(linalg.LinearOperator):
        def _shape(self):
            return [2, 2]

        def _matmul(self, x, adjoint=False, adjoint_arg=False):
            return x * self.factor if tf.reduce_sum(x) > 0 else x

    operator = Scaling(tf.float32)
    apply = tf.function(lambda operator: operator.inverse().solvevec([1.0, 2.0]))
    for operator.factor in (2.0, 3.0):
        assert apply(operator).numpy().tolist() == [operator.factor, 2 * operator.factor]


def test_an_operator_reads_its_variable_at_each_use():
    scale = tf.Variable([1.0, 2.0])
    operator = linalg.LinearOperatorBlockDiag([diag(scale), linalg.LinearOperatorIdentity(1)])
    scale.assign([2.0, 4.0])
    with tf.GradientTape() as tape:
        value = operator.log_abs_determinant()
    assert tape.gradient(value, operator.trainable_variables)[0].numpy().tolist() == [0.5, 0.25]


def test_an_operator_can_have_a_size_that_is_unknown_when_staged():
    @tf.function(input_signature=[tf.TensorSpec([None])])
    def dense(x):
        return linalg.LinearOperatorBlockDiag([diag(x), linalg.LinearOperatorIdentity(tf.size(x))]).to_dense()

    np.testing.assert_array_equal(dense([2.0, 3.0]), np.diag([2, 3, 1, 1]))


def test_a_pickle_with_the_first_releases_attributes_loads():
    operator = object.__new__(linalg.LinearOperatorHouseholder)
    hints = True, True, False, True
    operator.__setstate__({"_vectors": (tf.constant(D),), "_hints": hints, "_parameters": {"reflection_axis": D}})
    assert_all_close([(pickle.loads(pickle.dumps(operator)).matvec(D), -D)])


def test_misuse_of_an_operator_is_explained():
    with pytest.raises(ValueError, match=r"shape \(3, 3\) is not compatible with shape \(1,\)"):
        diag(D).matvec([1.0])
    with pytest.raises(NotImplementedError, match="needs a square operator"):
        full(WIDE).solve(B)
    with pytest.raises(ValueError, match="at least 2 dimensions"):
        full(D)
    with pytest.raises(tf.errors.InvalidArgumentError, match="Singular"):
        diag([1.0, 0.0]).assert_non_singular()


def test_hints_that_a_library_sets_afterwards_count():
    operator = tf.linalg.LinearOperatorFullMatrix([[4.0, 0.0], [0.0, 9.0]])
    operator._is_self_adjoint = operator._is_positive_definite = True
    assert operator.cholesky().diag_part().numpy().tolist() == [2, 3]
