import numpy as np
from op_table.sample import Sample, floats, ints, normal

POSITIVE = normal(2, 3, 3) + 5 * np.eye(3, dtype="float32")
WINDOW = {"strides": [1, 1, 2, 1], "padding": "SAME", "data_format": "NHWC", "dilations": [1, 1, 1, 1]}


def distances(tf, a, b, **options):
    return tf.edit_distance(tf.sparse.from_dense(a), tf.sparse.from_dense(b), **options)


def with_factors(function):
    def call(tf, factors, *rest):
        return getattr(tf.linalg, function)(factors, [[2, 0, 1], [0, 2, 1]], *rest)

    return call


def rebuilt(factors):
    product = (np.tril(factors, -1) + np.eye(3)) @ np.triu(factors)
    return np.stack([product[0][[1, 2, 0]], product[1][[0, 2, 1]]])


def decoded(tf, x):
    return tf.io.decode_proto(x, "tensorflow.Int64List", ["value"], [tf.int64])


SEQUENCES = [ints([[1, 2, 3], [0, 0, 0], [5, 0, 0], [0, 0, 0]]), ints([[2, 3], [4, 4], [0, 0], [0, 0]])]
BOXES, SCORES = floats([[0, 0, 1, 1], [0, 0, 1, 0.9], [2, 2, 3, 3], [5, 5, 6, 6]]), floats([0.5, 0.9, 0.7, 0.1])
SAMPLES = [
    Sample(
        "suppression_counted",
        lambda tf, boxes, scores: tf.image.non_max_suppression_padded(boxes, scores, 4),
        [BOXES, SCORES],
        expected=[[1, 2, 3], 3],
        compiles=False,
    ),
    Sample(
        "suppression_padded",
        lambda tf, boxes, scores: tf.image.non_max_suppression_padded(boxes, scores, 4, 0.5, 0.3, True),
        [np.stack([BOXES, BOXES]), np.stack([SCORES, 1 - SCORES]) * floats([1, 1, 0.9, 1])],
        expected=[[[1, 2, 0, 0], [3, 0, 0, 0]], [2, 2]],
        compiles=False,
    ),
    Sample(
        "collapse_repeated",
        lambda tf, labels, lengths: tf.nn.collapse_repeated(labels, lengths),
        [ints([[1, 1, 2, 2, 1], [1, 2, 3, 4, 5]]), ints([5, 2])],
        expected=[[[1, 2, 1], [1, 2, 0]], [3, 2]],
        compiles=False,
    ),
    Sample("edit_distance", distances, SEQUENCES, expected=[0.5, 1, np.inf, 0], compiles=False),
    Sample("edits", lambda tf, a, b: distances(tf, a, b, normalize=False), SEQUENCES, [1, 2, 1, 0], compiles=False),
    Sample("unravel_index", lambda tf, i: tf.unravel_index(i, [3, 4]), [ints([2, 5, 11])], [[0, 1, 2], [2, 1, 3]]),
    Sample("unravel_too_far", lambda tf, i: tf.unravel_index(i, [3, 4]), [ints([12])], raises="InvalidArgumentError"),
    Sample("lu_reconstruct", with_factors("lu_reconstruct"), [POSITIVE], rebuilt),
    Sample("lu_inverse", with_factors("lu_matrix_inverse"), [POSITIVE], lambda x: np.linalg.inv(rebuilt(x))),
    Sample(
        "lu_solve", with_factors("lu_solve"), [POSITIVE, normal(2, 3, 1)], lambda x, b: np.linalg.solve(rebuilt(x), b)
    ),
    Sample("sqrtm", lambda tf, x: tf.linalg.sqrtm(x @ x), [POSITIVE], lambda x: x, compiles=False, tolerance=1e-4),
    Sample(
        "dilation",
        lambda tf, x: tf.nn.dilation2d(x[None, None, :, None], tf.zeros([1, 3, 1], x.dtype), **WINDOW),
        [floats([-5, -4, -1, -2, -3])],
        expected=[[[[-4], [-1], [-2]]]],
    ),
    Sample(
        "erosion",
        lambda tf, x, w: tf.nn.erosion2d(x, w, **WINDOW),
        [normal(2, 3, 4, 2), normal(2, 3, 2)],
        any_size=False,
    ),
    Sample(
        "accidental_hits",
        lambda tf, x: tf.nn.compute_accidental_hits(x, [7, 3, 1], 2)[:2],
        [ints([[0, 1], [3, 5]], "int64")],
        expected=[[0, 1], [2, 1]],
        compiles=False,
    ),
    Sample(
        "expected_counts",
        lambda tf, x: tf.random.log_uniform_candidate_sampler(x, 1, 4, False, 7)[1],
        [ints([[0], [1]], "int64")],
        expected=[[4 / 3], [4 * np.log(1.5) / np.log(8)]],
    ),
    Sample(
        "decode_proto",
        decoded,
        [np.array([b"\n\x02\x07\x08", b""], object)],
        expected=[[[2], [0]], [[7, 8], [0, 0]]],
        compiles=False,
    ),
    Sample("decode_no_proto", decoded, [np.array([b"\n\x09"], object)], raises="DataLossError", compiles=False),
]
