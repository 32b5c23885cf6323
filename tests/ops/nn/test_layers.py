"""Gradients at kinks, sparse gradients, and the functions that draw random numbers."""

import numpy as np
import pytest

import tenfold as tf
from tenfold._src.ops.random.candidates import distinct_candidates, zipf


def gradient_of(function, values):
    x = tf.constant(values)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    return tape.gradient(y, x)


@pytest.mark.parametrize(
    ("name", "slopes"), [("relu", [0, 1]), ("relu6", [0, 0]), ("leaky_relu", [0.2, 1]), ("elu", [1, 1])]
)
def test_gradients_at_kinks(name, slopes):
    np.testing.assert_allclose(gradient_of(getattr(tf.nn, name), [0.0, 6.0]), slopes)


def test_dense_cross_entropy_has_the_gradient_for_labels_that_sum_to_one():
    found = gradient_of(lambda x: tf.nn.softmax_cross_entropy_with_logits([2.0, 1.0], x), [1.0, 2.0])
    np.testing.assert_allclose(found, [-1.7310586, -0.2689414], rtol=1e-6)


def test_each_shard_of_a_table_gets_the_gradient_of_its_own_rows():
    shards = [tf.Variable([[1.0], [2.0]]), tf.Variable([[3.0], [4.0]])]
    with tf.GradientTape() as tape:
        loss = tf.nn.l2_loss(tf.nn.embedding_lookup(shards, [3, 0, 3]))
    found = [(each.indices.numpy().tolist(), each.values.numpy().tolist()) for each in tape.gradient(loss, shards)]
    assert found == [([0], [[1]]), ([1, 1], [[4], [4]])]


def test_dropout_keeps_the_mean_and_draws_anew():
    tf.random.set_seed(0)
    first, second = (tf.nn.dropout(tf.ones([10_000]), 0.2).numpy() for _ in range(2))
    assert set(first) == {0, 1.25}
    assert first.mean() == pytest.approx(1, abs=0.02)
    assert (first != second).any()


def test_seeded_dropout_drops_what_tensorflow_drops():
    tf.random.set_seed(1)
    assert tf.nn.dropout(tf.ones([8]), 0.5, seed=3).numpy().tolist() == [2, 2, 2, 0, 2, 0, 2, 2]


def test_later_draws_do_not_depend_on_whether_the_dropout_rate_is_zero():
    def next_draw(rate):
        tf.random.set_seed(1)
        tf.nn.dropout(tf.ones([2]), rate)
        return float(tf.random.uniform([]))

    assert next_draw(0) == next_draw(0.5)


def test_candidates_are_distinct_and_follow_zipfs_law():
    tf.random.set_seed(0)
    chances = np.diff(np.log(np.arange(1, 6))) / np.log(5)
    draws = [distinct_candidates(tf.range(4), 2, zipf(4), None) for _ in range(400)]
    pairs = np.array([sampled for sampled, _, _ in draws])
    assert (pairs[:, 0] != pairs[:, 1]).all()
    np.testing.assert_allclose(np.bincount(pairs[:, 0]) / 400, chances, atol=0.07)
    # With no repeat, the expected counts are exactly those of two draws.
    no_repeat = np.mean([np.allclose(counts, 2 * chances) for _, counts, _ in draws])
    assert no_repeat == pytest.approx(1 - chances @ chances, abs=0.07)


def test_sampled_softmax_over_every_class_is_nearly_the_full_one():
    tf.random.set_seed(0)
    weights, inputs = tf.random.normal([3, 2]), tf.random.normal([4, 2])
    labels = tf.constant([0, 1, 2, 0])
    full = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, inputs @ tf.transpose(weights))
    found = [tf.nn.sampled_softmax_loss(weights, tf.zeros([3]), labels[:, None], inputs, 3, 3) for _ in range(20)]
    np.testing.assert_allclose(np.median(found, 0), full, atol=0.3)
    with pytest.raises(tf.errors.InvalidArgumentError, match="4 different classes out of 3"):
        tf.nn.nce_loss(weights, tf.zeros([3]), labels[:, None], inputs, 4, 3)
