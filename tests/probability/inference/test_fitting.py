import numpy as np
import pytest
from probability.inference.programs import Descent

import tenfold as tf
import tenfold.probability as tfp

tfd, tfb, mcmc, vi = tfp.distributions, tfp.bijectors, tfp.mcmc, tfp.vi


def target(x):
    """A standard normal prior, and an observation of 4 with unit noise. The posterior is N(2, 1/2)."""
    return tfd.Normal(0.0, 1.0).log_prob(x) + tfd.Normal(x, 1.0).log_prob(4.0)


LOG_EVIDENCE = -4 - 0.5 * np.log(4 * np.pi)


@pytest.mark.parametrize("estimator", vi.GradientEstimators)
@pytest.mark.parametrize("importance", [1, 2])
def test_each_estimator_gives_the_gradient_of_the_loss(estimator, importance):
    def loss(loc, estimator):
        return vi.monte_carlo_variational_loss(
            target,
            tfd.Normal(loc, 1.0),
            50_000,
            importance,
            gradient_estimator=estimator,
            stopped_surrogate_posterior=tfd.Normal(tf.stop_gradient(loc), 1.0),
            seed=[1, 2],
        )

    value, gradient = tfp.math.value_and_gradient(lambda loc: loss(loc, estimator), 1.0)
    divergence = 1.5 - 0.5 * np.log(2)
    if importance == 1:
        np.testing.assert_allclose([value, gradient], [divergence - LOG_EVIDENCE, -2], rtol=0.05)
    else:
        assert -LOG_EVIDENCE < value < divergence - LOG_EVIDENCE - 0.3
        np.testing.assert_allclose(gradient, (loss(1.05, None) - loss(0.95, None)) / 0.1, rtol=0.1)


def test_a_seeded_fit_repeats_and_trains_only_the_variables_given():
    def fit():
        loc, scale = tf.Variable(0.0), tf.Variable(1.0)
        surrogate = tfd.Normal(loc, scale)
        losses = vi.fit_surrogate_posterior(
            target, surrogate, Descent(), 40, sample_size=64, trainable_variables=[loc], seed=[3, 4]
        )
        return [loc.numpy(), scale.numpy(), *losses.numpy()]

    first = fit()
    assert first == fit()
    assert first[0] == pytest.approx(2, abs=0.1)
    assert first[1] == 1
    assert len(set(first[2:])) == 40


def test_a_staged_fit_follows_what_its_loss_reads_and_branches_on():
    x, goal = tf.Variable(0.0), {"value": 1.0}

    def loss():
        return 5 * (x - goal["value"]) ** 2 if x < 10 else x

    fit = tf.function(lambda: tfp.math.minimize(loss, 3, Descent()), strict=True)
    assert fit().numpy().tolist() == [5, 0, 0]
    goal["value"] = 3.0
    assert fit().numpy().tolist() == [20, 0, 0]


def test_a_fit_builds_its_layers_and_optimiser_without_an_extra_step():
    layer, calls = tf.keras.layers.Dense(1, use_bias=False, kernel_initializer="ones"), tf.Variable(0, False)

    def loss():
        calls.assign_add(1)
        return tf.reduce_sum(layer(tf.ones([1, 1])) ** 2)

    losses = tfp.math.minimize(loss, 3, tf.optimizers.SGD(0.25), seed=[1, 2])
    assert (losses.numpy().tolist(), calls.numpy()) == ([1, 1 / 4, 1 / 16], 3)


def gamma_and_normals(positive, vector):
    """A gamma variable with mean 3 and variance 3, and normal ones with means 1 and standard deviations 1 and 2."""
    return 2 * tf.math.log(positive) - positive - 0.5 * tf.reduce_sum(((vector - 1) / [1, 2]) ** 2, -1)


KERNELS = {
    "hamiltonian": lambda: mcmc.HamiltonianMonteCarlo(gamma_and_normals, [0.1, 0.2], 3),
    "random walk": lambda: mcmc.RandomWalkMetropolis(gamma_and_normals, mcmc.random_walk_normal_fn([0.7, 1.5])),
}


@pytest.mark.parametrize("name", KERNELS)
def test_a_chain_finds_the_moments_of_its_target(name):
    kernel = mcmc.TransformedTransitionKernel(KERNELS[name](), [tfb.Exp(), tfb.Identity()])
    if name != "random walk":
        kernel = mcmc.DualAveragingStepSizeAdaptation(kernel, 150)

    def acceptance(state, results):
        while not hasattr(results, "log_accept_ratio"):
            results = results.inner_results
        return tf.exp(tf.minimum(results.log_accept_ratio, 0))

    start = [tf.ones(16), tf.zeros([16, 2])]
    states, accepted = mcmc.sample_chain(1000, start, None, kernel, 200, 1, acceptance, seed=[1, 2])
    draws = np.concatenate([states[0][..., None], states[1]], -1)
    np.testing.assert_allclose(draws.mean((0, 1)), [3, 1, 1], atol=0.15)
    np.testing.assert_allclose(draws.var((0, 1)), [3, 1, 4], rtol=0.12)
    assert np.max(mcmc.potential_scale_reduction(draws)) < 1.05
    assert name == "random walk" or np.mean(accepted) == pytest.approx(0.75, abs=0.07)


def test_a_chain_burns_in_thins_and_goes_on_from_its_final_results():
    class Counting(mcmc.TransitionKernel):
        is_calibrated = True

        def bootstrap_results(self, state):
            return 0

        def one_step(self, state, steps):
            return state + 10, steps + 1

    first = mcmc.sample_chain(3, 0, None, Counting(), 4, 2, return_final_kernel_results=True)
    assert (first.all_states.numpy().tolist(), first.trace.numpy().tolist()) == ([50, 80, 110], [5, 8, 11])
    assert mcmc.sample_chain(1, 0, None, Counting(), trace_fn=lambda x, _: {"a": None, "b": x}).trace == {
        "a": None,
        "b": 10,
    }
    assert mcmc.sample_chain(2, 0, first.final_kernel_results, Counting()).trace.numpy().tolist() == [12, 13]


def test_a_proposal_whose_density_is_nan_is_rejected():
    kernel = mcmc.HamiltonianMonteCarlo(lambda x: tf.math.log(x) - x, 2.0, 2)
    state, results = kernel.one_step(tf.ones(50), kernel.bootstrap_results(tf.ones(50)), seed=[1, 2])
    assert np.isnan(results.proposed_results.target_log_prob).any()
    assert np.min(state) > 0


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: tfp.math.minimize(lambda: tf.constant(1.0), 3, Descent()), "depends on no trainable variable"),
        (lambda: tfp.math.minimize(tf.constant(1.0), 3, Descent()), "`loss_fn` must be a function"),
        (lambda: vi.monte_carlo_variational_loss(tf.reduce_sum, tfd.Normal(0.0, 1.0), 4), r"gave shape \(\)"),
        (lambda: mcmc.RandomWalkMetropolis(lambda x: x * tf.ones(3)).bootstrap_results(0.0), "Sum over the data"),
        (lambda: mcmc.HamiltonianMonteCarlo(lambda x, y: x, 0.1, 2).bootstrap_results([0.0, 0.0]), "for part 1"),
        (lambda: mcmc.potential_scale_reduction(tf.ones([1, 4])), "At least 2 draws"),
    ],
)
def test_mistakes_in_a_fit_are_explained(mistake, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mistake()
