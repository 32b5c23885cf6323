"""Trains GPflow's models with SciPy, Adam and natural gradients, and saves and loads them."""

import tempfile

import gpflow
import numpy as np
import tensorflow as tf
from gpflow import kernels, likelihoods, models
from recorded import check, finish, timed

generator = np.random.default_rng(0)
x = generator.uniform(-2, 2, (96, 2))
y = np.sin(2 * x[:, :1]) + 0.5 * x[:, 1:] + 0.1 * generator.normal(size=(96, 1))
new_x = generator.uniform(-2, 2, (3, 2))


def check_predictions(name, model, tolerance=1e-4):
    check(f"{name}: predictions", model.predict_y(new_x), tolerance)


def fit(name, model, loss=None, **options):
    with timed(name):
        result = gpflow.optimizers.Scipy().minimize(
            loss or model.training_loss, model.trainable_variables, options=options
        )
    check(f"{name}: loss", result.fun)
    check_predictions(name, model, 1e-3)


def sparse_model():
    kernel = kernels.Matern52(lengthscales=[1.0, 1.0])
    return models.SVGP(kernel, likelihoods.Gaussian(), x[:12].copy(), num_data=len(x))


def batches():
    return iter(tf.data.Dataset.from_tensor_slices((x, y)).repeat().batch(32))


kernel = kernels.SquaredExponential(lengthscales=[1.0, 1.0]) + kernels.Linear(active_dims=[1])
exact = models.GPR((x, y), kernel, gpflow.functions.Constant())
fit("GPR", exact)
check("GPR: covariance", exact.predict_f(new_x, full_cov=True)[1])
check("GPR: cached posterior", exact.posterior().predict_f(new_x), 1e-3)
check("GPR: parameters", sorted(gpflow.utilities.parameter_dict(exact)))
check("GPR: shape of draws", exact.predict_f_samples(new_x, 5).shape.as_list())
fit("SGPR", models.SGPR((x, y), kernels.Matern32(), x[:12].copy()), maxiter=10)

sparse, adam = sparse_model(), tf.keras.optimizers.Adam(0.05)
loss = sparse.training_loss_closure(batches())


@tf.function
def adam_step():
    with tf.GradientTape() as tape:
        value = loss()
    adam.apply_gradients(zip(tape.gradient(value, sparse.trainable_variables), sparse.trainable_variables, strict=True))
    return value


with timed("SVGP with Adam"):
    check("SVGP: losses", [adam_step() for _ in range(200)][::40])
check_predictions("SVGP", sparse)

natural, natural_gradient = sparse_model(), gpflow.optimizers.NaturalGradient(gamma=0.2)
gpflow.set_trainable([natural.q_mu, natural.q_sqrt], False)
natural_loss, older_adam = natural.training_loss_closure(batches()), gpflow.keras.tf_keras.optimizers.Adam(0.05)


@tf.function
def natural_step():
    natural_gradient.minimize(natural_loss, [(natural.q_mu, natural.q_sqrt)])
    older_adam.minimize(natural_loss, natural.trainable_variables)


with timed("SVGP with natural gradients"):
    for _ in range(50):
        natural_step()
check("natural gradients: bound", natural.elbo((x, y)))
check_predictions("natural gradients", natural)

fit("two classes", models.VGP((x, (y > 0) * 1.0), kernels.SquaredExponential(), likelihoods.Bernoulli()), maxiter=10)
classes = models.SVGP(kernels.Matern32(), likelihoods.MultiClass(3), x[:8].copy(), num_latent_gps=3, q_diag=True)
fit("three classes", classes, classes.training_loss_closure((x, np.digitize(y, [-0.5, 0.5]) * 1.0)), maxiter=10)

with tempfile.TemporaryDirectory() as folder:
    manager = tf.train.CheckpointManager(tf.train.Checkpoint(model=sparse), folder, max_to_keep=1)
    check("checkpoint: names", [name for name, _ in tf.train.list_variables(manager.save())])
    restored = sparse_model()
    tf.train.Checkpoint(model=restored).restore(manager.latest_checkpoint).assert_consumed()
    check_predictions("checkpoint", restored)

    for name, model in {"trainable": sparse, "frozen": gpflow.utilities.freeze(exact)}.items():
        model.predict = tf.function(model.predict_y, input_signature=[tf.TensorSpec([None, 2], tf.float64)])
        tf.saved_model.save(model, f"{folder}/{name}")
        loaded = tf.saved_model.load(f"{folder}/{name}")
        check(f"saved model: {name}", loaded.predict(new_x), 1e-3)
finish()
