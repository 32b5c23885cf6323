import itertools

import numpy as np
from op_table.sample import Sample, floats, normal


def dense(bands, lower):
    count, size = bands.shape[-2:]
    offsets = range(0, -count, -1) if lower else range(count - 1, -1, -1)
    return sum(bands[..., row, :, None] * np.eye(size, k=k) for row, k in enumerate(offsets))


def banded(lower, adjoint, dtype="float32"):
    def expected(bands, rhs):
        matrix = dense(bands, lower)
        return np.linalg.solve(matrix.conj().mT if adjoint else matrix, rhs).astype(dtype)

    bands = normal(2, 3, 4, dtype=dtype)
    bands[:, 0 if lower else -1] += 5
    return Sample(
        f"solve_{'lower' if lower else 'upper'}{'_adjoint' * adjoint}_{dtype}",
        lambda tf, bands, rhs: tf.linalg.banded_triangular_solve(bands, rhs, lower, adjoint),
        [bands, normal(4, 2, dtype=dtype)],
        expected,
    )


def eigenvalues(**options):
    return lambda tf, alpha, beta: tf.linalg.eigh_tridiagonal(alpha, beta, **options)


DIAGONALS, ROOT = [floats([2, 2, 2]), floats([1, 1])], 2**0.5

SAMPLES = [
    *itertools.starmap(banded, itertools.product([True, False], repeat=2)),
    banded(True, True, "complex64"),
    Sample(
        "singular",
        lambda tf, bands, rhs: tf.linalg.banded_triangular_solve(bands, rhs),
        [floats([[2, 0], [1, 1]]), floats([[1], [1]])],
        raises="InvalidArgumentError",
    ),
    Sample("eigenvalues", eigenvalues(), DIAGONALS, [2 - ROOT, 2, 2 + ROOT]),
    Sample("eigenvalues_by_index", eigenvalues(select="i", select_range=(1, 2)), DIAGONALS, [2, 2 + ROOT]),
]
