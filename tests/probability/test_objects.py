"""Distributions as objects: subclassed, staged, stored, checked, and imported under TensorFlow Probability's name."""

import copy
import gc
import weakref

import numpy as np
import pytest
import scipy.stats as st
from numpy.testing import assert_allclose
from processes import output_of, tenfold_run

import tenfold as tf
import tenfold.probability as tfp

tfb, tfd = tfp.bijectors, tfp.distributions


class Rayleigh(tfd.Distribution):
    def __init__(self, scale, validate_args=False, name="Rayleigh"):
        parameters = dict(locals())
        self.scale = tf.convert_to_tensor(scale)
        super().__init__(self.scale.dtype, tfd.FULLY_REPARAMETERIZED, validate_args, True, parameters, name=name)

    def _batch_shape_tensor(self):
        return tf.shape(self.scale)

    def _event_shape(self):
        return tf.TensorShape([])

    def _prob(self, x):
        return x / self.scale**2 * tf.exp(-0.5 * (x / self.scale) ** 2)

    def _sample_n(self, n, seed=None):
        uniform = tf.random.uniform(tf.concat([[n], self.batch_shape_tensor()], 0), seed=seed)
        return self.scale * tf.sqrt(-2 * tf.math.log(uniform))


@pytest.mark.parametrize("stage", [lambda f: f, tf.function(strict=True)])
def test_a_users_subclass_gets_the_other_methods_and_composes(stage):
    def run(scale):
        made = Rayleigh(1.0).copy(scale=scale)
        joint = tfd.JointDistributionSequential([tfd.Independent(made, 1).distribution])
        return made.log_prob(1.5), joint.sample([4, 5], seed=1)[0]

    log_prob, draws = stage(run)(tf.constant([1.0, 2.0]))
    assert_allclose(log_prob, st.rayleigh(scale=[1, 2]).logpdf(1.5), 1e-6)
    assert draws.shape == [4, 5, 2]
    with pytest.raises(NotImplementedError, match="`variance` is not implemented for Rayleigh"):
        Rayleigh(1.0).variance()


