import numpy as np
from op_table.sample import Sample, floats, ints, normal

LOGITS = normal(2, 3, 4)
LABELS = ints([[0, 3, 1], [2, 2, 0]])


def softmax(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def sparse(tf, logits, labels):
    return tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)


def dense(tf, logits, labels):
    return tf.nn.softmax_cross_entropy_with_logits(labels, logits)


SAMPLES = [
    Sample("last_axis", lambda tf, x: tf.nn.softmax(x), [LOGITS], softmax),
    Sample("first_axis", lambda tf, x: tf.nn.softmax(x, 0) ** 2, [LOGITS], softmax(LOGITS, 0) ** 2),
    Sample("log", lambda tf, x: tf.nn.log_softmax(x, 1), [LOGITS], np.log(softmax(LOGITS, 1))),
    Sample(
        "extremes",
        lambda tf, x: (tf.nn.softmax(x), tf.nn.log_softmax(x)),
        [floats([-np.inf, 1000, 0])],
        ([0, 1, 0], [-np.inf, 0, -1000]),
        smooth=False,
    ),
    Sample("no_classes", lambda tf, x: tf.nn.softmax(x), [normal(2, 0)], np.zeros((2, 0))),
    Sample("bad_axis", lambda tf, x: tf.nn.softmax(x, 3), [LOGITS], raises="InvalidArgumentError"),
    Sample(
        "sparse",
        lambda tf, x, labels: sparse(tf, x, labels) ** 2,
        [LOGITS, LABELS],
        np.log((softmax(LOGITS) * np.eye(4)[LABELS]).sum(-1)) ** 2,
    ),
    Sample("sparse_one_row", sparse, [floats([-np.inf, 1, 2]), ints(2, "int64")], 0.31326166, smooth=False),
    Sample("sparse_half", sparse, [floats([[1, 2]], "float16"), ints([1])], [0.3133], smooth=False),
    Sample("label_too_large", sparse, [floats([[1, 2]]), ints([2])], raises="InvalidArgumentError"),
    Sample("label_negative", sparse, [floats([[1, 2]]), ints([-1])], raises="InvalidArgumentError"),
    Sample("labels_of_wrong_shape", sparse, [floats([[1, 2]]), ints([[0, 1]])], raises="ValueError"),
    Sample("float_labels", sparse, [floats([[1, 2]]), floats([1])], raises="InvalidArgumentError"),
    Sample(
        "dense",
        lambda tf, x, y: tf.nn.softmax_cross_entropy_with_logits(tf.nn.softmax(y, 1), x, axis=1),
        [LOGITS, LOGITS[::-1]],
        -(softmax(LOGITS[::-1], 1) * np.log(softmax(LOGITS, 1))).sum(1),
    ),
    Sample(
        "dense_broadcast",
        dense,
        [floats([[1, 2], [3, 5]]), ints([0, 1])],
        [0.31326166, 0.126928],
        differs_in_graphs=True,
    ),
    Sample("dense_unnormalised", dense, [floats([[1, 2]]), floats([[2, 1]])], [2.939785], smooth=False),
    Sample("dense_mismatch", dense, [floats([[1, 2]]), floats([[0, 1, 0]])], raises="InvalidArgumentError"),
]
