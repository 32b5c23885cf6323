import numpy as np
from op_table.sample import Sample, floats, integers, ints, normal

IAE = "InvalidArgumentError"
WIDE = floats([[1, 2, 3, 4], [5, 6, 7, 8], [9, 10, 11, 12]])
PACKED = floats([[1, 2, 3], [4, 5, 6], [7, 8, 9]])
CUBE, COMPLEX = normal(2, 3, 4), normal(2, 3, dtype="complex64")


def numpy_norms(orders, **options):
    return lambda x: [np.linalg.norm(x, order, **options) for order in orders]


SAMPLES = [
    Sample(
        "transposes",
        lambda tf, x: (tf.linalg.matrix_transpose(x), tf.linalg.adjoint(x)),
        [COMPLEX],
        [COMPLEX.T, COMPLEX.T.conj()],
    ),
    Sample("transpose_of_a_vector", lambda tf, x: tf.linalg.adjoint(x), [normal(3)], raises="ValueError"),
    Sample(
        "eye",
        lambda tf, x: tf.eye(tf.shape(x)[1], 4, [tf.shape(x)[0]], "bool"),
        [integers(0, 1, 2, 3)],
        [np.eye(3, 4)] * 2,
    ),
    Sample("eye_of_negative_size", lambda tf: tf.eye(-1), raises=IAE),
    Sample("eye_of_fractional_size", lambda tf: tf.eye(2.0), raises="TypeError"),
    Sample("band", lambda tf, x: tf.linalg.band_part(x, 1, 0), [CUBE], np.tril(np.triu(CUBE, -1))),
    Sample("computed_band", lambda tf, x, k: tf.linalg.band_part(x > 0, -1, k), [CUBE, ints(1)], np.tril(CUBE > 0, 1)),
    Sample("band_too_wide", lambda tf, x, k: tf.linalg.band_part(x, k, 0), [WIDE, ints(4)], raises=IAE),
    Sample(
        "diag_part",
        lambda tf, x: [tf.linalg.diag_part(x, k=k) for k in (0, 2, -1)],
        [CUBE],
        [CUBE.diagonal(k, 1, 2) for k in (0, 2, -1)],
    ),
    Sample(
        "diag_part_of_a_band",
        lambda tf, x: [
            tf.linalg.diag_part(x, k=(-1, 2), padding_value=-1, align=align) for align in ("RIGHT_LEFT", "LEFT_RIGHT")
        ],
        [WIDE],
        [[[-1, 3, 8], [2, 7, 12], [1, 6, 11], [5, 10, -1]], [[3, 8, -1], [2, 7, 12], [1, 6, 11], [-1, 5, 10]]],
    ),
    Sample("computed_offset", lambda tf, x, k: tf.linalg.diag_part(x, k=k), [WIDE, ints(2)], [3, 8], compiles=False),
    Sample("diagonal_outside", lambda tf, x: tf.linalg.diag_part(x, k=-3), [WIDE], raises=IAE),
    Sample(
        "diag",
        lambda tf, x: [tf.linalg.diag(x, k=-1), tf.linalg.diag(x, k=1, num_cols=4, padding_value=9)],
        [floats([1, 2])],
        [np.diag([1, 2], -1), [[9, 1, 9, 9], [9, 9, 2, 9]]],
    ),
    Sample("diag_of_a_band", lambda tf, x: tf.linalg.diag(x, k=(-1, 1)), [PACKED], [[4, 2, 0], [7, 5, 3], [0, 8, 6]]),
    Sample("diag_does_not_fit", lambda tf, x: tf.linalg.diag(x, num_rows=3, num_cols=3), [normal(2)], raises=IAE),
    Sample(
        "set_diag",
        lambda tf, x, d: tf.linalg.set_diag(x, d, k=2),
        [WIDE, floats([-1, -2])],
        [[1, 2, -1, 4], [5, 6, 7, -2], [9, 10, 11, 12]],
    ),
    Sample("set_diag_does_not_broadcast", lambda tf, x, d: tf.linalg.set_diag(x, d), [CUBE, normal(3)], raises=IAE),
    Sample("trace", lambda tf, x: tf.linalg.trace(x), [CUBE], np.linalg.trace),
    Sample("tensor_diag", lambda tf, x: tf.linalg.tensor_diag(x), [WIDE], np.diag(WIDE.flat).reshape(3, 4, 3, 4)),
    Sample(
        "tensor_diag_part",
        lambda tf, x: tf.linalg.tensor_diag_part(x),
        [normal(2, 3, 2, 3)],
        lambda x: np.einsum("ijij->ij", x),
    ),
    Sample("tensor_diag_part_not_square", lambda tf, x: tf.linalg.tensor_diag_part(x), [WIDE], raises=IAE),
    Sample("norm", lambda tf, x: tf.norm(x), [COMPLEX], np.linalg.norm),
    Sample(
        "vector_norms",
        lambda tf, x: [tf.norm(x, order, axis=1) for order in (1, 2, 2.5, np.inf)],
        [CUBE],
        numpy_norms((1, 2, 2.5, np.inf), axis=1),
    ),
    Sample(
        "matrix_norms",
        lambda tf, x: [tf.norm(x, order, [-1, 0], keepdims=True) for order in ("fro", 1, np.inf)],
        [CUBE],
        numpy_norms(("fro", 1, np.inf), axis=(-1, 0), keepdims=True),
    ),
    Sample("spectral_norm", lambda tf, x: tf.norm(x, 2, (0, 1)), [CUBE], lambda x: np.linalg.norm(x, 2, axis=(0, 1))),
    Sample("norm_at_the_origin", lambda tf, x: tf.norm(x, axis=1), [floats([[0, 0], [3, 4]])], [0, 5], smooth=False),
    Sample("normalize", lambda tf, x: tf.linalg.normalize(x, axis=1), [floats([[3, 4]])], [[[0.6, 0.8]], [[5]]]),
    Sample("norm_of_integers", lambda tf, x: tf.norm(x), [ints([3, 4])], raises="ValueError"),
    Sample("frobenius_norm_of_a_vector", lambda tf, x: tf.norm(x, "fro"), [WIDE], raises="ValueError"),
]
