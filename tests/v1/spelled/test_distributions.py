"""What the recorded results of `tf.distributions` leave out."""

import numpy as np
import pytest
from v1.spelled.distribution_cases import CLASSES, made

import tenfold.compat.v1 as tf


@pytest.mark.parametrize("name", CLASSES)
def test_draws_have_the_mean_and_variance_of_their_distribution(name):
    tf.set_random_seed(1)
    distribution = made(tf, name, **({"df": 9.0} if name == "StudentT" else {}))
    draws = distribution.sample(8000, seed=2).numpy()
    if name.startswith("Categorical"):
        np.testing.assert_allclose(np.eye(3)[draws].mean(0), distribution.probs, atol=0.02)
    else:
        np.testing.assert_allclose(draws.mean(0), distribution.mean(), rtol=0.05, atol=0.1)
        np.testing.assert_allclose(draws.var(0), distribution.variance(), rtol=0.15, atol=0.001)


def test_a_graph_checks_its_feeds_and_keeps_the_known_sizes_of_samples():
    with tf.Graph().as_default(), tf.Session() as session:
        scale, logits = tf.placeholder(tf.float32, [None, 2]), tf.placeholder(tf.float32, [None, 3])
        draws = tf.distributions.Normal(0.0, scale, validate_args=True).sample(4)
        chosen = tf.distributions.Categorical(logits).sample()
        assert (draws.shape.as_list(), chosen.shape.as_list()) == ([4, None, 2], [None])
        assert session.run(chosen, {logits: [[0, 99, 0], [0, 0, 99]]}).tolist() == [1, 2]
        assert session.run(draws, {scale: [[1, 2]]}).shape == (4, 1, 2)
        with pytest.raises(tf.errors.InvalidArgumentError, match="`scale` must be positive"):
            session.run(draws, {scale: [[1, -2]]})


def test_a_subclass_gets_the_methods_that_follow_from_its_own():
    class Halves(tf.distributions.Distribution):
        def _prob(self, x):
            return 0.5**x

    tf.distributions.RegisterKL(Halves, tf.distributions.Gamma)(lambda a, b, name: 7)
    halves = Halves(tf.float32, tf.distributions.NOT_REPARAMETERIZED, False, True)
    assert halves.log_prob(2) == pytest.approx(np.log(0.25))
    assert halves.kl_divergence(tf.distributions.Exponential(1.0)) == 7
