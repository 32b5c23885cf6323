"""Estimating a variational loss by sampling, and minimising it."""

from __future__ import annotations

import enum
from collections.abc import Callable
from typing import Any

import tenfold as tf
from tenfold.probability._callbacks import call_with_parts
from tenfold.probability.distributions import FULLY_REPARAMETERIZED
from tenfold.probability.math import minimize, reduce_logmeanexp
from tenfold.probability.math._minimize import trace_loss
from tenfold.probability.vi._divergences import kl_reverse


class GradientEstimators(enum.Enum):
    """How the gradient of a variational loss gets past the sampling."""

    SCORE_FUNCTION = 0
    REPARAMETERIZATION = 1
    DOUBLY_REPARAMETERIZED = 2


def monte_carlo_variational_loss(
    target_log_prob_fn: Callable[..., Any],
    surrogate_posterior: Any,
    sample_size: Any = 1,
    importance_sample_size: Any = 1,
    discrepancy_fn: Callable[..., Any] = kl_reverse,
    use_reparameterization: bool | None = None,
    gradient_estimator: GradientEstimators | None = None,
    stopped_surrogate_posterior: Any = None,
    seed: Any = None,
    name: str | None = None,
) -> tf.Tensor:
    """The mean of `discrepancy_fn(log p - log q)` over draws from `q`: by default, the negative evidence lower bound.

    `target_log_prob_fn` gets the parts of a batch of draws. With `importance_sample_size` above 1, each ratio `p / q`
    is a mean over that many draws, which tightens the bound.
    """
    if not callable(target_log_prob_fn):
        raise TypeError(f"`target_log_prob_fn` must be a function, but got {target_log_prob_fn!r}.")
    estimator = _choose_estimator(surrogate_posterior, gradient_estimator, use_reparameterization)
    count = sample_size * importance_sample_size
    if estimator is GradientEstimators.REPARAMETERIZATION:
        draws, log_q = surrogate_posterior.experimental_sample_and_log_prob([count], seed=seed)
    elif estimator is GradientEstimators.SCORE_FUNCTION:
        draws = tf.nest.map_structure(tf.stop_gradient, surrogate_posterior.sample([count], seed=seed))
        log_q = surrogate_posterior.log_prob(draws)
    elif stopped_surrogate_posterior is None:
        raise ValueError("This estimator needs `stopped_surrogate_posterior`: a copy that has no gradients.")
    else:
        draws = surrogate_posterior.sample([count], seed=seed)
        log_q = stopped_surrogate_posterior.log_prob(draws)
    log_p = tf.convert_to_tensor(call_with_parts(target_log_prob_fn, draws))
    _check_one_value_for_each_draw(log_p, log_q)

    def grouped(x: tf.Tensor) -> tf.Tensor:
        return tf.reshape(x, tf.concat([[importance_sample_size, sample_size], tf.shape(x)[1:]], 0))

    log_weights = log_p - log_q
    if tf.get_static_value(importance_sample_size) != 1:
        each = grouped(log_weights)
        log_weights, log_q = reduce_logmeanexp(each, 0), tf.reduce_sum(grouped(log_q), 0)
        if estimator is GradientEstimators.DOUBLY_REPARAMETERIZED:
            # Tucker et al. (2018): each path derivative counts by the square of its normalised weight.
            paths = tf.reduce_sum(tf.stop_gradient(tf.square(tf.nn.softmax(each, 0))) * each, 0)
            log_weights = tf.stop_gradient(log_weights) + (paths - tf.stop_gradient(paths))
    losses = discrepancy_fn(log_weights)
    if estimator is GradientEstimators.SCORE_FUNCTION:
        losses += tf.stop_gradient(losses) * (log_q - tf.stop_gradient(log_q))
    return tf.reduce_mean(losses, 0)


def _choose_estimator(surrogate: Any, chosen: GradientEstimators | None, reparameterize: bool | None) -> Any:
    possible = all(kind == FULLY_REPARAMETERIZED for kind in tf.nest.flatten(surrogate.reparameterization_type))
    if chosen is None:
        reparameterize = possible if reparameterize is None else reparameterize
        chosen = GradientEstimators.REPARAMETERIZATION if reparameterize else GradientEstimators.SCORE_FUNCTION
    if GradientEstimators(chosen) is not GradientEstimators.SCORE_FUNCTION and not possible:
        raise ValueError("The surrogate's samples have no gradients. Use `GradientEstimators.SCORE_FUNCTION`.")
    return GradientEstimators(chosen)


def _check_one_value_for_each_draw(log_p: tf.Tensor, log_q: tf.Tensor) -> None:
    """Broadcasting would otherwise pair each draw with others, and fit the wrong thing in silence."""
    if None in (log_p.shape.rank, log_q.shape.rank) or log_q.shape.num_elements() == 1:
        return
    if log_p.shape.rank != log_q.shape.rank or not log_p.shape[:1].is_compatible_with(log_q.shape[:1]):
        raise ValueError(
            f"`target_log_prob_fn` gave shape {log_p.shape}, but the surrogate's log density of the same draws has "
            f"shape {log_q.shape}.\n\nThe draws are in the first axis, so sum over the others only, or map the "
            "function over them with `tf.vectorized_map`. A surrogate for a vector needs `tfd.Independent`."
        )


def fit_surrogate_posterior(
    target_log_prob_fn: Callable[..., Any],
    surrogate_posterior: Any,
    optimizer: Any,
    num_steps: Any,
    convergence_criterion: Any = None,
    trace_fn: Callable[..., Any] = trace_loss,
    discrepancy_fn: Callable[..., Any] = kl_reverse,
    sample_size: Any = 1,
    importance_sample_size: Any = 1,
    trainable_variables: Any = None,
    jit_compile: bool | None = None,
    seed: Any = None,
    name: str = "fit_surrogate_posterior",
) -> Any:
    """Minimises `monte_carlo_variational_loss`, and gives the loss of each step, or what `trace_fn` gave.

    By default the variables of the target are trained too. See `tfp.math.minimize`.
    """

    def loss(seed: tf.Tensor) -> tf.Tensor:
        return monte_carlo_variational_loss(
            target_log_prob_fn, surrogate_posterior, sample_size, importance_sample_size, discrepancy_fn, seed=seed
        )

    return minimize(
        loss,
        num_steps,
        optimizer,
        convergence_criterion,
        trainable_variables=trainable_variables,
        trace_fn=trace_fn,
        jit_compile=jit_compile,
        seed=seed,
        name=name,
    )
