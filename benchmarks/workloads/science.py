"""TensorFlow Probability and libraries built on it. Each takes a size factor and returns one step."""

import os

import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp

from common import normal, rng

tfd = tfp.distributions


def nuts(size):
    """2,000 steps of four chains, for a logistic regression."""
    features = normal(int(200 * size), 8)
    labels = (rng.random(len(features)) < 1 / (1 + np.exp(-features @ normal(8)))).astype("float32")

    def log_joint(weights):
        prior = tf.reduce_sum(tfd.Normal(0.0, 2.0).log_prob(weights), -1)
        return prior + tf.reduce_sum(tfd.Bernoulli(tf.linalg.matvec(features, weights)).log_prob(labels), -1)

    @tf.function(autograph=False)
    def sample():
        kernel = tfp.mcmc.DualAveragingStepSizeAdaptation(tfp.mcmc.NoUTurnSampler(log_joint, 0.1), 400)
        draws = tfp.mcmc.sample_chain(
            1500, tf.zeros([4, 8]), kernel=kernel, num_burnin_steps=500, trace_fn=None, seed=(1, 2)
        )
        return tf.reduce_mean(log_joint(draws))

    return sample


def structural_series(size):
    """The gradient of a trend and a week's seasons, by which such a model is fitted, and a forecast."""
    days = np.arange(int(100 * size))
    series = (0.1 * days + np.sin(days * 2 * np.pi / 7)).astype("float32") + normal(len(days), scale=0.2)
    parts = [tfp.sts.LocalLinearTrend(observed_time_series=series), tfp.sts.Seasonal(7, observed_time_series=series)]
    model = tfp.sts.Sum(parts, observed_time_series=series)
    log_joint = model.joint_distribution(series).log_prob
    log_scales = [tf.Variable(normal(4, scale=0.1) - 2) for _ in model.parameters]

    @tf.function
    def fit_and_forecast():
        for _ in tf.range(10):
            with tf.GradientTape() as tape:
                loss = -tf.reduce_sum(log_joint(*[tf.exp(each) for each in log_scales]))
            for variable, gradient in zip(log_scales, tape.gradient(loss, log_scales)):
                variable.assign_sub(0.002 * gradient)
        return tf.reduce_mean(tfp.sts.forecast(model, series, [tf.exp(each) for each in log_scales], 14).mean())

    return fit_and_forecast


def lbfgs(size):
    starts = tf.constant(rng.normal(0, 0.5, (int(4 * size), 10)))

    def rosenbrock(x):
        return tf.reduce_sum(100 * (x[..., 1:] - x[..., :-1] ** 2) ** 2 + (1 - x[..., :-1]) ** 2, -1)

    @tf.function
    def minimise(starts):
        found = tfp.optimizer.lbfgs_minimize(
            lambda x: tfp.math.value_and_gradient(rosenbrock, x), starts, max_iterations=200
        )
        return tf.reduce_max(tf.reduce_sum(found.position, -1))

    return lambda: minimise(starts)


def ode_gradient(size):
    """Predators and prey, with the adjoint's gradient for the rates."""
    times, rates = np.linspace(0.5, 10, int(20 * size)), tf.constant([1.5, 1.0, 3.0, 1.0], tf.float64)

    def change(time, counts, rates):
        prey, predators = counts[0], counts[1]
        return tf.stack([prey * (rates[0] - rates[1] * predators), predators * (rates[3] * prey - rates[2])])

    @tf.function
    def gradient(rates):
        with tf.GradientTape() as tape:
            tape.watch(rates)
            solver = tfp.math.ode.DormandPrince(rtol=1e-6)
            path = solver.solve(change, 0.0, tf.ones(2, tf.float64), times, constants={"rates": rates})
            loss = tf.reduce_mean(tf.square(path.states - 2))
        return tf.norm(tape.gradient(loss, rates))

    return lambda: gradient(rates)


def sparse_gaussian_process(size):
    import gpflow

    x = rng.uniform(-3, 3, (20, int(128 * size), 2))
    y = np.sin(x).sum(-1, keepdims=True) + rng.normal(0, 0.1, (*x.shape[:2], 1))
    kernel, likelihood = gpflow.kernels.SquaredExponential(), gpflow.likelihoods.Gaussian()
    model = gpflow.models.SVGP(kernel, likelihood, x[0, : int(32 * size)].copy(), num_data=y.size)
    optimiser = gpflow.keras.tf_keras.optimizers.Adam(0.01)
    batches = [(tf.constant(inputs), tf.constant(targets)) for inputs, targets in zip(x, y)]

    @tf.function
    def train(batch):
        with tf.GradientTape() as tape:
            loss = model.training_loss(batch)
        optimiser.apply_gradients(zip(tape.gradient(loss, model.trainable_variables), model.trainable_variables))
        return loss

    return lambda: [train(batch) for batch in batches][-1]


def poisson_equation(size):
    """DeepXDE's training step."""
    os.environ["DDE_BACKEND"] = "tensorflow"
    import deepxde as dde

    dde.config.set_random_seed(0)
    line = dde.geometry.Interval(-1, 1)
    edge = dde.icbc.DirichletBC(line, lambda x: 0.0, lambda x, on_edge: on_edge)

    def residual(x, u):
        return dde.grad.hessian(u, x) + np.pi**2 * tf.sin(np.pi * x)

    data = dde.data.PDE(line, residual, edge, int(64 * size), 2, train_distribution="uniform")
    network = dde.nn.FNN([1, 32, 32, 32, 1], "tanh", "zeros")
    network(data.train_x)
    for weight in network.trainable_variables:
        weight.assign(normal(*weight.shape, scale=weight.shape[0] ** -0.5))
    model = dde.Model(data, network)
    model.compile("adam", lr=1e-3, verbose=0)
    return lambda: sum(model.train(iterations=100, verbose=0)[0].loss_train[-1])