MAKERS = {
    "normal": lambda loc: tfd.Normal(loc, 2.0),
    "nested": lambda loc: tfb.Shift(loc)(tfd.Independent(tfd.Normal(tf.zeros(2), 2.0), 1)),
    "vector": lambda loc: tfd.MultivariateNormalDiag(loc, [2.0, 2.0]),
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_distributions_enter_and_leave_a_staged_function_in_one_trace(make):
    staged = tf.function(lambda given: (given.mean(), make(given.mean() + 1)), strict=True)
    for step in range(3):
        loc = tf.constant([step, 5.0])
        with tf.GradientTape() as tape:
            tape.watch(loc)
            mean, returned = staged(make(loc))
            moved = returned.mean()
        assert_allclose([mean, moved, tape.gradient(moved, loc)], [loc, loc + 1, [1, 1]])
    assert staged.experimental_get_tracing_count() == 1


def test_a_distribution_can_be_the_state_of_a_staged_loop():
    @tf.function(strict=True)
    def posterior(flips):
        belief = tfd.Beta(1.0, 1.0)
        for flip in flips:
            belief = tfd.Beta(belief.concentration1 + flip, belief.concentration0 + 1 - flip)
        return belief

    assert_allclose(posterior(tf.constant([1.0, 1.0, 0.0])).mean(), 0.6)


def test_a_transformed_variable_trains_inside_its_range():
    scale = tfp.util.TransformedVariable(5.0, tfb.Softplus())
    model = tfd.Normal(0.0, scale)

    @tf.function(strict=True, jit_compile=True)
    def fit():
        for _ in tf.range(300):
            with tf.GradientTape() as tape:
                loss = -tf.reduce_mean(model.log_prob([-0.5, 0.5]))
            (variable,) = model.trainable_variables
            variable.assign_sub(0.3 * tape.gradient(loss, variable))

    fit()
    assert_allclose(scale.numpy(), 0.5, 1e-3)
    assert_allclose(np.float32(2) * scale.assign(3.0) + scale, 9, 1e-6)


def test_a_list_of_variables_is_read_at_each_use():
    drift = tf.Variable(1.0)
    model = tfd.MultivariateNormalDiag([drift, 0.0])
    drift.assign(2.0)
    assert_allclose(model.mean(), [2, 0])
    assert len(model.trainable_variables) == 1


def test_a_checkpoint_and_a_deep_copy_hold_the_parameters(tmp_path):
    def make(value):
        return tfd.Independent(tfd.Normal(tf.Variable([value]), tfp.util.TransformedVariable(value, tfb.Exp())), 1)

    restored = make(1.0)
    tf.train.Checkpoint(q=restored).read(tf.train.Checkpoint(q=make(3.0)).write(tmp_path / "q")).assert_consumed()
    twin = copy.deepcopy(restored)
    restored.distribution.loc.assign([0.0])
    assert_allclose([twin.mean(), twin.stddev()], [[3], [3]], 1e-6)


@pytest.mark.parametrize("stage", [lambda f: f, tf.function(jit_compile=True)])
def test_validate_args_checks_a_variable_at_each_use(stage):
    scale = tf.Variable(1.0)
    model = tfd.Normal(0.0, scale, validate_args=True)
    run = stage(lambda: model.log_prob(0.0))
    run()
    scale.assign(-1.0)
    with pytest.raises(tf.errors.InvalidArgumentError, match="`scale` of Normal must be positive"):
        run()


@pytest.mark.parametrize(
    ("run", "kind", "message"),
    [
        (lambda: tfd.Normal([0.0, 1.0], tf.ones(3)), ValueError, r"`loc` has \(2,\), `scale` has \(3,\)"),
        (lambda: tfd.Normal(np.zeros(2), tf.ones(2)), TypeError, "float64 and float32"),
        (lambda: tfd.Normal(0.0, 1.0).log_prob(tf.ones(2, tf.float64)), TypeError, "tf.cast"),
        (lambda: tfd.Normal(None, 1.0), ValueError, "Normal needs `loc`"),
        (lambda: tfd.Normal(0.0, 1.0).sample(seed=1.5), TypeError, "pair of integers"),
        (lambda: tfd.Normal(0.0, 1.0).sample([[1]]), ValueError, "`sample_shape`"),
        (lambda: tfd.MultivariateNormalDiag(tf.ones(2), tf.ones(3)), ValueError, "size of an event"),
        (lambda: tfd.MultivariateNormalDiag(tf.ones(2)).log_prob(tf.ones(3)), ValueError, "events of this"),
        (lambda: tfd.Dirichlet(1.0), ValueError, "must be a vector"),
        (lambda: tfd.Categorical([[0.0, 1.0]] * 2).log_prob(2), tf.errors.InvalidArgumentError, "number of classes"),
        (lambda: tfb.Chain([tfb.Exp]), TypeError, "Call the class"),
    ],
)
def test_bad_input_is_explained(run, kind, message):
    with pytest.raises(kind, match=message):
        run()


def test_far_tails_and_small_concentrations_keep_their_precision():
    assert_allclose(tfd.Normal(0.0, 1.0).log_cdf([-100.0, -11.0, 6.0]), st.norm.logcdf([-100, -11, 6]), 1e-5)
    assert_allclose(tfd.TruncatedNormal(0.0, 1.0, 50.0, np.inf).mean(), st.truncnorm(50, np.inf).mean(), 1e-6)
    assert_allclose(tfd.Binomial(1e6, probs=0.5).log_prob(5e5), st.binom(10**6, 0.5).logpmf(500_000), 1e-5)
    assert_allclose(tfd.Poisson(1e6).log_prob(1e6), st.poisson(1e6).logpmf(10**6), 1e-5)
    assert_allclose(tfd.Gamma(1e6, 1e6).log_prob(1.0), st.gamma(1e6, scale=1e-6).logpdf(1), 1e-5)
    assert_allclose(tfd.Beta(1e6, 1e6).log_prob(0.5), st.beta(1e6, 1e6).logpdf(0.5), 1e-5)
    assert np.mean(tfd.Dirichlet([1e-3] * 3).sample(200, seed=(1, 2)).numpy().max(-1) > 0.99) > 0.95


@pytest.mark.parametrize("kind", ["Beta", "Gamma", "StudentT"])
def test_quantiles_and_cdfs_have_gradients_for_their_shape_parameters(kind):
    reference = {"Beta": lambda a: st.beta(a, 2), "Gamma": lambda a: st.gamma(a, 0, 0.5), "StudentT": st.t}[kind]
    a = tf.Variable(np.float64(3))
    made = tfd.StudentT(a, 0.0, 1.0) if kind == "StudentT" else getattr(tfd, kind)(a, 2.0)
    for ours, theirs in [("quantile", "ppf"), ("cdf", "cdf")]:
        with tf.GradientTape() as tape:
            value = getattr(made, ours)(0.7)
        above, below = (getattr(reference(3 + step), theirs)(0.7) for step in (1e-4, -1e-4))
        assert_allclose(tape.gradient(value, a), (above - below) / 2e-4, 1e-5)


def test_a_reparameterised_mixture_has_gradients_for_its_weights():
    logits = tf.Variable([0.0, 0.0])
    model = tfd.MixtureSameFamily(tfd.Categorical(logits), tfd.Normal([0.0, 2.0], 1.0), reparameterize=True)
    with tf.GradientTape() as tape:
        mean = tf.reduce_mean(model.sample(4000, seed=(1, 2)))
    assert_allclose(tape.gradient(mean, logits), [-0.5, 0.5], atol=0.03)


def test_a_remembered_preimage_keeps_no_traced_variable_alive():
    loc = tf.Variable(0.0)
    cell = weakref.ref(loc)
    tf.function(lambda loc: tfb.Tanh()(tfd.Normal(loc, 1.0)).sample())(loc)
    del loc
    gc.collect()
    assert cell() is None


def test_parameter_properties_say_how_to_make_a_trainable_distribution():
    def trainable(kind, sample_shape, **options):
        variables = {}
        for name, each in kind.parameter_properties(**options).items():
            if each.is_preferred:
                bijector = each.default_constraining_bijector_fn()
                free = tf.Variable(tf.zeros(bijector.inverse_event_shape_tensor(each.shape_fn(sample_shape))))
                variables[name] = tfp.util.DeferredTensor(free, bijector)
        return kind(**variables, validate_args=True)

    assert trainable(tfd.MultivariateNormalTriL, [2, 3]).covariance().shape == [2, 3, 3]
    assert trainable(tfd.Gamma, [2]).mean().numpy().tolist() == [1, 1]
    assert_allclose(trainable(tfd.Categorical, [2], num_classes=4).prob(0), [0.25, 0.25])


def test_seeds_give_the_draws_of_tensorflow_probability():
    # The values are those of TensorFlow Probability 0.25.
    tf.random.set_seed(1)
    assert_allclose(tfd.Normal(0.0, 1.0).sample(seed=7), -0.6573123, 1e-6)
    assert tfp.random.split_seed((3, 4), 3, salt="salt")[0].numpy().tolist() == [1784764336, -142856043]


def test_a_name_that_is_missing_says_whether_the_reference_has_it():
    with pytest.raises(AttributeError, match=r"0\.25 has `tfp\.distributions\.LKJ`, but tenfold does not"):
        _ = tfd.LKJ
    with pytest.raises(ImportError, match=r"0\.25 has `tfp\.bijectors\.Glow`"):
        from tenfold.probability.bijectors import Glow  # noqa: F401
    with pytest.raises(AttributeError, match=r"Neither .* Did you mean `tfp\.distributions\.Normal`"):
        _ = tfd.Normall


def test_the_alias_serves_every_form_of_import():
    program = """
from tensorflow_probability import distributions as tfd
import subprocess, sys
import tensorflow_probability as tfp
import tensorflow_probability.python.bijectors as tfb
from tensorflow_probability.python.distributions import kullback_leibler, normal
from tensorflow_probability.python.distributions.normal import Normal
import tenfold.probability
assert tfp is tenfold.probability and tfb is tfp.bijectors and Normal is normal.Normal is tfd.Normal
assert kullback_leibler.RegisterKL is tfd.RegisterKL
subprocess.run([sys.executable, "-c", "import tensorflow_probability as tfp; print(tfp.__version__)"])
"""
    assert output_of(tenfold_run("-c", program)) == "0.25.0\n"
