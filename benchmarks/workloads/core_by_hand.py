"""The workloads of `core.py` in NumPy or JAX, whichever is faster. The inputs and results are the same."""

import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy.linalg import cho_solve, solve_triangular

from common import normal, rng


def _weights(*widths):
    return [normal(a, b, scale=a**-0.5) for a, b in itertools.pairwise(widths)]


def _loss(weights, x, labels):
    for weight in weights[:-1]:
        x = jax.nn.relu(x @ weight)
    return -jnp.take_along_axis(jax.nn.log_softmax(x @ weights[-1]), labels[:, None], 1).mean()


def _cross_entropy(logits, labels):
    """The mean loss and its gradient, in NumPy."""
    shares = np.exp(logits - logits.max(1, keepdims=True))
    shares /= shares.sum(1, keepdims=True)
    chosen = np.arange(len(labels)), labels
    value = -np.log(shares[chosen]).mean()
    shares[chosen] -= 1
    return value, shares / len(labels)


def _norm(arrays):
    return jnp.sqrt(sum(jnp.sum(each**2) for each in arrays))


def eager_ops(size):
    a, b = normal(16, 16), normal(16, 16, scale=0.2)

    def step():
        x = a
        for _ in range(int(200 * size)):
            x = np.tanh(x @ b + a) * 0.5 - x[:4].mean(0)
        return abs(x).sum()

    return step


def eager_training(size):
    first, second = _weights(32, 64, 10)
    x, labels = normal(int(32 * size), 32), rng.integers(0, 10, int(32 * size))

    def descend():
        hidden = np.maximum(x @ first, 0)
        value, slope = _cross_entropy(hidden @ second, labels)
        first[:] -= 0.05 * (x.T @ (slope @ second.T * (hidden > 0)))
        second[:] -= 0.05 * (hidden.T @ slope)
        return value

    return lambda: [descend() for _ in range(50)][-1]


def staged_call(size):
    blend, y = lambda x, y: 0.5 * x + y, normal(8)
    return lambda: abs(functools.reduce(blend, [y] * int(1000 * size), y)).sum()


def staged_training(size):
    weights = _weights(784, 128, 64, 10)
    x, labels = jnp.asarray(normal(int(64 * size), 784)), jnp.asarray(rng.integers(0, 10, int(64 * size)))

    @functools.partial(jax.jit, donate_argnums=0)
    def descend(weights, x, labels):
        value, gradients = jax.value_and_grad(_loss)(weights, x, labels)
        return [weight - 0.05 * gradient for weight, gradient in zip(weights, gradients)], value

    def step():
        for _ in range(50):
            weights[:], value = descend(weights, x, labels)
        return value

    return step


def scalar_loop(size):
    def advance(state):
        n, steps = state
        return jnp.where(n % 2 == 0, n // 2, 3 * n + 1), steps + 1

    def add_steps(start, steps):
        return lax.while_loop(lambda state: state[0] != 1, advance, (start, steps))[1]

    return functools.partial(jax.jit(lambda limit: lax.fori_loop(1, limit, add_steps, 0)), jnp.int32(300 * size))


def long_recurrence(size):
    inputs, mix = jnp.asarray(normal(int(1000 * size), 8, 32)), jnp.asarray(normal(32, 32, scale=0.1))

    def energy(mix, inputs):
        return jnp.mean(lax.scan(lambda state, x: (jnp.tanh(state @ mix + x),) * 2, jnp.zeros((8, 32)), inputs)[1] ** 2)

    return functools.partial(jax.jit(lambda *both: _norm(jax.grad(energy, (0, 1))(*both))), mix, inputs)


def vectorised_filter(size):
    seen, transitions = normal(int(100 * size), 2, 1), jnp.asarray(normal(16, 2, 2, scale=0.4))

    def log_likelihood(transition):
        def advance(state, y):
            mean, covariance = transition @ state[0], transition @ state[1] @ transition.T + jnp.eye(2)
            root = jnp.linalg.cholesky(covariance + jnp.eye(2))
            surprise, gain = solve_triangular(root, y - mean, lower=True), cho_solve((root, True), covariance).T
            term = -0.5 * jnp.sum(surprise**2) - jnp.log(jnp.diag(root)).sum()
            return (mean + gain @ (y - mean), covariance - gain @ covariance), term

        return lax.scan(advance, (jnp.zeros((2, 1)), jnp.eye(2)), seen)[1].sum()

    return functools.partial(jax.jit(lambda each: _norm([jax.vmap(jax.grad(log_likelihood))(each)])), transitions)


def per_example_gradients(size):
    weights = list(map(jnp.asarray, _weights(64, 64, 10)))
    x, labels = jnp.asarray(normal(int(128 * size), 64)), jnp.asarray(rng.integers(0, 10, int(128 * size)))

    @jax.jit
    def step(weights, x, labels):
        def clipped(row, label):
            gradients = jax.grad(_loss)(weights, row[None], label[None])
            return [each / jnp.maximum(_norm(gradients), 1.0) for each in gradients]

        return _norm([each.mean(0) for each in jax.vmap(clipped)(x, labels)])

    return lambda: step(weights, x, labels)


def changing_shapes(size):
    weight, lengths = normal(32, 10, scale=0.2), itertools.count(int(100 * size))
    x, labels = normal(50_000, 32), rng.integers(-3, 10, 50_000)

    def descend(x, labels):
        hidden = np.tanh(x)[labels >= 0]
        value, slope = _cross_entropy(hidden @ weight, labels[labels >= 0])
        weight[:] -= 0.05 * (hidden.T @ slope)
        return value

    return lambda: [descend(x[:n], labels[:n]) for n in itertools.islice(lengths, 10)][-1]


def input_pipeline(size):
    images = rng.integers(0, 256, (int(4000 * size), 16, 16, 1), dtype="uint8")
    labels, one_hot = rng.integers(0, 10, len(images)), np.eye(10, dtype="float32")

    def batches():
        for rows in np.split(rng.permutation(len(images)), range(64, len(images), 64)):
            x = images[rows].astype("float32") / 255
            yield x[:, :, ::-1] - x.mean((1, 2, 3), keepdims=True), one_hot[labels[rows]]

    return lambda: sum(np.abs(x).sum(dtype="float64") for x, _ in batches())
