"""The workload of `inference.py` in JAX, with the Kalman filter written out for matrices of any size."""

import jax
import jax.numpy as jnp
from jax import lax
from jax.scipy import linalg, stats

from common import normal


def autoregressive_advi(size):
    series, noise = normal(int(100 * size), 1), normal(20, 8)
    parameters = [jnp.array([0.5, -1.0])]

    def log_joint(coefficient):
        transition, one = coefficient.reshape(1, 1), jnp.eye(1)

        def advance(state, y):
            mean, covariance = state
            root = jnp.linalg.cholesky(covariance)
            surprise = linalg.solve_triangular(root, y - mean, lower=True)
            gain = linalg.cho_solve((root, True), covariance)
            term = stats.norm.logpdf(surprise).sum() - jnp.log(jnp.diag(root)).sum()
            mean, covariance = mean + gain.T @ (y - mean), covariance - gain.T @ covariance
            return (transition @ mean, transition @ covariance @ transition.T + one), term

        return stats.norm.logpdf(coefficient) + lax.scan(advance, (jnp.zeros(1), one), series)[1].sum()

    def objective(both, draws):
        return -jax.vmap(log_joint)(both[0] + jnp.exp(both[1]) * draws).mean() - both[1]

    def descend(both, draws):
        loss, slope = jax.value_and_grad(objective)(both, draws)
        return both - 0.2 / len(series) * slope, loss

    fit = jax.jit(lambda both: lax.scan(descend, both, noise))

    def step():
        parameters[0], losses = fit(parameters[0])
        return losses[-1]

    return step
