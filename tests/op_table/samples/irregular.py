import numpy as np
from op_table.sample import Sample, floats, ints, normal

VALUES = floats([1, 2, 3, 4, 5])
WORDS = np.array([[b"a", b"b"]], object)
HOST = {"compiles": False}


def rows(tf, values):
    return tf.RaggedTensor.from_row_splits(values, [0, 3, 3, 5])


def matrix(tf, values):
    return tf.SparseTensor([[0, 0], [0, 1], [0, 2], [2, 0], [2, 1]], values, [3, 3])


def beam_search(tf, probabilities):
    (best,), totals = tf.nn.ctc_beam_search_decoder(tf.math.log(probabilities), [2])
    return best.values, tf.stop_gradient(tf.exp(totals))


SAMPLES = [
    Sample("ragged_sum", lambda tf, x: tf.reduce_sum(rows(tf, x), 1), [VALUES], floats([6, 0, 9])),
    Sample(
        "ragged_padded",
        lambda tf, x: rows(tf, x).to_tensor(-1.0, shape=[3, 2]),
        [VALUES],
        floats([[1, 2], [-1, -1], [4, 5]]),
    ),
    Sample(
        "ragged_broadcast",
        lambda tf, x, y: (rows(tf, x) * y).flat_values,
        [VALUES, normal(3, 1)],
        lambda x, y: x * y[[0, 0, 0, 2, 2], 0],
        **HOST,
    ),
    Sample(
        "ragged_map",
        lambda tf, x: tf.map_fn(lambda row: row[::-1] ** 2, rows(tf, x)).values,
        [VALUES],
        floats([9, 4, 1, 25, 16]),
        **HOST,
    ),
    Sample(
        "nested_ragged_map",
        lambda tf, x: (
            tf.map_fn(lambda row: row[:, 1:], tf.RaggedTensor.from_row_splits(rows(tf, x), [0, 2, 3])).flat_values
        ),
        [VALUES],
        floats([2, 3, 5]),
        **HOST,
    ),
    Sample(
        "sparse_sum_above_a_threshold",
        lambda tf, x: tf.sparse.add(matrix(tf, x), tf.SparseTensor([[0, 1]], -0.75 * x[1:2], [3, 3]), 2.5).values,
        [VALUES],
        floats([1, 3, 4, 5]),
        **HOST,
    ),
    Sample("ragged_too_few", lambda tf, x: rows(tf, x).values, [VALUES[:4]], raises="InvalidArgumentError"),
    Sample(
        "sparse_product",
        lambda tf, x, y: tf.sparse.sparse_dense_matmul(matrix(tf, x), y),
        [VALUES, normal(3, 2)],
        lambda x, y: floats([[1, 2, 3], [0, 0, 0], [4, 5, 0]]) @ y,
    ),
    Sample(
        "cross",
        lambda tf, x, y: tf.ragged.cross([x, y]).values,
        [WORDS, ints([[7]])],
        np.array([b"a_X_7", b"b_X_7"], object),
        **HOST,
    ),
    Sample(
        "sparse_transpose",
        lambda tf, x: tf.sparse.to_dense(tf.sparse.transpose(matrix(tf, x))),
        [VALUES],
        floats([[1, 0, 4], [2, 0, 5], [3, 0, 0]]),
    ),
    Sample(
        "sparse_segment_mean",
        lambda tf, x, ids: tf.sparse.segment_mean(x, ids, [0, 0, 2], 3, sparse_gradient=True),
        [normal(3, 2, 2), ints([2, 0, 2])],
        lambda x, ids: np.stack([x[ids[:2]].mean(0), 0 * x[0], x[ids[2]]]),
    ),
    Sample(
        "ragged_padded_with_a_row",
        lambda tf, x, default: rows(tf, x).to_tensor(default, shape=[3, 3, 2]),
        [normal(5, 2), normal(2)],
        lambda x, default: np.concatenate([x, [default]])[[[0, 1, 2], [5, 5, 5], [3, 4, 5]]],
    ),
    Sample("cross_hashed", lambda tf, x, y: tf.sparse.cross_hashed([x, y], 1000).values, [WORDS, ints([[7]])], **HOST),
    Sample(
        "set_difference",
        lambda tf, x, y: tf.sparse.to_dense(tf.sets.difference(x, y)),
        [ints([[3, 1, 3], [2, 2, 4]]), ints([[0], [4]])],
        ints([[1, 3], [2, 0]]),
        **HOST,
    ),
    # Each frame favours the blank, but the three alignments of one label outweigh the empty labelling.
    Sample(
        "beam_search",
        beam_search,
        [floats([[[0.4, 0.6]], [[0.4, 0.6]]])],
        [ints([0], "int64"), floats([[0.64]])],
        smooth=False,
        **HOST,
    ),
]
