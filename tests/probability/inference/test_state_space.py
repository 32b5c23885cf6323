from pathlib import Path

import numpy as np
import pytest
import scipy.optimize

import tenfold as tf
import tenfold.probability as tfp

tfd, sts = tfp.distributions, tfp.sts
NILE = np.loadtxt(Path(__file__).with_name("nile.txt")).reshape(100, 1)
YEARS = [0, 1, 27, 29, 70, 99]
# From statsmodels 0.15: `UnobservedComponents(nile, "llevel")`, started at N(0, 1e7), smoothed with these variances.
# The second has the years 21 to 40 and 61 to 80 missing.
SMOOTHED = {
    False: (
        -641.5855784594156,
        [1111.22026, 1110.52926, 999.58512, 919.48981, 801.60614, 798.37029],
        [4030.53277, 3242.057, 2326.75696, 2326.7569, 2326.7569, 4032.15794],
    ),
    True: (
        -389.6269775255986,
        [1110.87302, 1110.14818, 922.67816, 903.42, 837.40612, 798.31511],
        [4030.5616, 3242.09172, 9382.24627, 9715.00589, 9715.0059, 4032.1868],
    ),
}


def normal(*scales, dtype=tf.float32):
    return tfd.MultivariateNormalDiag(scale_diag=tf.constant(scales, dtype))


def local_level(noise_variance, level_variance, dtype=tf.float64, start=1e7):
    return sts.LocalLevelStateSpaceModel(100, level_variance**0.5, normal(start**0.5, dtype=dtype), noise_variance**0.5)


@pytest.mark.parametrize(("dtype", "tolerance"), [(tf.float64, 1e-8), (tf.float32, 1e-5)])
@pytest.mark.parametrize("has_gaps", SMOOTHED)
def test_the_nile_is_filtered_and_smoothed_as_statsmodels_does(has_gaps, dtype, tolerance):
    mask = np.arange(100) // 20 % 2 == 1 if has_gaps else None
    model, flow = local_level(15099, 1469.1, dtype), np.where(mask[:, None], np.nan, NILE) if has_gaps else NILE
    means, covs = model.posterior_marginals(flow, mask)
    found = model.log_prob(flow, mask=mask), means.numpy()[YEARS, 0], covs.numpy()[YEARS, 0, 0]
    for got, want in zip(found, SMOOTHED[has_gaps], strict=True):
        np.testing.assert_allclose(got, want, rtol=tolerance)


def test_the_fitted_variances_of_the_nile_are_the_published_ones():
    """Durbin and Koopman give 15,099 and 1,469.1, for a diffuse start."""

    @tf.function
    def loss_and_gradient(logs):
        return tfp.math.value_and_gradient(lambda x: -local_level(*tf.exp(x), start=1e12).log_prob(NILE), logs)

    found = scipy.optimize.minimize(
        lambda logs: [each.numpy() for each in loss_and_gradient(logs)], np.array([9.0, 8.0]), jac=True, tol=1e-7
    )
    np.testing.assert_allclose(np.exp(found.x), [15099, 1469.1], atol=1)


def test_a_long_autoregression_from_a_known_start_has_its_exact_likelihood_and_gradient_in_float32():
    coefficients, x = np.array([1.5, -0.7]), np.zeros(10_001)
    for t, kick in enumerate(np.random.default_rng(0).normal(size=9_999), start=2):
        x[t] = coefficients @ [x[t - 1], x[t - 2]] + kick
    lagged = np.stack([x[1:-1], x[:-2]], 1)
    errors = x[2:] - lagged @ coefficients

    def likelihood(coefficients):
        return sts.AutoregressiveStateSpaceModel(10_000, coefficients, 1.0, normal(1e-6, 1e-6)).log_prob(x[1:, None])

    value, gradient = tf.function(lambda c: tfp.math.value_and_gradient(likelihood, c))(tf.constant([1.5, -0.7]))
    np.testing.assert_allclose(value, -0.5 * errors @ errors - 5_000 * np.log(2 * np.pi) - np.log(1e-6), rtol=1e-5)
    np.testing.assert_allclose(gradient, errors @ lagged, atol=0.05)


@pytest.mark.parametrize("start", [1e-6, 1000])
def test_a_trend_with_seasons_stays_as_accurate_in_float32_over_ten_thousand_steps(start):
    def model(dtype):
        trend = sts.LocalLinearTrendStateSpaceModel(10_000, 0.1, 1e-4, normal(start, start, dtype=dtype))
        seasons = sts.SeasonalStateSpaceModel(10_000, 4, 0.01, normal(*[start] * 4, dtype=dtype))
        return sts.AdditiveStateSpaceModel([trend, seasons], observation_noise_scale=0.3)

    rng = np.random.default_rng(1)
    x = (np.cumsum(rng.normal(0, 0.1, 10_000)) + rng.normal(0, 0.3, 10_000))[:, None]
    single, double = model(tf.float32).forward_filter(x), model(tf.float64).forward_filter(x)
    np.testing.assert_allclose(np.sum(single.log_likelihoods), np.sum(double.log_likelihoods), rtol=1e-5)
    np.testing.assert_allclose(single.observation_means, double.observation_means, atol=1e-4)
    np.testing.assert_allclose(single.observation_covs, double.observation_covs, rtol=1e-5)


