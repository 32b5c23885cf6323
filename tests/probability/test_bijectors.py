"""Every bijector in the catalogue, against automatic differentiation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from probability.catalogue import BIJECTORS

import tenfold as tf
import tenfold.probability as tfp

tfb, tfd = tfp.bijectors, tfp.distributions
every_bijector = pytest.mark.parametrize("name", BIJECTORS)


def made(name):
    make, x = BIJECTORS[name]
    return make(tfb, np.array), tf.constant(np.array(x))


def test_the_catalogue_holds_every_bijector():
    assert set(tfb.__all__) - {"Bijector", "JointMap"} == {name.partition("/")[0] for name in BIJECTORS}


@every_bijector
def test_the_inverse_undoes_the_forward_map(name):
    bijector, x = made(name)
    y = bijector.forward(x)
    assert_allclose(bijector.inverse(y), x, atol=1e-12, strict=True)
    assert bijector.forward_event_shape(x.shape) == y.shape
    assert bijector.inverse_event_shape_tensor(tf.shape(y)).numpy().tolist() == x.shape


@every_bijector
def test_the_log_determinant_is_that_of_the_jacobian(name):
    bijector, x = made(name)
    wanted = []
    for point in x:
        with tf.GradientTape(persistent=True) as tape:
            tape.watch(point)
            y = bijector.forward(point)
        jacobian = tape.jacobian(y, point, experimental_use_pfor=False).numpy().reshape(-1, point.numpy().size)
        # This form also measures the volume of an image that has more coordinates than dimensions.
        wanted.append(0.5 * np.linalg.slogdet(jacobian.T @ jacobian)[1])
    y = bijector.forward(x)
    assert_allclose(np.broadcast_to(bijector.forward_log_det_jacobian(x, x.ndim - 1), 2), wanted, atol=1e-10)
    assert_allclose(np.broadcast_to(-bijector.inverse_log_det_jacobian(y, y.ndim - 1), 2), wanted, atol=1e-10)


@every_bijector
def test_staged_with_unknown_sizes_is_as_eager(name):
    bijector, x = made(name)

    def run(x):
        y = bijector.forward(x)
        return y, bijector.inverse(y), bijector.forward_log_det_jacobian(x, len(x.shape))

    staged = tf.function(run, input_signature=[tf.TensorSpec([None] * x.ndim, x.dtype)], strict=True)
    for found, wanted in zip(staged(x), run(x), strict=True):
        assert_allclose(found, wanted, atol=1e-12, strict=True)


def test_python_numbers_as_parameters_take_the_dtype_of_the_input():
    assert tfb.Shift(0.1)(tfb.Scale(3.0))(np.float64(1)).numpy() == 3.1


def test_a_subclass_of_scalars_gets_its_log_determinant_by_differentiation():
    class Cube(tfb.Bijector):
        def __init__(self):
            super().__init__(forward_min_event_ndims=0, name="cube")

        def _forward(self, x):
            return x**3

        def _inverse(self, y):
            return y ** (1 / 3)

    assert_allclose(Cube().inverse_log_det_jacobian([8.0, 1.0], 1), -np.log(12 * 3), 1e-6)


def test_each_member_of_a_bijectors_batch_gets_its_own_draw():
    draws = tfb.Shift(tf.zeros([2, 1]))(tfd.Normal(tf.constant([0.0, 100.0, 200.0]), 1.0)).sample(500, seed=(1, 2))
    assert_allclose(draws.numpy().mean(0), [[0, 100, 200]] * 2, atol=0.2)
    assert abs(np.corrcoef(draws[:, 0, 0], draws[:, 1, 0])[0, 1]) < 0.15


@pytest.mark.parametrize("stage", [lambda f: f, tf.function(strict=True)])
def test_a_sample_that_tanh_rounds_to_one_keeps_its_density(stage):
    def run(loc):
        with tf.GradientTape() as tape:
            tape.watch(loc)
            policy = tfb.Tanh()(tfd.Normal(loc, 0.001))
            action = policy.sample(seed=(1, 2))
            log_prob = policy.log_prob(action)
        return action, log_prob, tape.gradient(log_prob, loc), policy.experimental_sample_and_log_prob(seed=(1, 2))[1]

    action, log_prob, slope, exact = stage(run)(tf.constant([0.0, 20.0], tf.float64) * 2)
    assert action[1] == 1
    assert_allclose(log_prob, exact)
    assert_allclose(slope, [0, 2], atol=0.01)
