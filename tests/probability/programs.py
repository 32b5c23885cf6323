"""Small programs on the released TensorFlow Probability. Each gives tensors, the same eagerly and staged.

`python programs.py` prints their results as JSON. On TensorFlow, that is `recorded.json`.
"""

import json

import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp
from tensorflow_probability.python.distributions import gamma

tfb, tfd = tfp.bijectors, tfp.distributions
PROGRAMS = {}
SEED = (1, 2)
TRIL = [[1.0, 0.0], [0.5, 2.0]]


def program(function):
    PROGRAMS[function.__name__] = function
    return function


@program
def densities_and_moments(x):
    families = tfd.Normal(1.0, 2.0), tfd.Gamma(2.0, 3.0), tfd.Beta(2.0, 3.0), tfd.Poisson(2.0), tfd.LogNormal(0.0, 0.5)
    return [(each.log_prob(x), each.cdf(x), each.mean(), each.stddev()) for each in families]


@program
def multivariate_normals(x):
    full, diagonal = tfd.MultivariateNormalTriL(x, TRIL), tfd.MultivariateNormalDiag([0.0, 1.0], x)
    return full.log_prob([1.0, 2.0]), full.covariance(), tfd.kl_divergence(full, diagonal), diagonal.entropy()


@program
def seeded_samples_and_their_gradients(x):
    return tfp.math.value_and_gradient(lambda scale: tfd.Normal(0.0, scale).sample(2, seed=SEED), x)


@program
def gamma_samples_come_from_the_sampler_for_cpus(x):
    return gamma.random_gamma_with_runtime([2], x + 1, seed=SEED)[1]


@program
def chained_bijectors(x):
    chain = tfb.Chain([tfb.Softplus(), tfb.Shift(1.0), tfb.ScaleMatvecTriL(TRIL)])
    return chain(x), chain.inverse(x), chain.forward_log_det_jacobian(x, 1)


@program
def joint_distributions(x):
    model = tfd.JointDistributionNamed({"scale": tfd.LogNormal(0.0, 1.0), "y": lambda scale: tfd.Normal(0.0, scale)})
    return model.log_prob(scale=x, y=1.0), model.sample(seed=SEED)


@program
def mixtures_and_slices(x):
    components = tfd.Normal(x, [1.0, 2.0])
    return tfd.MixtureSameFamily(tfd.Categorical(logits=x), components).log_prob(x), components[1].log_prob(0.0)


@program
def hidden_markov_models(x):
    model = tfd.HiddenMarkovModel(tfd.Categorical(x), tfd.Categorical(TRIL), tfd.Normal(x * 4, 1.0), num_steps=3)
    return model.log_prob([1.0, 3.0, 0.0]), model.posterior_mode([1.0, 3.0, 0.0])


POSITIVE = tfp.util.TransformedVariable(2.0, tfb.Exp())


@program
def transformed_variables_give_gradients(x):
    normal = tfd.Normal(0.0, POSITIVE)
    with tf.GradientTape() as tape:
        loss = -normal.log_prob(x) + POSITIVE * 2
    return tape.gradient(loss, normal.trainable_variables)


def flat(result):
    return [number for each in tf.nest.flatten(result) for number in np.ravel(each).tolist()]


if __name__ == "__main__":
    x = tf.constant([0.25, 0.75])
    results = {name: [flat(each(x)), flat(tf.function(each)(x))] for name, each in PROGRAMS.items()}
    print("{\n" + ",\n".join(f'"{name}": {json.dumps(each)}' for name, each in results.items()) + "\n}")
