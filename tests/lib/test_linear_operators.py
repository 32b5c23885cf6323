"""Each linear operator acts as the dense matrix that NumPy builds from the same numbers."""

import numpy as np
import pytest
import scipy.linalg

import tenfold as tf
from tenfold import linalg

rng = np.random.default_rng(0)
A, B, WIDE = rng.normal(size=(2, 3, 3)), rng.normal(size=(2, 2)), rng.normal(size=(2, 3))
D, U = rng.normal(size=3), rng.normal(size=(3, 2))
full, diag = linalg.LinearOperatorFullMatrix, linalg.LinearOperatorDiag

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
}


@pytest.mark.parametrize("name", OPERATORS)
def test_an_operator_acts_as_its_dense_matrix(name):
    make, dense = OPERATORS[name]
    operator, adjoint = make(), dense.conj().mT
    x, y = (rng.normal(size=(size, 4)).astype(dense.dtype) for size in dense.shape[:-3:-1])
    assert operator.shape == dense.shape == tuple(operator._shape_tensor().numpy())
    pairs = [
        (operator.to_dense(), dense),
        (tf.matmul(operator, x), dense @ x),
        (tf.matmul(y.T, operator), y.T @ dense),
        (operator.matmul(y.T, adjoint=True, adjoint_arg=True), adjoint @ y),
        (operator.matvec(x[:, 0]), dense @ x[:, 0]),
        (operator.diag_part(), np.diagonal(dense, 0, -2, -1)),
    ]
    if operator.is_square and name != "zeros":
        pairs += [
            (operator.solve(x), np.linalg.inv(dense) @ x),
            (operator.solvevec(x[:, 0], adjoint=True), np.linalg.inv(adjoint) @ x[:, 0]),
            (operator.determinant(), np.linalg.det(dense)),
            (operator.log_abs_determinant(), np.linalg.slogdet(dense)[1]),
        ]
    for got, want in pairs:
        assert got.shape == want.shape
        np.testing.assert_allclose(got, want, atol=1e-9)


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


def test_misuse_of_an_operator_is_explained():
    with pytest.raises(ValueError, match=r"shape \(3, 3\) is not compatible with shape \(1,\)"):
        diag(D).matvec([1.0])
    with pytest.raises(NotImplementedError, match="needs a square operator"):
        full(WIDE).solve(B)
    with pytest.raises(ValueError, match="at least 2 dimensions"):
        full(D)
    with pytest.raises(tf.errors.InvalidArgumentError, match="Singular"):
        diag([1.0, 0.0]).assert_non_singular()
