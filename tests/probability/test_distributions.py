"""Every distribution in the catalogue, against SciPy and in every mode of execution."""

import numpy as np
import pytest
import scipy.stats as st
from numpy.testing import assert_allclose
from probability.catalogue import DISTRIBUTIONS, Row

import tenfold as tf
import tenfold.probability as tfp

tfd = tfp.distributions
every_row = pytest.mark.parametrize("row", DISTRIBUTIONS, ids=lambda row: row.name)
DRAWS = 3000
# These are NaN, as in TensorFlow Probability. SciPy calls them infinite.
UNDEFINED = {("HalfCauchy", "mean"), ("HalfCauchy", "variance")}


def tensors(row, dtype=np.float64):
    return {key: tf.constant(value) for key, value in row.arrays(dtype).items()}


def log_density(reference, x):
    if hasattr(reference, "logpmf") and not hasattr(getattr(reference, "dist", None), "pdf"):
        return reference.logpmf(x)
    return reference.logpdf(x.T if hasattr(reference, "alpha") else x)


def statistic(reference, name):
    found = getattr(reference, name)
    return found() if callable(found) else found


def if_implemented(method, *args):
    try:
        return method(*args).numpy()
    except NotImplementedError:
        return None


def test_the_catalogue_holds_every_family():
    joint = {name for name in tfd.__all__ if name.startswith("Joint")}
    tested_elsewhere = {"Distribution", "LinearGaussianStateSpaceModel", "MultivariateNormalLinearOperator", *joint}
    classes = {name for name in tfd.__all__ if isinstance(kind := getattr(tfd, name), type) and hasattr(kind, "sample")}
    assert classes - tested_elsewhere == {row.kind for row in DISTRIBUTIONS}


@every_row
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-7), (np.float32, 2e-4)])
def test_densities_and_moments_are_scipys(row, dtype, tolerance):
    made, x = row.build(tfp, tensors(row, dtype)), row.points().astype(dtype)
    levels = np.array([1e-3, 0.3, 0.5, 0.95], dtype)
    found = {
        "log_prob": made.log_prob(x).numpy(),
        **{name: if_implemented(getattr(made, name)) for name in ("mean", "variance", "covariance", "entropy")},
    }
    if x.ndim == 2:
        found |= {name: getattr(made, name)(x).numpy() for name in ("cdf", "log_cdf", "survival_function")}
        found["quantile"] = if_implemented(made.quantile, levels[:, None])
    assert made.batch_shape == [2]
    assert made.event_shape == x.shape[2:]
    assert {value.dtype for value in found.values() if value is not None} == {np.dtype(dtype)}

    for index in range(2):
        reference, points = row.member(index), row.points()[:, index]
        assert_allclose(found["log_prob"][:, index], log_density(reference, points), tolerance, tolerance)
        for ours, theirs in {"mean": "mean", "variance": "var", "covariance": "cov", "entropy": "entropy"}.items():
            if found[ours] is not None and hasattr(reference, theirs) and (row.kind, ours) not in UNDEFINED:
                assert_allclose(found[ours][index], statistic(reference, theirs), tolerance, tolerance, err_msg=ours)
        if x.ndim == 2:
            for ours, theirs in {"cdf": "cdf", "log_cdf": "logcdf", "survival_function": "sf"}.items():
                assert_allclose(found[ours][:, index], getattr(reference, theirs)(points), tolerance, tolerance)
            if found["quantile"] is not None:
                assert_allclose(found["quantile"][:, index], reference.ppf(levels.astype(float)), tolerance, tolerance)


@every_row
def test_samples_fit_scipys_distribution(row):
    draws = row.build(tfp, tensors(row, np.float32)).sample(DRAWS, seed=(1, 2)).numpy().astype(float)
    jitter = np.random.default_rng(0)
    for index in range(2):
        reference, x = row.member(index), draws[:, index]
        if x.ndim > 1:
            theirs = reference.rvs(size=DRAWS, random_state=5)
            directions = np.vstack([np.eye(3), [[1, -2, 0.5]]])
            assert min(st.ks_2samp(x @ each, theirs @ each, method="asymp").pvalue for each in directions) > 1e-3
        else:
            # Spread over its jump, a discrete variable's CDF is uniform too.
            jump = reference.pmf(x) if hasattr(reference.dist, "pmf") else 0
            assert st.kstest(reference.cdf(x) - jitter.random(DRAWS) * jump, "uniform").pvalue > 1e-3


