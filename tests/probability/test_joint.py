"""Joint distributions."""

import numpy as np
import pytest
import scipy.stats as st
from numpy.testing import assert_allclose
from probability.situations import joint_models

import tenfold as tf
import tenfold.probability as tfp

tfb, tfd = tfp.bijectors, tfp.distributions
Root = tfd.JointDistributionCoroutine.Root
MODELS = joint_models(tf, tfd)


def rooted():
    scale = yield Root(tfd.Exponential(2.0, name="scale"))
    loc = yield Root(tfd.Normal(1.0, 3.0, name="loc"))
    yield tfd.Normal(loc, scale, name="y")


def unrooted():
    scale = yield tfd.Exponential(2.0, name="scale")
    loc = yield tfd.Normal(1.0, 3.0, name="loc")
    yield tfd.Normal(loc, scale, name="y")


LISTED = [tfd.Exponential(2.0), tfd.Normal(1.0, 3.0), lambda loc, scale: tfd.Normal(loc, scale, name="y")]
NAMED = {"y": lambda scale, loc: tfd.Normal(loc, scale), "scale": LISTED[0], "loc": LISTED[1]}
SPELLINGS = {
    "Sequential": LISTED,
    "Named": NAMED,
    "Coroutine": rooted,
    "SequentialAutoBatched": LISTED,
    "NamedAutoBatched": NAMED,
    "CoroutineAutoBatched": unrooted,
}


@pytest.mark.parametrize("kind", SPELLINGS)
def test_every_spelling_of_a_model_has_its_density_and_its_draws(kind):
    model = getattr(tfd, "JointDistribution" + kind)(SPELLINGS[kind])
    wanted = st.expon(scale=0.5).logpdf(0.7) + st.norm(1, 3).logpdf([0, 2]) + st.norm([0, 2], 0.7).logpdf(1.5)
    assert_allclose(model.log_prob(scale=0.7, loc=[0.0, 2.0], y=1.5), wanted, 1e-5)
    assert_allclose(model.experimental_pin(y=1.5).unnormalized_log_prob(scale=0.7, loc=[0.0, 2.0]), wanted, 1e-5)
    draws = model.sample(300, seed=(1, 2))
    scale, loc, y = (draws["scale"], draws["loc"], draws["y"]) if "Named" in kind else draws
    assert st.kstest((y - loc) / scale, "norm").pvalue > 0.01
    assert st.kstest(loc, st.norm(1, 3).cdf).pvalue > 0.01


@pytest.mark.parametrize("name", MODELS)
def test_a_model_that_is_built_in_a_staged_function_is_as_eager(name):
    def run(count):
        model = joint_models(tf, tfd)[name]
        draws = model.sample(count, seed=(1, 2))
        return draws, model.log_prob(draws), model.event_shape_tensor()

    staged = tf.function(run, input_signature=[tf.TensorSpec([], tf.int32)], strict=True)
    tf.nest.map_structure(lambda a, b: assert_allclose(a, b, 1e-5, strict=True), staged(2), run(2))


def test_an_auto_batched_model_sees_one_draw_at_a_time():
    model = tfd.JointDistributionSequentialAutoBatched(
        [tfd.Normal(tf.zeros(3), 1.0), lambda x: tfd.Normal(tf.reduce_sum(x), 1e-3)]
    )
    x, total = model.sample([2, 3], seed=4)
    assert_allclose(total, x.numpy().sum(-1), atol=0.01)
    assert model.log_prob(x, total).shape == [2, 3]
    assert (model.batch_shape, model.event_shape) == ([], [[3], []])


def test_a_staged_model_follows_what_its_functions_read():
    settings = {"scale": 1.0}
    model = tfd.JointDistributionSequential([tfd.Normal(0.0, 1.0), lambda x: tfd.Normal(x, settings["scale"])])
    staged = tf.function(lambda: model.log_prob(0.0, 0.0), strict=True)
    before = staged()
    settings["scale"] = np.e
    assert_allclose(before - staged(), 1, 1e-6)


def test_the_default_bijector_follows_a_support_that_depends_on_another_variable():
    model = tfd.JointDistributionSequentialAutoBatched([tfd.Exponential(1.0), lambda top: tfd.Uniform(0.0, top)])
    bijector = model.experimental_default_event_space_bijector()
    top, x = bijector.forward([tf.constant([-3.0, 9.0]), tf.zeros(2)])
    assert_allclose(x, top / 2)
    assert_allclose(bijector.inverse([top, x]), [[-3, 9], [0, 0]], atol=1e-5)
    log_det = bijector.forward_log_det_jacobian([tf.zeros(2), tf.zeros(2)], [0, 0])
    assert_allclose(log_det, [np.log(0.5 * np.log(2) / 4)] * 2, 1e-6)


def test_the_shapes_of_a_model_use_up_no_random_numbers():
    tf.random.set_seed(1)
    wanted = tf.random.normal([])
    tf.random.set_seed(1)
    assert tfd.JointDistributionCoroutine(rooted).event_shape._asdict() == {"scale": [], "loc": [], "y": []}
    assert tf.random.normal([]) == wanted


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (lambda: tfd.JointDistributionCoroutine(unrooted).sample(), "wrapped in `Root`"),
        (lambda: tfd.JointDistributionSequential(LISTED).log_prob(1.0, 2.0), "`y` is missing"),
        (lambda: tfd.JointDistributionSequential(LISTED).log_prob(1.0, 2.0, 3.0, 4.0), "3 variables, but 4"),
        (lambda: tfd.JointDistributionNamed(NAMED).log_prob(z=1.0), "no variable called `z`"),
        (lambda: tfd.JointDistributionNamed({"a": lambda b: b}), "depends on `b`"),
        (lambda: tfd.JointDistributionNamed({"a": lambda b: b, "b": lambda a: a}), "cycle"),
        (lambda: tfd.JointDistributionSequential(LISTED[1:]), "only 1 come before"),
    ],
)
def test_a_faulty_model_or_value_is_explained(run, message):
    with pytest.raises(ValueError, match=message):
        run()


def test_a_chain_runs_on_the_default_bijector_of_a_pinned_model():
    def model():
        top = yield tfd.Gamma(3.0, 1.0, name="top")
        x = yield tfd.Uniform(0.0, top, name="x")
        yield tfd.Normal(x, 1e3, name="y")

    posterior = tfd.JointDistributionCoroutineAutoBatched(model).experimental_pin(y=0.0)
    target = tfp.mcmc.HamiltonianMonteCarlo(posterior.unnormalized_log_prob, 0.5, 3)
    kernel = tfp.mcmc.TransformedTransitionKernel(target, posterior.experimental_default_event_space_bijector())
    top, x = tfp.mcmc.sample_chain(
        100, posterior.sample_unpinned(30, seed=(1, 2)), kernel=kernel, trace_fn=None, seed=1
    )
    assert_allclose([np.mean(top), np.mean(x)], [3, 1.5], rtol=0.1)
