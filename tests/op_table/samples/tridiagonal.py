import numpy as np
from op_table.sample import Sample, floats, normal


def dominant(*shape, dtype="float32"):
    return normal(*shape, dtype=dtype) + np.array([[0], [4], [0]], dtype)


def dense(compact):
    size = compact.shape[-1]
    return sum(compact[..., 1 - k, :, None] * np.eye(size, k=k) for k in (1, 0, -1))


def solve(**options):
    return lambda tf, diagonals, rhs: tf.linalg.tridiagonal_solve(diagonals, rhs, **options)


def in_sequence(name):
    return lambda tf, upper, main, lower, rhs: getattr(tf.linalg, name)((upper, main, lower), rhs, "sequence")


def product(form):
    return lambda tf, diagonals, rhs: tf.linalg.tridiagonal_matmul(diagonals, rhs, form)


def solved(compact, rhs):
    return np.linalg.solve(dense(compact), rhs)


MATRIX = floats([[2, 1, 9], [1, 3, 1], [9, 2, 4]])
SAMPLES = [
    Sample("solve", solve(), [dominant(2, 3, 5), normal(2, 5, 2)], solved),
    Sample("solve_vector", solve(partial_pivoting=False), [dominant(3, 4), normal(4)], solved),
    Sample("solve_one_row", solve(), [dominant(2, 3, 1), normal(2, 1, 2)], solved),
    Sample("solve_with_pivots", solve(), [floats([[1, 2, 7], [0, 0, 1], [7, 1, 4]]), floats([2, 7, 11])], [1, 2, 3]),
    Sample(
        "solve_complex_adjoint_rhs",
        solve(transpose_rhs=True, conjugate_rhs=True),
        [dominant(3, 4, dtype="complex64"), normal(2, 4, dtype="complex64")],
        lambda compact, rhs: solved(compact, rhs.T.conj()),
        differs="TensorFlow's gradient for a complex matrix lacks a conjugate.",
    ),
    Sample("solve_matrix", solve(diagonals_format="matrix"), [MATRIX, floats([4, 10, 16])], [1, 2, 3]),
    Sample(
        "solve_short_sequence",
        in_sequence("tridiagonal_solve"),
        [floats([1, 1]), floats([2, 3, 4]), floats([1, 2]), floats([4, 10, 16])],
        [1, 2, 3],
    ),
    Sample(
        "solve_singular",
        solve(),
        [floats([np.ones((3, 2)), [[0, 0], [1, 2], [0, 0]]]), floats([[1, 2], [1, 2]])],
        [[np.nan, np.nan], [1, 1]],
        smooth=False,
    ),
    Sample("solve_wrong_size", solve(), [dominant(3, 4), normal(3)], raises="ValueError"),
    Sample("matmul", product("compact"), [normal(2, 3, 4), normal(2, 4, 2)], lambda compact, x: dense(compact) @ x),
    Sample("matmul_matrix", product("matrix"), [MATRIX, floats([[1], [2], [3]])], [[4], [10], [16]]),
    Sample(
        "matmul_sequence",
        in_sequence("tridiagonal_matmul"),
        [floats([1, 1, 9]), floats([2, 3, 4]), floats([9, 1, 2]), floats([[1], [2], [3]])],
        [[4], [10], [16]],
    ),
]