def moved(row, parameters):
    return {key: x if key in ("probs", "total_count", "low", "high") else x * 1.2 for key, x in parameters.items()}


@every_row
def test_a_kl_divergence_is_the_mean_log_ratio(row):
    p, q = row.build(tfp, tensors(row)), row.build(tfp, moved(row, tensors(row)))
    exact = if_implemented(p.kl_divergence, q)
    if exact is None:
        assert row.kind not in ("Normal", "Gamma", "Beta", "Dirichlet", "Categorical", "MultivariateNormalTriL")
    elif np.isfinite(exact).all():
        x = p.sample(DRAWS, seed=(5, 6))
        ratios = (p.log_prob(x) - q.log_prob(x)).numpy()
        assert (np.abs(ratios.mean(0) - exact) <= 4 * ratios.std(0) / DRAWS**0.5 + 1e-12).all()


@every_row
def test_sample_gradients_exist_only_where_promised_and_give_the_slope_of_the_mean(row):
    parameters = tensors(row)
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(parameters)
        made = row.build(tfp, parameters)
        estimate = tf.reduce_mean(tf.cast(made.sample(DRAWS, seed=(7, 8)), tf.float64), 0)
        exact = None if if_implemented(made.mean) is None else made.mean()
        if made.event_shape.rank:
            estimate, exact = estimate[:, 0], exact[:, 0]
    found = tape.gradient(estimate, parameters)
    if made.reparameterization_type == tfd.NOT_REPARAMETERIZED:
        assert found[next(iter(parameters))] is None
    elif exact is None or not np.isfinite(exact).all():
        assert all(np.isfinite(gradient).all() for gradient in found.values())
    else:
        for key, wanted in tape.gradient(exact, parameters, unconnected_gradients="zero").items():
            assert_allclose(found[key], wanted, rtol=0.15, atol=0.15, err_msg=key)


def log_prob_and_more(row: Row, parameters, x):
    with tf.GradientTape() as tape:
        tape.watch(parameters)
        made = row.build(tfp, parameters)
        log_prob = made.log_prob(x)
    gradients = tape.gradient(log_prob, parameters, unconnected_gradients="zero")
    return log_prob, gradients, made.sample(tf.shape(x)[0], seed=(1, 2)), made.batch_shape_tensor()


@pytest.mark.parametrize("row", [row for row in DISTRIBUTIONS if "/l" not in row.name], ids=lambda row: row.name)
def test_staged_with_unknown_sizes_and_vectorised_is_as_eager(row):
    parameters, x = tensors(row), tf.constant(row.points())
    specs = tf.nest.map_structure(lambda each: tf.TensorSpec([None] * each.ndim, each.dtype), [parameters, x])
    made = row.build(tfp, parameters)

    @tf.function(input_signature=specs, strict=True)
    def staged(parameters, x):
        return log_prob_and_more(row, parameters, x), tf.vectorized_map(made.log_prob, x)

    wanted = log_prob_and_more(row, parameters, x)
    tf.nest.map_structure(
        lambda a, b: assert_allclose(a, b, 1e-9, 1e-12, strict=True), staged(parameters, x), (wanted, wanted[0])
    )


# The catalogue makes the arguments of these by arithmetic, which reads a variable once.
COMPUTED = ("Mixture", "MultivariateNormalFullCovariance", "TransformedDistribution/affine")


@pytest.mark.parametrize("row", [row for row in DISTRIBUTIONS if row.name not in COMPUTED], ids=lambda row: row.name)
def test_variables_are_tracked_and_read_at_each_use(row):
    variables, x = {key: tf.Variable(value) for key, value in tensors(row).items()}, row.points()
    made = row.build(tfp, variables)
    assert {id(each) for each in made.trainable_variables} == {id(each) for each in variables.values()}
    changed = moved(row, tensors(row))
    for key, variable in variables.items():
        variable.assign(changed[key])
    assert_allclose(made.log_prob(x), row.build(tfp, changed).log_prob(x))
