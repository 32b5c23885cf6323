import itertools

import numpy as np
from op_table.sample import Sample, floats, ints, normal

LOGITS, LABELS = floats([-50, 0, 2, 50]), floats([0.5, 0.3, 1, 0])
FRAMES = normal(4, 2, 3)
CLASSIFIER = [floats(range(8)).reshape(4, 2) / 8, floats(range(4)), floats(range(4)).reshape(2, 2)]


def by_enumeration(logits, labels, blank):
    """The CTC loss of one sequence, from every path that collapses to its labels."""
    probabilities = np.exp(logits) / np.exp(logits).sum(-1, keepdims=True)
    paths = itertools.product(range(logits.shape[1]), repeat=len(logits))
    fitting = [path for path in paths if [key for key, _ in itertools.groupby(path) if key != blank] == labels]
    return -np.log(sum(probabilities[range(len(logits)), path].prod() for path in fitting))


def ctc(**options):
    return lambda tf, logits, labels, counts, frames: tf.nn.ctc_loss(labels, logits, counts, frames, **options)


def sampled(name, **options):
    def loss(tf, weights, biases, inputs):
        counts = [tf.constant(each, inputs.dtype) for each in ([[0.5], [0.2]], [0.5, 0.1])]
        candidates, labels = (tf.constant([1, 3], tf.int64), *counts), tf.constant([[1], [2]], tf.int64)
        return getattr(tf.nn, name)(weights, biases, labels, inputs, 2, 4, sampled_values=candidates, **options)

    return loss


SAMPLES = [
    Sample("nce", sampled("nce_loss", remove_accidental_hits=True), CLASSIFIER, [6.2987, 12.7829], tolerance=1e-4),
    Sample("sampled_softmax", sampled("sampled_softmax_loss", remove_accidental_hits=False), CLASSIFIER),
    Sample(
        "sigmoid",
        lambda tf, z, x: tf.nn.sigmoid_cross_entropy_with_logits(z, x),
        [LABELS, LOGITS],
        np.logaddexp(0, LOGITS) - LOGITS * LABELS,
    ),
    Sample(
        "sigmoid_does_not_broadcast",
        lambda tf, z, x: tf.nn.sigmoid_cross_entropy_with_logits(z[:1], x),
        [LABELS, LOGITS],
        raises="ValueError",
        any_size=False,
    ),
    Sample(
        "weighted",
        lambda tf, z, x, w: tf.nn.weighted_cross_entropy_with_logits(z, x, w),
        [LABELS, LOGITS + 1, floats(3)],
        lambda z, x, w: w * z * np.logaddexp(0, -x) + (1 - z) * np.logaddexp(0, x),
    ),
    Sample(
        "weighted_gradient_at_zero",
        lambda tf, x: tf.nn.weighted_cross_entropy_with_logits([0.3], x, 2.0),
        [floats([0])],
        [1.3 * np.log(2)],
        differs="TensorFlow's gradient at exactly 0 is that of neither side",
    ),
    Sample(
        "poisson",
        lambda tf, x: [tf.nn.log_poisson_loss(tf.constant([0, 1, 3], x.dtype), x, full) for full in (False, True)],
        [floats([1, 1, 1])],
        (np.e - np.array([0, 1, 3]), [np.e, np.e - 1, 1.4823632]),
    ),
    Sample("l2", lambda tf, x: tf.nn.l2_loss(x), [floats([[1, 2]])], 2.5),
    Sample(
        "average",
        lambda tf, x, w, n: (tf.nn.compute_average_loss(x), tf.nn.compute_average_loss(x, w, n)),
        [floats([[1, 2], [3, 4]]), floats([1, 2]), ints(4)],
        (5, 4.25),
        smooth=False,
    ),
    Sample("average_of_nothing", lambda tf, x: tf.nn.compute_average_loss(x), [normal(0)], 0),
    Sample("average_of_a_scalar", lambda tf, x: tf.nn.compute_average_loss(x), [floats(1)], raises="ValueError"),
    Sample(
        "negative_batch_size",
        lambda tf, x, n: tf.nn.compute_average_loss(x, global_batch_size=n),
        [LOGITS, ints(-1)],
        raises="InvalidArgumentError",
    ),
    Sample("regularization", lambda tf, x: tf.nn.scale_regularization_loss([x, x]), [floats(1.5)], 3),
    Sample(
        "ctc",
        ctc(),
        [FRAMES, ints([[1, 1], [2, -1]]), ints([2, 1]), ints([4, 3])],
        [by_enumeration(FRAMES[:, 0], [1, 1], 0), by_enumeration(FRAMES[:3, 1], [2], 0)],
        tolerance=1e-4,
    ),
    Sample(
        "ctc_last_class_is_blank",
        ctc(blank_index=-1, logits_time_major=False),
        [FRAMES.swapaxes(0, 1), ints([[0, 1], [0, 0]]), ints([2, 0]), ints([4, 2])],
        [by_enumeration(FRAMES[:, 0], [0, 1], 2), by_enumeration(FRAMES[:2, 1], [], 2)],
        tolerance=1e-4,
    ),
    Sample(
        "ctc_too_few_frames",
        ctc(),
        [floats([[[0, 1, 2]], [[3, 4, 5]]]), ints([[1, 1]]), ints([2]), ints([2])],
        [709.0823],
        tolerance=1e-3,
        smooth=False,
    ),
    Sample(
        "ctc_label_out_of_range",
        ctc(),
        [FRAMES, ints([[1], [3]]), ints([1, 1]), ints([4, 4])],
        raises="InvalidArgumentError",
        differs="TensorFlow gives a meaningless loss",
    ),
]
