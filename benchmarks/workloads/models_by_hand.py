"""The workloads of `models.py` on Keras's JAX backend. They draw the same inputs, and so give the same results."""

import jax
import jax.numpy as jnp
from keras import layers

import networks
from common import normal

perceptron_fit = networks.perceptron_fit
convolution_fit = networks.convolution_fit
transformer_fit = networks.transformer_fit


class ReversibleNorm(layers.Layer):
    def call(self, x, mode):
        if mode == "norm":
            self.centre, self.spread = x.mean(1, keepdims=True), x.std(1, keepdims=True)
            return (x - self.centre) / self.spread
        return x * self.spread[:, 0] + self.centre[:, 0]

    def compute_output_shape(self, input_shape):
        return input_shape


def forecaster_fit(size):
    return networks.forecaster_fit(size, ReversibleNorm())


def gan_loop(size):
    (painter, _), (critic, _) = players = networks.gan_players(size)
    batches = list(zip(normal(5, 32, 32, 32, 3), normal(5, 32, 64)))
    state = jax.tree.map(
        lambda variable: variable.value,
        [
            [model.trainable_variables for model, _ in players],
            [optimizer.variables for _, optimizer in players],
            painter.non_trainable_variables,
        ],
    )

    @jax.jit
    def train(state, real, noise):
        weights, moments, statistics = state

        def losses(weights):
            fake, updated = painter.stateless_call(weights[0], statistics, noise, training=True)
            on_fake, on_real = (critic.stateless_call(weights[1], [], x)[0] for x in (jnp.tanh(fake), real))
            of_critic = jax.nn.softplus(on_fake) + jax.nn.softplus(-on_real)
            return (jax.nn.softplus(-on_fake).mean(), of_critic.mean()), updated

        found, pull, statistics = jax.vjp(losses, weights, has_aux=True)
        gradients = pull((1.0, 0.0))[0][0], pull((0.0, 1.0))[0][1]
        steps = [player[1].stateless_apply(*each) for player, *each in zip(players, moments, gradients, weights)]
        return [[step[0] for step in steps], [step[1] for step in steps], statistics], sum(found)

    def step():
        total = 0.0
        for real, noise in batches:
            state[:], loss = train(state, real, noise)
            total += loss
        return total

    return step