def test_draws_have_the_moments_of_the_model_and_of_its_posterior():
    model = sts.SeasonalStateSpaceModel(6, 2, 0.7, tfd.MultivariateNormalDiag([1.0, -2.0], [1.0, 2.0]), 0.5, 2)
    draws = model.sample(4000, seed=[1, 2])
    np.testing.assert_allclose(np.mean(draws, 0)[:, 0], [1, 1, -2, -2, 1, 1], atol=0.15)
    np.testing.assert_allclose(np.var(draws, 0)[:, 0], [1.25, 1.25, 4.25, 4.25, 1.74, 1.74], rtol=0.1)
    mask = [False, True, False, False, True, True]
    states, (means, covs) = (
        model.posterior_sample(draws[0], 4000, mask, [3, 4]),
        model.posterior_marginals(draws[0], mask),
    )
    np.testing.assert_allclose(np.mean(states, 0), means, atol=0.06)
    np.testing.assert_allclose(tfp.stats.covariance(states), covs, atol=0.06)


def test_a_noiseless_autoregression_is_smoothed_across_a_gap():
    model = sts.AutoregressiveStateSpaceModel(3, [0.5, 0.0], 1.0, normal(1, 1))
    means, covs = model.posterior_marginals([[2.0], [np.nan], [3.0]], [False, True, False])
    np.testing.assert_allclose(means[:, 0], [2, 0.5 * (2 + 3) / 1.25, 3], rtol=1e-6)
    np.testing.assert_allclose(covs[:, 0, 0], [0, 1 / 1.25, 0], atol=1e-6)


def test_a_model_reads_its_variables_at_each_use():
    level, start = tf.Variable(5.0), tf.Variable([5.0])
    inner = sts.LocalLevelStateSpaceModel(2, level, tfd.MultivariateNormalDiag(scale_diag=start))
    model = sts.AdditiveStateSpaceModel([inner])
    level.assign(1.0), start.assign([1.0])
    with tf.GradientTape() as tape:
        value = model.log_prob([[2.0], [5.0]])
    assert len(model.trainable_variables) == 2
    np.testing.assert_allclose(np.hstack(tape.gradient(value, [start, level])), [2**2 - 1, 3**2 - 1], rtol=1e-5)


def test_the_length_of_a_series_can_be_unknown_when_staged():
    @tf.function(input_signature=[tf.TensorSpec([None, None, 1])], strict=True)
    def likelihood(x):
        return sts.LocalLevelStateSpaceModel(tf.shape(x)[1], 1.0, normal(1)).log_prob(x)

    for steps in (1, 3):
        np.testing.assert_allclose(likelihood(tf.zeros([2, steps, 1])), [-0.5 * steps * np.log(2 * np.pi)] * 2, 1e-6)


def test_slicing_a_batch_of_models_slices_the_prior_too():
    models = sts.LocalLevelStateSpaceModel(2, [1.0, 2.0], tfd.MultivariateNormalDiag([[3.0], [4.0]], [1.0]))
    assert (models[1].mean().numpy().tolist(), models[1].variance().numpy().tolist()) == ([[4], [4]], [[1], [5]])


def general(**changes):
    parts = {"transition_matrix": tf.eye(2), "observation_matrix": tf.ones([1, 2]), "initial_state_prior": normal(1, 1)}
    noises = {"transition_noise": normal(1, 1), "observation_noise": normal(1)}
    return tfd.LinearGaussianStateSpaceModel(3, **parts | noises | changes)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: general().log_prob(tf.zeros(3)), r"here \(3, 1\), but has shape \(3,\). For a series of numbers"),
        (lambda: general().log_prob(tf.zeros([3, 1]), mask=[True]), r"`mask` must end with the axes \[num_timesteps"),
        (lambda: general().log_prob(tf.zeros([3, 1], tf.float64)), "model is float32, but the series is float64"),
        (lambda: general(transition_matrix=tf.eye(3)), r"`transition_matrix` must have the shape \(2, 2\)"),
        (lambda: general(observation_noise=normal(1, 1)), "`observation_noise` has size 2"),
        (lambda: general(observation_noise=tfd.Normal(0.0, 1.0)), "must be a normal distribution of vectors"),
        (lambda: general(transition_matrix=tf.ones([4, 2, 2])).log_prob(tf.ones([5, 3, 1])), r"series has \(5,\)"),
        (lambda: sts.AutoregressiveStateSpaceModel(3, [0.1, 0.2], 1.0, normal(1)), "has a state of size 2"),
        (lambda: sts.AutoregressiveStateSpaceModel(3, 0.1, 1.0, normal(1)), "`coefficients` .* must be a vector"),
        (lambda: sts.SeasonalStateSpaceModel(3, 2, 1.0, normal(1, 1), 0.0, [1, 2, 3]), "each of the 2 seasons"),
        (lambda: sts.AdditiveStateSpaceModel([general(), local_level(1, 1, tf.float32)]), "must agree on"),
    ],
)
def test_wrong_shapes_are_explained_in_the_models_terms(mistake, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mistake()
